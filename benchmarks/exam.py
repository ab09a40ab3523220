"""A class sits an exam while the server is killed. No saved code may be lost, and every mark must be right.

Half of the students finish. The others close their browsers, and the server hands in for them. The LMS and
the simulated students share the cores with the server.
"""

import argparse
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import requests
from sqlalchemy import select

from benchmarks.classroom import CASES, is_ready, new_site, program, set_exercise
from benchmarks.outages import Node
from lti_grader.db.base import now
from lti_grader.db.tables.assignments import Assignment, Exercise
from lti_grader.db.tables.attempts import Attempt, Credit, File
from lti_grader.db.tables.courses import Member
from lti_grader.db.tables.exams import ExamMark
from lti_grader.db.tables.timers import Timer
from lti_grader.db.tables.workspace import Draft
from lti_grader.demo.lms import running
from lti_grader.marking.exam_rules import ExamRules
from lti_grader.services.assignments import exam_setting
from tests.support.connection import Connection
from tests.support.web import wait_until

CODE = "maple"
ROUNDS = 4


class Student:
    """Sends what the page's scripts send, and sends it again when no answer comes."""

    def __init__(self, course: Connection, number: int) -> None:
        self.number, self.user, self.origin = number, course.enrol(), course.site.settings.url
        self.browser = course.launch(self.user)
        self.entrance = self.browser.page.url
        token = re.findall(r'name="csrf_token" value="([^"]+)"', self.browser.page.text)[0]
        # Hundreds of idle connections would fill the server's, where a real one has a proxy in front.
        self.headers = {"X-CSRFToken": token, "Connection": "close"}
        self.saved: list[str] = []
        self.waits: list[float] = []
        self.retries = 0

    def post(self, url: str, **options: object) -> requests.Response:
        while True:
            with suppress(requests.RequestException):
                reply = self.browser.post(url, headers=self.headers, **options)
                if reply.status_code < 500:
                    assert reply.ok, (url, reply.status_code)
                    return reply
            self.retries += 1
            time.sleep(4)

    def start(self) -> None:
        page = self.post(self.entrance, data={"access_code": CODE})
        self.exercise = self.origin + re.findall(r"/courses/\d+/exercises/\d+", page.text)[0]

    def work(self) -> None:
        version = len(self.saved) + 1
        self.passing = (self.number + version) % (len(CASES) + 1)
        text = program(self.passing, 100 * self.number + version).decode()
        draft = {"files": [{"name": "main.py", "text": text}], "version": str(version)}
        began = time.monotonic()
        self.post(f"{self.exercise}/draft", json=draft | {"after": [str(version - 1), str(version)]})
        self.waits.append(time.monotonic() - began)
        self.saved.append(text)
        self.post(f"{self.entrance}/clock")
        if version == 2:
            self.post(f"{self.exercise}/trials", json={"files": draft["files"], "kind": "check"})


def set_exam(course: Connection, minutes: int) -> None:
    """Two exercises in a pool, so that a mark over both would be half the right one."""
    set_exercise(course)
    with course.site.database.write() as db:
        assignment = db.scalars(select(Assignment)).one()
        assignment.maximum = 10
        assignment.exercises.append(Exercise(key="2", position=1, criteria=assignment.exercises[0].criteria))
        rules = ExamRules(minutes=minutes, minutes_held=0, access_code=CODE, pools={"1": "A", "2": "A"})
        exam_setting.set_rules(db, assignment, None, rules)


def sit(course: Connection, server: Node, size: int, minutes: int) -> list[Student]:
    students = [Student(course, number) for number in range(size)]
    with course.site.database.write() as db:
        db.scalars(select(Assignment)).one().closes_at = now() + timedelta(minutes=minutes)
    pace, began, is_back = minutes * 60 / (ROUNDS + 3), time.monotonic(), threading.Event()

    def take(student: Student) -> None:
        for step, act in enumerate([student.start] + [student.work] * ROUNDS):
            time.sleep(max(0, began + pace * (step + student.number / size) - time.monotonic()))
            act()
        if student.number % 2:
            is_back.wait()
            student.post(f"{student.exercise}/finish", allow_redirects=False)

    with ThreadPoolExecutor(size) as pool:
        takers = pool.map(take, students)
        time.sleep(pace * 2.5)
        server.kill()
        acknowledged = {one.user.id: one.saved[-1:] for one in students}
        with course.site.database.read() as db:
            drafts = dict(db.execute(select(Member.user_id, Draft.version).join(Draft)).all())
        lost = sum(int(drafts.get(one.user.id, 0)) < len(one.saved) for one in students)
        print(
            f"At the kill: {sum(map(len, acknowledged.values()))} had saved, {lost} lost a save (target: 0)"
        )
        server.start()
        is_back.set()
        list(takers)
    return students


def report(course: Connection, students: list[Student], minutes: int) -> bool:
    expected = {one.user.id: 10 * one.passing / len(CASES) for one in students}

    def right_in_gradebook() -> int:
        return sum(course.link.columns[0].grade(one.user) == expected[one.user.id] for one in students)

    def right_in_exam() -> int:
        with course.site.database.read() as db:
            return len(
                set(db.execute(select(Member.user_id, ExamMark.low).join(ExamMark))) & set(expected.items())
            )

    with suppress(AssertionError):
        wait_until(
            lambda: time.sleep(2) or right_in_gradebook() == right_in_exam() == len(students),
            60 * minutes + 180,
        )
    with course.site.database.read() as db:
        work = select(Member.user_id, File.source).join(Credit).join(Attempt, Attempt.id == Credit.attempt_id)
        handed_in = {(user, source.decode()) for user, source in db.execute(work.join(File))}
    kept = sum((one.user.id, one.saved[-1]) in handed_in for one in students)
    median, p95 = 1000 * np.percentile([wait for one in students for wait in one.waits], [50, 95])
    print(f"{len(students) * ROUNDS} saves: median {median:.0f} ms, 95th percentile {p95:.0f} ms")
    print(f"{sum(one.retries for one in students)} requests were sent again")
    print(f"The server handed in for {len(course.rows(Timer, ran_out=True))} students")
    counts = kept, right_in_gradebook(), right_in_exam()
    for count, what in zip(counts, ("last saves handed in", "grades right", "exam marks right"), strict=True):
        print(f"{count} of {len(students)} {what} (target: all)")
    return set(counts) == {len(students)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=300)
    parser.add_argument("--minutes", type=int, default=3, help="the exam's length")
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder, running("moodle") as lms:
        site = new_site(Path(folder), None, lease_seconds=5)
        server = Node(site, Path(folder), "serve")
        try:
            wait_until(lambda: is_ready(site.settings.url))
            course = Connection(site, lms)
            set_exam(course, arguments.minutes)
            students = sit(course, server, arguments.students, arguments.minutes)
            is_right = report(course, students, arguments.minutes)
        finally:
            server.kill()
    raise SystemExit(not is_right)


if __name__ == "__main__":
    main()
