"""Keeping the course's exam in step with the assignment in which it is sat."""

from collections.abc import Callable
from datetime import UTC

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from lti_grader.db.base import now
from lti_grader.db.tables.assignments import Assignment
from lti_grader.db.tables.attempts import Mark
from lti_grader.db.tables.courses import Member, Role
from lti_grader.db.tables.exams import Exam, ExamMark
from lti_grader.services import changes
from lti_grader.services.assignments import make_ups, timers
from lti_grader.services.assignments.grading import marks_of
from lti_grader.services.assignments.rules import is_held
from lti_grader.services.exams import absences, sittings
from lti_grader.services.site import Site


def record(site: Site, assignment_id: int, progress: Callable[[int, int], None]) -> None:
    """Copy the dates, the scale and the marks, and have the model trained again if any of them changed."""
    with site.database.write() as db:
        if (assignment := db.get(Assignment, assignment_id)) is None:
            return
        if assignment.is_exam:
            # Starting, finishing, and changes to dates or sections all come by here.
            make_ups.update_hold(db, assignment)
            exam = _exam_of(db, assignment) or _new_exam(db, assignment)
            if _copy_terms(assignment, exam) | _copy_marks(db, assignment, exam):
                changes.marks_changed(db, assignment.cohort, after=absences.RETRAIN_AFTER_SECONDS)
            for moment in (assignment.exam_ends_at, assignment.held_until):
                if moment and moment > now():
                    changes.exam_changed(db, assignment.id, after=(moment - now()).total_seconds())
        else:
            take_back(db, assignment)


def take_back(db: Session, assignment: Assignment) -> None:
    """Remove the course's exam of an assignment that is no exam any longer, or is being deleted."""
    if exam := _exam_of(db, assignment):
        exam.assignment_id = None
        sittings.remove(db, exam, None)


def _exam_of(db: Session, assignment: Assignment) -> Exam | None:
    return db.scalar(select(Exam).filter_by(assignment_id=assignment.id))


def _has_marks(db: Session, exam: Exam) -> bool:
    return bool(db.scalar(select(exists().where(ExamMark.exam_id == exam.id))))


def _new_exam(db: Session, assignment: Assignment) -> Exam:
    """One of the same name that awaits its marks, as a new term has, is taken over."""
    every = sittings.of_every_term(db, assignment.cohort.course_id, assignment.cohort_id)
    own = [one for one in every if one.cohort_id == assignment.cohort_id]
    exam = sittings.called(assignment.title, [one for one in own if one.assignment_id is None])
    if exam is None or _has_marks(db, exam):
        key = sittings.key_for(assignment.title, every, assignment.cohort_id)
        key = f"{key} ({assignment.key})" if key in {one.key for one in own} else key
        db.add(exam := Exam(cohort_id=assignment.cohort_id, key=key, title="", maximum=assignment.maximum))
    exam.assignment_id = assignment.id
    db.flush()
    return exam


def _copy_terms(assignment: Assignment, exam: Exam) -> bool:
    terms = {
        "title": assignment.title,
        "held_at": assignment.opens_at or assignment.due_at or assignment.closes_at,
        "held_at_by_section": {
            row.section: row.opens_at.astimezone(UTC).isoformat()
            for row in assignment.section_dates
            if row.opens_at
        },
        "minimum": 0.0,
        "maximum": assignment.maximum,
        "shown": not is_held(assignment),
    }
    changed = {name: value for name, value in terms.items() if getattr(exam, name) != value}
    for name, value in changed.items():
        setattr(exam, name, value)
    return bool(changed)


def _copy_marks(db: Session, assignment: Assignment, exam: Exam) -> bool:
    students = db.scalars(
        select(Member.id).filter_by(cohort_id=assignment.cohort_id, role=Role.STUDENT)
    ).all()
    # While the class is sitting, the first to finish are no sample of it.
    is_under_way = bool(assignment.exam_ends_at and now() < assignment.exam_ends_at)
    zeroed = db.scalars(select(Mark.member_id).filter_by(assignment_id=assignment.id, zeroed=True)).all()
    found = marks_of(db, assignment, {*zeroed}.intersection(students) if is_under_way else students)
    started = timers.of(db, assignment, found)
    # The zero of someone who never came says nothing of what they know.
    absent = {
        member_id
        for member_id, mark in found.items()
        if mark.is_zeroed and mark.override is None and not mark.excused and member_id not in started
    }
    changed = absences.follow_zeros(db, exam, absent)
    if is_under_way:
        return changed
    stored = {row.member_id: row for row in db.scalars(select(ExamMark).filter_by(exam_id=exam.id))}
    for member_id, mark in found.items():
        row, timer = stored.get(member_id), started.get(member_id)
        if timer and not timer.stopped_at:
            continue
        if mark.score is not None and member_id not in absent:
            points = round(mark.score * assignment.maximum, 4)
            if row is None or (row.low, row.high) != (points, points):
                db.add(row := row or ExamMark(exam_id=exam.id, member_id=member_id))
                row.low, row.high, changed = points, points, True
        elif row:
            db.delete(row)
            changed = True
    return changed
