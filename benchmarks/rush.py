"""A deadline: 1,000 students launch and upload within a minute. The LMS and the students share the cores."""

import argparse
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.classroom import CASES, new_site, program, serving, set_exercise
from lti_grader.db.tables.attempts import File
from lti_grader.demo.lms import running
from tests.support.connection import Connection
from tests.support.postgres import running_postgres
from tests.support.web import wait_until


def rush(name: str, database_url: str | None, students: int, seconds: float) -> None:
    with TemporaryDirectory() as folder, running("moodle") as lms:
        site = new_site(Path(folder), database_url)
        course = Connection(site, lms)
        users = [course.enrol() for _ in range(students)]
        programs = [program(number % (len(CASES) + 1), number + 1) for number in range(students)]

        def visit(number: int) -> tuple[float, bool]:
            time.sleep(max(0, started + seconds * number / students - time.monotonic()))
            with course.launch(users[number]) as browser:
                reply = browser.submit("files", files={"files": ("main.py", programs[number])})
            return sum(step.elapsed.total_seconds() for step in [*reply.history, reply]), reply.ok

        def gradebook_is_right() -> bool:
            grades = [course.link.columns[0].grade(user) for user in users]
            return grades == [10 * (number % (len(CASES) + 1)) / len(CASES) for number in range(students)]

        with serving(site), ThreadPoolExecutor(100) as pool:
            set_exercise(course)
            started = time.monotonic()
            times, answered = zip(*pool.map(visit, range(students)), strict=True)
            took = time.monotonic() - started
            wait_until(gradebook_is_right, 600)
            graded = time.monotonic() - started
        median, p95 = 1000 * np.percentile(times, [50, 95])
        print(
            f"{name}: {students} students in {took:.0f} s, {answered.count(False)} errors, "
            f"{students - len(course.rows(File))} lost. Upload and receipt: median {median:.0f} ms, "
            f"95th percentile {p95:.0f} ms (target: 500). Gradebook right after {graded:.0f} s."
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=1000)
    parser.add_argument("--seconds", type=float, default=58)
    arguments = parser.parse_args()
    rush("SQLite", None, arguments.students, arguments.seconds)
    with running_postgres(durable=True) as server:
        rush("PostgreSQL", server.create_database(), arguments.students, arguments.seconds)


if __name__ == "__main__":
    main()
