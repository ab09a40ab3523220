"""Handing in work, and whether a student may do so now."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session, aliased

from lti_grader.db.base import now
from lti_grader.db.locks import lock_students
from lti_grader.db.tables.assignments import Accommodation, Assignment, Exercise
from lti_grader.db.tables.attempts import Attempt, Credit, File
from lti_grader.db.tables.courses import Member
from lti_grader.deadlines import Dates
from lti_grader.errors import NotFound, UserError
from lti_grader.formats.hand_ins import AttachedFile, SourceFile
from lti_grader.marking.policy import Policy
from lti_grader.messages import msg
from lti_grader.services import audit
from lti_grader.services.assignments import availability, evaluating, groups, timers
from lti_grader.services.assignments.rules import policy_of
from lti_grader.services.assignments.submissions import store_attempt

ATTEMPTS_PER_HOUR = 120


class HandInWindow(NamedTuple):
    """One student's dates for an assignment, and whether it is open to them at one moment."""

    state: str
    dates: Dates
    policy: Policy
    excused: bool
    extra_attempts: int
    needs_launch: bool

    @property
    def shows_task(self) -> bool:
        return self.state != "upcoming" and not self.needs_launch


def window(db: Session, assignment: Assignment, member: Member, at: datetime | None = None) -> HandInWindow:
    own = db.get(Accommodation, (assignment.id, member.id))
    timer = timers.find(db, assignment, member)
    dates = timers.own_dates(assignment, member.section, own, timer)
    if assignment.is_exam:
        state = timers.state(dates, timer, at or now())
    else:
        state = "upcoming" if availability.why_unavailable(db, assignment) else dates.state(at or now())
    return HandInWindow(
        state,
        dates,
        policy_of(assignment),
        bool(own and own.excused),
        own.extra_attempts if own else 0,
        availability.needs_launch(db, assignment, member),
    )


def _attempts_by(exercise: Exercise, member: Member) -> Select[Attempt]:
    return (
        select(Attempt).join(Credit).where(Attempt.exercise_id == exercise.id, Credit.member_id == member.id)
    )


def attempts_left(db: Session, exercise: Exercise, group: Sequence[Member]) -> int | None:
    """How many attempts the student has left, or None for no limit. Uploads by staff use none."""
    if (limit := policy_of(exercise.assignment).max_attempts) is None:
        return None
    sender = aliased(Credit)
    sent_by_an_author = (sender.attempt_id == Attempt.id) & (sender.member_id == Attempt.uploaded_by_id)
    left = []
    for member in group:
        used = _attempts_by(exercise, member).join(sender, sent_by_an_author)
        own = db.get(Accommodation, (exercise.assignment_id, member.id))
        left.append(limit + (own.extra_attempts if own else 0) - _count(db, used))
    return max(0, min(left))


def _count(db: Session, attempts: Select[Attempt]) -> int:
    return db.scalar(select(func.count()).select_from(attempts.subquery())) or 0


def hand_in(
    db: Session,
    exercise: Exercise,
    student: Member,
    files: Sequence[SourceFile],
    arrived_at: datetime,
    attachments: Sequence[AttachedFile] = (),
) -> tuple[Attempt, bool]:
    """Store a student's upload.

    Returns the attempt and whether it is new: sending the same files again costs nothing.

    ``arrived_at`` is from before any wait for the database, so that a busy server makes nobody late.
    """
    assignment = exercise.assignment
    group = groups.credited(db, assignment, student, arrived_at)
    lock_students(db, [member.id for member in group])
    if previous := _repeated_attempt(db, exercise, student, group, files, attachments):
        return previous, False
    match window(db, assignment, student, arrived_at).state:
        case "upcoming":
            raise UserError("This assignment is not open yet.")
        case "closed":
            raise UserError(
                "This assignment has closed, so nothing was stored. Ask your teacher for an extension."
            )
    if attempts_left(db, exercise, group) == 0:
        raise UserError("You have used all your attempts for this exercise, so nothing was stored.")
    recent = _attempts_by(exercise, student).where(Attempt.received_at > arrived_at - timedelta(hours=1))
    if _count(db, recent.where(Attempt.uploaded_by_id == student.id)) >= ATTEMPTS_PER_HOUR:
        raise UserError(
            "You have handed this in %(limit)s times within an hour. Wait a little before the next.",
            limit=ATTEMPTS_PER_HOUR,
        )
    return store_attempt(
        db, exercise, group, files, submitted_at=arrived_at, uploaded_by=student, attachments=attachments
    ), True


def collect(
    db: Session,
    exercise: Exercise,
    student: Member,
    files: Sequence[SourceFile],
    at: datetime,
    attachments: Sequence[AttachedFile],
) -> Attempt:
    """Store work that an exam took while it was open to the student, whatever its dates are now."""
    lock_students(db, [student.id])
    if previous := _repeated_attempt(db, exercise, student, [student], files, attachments):
        return previous
    return store_attempt(
        db, exercise, [student], files, submitted_at=at, uploaded_by=student, attachments=attachments
    )


def _repeated_attempt(
    db: Session,
    exercise: Exercise,
    student: Member,
    group: Sequence[Member],
    files: Sequence[SourceFile],
    attachments: Sequence[AttachedFile],
) -> Attempt | None:
    """The student's last attempt, if it is this same work by the same people."""
    last = db.scalar(_attempts_by(exercise, student).order_by(Attempt.id.desc()).limit(1))
    # An imported copy is no receipt: undoing its import removes it.
    if (
        last
        and not last.import_id
        and set(last.members) == set(group)
        and _has_files(db, last, files)
        and evaluating.attached_files(db, last.id) == dict(attachments)
    ):
        return last
    return None


def _has_files(db: Session, attempt: Attempt, files: Sequence[SourceFile]) -> bool:
    """A lone file's name does not matter, and pasting loses it."""
    rows = db.execute(select(File.name, File.source).filter_by(attempt_id=attempt.id))
    stored = {name: source.decode() for name, source in rows}
    if len(stored) == len(files) == 1:
        return files[0].text in stored.values()
    return stored == {file.name: file.text for file in files}


def hand_in_for(
    db: Session,
    exercise: Exercise,
    student: Member,
    actor: Member,
    files: Sequence[SourceFile],
    submitted_at: datetime,
    known_score: float | None,
    known_tries: int | None = None,
    attachments: Sequence[AttachedFile] = (),
) -> Attempt:
    """Staff upload for a student, whatever the dates and limits. A known score stands in for the tests."""
    assignment = exercise.assignment
    if (timer := timers.find(db, assignment, student)) and exercise not in timers.drawn(assignment, timer):
        raise UserError(
            "This student was not given that exercise, so it would not count. Choose one of theirs."
        )
    group = groups.group_of(db, assignment, student)
    event = msg("Uploaded work for a student in %(assignment)s", assignment=assignment.title)
    audit.record(db, assignment.cohort.course_id, actor, event, member_id=student.id, known_score=known_score)
    return store_attempt(
        db,
        exercise,
        group,
        files,
        submitted_at=submitted_at,
        attachments=attachments,
        uploaded_by=actor,
        known_score=known_score,
        known_tries=known_tries,
    )


def require_author(attempt: Attempt, member: Member) -> None:
    if member not in attempt.members:
        raise NotFound("This course has nothing at that address. Go back to the course and try again.")
