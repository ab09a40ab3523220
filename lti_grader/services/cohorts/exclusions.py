"""Keeping the LMS's roster from bringing back a student who was erased, or whose term has ended.

An exclusion ends when the student opens the tool again, or when the roster stops listing them.
"""

import hashlib
from collections.abc import Iterable, Sequence

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from lti_grader.db.database import upsert
from lti_grader.db.tables.courses import Course, Member, Role, RosterExclusion
from lti_grader.lti.roster import Enrolment


def add(db: Session, course: Course, students: Iterable[Member]) -> None:
    people = {_person(course, student.user_id) for student in students if student.user_id}
    if people and course.memberships_url:
        rows = [{"course_id": course.id, "person": person} for person in people]
        db.execute(upsert(db, RosterExclusion).on_conflict_do_nothing(), rows)


def count(db: Session, course: Course) -> int:
    return db.scalar(select(func.count()).where(RosterExclusion.course_id == course.id)) or 0


def apply(db: Session, course: Course, enrolments: Sequence[Enrolment]) -> list[Enrolment]:
    """The roster without those who are excluded. Exclusions that have ended are deleted."""
    excluded = set(db.scalars(select(RosterExclusion.person).filter_by(course_id=course.id)))
    present = set(db.scalars(select(Member.user_id).filter_by(cohort_id=course.cohort.id)))
    admitted, in_force = [], set()
    for one in enrolments:
        person = _person(course, one.user_id)
        if person in excluded and one.role == Role.STUDENT and one.user_id not in present:
            in_force.add(person)
        else:
            admitted.append(one)
    if ended := excluded - in_force:
        db.execute(
            delete(RosterExclusion).filter_by(course_id=course.id).where(RosterExclusion.person.in_(ended))
        )
    return admitted


def _person(course: Course, user_id: str) -> str:
    return hashlib.sha256(f"{course.id} {user_id}".encode()).hexdigest()
