"""The pairs and clusters that staff look through, for one exercise or for the term."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import product
from typing import NamedTuple

from sqlalchemy import CompoundSelect, Select, func, select, union
from sqlalchemy.orm import Session

from lti_grader.assessment.options import Family
from lti_grader.assessment.results import Estimate
from lti_grader.db.base import now
from lti_grader.db.tables.assignments import Assignment, Exercise
from lti_grader.db.tables.attempts import Attempt, Credit
from lti_grader.db.tables.courses import MEMBER_LABEL, Cohort, Member
from lti_grader.db.tables.similarity import ExerciseComparison, SimilarPair
from lti_grader.errors import NotFound
from lti_grader.messages import Message, msg
from lti_grader.services import audit, visibility
from lti_grader.services.assignments import anonymity
from lti_grader.services.dashboards.difficulties import ExerciseName, exercise_names
from lti_grader.similarity import clusters

DISMISSED = msg("Dismissed a pair of similar attempts")
RESTORED = msg("Restored a pair of similar attempts")
EXPORTED = msg("Exported a pair of similar attempts")


class Student(NamedTuple):
    id: int
    name: str
    term: str | None
    """The name of an earlier term, or None for this one."""


class Pair(NamedTuple):
    id: int
    exercise: ExerciseName
    a: list[Student]
    b: list[Student]
    score: float
    dismissed: bool


class StudentPair(NamedTuple):
    a: Student
    b: Student
    pairs: list[Pair]


class ExerciseSummary(NamedTuple):
    name: ExerciseName
    students: int
    too_short: bool
    pairs: int
    highest: float | None


def _visible(cohort: Cohort) -> Select[SimilarPair]:
    """Asking for both attempts leaves out the pairs of which a limited assistant may see only half."""
    query = select(SimilarPair).join(Exercise, Exercise.id == SimilarPair.exercise_id).join(Assignment)
    for side in (SimilarPair.attempt_a_id, SimilarPair.attempt_b_id):
        query = query.where(side.in_(select(Attempt.id)))
    return query.where(Assignment.cohort_id == cohort.id)


def get(db: Session, cohort: Cohort, pair_id: int) -> SimilarPair:
    with visibility.filtered(db):
        pair = db.scalar(_visible(cohort).where(SimilarPair.id == pair_id))
    if pair is None:
        raise NotFound("This course has no such pair. Its attempts may have been compared again, or erased.")
    return pair


def ranked(
    db: Session, cohort: Cohort, exercise_id: int | None = None, member_id: int | None = None
) -> list[Pair]:
    """The pairs, most alike first, with the dismissed ones."""
    query = _visible(cohort)
    if exercise_id:
        query = query.where(SimilarPair.exercise_id == exercise_id)
    if member_id:
        own = select(Credit.attempt_id).where(Credit.member_id == member_id)
        query = query.where(SimilarPair.attempt_a_id.in_(own) | SimilarPair.attempt_b_id.in_(own))
    sides = (query.with_only_columns(one) for one in (SimilarPair.attempt_a_id, SimilarPair.attempt_b_id))
    authors, names = authors_of(db, union(*sides)), exercise_names(db, cohort)
    return [
        Pair(
            row.id,
            names[row.exercise_id],
            authors[row.attempt_a_id],
            authors[row.attempt_b_id],
            row.score,
            dismissed=row.dismissed_at is not None,
        )
        for row in db.scalars(query.order_by(SimilarPair.score.desc(), SimilarPair.id))
    ]


def authors_of(db: Session, attempt_ids: Sequence[int] | CompoundSelect[int]) -> dict[int, list[Student]]:
    """Where the assignment hides names, each has their code for a name."""
    query = select(Credit.attempt_id, Member.id, MEMBER_LABEL, Cohort.name, Cohort.archived_at)
    query = query.select_from(Credit).join(Member).join(Member.cohort)
    hiding = select(Attempt.id, Assignment).select_from(Attempt).join(Exercise).join(Assignment)
    hiding = hiding.where(Attempt.id.in_(attempt_ids), Assignment.id.in_(anonymity.HIDING.correlate(None)))
    authors, hidden_by = defaultdict(list), dict(db.execute(hiding).all())
    for attempt_id, member_id, name, term, ended in db.execute(
        query.where(Credit.attempt_id.in_(attempt_ids)).order_by(Member.id)
    ):
        shown = anonymity.code_for(hidden_by[attempt_id], member_id) if attempt_id in hidden_by else name
        authors[attempt_id].append(Student(member_id, shown, term if ended else None))
    return authors


def of_student(db: Session, cohort: Cohort, student: Member) -> list[Pair]:
    """A student's pairs that nobody has dismissed, but for those in assignments that hide names."""
    hidden = {exercise.id for one in anonymity.hiding_in(db, cohort) for exercise in one.exercises}
    found = ranked(db, cohort, member_id=student.id)
    return [pair for pair in found if not pair.dismissed and pair.exercise.id not in hidden]


def without_praise_for_unlikeness(estimate: Estimate) -> Estimate:
    """Drop the reasons that praise original work, for a student who has a pair."""
    kept = [one for one in estimate.reasons if Family.LIKENESS not in one.families or one.amount < 0]
    return estimate.model_copy(update={"reasons": tuple(kept)})


def by_students(pairs: Iterable[Pair]) -> list[StudentPair]:
    """Each two students with their pairs, those with the most and the closest first."""
    shared = defaultdict(list)
    for pair in pairs:
        for two in product(pair.a, pair.b):
            shared[min(two), max(two)].append(pair)
    found = [StudentPair(a, b, own) for (a, b), own in shared.items()]
    return sorted(found, key=lambda one: -sum(pair.score for pair in one.pairs))


def clusters_of(linked: Sequence[StudentPair], least_pairs: int = 1) -> list[list[Student]]:
    """The students of a single pair, who are several where they have partners, are no cluster."""
    of_one_pair = {frozenset(pair.a + pair.b) for one in linked for pair in one.pairs}
    groups = clusters((one.a, one.b) for one in linked if len(one.pairs) >= least_pairs)
    groups = [group for group in groups if frozenset(group) not in of_one_pair]
    return [sorted(group, key=lambda student: student.name) for group in groups]


def summaries(db: Session, cohort: Cohort, pairs: Iterable[Pair]) -> list[ExerciseSummary]:
    """A summary of each exercise that has been compared, in teaching order."""
    scores = defaultdict(list)
    for pair in pairs:
        scores[pair.exercise.id].append(pair.score)
    names = exercise_names(db, cohort)
    compared = select(ExerciseComparison.exercise_id, ExerciseComparison.too_short)
    too_short = dict(db.execute(compared.where(ExerciseComparison.exercise_id.in_(names))).all())
    work = select(Attempt.exercise_id, func.count(Member.id.distinct())).select_from(Member)
    work = work.join(Credit).join(Attempt).where(Member.studies_in(cohort.id)).group_by(Attempt.exercise_id)
    students = dict(db.execute(work).all())
    return [
        ExerciseSummary(
            name, students.get(key, 0), too_short[key], len(scores[key]), max(scores[key], default=None)
        )
        for key, name in names.items()
        if key in too_short
    ]


def set_dismissed(db: Session, cohort: Cohort, pair: SimilarPair, actor: Member, dismissed: bool) -> None:
    if dismissed != (pair.dismissed_at is not None):
        pair.dismissed_at, pair.dismissed_by_id = (now(), actor.id) if dismissed else (None, None)
        record(db, cohort, pair, actor, DISMISSED if dismissed else RESTORED)


def record(db: Session, cohort: Cohort, pair: SimilarPair, actor: Member, event: Message) -> None:
    """An entry in the audit trail for each author, so that erasing one erases only theirs."""
    title = exercise_names(db, cohort)[pair.exercise_id].title
    for authors in authors_of(db, [pair.attempt_a_id, pair.attempt_b_id]).values():
        for student in authors:
            audit.record(db, cohort.course_id, actor, event, member_id=student.id, title=title)
