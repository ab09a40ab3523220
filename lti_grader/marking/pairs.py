"""Test cases kept as ``NAME.in`` and ``NAME.out`` files."""

import re
from collections.abc import Mapping

from lti_grader.errors import UserError
from lti_grader.marking.criteria import MAX_CASES, Case


def is_case_file(name: str) -> bool:
    return name.lower().endswith((".in", ".out")) and not name.rpartition("/")[2].startswith(".")


def cases_from_pairs(texts: Mapping[str, str | None]) -> list[Case]:
    """A case with no ``.in`` file has no input, and one with no ``.out`` file has no expectation yet.

    A file that could not be decoded is given as None.
    """
    pairs: dict[str, dict[str, str]] = {}
    for filename, text in texts.items():
        if text is None:
            raise UserError("%(name)s is not a text file.", name=filename)
        name, _, suffix = filename.rpartition(".")
        pairs.setdefault(name, {})[suffix.lower()] = text
    if len(pairs) > MAX_CASES:
        raise UserError("An exercise can have at most %(limit)s tests.", limit=MAX_CASES)
    return [
        Case(name=name, stdin=pairs[name].get("in", ""), stdout=pairs[name].get("out"))
        for name in sorted(pairs, key=_natural_order)
    ]


def _natural_order(name: str) -> str:
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(12), name)
