"""Terms: moving this one's dates, and starting the next in a course that the LMS resets."""

from collections import Counter
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from itertools import chain, count

from sqlalchemy import delete, func, select, update
from sqlalchemy.orm import Session

from lti_grader.db.base import now
from lti_grader.db.tables.assignments import Accommodation, Assignment, Exercise, GroupMembership
from lti_grader.db.tables.attempts import Attempt, Credit, Mark
from lti_grader.db.tables.courses import Cohort, Course, Member, Role
from lti_grader.db.tables.exams import Exam, ExamAbsence, ExamMark
from lti_grader.db.tables.gradebook import Grade, GradeColumn
from lti_grader.db.tables.grants import Grant
from lti_grader.db.tables.imports import Import
from lti_grader.db.tables.releases import ReleasedGrade
from lti_grader.db.tables.resource_links import ResourceLink
from lti_grader.db.tables.timers import Timer
from lti_grader.db.tables.workspace import Draft, Run, TrialRequest
from lti_grader.errors import UserError
from lti_grader.messages import msg
from lti_grader.services import audit, changes
from lti_grader.services.assignments import marks, timers
from lti_grader.services.cohorts import cloning, exclusions, members, roster
from lti_grader.services.gradebook import postings

LONGEST_NAME = 255
LONGEST_SHIFT = timedelta(days=20 * 366)
NOTICED_WITHIN = timedelta(days=1)
"""Rosters are read daily, so a reset may be this much older than the reading that showed it."""


def start_of(db: Session, cohort: Cohort) -> datetime:
    """The term's first day or, where nobody gave one, its earliest assignment date or first arrival."""
    if cohort.starts_at:
        return cohort.starts_at
    dates = (Assignment.opens_at, Assignment.due_at, Member.first_seen_at)
    earliest = (db.scalar(select(func.min(column)).filter_by(cohort_id=cohort.id)) for column in dates)
    return min(filter(None, earliest), default=now())


def days_between(course: Course, earlier: datetime, later: datetime) -> timedelta:
    zone = course.settings.zone
    return later.astimezone(zone).date() - earlier.astimezone(zone).date()


def past(db: Session, course: Course) -> Sequence[Cohort]:
    archived = select(Cohort).filter_by(course_id=course.id).where(Cohort.archived_at.is_not(None))
    return db.scalars(archived.order_by(Cohort.archived_at.desc())).all()


def has_work(db: Session, cohort: Cohort) -> bool:
    return bool(db.scalar(select(select(Credit).join(Member).where(Member.studies_in(cohort.id)).exists())))


def reset_at(db: Session, cohort: Cohort) -> datetime | None:
    """When most of those with work left the roster at once, as it does when the LMS resets a course."""
    students = db.execute(
        select(Member.left_at, Member.first_seen_at)
        .filter_by(cohort_id=cohort.id, role=Role.STUDENT)
        .where(Member.user_id.is_not(None), select(Credit).where(Credit.member_id == Member.id).exists())
    ).all()
    for moment, leavers in Counter(left_at for left_at, _ in students if left_at).most_common(1):
        stayed = sum(left_at is None and seen < moment - NOTICED_WITHIN for left_at, seen in students)
        if leavers > max(stayed, 1):
            return moment
    return None


def move_start(db: Session, course: Course, actor: Member, first_day: date) -> timedelta:
    """Change the term's first day, and move every date with it. Only before work comes in."""
    cohort = course.cohort
    if has_work(db, cohort):
        raise UserError(
            "Students have handed in work, so moving every date would change their marks. "
            "Edit each assignment's dates."
        )
    _require_no_sitting(db, cohort)
    starts_at, shift = _shift_to(db, course, first_day)
    cloning.shift_dates(db, cohort, shift)
    cohort.starts_at = starts_at
    # Even with no work there may be zeros, which end when a deadline moves ahead.
    for assignment in db.scalars(select(Assignment).filter_by(cohort_id=cohort.id)):
        marks.refresh_all(db, assignment)
    audit.record(db, course.id, actor, msg("Moved every date by %(days)s days", days=shift.days))
    changes.class_changed(db, cohort)
    return shift


def start_new(db: Session, ending: Cohort, actor: Member, first_day: date, ending_name: str) -> Cohort:
    """Archive the class. The staff, the settings and the model stay, and the assignments get new dates."""
    course = ending.course
    if ending.archived_at:
        raise UserError("A new term has been started already.")
    _require_no_sitting(db, ending)
    starts_at, shift = _shift_to(db, course, first_day)
    reset = reset_at(db, ending)
    if not reset and (held := marks.holding(db, Member.studies_in(ending.id))):
        raise UserError(
            "The marks of %(assignment)s are still held, and a past term sends none to the gradebook. "
            "Start the new term once they are out.",
            assignment=held[0].title,
        )
    ending.name = _checked_name(db, ending, ending_name.strip() or suggested_name(db, ending))
    ending.starts_at, ending.archived_at = start_of(db, ending), now()
    db.flush()
    cohort = Cohort(course=course, starts_at=starts_at)
    db.add(cohort)
    course.settings = course.settings.model_copy(update={"automatic_release": False})
    course.roster_synced_at = None
    db.flush()
    db.expire(course, ["cohort"])

    copies = cloning.clone_plan(db, ending, cohort, shift)
    _carry_links(db, ending, cohort, copies)
    _carry_staff(db, ending, cohort)
    if reset:
        _undo_reset(db, ending, cohort, copies, reset)
    else:
        # The LMS has yet to be reset, so its roster still lists this class.
        exclusions.add(db, course, db.scalars(select(Member).where(Member.studies_in(ending.id))).all())
    audit.record(db, course.id, actor, msg("Started a new term"), archived=ending.name, days=shift.days)
    roster.request_sync(db, course)
    changes.class_changed(db, cohort)
    return cohort


def _require_no_sitting(db: Session, cohort: Cohort) -> None:
    """Until their time ends, those who sit an exam may have only drafts, and neither work nor marks."""
    if exam := timers.being_sat(db, cohort):
        raise UserError(
            "Students are sitting %(exam)s, and this would disturb it. Wait until they have finished.",
            exam=exam.title,
        )


def suggested_name(db: Session, cohort: Cohort) -> str:
    """The year in which the term began, with a number if an earlier term has that name."""
    stem = cohort.name or str(start_of(db, cohort).astimezone(cohort.course.settings.zone).year)
    taken = _other_names(db, cohort)
    names = chain([stem], (f"{stem} ({number})" for number in count(2)))
    return next(name for name in names if name.casefold() not in taken)


def rename(db: Session, cohort: Cohort, actor: Member, name: str) -> None:
    before, cohort.name = cohort.name, _checked_name(db, cohort, name)
    if cohort.name != before:
        cohorts = select(Cohort.id).filter_by(course_id=cohort.course_id)
        naming_it = update(Import).filter_by(new_cohort=before).where(Import.cohort_id.in_(cohorts))
        db.execute(naming_it.values(new_cohort=cohort.name))
        audit.record(db, cohort.course_id, actor, msg("Renamed a term"), before=before, after=cohort.name)


def _checked_name(db: Session, cohort: Cohort, name: str) -> str:
    name = " ".join(name.replace("\0", "").split())
    if not 0 < len(name) <= LONGEST_NAME:
        raise UserError("Give the term a name of at most %(limit)s characters.", limit=LONGEST_NAME)
    if name.casefold() in _other_names(db, cohort):
        raise UserError("Another term is called “%(name)s”. Choose a different name.", name=name)
    return name


def _other_names(db: Session, cohort: Cohort) -> set[str]:
    return {other.name.casefold() for other in past(db, cohort.course) if other is not cohort}


def _shift_to(db: Session, course: Course, first_day: date) -> tuple[datetime, timedelta]:
    if abs(first_day - now().date()) > LONGEST_SHIFT:
        raise UserError("That first day is more than twenty years away. Check the year.")
    starts_at = datetime.combine(first_day, time(), course.settings.zone)
    return starts_at, days_between(course, start_of(db, course.cohort), starts_at)


def _carry_links(db: Session, ending: Cohort, cohort: Cohort, copies: dict[int, Assignment]) -> None:
    """A reset keeps the LMS's activities and columns. Last term must never write to them again."""
    for link in db.scalars(select(ResourceLink).filter_by(course_id=cohort.course_id)).all():
        link.assignment_id = copies[link.assignment_id].id if link.assignment_id in copies else None
    for old in db.scalars(
        select(GradeColumn).filter_by(cohort_id=ending.id).where(GradeColumn.url.is_not(None))
    ).all():
        assignment = copies[old.assignment_id] if old.assignment_id else None
        # A deleted assignment's column has no successor.
        if old.key == postings.column_key(assignment):
            postings.ensure_column(db, cohort, assignment, label=old.label, maximum=old.maximum, url=old.url)


def _carry_staff(db: Session, ending: Cohort, cohort: Cohort) -> None:
    staff = select(Member).filter_by(cohort_id=ending.id, left_at=None).where(Member.role.in_(members.STAFF))
    for member in db.scalars(staff).all():
        successor = cloning.clone(member, cohort_id=cohort.id)
        db.add(successor)
        db.flush()
        db.execute(update(Grant).filter_by(member_id=member.id).values(member_id=successor.id))


def _undo_reset(
    db: Session, ending: Cohort, cohort: Cohort, copies: dict[int, Assignment], reset: datetime
) -> None:
    """The LMS was reset first: those who "left" had finished, and newcomers belong to the new term."""
    students = select(Member).filter_by(cohort_id=ending.id, role=Role.STUDENT)
    arrived = students.filter_by(left_at=None).where(
        Member.user_id.is_not(None), Member.first_seen_at > reset - NOTICED_WITHIN
    )
    # An exam in the tool was sat after they arrived, so only another shows that they are of the old class.
    elsewhere = select(ExamMark).join(Exam).where(Exam.assignment_id.is_(None))
    examined = elsewhere.where(ExamMark.member_id == Member.id).exists()
    newcomers = db.scalars(arrived.where(~examined)).all()
    for newcomer in newcomers:
        newcomer.cohort, newcomer.joined_at = cohort, None
    for finisher in db.scalars(students.filter_by(left_at=reset)).all():
        finisher.left_at = None
    db.flush()
    places = select(Assignment.key, Exercise.key, Exercise.id).join(Exercise)
    new_ids = {
        (assignment, key): id
        for assignment, key, id in db.execute(places.where(Assignment.cohort_id == cohort.id))
    }
    newcomer_ids = [newcomer.id for newcomer in newcomers]
    their_work = select(Credit.attempt_id).join(Member).where(Member.cohort_id == cohort.id)
    for assignment, key, old_id in db.execute(places.where(Assignment.cohort_id == ending.id)).all():
        moved = update(Attempt).filter_by(exercise_id=old_id).where(Attempt.id.in_(their_work))
        db.execute(moved.values(exercise_id=new_ids[assignment, key]))
        for unmarked in (Draft, Run, TrialRequest):
            moved = update(unmarked).filter_by(exercise_id=old_id).where(unmarked.member_id.in_(newcomer_ids))
            db.execute(moved.values(exercise_id=new_ids[assignment, key]))
    for table in (Mark, Accommodation, GroupMembership, Timer):
        theirs = update(table).where(table.member_id.in_(newcomer_ids))
        for old_id, copy in copies.items():
            db.execute(theirs.filter_by(assignment_id=old_id).values(assignment_id=copy.id))
    # The new term's exams record these again, from the marks that moved.
    for record in (ExamMark, ExamAbsence):
        db.execute(delete(record).where(record.member_id.in_(newcomer_ids)))
    _carry_grades(db, ending, cohort, newcomer_ids)
    for newcomer in newcomers:
        members.refresh_marks(db, newcomer)
    changes.marks_changed(db, cohort)


def _carry_grades(db: Session, ending: Cohort, cohort: Cohort, member_ids: Sequence[int]) -> None:
    """Move the record of sent grades to the new term.

    Without the record of what was sent, these students' cells would be taken for a teacher's.
    """
    columns = {
        column.key: column for column in db.scalars(select(GradeColumn).filter_by(cohort_id=cohort.id))
    }
    for old in db.scalars(select(GradeColumn).filter_by(cohort_id=ending.id)).all():
        theirs = (Grade.column_id == old.id, Grade.member_id.in_(member_ids))
        if column := columns.get(old.key):
            db.execute(update(Grade).where(*theirs).values(column_id=column.id))
            postings.schedule_delivery(db, column)
        else:
            db.execute(delete(Grade).where(*theirs))
    # Any estimate that they were sent is of last term's exam.
    db.execute(update(ReleasedGrade).where(ReleasedGrade.member_id.in_(member_ids)).values(is_current=False))
    if estimates := columns.get(postings.column_key(None)):
        postings.owe_grades(db, estimates, [postings.OwedGrade(member_id, None) for member_id in member_ids])
