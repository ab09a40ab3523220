"""How soon ten cases show their result on an idle server, and how a class that submits at once is served."""

import argparse
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from benchmarks.classroom import served_course
from lti_grader.db.tables.attempts import Attempt, Result
from lti_grader.demo.browser import Browser
from lti_grader.marking.criteria import Case, Criteria
from tests.support.connection import Connection
from tests.support.web import wait_until

RIGHT = "print(int(input()) * 2)  # {}\n"
LOOPING = "while True: pass  # {}\n"
CRITERIA = Criteria(
    references=[RIGHT], cases=[Case(name=f"case {n}", stdin=f"{n}", stdout=f"{2 * n}") for n in range(10)]
)
FLOOD = 30
LOOPS_ONE_IN = 100


def hand_in(browser: Browser, page, source: str) -> str:
    """Returns the receipt's address."""
    browser.page = page
    reply = browser.submit("files", files={"files": ("main.py", source.encode())})
    reply.raise_for_status()
    return reply.url


def idle(course: Connection) -> None:
    times = []
    with course.launch(course.student) as browser:
        page = browser.page
        for number in range(10):
            time.sleep(0.5)
            started = time.monotonic()
            receipt = hand_in(browser, page, RIGHT.format(number))
            wait_until(lambda receipt=receipt: "10 of 10" in browser.get(receipt).text)
            times.append(time.monotonic() - started)
    print(
        f"Upload to result, ten cases: median {np.median(times):.2f} s, worst {max(times):.2f} s (target: 2)"
    )


def crowd(course: Connection, students: int, seconds: float) -> None:
    """The first student sends many attempts at once, and a few programs never end."""
    users = [course.enrol() for _ in range(students)]
    first_attempts = {}

    def visit(number: int) -> None:
        time.sleep(max(0, started + seconds * number / students - time.monotonic()))
        loops = number % LOOPS_ONE_IN == LOOPS_ONE_IN // 2
        with course.launch(users[number]) as browser:
            page = browser.page
            for repeat in range(1 if number else FLOOD):
                receipt = hand_in(browser, page, (LOOPING if loops else RIGHT).format(repeat))
                if not repeat and not loops:
                    first_attempts[int(receipt.rpartition("/")[2])] = number

    started = time.monotonic()
    with ThreadPoolExecutor(50) as pool:
        list(pool.map(visit, range(students)))
    attempts = {attempt.id: attempt for attempt in course.rows(Attempt)}
    wait_until(lambda: time.sleep(1) or len(course.rows(Result)) == len(attempts), 900)
    results = {result.attempt_id: result for result in course.rows(Result)}
    received = np.array([attempts[key].received_at.timestamp() for key in first_attempts])
    marked = np.array([results[key].marked_at.timestamp() for key in first_attempts])
    overtaken = ((received[None] > received[:, None]) & (marked[None] < marked[:, None])).sum(axis=1)
    right = sum(results[key].score == 1 for key in first_attempts)
    print(
        f"{students} students in {seconds:.0f} s: all marked after {time.monotonic() - started:.0f} s, "
        f"{right} of {len(first_attempts)} right programs with full marks.\n"
        f"Their wait: median {np.median(marked - received):.1f} s, worst {max(marked - received):.1f} s. "
        f"Overtaken by at most {overtaken.max()} later students."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=300)
    parser.add_argument("--seconds", type=float, default=60)
    arguments = parser.parse_args()
    with served_course(CRITERIA) as course:
        idle(course)
        crowd(course, arguments.students, arguments.seconds)


if __name__ == "__main__":
    main()
