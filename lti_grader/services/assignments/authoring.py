"""Writing an exercise's criteria. Changes go to a draft, which takes effect once the references pass it."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session, selectinload, undefer

from lti_grader.db import outbox
from lti_grader.db.outbox import Progress
from lti_grader.db.tables.assignments import Assignment, Exercise
from lti_grader.db.tables.attempts import Attempt
from lti_grader.db.tables.courses import Member
from lti_grader.errors import UserError
from lti_grader.languages import language_named
from lti_grader.marking.compiled.building import validate_build
from lti_grader.marking.criteria import Case, Criteria
from lti_grader.marking.pairs import cases_from_pairs, check_count
from lti_grader.marking.reference import (
    validate_case,
    validate_comparisons,
)
from lti_grader.marking.results import Evaluation
from lti_grader.marking.sandbox import SandboxBusy, SandboxUnavailable
from lti_grader.marking.soundness import Check, check_criteria, check_size, size_of
from lti_grader.messages import msg
from lti_grader.services import audit, changes
from lti_grader.services.assignments import evaluating, mark_changes, marks
from lti_grader.services.assignments.grading import marks_of
from lti_grader.services.assignments.rules import criteria_of, draft_of, has_work
from lti_grader.services.site import Site

CHECK = "check_references"
_CHECK_PRIORITY = 1


def check_of(exercise: Exercise) -> Check | None:
    return None if exercise.draft_check is None else Check.model_validate(exercise.draft_check)


class Summary(NamedTuple):
    exercise: Exercise
    criteria: Criteria
    has_draft: bool
    check: Check | None


def summaries(db: Session, assignment: Assignment) -> list[Summary]:
    query = select(Exercise).filter_by(assignment_id=assignment.id).options(undefer("*"))
    exercises = db.scalars(query.order_by(Exercise.position, Exercise.id))
    return [Summary(one, criteria_of(one), one.draft is not None, check_of(one)) for one in exercises]


def check_job(db: Session, exercise: Exercise) -> evaluating.MarkingBacklog:
    job = outbox.status(db, CHECK, exercise.id)
    return evaluating.MarkingBacklog(
        int(job is not None), job.cause if job else None, bool(job and job.failed)
    )


def edit(db: Session, exercise: Exercise, actor: Member | None, **changed: Any) -> None:
    """Change some fields of the draft, and have the references run on it."""
    before = draft_of(exercise)
    if changed.get("language", before.language) != before.language:
        changed = {"standard": "", "flags": [], **changed}
    draft = Criteria.model_validate(dict(before) | changed)
    if draft == before:
        return
    check_size(size_of(draft))
    validate_comparisons(draft)
    validate_build(draft)
    for case in draft.cases:
        if case not in before.cases:
            validate_case(case, language_named(draft.language))
    if draft == criteria_of(exercise):
        discard_draft(exercise)
        return
    exercise.draft = draft.model_dump(mode="json")
    check_again(db, exercise)
    event = msg("Edited how %(assignment)s is marked", assignment=exercise.assignment.title)
    audit.record(db, exercise.assignment.cohort.course_id, actor, event, fields=sorted(changed))


def check_again(db: Session, exercise: Exercise) -> None:
    exercise.draft_check = None
    outbox.owe(db, CHECK, exercise.id, priority=_CHECK_PRIORITY)


def discard_draft(exercise: Exercise) -> None:
    exercise.draft = exercise.draft_check = None


def save_case(
    db: Session, exercise: Exercise, actor: Member, case: Case, replacing: str | None, place: int | None
) -> None:
    """Add or change a test case in the draft.

    ``place`` counts from 1. With none, the case stays where it is, or goes last.
    """
    cases = draft_of(exercise).cases
    if case.name != replacing and any(other.name == case.name for other in cases):
        raise UserError("Another test is already named %(name)s.", name=case.name)
    cases = list(({other.name: other for other in cases} | {replacing or case.name: case}).values())
    if place:
        cases.remove(case)
        cases.insert(place - 1, case)
    _set_cases(db, exercise, actor, cases)


def add_pairs(
    db: Session, exercise: Exercise, actor: Member, texts: Mapping[str, str | None], *, hidden: bool
) -> None:
    """Add or update cases from ``.in`` and ``.out`` files. A hidden case never becomes visible this way."""
    cases = draft_of(exercise).cases
    added = [
        one.model_copy(update={"hidden": hidden or one.hidden}) for one in cases_from_pairs(texts, cases)
    ]
    _set_cases(db, exercise, actor, list({case.name: case for case in [*cases, *added]}.values()))


def remove_case(db: Session, exercise: Exercise, actor: Member, name: str) -> None:
    _set_cases(db, exercise, actor, [case for case in draft_of(exercise).cases if case.name != name])


def forget_expectations(db: Session, exercise: Exercise, actor: Member, names: Sequence[str]) -> None:
    """Have these cases expect whatever the first reference does."""
    cases = draft_of(exercise).cases
    _set_cases(db, exercise, actor, [case.unanswered() if case.name in names else case for case in cases])


def _set_cases(db: Session, exercise: Exercise, actor: Member, cases: list[Case]) -> None:
    check_count(len(cases))
    edit(db, exercise, actor, cases=cases)


def check_references(site: Site, exercise_id: int, _: Progress) -> None:
    """Run the references on the draft. One that passes takes effect at once, unless it needs a preview."""
    with site.database.read() as db:
        exercise = db.get(Exercise, exercise_id)
        if exercise is None or exercise.draft is None:
            return
        draft, starter = draft_of(exercise), exercise.starter_text
    try:
        completed, check = check_criteria(evaluating.sandbox_of(site), draft, starter)
    except (SandboxBusy, SandboxUnavailable) as error:
        raise evaluating.try_later(error) from error
    with site.database.write() as db:
        exercise = db.get(Exercise, exercise_id)
        if exercise is None or draft_of(exercise) != draft or exercise.draft is None:
            return
        exercise.draft = completed.model_dump(mode="json")
        exercise.draft_check = check.model_dump(mode="json")
        if exercise.criteria is not None and completed == criteria_of(exercise):
            discard_draft(exercise)
        elif check.passed and not _needs_preview(db, exercise):
            apply_draft(db, exercise, None)


def _needs_preview(db: Session, exercise: Exercise) -> bool:
    """Even with no work of its own, an exercise that starts or ceases to count moves the totals."""
    if has_work(db, exercise):
        return True
    assignment = exercise.assignment
    drafted = marks_of(db, assignment, criteria={exercise.id: draft_of(exercise)})
    return bool(mark_changes.between(assignment, marks_of(db, assignment), drafted))


def apply_draft(
    db: Session, exercise: Exercise, actor: Member | None, evaluations: Mapping[int, Evaluation] | None = None
) -> None:
    """Put the draft into effect, and regrade. ``evaluations``, by attempt id, are those of a preview of this
    very draft; the other attempts are marked again in the background."""
    criteria = draft_of(exercise)
    if not (check := check_of(exercise)) or not check.passed:
        raise UserError("These changes cannot take effect until the reference solution passes every test.")
    exercise.criteria, exercise.revision = exercise.draft, exercise.revision + 1
    discard_draft(exercise)
    evaluations = evaluations or {}
    query = select(Attempt).filter_by(exercise_id=exercise.id)
    handed_in = db.scalars(query.options(selectinload(Attempt.result), selectinload(Attempt.review))).all()
    for attempt in handed_in:
        if attempt.id in evaluations:
            evaluating.store_result(attempt, criteria, evaluations[attempt.id])
    evaluating.owe_in_bulk(db, [attempt.id for attempt in handed_in if attempt.id not in evaluations])
    assignment = exercise.assignment
    marks.refresh_all(db, assignment)
    if handed_in:
        changes.class_changed(db, assignment.cohort)
    event = msg("New criteria for %(assignment)s took effect", assignment=assignment.title)
    audit.record(
        db, assignment.cohort.course_id, actor, event, exercise=exercise.key, regraded=len(handed_in)
    )
