"""One pair in full: both programs, their matching passages, and when each author first handed those in."""

from datetime import datetime
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session, selectinload

from lti_grader.db.tables.assignments import Exercise
from lti_grader.db.tables.attempts import Attempt, Credit, File
from lti_grader.db.tables.courses import Cohort
from lti_grader.db.tables.similarity import SimilarPair
from lti_grader.services.assignments import anonymity
from lti_grader.services.dashboards.difficulties import ExerciseName, exercise_names
from lti_grader.services.similarity.comparing import starter_of
from lti_grader.services.similarity.pairs import Student, authors_of
from lti_grader.similarity import Source, Span, earliest_with, matching_passages, sources

MOST_PASSAGES = 200
EARLIEST_ATTEMPTS = 50
"""How many of an author's attempts are searched for a passage."""


class Side(NamedTuple):
    students: list[Student]
    attempt: Attempt
    aliases: anonymity.FileAliases


class Excerpt(NamedTuple):
    file: File
    first: int
    last: int
    since: datetime | None
    """When its author first handed it in, in any attempt. None if the work came with no date."""


class SharedPassage(NamedTuple):
    a: Excerpt
    b: Excerpt

    @property
    def earlier(self) -> int | None:
        """The side that had it first, 0 or 1, where the dates tell."""
        if not self.a.since or not self.b.since or self.a.since == self.b.since:
            return None
        return int(self.b.since < self.a.since)


class SideBySide(NamedTuple):
    exercise: ExerciseName
    sides: list[Side]
    passages: list[SharedPassage]
    hides_names: bool


def side_by_side(db: Session, cohort: Cohort, pair: SimilarPair) -> SideBySide:
    ids = [pair.attempt_a_id, pair.attempt_b_id]
    authors = authors_of(db, ids)
    exercise, attempts = db.get_one(Exercise, pair.exercise_id), [db.get_one(Attempt, one) for one in ids]
    a, b = sides = [Side(authors[one.id], one, anonymity.file_aliases(db, one)) for one in attempts]
    starter = starter_of(exercise, [file.name for file in a.attempt.files])
    found = matching_passages(_program(a.attempt), _program(b.attempt), starter)[:MOST_PASSAGES]
    of_a = _excerpts(db, a, [one.a for one in found], starter)
    of_b = _excerpts(db, b, [one.b for one in found], starter)
    return SideBySide(
        exercise_names(db, cohort)[pair.exercise_id],
        sides,
        list(map(SharedPassage, of_a, of_b)),
        anonymity.hides_names(db, exercise.assignment),
    )


def _program(attempt: Attempt) -> list[Source]:
    return sources([(file.name, file.text) for file in attempt.files])


def _excerpts(db: Session, side: Side, spans: list[Span], starter: list[Source]) -> list[Excerpt]:
    attempt, history = side.attempt, []
    if attempt.submitted_at:
        own = select(Credit.attempt_id).where(Credit.member_id.in_([one.id for one in side.students]))
        query = select(Attempt).filter_by(exercise_id=attempt.exercise_id)
        query = query.where(Attempt.id.in_(own), Attempt.submitted_at < attempt.submitted_at)
        query = query.options(selectinload(Attempt.files).undefer(File.source))
        history = list(db.scalars(query.order_by(Attempt.submitted_at).limit(EARLIEST_ATTEMPTS)))
    history.append(attempt)
    places = earliest_with(spans, list(map(_program, history)), starter)
    return [
        Excerpt(attempt.files[span.file], span.first, span.last, history[place].submitted_at)
        for span, place in zip(spans, places, strict=True)
    ]
