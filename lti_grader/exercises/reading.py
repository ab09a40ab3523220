"""Reads exercises and assignments from their folders."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote

from lti_grader.errors import UserError
from lti_grader.exercises.cases import read_cases
from lti_grader.exercises.definitions import AssignmentDefinition, ExerciseDefinition, alone
from lti_grader.exercises.manifests import (
    ASSIGNMENT,
    ELSEWHERE,
    EXERCISE,
    AssignmentManifest,
    ExerciseManifest,
    errors_in,
    parse,
)
from lti_grader.exercises.trees import Tree, folders_with, text_of, under
from lti_grader.formats.archives import natural_order
from lti_grader.formats.hand_ins import source_text
from lti_grader.languages import clean_name, language_named, language_of_file, language_of_files
from lti_grader.marking.compiled.building import validate_build
from lti_grader.marking.constructs import CALL, CONSTRUCTS
from lti_grader.marking.criteria import Criteria, Solution
from lti_grader.marking.program import arrange
from lti_grader.marking.reference import validate_case, validate_comparisons
from lti_grader.marking.soundness import check_size, size_of

STATEMENT, CHECKER, GENERATOR = "statement.md", "checker.py", "generator.py"
STARTER, SOLUTIONS, WRONG, TESTS, DATA = "starter", "solutions", "wrong", "tests", "data"
UNNAMED = "solution"
IMAGES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".svg")
_PARTS = {EXERCISE, ASSIGNMENT, STATEMENT, CHECKER, GENERATOR, STARTER, SOLUTIONS, WRONG, TESTS, DATA}


def holds_exercises(tree: Tree) -> bool:
    return bool(folders_with(tree, EXERCISE))


def read_assignments(tree: Tree, name: str) -> list[AssignmentDefinition]:
    """Everything in a tree called ``name``, in teaching order. One fault anywhere refuses it all."""
    if name.lower() == EXERCISE:
        raise UserError(
            "An exercise is more than its exercise.toml. Give its whole folder, or a zip of that."
        )
    exercises = sorted(folders_with(tree, EXERCISE), key=natural_order)
    assignments = set(folders_with(tree, ASSIGNMENT))
    if not exercises:
        raise UserError("%(folder)s holds no exercise.toml.", folder=name)
    found = []
    for folder in sorted(assignments, key=natural_order):
        found.append(_assignment(under(tree, folder), folder or name))
    for folder in exercises:
        if not folder or folder.rpartition("/")[0] not in assignments:
            found.append((None, alone(read_exercise(under(tree, folder), folder or name))))
    _refuse_repeats(name, (assignment.key for _, assignment in found))
    return [one for _, one in sorted(found, key=lambda pair: (pair[0] is None, pair[0] or 0))]


def read_exercise(tree: Tree, folder: str) -> ExerciseDefinition:
    tree = _in_small_letters(tree, _PARTS)
    if EXERCISE not in tree:
        raise UserError("%(folder)s holds no exercise.toml.", folder=folder)
    with errors_in(f"{folder}/{EXERCISE}"):
        keys = parse(text_of(tree, EXERCISE))
        if misplaced := ELSEWHERE & keys.keys():
            raise UserError("“%(key)s” is not a known key.", key=min(misplaced))
        if GENERATOR in tree and isinstance(generator := keys.get("generator", {}), dict):
            keys["generator"] = {**generator, "source": text_of(tree, GENERATOR)}
        manifest = ExerciseManifest.model_validate(keys, extra="forbid")
    with errors_in(folder):
        stated = {key: getattr(manifest, key) for key in keys if key in Criteria.model_fields}
        starter = _starter(tree)
        stated = _from_the_files(tree, stated, starter)
        filename = stated.get("filename", manifest.filename)
        criteria = Criteria(
            **stated,
            references=_solutions(under(tree, SOLUTIONS), filename, manifest.solutions),
            wrong_answers=_solutions(under(tree, WRONG), filename),
            cases=read_cases(under(tree, TESTS), manifest.tests),
            data_files=dict(under(tree, DATA)),
            checker=text_of(tree, CHECKER),
        )
        validate_criteria(criteria)
        statement = text_of(tree, STATEMENT)
        images = _images(tree, statement)
        return ExerciseDefinition(
            key=_key(manifest.id, folder),
            title=manifest.title,
            statement=statement,
            images=images,
            starter=starter,
            concepts=manifest.concepts,
            weight=manifest.weight,
            criteria=criteria,
            unused=[path for path in tree if path not in images and not _is_used(path, criteria)],
        )


def validate_criteria(criteria: Criteria) -> None:
    """Refuse what the pages would."""
    check_size(size_of(criteria))
    validate_comparisons(criteria)
    validate_build(criteria)
    for key in (*criteria.required, *criteria.forbidden):
        if key not in CONSTRUCTS and not key.startswith(CALL):
            raise UserError(
                "“%(key)s” is not a construct. Choose from: %(keys)s.", key=key, keys=", ".join(CONSTRUCTS)
            )
    names = Counter(case.name for case in criteria.cases)
    for case in criteria.cases:
        if names[case.name] > 1:
            raise UserError("Another test is already named %(name)s.", name=case.name)
        with errors_in(case.name):
            validate_case(case, language_named(criteria.language))


def _assignment(tree: Tree, folder: str) -> tuple[int | None, AssignmentDefinition]:
    tree = _in_small_letters(tree, {ASSIGNMENT, STATEMENT})
    with errors_in(f"{folder}/{ASSIGNMENT}"):
        manifest = AssignmentManifest.model_validate(parse(text_of(tree, ASSIGNMENT)), extra="forbid")
        names = _in_order(
            [one for one in folders_with(tree, EXERCISE) if one and "/" not in one], manifest.exercises
        )
    exercises = [read_exercise(under(tree, name), f"{folder}/{name}") for name in names]
    _refuse_repeats(folder, (one.key for one in exercises))
    key = _key(manifest.id, folder)
    stated = {name: value for name, value in manifest if name not in ("version", "id", "position")}
    stated |= {"title": manifest.title or key, "exercises": exercises}
    definition = AssignmentDefinition(key=key, statement=text_of(tree, STATEMENT), **stated)
    return manifest.position, definition


def _key(stated: str | None, folder: str) -> str:
    return PurePosixPath(folder).name if stated is None else stated


def _refuse_repeats(folder: str, keys: Iterable[str]) -> None:
    for key, count in Counter(keys).items():
        if count > 1:
            raise UserError("%(folder)s has two folders with the id “%(key)s”.", folder=folder, key=key)


def _in_order(names: Iterable[str], first: Sequence[str]) -> list[str]:
    ordered = sorted(names, key=natural_order)
    if missing := [name for name in first if name not in ordered]:
        raise UserError("It lists “%(name)s”, which is not there.", name=missing[0])
    return list(dict.fromkeys([*first, *ordered]))


def _in_small_letters(tree: Tree, names: Collection[str]) -> Tree:
    """On Windows and macOS, Tests/ is tests/."""
    parts = ((*path.partition("/"), data) for path, data in tree.items())
    return {
        (top.lower() if top.lower() in names else top) + slash + rest: data
        for top, slash, rest, data in parts
    }


def _images(tree: Tree, statement: str) -> dict[str, bytes]:
    """Those beside the statement, and those in folders that it names."""
    named = unquote(statement)
    return {
        path: data
        for path, data in tree.items()
        if path.lower().endswith(IMAGES) and ("/" not in path or path in named)
    }


def _is_used(path: str, criteria: Criteria) -> bool:
    top, _, rest = path.partition("/")
    if top in (SOLUTIONS, WRONG):
        return "/" in rest or bool(language_of_file(rest))
    if top == CHECKER:
        rules = [criteria.comparison, *(case.comparison for case in criteria.cases)]
        rules += [answer.comparison for case in criteria.cases for answer in case.alternatives]
        return any(one and one.match == "checker" for one in rules)
    return top in _PARTS


def _starter(tree: Tree) -> dict[str, str]:
    """The editor holds a notebook as its code."""
    starter = {}
    for name, data in under(tree, STARTER).items():
        if name.lower().endswith(".ipynb"):
            starter[clean_name(name)] = source_text(name, data)
        else:
            starter[name] = text_of(tree, f"{STARTER}/{name}")
    return starter


def _from_the_files(tree: Tree, stated: dict[str, Any], starter: dict[str, str]) -> dict[str, Any]:
    """The language and the main file's name, where the manifest leaves them to the starter and solutions."""
    code = [*starter, *under(tree, SOLUTIONS)]
    language = language_named(stated["language"]) if "language" in stated else language_of_files(code)
    if language is None:
        return stated
    sources = [name for name in starter if language_of_file(name)]
    return {
        "language": language.key,
        "filename": sources[0] if len(sources) == 1 else language.filename,
    } | stated


def _solutions(tree: Tree, filename: str, first: Sequence[str] = ()) -> list[Solution]:
    """Each is a file, or a folder of them."""
    found: dict[str, dict[str, str]] = {}
    for path, data in tree.items():
        name, _, inner = path.partition("/")
        if inner or language_of_file(name):
            with errors_in(path):
                files = found.setdefault(name if inner else clean_name(name).rpartition(".")[0], {})
                files[clean_name(inner or name)] = source_text(path, data)
    solutions = []
    for name in _in_order(found, first):
        files = found[name]
        program = arrange(files, filename)
        main = filename if filename in files else program.own_name(program.main)
        if main not in files or language_of_file(main) is not program.language:
            raise UserError(
                "“%(name)s” holds no program in %(language)s. A solution of several files needs a folder of "
                "its own.",
                name=name,
                language=program.language.name,
            )
        source = files.pop(main)
        label = "" if re.fullmatch(rf"{UNNAMED}(-\d+)?", name) else name
        solutions.append(Solution(source=source, other_files=files, name=label))
    return solutions
