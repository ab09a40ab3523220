"""An exercise's tests, from its manifest and the files in ``tests/``."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import PurePosixPath
from typing import Any

from lti_grader.errors import UserError
from lti_grader.exercises.manifests import ListedTest
from lti_grader.exercises.trees import Tree, text_of, under
from lti_grader.formats.archives import natural_order
from lti_grader.marking.criteria import Case
from lti_grader.marking.pairs import check_count

HIDDEN = "hidden"
TEST_FILES = {"stdin": ".in", "stdout": ".out", "code": ".py"}
_FIELDS = {ending: key for key, ending in TEST_FILES.items()}


def read_cases(tree: Tree, listed: Sequence[ListedTest]) -> list[Case]:
    """Those that the manifest lists, then one for each other name. Every file must belong to one."""
    paths: dict[str, dict[str, str]] = defaultdict(dict)
    for path in tree:
        if key := _FIELDS.get(PurePosixPath(path).suffix.lower()):
            paths[path.rpartition(".")[0]][key] = path
    tests = [(_stem_of(test, paths), test) for test in listed]
    known = {stem for stem, _ in tests}
    folders = {stem for stem in (*paths, *known) if _has_folder(stem)}
    others = [stem for stem in paths if stem not in known and not _is_data(stem, folders)]
    check_count(len(listed) + len(others))
    others.sort(key=lambda stem: (_is_hidden(stem), natural_order(stem)))
    tests += [(stem, ListedTest(name=stem)) for stem in others]

    read = {path for stem, _ in tests for path in paths[stem].values()}
    if stray := [path for path in tree if path not in read and not _is_data(path, folders)]:
        raise UserError(
            "tests/%(file)s belongs to no test. Name a test's files NAME.in and NAME.out, and put the files "
            "that every test reads in data/.",
            file=min(stray),
        )
    return [_case(tree, stem, test, paths[stem]) for stem, test in tests]


def _stem_of(test: ListedTest, stems: Collection[str]) -> str:
    """Where a listed test's files lie. An entry that only weighs a hidden test may leave the folder out."""
    if test.file is not None:
        return test.file
    is_elsewhere = test.name not in stems and test.model_fields_set.isdisjoint(TEST_FILES)
    return f"{HIDDEN}/{test.name}" if is_elsewhere and f"{HIDDEN}/{test.name}" in stems else test.name


def _is_hidden(stem: str) -> bool:
    return HIDDEN in stem.lower().split("/")[:-1]


def _has_folder(stem: str) -> bool:
    """A test called "hidden" must not take the hidden tests for its data."""
    return stem.lower().rpartition("/")[2] not in ("", HIDDEN)


def _is_data(path: str, folders: Collection[str]) -> bool:
    return any(str(parent) in folders for parent in PurePosixPath(path).parents)


def _case(tree: Tree, stem: str, test: ListedTest, paths: dict[str, str]) -> Case:
    implied: dict[str, Any] = {
        "kind": "call" if test.code else "pytest" if "code" in paths else "io",
        "hidden": _is_hidden(stem),
        "files": dict(under(tree, stem)) if _has_folder(stem) else {},
    }
    read = {key: text_of(tree, path) for key, path in paths.items()}
    stated = {key: getattr(test, key) for key in test.model_fields_set - {"file"}}
    return Case.model_validate(implied | read | stated)
