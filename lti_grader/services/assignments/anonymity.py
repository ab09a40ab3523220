"""Hiding from staff whose work is whose: codes for students, and plain names for their files."""

import hashlib
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import count
from typing import Any, Self

from sqlalchemy import select
from sqlalchemy.orm import Session

from lti_grader.db.tables.assignments import Assignment
from lti_grader.db.tables.attempts import Attempt
from lti_grader.db.tables.courses import Cohort, Member
from lti_grader.db.tables.markers import MarkingPlan
from lti_grader.marking.results import Evaluation
from lti_grader.services.assignments.rules import criteria_of, starter_files

# A term that has ended has no marking left to protect, and its setting can no longer be changed.
HIDING = (
    select(Assignment.id)
    .join(MarkingPlan)
    .join(Cohort, Cohort.id == Assignment.cohort_id)
    .where(MarkingPlan.hides_names, Cohort.archived_at.is_(None))
)
"""The ids of the assignments that hide names."""

_CONVENTIONAL = ("__init__.py", "__main__.py", "Makefile", "README.md", "src")


def hides_names(db: Session, assignment: Assignment) -> bool:
    return db.scalar(HIDING.where(Assignment.id == assignment.id)) is not None


def hiding_in(db: Session, cohort: Cohort) -> Sequence[Assignment]:
    query = select(Assignment).filter_by(cohort_id=cohort.id).where(Assignment.id.in_(HIDING.correlate(None)))
    return db.scalars(query.order_by(Assignment.position, Assignment.id)).all()


def code_for(assignment: Assignment, member_id: int) -> str:
    """It is this assignment's alone."""
    salted = f"{assignment.created_at.timestamp()} {member_id}"
    return "#" + hashlib.sha256(salted.encode()).hexdigest()[:6].upper()


def naming(db: Session, assignment: Assignment) -> Callable[[Member], str]:
    """What staff call a student beside the assignment's work: their name, or their code."""
    if hides_names(db, assignment):
        return lambda student: code_for(assignment, student.id)
    return lambda student: student.label


class FileAliases:
    """What the files of one attempt are called. With no aliases, each keeps its name."""

    def __init__(self, by_part: Mapping[str, str] | None = None) -> None:
        self._by_part = by_part or {}

    @classmethod
    def hiding(cls, paths: Sequence[str], given: Iterable[str], code: str) -> Self:
        """Students name files after themselves in too many ways to spot, so only a needed name stays.

        That is one which the exercise has ``given``, or which the ``code`` uses and so shows anyway.
        """
        kept = {part for path in (*given, *_CONVENTIONAL) for part in path.split("/")}
        parts = {part: "folder" for path in paths for part in path.split("/")[:-1]}
        parts |= {path.rpartition("/")[2]: "file" for path in paths}
        used, aliases = set(re.findall(r"\w+", code)), {}
        numbers = {"folder": count(1), "file": count(1)}
        for part, kind in parts.items():
            suffix = "".join(re.findall(r"\.[a-z0-9+]{1,5}$", part)) if kind == "file" else ""
            if not (part in kept or part.removesuffix(suffix) in used or (suffix and part in code)):
                free = (f"{kind}-{number}{suffix}" for number in numbers[kind])
                aliases[part] = next(name for name in free if name not in parts)
        return cls(aliases)

    def path(self, path: str) -> str:
        return "/".join(self._by_part.get(part, part) for part in path.split("/"))

    def text(self, text: str) -> str:
        """A message, such as a traceback, that may quote the files' paths."""
        if not self._by_part:
            return text
        longest_first = sorted(self._by_part, key=len, reverse=True)
        # A bare word is a path only before a slash.
        quoted = "|".join(re.escape(one) + (r"(?!\w)" if "." in one else "(?=/)") for one in longest_first)
        return re.sub(rf"(?<!\w)(?:{quoted})", lambda found: self._by_part[found[0]], text)

    def evaluation(self, evaluation: Evaluation) -> Evaluation:
        if not self._by_part:
            return evaluation
        return Evaluation.model_validate(self._within(evaluation.model_dump(mode="json")))

    def _within(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._within(one) for key, one in value.items()}
        if isinstance(value, list):
            return list(map(self._within, value))
        return self.text(value) if isinstance(value, str) else value


def file_aliases(db: Session, attempt: Attempt) -> FileAliases:
    """What staff call an attempt's files."""
    exercise = attempt.exercise
    if not hides_names(db, exercise.assignment):
        return FileAliases()
    return FileAliases.hiding(
        [one.name for files in (attempt.files, attempt.attachments) for one in files],
        [*starter_files(exercise), *criteria_of(exercise).data_files],
        "\n".join(file.text for file in attempt.files),
    )
