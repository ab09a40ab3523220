"""A trained model as it is stored: stages of the term, each with a sub-model for every fold."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from hashlib import sha256
from typing import Self
from zlib import crc32

import numpy as np

from lti_grader.assessment.arrays import Ints
from lti_grader.assessment.attempts import Attempts, CourseTable
from lti_grader.assessment.coursework import Norms
from lti_grader.assessment.options import Family, Options
from lti_grader.assessment.records import Course, Exercise
from lti_grader.assessment.results import Card, Record
from lti_grader.assessment.schedule import Schedule
from lti_grader.assessment.submodel import SubModel
from lti_grader.assessment.targets import Scale, rescaled
from lti_grader.errors import UserError
from lti_grader.formats.old_models import from_version_1

FORMAT = "lti-grader model"
VERSION = 2


class TrainingTerm(Record):
    """A class that the model learned from."""

    cohort: str | None
    roster: dict[str, int | None]
    """A hash of each student's id, with a signature of their first work."""


class Stage(Record):
    """What was learned from the work as it stood at one point of the term."""

    reached: int
    elapsed: float
    """How many exercises counted by then, and the days from the first to the last of them."""
    end: float | None
    norms: Norms
    known: dict[str, tuple[float, float] | None]
    """The exams that are evidence at this stage, with their stated scales."""
    folds: tuple[SubModel, ...]
    """Each was trained without the students of its fold, and assesses them."""
    everyone: SubModel
    """For students whom the model has never seen."""
    card: Card

    @cached_property
    def features(self) -> tuple[str, ...]:
        """Every column that a sub-model reads."""
        parts = [part for each in (self.everyone, *self.folds) for part in (each.predictor, each.sitting)]
        return tuple(dict.fromkeys(name for part in parts if part for name in part.index.names))


class Model(Record):
    format: str = FORMAT
    version: int = VERSION
    options: Options
    terms: tuple[TrainingTerm, ...]
    """Newest first. The schedule and the stages' norms are the first one's."""
    schedule: Schedule
    lacking: tuple[Family, ...]
    has_runs: bool
    """Evidence that the model's class lacked is ignored in every other, or it would shift the grades."""
    stages: tuple[Stage, ...]
    """The last is the one that was asked for."""
    stand_in: str | None = None
    """The exam that was learned from, when the target has no marks yet."""
    stand_in_scale: Scale | None = None
    exam_gaps: dict[str, float]
    """How far each other exam's marks sat above the target's, as a share of the scale."""

    @property
    def card(self) -> Card:
        return self.stages[-1].card

    @cached_property
    def id(self) -> str:
        return sha256(self.to_json().encode()).hexdigest()[:12]

    def graded_on(self, scale: tuple[float, float], pass_mark: float) -> Self:
        """The same model, with the same id, giving its grades on another scale."""

        def moved(submodel: SubModel) -> SubModel:
            return submodel.model_copy(update={"scale": Scale(*scale)})

        stages = tuple(
            stage.model_copy(
                update={
                    "folds": tuple(map(moved, stage.folds)),
                    "everyone": moved(stage.everyone),
                    "card": stage.card.on_scale(scale, pass_mark),
                }
            )
            for stage in self.stages
        )
        options = self.options.model_copy(update={"pass_mark": pass_mark})
        return self.model_copy(update={"stages": stages, "options": options, "id": self.id})

    def to_json(self) -> str:
        return self.model_dump_json()

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        try:
            stored = json.loads(text)
        except (ValueError, RecursionError):
            stored = None
        if not isinstance(stored, dict) or stored.get("format") != FORMAT:
            raise UserError("This is not a model file. Make one with “lti-grader fit”.")
        if stored.get("version") not in (1, VERSION):
            raise UserError("This model was written by a later release of lti-grader. Upgrade to use it.")
        try:
            return cls.model_validate(from_version_1(stored) if stored["version"] == 1 else stored)
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise UserError("This model file is damaged. Train the model again.") from error

    def table_for(self, course: Course, also: Sequence[Exercise] = ()) -> CourseTable:
        """A class's work, as the model's own class was seen."""
        scales = self.stages[-1].known
        exams = [rescaled(exam, scales.get(exam.name)) for exam in course.exams]
        course = replace(course, exams=exams, runs=course.runs if self.has_runs else ())
        return CourseTable(course, self.options.without | set(self.lacking), also)

    def term_of(self, table: CourseTable) -> int | None:
        """Which of the model's terms this class is. Another class may reuse their ids."""
        theirs = signatures(table, table.attempts)

        def matches(term: TrainingTerm) -> bool:
            if term.cohort is not None and table.course.cohort is not None:
                return term.cohort == table.course.cohort
            shared = [
                (term.roster[key], signature) for key, signature in theirs.items() if key in term.roster
            ]
            agree = [then == now for then, now in shared if then is not None and now is not None]
            return bool(shared) and 2 * sum(agree) >= len(agree)

        return next((at for at, term in enumerate(self.terms) if matches(term)), None)


def student_key(student: str) -> str:
    return sha256(student.encode()).hexdigest()[:16]


def folds_of(students: Iterable[str], folds: int, seed: int) -> Ints:
    """Each student's fold. It comes from their id alone, so it depends on no mark and no classmate."""
    return np.array([int(student_key(f"{seed}:{each}"), 16) % folds for each in students], dtype=np.intp)


def signatures(table: CourseTable, attempts: Attempts) -> dict[str, int | None]:
    ordered = attempts[np.lexsort((attempts.time, attempts.student))]
    first = ordered[np.diff(ordered.student, prepend=-1) != 0]
    found = {
        row: crc32(f"{table.keys[exercise]} {time:.4f} {score if np.isnan(time) else ''}".encode())
        for row, exercise, time, score in zip(
            first.student, first.exercise, first.time, first.score, strict=True
        )
    }
    return dict(sorted((student_key(each.id), found.get(row)) for row, each in enumerate(table.students)))
