"""Reading what applies to an assignment: its criteria, its rules and each student's dates."""

from zoneinfo import ZoneInfo

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from lti_grader.db.base import now
from lti_grader.db.tables.assignments import Accommodation, Assignment, Exercise
from lti_grader.db.tables.attempts import Attempt, Credit
from lti_grader.db.tables.courses import Member, Role
from lti_grader.db.tables.resource_links import ResourceLink
from lti_grader.deadlines import Dates
from lti_grader.languages import PYTHON, Language, language_named
from lti_grader.marking.criteria import Criteria
from lti_grader.marking.exam_rules import ExamRules
from lti_grader.marking.policy import Policy


def criteria_of(exercise: Exercise) -> Criteria:
    return Criteria.model_validate(exercise.criteria or {})


def language_of(exercise: Exercise) -> Language | None:
    """The programming language that work must be in. None while the exercise has no criteria."""
    return language_named(exercise.criteria.get("language", PYTHON.key)) if exercise.criteria else None


def draft_of(exercise: Exercise) -> Criteria:
    """The criteria as the instructor last left them, in effect or not."""
    return Criteria.model_validate(exercise.draft or exercise.criteria or {})


def starter_files(exercise: Exercise) -> dict[str, str]:
    """What a student starts from, by file name. The main file is first, even if it is empty."""
    main = {criteria_of(exercise).filename: exercise.starter}
    return main | exercise.other_starter_files | main


def policy_of(assignment: Assignment) -> Policy:
    """An exam is done alone, nothing in it is late, and its last draft is never one attempt too many."""
    policy = Policy.model_validate(assignment.policy)
    return Policy(counted=policy.counted) if assignment.is_exam else policy


def exam_rules_of(assignment: Assignment) -> ExamRules:
    return ExamRules.model_validate(assignment.exam_rules or {})


def zone_of(assignment: Assignment) -> ZoneInfo:
    return assignment.cohort.course.settings.zone


def dates_for(assignment: Assignment, section: str | None, accommodation: Accommodation | None) -> Dates:
    of_section = next((row for row in assignment.section_dates if row.section == section), None)
    return Dates(assignment.opens_at, assignment.due_at, assignment.closes_at).for_student(
        Dates(of_section.opens_at, of_section.due_at, of_section.closes_at) if of_section else None,
        Dates(due_at=accommodation.lms_due_at) if accommodation and accommodation.has_lms_due_at else None,
        accommodation.due_at if accommodation else None,
    )


def accommodations(db: Session, assignment: Assignment) -> dict[int, Accommodation]:
    """Students' own due dates, extensions and excusals for an assignment, by member id."""
    rows = db.scalars(select(Accommodation).filter_by(assignment_id=assignment.id))
    return {row.member_id: row for row in rows}


def is_held(assignment: Assignment) -> bool:
    return assignment.held_until is not None and now() < assignment.held_until


def is_collected_elsewhere(db: Session, exercise: Exercise) -> bool:
    """Whether work goes to the LMS itself: it was imported, no activity opens it and nothing marks it."""
    if exercise.assignment.import_id is None or exercise.criteria is not None:
        return False
    return not db.scalar(select(exists().where(ResourceLink.assignment_id == exercise.assignment_id)))


def has_work(db: Session, exercise: Exercise) -> bool:
    """Whether a real student has handed anything in."""
    query = select(Attempt.id).join(Credit).join(Member, Member.id == Credit.member_id)
    return bool(
        db.scalar(select(exists(query.where(Attempt.exercise == exercise, Member.role == Role.STUDENT))))
    )
