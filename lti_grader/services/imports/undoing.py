"""Taking an import back, so that the course is as if it had never been made."""

from sqlalchemy import ColumnElement, delete, exists, or_, select, update
from sqlalchemy.orm import Session, aliased

from lti_grader.db.tables.assignments import Assignment, Exercise
from lti_grader.db.tables.attempts import Attempt, Credit, Mark, Review
from lti_grader.db.tables.courses import Cohort, Member
from lti_grader.db.tables.exams import Exam, ExamMark
from lti_grader.db.tables.gradebook import Grade
from lti_grader.db.tables.imports import (
    Import,
    ImportKind,
    ImportNote,
    ImportState,
    ImportStatement,
    RememberedMatch,
)
from lti_grader.db.tables.workspace import Draft, Run
from lti_grader.errors import UserError
from lti_grader.messages import msg
from lti_grader.services import audit, changes
from lti_grader.services.exams import sittings
from lti_grader.services.forecasting import models
from lti_grader.services.imports.kinds import describe
from lti_grader.services.imports.statements import Statements, assignments_in_use
from lti_grader.services.imports.write_exams import date_marks
from lti_grader.services.imports.writing import redo_marks


def undo(db: Session, record: Import, actor: Member | None) -> None:
    cohort, course = record.cohort, record.cohort.course
    if record.state != ImportState.DONE:
        raise UserError("Only an import that is done can be undone, and only once.")
    _remove_work(db, record)
    Statements(db, record).withdraw()
    date_marks(db, cohort.id)
    record.state = ImportState.UNDONE
    for table in (ImportNote, RememberedMatch, Run):
        db.execute(delete(table).filter_by(import_id=record.id))
    _remove_what_is_unused(db, cohort)
    sittings.drop_lost_targets(db, course, actor)
    models.drop_trained_on(db, course, {cohort.id})

    audit.record(db, course.id, actor, msg("Undid: %(what)s", what=describe(record)))
    changes.marks_changed(db, cohort)
    changes.class_changed(db, course.cohort)
    if _was_only_imported(db, cohort):
        db.execute(
            update(Import)
            .filter_by(cohort_id=cohort.id)
            .values(cohort_id=course.cohort.id, new_cohort=cohort.name)
        )
        db.execute(delete(Cohort).filter_by(id=cohort.id))
    else:
        changes.files_added(db, cohort.id)
        redo_marks(db, cohort)


def _remove_work(db: Session, record: Import) -> None:
    """Remove the work that no other import states. Uploads have no statements, and reviewed work stays."""
    own, other = aliased(ImportStatement), aliased(ImportStatement)
    stated = select(own.attempt_id).where(own.import_id == record.id, own.attempt_id.is_not(None))
    elsewhere = exists().where(other.import_id != record.id)
    attempts = delete(Attempt).where(
        Attempt.id.in_(stated),
        ~elsewhere.where(other.attempt_id == Attempt.id),
        ~exists().where(Review.attempt_id == Attempt.id),
    )
    # Another import may state a group's attempt for only some of the partners.
    credits = delete(Credit).where(
        Credit.attempt_id.in_(stated),
        ~elsewhere.where(other.attempt_id == Credit.attempt_id, other.member_id == Credit.member_id),
        ~exists().where(Review.attempt_id == Credit.attempt_id),
    )
    for removal in (attempts, credits):
        db.execute(removal.execution_options(synchronize_session=False))


def _remove_what_is_unused(db: Session, cohort: Cohort) -> None:
    """Remove what came by import, that no import states any longer, and that nothing else rests on."""
    imports = select(Import.id).filter_by(cohort_id=cohort.id)
    stated = exists().where(ImportStatement.import_id.is_not(None))
    adding_students = imports.where(Import.kind != ImportKind.SECTIONS)
    overridden = exists().where(Mark.override.is_not(None))
    # An assignment that the teacher has taken on stays whole, with its exercises.
    taken_on = or_(
        Assignment.id.in_(assignments_in_use(db, cohort.id)),
        Assignment.statement != "",
        overridden.where(Mark.assignment_id == Assignment.id),
    )
    imported = select(Assignment.id).where(Assignment.import_id.in_(imports))
    kept = db.scalars(imported.where(taken_on)).all()
    in_use: dict[type[Exercise | Assignment | Exam | Member], list[ColumnElement[bool]]] = {
        Exercise: [
            stated.where(ImportStatement.exercise_id == Exercise.id),
            *(exists().where(table.exercise_id == Exercise.id) for table in (Attempt, Draft)),
            Exercise.criteria.is_not(None) | Exercise.draft.is_not(None) | (Exercise.statement != ""),
            Exercise.assignment_id.in_(kept),
        ],
        Assignment: [
            stated.where(ImportStatement.assignment_id == Assignment.id),
            exists().where(Exercise.assignment_id == Assignment.id),
        ],
        Exam: [
            stated.where(ImportStatement.exam_id == Exam.id),
            exists().where(ExamMark.exam_id == Exam.id),
            Exam.assignment_id.is_not(None),
        ],
        Member: [
            stated.where(
                ImportStatement.member_id == Member.id, ImportStatement.import_id.in_(adding_students)
            ),
            Member.user_id.is_not(None),
            overridden.where(Mark.member_id == Member.id),
            *(exists().where(table.member_id == Member.id) for table in (Credit, ExamMark, Grade)),
        ],
    }
    for table, uses in in_use.items():
        unused = delete(table).where(table.import_id.in_(imports), *(~use for use in uses))
        db.execute(unused.execution_options(synchronize_session=False))


def _was_only_imported(db: Session, cohort: Cohort) -> bool:
    """Whether this is a past cohort that an import created, and that now holds nothing."""
    imports = db.scalars(select(Import).filter_by(cohort_id=cohort.id)).all()
    return (
        cohort.archived_at is not None
        and any(each.new_cohort for each in imports)
        and all(each.state != ImportState.DONE for each in imports)
        and not any(
            db.scalar(select(exists().where(table.cohort_id == cohort.id)))
            for table in (Member, Assignment, Exam)
        )
    )
