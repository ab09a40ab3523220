"""A trained model as it is stored: stages of the term, each with a sub-model for every fold."""

import json
from collections.abc import Iterable
from functools import cached_property
from hashlib import sha256
from typing import Self
from zlib import crc32

import numpy as np
from pydantic import ValidationError

from lti_grader.assessment.arrays import Ints
from lti_grader.assessment.evidence import Evidence, Portfolio
from lti_grader.assessment.ledger import Files, Ledger
from lti_grader.assessment.norms import Norms
from lti_grader.assessment.options import Options
from lti_grader.assessment.results import Card, Record
from lti_grader.assessment.schedule import Schedule
from lti_grader.assessment.submodel import SubModel
from lti_grader.assessment.targets import Scale, evidence_of
from lti_grader.errors import UserError

FORMAT = "lti-grader model"
VERSION = 1


class Stage(Record):
    """What was learned from the work as it stood at one point of the term."""

    schedule: Schedule
    norms: Norms
    known: dict[str, tuple[float, float] | None]
    """The exams that are evidence at this stage, with their stated scales."""
    folds: tuple[SubModel, ...]
    """Each was trained without the students of its fold, and assesses them."""
    everyone: SubModel
    """For students whom the model has never seen."""
    card: Card


class Model(Record):
    format: str = FORMAT
    version: int = VERSION
    options: Options
    cohort: str | None
    roster: dict[str, int | None]
    """A hash of each student's id, with a signature of their first work."""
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
        if stored.get("version") != VERSION:
            raise UserError("This model was written by a later release of lti-grader. Upgrade to use it.")
        try:
            return cls.model_validate(stored)
        except (ValidationError, LookupError, TypeError, AttributeError) as error:
            raise UserError("This model file is damaged. Train the model again.") from error

    def evidence(self, portfolio: Portfolio, stage: Stage) -> Evidence:
        """A class's work, as the model's own class was seen."""
        return evidence_of(portfolio.comparable_with(self.stages[-1].norms), stage.known)

    def taught(self, ledger: Ledger) -> bool:
        """Whether this is the class that the model learned from, and not another that reuses its ids."""
        if self.cohort is not None and ledger.course.cohort is not None:
            return self.cohort == ledger.course.cohort
        theirs = signatures(ledger, ledger.attempts)
        shared = [(self.roster[key], signature) for key, signature in theirs.items() if key in self.roster]
        agree = [then == now for then, now in shared if then is not None and now is not None]
        return bool(shared) and 2 * sum(agree) >= len(agree)


def student_key(student: str) -> str:
    return sha256(student.encode()).hexdigest()[:16]


def folds_of(students: Iterable[str], folds: int, seed: int) -> Ints:
    """From ids alone, so that nobody's fold depends on any mark or on who else is enrolled."""
    return np.array([int(student_key(f"{seed}:{each}"), 16) % folds for each in students], dtype=np.intp)


def signatures(ledger: Ledger, attempts: Files) -> dict[str, int | None]:
    ordered = attempts[np.lexsort((attempts.time, attempts.student))]
    first = ordered[np.diff(ordered.student, prepend=-1) != 0]
    found = {
        row: crc32(f"{ledger.keys[exercise]} {time:.4f} {score if np.isnan(time) else ''}".encode())
        for row, exercise, time, score in zip(
            first.student, first.exercise, first.time, first.score, strict=True
        )
    }
    return dict(sorted((student_key(each.id), found.get(row)) for row, each in enumerate(ledger.students)))
