"""The exercises that a class finds hardest, and the errors that it meets most."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Select, Text, cast, func, or_, select
from sqlalchemy.orm import Session

from lti_grader.db.base import now
from lti_grader.db.tables.assignments import Assignment, Exercise
from lti_grader.db.tables.attempts import Attempt, Credit, File, Result
from lti_grader.db.tables.courses import Cohort, Member
from lti_grader.db.tables.difficulties import Difficulties, ErrorTally, ExerciseTally, Tallies
from lti_grader.db.tables.workspace import Run
from lti_grader.marking.results import Evaluation
from lti_grader.messages import Message, msg
from lti_grader.metrics import METRICS_VERSION, Measurement
from lti_grader.services import visibility
from lti_grader.services.assignments.exercise_scores import assignments_of, exercise_scores
from lti_grader.services.courses import concepts
from lti_grader.services.site import Site

TEST_SCORE = func.coalesce(Result.test_score, Attempt.known_score)
"""An attempt's share of tests passed, here or wherever it was marked. The query must join ``Result``."""

_SECTION = func.coalesce(Member.section, "")
_UNEXPLAINED = msg("The program stopped.")
_SYNTAX = ("SyntaxError", msg("The file has a syntax error."))


class Error(NamedTuple):
    name: str
    explanation: Message


def count(site: Site, cohort_id: int) -> None:
    """Go through the cohort's work, outside any write, and store the tallies."""
    started = now()
    with site.database.read() as db:
        tallies = _tallies(db, cohort_id)
    with site.database.write() as db:
        if db.get(Cohort, cohort_id):
            db.merge(Difficulties(cohort_id=cohort_id, counted_at=started, tallies=tallies))


def _tallies(db: Session, cohort_id: int) -> Tallies:
    return Tallies(exercises=_exercise_tallies(db, cohort_id), errors=_error_tallies(db, cohort_id))


def _work(cohort_id: int, *columns: Any) -> Select[*tuple[Any, ...]]:
    query = select(Attempt.exercise_id, _SECTION.label("section"), Member.id.label("member_id"), *columns)
    query = query.select_from(Member).join(Credit).join(Attempt).outerjoin(Result)
    return query.where(Member.studies_in(cohort_id))


def _exercise_tallies(db: Session, cohort_id: int) -> list[ExerciseTally]:
    query = _work(cohort_id, func.count(), func.max(Attempt.known_tries))
    tallies: dict[tuple[int, str], Counter[str]] = defaultdict(Counter)
    grouped = query.group_by(Attempt.exercise_id, Member.section, Member.id)
    counted = {
        (one.member_id, one.exercise_id): one.counted
        for one in exercise_scores(db, assignments_of(db, cohort_id), Member.studies_in(cohort_id))
    }
    for exercise_id, section, member_id, attempts, stated_tries in db.execute(grouped):
        tally = tallies[exercise_id, section]
        tally["tried"] += 1
        tally["tries"] += max(attempts, stated_tries or 0)
        if (attempt := counted.get((member_id, exercise_id))) and attempt.score is not None:
            tally["scored"] += 1
            tally["solved"] += attempt.solved
    return [
        ExerciseTally(exercise_id=exercise_id, section=section, **tally)
        for (exercise_id, section), tally in tallies.items()
    ]


def _error_tallies(db: Session, cohort_id: int) -> list[ErrorTally]:
    met: dict[tuple[str, str, str], set[tuple[int, int]]] = defaultdict(set)
    explanations = {}
    for row, error in _errors_met(db, cohort_id):
        met[error.name, error.explanation.template, row.section].add((row.member_id, row.exercise_id))
        explanations[error.explanation.template] = error.explanation
    return [
        ErrorTally(
            name=name,
            explanation=explanations[template],
            section=section,
            students=len({member for member, _ in pairs}),
            by_exercise=Counter(exercise for _, exercise in pairs),
        )
        for (name, template, section), pairs in met.items()
    ]


def _errors_met(db: Session, cohort_id: int) -> Iterator[tuple[Any, Error]]:
    unsolved = or_(TEST_SCORE.is_(None), TEST_SCORE < 1)
    files = _work(cohort_id, Attempt.id, File.metrics_version, File.measurement)
    unreadable = set()
    for row in db.execute(files.join(File, File.attempt_id == Attempt.id).where(unsolved)).yield_per(2000):
        # In the query, this condition would have SQLite walk every measured file once for each student.
        if row.metrics_version == METRICS_VERSION and not Measurement.from_bytes(row.measurement).parses:
            unreadable.add(row.id)
            yield row, Error(*_SYNTAX)
    reports = _work(cohort_id, Attempt.id, Result.report).where(Result.test_score < 1)
    for row in db.execute(reports).yield_per(2000):
        if row.id not in unreadable:
            for case in Evaluation.model_validate(row.report).cases:
                parts = [test for test in case.tests if test.problem] or (case,)
                problems = (part.problem for part in parts)
                yield from ((row, Error(one.error, one.message)) for one in problems if one)
    yield from _errors_in_runs(db, cohort_id)


def _errors_in_runs(db: Session, cohort_id: int) -> Iterator[tuple[Any, Error]]:
    """Most errors are mended before anything is handed in."""
    failed = select(func.min(Run.id)).join(Member).where(Member.studies_in(cohort_id), Run.error.is_not(None))
    distinct = failed.group_by(Run.member_id, Run.exercise_id, Run.error, cast(Run.explanation, Text))
    query = select(Run.exercise_id, _SECTION.label("section"), Run.member_id, Run.error, Run.explanation)
    for row in db.execute(query.join(Member).where(Run.id.in_(distinct.correlate(None)))):
        is_syntax = row.error in ("SyntaxError", "IndentationError", "TabError")
        yield row, Error(*_SYNTAX) if is_syntax else Error(row.error, row.explanation or _UNEXPLAINED)


class ExerciseName(NamedTuple):
    id: int
    assignment_id: int
    assignment: str
    exercise: str
    concepts: list[str]

    @property
    def title(self) -> str:
        return f"{self.assignment} · {self.exercise}" if self.exercise else self.assignment


@dataclass
class HardExercise:
    name: ExerciseName
    tried: int = 0
    scored: int = 0
    solved: int = 0
    tries: int = 0

    @property
    def solved_share(self) -> float | None:
        return self.solved / self.scored if self.scored else None

    @property
    def mean_tries(self) -> float:
        return self.tries / self.tried

    @property
    def stuck(self) -> int:
        return self.scored - self.solved


class CommonError(NamedTuple):
    name: str
    explanation: Message
    students: int
    mostly_in: ExerciseName | None


class Report(NamedTuple):
    counted_at: datetime | None
    exercises: list[HardExercise]
    errors: list[CommonError]


def report(db: Session, cohort: Cohort, section: str | None) -> Report:
    """The hardest exercises and commonest errors, for one section or, with None, the whole class."""
    stored = db.get(Difficulties, cohort.id)
    if stored is None:
        return Report(None, [], [])
    tallies = _tallies(db, cohort.id) if visibility.sees_part_of_class(db) else stored.tallies
    names = exercise_names(db, cohort)
    exercises: dict[int, HardExercise] = {}
    for tally in tallies.exercises:
        if section in (None, tally.section) and tally.exercise_id in names:
            total = exercises.setdefault(tally.exercise_id, HardExercise(names[tally.exercise_id]))
            total.tried += tally.tried
            total.scored += tally.scored
            total.solved += tally.solved
            total.tries += tally.tries
    kinds = defaultdict(list)
    for error in tallies.errors:
        if section in (None, error.section):
            kinds[error.name, error.explanation.template].append(error)
    errors = [_merged(sections, names) for sections in kinds.values()]
    # By how many are stuck, since a share alone puts the exercise that two students tried on top.
    hardest = sorted(exercises.values(), key=lambda one: (-one.stuck, -one.mean_tries))
    return Report(stored.counted_at, hardest, sorted(errors, key=lambda error: -error.students))


def _merged(sections: list[ErrorTally], names: dict[int, ExerciseName]) -> CommonError:
    where = sum((Counter(tally.by_exercise) for tally in sections), Counter[int]())
    mostly_in = next((names[exercise] for exercise, _ in where.most_common() if exercise in names), None)
    students = sum(tally.students for tally in sections)
    return CommonError(sections[0].name, sections[0].explanation, students, mostly_in)


def exercise_names(db: Session, cohort: Cohort) -> dict[int, ExerciseName]:
    """Exercises' names by id, in teaching order.

    An assignment's only exercise goes by the assignment's title.
    """
    query = select(
        Exercise.id, Assignment.id, Assignment.title, Exercise.title, Exercise.key, Exercise.concepts
    )
    query = query.join(Exercise.assignment).where(Assignment.cohort_id == cohort.id)
    rows = db.execute(
        query.order_by(Assignment.position, Assignment.id, Exercise.position, Exercise.id)
    ).all()
    sizes, gone = Counter(row[1] for row in rows), concepts.dropped(cohort.course.settings)
    return {
        exercise_id: ExerciseName(
            exercise_id,
            assignment_id,
            assignment,
            title or key if sizes[assignment_id] > 1 else "",
            [tag for tag in tags if tag not in gone],
        )
        for exercise_id, assignment_id, assignment, title, key, tags in rows
    }
