"""Marking attempts, in fair order, and storing the results."""

import logging
import time
from collections.abc import Collection
from functools import cache
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session

from lti_grader.db import outbox
from lti_grader.db.base import now
from lti_grader.db.locks import lock_students
from lti_grader.db.outbox import Progress
from lti_grader.db.tables.assignments import Assignment, Exercise
from lti_grader.db.tables.attempts import Attachment, Attempt, Credit, File, Result
from lti_grader.db.tables.operations import Job
from lti_grader.languages import clean_name
from lti_grader.marking.criteria import Criteria
from lti_grader.marking.evaluation import evaluate
from lti_grader.marking.policy import attempt_score
from lti_grader.marking.results import Evaluation
from lti_grader.marking.sandbox import Sandbox, SandboxBusy, SandboxUnavailable
from lti_grader.messages import Message, msg
from lti_grader.services import changes
from lti_grader.services.assignments import marks
from lti_grader.services.assignments.rules import criteria_of
from lti_grader.services.site import Site

log = logging.getLogger(__name__)

MARK = "mark"
MARK_SLOW = "mark_slow"
KINDS = (MARK, MARK_SLOW)
SWEEP = "sweep_attempts"

TURN_SECONDS = 3
"""How long an attempt may hold a worker while others wait, before it goes to the back of the queue."""
_SLOW_PRIORITY, _BULK_PRIORITY = -500, -1000
_RETRY_BUSY_SECONDS, _RETRY_UNAVAILABLE_SECONDS = 10, 60


class MarkingBacklog(NamedTuple):
    """How many attempts wait to be marked, and why, if something stops them."""

    waiting: int
    cause: Message | None
    failed: bool
    """Whether marking has been given up for any of them."""


class _TimeSliceEnded(Exception):
    pass


def owe_marking(db: Session, attempt: Attempt) -> None:
    """Queue an attempt for marking. Everyone's first waiting attempt goes before anyone's second."""
    own = select(Credit.attempt_id).where(Credit.member_id.in_([member.id for member in attempt.members]))
    live = select(func.count()).where(
        Job.kind.in_(KINDS), Job.priority > _BULK_PRIORITY, Job.subject.in_(own)
    )
    outbox.owe(db, MARK, attempt.id, priority=-(db.scalar(live) or 0))


def owe_in_bulk(db: Session, attempt_ids: Collection[int]) -> None:
    """Queue the attempts of a regrade or an import for marking, behind students who wait for a result."""
    for attempt_id in attempt_ids:
        outbox.owe(db, MARK_SLOW, attempt_id, priority=_BULK_PRIORITY)


def owe_unmarked(db: Session, assignment: Assignment) -> None:
    """Queue the attempts that have criteria and no result. Call it after inserting attempts in bulk."""
    unmarked = _attempts_of(assignment).outerjoin(Result).where(Result.attempt_id.is_(None))
    owe_in_bulk(db, db.scalars(unmarked.where(Exercise.criteria.is_not(None))).all())
    marks.refresh_all(db, assignment)


def sweep(site: Site, _: int, progress: Progress) -> None:
    """Have any attempt marked that has criteria, and neither a result nor a job."""
    job = select(Job).where(Job.kind.in_(KINDS), Job.subject == Attempt.id)
    forgotten = select(Attempt.id).join(Exercise).where(Exercise.criteria.is_not(None))
    with site.database.read() as db:
        attempt_ids = db.scalars(forgotten.where(~Attempt.result.has(), ~job.exists())).all()
    if attempt_ids:
        log.warning("attempts had neither a result nor a job", extra={"count": len(attempt_ids)})
        with site.database.write_unlocked() as db:
            owe_in_bulk(db, attempt_ids)


def _attempts_of(assignment: Assignment) -> Select[int]:
    return select(Attempt.id).join(Exercise).where(Exercise.assignment_id == assignment.id)


def backlog(db: Session, of: Assignment | Attempt) -> MarkingBacklog:
    subjects = [of.id] if isinstance(of, Attempt) else _attempts_of(of)
    jobs = db.scalars(select(Job).where(Job.kind.in_(KINDS), Job.subject.in_(subjects))).all()
    failed = [job for job in jobs if job.failed]
    cause = next((job.cause for job in failed or jobs if job.cause), None)
    return MarkingBacklog(len({job.subject for job in jobs}), cause, bool(failed))


def sandbox_of(site: Site) -> Sandbox:
    settings = site.settings
    return _sandbox(
        settings.sandbox_python,
        tuple(settings.sandbox_package_names),
        (settings.data,),
        settings.legacy_encoding,
    )


@cache
def _sandbox(
    python: Path | None, packages: tuple[str, ...], private: tuple[Path, ...], encoding: str
) -> Sandbox:
    return Sandbox(python, packages, private, encoding)


def try_later(error: SandboxBusy | SandboxUnavailable) -> outbox.TryLater:
    if isinstance(error, SandboxBusy):
        return outbox.TryLater(_RETRY_BUSY_SECONDS, error.message)
    # The administrator may be installing what is missing: look again next time.
    _sandbox.cache_clear()
    return outbox.TryLater(_RETRY_UNAVAILABLE_SECONDS, error.message)


def attached_files(db: Session, attempt_id: int) -> dict[str, bytes]:
    return dict(
        db.execute(select(Attachment.name, Attachment.content).filter_by(attempt_id=attempt_id)).all()
    )


def evaluate_attempt(
    site: Site, attempt_id: int, criteria: Criteria, progress: Progress = lambda done, total: None
) -> Evaluation | None:
    """Judge an attempt by any criteria, storing nothing. None if it is gone. May raise TryLater."""
    with site.database.read() as db:
        if (attempt := db.get(Attempt, attempt_id)) is None:
            return None
        sources = db.execute(
            select(File.name, File.source).filter_by(attempt_id=attempt_id).order_by(File.id)
        )
        files = {clean_name(name): source.decode() for name, source in sources}
        starter, known_score = attempt.exercise.starter_text, attempt.known_score
        attachments = attached_files(db, attempt_id)
    try:
        return evaluate(sandbox_of(site), files, criteria, starter, known_score, progress, attachments)
    except (SandboxBusy, SandboxUnavailable) as error:
        raise try_later(error) from error


def mark_in_turn(site: Site, attempt_id: int, progress: Progress) -> None:
    """Mark an attempt, unless it is slow and others wait: endless loops must not hold up a class."""
    started = time.monotonic()

    def give_way(done: int, total: int) -> None:
        if done < total and time.monotonic() - started > TURN_SECONDS:
            with site.database.read() as db:
                if db.scalar(select(Job.id).where(Job.kind == MARK, Job.due_at <= now()).limit(1)):
                    raise _TimeSliceEnded

    try:
        mark(site, attempt_id, give_way)
    except _TimeSliceEnded:
        with site.database.write_unlocked() as db:
            outbox.owe(db, MARK_SLOW, attempt_id, priority=_SLOW_PRIORITY)


def mark(site: Site, attempt_id: int, progress: Progress) -> None:
    with site.database.read() as db:
        if (attempt := db.get(Attempt, attempt_id)) is None:
            return
        criteria, revision = criteria_of(attempt.exercise), attempt.exercise.revision
    evaluation = evaluate_attempt(site, attempt_id, criteria, progress)
    with site.database.write(shared=True) as db:
        if evaluation is None or (attempt := db.get(Attempt, attempt_id)) is None:
            return
        member_ids = [member.id for member in attempt.members]
        lock_students(db, member_ids)
        if db.scalar(select(Exercise.revision).filter_by(id=attempt.exercise_id)) != revision:
            owe_marking(db, attempt)
            return
        store_result(attempt, criteria, evaluation)
        marks.refresh(db, attempt.exercise.assignment, member_ids)
        changes.students_changed(db, attempt.exercise.assignment.cohort, member_ids)


def store_result(attempt: Attempt, criteria: Criteria, evaluation: Evaluation) -> None:
    """Store an attempt's evaluation and score. The caller then refreshes the marks."""
    result = attempt.result = attempt.result or Result()
    result.test_score = evaluation.parts.get("tests")
    manual, rulings = (
        (attempt.review.adjusted_score, attempt.review.rulings) if attempt.review else (None, {})
    )
    result.score = attempt_score(criteria, evaluation.ruled(rulings), manual)
    summary = msg("%(passed)s of %(total)s tests passed.", passed=evaluation.passed, total=evaluation.total)
    result.error = evaluation.error
    result.summary = summary if evaluation.cases else None
    result.report, result.marked_at = evaluation.model_dump(mode="json"), now()


def review_changed(db: Session, *attempts: Attempt) -> None:
    """Bring the scores and marks of attempts at one exercise in step with their reviews.

    Call it after writing ``attempt.review``.
    """
    db.flush()
    exercise = attempts[0].exercise
    criteria = criteria_of(exercise)
    for attempt in attempts:
        db.expire(attempt, ["result", "review"])
        if attempt.result:
            store_result(attempt, criteria, Evaluation.model_validate(attempt.result.report))
    marks.refresh(db, exercise.assignment, list({member.id for one in attempts for member in one.members}))
