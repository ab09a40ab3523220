"""Test cases given as ``NAME.in`` and ``NAME.out`` files, or typed a line each."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import count

from lti_grader.errors import UserError
from lti_grader.marking.criteria import MAX_CASES, Case

_DEFINITION = re.compile(
    r"^(?:def|class) +(\w+)"
    r"|\b(?!(?:if|for|while|switch|catch)\b)(\w+) ?\([^(){};]*\)\s*(?:const\s*|throws [\w.,\s]+)?\{",
    re.MULTILINE,
)


def is_case_file(name: str) -> bool:
    return name.lower().endswith((".in", ".out")) and not name.rpartition("/")[2].startswith(".")


def cases_from_pairs(texts: Mapping[str, str | None], existing: Sequence[Case] = ()) -> list[Case]:
    """Make a case from each pair of files.

    A case with no ``.out`` file has no expectation yet. A file that could not be decoded is None.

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


def cases_from_lines(text: str, existing: Sequence[Case], solution: str, *, hidden: bool) -> list[Case]:
    """A case for each line that is new: a call of something that the solution defines, or else an input."""
    defined = {python or other for python, other in _DEFINITION.findall(solution)}
    known, names, cases = {(case.stdin, case.code) for case in existing}, free_names(existing), []
    for line in filter(None, map(str.strip, text.split("\n"))):
        is_call = not defined.isdisjoint(re.findall(r"\b(\w+)\(", line))
        given = ("", line) if is_call else ("\n".join(part.strip() for part in line.split("|")) + "\n", "")
        if given not in known:
            known.add(given)
            kind = "call" if is_call else "io"
            cases.append(Case(name=next(names), kind=kind, stdin=given[0], code=given[1], hidden=hidden))
            check_count(len(existing) + len(cases))
    return cases


def free_names(existing: Sequence[Case]) -> Iterator[str]:
    """Unused names for new cases. They are numbers, which read the same in every language."""
    taken = {case.name for case in existing}
    return (name for number in count(1) if (name := f"#{number}") not in taken)


def check_count(cases: int) -> None:
    if cases > MAX_CASES:
        raise UserError("An exercise can have at most %(limit)s tests.", limit=MAX_CASES)


def _natural_order(name: str) -> str:
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(12), name)
