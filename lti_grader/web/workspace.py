"""What the workspace's script is given, and what it sends. Its sources are in ``frontend/``."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from flask import g, request, url_for
from pydantic import BaseModel, Field, ValidationError

from lti_grader.db.tables.assignments import Exercise
from lti_grader.db.tables.attempts import Attempt
from lti_grader.db.tables.workspace import Draft
from lti_grader.errors import NotFound, UserError
from lti_grader.languages import editor_modes, language_of_file
from lti_grader.marking.criteria import Criteria
from lti_grader.marking.hints import hints
from lti_grader.services.assignments import anonymity, handing_in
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
            raise UserError(
                "We could not read that request. Go back, reload the page and try again."
            ) from error

    @property
    def by_name(self) -> dict[str, str]:
        return {file.name: file.text for file in self.files}


class DraftBody(_WithFiles):
    version: Version
    after: list[Version]


class TrialBody(_WithFiles):
    """The request for a press of Run or Check, or of Enter after a line of input."""

    kind: Literal["run", "check"]
    stdin: str = ""
    ended: bool = False
    continues: int | None = None


def require_open(exercise: Exercise) -> None:
    """Refuse those who may not read the task.

    Whoever may read the task may work on it, also once it has closed.
    """
    if not can("view_class") and not handing_in.window(g.db, exercise.assignment, g.member).shows_task:
        raise NotFound("This assignment is not open just now.")


def setup(exercise: Exercise, criteria: Criteria) -> dict[str, Any]:
    """What the editor opens with: the draft, or else the last attempt, or else the starter code."""
    is_staff, starter, attempt_id = can("view_class"), starter_files(exercise), attempt_at_hand(exercise)
    borrowed = attempt_id if is_staff else None
    aliases = anonymity.FileAliases()
    if borrowed:
        aliases = anonymity.file_aliases(g.db, g.db.get_one(Attempt, borrowed))
    points = {"starter": starter} if any(starter.values()) else {}
    if attempt_id and (files := drafts.files_of(g.db, attempt_id)):
        points["attempt"] = {aliases.path(name): text for name, text in files.items()}
    elif borrowed:
        raise UserError("This attempt does not fit in the editor. Download its files instead.")
    if is_staff and criteria.references:
        points["reference"] = criteria.references[0].files(criteria.filename)
    stored = None if borrowed else drafts.find(g.db, exercise, g.member)
    return {
        "draft": described(stored) if stored else _unsaved(points.get("attempt", starter)),
        "draft_url": None if borrowed else url_for("workspace.draft", exercise_id=exercise.id),
        "trials_url": url_for("workspace.start", exercise_id=exercise.id, attempt=borrowed),
        "stop_url": url_for("workspace.stop", exercise_id=exercise.id),
        "storage_key": f"draft {g.member.id} {exercise.id}",
        "starting_points": {name: _listed(files) for name, files in points.items()},
        "carried": list(map(aliases.path, drafts.carried_names(g.db, attempt_id))),
        "limits": {"files": drafts.MAX_FILES, "bytes": drafts.MAX_BYTES},
        "modes": editor_modes(),
        "can_check": bool(trials.for_check(criteria, is_staff=is_staff).cases),
    }


def attempt_at_hand(exercise: Exercise) -> int | None:
    """The id of a student's last attempt or, for staff, of the one that the address names."""
    if not can("view_class"):
        return drafts.last_attempt_id(g.db, exercise, g.member)
    if (attempt_id := request.args.get("attempt", type=int)) is None:
        return None
    if lookup.get(g.db, g.cohort, Attempt, attempt_id % 2**31).exercise_id != exercise.id:
        raise NotFound("This assignment has no such exercise.")
    return attempt_id


def described(draft: Draft) -> dict[str, Any]:
    return _unsaved(draft.files) | {"version": draft.version, "saved_at": when(draft.saved_at)}


def _unsaved(files: Mapping[str, str]) -> dict[str, Any]:
    return {"files": _listed(files), "version": "", "hints": hints_in(files)}


def _listed(files: Mapping[str, str]) -> list[dict[str, str]]:
    return [{"name": name, "text": text} for name, text in files.items()]


def hints_in(files: Mapping[str, str]) -> list[dict[str, Any]]:
    found, room = [], MAX_HINTED_CHARACTERS
    for name, text in files.items():
        if language_of_file(name) and len(text) <= room:
            room -= len(text)
            found += [
                {"file": name, "line": one.line, "message": translate(one.message)}
                for one in hints(text, name)
            ]
    return found
