"""The ways in which an output can match the expected one."""

import re
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

from lti_grader.errors import UserError
from lti_grader.marking.compare import NUMBER, lines_of, plain, same_line
from lti_grader.marking.criteria import Comparison
from lti_grader.marking.prompts import readings

_WORD = re.compile(r"[^\W_]+")
_PIECE = re.compile(rf"{NUMBER.pattern}|[^\W\d]+|\S")


def same_output(expected: str, stdout: str, rules: Comparison) -> bool:
    """Whether what a program printed matches, in any reading of its prompts that the rules allow."""
    return any(matches(expected, text, rules) for text in readings(stdout, rules))


def matches(expected: str, actual: str, rules: Comparison) -> bool:
    """Whether two texts match. A checker is a program, so here its comparison goes by lines."""
    expected, actual = plain(expected), plain(actual)
    match rules.match:
        case "exact":
            return _exactly(expected, actual, rules)
        case "contains":
            return _contains(expected, actual, rules)
        case "pattern":
            return compile_pattern(expected, rules).search(actual) is not None
        case "numbers" if NUMBER.search(expected):
            by_value = rules.model_copy(update={"tolerance": rules.tolerance or 0})
            return _in_step(NUMBER.findall, expected, actual, by_value)
        # An answer with no number, such as "Invalid", must not be passed by silence.
        case "words" | "numbers":
            return _in_step(_WORD.findall, expected, actual, rules)
        case "tokens":
            return _in_step(str.split, expected, actual, rules)
        case "any_order":
            if len(expected.split()) != len(actual.split()):
                return False
            return _alike(sorted_lines(expected, rules), sorted_lines(actual, rules), rules)
    return expected == actual or _in_step(lambda text: lines_of(text, rules), expected, actual, rules)


def _in_step(split: Callable[[str], list[str]], expected: str, actual: str, rules: Comparison) -> bool:
    wanted, got = split(expected), split(actual)
    if rules.at_end:
        got = got[max(0, len(got) - len(wanted)) :]
    return _alike(wanted, got, rules)


def _alike(wanted: Sequence[str], got: Sequence[str], rules: Comparison) -> bool:
    return len(wanted) == len(got) and all(same_line(*pair, rules) for pair in zip(wanted, got, strict=True))


def _exactly(expected: str, actual: str, rules: Comparison) -> bool:
    if rules.ignore_case:
        expected, actual = expected.casefold(), actual.casefold()
    # A text box does not show the line end that print() adds.
    if not expected.endswith("\n"):
        actual = actual.removesuffix("\n")
    return actual.endswith(expected) if rules.at_end else actual == expected


def sorted_lines(text: str, rules: Comparison) -> list[str]:
    """Sort an output's lines. Lines that differ only in how their numbers are written sort alike."""

    def order(line: str) -> tuple[list[str], list[float], str]:
        parts = NUMBER.split(line.casefold() if rules.ignore_case else line)
        return parts[::2], [float(one) if one.count(".") < 2 else 0 for one in parts[1::2]], line

    return sorted(filter(None, lines_of(text, rules)), key=order)


def _contains(expected: str, actual: str, rules: Comparison) -> bool:
    """Each expected line is there, in order, as whole words and numbers: 4 is not found in 42."""
    got, at = _pieces(actual), 0
    is_same = cache(partial(same_line, rules=rules))
    for wanted in filter(None, map(_pieces, expected.splitlines())):
        starts = range(at, len(got) - len(wanted) + 1)
        found = next((one for one in starts if all(map(is_same, wanted, got[one : one + len(wanted)]))), None)
        if found is None:
            return False
        at = found + len(wanted)
    return True


def _pieces(text: str) -> list[str]:
    return [piece[0] for piece in _PIECE.finditer(text)]


def compile_pattern(pattern: str, rules: Comparison) -> Any:
    """Compile a teacher's pattern.

    RE2 never backtracks, so no output can make a pattern slow. Raises UserError.
    """
    import re2

    options = re2.Options()
    options.case_sensitive, options.log_errors, options.never_capture = not rules.ignore_case, False, True
    try:
        return re2.compile("(?m)" + pattern.rstrip("\r\n"), options)
    except re2.error as error:
        raise UserError(
            "The pattern cannot be used: %(cause)s. For look-arounds and back-references, write a checker.",
            cause=error.args[0].decode(errors="replace")[:200],
        ) from error


def as_expectation(output: str, rules: Comparison) -> str:
    """What to expect, given that this output is right."""
    return re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", output) if rules.match == "pattern" else output
