"""Who needs help, why, and what staff have done about it."""

from collections.abc import Sequence
from datetime import datetime
from enum import StrEnum
from statistics import median
from typing import NamedTuple

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session, joinedload

from lti_grader.assessment.results import Flag
from lti_grader.db.base import now
from lti_grader.db.tables.courses import Cohort, Member
from lti_grader.db.tables.estimates import Purpose, StoredAssessment, TrendPoint
from lti_grader.db.tables.follow_ups import FollowUp, ReviewRequest, Step
from lti_grader.messages import Message, msg
from lti_grader.services.dashboards import class_list
from lti_grader.services.dashboards.class_list import StudentForecast
from lti_grader.services.forecasting import review_requests

HIGH_FAIL_CHANCE, WATCHED_FAIL_CHANCE = 0.5, 0.25
# Without an estimate, the share of the work set that has earned credit stands in for it.
LOW_PROGRESS, WATCHED_PROGRESS = 0.4, 0.6
# What brings a student back to the list, besides a new flag.
WORSE_FAIL_CHANCE, WORSE_PROGRESS = 0.15, 0.1
_WELL_BEHIND = 0.8


class Level(StrEnum):
    HIGH = "high"
    WATCH = "watch"
    FINE = "fine"
    UNKNOWN = "unknown"
    """They may not be a student at all."""


class State(StrEnum):
    OPEN = "open"
    CONTACTED = "contacted"
    RESOLVED = "resolved"


class LastStep(NamedTuple):
    step: str
    at: datetime
    note: str
    fail_chance: float | None
    progress: float | None
    flags: list[str]
    best_progress_since: float | None


class Mailing(NamedTuple):
    """One message to everyone on the list."""

    at: datetime
    students: int


class AtRiskStudent(NamedTuple):
    student: StudentForecast
    last: LastStep | None
    review: ReviewRequest | None
    """Their request for a review, until it is answered."""
    reason: Message | None = None

    @property
    def level(self) -> Level:
        return level_of(self.student)

    @property
    def returned(self) -> bool:
        """Whether things have got worse since staff last dealt with it."""
        today, then = self.student, self.last
        if then is None or then.step == Step.REOPENED or self.level == Level.FINE:
            return False
        # A note from week one, or from before the model, holds no figure that today's can be compared with.
        first_figure = then.fail_chance is None and (then.progress is None or today.fail_chance is not None)
        return (
            _rise(then.fail_chance, today.fail_chance) >= WORSE_FAIL_CHANCE
            or _rise(today.progress, then.progress) >= WORSE_PROGRESS
            or _rise(today.progress, then.best_progress_since) >= WORSE_PROGRESS
            or (first_figure and self.level == Level.HIGH and _level(None, then.progress) != Level.HIGH)
            or not set(today.flags or ()) <= set(then.flags)
        )

    @property
    def state(self) -> State | None:
        """How far staff have followed the student up. None for a student who is on no list."""
        if self.review:
            return State.OPEN
        if self.last is None:
            return None if self.level in (Level.FINE, Level.UNKNOWN) else State.OPEN
        if self.returned or self.last.step == Step.REOPENED:
            return State.OPEN
        return State(self.last.step)


def _rise(before: float | None, after: float | None) -> float:
    return 0 if before is None or after is None else round(after - before, 6)


def urgency_of(student: StudentForecast) -> tuple[bool, bool, float, float]:
    level, behind = level_of(student), 0 if student.progress is None else 1 - student.progress
    # Beyond two decimals, a chance of failing says less than the work done.
    risk = round(behind if student.fail_chance is None else student.fail_chance, 2)
    return level == Level.HIGH, level == Level.WATCH, risk, behind


def level_of(student: StudentForecast) -> Level:
    if student.may_be_staff:
        return Level.UNKNOWN
    level = _level(student.fail_chance, student.progress)
    if level == Level.HIGH and not student.due:
        # Nobody is behind before any of their work is due.
        return Level.WATCH
    absent = student.progress is None and student.never_launched and not student.handed_in
    return Level.WATCH if level == Level.FINE and (student.flags or absent) else level


def _level(fail_chance: float | None, progress: float | None) -> Level:
    """By the whole percentages that pages show, so that a badge never contradicts the figure beside it."""
    if fail_chance is not None:
        chance = round(fail_chance, 2)
        high, watched = chance >= HIGH_FAIL_CHANCE, chance >= WATCHED_FAIL_CHANCE
    else:
        done = 1 if progress is None else round(progress, 2)
        high, watched = done < LOW_PROGRESS, done < WATCHED_PROGRESS
    return Level.HIGH if high else Level.WATCH if watched else Level.FINE


def ranked(db: Session, cohort: Cohort, students: Sequence[StudentForecast]) -> list[AtRiskStudent]:
    """Those of the students who are on a list, the most urgent first, each with a reason."""
    last, reviews = _last_steps(db, cohort), review_requests.unanswered(db, cohort)
    needs = [
        need for one in students if (need := AtRiskStudent(one, last.get(one.id), reviews.get(one.id))).state
    ]
    typical = round(median([student.solved or 0 for student in students] or [0]))
    plain = {need.student.id: _plain_reason(need, typical) for need in needs}
    modelled = _model_reasons(db, [member_id for member_id, reason in plain.items() if reason is None])
    reasoned = [
        need._replace(
            reason=plain[need.student.id] or modelled.get(need.student.id) or _work_done(need.student)
        )
        for need in needs
    ]
    return sorted(reasoned, key=lambda need: (bool(need.review), urgency_of(need.student)), reverse=True)


def _last_steps(db: Session, cohort: Cohort) -> dict[int, LastStep]:
    newest = select(func.max(FollowUp.id)).join(Member, Member.id == FollowUp.member_id)
    newest = newest.where(Member.cohort_id == cohort.id).group_by(FollowUp.member_id)
    best = select(func.max(TrendPoint.progress)).where(
        TrendPoint.member_id == FollowUp.member_id, TrendPoint.day > func.date(FollowUp.at)
    )
    noted = (getattr(FollowUp, name) for name in LastStep._fields[:-1])
    steps = select(FollowUp.member_id, *noted, best.scalar_subquery()).where(FollowUp.id.in_(newest))
    return {row[0]: LastStep._make(row[1:]) for row in db.execute(steps)}


def _plain_reason(need: AtRiskStudent, typical_solved: int) -> Message | None:
    """What a teacher can check for themselves, which is worth more than a model's term."""
    student, flags = need.student, need.student.flags or ()
    if need.review:
        return msg("Asked for a person to review their estimate.")
    if student.never_launched and not student.handed_in:
        return msg("Has never opened the tool.")
    if Flag.NOTHING_HANDED_IN in flags:
        return msg("Has not handed in anything yet.")
    counts = {"handed_in": student.handed_in or 0, "solved": student.solved or 0, "set": student.set or 0}
    if Flag.GONE_QUIET in flags:
        return msg(
            "Handed in %(handed_in)d of %(set)d exercises, and nothing in the last three weeks.", **counts
        )
    if Flag.MISSING_WORK in flags:
        return msg("Has handed in only %(handed_in)d of %(set)d exercises.", **counts)
    if Flag.DOES_NOT_PARSE in flags:
        return msg("Keeps handing in code with syntax errors.")
    if Flag.FAILING_TESTS in flags:
        return msg("Hands work in, but lately it fails its tests.")
    if counts["solved"] < min(_WELL_BEHIND * typical_solved, typical_solved - 1):
        return msg(
            "Has solved %(solved)d of %(set)d exercises, where a typical classmate has %(typical)d.",
            typical=typical_solved,
            **counts,
        )
    return None


def _model_reasons(db: Session, member_ids: list[int]) -> dict[int, Message]:
    """For each student, what pulls their forecast down most. Out of context, a staff-only reason accuses."""
    query = select(StoredAssessment.member_id, StoredAssessment.record["estimate"]["reasons"]).filter_by(
        purpose=Purpose.FORECAST
    )
    found = {}
    for member_id, reasons in db.execute(query.where(StoredAssessment.member_id.in_(member_ids))):
        fair = (reason for reason in reasons or () if reason["features"] and not reason["staff_only"])
        if lowering := [reason for reason in fair if reason["amount"] < 0]:
            worst = min(lowering, key=lambda reason: reason["amount"])
            found[member_id] = msg("%(reason)s.", reason=Message(*worst["sentence"]))
    return found


def _work_done(student: StudentForecast) -> Message:
    return msg(
        "Has solved %(solved)d of %(set)d exercises.", solved=student.solved or 0, set=student.set or 0
    )


def follow_ups(db: Session, student: Member) -> Sequence[FollowUp]:
    """The steps that staff have recorded for a student, newest first."""
    query = select(FollowUp).filter_by(member_id=student.id).options(joinedload(FollowUp.author))
    return db.scalars(query.order_by(FollowUp.id.desc())).all()


def record(db: Session, cohort: Cohort, author: Member, student: Member, step: Step, note: str) -> None:
    """Record a follow-up step, with the student's present risk, progress and flags."""
    _record_all(db, author, class_list.students(db, cohort, only=student.id), step, note, by_mailing=False)


def record_mailing(db: Session, author: Member, listed: Sequence[AtRiskStudent], note: str) -> None:
    """Record that one message contacts those of these students who are still to contact."""
    # A request for review keeps its student on that list even once they have had this very message.
    students = [
        need.student
        for need in listed
        if need.state == State.OPEN
        and need.student.email
        and (need.returned or not need.last or need.last.note != review_requests.clean_note(note))
    ]
    _record_all(db, author, students, Step.CONTACTED, note, by_mailing=True)


def last_mailing(db: Session, author: Member) -> Mailing | None:
    query = select(FollowUp.at, func.count()).filter_by(author_id=author.id, by_mailing=True)
    row = db.execute(query.group_by(FollowUp.at).order_by(FollowUp.at.desc())).first()
    return Mailing(*row) if row else None


def take_back_mailing(db: Session, author: Member, at: datetime) -> int:
    """Leave its students as if the message had never been begun, and return how many they are."""
    steps = delete(FollowUp).filter_by(author_id=author.id, by_mailing=True, at=at)
    return len(db.scalars(steps.returning(FollowUp.id)).all())


def _record_all(
    db: Session,
    author: Member,
    students: Sequence[StudentForecast],
    step: Step,
    note: str,
    *,
    by_mailing: bool,
) -> None:
    note, at = review_requests.clean_note(note), now()
    db.add_all(
        FollowUp(
            member_id=one.id,
            author_id=author.id,
            at=at,
            step=step,
            note=note,
            by_mailing=by_mailing,
            fail_chance=one.fail_chance,
            progress=one.progress,
            flags=one.flags or [],
        )
        for one in students
    )
