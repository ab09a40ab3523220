"""Keeping each student's mark, and the gradebook, in step with their work."""

from collections.abc import Collection, Mapping

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from lti_grader.db import outbox
from lti_grader.db.base import now
from lti_grader.db.outbox import Progress
from lti_grader.db.tables.assignments import Assignment
from lti_grader.db.tables.attempts import Mark, Result
from lti_grader.db.tables.courses import Member, Role
from lti_grader.db.tables.gradebook import GradeColumn
from lti_grader.marking.grading import AssignmentMark
from lti_grader.messages import Message, msg
from lti_grader.services import audit, changes
from lti_grader.services.assignments import timers
from lti_grader.services.assignments.grading import marks_of
from lti_grader.services.assignments.rules import is_held
from lti_grader.services.gradebook import postings
from lti_grader.services.site import Site
from lti_grader.services.translation import in_course_language
from lti_grader.translations import whole_percent

REFRESH = "refresh_marks"
BATCH = 100


def refresh_all(db: Session, assignment: Assignment) -> None:
    """Have everyone's mark worked out again and owed to the gradebook."""
    outbox.owe(db, REFRESH, assignment.id)


def refresh_class(site: Site, assignment_id: int, progress: Progress) -> None:
    with site.database.read() as db:
        members = select(Member.id).join(Assignment, Assignment.cohort_id == Member.cohort_id)
        member_ids = db.scalars(members.where(Assignment.id == assignment_id)).all()
    for start in range(0, len(member_ids), BATCH):
        with site.database.write() as db:
            if assignment := db.get(Assignment, assignment_id):
                refresh(db, assignment, member_ids[start : start + BATCH])
        progress(start, len(member_ids))
    with site.database.write() as db:
        assignment = db.get(Assignment, assignment_id)
        if assignment and assignment.held_until and not is_held(assignment):
            # Scores are evidence for the continuous assessment only once students have seen them.
            changes.class_changed(db, assignment.cohort)


def refresh(db: Session, assignment: Assignment, member_ids: Collection[int]) -> None:
    """Store these students' marks and, unless they are held, owe them to the gradebook."""
    if assignment.is_exam:
        changes.exam_changed(db, assignment.id)
    stored = _stored(db, assignment, member_ids)
    found = marks_of(db, assignment, member_ids)
    found = {
        member_id: one for member_id, one in found.items() if member_id in stored or one.score is not None
    }
    for member_id, mark in found.items():
        row = stored.get(member_id) or _new_mark(db, assignment, member_id)
        if row.score != mark.score:
            event = msg("The mark for %(assignment)s changed", assignment=assignment.title)
            course_id = assignment.cohort.course_id
            audit.record(db, course_id, None, event, member_id=member_id, before=row.score, after=mark.score)
        row.score, row.zeroed = mark.score, mark.is_zeroed
    # Staff can hand in while they look at the course as a student, but an LMS refuses grades for them.
    graded = select(Member.id).where(Member.id.in_(found), Member.role.in_((Role.STUDENT, Role.TEST_STUDENT)))
    if found:
        _post(db, assignment, {member_id: found[member_id] for member_id in db.scalars(graded)})


def holding(db: Session, chosen: ColumnElement[bool]) -> list[Assignment]:
    """The assignments that hold back a mark of any of the chosen students."""
    marked = select(Mark.assignment_id).join(Member).where(chosen, Mark.score.is_not(None))
    found = db.scalars(select(Assignment).where(Assignment.id.in_(marked)).order_by(Assignment.id))
    return [one for one in found if is_held(one)]


def _stored(db: Session, assignment: Assignment, member_ids: Collection[int]) -> dict[int, Mark]:
    query = select(Mark).where(Mark.assignment_id == assignment.id, Mark.member_id.in_(member_ids))
    return {row.member_id: row for row in db.scalars(query)}


def _new_mark(db: Session, assignment: Assignment, member_id: int) -> Mark:
    db.add(mark := Mark(assignment_id=assignment.id, member_id=member_id))
    return mark


def _post(db: Session, assignment: Assignment, found: Mapping[int, AssignmentMark]) -> None:
    held = is_held(assignment)
    if held and assignment.held_until:
        outbox.owe(db, REFRESH, assignment.id, after=(assignment.held_until - now()).total_seconds())
    shown = {} if held else {member_id: one for member_id, one in found.items() if one.score is not None}
    for member_id, timer in timers.of(db, assignment, shown).items():
        if not timer.stopped_at:
            del shown[member_id]
    column = postings.find_column(db, assignment.cohort, assignment)
    if column is None and (assignment.import_id or not shown):
        # A new column counts toward the course total, and imported work has one of its own already.
        return
    column = column if column and column.maximum == assignment.maximum else column_for(db, assignment)
    counted = [attempt.attempt_id for mark in shown.values() for attempt in mark.counted.values()]
    query = select(Result.attempt_id, Result.summary).where(Result.attempt_id.in_(counted))
    summaries = {attempt_id: summary for attempt_id, summary in db.execute(query) if summary}
    owed = [postings.OwedGrade(member_id, None) for member_id in found.keys() - shown.keys()]
    for member_id, mark in shown.items():
        points = round((mark.score or 0) * column.maximum, 4)
        lines = _feedback(assignment, mark, summaries)
        comment = "\n".join(in_course_language(assignment.cohort.course, line) for line in lines)
        owed.append(postings.OwedGrade(member_id, points, comment, mark.submitted_at))
    postings.owe_grades(db, column, owed)


def column_for(db: Session, assignment: Assignment) -> GradeColumn:
    cohort = assignment.cohort
    return postings.ensure_column(db, cohort, assignment, label=assignment.title, maximum=assignment.maximum)


def _feedback(
    assignment: Assignment, mark: AssignmentMark, summaries: Mapping[int, Message]
) -> list[Message]:
    if mark.override is not None:
        return [msg("Your teacher set this mark. Open the activity for the details.")]
    if mark.is_zeroed:
        return [
            msg("Nothing that earns marks was handed in.") if mark.has_work else msg("Nothing was handed in.")
        ]
    lines = []
    for exercise in assignment.exercises:
        name = exercise.title or assignment.title
        if counted := mark.counted.get(exercise.id):
            lines.append(
                msg("%(exercise)s: %(percent)s%%", exercise=name, percent=whole_percent(counted.score))
            )
            lines += [summaries[counted.attempt_id]] if counted.attempt_id in summaries else []
            if counted.penalty:
                lines.append(msg("Late penalty: %(percent)s%%.", percent=f"{counted.penalty * 100:g}"))
        if exercise.id in mark.awaited:
            lines.append(msg("%(exercise)s: an attempt waits to be marked.", exercise=name))
    return [*lines, msg("Open the activity for the details.")]


def set_override(
    db: Session, assignment: Assignment, member: Member, actor: Member, score: float | None, reason: str = ""
) -> None:
    """Replace the mark with a score from 0 to 1 that no regrade or new attempt changes. None removes it."""
    mark = db.get(Mark, (assignment.id, member.id)) or _new_mark(db, assignment, member.id)
    event = msg("Changed the override for %(assignment)s", assignment=assignment.title)
    detail = {"before": mark.override, "after": score, "reason": reason}
    audit.record(db, assignment.cohort.course_id, actor, event, member_id=member.id, **detail)
    mark.override, mark.override_reason = score, "" if score is None else reason
    refresh(db, assignment, [member.id])
    changes.students_changed(db, assignment.cohort, [member.id])


def set_zeros(
    db: Session, assignment: Assignment, member_ids: Collection[int], actor: Member, zeroed: bool
) -> None:
    """Post zeros for missing work, or take them back. A zero ends by itself when work arrives."""
    if zeroed:
        event = msg("Posted a zero for missing work in %(assignment)s", assignment=assignment.title)
    else:
        event = msg("Took back the zero for %(assignment)s", assignment=assignment.title)
    stored = _stored(db, assignment, member_ids)
    for member_id, mark in marks_of(db, assignment, member_ids).items():
        if mark.lacks_work and mark.is_zeroed != zeroed:
            (stored.get(member_id) or _new_mark(db, assignment, member_id)).zeroed = zeroed
            audit.record(db, assignment.cohort.course_id, actor, event, member_id=member_id)
    refresh_all(db, assignment)
