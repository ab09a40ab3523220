"""Taking an import back. What others have built on it since is kept."""

from sqlalchemy import ColumnElement, delete, exists, select, update
from sqlalchemy.orm import Session

from lti_grader.db.database import lock
from lti_grader.db.tables.assignments import Assignment, Exercise
from lti_grader.db.tables.attempts import Attempt, Credit, Review
from lti_grader.db.tables.courses import Cohort, Member
from lti_grader.db.tables.exams import Exam, ExamMark
from lti_grader.db.tables.gradebook import Grade, GradeColumn
from lti_grader.db.tables.imports import Import, ImportNote, ImportState
from lti_grader.db.tables.links import Link
from lti_grader.errors import UserError
from lti_grader.messages import msg
from lti_grader.services import audit, changes, exams
from lti_grader.services.importing.journal import revert
from lti_grader.services.importing.writing import redo_marks


def undo(db: Session, record: Import, actor: Member | None) -> None:
    cohort, course = record.cohort, record.cohort.course
    lock(db, course)
    lock(db, record)
    if record.state != ImportState.DONE:
        raise UserError("Only an import that is done can be undone, and only once.")
    revert(db, record)
    record.state = ImportState.UNDONE
    db.execute(delete(ImportNote).filter_by(import_id=record.id))
    reviewed = exists().where(Review.attempt_id == Attempt.id)
    db.execute(delete(Attempt).where(Attempt.import_id == record.id, ~reviewed))
    _remove_what_is_unused(db, cohort)
    exams.drop_lost_targets(db, course, actor)

    audit.record(db, course.id, actor, msg("Undid import %(number)s", number=record.id))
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


def _remove_what_is_unused(db: Session, cohort: Cohort) -> None:
    """This covers earlier undone imports too, whose rows stayed only for the sake of this one."""
    undone = select(Import.id).filter_by(cohort_id=cohort.id, state=ImportState.UNDONE)
    in_use: dict[type[Exercise | Assignment | Exam | Member], list[ColumnElement[bool]]] = {
        Exercise: [exists().where(Attempt.exercise_id == Exercise.id), Exercise.criteria.is_not(None)],
        Assignment: [
            exists().where(table.assignment_id == Assignment.id) for table in (Exercise, Link, GradeColumn)
        ],
        Exam: [exists().where(ExamMark.exam_id == Exam.id)],
        Member: [
            Member.user_id.is_not(None),
            *(exists().where(table.member_id == Member.id) for table in (Credit, ExamMark, Grade)),
        ],
    }
    for table, uses in in_use.items():
        unused = delete(table).where(table.import_id.in_(undone), *(~use for use in uses))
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
