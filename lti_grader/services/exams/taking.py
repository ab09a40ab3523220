"""Taking an exam in the tool: starting, finishing, running out of time, and being given more."""

import math
import random
from collections.abc import Callable, Collection
from datetime import datetime, timedelta

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from lti_grader.db import outbox
from lti_grader.db.base import now
from lti_grader.db.locks import lock_students
from lti_grader.db.tables.assignments import Accommodation, Assignment, Exercise
from lti_grader.db.tables.attempts import Attempt
from lti_grader.db.tables.courses import Member
from lti_grader.db.tables.timers import Timer
from lti_grader.db.tables.workspace import Draft, TrialRequest
from lti_grader.errors import UserError
from lti_grader.messages import msg
from lti_grader.services import audit
from lti_grader.services.assignments import availability, editing, handing_in, marks, overview, timers
from lti_grader.services.assignments.rules import accommodations, exam_rules_of, is_held
from lti_grader.services.site import Site
from lti_grader.services.workspace import drafts

COLLECT = "collect_exam"
RECHECK_SECONDS = 15
"""Dates change in many ways, so the job looks again this often while anyone is sitting."""
BATCH = 20


def why_not_start(db: Session, assignment: Assignment, student: Member, at: datetime) -> UserError | None:
    window = handing_in.window(db, assignment, student, at)
    if window.needs_launch:
        return UserError("To start, open this exam's activity from your course.")
    if availability.why_unavailable(db, assignment) or window.dates.state(at) == "upcoming":
        return UserError("This exam is not open yet.")
    if window.dates.closes_at and at >= window.dates.closes_at:
        return UserError("This exam has closed. Ask your teacher if you need to sit it.")
    return None


def start(db: Session, assignment: Assignment, student: Member, at: datetime) -> Timer:
    """Start the student's timer, and draw their exercises. A second press changes neither."""
    lock_students(db, [student.id])
    if timer := timers.find(db, assignment, student):
        return timer
    if refusal := why_not_start(db, assignment, student, at):
        raise refusal
    keys = [one.key for one in assignment.exercises]
    worked_on = [one.exercise.key for one in overview.attempts_of(db, assignment, student)]
    drawn = exam_rules_of(assignment).draw(keys, worked_on + random.SystemRandom().sample(keys, len(keys)))
    db.add(timer := Timer(assignment=assignment, member=student, started_at=at, seen_at=at, drawn=drawn))
    # The output of their last run is earlier work too.
    db.execute(delete(TrialRequest).filter_by(member_id=student.id))
    outbox.owe(db, COLLECT, assignment.id, after=1)
    db.flush()
    return timer


def ends_at(db: Session, timer: Timer) -> datetime:
    return timers.ends_at(timer, db.get(Accommodation, (timer.assignment_id, timer.member_id)))


def finish(db: Session, timer: Timer, at: datetime) -> None:
    """The student ends their exam. A draft that cannot be handed in keeps it going, for them to mend."""
    if timer.stopped_at is None:
        if problem := _hand_in_drafts(db, timer, at):
            raise problem
        _stop(db, timer, at)


def _hand_in_drafts(db: Session, timer: Timer, at: datetime) -> UserError | None:
    problem = None
    for exercise in timers.drawn(timer.assignment, timer):
        try:
            if _has_newer_draft(db, exercise, timer.member):
                drafts.hand_in(db, exercise, timer.member, at)
        except UserError as error:
            name = exercise.title or exercise.assignment.title
            problem = UserError("%(name)s: %(reason)s", name=name, reason=error.message)
    return problem


def _has_newer_draft(db: Session, exercise: Exercise, student: Member) -> bool:
    """A draft must not displace a file that the student handed in after saving it."""
    if (draft := drafts.find(db, exercise, student)) is None:
        return False
    since = select(Attempt.id).filter_by(exercise_id=exercise.id, uploaded_by_id=student.id)
    return db.scalars(since.where(Attempt.received_at > draft.saved_at)).first() is None


def _stop(db: Session, timer: Timer, at: datetime) -> None:
    timer.stopped_at = at
    marks.refresh(db, timer.assignment, [timer.member_id])


def collect(site: Site, assignment_id: int, progress: Callable[[int, int], None]) -> None:
    """Hand in the drafts of a few whose time has run out, and come back for the rest."""
    with site.database.write() as db:
        if (assignment := db.get(Assignment, assignment_id)) is None:
            return
        own = accommodations(db, assignment)
        started = timers.of(db, assignment).values()
        running = [timer for timer in started if not timer.stopped_at]
        ends = {timer: timers.ends_at(timer, own.get(timer.member_id)) + timers.GRACE for timer in running}
        for timer in [timer for timer, end in ends.items() if end < now()][:BATCH]:
            # A teacher may have moved their end into the past, to before work that was taken in good time.
            end = max(ends.pop(timer), _last_heard_at(db, timer))
            problem = _hand_in_drafts(db, timer, end)
            timer.problem, timer.ran_out = problem.message if problem else None, True
            _stop(db, timer, end - timers.GRACE)
        ran_out = [timer.stopped_at for timer in started if timer.ran_out and timer.stopped_at]
        _hold_until(db, assignment, max([*ends.values(), *ran_out], default=None))
        if ends:
            wait = (min(ends.values()) - now()).total_seconds()
            outbox.owe(db, COLLECT, assignment.id, after=max(0, min(wait, RECHECK_SECONDS)))


def _last_heard_at(db: Session, timer: Timer) -> datetime:
    """The last moment at which the exam is known to have been open to the student."""
    saves = select(Draft.saved_at).filter_by(member_id=timer.member_id).join(Exercise)
    return max([timer.seen_at, *db.scalars(saves.filter_by(assignment_id=timer.assignment_id))])


def _hold_until(db: Session, assignment: Assignment, last_end: datetime | None) -> None:
    """Keep the class's marks held for those with extra time. Marks that are out already stay out."""
    if is_held(assignment):
        before, assignment.timers_end_at = assignment.held_until, last_end
        if assignment.held_until != before:
            marks.refresh_all(db, assignment)


def interrupted(db: Session, assignment: Assignment, since: datetime) -> list[Member]:
    """Those whom an outage costs time: they are sitting the exam, or ran out of time since it began."""
    started = timers.of(db, assignment).values()
    return [one.member for one in started if not one.stopped_at or (one.ran_out and one.stopped_at > since)]


def give_time(
    db: Session, assignment: Assignment, students: Collection[Member], actor: Member, minutes: int
) -> None:
    """Add to their time. Those whose time is over get these minutes from now, and their exam opens again."""
    own, started = accommodations(db, assignment), timers.of(db, assignment)
    for student in students:
        terms, timer = own.get(student.id), started.get(student.id)
        if timer and timer.stopped_at:
            timer.stopped_at, timer.ran_out, timer.problem = None, False, None
            event = msg("Opened %(assignment)s again for a student", assignment=assignment.title)
            audit.record(db, assignment.cohort.course_id, actor, event, member_id=student.id)
        end = timers.own_dates(assignment, student.section, terms, timer).closes_at
        since_end = max(0, math.ceil((now() - end).total_seconds() / 60)) if end else 0
        if timer is None and since_end:
            # As extra minutes, the days since the end would lengthen a sitting that is later moved.
            editing.accommodate(db, assignment, student, actor, due_at=now() + timedelta(minutes=minutes))
            continue
        extra = (terms.extra_minutes if terms else 0) + since_end + minutes
        editing.accommodate(db, assignment, student, actor, extra_minutes=extra)
    outbox.owe(db, COLLECT, assignment.id)


def set_allowance(db: Session, student: Member, actor: Member, percent: int) -> None:
    """Set the share of extra time that a student has in every exam of the term."""
    if percent != student.extra_time_percent:
        event, change = (
            msg("Changed a standing allowance of extra time"),
            (student.extra_time_percent, percent),
        )
        course_id = student.cohort.course_id
        audit.record(db, course_id, actor, event, member_id=student.id, extra_time_percent=change)
        student.extra_time_percent = percent
