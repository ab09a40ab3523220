"""What staff see of an exam while it is sat. It takes a fixed number of queries."""

from datetime import datetime, timedelta
from enum import StrEnum
from typing import NamedTuple

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from lti_grader.db.base import now
from lti_grader.db.tables.assignments import Assignment, Exercise
from lti_grader.db.tables.courses import Member
from lti_grader.db.tables.timers import Timer
from lti_grader.db.tables.workspace import Draft
from lti_grader.services.assignments import timers
from lti_grader.services.assignments.grading import marks_of
from lti_grader.services.assignments.rules import accommodations

QUIET_AFTER = timedelta(seconds=90)
"""A page asks for the time every 20 seconds, or once a minute from a background tab."""


class Presence(StrEnum):
    """A candidate's state in an exam. Those who may need an invigilator come first."""

    QUIET = "quiet"
    NOT_STARTED = "not_started"
    WORKING = "working"
    RAN_OUT = "ran_out"
    FINISHED = "finished"
    EXEMPT = "exempt"


class Candidate(NamedTuple):
    member: Member
    presence: Presence
    timer: Timer | None
    ends_at: datetime | None
    extra_minutes: int
    saved_at: datetime | None
    handed_in: int
    exercises: int


def candidates(db: Session, assignment: Assignment) -> list[Candidate]:
    """The class, and anyone else who has started, such as a test student."""
    own, started = accommodations(db, assignment), timers.of(db, assignment)
    chosen = Member.studies_in(assignment.cohort_id) | Member.id.in_(started)
    members = db.scalars(select(Member).where(chosen)).all()
    saves = (
        select(Draft.member_id, func.max(Draft.saved_at))
        .join(Exercise)
        .filter_by(assignment_id=assignment.id)
    )
    saved_at = dict(db.execute(saves.group_by(Draft.member_id)).all())
    marks, size = marks_of(db, assignment, [one.id for one in members]), len(timers.drawn(assignment, None))
    rows = []
    for member in members:
        timer, terms, mark = started.get(member.id), own.get(member.id), marks[member.id]
        rows.append(
            Candidate(
                member,
                _presence(timer, saved_at.get(member.id), is_exempt=bool(terms and terms.exempt)),
                timer,
                mark.dates.closes_at if timer else None,
                terms.extra_minutes if terms else 0,
                saved_at.get(member.id),
                len(mark.to_review),
                size,
            )
        )
    return sorted(rows, key=lambda row: (list(Presence).index(row.presence), row.member.label))


def _presence(timer: Timer | None, saved_at: datetime | None, *, is_exempt: bool) -> Presence:
    if timer is None:
        return Presence.EXEMPT if is_exempt else Presence.NOT_STARTED
    if timer.stopped_at:
        return Presence.RAN_OUT if timer.ran_out else Presence.FINISHED
    heard_at = max(timer.seen_at, saved_at or timer.seen_at)
    return Presence.QUIET if now() - heard_at > QUIET_AFTER else Presence.WORKING
