"""Reading rosters, and forgetting ended sessions."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from lti_grader.db.outbox import Progress, TryLater
from lti_grader.db.tables.assignments import Assignment
from lti_grader.db.tables.courses import Course
from lti_grader.jobs.registry import Queue, task
from lti_grader.lti.failures import Unavailable
from lti_grader.services.cohorts import assignees, roster
from lti_grader.services.courses import grants
from lti_grader.services.launching import interruptions
from lti_grader.services.site import Site

ROSTER_RETRY_SECONDS = 900


@contextmanager
def _retried() -> Iterator[None]:
    try:
        yield
    except Unavailable as error:
        raise TryLater(error.retry_after or ROSTER_RETRY_SECONDS, error.message) from error


@task(roster.SYNC, Queue.PLATFORM, about=Course)
def sync_roster(site: Site, course_id: int, _: Progress) -> None:
    with _retried():
        roster.sync(site, course_id)


@task(assignees.SYNC, Queue.PLATFORM, about=Assignment)
def sync_assignees(site: Site, assignment_id: int, _: Progress) -> None:
    with _retried():
        assignees.sync(site, assignment_id)


@task("sync_rosters", Queue.QUICK, every=timedelta(hours=12))
def sync_rosters(site: Site, _: int, __: Progress) -> None:
    with site.database.write_unlocked() as db:
        roster.request_all(db)


@task("forget_sessions", Queue.QUICK, every=timedelta(hours=1))
def forget_sessions(site: Site, _: int, __: Progress) -> None:
    with site.database.write() as db:
        grants.forget_old(db)
        interruptions.forget_old(db)
