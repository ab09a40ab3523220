"""Writing an import's exams and their marks."""

from collections import Counter, defaultdict
from datetime import UTC
from statistics import median_low

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from lti_grader.db.tables.exams import Exam, ExamAbsence, ExamMark
from lti_grader.db.tables.imports import ImportStatement
from lti_grader.services.imports.incoming import Incoming
from lti_grader.services.imports.statements import Statements
from lti_grader.services.imports.write_people import Members


def write_exams(db: Session, statements: Statements, incoming: Incoming, members: Members) -> Counter[str]:
    cohort_id = statements.record.cohort_id
    counts: Counter[str] = Counter()
    for planned in incoming.plan.exams:
        values = planned.model_dump(include={"minimum", "maximum", "held_at", "shown"})
        values["held_at_by_section"] = {
            name: at.astimezone(UTC).isoformat() for name, at in planned.sections.items()
        }
        title = planned.title or planned.id
        exam = db.scalar(select(Exam).filter_by(cohort_id=cohort_id, key=planned.id))
        if exam is None:
            statements.add(exam := Exam(cohort_id=cohort_id, key=planned.id, title=title, **values))
            db.flush()
        statements.state(exam, values, {"title": title})
        stored = {mark.member_id: mark for mark in db.scalars(select(ExamMark).filter_by(exam_id=exam.id))}
        for key, mark in incoming.marks.get(planned.id, {}).items():
            for member in members.get(key, ()):
                ends = {"low": mark.low, "high": mark.high} if mark else None
                if statements.put(ExamMark, (exam.id, member), stored.get(member), ends):
                    counts["marks" if mark else "marks_removed"] += 1
                elif mark:
                    counts["marks_known"] += 1
        absent = {row.member_id: row for row in db.scalars(select(ExamAbsence).filter_by(exam_id=exam.id))}
        for key in incoming.absent.get(planned.id, ()):
            for member in members.get(key, ()):
                statements.put(ExamAbsence, (exam.id, member), absent.get(member), {})
    return counts


def date_marks(db: Session, cohort_id: int) -> None:
    """Store when half of each exam's marks had come in: no early sitter or correction moves that."""
    first_stated = (
        select(ImportStatement.exam_id, func.min(ImportStatement.stated_at))
        .filter_by(cohort_id=cohort_id, subject=ExamMark.__tablename__)
        .where(ImportStatement.import_id.is_not(None), ImportStatement.sets.is_not(None))
        .group_by(ImportStatement.exam_id, ImportStatement.member_id)
    )
    dates = defaultdict(list)
    for exam_id, stated_at in db.execute(first_stated):
        dates[exam_id].append(stated_at)
    for exam in db.scalars(select(Exam).filter_by(cohort_id=cohort_id)):
        exam.marked_at = median_low(dates[exam.id]) if exam.id in dates else None
