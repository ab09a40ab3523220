"""What the workspace's script is given, and what it sends. Its sources are in ``frontend/``."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Self

from flask import g, request, url_for
from pydantic import BaseModel, Field, ValidationError

from lti_grader.db.tables.assignments import Exercise
from lti_grader.db.tables.attempts import Attempt
from lti_grader.db.tables.workspace import Draft
from lti_grader.errors import NotFound, UserError
from lti_grader.marking.criteria import Criteria
from lti_grader.marking.hints import hints
from lti_grader.services.assignments import handing_in
from lti_grader.services.assignments.rules import starter_files
from lti_grader.services.courses import lookup
from lti_grader.services.workspace import drafts, trials
from lti_grader.web.i18n import translate, when
from lti_grader.web.navigation import can

MAX_HINTED_CHARACTERS = 30_000

Version = Annotated[str, Field(max_length=40, pattern=r"^\w*$")]


class _File(BaseModel):
    name: str
    text: str


class _WithFiles(BaseModel):
    """Files travel as a list, because a script's objects do not keep every order of keys."""

    files: Annotated[list[_File], Field(min_length=1)]

    @classmethod
    def read(cls, sent: str | bytes) -> Self:
        try:
            return cls.model_validate_json(sent)
        except ValidationError as error:
            raise UserError("We could not read that request. Go back, reload the page and try again.") from error

    @property
    def by_name(self) -> dict[str, str]:
        return {file.name: file.text for file in self.files}


class Save(_WithFiles):
    version: Version
    after: list[Version]


class Press(_WithFiles):
    """Of Run or Check, or of Enter after a line of input."""

    kind: Literal["run", "check"]
    stdin: str = ""
    ended: bool = False
    continues: int | None = None


def require_open(exercise: Exercise) -> None:
    """Whoever may read the task may work on it, also once it has closed."""
    if not can("view_class") and not handing_in.window(g.db, exercise.assignment, g.member).shows_task:
        raise NotFound("This assignment is not open just now.")


def setup(exercise: Exercise, criteria: Criteria, attempts: Sequence[Attempt]) -> dict[str, Any]:
    """For a person with these attempts, newest first. Staff may name a student's attempt in the address."""
    is_staff, starter = can("view_class"), starter_files(exercise)
    points = {"starter": starter} if any(starter.values()) else {}
    if attempts and (last := drafts.files_of(g.db, attempts[0])):
        points["attempt"] = last
    if is_staff and criteria.references:
        points["reference"] = criteria.references[0].files(criteria.filename)
    if borrowed := _borrowed(exercise) if is_staff else None:
        draft = _unsaved(borrowed)
    elif stored := drafts.find(g.db, exercise, g.member):
        draft = described(stored)
    else:
        draft = _unsaved(points.get("attempt", starter))
    return {
        "draft": draft,
        "draft_url": None if borrowed else url_for("workspace.draft", exercise_id=exercise.id),
        "trials_url": url_for("workspace.start", exercise_id=exercise.id),
        "storage_key": f"draft {g.member.id} {exercise.id}",
        "starting_points": {name: _listed(files) for name, files in points.items()},
        "limits": {"files": drafts.MAX_FILES, "bytes": drafts.MAX_BYTES},
        "can_check": bool(trials.for_check(criteria, is_staff=is_staff).cases),
    }


def _borrowed(exercise: Exercise) -> dict[str, str] | None:
    if (attempt_id := request.args.get("attempt", type=int)) is None:
        return None
    attempt = lookup.get(g.db, g.cohort, Attempt, attempt_id)
    if attempt.exercise_id != exercise.id or not (files := drafts.files_of(g.db, attempt)):
        raise UserError("This attempt does not fit in the editor. Download its files instead.")
    return files


def described(draft: Draft) -> dict[str, Any]:
    return _unsaved(draft.files) | {"version": draft.version, "saved_at": when(draft.saved_at)}


def _unsaved(files: Mapping[str, str]) -> dict[str, Any]:
    return {"files": _listed(files), "version": "", "hints": hints_in(files)}


def _listed(files: Mapping[str, str]) -> list[dict[str, str]]:
    return [{"name": name, "text": text} for name, text in files.items()]


def hints_in(files: Mapping[str, str]) -> list[dict[str, Any]]:
    found, room = [], MAX_HINTED_CHARACTERS
    for name, text in files.items():
        if name.endswith(".py") and len(text) <= room:
            room -= len(text)
            found += [{"file": name, "line": one.line, "message": translate(one.message)} for one in hints(text)]
    return found
