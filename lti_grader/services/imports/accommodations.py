"""Excusals and students' own due dates for this tool's assignments, which only Canvas's own API shows."""

from collections.abc import Mapping

from sqlalchemy import select
from sqlalchemy.orm import Session

from lti_grader.db.tables.assignments import Accommodation, Assignment
from lti_grader.db.tables.courses import Cohort, Member
from lti_grader.db.tables.gradebook import GradeColumn
from lti_grader.lti.native.records import Item, ItemResult, NativeCourse
from lti_grader.services.assignments import editing
from lti_grader.services.launching import lms_deadlines
from lti_grader.services.site import Site


def follow(
    site: Site, course: NativeCourse, column: GradeColumn, item: Item, members: Mapping[str, int]
) -> set[int]:
    """Copy what Canvas holds for one column, and return the members whom it expects work from.

    ``members`` are by their ids in the LMS.
    """
    outcomes = course.outcomes(item)
    by_member = {members[each.lms_id]: each for each in outcomes if each.lms_id in members}
    with site.database.read() as db:
        course_id = db.get_one(Cohort, column.cohort_id).course_id
    with site.database.write(course_id) as db:
        row = db.get(GradeColumn, column.id)
        if row is None or row.url != column.url or not outcomes:
            return set()
        assignment = db.get_one(Assignment, row.assignment_id)
        lms_deadlines.follow_list(db, assignment, row, {each.due_at for each in outcomes})
        _accommodate(db, assignment, row, by_member)
    return {member_id for member_id, outcome in by_member.items() if not outcome.excused}


def _accommodate(
    db: Session, assignment: Assignment, column: GradeColumn, found: Mapping[int, ItemResult]
) -> None:
    rows = db.scalars(select(Accommodation).filter_by(assignment_id=assignment.id))
    excused_before = {row.member_id: row.lms_excused for row in rows}
    for student in db.scalars(select(Member).where(Member.id.in_(found))).all():
        outcome = found[student.id]
        if student.id in excused_before or outcome.due_at != column.due_at:
            lms_deadlines.set_own_date(db, assignment, column, student, outcome.due_at)
        # Only a change in Canvas is copied, so an excusal that was given here stands.
        if outcome.excused != excused_before.get(student.id, False):
            changed = {"excused": outcome.excused, "lms_excused": outcome.excused}
            editing.accommodate(db, assignment, student, None, **changed)
