"""One student's assessments and work."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import func, select
from sqlalchemy.orm import Session, selectinload, undefer

from lti_grader.assessment.results import Assessment, Estimate, Reason
from lti_grader.db.base import now
from lti_grader.db.tables.assignments import Accommodation, Assignment, Exercise
from lti_grader.db.tables.attempts import Attempt, Credit, File, Result
from lti_grader.db.tables.courses import Cohort, Member, Role
from lti_grader.db.tables.estimates import Purpose, StoredAssessment, TrendPoint
from lti_grader.db.tables.exams import Exam, ExamMark
from lti_grader.db.tables.releases import Override
from lti_grader.errors import NotFound
from lti_grader.messages import msg
from lti_grader.services.assignments import anonymity
from lti_grader.services.assignments.availability import unavailable_assignments
from lti_grader.services.assignments.exercise_scores import exercise_scores, homework_of
from lti_grader.services.assignments.rules import dates_for, is_held
from lti_grader.services.courses import lookup
from lti_grader.services.dashboards.difficulties import TEST_SCORE, ExerciseName, exercise_names
from lti_grader.services.forecasting.snapshots import MOST_REASONS

SUGGESTIONS = 5


class DatedAssessment(NamedTuple):
    assessment: Assessment
    as_of: datetime


class AttemptRow(NamedTuple):
    attempt_id: int
    name: ExerciseName
    number: int
    """Which of the student's attempts at this exercise it is, from 1."""
    submitted_at: datetime | None
    score: float | None


class FileChange(NamedTuple):
    name: str
    before: str
    after: str


def find(db: Session, cohort: Cohort, member_id: int) -> Member:
    member = lookup.get(db, cohort, Member, member_id)
    if member.role not in (Role.STUDENT, Role.TEST_STUDENT):
        raise NotFound("That person is not a student of this course.")
    return member


def assessed(db: Session, student: Member, purpose: Purpose) -> DatedAssessment | None:
    stored = db.get(StoredAssessment, (student.id, purpose), options=[undefer(StoredAssessment.record)])
    return DatedAssessment(Assessment.model_validate(stored.record), stored.as_of) if stored else None


def main_reasons(estimate: Estimate) -> list[Reason]:
    """The starting point, the largest reasons, and the remainder that makes them add up to the grade."""
    start, *others = estimate.reasons
    named = [one for one in others if any(one.features + one.families) and abs(one.amount) >= 0.005]
    shown = [start, *sorted(named, key=lambda one: -abs(one.amount))[:MOST_REASONS]]
    rest = round(round(estimate.grade, 2) - sum(round(one.amount, 2) for one in shown), 2)
    return [*shown, Reason(sentence=msg("Everything else"), amount=rest)] if rest else shown


def trend(db: Session, student: Member) -> Sequence[TrendPoint]:
    return db.scalars(select(TrendPoint).filter_by(member_id=student.id).order_by(TrendPoint.day)).all()


def override(db: Session, student: Member) -> Override | None:
    return db.get(Override, student.id)


def exam_marks(db: Session, student: Member) -> list[tuple[Exam, ExamMark]]:
    query = select(Exam, ExamMark).join(ExamMark).where(ExamMark.member_id == student.id)
    return [(exam, mark) for exam, mark in db.execute(query.order_by(Exam.held_at.nulls_last(), Exam.id))]


def hand_ins(db: Session, cohort: Cohort, student: Member) -> list[AttemptRow]:
    """A student's attempts, oldest first, but for those at assignments that hide names."""
    names = exercise_names(db, cohort)
    query = (
        select(Attempt.id, Attempt.exercise_id, Attempt.submitted_at, TEST_SCORE)
        .join(Credit)
        .outerjoin(Result)
    )
    hidden = select(Exercise.id).where(Exercise.assignment_id.in_(anonymity.HIDING))
    query = query.where(Credit.member_id == student.id, Attempt.exercise_id.not_in(hidden)).order_by(
        Attempt.submitted_at.nulls_first(), Attempt.id
    )
    numbers: dict[int, int] = {}
    found = []
    for attempt_id, exercise_id, submitted_at, score in db.execute(query):
        numbers[exercise_id] = numbers.get(exercise_id, 0) + 1
        found.append(AttemptRow(attempt_id, names[exercise_id], numbers[exercise_id], submitted_at, score))
    return found


def last_handed_in(db: Session, student: Member) -> datetime | None:
    """Of homework, since no assessment counts an exam's attempts."""
    own = select(func.max(Attempt.submitted_at)).join(Credit).where(Credit.member_id == student.id)
    return db.scalar(
        own.join(Attempt.exercise).join(Exercise.assignment).where(Assignment.exam_rules.is_(None))
    )


def attempts_beside(db: Session, cohort: Cohort, student: Member, attempt_id: int) -> list[AttemptRow]:
    """The student's attempts at the same exercise as this one of theirs, oldest first."""
    own = hand_ins(db, cohort, student)
    exercise_id = next((one.name.id for one in own if one.attempt_id == attempt_id), None)
    if exercise_id is None:
        raise NotFound("This student has no such attempt.")
    return [one for one in own if one.name.id == exercise_id]


def files(db: Session, attempt_id: int) -> list[File]:
    loading = selectinload(Attempt.files).undefer(File.source)
    return db.scalars(select(Attempt).filter_by(id=attempt_id).options(loading)).one().files


def changes(before: Sequence[File], after: Sequence[File]) -> list[FileChange]:
    """The differences between two attempts.

    Files are paired by name, except that a lone file may have been renamed.
    """
    if len(before) == len(after) == 1:
        return [FileChange(after[0].name, before[0].text, after[0].text)]
    old, new = ({file.name: file.text for file in side} for side in (before, after))
    return [FileChange(name, old.get(name, ""), new.get(name, "")) for name in new | old]


def to_practise(db: Session, cohort: Cohort, student: Member, assessment: Assessment) -> list[ExerciseName]:
    """Unsolved exercises that have opened: first those that still take work, by the weakest concept."""
    assignments, unavailable = homework_of(db, cohort.id), unavailable_assignments(db, cohort.id)
    counted = {
        one.exercise_id: one.counted for one in exercise_scores(db, assignments, Member.id == student.id)
    }
    done = {exercise_id for exercise_id, one in counted.items() if one.score is None or one.solved}
    exceptions = {
        row.assignment_id: row for row in db.scalars(select(Accommodation).filter_by(member_id=student.id))
    }
    closed: dict[int, bool] = {}
    for assignment in assignments:
        own = exceptions.get(assignment.id)
        state = dates_for(assignment, student.section, own).state(now())
        if state != "upcoming" and assignment.id not in unavailable and not (own and own.exempt):
            # To suggest what they have tried would give away a mark that is being held back.
            left_out = counted.keys() if is_held(assignment) else done
            closed |= {one.id: state == "closed" for one in assignment.exercises if one.id not in left_out}
    levels = {one.concept: one.level for one in assessment.concepts if one.level is not None}
    names = [name for name in exercise_names(db, cohort).values() if name.id in closed]
    names.sort(
        key=lambda name: (closed[name.id], min((levels.get(key, 1) for key in name.concepts), default=1))
    )
    return names[:SUGGESTIONS]
