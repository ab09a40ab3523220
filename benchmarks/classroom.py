"""A course in the practice LMS, with one tested exercise, for the benchmarks that run real servers."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from subprocess import Popen
from tempfile import TemporaryDirectory

import requests
from sqlalchemy import select

from lti_grader.config import Settings
from lti_grader.db.tables.assignments import Exercise
from lti_grader.demo.lms import running
from lti_grader.jobs import supervisor
from lti_grader.marking.criteria import Case, Criteria
from lti_grader.marking.policy import Policy
from lti_grader.services.site import Site, open_site
from tests.support.connection import Connection
from tests.support.web import free_port, wait_until

CASES = [Case(name=f"case {n}", kind="io", stdin=f"{n}\n", stdout=f"{2 * n}\n") for n in (1, 2)]
TWO_CASES = Criteria(cases=CASES)


def program(passing: int, variant: int) -> bytes:
    """It passes the first ``passing`` cases."""
    return f"n = int(input())\nprint(2 * n if n <= {passing} else {-variant})\n".encode()


def new_site(folder: Path, database_url: str | None, **settings: object) -> Site:
    url, secret = f"http://localhost:{free_port()}", secrets.token_urlsafe(32)
    return open_site(
        Settings(
            data=folder, url=url, database_url=database_url, secret=secret, log_level="ERROR", **settings
        )
    )


def is_ready(url: str) -> bool:
    try:
        return requests.get(f"{url}/readyz", timeout=10).ok
    except requests.RequestException:
        return False


@contextmanager
def serving(site: Site) -> Iterator[Popen[bytes]]:
    server = supervisor.start(site.settings, ["serve"])
    try:
        wait_until(lambda: is_ready(site.settings.url))
        yield server
    finally:
        server.terminate()
        server.wait()


@contextmanager
def served_course(criteria: Criteria) -> Iterator[Connection]:
    """A new installation on SQLite, running, whose one exercise has these criteria."""
    with TemporaryDirectory() as folder, running("moodle") as lms:
        course = Connection(new_site(Path(folder), None), lms)
        with serving(course.site):
            set_exercise(course, criteria)
            yield course


def set_exercise(course: Connection, criteria: Criteria = TWO_CASES) -> None:
    course.launch(course.teacher).page.raise_for_status()
    with course.site.database.write() as db:
        exercise = db.scalars(select(Exercise)).one()
        exercise.criteria = criteria.model_dump(mode="json")
        # So that a mark that arrives out of order shows as a wrong one.
        exercise.assignment.policy = Policy(counted="latest").model_dump(mode="json")
