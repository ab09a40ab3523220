"""Moodle's groups. A launch gives only one person's, and only by id."""

from collections.abc import Mapping

from sqlalchemy import select
from sqlalchemy.orm import Session

from lti_grader.db.tables.assignments import Assignment, SectionDates
from lti_grader.db.tables.courses import Cohort, Course, Member
from lti_grader.db.tables.exams import Exam
from lti_grader.services import changes
from lti_grader.services.assignments import marks


def name_of(course: Course, group_id: str) -> str:
    return course.group_names.get(group_id) or f"Group {group_id}"


def learn_members(db: Session, cohort: Cohort, groups: Mapping[int, list[str]]) -> None:
    """Note these members' groups, so that their assistant sees them."""
    for member in db.scalars(select(Member).filter_by(cohort_id=cohort.id)):
        member.lms_groups = groups.get(member.id, member.lms_groups)


def learn_names(db: Session, course: Course, names: Mapping[str, str]) -> None:
    """Call each group by its name in Moodle, wherever this term uses it as a section."""
    names = {group_id: name[:255] for group_id, name in names.items()}
    renamed = {old: name for group_id, name in names.items() if (old := name_of(course, group_id)) != name}
    course.group_names = {**course.group_names, **names}
    if not renamed:
        return
    cohort = course.cohort
    for member in db.scalars(select(Member).filter_by(cohort_id=cohort.id)).all():
        member.section = member.section and renamed.get(member.section, member.section)
        member.lms_section = member.lms_section and renamed.get(member.lms_section, member.lms_section)
    for exam in db.scalars(select(Exam).filter_by(cohort_id=cohort.id)).all():
        exam.held_at_by_section = {
            renamed.get(name, name): at for name, at in exam.held_at_by_section.items()
        }
    for assignment in db.scalars(select(Assignment).filter_by(cohort_id=cohort.id)).all():
        dates = {renamed.get(one.section, one.section): one for one in assignment.section_dates}
        assignment.section_dates = [
            SectionDates(section=name, opens_at=one.opens_at, due_at=one.due_at, closes_at=one.closes_at)
            for name, one in dates.items()
        ]
        if dates:
            marks.refresh_all(db, assignment)
    changes.class_changed(db, cohort)
