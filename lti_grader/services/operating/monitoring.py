"""The installation's health metrics. They come from the database, so every node reports the same."""

from typing import NamedTuple

from prometheus_client import CollectorRegistry, Gauge, generate_latest
from sqlalchemy import func, or_, select
from sqlalchemy.orm import Session

from lti_grader.db.base import now
from lti_grader.db.tables.gradebook import Delivery, Grade
from lti_grader.db.tables.operations import Installation, Job


class JobBacklog(NamedTuple):
    kind: str
    due: int
    oldest_seconds: float
    failing: int
    fatal: int
    """Of the failing, those that were running when a worker died."""


def ping(db: Session) -> None:
    db.execute(select(Installation.name).limit(1))


def backlogs(db: Session) -> list[JobBacklog]:
    moment = now()
    # A job whose worker died has been due since its lease ran out.
    due_since = func.coalesce(Job.lease_until, Job.due_at)
    is_due = due_since <= moment
    failing = or_(Job.failures > 0, Job.deaths > 0, due_since.is_(None))
    query = select(
        Job.kind,
        func.count().filter(is_due),
        func.min(due_since).filter(is_due),
        func.count().filter(failing),
        func.count().filter(Job.deaths > 0),
    )
    return [
        JobBacklog(kind, due, (moment - oldest).total_seconds() if oldest else 0, *failures)
        for kind, due, oldest, *failures in db.execute(query.group_by(Job.kind).order_by(Job.kind))
    ]


def grades_by_state(db: Session) -> dict[str, int]:
    counts = dict.fromkeys(map(str, Delivery), 0)
    counts.update(db.execute(select(Grade.state, func.count()).group_by(Grade.state)).all())
    return counts


def exposition(db: Session) -> bytes:
    """The metrics in Prometheus's text format."""
    registry = CollectorRegistry()

    def gauge(name: str, meaning: str, *labels: str) -> Gauge:
        return Gauge(f"lti_grader_{name}", meaning, labels, registry=registry)

    due = gauge("jobs_due", "Jobs that wait for a worker", "kind")
    failing = gauge("jobs_failing", "Jobs whose last try failed", "kind")
    waiting = backlogs(db)
    for backlog in waiting:
        due.labels(backlog.kind).set(backlog.due)
        failing.labels(backlog.kind).set(backlog.failing)
    age = max((backlog.oldest_seconds for backlog in waiting), default=0)
    gauge("queue_age_seconds", "How long the oldest due job has waited").set(age)
    grades = gauge("grades", "Gradebook cells by delivery state", "state")
    for state, count in grades_by_state(db).items():
        grades.labels(state).set(count)
    return generate_latest(registry)
