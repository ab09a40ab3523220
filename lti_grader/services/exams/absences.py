"""Who did not sit an exam, as against whose mark has not been entered yet."""

from collections import Counter
from collections.abc import Collection
from enum import StrEnum

from sqlalchemy import insert, select
from sqlalchemy.orm import Session

from lti_grader.db.tables.courses import Cohort, Member, Role
from lti_grader.db.tables.exams import Exam, ExamAbsence, ExamMark
from lti_grader.errors import UserError
from lti_grader.messages import msg
from lti_grader.services import audit, changes
from lti_grader.services.courses import lookup

ENTERED_SHARE = 0.25
"""In a past term, a section with fewer marks than this is taken not to have been imported."""
RETRAIN_AFTER_SECONDS = 30
"""Absences are recorded one at a time, and one training run serves them all."""


class Attendance(StrEnum):
    MARKED = "marked"
    ABSENT = "absent"
    PRESUMED_ABSENT = "presumed_absent"
    """The term is over, and the student's section has its marks."""
    NOT_ENTERED = "not_entered"


def attendance(db: Session, exam: Exam) -> dict[int, Attendance]:
    """Whether each of the term's students sat an exam, by member id. A mark outweighs an absence."""
    students = select(Member.id, Member.section).filter_by(cohort_id=exam.cohort_id, role=Role.STUDENT)
    sections = dict(db.execute(students).all())
    marked = set(db.scalars(select(ExamMark.member_id).filter_by(exam_id=exam.id)))
    recorded = set(db.scalars(select(ExamAbsence.member_id).filter_by(exam_id=exam.id)))
    sizes, marks = Counter(sections.values()), Counter(sections[one] for one in marked & sections.keys())
    is_over = db.get_one(Cohort, exam.cohort_id).archived_at is not None

    def of(member_id: int, section: str | None) -> Attendance:
        if member_id in marked:
            return Attendance.MARKED
        if member_id in recorded:
            return Attendance.ABSENT
        entered = marks[section] >= ENTERED_SHARE * sizes[section]
        return Attendance.PRESUMED_ABSENT if is_over and entered else Attendance.NOT_ENTERED

    return {member_id: of(member_id, section) for member_id, section in sections.items()}


def absent(db: Session, exam: Exam) -> set[int]:
    away = Attendance.ABSENT, Attendance.PRESUMED_ABSENT
    return {member_id for member_id, state in attendance(db, exam).items() if state in away}


def record(db: Session, exam: Exam, actor: Member, member_ids: Collection[int]) -> int:
    """Record that these students did not sit the exam. Returns how many were not recorded already."""
    states = attendance(db, exam)
    new = sorted({one for one in member_ids if states.get(one) == Attendance.NOT_ENTERED})
    if new:
        db.execute(insert(ExamAbsence), [{"exam_id": exam.id, "member_id": one} for one in new])
        cohort = db.get_one(Cohort, exam.cohort_id)
        for member_id in new:
            event = msg("Recorded an absence from %(exam)s", exam=exam.title)
            audit.record(db, cohort.course_id, actor, event, member_id=member_id)
        changes.marks_changed(db, cohort, after=RETRAIN_AFTER_SECONDS)
    return len(new)


def follow_zeros(db: Session, exam: Exam, member_ids: set[int]) -> bool:
    """Have these be the absences that stand for zeros, and say whether that is a change."""
    stored = {row.member_id: row for row in db.scalars(select(ExamAbsence).filter_by(exam_id=exam.id))}
    ended = [row for member_id, row in stored.items() if row.follows_zero and member_id not in member_ids]
    for row in ended:
        db.delete(row)
    new = sorted(member_ids - stored.keys())
    db.add_all(ExamAbsence(exam_id=exam.id, member_id=member_id, follows_zero=True) for member_id in new)
    return bool(ended or new)


def remove(db: Session, exam: Exam, actor: Member, member_id: int) -> bool:
    """Take back a recorded absence. False if there was none."""
    cohort = db.get_one(Cohort, exam.cohort_id)
    student = lookup.get(db, cohort, Member, member_id)
    if (absence := db.get(ExamAbsence, (exam.id, student.id))) is None:
        return False
    if absence.follows_zero and exam.assignment_id:
        raise UserError("This absence stands for a zero in the exam's assignment. Take the zero back there.")
    db.delete(absence)
    event = msg("Removed an absence from %(exam)s", exam=exam.title)
    audit.record(db, cohort.course_id, actor, event, member_id=member_id)
    changes.marks_changed(db, cohort, after=RETRAIN_AFTER_SECONDS)
    return True
