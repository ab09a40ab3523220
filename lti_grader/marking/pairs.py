"""Test cases kept as ``NAME.in`` and ``NAME.out`` files."""

import re
from collections.abc import Mapping, Sequence

from lti_grader.errors import UserError
from lti_grader.marking.criteria import MAX_CASES, Case


def is_case_file(name: str) -> bool:
    return name.lower().endswith((".in", ".out")) and not name.rpartition("/")[2].startswith(".")


def cases_from_pairs(texts: Mapping[str, str | None], existing: Sequence[Case] = ()) -> list[Case]:
    """A case with no ``.out`` file has no expectation yet. A file that could not be decoded is None.

    An ``existing`` case of the same name keeps its weight, its data files and, with no ``.in``, its input.
    """
    pairs: dict[str, dict[str, str]] = {}
    for filename, text in texts.items():
        if text is None:
            raise UserError("%(name)s is not a text file.", name=filename)
        name, _, suffix = filename.rpartition(".")
        pairs.setdefault(name, {})[suffix.lower()] = text
    check_count(len(pairs))
    known = {case.name: case.unanswered() for case in existing if case.kind == "io"}
    return [
        case.model_copy(update={"stdin": pairs[name].get("in", case.stdin), "stdout": pairs[name].get("out")})
        for name in sorted(pairs, key=_natural_order)
        for case in [known.get(name) or Case(name=name)]
    ]


def check_count(cases: int) -> None:
    if cases > MAX_CASES:
        raise UserError("An exercise can have at most %(limit)s tests.", limit=MAX_CASES)


def _natural_order(name: str) -> str:
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(12), name)
