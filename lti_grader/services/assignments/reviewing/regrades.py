"""A regrade, previewed: every attempt is judged by the draft criteria before any mark changes."""

import hashlib
import json
import time
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Select, delete, func, select
from sqlalchemy.orm import Session

from lti_grader.db import outbox
from lti_grader.db.database import upsert
from lti_grader.db.outbox import Progress
from lti_grader.db.tables.assignments import Exercise
from lti_grader.db.tables.attempts import Attempt
from lti_grader.db.tables.courses import Member
from lti_grader.db.tables.operations import Job
from lti_grader.db.tables.regrades import RegradeResult
from lti_grader.errors import UserError
from lti_grader.marking.grading import AssignmentMark
from lti_grader.marking.results import Evaluation
from lti_grader.services.assignments import authoring, evaluating, mark_changes
from lti_grader.services.assignments.grading import marks_of
from lti_grader.services.assignments.rules import criteria_of, draft_of
from lti_grader.services.site import Site

PREVIEW = "preview_regrade"
# Below every student who is waiting for a result.
_PRIORITY = -900
_BATCH = 100


class RegradeProgress(NamedTuple):
    judged: int
    total: int
    job: Job | None

    @property
    def is_running(self) -> bool:
        return self.job is not None and not self.job.failed

    @property
    def is_ready(self) -> bool:
        return self.job is None and (self.judged > 0 or not self.total)


class Change(NamedTuple):
    member: Member
    before: AssignmentMark
    after: AssignmentMark

    @property
    def difference(self) -> float | None:
        """The change in the mark. None where a mark appears or goes."""
        old, new = self.before.score, self.after.score
        if old is None or new is None:
            return 0 if old is new else None
        return round(new - old, 9)


def digest(exercise: Exercise) -> str:
    """A hash of the draft, so that a preview of one is never taken for another's."""
    return hashlib.sha256(
        json.dumps([exercise.draft, exercise.starter_text], sort_keys=True).encode()
    ).hexdigest()


def changed_fields(exercise: Exercise) -> list[str]:
    current = criteria_of(exercise)
    return [name for name, value in draft_of(exercise) if value != getattr(current, name)]


def _can_take_effect(exercise: Exercise) -> bool:
    check = authoring.check_of(exercise)
    return exercise.draft is not None and check is not None and check.passed


def _attempts(exercise: Exercise) -> Select[int]:
    return select(Attempt.id).where(Attempt.exercise_id == exercise.id)


def _judged(exercise: Exercise) -> Select[int]:
    return _attempts(exercise).join(RegradeResult).where(RegradeResult.draft_digest == digest(exercise))


def start_preview(db: Session, exercise: Exercise) -> None:
    outbox.owe(db, PREVIEW, exercise.id, priority=_PRIORITY)


def preview_progress(db: Session, exercise: Exercise) -> RegradeProgress:
    judged, total = (
        db.scalar(select(func.count()).select_from(query.subquery())) or 0
        for query in (_judged(exercise), _attempts(exercise))
    )
    return RegradeProgress(judged, total, outbox.status(db, PREVIEW, exercise.id))


def judge_some(site: Site, exercise_id: int, _: Progress) -> None:
    """Judge attempts for one turn, then queue again, so that a large preview never holds up new work."""
    with site.database.read() as db:
        exercise = db.get(Exercise, exercise_id)
        if exercise is None or not _can_take_effect(exercise):
            return
        draft, draft_digest = draft_of(exercise), digest(exercise)
        waiting = db.scalars(
            _attempts(exercise).where(Attempt.id.not_in(_judged(exercise))).limit(_BATCH)
        ).all()
    turn_ends = time.monotonic() + evaluating.TURN_SECONDS
    for attempt_id in waiting:
        evaluation = evaluating.evaluate_attempt(site, attempt_id, draft)
        with site.database.write() as db:
            if evaluation and db.get(Attempt, attempt_id):
                found = {"draft_digest": draft_digest, "report": evaluation.model_dump(mode="json")}
                insert = upsert(db, RegradeResult).values(attempt_id=attempt_id, **found)
                db.execute(insert.on_conflict_do_update(index_elements=["attempt_id"], set_=found))
        if time.monotonic() > turn_ends:
            break
    if waiting:
        with site.database.write() as db:
            outbox.owe(db, PREVIEW, exercise_id, priority=_PRIORITY)


def _evaluations(db: Session, exercise: Exercise) -> dict[int, Evaluation]:
    query = _judged(exercise).add_columns(RegradeResult.report)
    return {attempt_id: Evaluation.model_validate(report) for attempt_id, report in db.execute(query)}


def preview(db: Session, exercise: Exercise) -> list[Change]:
    """The assignment's mark now and afterwards, for each student with work."""
    assignment, draft = exercise.assignment, draft_of(exercise)
    before = marks_of(db, assignment)
    after = marks_of(db, assignment, criteria={exercise.id: draft}, evaluations=_evaluations(db, exercise))
    members = db.scalars(select(Member).where(Member.studies_in(assignment.cohort_id)))
    return [Change(one, before[one.id], after[one.id]) for one in members if before[one.id].has_work]


def mark_digest(exercise: Exercise, changes: Sequence[Change]) -> str:
    """A hash of the changes to marks that a preview shows."""
    before = {change.member.id: change.before for change in changes}
    after = {change.member.id: change.after for change in changes}
    return mark_changes.digest(mark_changes.between(exercise.assignment, before, after))


def apply(db: Session, exercise: Exercise, actor: Member, seen_digest: str) -> None:
    """Put the previewed draft into effect, with the very results that the preview showed."""
    if seen_digest != digest(exercise) or not preview_progress(db, exercise).is_ready:
        raise UserError("The criteria changed after this preview was made. Preview the regrade again.")
    authoring.apply_draft(db, exercise, actor, _evaluations(db, exercise))
    _forget_preview(db, exercise)


def discard(db: Session, exercise: Exercise, seen_digest: str) -> None:
    if seen_digest != digest(exercise):
        raise UserError("The criteria changed after you opened the page. Look at them again first.")
    authoring.discard_draft(exercise)
    _forget_preview(db, exercise)


def _forget_preview(db: Session, exercise: Exercise) -> None:
    db.execute(delete(RegradeResult).where(RegradeResult.attempt_id.in_(_attempts(exercise))))
