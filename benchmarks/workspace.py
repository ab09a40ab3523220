"""From Run to output, idle and with a whole class running programs, and what that does to hand-ins.

The LMS and the simulated students share the cores with the server.
"""

import argparse
import re
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from benchmarks.classroom import served_course
from benchmarks.marking import CRITERIA, RIGHT, hand_in
from lti_grader.db.tables.attempts import Attempt, Result
from tests.support.connection import Connection
from tests.support.web import wait_until

PROGRAM = "total = 0\nfor n in range({}):\n    total += n\nprint('Total:', total)\n"
SLEEPING = "import time\nwhile True: time.sleep(1)  # {}\n"
EVERY_SECONDS = 20


class Student:
    """Sends what the page's script sends."""

    def __init__(self, course: Connection) -> None:
        self.browser = course.launch(course.enrol())
        self.page, self.origin = self.browser.page, course.site.settings.url
        self.headers = {"X-CSRFToken": re.findall(r'data-csrf="([^"]+)"', self.page.text)[0]}
        self.exercise = self.origin + re.findall(r"/courses/\d+/exercises/\d+", self.page.text)[0]
        self.version = 0

    def post(self, path: str, **data: object) -> dict:
        files = [{"name": "main.py", "text": PROGRAM.format(self.version)}]
        # Hundreds of idle connections would fill the server's, where a real one has a proxy in front.
        headers = self.headers | {"Connection": "close"}
        reply = self.browser.post(self.exercise + path, json={"files": files, **data}, headers=headers)
        reply.raise_for_status()
        return reply.json()

    def run(self) -> float:
        """Saves an edit, then returns the seconds from Run to its output."""
        self.version += 1
        self.post("/draft", version=str(self.version), after=[str(self.version - 1)])
        started = time.monotonic()
        reply = first = self.post("/trials", kind="run")
        wait = 0.25
        while reply.get("waiting"):
            time.sleep(min(wait, 1.5))
            reply, wait = self.browser.get(self.origin + first["poll"]).json(), wait * 1.5
        assert "Total:" in reply["html"], reply
        return time.monotonic() - started


def marking_times(course: Connection, student: Student, goes_on: Callable[[int], bool]) -> list[float]:
    """Seconds from arrival to result, for one hand-in after another."""
    times: list[float] = []
    while goes_on(len(times)):
        receipt = hand_in(student.browser, student.page, RIGHT.format(time.monotonic()))
        attempt_id = int(receipt.rpartition("/")[2])
        wait_until(lambda id=attempt_id: time.sleep(0.3) or course.rows(Result, attempt_id=id), 300)
        [attempt], [result] = course.rows(Attempt, id=attempt_id), course.rows(Result, attempt_id=attempt_id)
        times.append((result.marked_at - attempt.received_at).total_seconds())
        time.sleep(1)
    return times


def report(name: str, times: list[float], target_ms: int) -> None:
    median, p95 = 1000 * np.percentile(times, [50, 95])
    print(f"{name}: median {median:.0f} ms, 95th percentile {p95:.0f} ms (target: {target_ms})")


def measure(course: Connection, size: int, rounds: int) -> None:
    author, students = Student(course), [Student(course) for _ in range(size)]
    report("Run, idle", [time.sleep(0.21) or author.run() for _ in range(33)][3:], 250)
    # The first hand-in pays for what the worker loads.
    alone = np.median(marking_times(course, author, lambda done: done < 4)[1:])

    def keep_running(number: int) -> float:
        time.sleep(max(0, started + EVERY_SECONDS * number / size - time.monotonic()))
        return students[number % size].run()

    started = time.monotonic()
    with ThreadPoolExecutor(min(size, 100)) as pool:
        runs = [pool.submit(keep_running, number) for number in range(size * rounds)]
        amid = np.median(marking_times(course, author, lambda done: not runs[-1].done()))
    report(f"Run, {size} students every {EVERY_SECONDS} s", [run.result() for run in runs], 2000)
    print(
        f"Marking ten tests: {alone:.2f} s idle, {amid:.2f} s amid the runs, {amid / alone:.1f}x (target: 2x)"
    )

    for number, sleeper in enumerate(students[:2]):
        hand_in(sleeper.browser, sleeper.page, SLEEPING.format(number))
    beside = max(marking_times(course, author, lambda done: done < 3))
    print(f"Marking ten tests beside two sleeping programs: {beside:.2f} s at worst")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=300)
    parser.add_argument("--rounds", type=int, default=2, help="how many times each student runs")
    arguments = parser.parse_args()
    with served_course(CRITERIA) as course:
        measure(course, arguments.students, arguments.rounds)


if __name__ == "__main__":
    main()
