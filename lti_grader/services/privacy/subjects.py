"""Finding the people whose data a course holds."""

from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session, contains_eager

from lti_grader.db.tables.courses import Cohort, Course, Member, Role
from lti_grader.errors import NotFound

_STUDENT_ROLES = (Role.STUDENT, Role.TEST_STUDENT)


def students(db: Session, course: Course) -> Sequence[Member]:
    """The students of every term, this one first, with those who left."""
    query = select(Member).join(Member.cohort).options(contains_eager(Member.cohort))
    query = query.where(Cohort.course_id == course.id, Member.role.in_(_STUDENT_ROLES))
    return db.scalars(query.order_by(Cohort.archived_at.desc().nulls_first(), Member.name, Member.key)).all()


def enrolments(db: Session, course: Course, member_id: int) -> Sequence[Member]:
    """One student in each term that they took the course."""
    in_course = select(Member).join(Member.cohort).where(Cohort.course_id == course.id)
    member = db.scalar(in_course.where(Member.id == member_id, Member.role.in_(_STUDENT_ROLES)))
    if member is None:
        raise NotFound("This course has no such student. They may have been erased already.")
    if member.user_id is None:
        return [member]
    same_person = in_course.where(Member.user_id == member.user_id, Member.role.in_(_STUDENT_ROLES))
    return db.scalars(same_person.order_by(Member.id)).all()


def reference(enrolments: Sequence[Member]) -> str:
    """What the audit trail calls a student, so that it can show their export and erasure without a name."""
    return f"S{min(member.id for member in enrolments)}"


def references(students: Sequence[Member]) -> dict[int, str]:
    """Each student's ``reference``, by their id."""
    people = defaultdict(list)
    for student in students:
        people[student.user_id or student.id].append(student)
    return {member.id: reference(enrolled) for enrolled in people.values() for member in enrolled}
