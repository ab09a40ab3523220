"""Writes exercises and assignments as folders that read back the same."""

import io
import re
import zipfile
from collections.abc import Sequence
from typing import Any

from lti_grader.exercises.cases import HIDDEN, TEST_FILES
from lti_grader.exercises.definitions import AssignmentDefinition, ExerciseDefinition, folder_name
from lti_grader.exercises.manifests import ASSIGNMENT, ELSEWHERE, EXERCISE, AssignmentManifest, as_toml
from lti_grader.exercises.reading import (
    CHECKER,
    DATA,
    GENERATOR,
    SOLUTIONS,
    STARTER,
    STATEMENT,
    TESTS,
    UNNAMED,
    WRONG,
)
from lti_grader.exercises.trees import Tree
from lti_grader.formats.archives import natural_order
from lti_grader.formats.text import normalise
from lti_grader.marking.criteria import Case, Solution

Files = dict[str, bytes]
_INLINE_LINES, _INLINE_CHARACTERS = 10, 1000


def assignments_tree(assignments: Sequence[AssignmentDefinition]) -> Tree:
    """A folder for each assignment, or for the exercise of one that is only implied."""
    files: Files = {}
    names: list[str] = []
    for position, assignment in enumerate(assignments, 1):
        names.append(name := folder_name(_name(assignment), names, "assignment"))
        if assignment.is_implied:
            files |= _inside(name, exercise_tree(assignment.exercises[0], name))
        else:
            files |= _inside(name, _assignment_tree(assignment, name, position))
    return files


def exercise_tree(exercise: ExerciseDefinition, folder: str) -> Tree:
    criteria = exercise.criteria
    files = {STATEMENT: exercise.statement.encode(), **exercise.images} | _inside(DATA, criteria.data_files)
    files |= _inside(STARTER, {name: text.encode() for name, text in exercise.starter.items()})
    solutions, names = _solutions(criteria.references, criteria.filename)
    files |= _inside(SOLUTIONS, solutions) | _inside(
        WRONG, _solutions(criteria.wrong_answers, criteria.filename)[0]
    )
    keys: dict[str, Any] = {
        "id": None if exercise.key == folder else exercise.key,
        "title": exercise.title or None,
        "concepts": exercise.concepts or None,
        "weight": None if exercise.weight == 1 else exercise.weight,
        "solutions": None if names == sorted(names, key=natural_order) else names,
        **criteria.model_dump(include={"language", "filename"}, exclude_unset=True),
        **criteria.model_dump(exclude=ELSEWHERE | {"generator"}, exclude_defaults=True),
    }
    if criteria.checker:
        files[CHECKER] = criteria.checker.encode()
    if criteria.generator:
        files[GENERATOR] = criteria.generator.source.encode()
        keys["generator"] = criteria.generator.model_dump(exclude={"source"})
    stems = [HIDDEN]
    for case in criteria.cases:
        stems.append(folder_name(case.name, stems, "test"))
        listed, own = _test(case, stems[-1])
        keys.setdefault("tests", []).append(listed)
        files |= _inside(TESTS, own)
    return {EXERCISE: as_toml({key: value for key, value in keys.items() if value is not None}), **files}


def zipped(tree: Tree) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for path, data in tree.items():
            archive.writestr(path, data)
    return packed.getvalue()


def _assignment_tree(assignment: AssignmentDefinition, folder: str, position: int) -> Tree:
    files, names = {STATEMENT: assignment.statement.encode()}, list[str]()
    for exercise in assignment.exercises:
        names.append(name := folder_name(_name(exercise), names))
        files |= _inside(name, exercise_tree(exercise, name))
    stated = {key: value for key, value in vars(assignment).items() if key in AssignmentManifest.model_fields}
    stated |= {
        "id": None if assignment.key == folder else assignment.key,
        "position": position,
        "exercises": names,
    }
    return {ASSIGNMENT: as_toml(AssignmentManifest(**stated).model_dump(exclude_defaults=True)), **files}


def _name(owner: ExerciseDefinition | AssignmentDefinition) -> str:
    """A key that the pages made up, a number or a random one, tells a person nothing."""
    return (owner.title or owner.key) if re.fullmatch(r"\d*|[0-9a-f]{12}", owner.key) else owner.key


def _inside(folder: str, tree: Tree) -> Files:
    return {f"{folder}/{path}": data for path, data in tree.items()}


def _solutions(solutions: Sequence[Solution], filename: str) -> tuple[Files, list[str]]:
    files, names = Files(), list[str]()
    for solution in solutions:
        names.append(name := folder_name(solution.name, names, UNNAMED))
        if solution.other_files:
            files |= _inside(name, {path: text.encode() for path, text in solution.files(filename).items()})
        else:
            files[f"{name}.{filename.rpartition('.')[2]}"] = solution.source.encode()
    return files, names


def _test(case: Case, stem: str) -> tuple[dict[str, Any], Files]:
    """Its entry in the manifest, and its files: the long texts that a file keeps exactly."""
    listed = case.model_dump(exclude={"files"}, exclude_defaults=True)
    if case.code:
        listed["kind"] = case.kind
    files = _inside(stem, case.files)
    for key, ending in TEST_FILES.items():
        text = listed.get(key, "")
        if (text.count("\n") > _INLINE_LINES or len(text) > _INLINE_CHARACTERS) and normalise(text) == text:
            files[stem + ending] = listed.pop(key).encode()
    return listed | ({} if stem == case.name else {"file": stem}), files
