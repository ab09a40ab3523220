"""Adds definitions to a course, or updates what it has of them. Nothing is ever deleted this way."""

import hashlib
import re
import secrets
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal, NamedTuple
from urllib.parse import quote

from sqlalchemy.orm import Session

from lti_grader.db.tables.assignments import Assignment, Exercise
from lti_grader.db.tables.courses import Cohort, Member
from lti_grader.deadlines import Dates
from lti_grader.errors import UserError
from lti_grader.exercises.definitions import DATES, AssignmentDefinition, ExerciseDefinition, alone
from lti_grader.exercises.manifests import errors_in
from lti_grader.formats.text import normalise
from lti_grader.marking.criteria import Case, Criteria
from lti_grader.marking.exam_rules import ExamRules
from lti_grader.marking.reference import lacks_expectation
from lti_grader.messages import Message, msg
from lti_grader.services.assignments import authoring, editing, exam_setting
from lti_grader.services.assignments.images import image_files, image_name, with_images
from lti_grader.services.assignments.rules import draft_of, exam_rules_of, policy_of
from lti_grader.services.courses import concepts
from lti_grader.services.exercises.downloading import whole_assignments

Effect = Literal["added", "updated", "unchanged"]


_PARTS = {
    "title": msg("Title"),
    **dict.fromkeys(("statement", "images"), msg("Statement")),
    **dict.fromkeys(("starter", "other_starter_files"), msg("Starter code")),
    "concepts": msg("Concepts"),
    "weight": msg("Weight"),
    **dict.fromkeys(("cases", "data_files", "generator"), msg("Tests")),
    "references": msg("Reference solutions"),
    "wrong_answers": msg("Known wrong answers"),
    **dict.fromkeys(("language", "filename"), msg("Language and file name")),
}


class ExerciseUpdate(NamedTuple):
    definition: ExerciseDefinition
    row: Exercise | None
    columns: dict[str, Any]
    """Those that change."""
    criteria: dict[str, Any]
    """The fields that change, with the values that they lose."""

    @property
    def effect(self) -> Effect:
        return "added" if self.row is None else "updated" if self.columns or self.criteria else "unchanged"

    @property
    def replaced(self) -> list[Message]:
        """The parts of an existing exercise that it replaces."""
        changed = [*self.columns, *self.criteria] if self.row else []
        parts = [_PARTS.get(name, msg("Rules of marking")) for name in changed]
        return [part for at, part in enumerate(parts) if part not in parts[:at]]


class AssignmentUpdate(NamedTuple):
    definition: AssignmentDefinition
    row: Assignment | None
    columns: dict[str, Any]
    exercises: list[ExerciseUpdate]

    @property
    def title(self) -> str:
        return self.row.title if self.row else self.definition.title

    @property
    def is_namesake(self) -> bool:
        """It would replace an exercise with which it may have only a name in common."""
        return self.definition.is_implied and self.exercises[0].effect == "updated"


def plan(db: Session, cohort: Cohort, definitions: Sequence[AssignmentDefinition]) -> list[AssignmentUpdate]:
    """What applying them would do. It writes nothing."""
    existing = whole_assignments(db, cohort)
    updates = []
    for definition in definitions:
        with errors_in(definition.title):
            row = _same_assignment(definition, existing)
            own = {one.key: one for one in row.exercises} if row else {}
            exercises = [_exercise_update(one, own.get(one.key), cohort) for one in definition.exercises]
            if row and any(one.row is None for one in exercises):
                editing.check_new_exercise(db, row)
            updates.append(
                AssignmentUpdate(definition, row, _columns(db, definition, row, cohort), exercises)
            )
    return updates


def apply(
    db: Session, cohort: Cohort, actor: Member | None, updates: Sequence[AssignmentUpdate]
) -> list[Assignment]:
    """New criteria go to each exercise's draft, and wait for its solutions and any regrade preview."""
    return [_apply(db, cohort, actor, update) for update in updates]


def digest(updates: Sequence[AssignmentUpdate]) -> str:
    """A hash of what they replace, so that applying a preview never undoes a later edit."""
    exercises = [one for update in updates for one in update.exercises]
    owners: list[AssignmentUpdate | ExerciseUpdate] = [*updates, *exercises]
    lost = [
        (one.row and one.row.id, [getattr(one.row, name, None) for name in one.columns]) for one in owners
    ]
    return hashlib.sha256(repr([lost, [one.criteria for one in exercises]]).encode()).hexdigest()


def beside_namesakes(updates: Sequence[AssignmentUpdate]) -> list[AssignmentDefinition]:
    """The definitions, with keys of their own for those that would replace a namesake."""
    return [
        alone(replace(one.exercises[0].definition, key=secrets.token_hex(6)))
        if one.is_namesake
        else one.definition
        for one in updates
    ]


def gathered(updates: Sequence[AssignmentUpdate], title: str) -> list[AssignmentDefinition]:
    """The definitions, with the new exercises that came without an assignment put into one."""
    loose = [one.definition for one in updates if one.definition.is_implied and one.row is None]
    new = AssignmentDefinition(
        key=secrets.token_hex(6), title=title, exercises=[one.exercises[0] for one in loose]
    )
    return [one.definition for one in updates if one.definition not in loose] + [new] * bool(loose)


def _same_assignment(definition: AssignmentDefinition, existing: Sequence[Assignment]) -> Assignment | None:
    if not definition.is_implied:
        return next((one for one in existing if one.key == definition.key), None)
    # Pages number their exercises, so a number alone does not tell which one is meant.
    [wanted] = definition.exercises
    holders = [
        assignment
        for assignment in existing
        for one in assignment.exercises
        if one.key == wanted.key and (not one.key.isdigit() or one.title == wanted.title != "")
    ]
    if len(holders) > 1:
        titles = ", ".join(one.title for one in holders)
        raise UserError(
            "Several assignments have this exercise: %(titles)s. Upload it in one's folder.", titles=titles
        )
    return next(iter(holders), None)


def _columns(
    db: Session, definition: AssignmentDefinition, row: Assignment | None, cohort: Cohort
) -> dict[str, Any]:
    """What a file does not state stays as the pages or the LMS set it."""
    if definition.is_implied:
        return {}
    zone = cohort.course.settings.zone
    dates = {name: getattr(definition, name) for name in DATES}
    stated = {name: one if one.tzinfo else one.replace(tzinfo=zone) for name, one in dates.items() if one}
    opens_at, due_at, closes_at = (stated.get(name, row and getattr(row, name)) for name in DATES[:3])
    if (ordered := [one for one in (opens_at, due_at, closes_at) if one]) != sorted(ordered):
        raise UserError("It must open, be due and close in that order.")
    stated |= {
        "title": definition.title,
        "statement": definition.statement or None,
        "maximum": definition.maximum,
    }
    if definition.policy and not (row and definition.policy == policy_of(row)):
        stated["policy"] = definition.policy.model_dump(mode="json")
    if definition.exam:
        if not (closes_at or due_at):
            raise UserError("An exam needs a closing date.")
        rules = definition.exam
        if row:
            rules = exam_rules_of(row).model_copy(
                update={name: getattr(rules, name) for name in rules.model_fields_set}
            )
            exam_setting.check_change(db, row, rules)
        stated["exam_rules"] = rules.model_dump(mode="json")
    return dict(_differing(row, {name: value for name, value in stated.items() if value is not None}))


def _exercise_update(definition: ExerciseDefinition, row: Exercise | None, cohort: Cohort) -> ExerciseUpdate:
    statement, stored = definition.statement, row.images if row else {}
    uploads = []
    for name, data in definition.images.items():
        safe = image_name(name)
        statement = re.sub(
            rf"\((?:\./)?(?:{re.escape(quote(name))}|{re.escape(name)})", f"({safe}", statement
        )
        # A stored image is not packed a second time.
        if safe in statement and image_files(stored).get(safe) != data:
            uploads.append((name, data))
    statement, images = with_images(statement, stored, uploads)
    others, settings = dict(definition.starter), cohort.course.settings
    keys = {*concepts.labels(settings), *(row.concepts if row else ())}
    columns = {
        "title": definition.title,
        "statement": statement,
        "images": images,
        "starter": others.pop(definition.criteria.filename, ""),
        "other_starter_files": others,
        "concepts": [one if one in keys else concepts.key_for(settings, one) for one in definition.concepts],
        "weight": definition.weight,
    }
    criteria = _replaced_criteria(definition.criteria, row) if row else {}
    return ExerciseUpdate(definition, row, dict(_differing(row, columns)), criteria)


def _replaced_criteria(stated: Criteria, row: Exercise) -> dict[str, Any]:
    """What a sound exercise's solution and generator have filled in is no difference."""
    stored, check = draft_of(row), authoring.check_of(row)
    replaced = {name: value for name, value in stored if value != getattr(stated, name)}
    if row.draft is None or (check and check.passed):
        written = [[case for case in one.cases if not case.generated] for one in (stated, stored)]
        if len(written[0]) == len(written[1]) and all(map(_became, *written)):
            replaced.pop("cases", None)
    return replaced


def _became(stated: Case, stored: Case) -> bool:
    if lacks_expectation(stated):
        return stated.unanswered() == stored.unanswered()
    writes = {name: text or stored.writes.get(name) for name, text in stated.writes.items()}
    filled = {
        "writes": writes,
        "plots": stated.plots or stored.plots,
        "exit_status": stated.exit_status or stored.exit_status,
    }
    return stated.as_given().model_copy(update=filled) == stored.as_given()


def _differing(row: Assignment | Exercise | None, columns: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, value in columns.items():
        stored = getattr(row, name, None)
        # A browser sends CRLF, which a file does not keep.
        if (normalise(stored) if isinstance(stored, str) else stored) != value:
            yield name, value


def _apply(db: Session, cohort: Cohort, actor: Member | None, update: AssignmentUpdate) -> Assignment:
    assignment = update.row
    if assignment is None:
        assignment = editing.create(db, cohort, update.title)
        if not update.definition.is_implied:
            assignment.key = update.definition.key
        if update.exercises:
            assignment.exercises.clear()
            db.flush()
    by_section = {
        one.section: Dates(one.opens_at, one.due_at, one.closes_at) for one in assignment.section_dates
    }
    columns = dict(update.columns)
    if rules := columns.pop("exam_rules", None):
        exam_setting.set_rules(db, assignment, actor, ExamRules.model_validate(rules))
    editing.change(db, assignment, actor, by_section, **columns)
    rows = [_apply_exercise(db, assignment, actor, one) for one in update.exercises]
    if len(rows) == len(assignment.exercises) and rows != assignment.exercises:
        for position, row in enumerate(rows):
            row.position = position
    return assignment


def _apply_exercise(
    db: Session, assignment: Assignment, actor: Member | None, update: ExerciseUpdate
) -> Exercise:
    exercise = update.row
    if exercise is None:
        exercise = editing.add_exercise(db, assignment)
        exercise.key = update.definition.key
    editing.change_exercise(db, exercise, actor, **update.columns)
    if update.row is None or update.criteria:
        authoring.edit(db, exercise, actor, **dict(update.definition.criteria))
    return exercise
