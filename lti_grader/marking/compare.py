"""Decides whether an answer is the expected one. This runs outside the sandbox."""

import ast
import difflib
import math
import re
import unicodedata
from decimal import Decimal
from typing import Any

from lti_grader.marking.criteria import Comparison
from lti_grader.marking.results import DiffLine

# With two points or more it is a date, a version or an address, and its parts are text.
NUMBER = re.compile(r"(-?[0-9]+(?:\.[0-9]+)*(?:[eE][-+]?[0-9]{1,3}(?![0-9]))?)")
# Nobody asks for this many digits: a number that has them was printed as the machine holds it.
_UNROUNDED_DIGITS = 15
_FINE_ROUNDING_DIGITS = 6
_LONGEST_NUMBER = 400
# Beyond this, a float's own error can reach the next whole number.
_LARGEST_ROUNDED_WHOLE = 10**12
_DIFF_LINES, _DIFF_CONTEXT, _DIFF_WIDTH = 40, 3, 300


def plain(text: str) -> str:
    """The text with LF line ends and composed accents, which look no different."""
    return re.sub(r"\r\n?", "\n", unicodedata.normalize("NFC", text))


def same_text(expected: str, actual: str, rules: Comparison) -> bool:
    if expected == actual:
        return True
    wanted, got = lines_of(expected, rules), lines_of(actual, rules)
    return len(wanted) == len(got) and all(same_line(*pair, rules) for pair in zip(wanted, got, strict=True))


def lines_of(text: str, rules: Comparison) -> list[str]:
    lines = [line.rstrip() for line in plain(text).rstrip().split("\n")]
    return [" ".join(line.split()) for line in lines if line] if rules.ignore_spacing else lines


def same_line(expected: str, actual: str, rules: Comparison) -> bool:
    if rules.ignore_case:
        expected, actual = expected.casefold(), actual.casefold()
    if expected == actual:
        return True
    if rules.numbers_as_text:
        return False
    wanted, got = NUMBER.split(expected), NUMBER.split(actual)
    return wanted[::2] == got[::2] and all(
        _same_number(*pair, rules) for pair in zip(wanted[1::2], got[1::2], strict=True)
    )


def _same_number(expected: str, actual: str, rules: Comparison) -> bool:
    if expected == actual or any(
        one.count(".") > 1 or len(one) > _LONGEST_NUMBER for one in (expected, actual)
    ):
        return expected == actual
    wanted, got = Decimal(expected), Decimal(actual)
    if rules.exact_integers and expected.lstrip("-").isdigit():
        return actual.lstrip("-").isdigit() and wanted == got
    if _is_tolerated(wanted, got, rules):
        return True
    if wanted == got:
        # A zero in front, as in 07:05, is always part of the answer. Zeros after the point may not be.
        first, second = (
            re.sub(r"\.?0*$", "", text) if "." in text and not rules.check_decimals else text
            for text in (expected.lstrip("-"), actual.lstrip("-"))
        )
        return first == second
    is_whole = any(text.lstrip("-").isdigit() for text in (expected, actual))
    if is_whole and (rules.check_decimals or abs(wanted) > _LARGEST_ROUNDED_WHOLE):
        return False
    short, long = sorted((wanted, got), key=_digits)
    if _digits(long) < _UNROUNDED_DIGITS:
        return False
    places = -int(short.as_tuple().exponent)
    finely_rounded = min(places, _digits(short)) >= _FINE_ROUNDING_DIGITS
    return _close(float(short), float(long)) or (
        finely_rounded and round(float(long), places) == float(short)
    )


def _is_tolerated(expected: Decimal, actual: Decimal, rules: Comparison) -> bool:
    allowances = ((rules.tolerance, Decimal(1)), (rules.relative_tolerance, abs(expected)))
    gap = abs(expected - actual)
    return any(share is not None and gap <= Decimal(str(share)) * size for share, size in allowances)


def same_float(expected: float, actual: float, rules: Comparison) -> bool:
    if expected == actual or (math.isnan(expected) and math.isnan(actual)):
        return True
    if not (math.isfinite(expected) and math.isfinite(actual)):
        return False
    is_exact = type(expected) is int and abs(expected) > _LARGEST_ROUNDED_WHOLE
    return (not is_exact and _close(expected, actual)) or _is_tolerated(
        Decimal(str(expected)), Decimal(str(actual)), rules
    )


def _digits(number: Decimal) -> int:
    return len(number.as_tuple().digits)


def _close(expected: float, actual: float) -> bool:
    """Whether two floats differ by no more than the order of their operations would explain."""
    gap, size = abs(expected - actual), max(abs(expected), abs(actual))
    if not math.isfinite(gap):
        return False
    if expected == 0 or actual == 0:
        # What is left when numbers of everyday size cancel. A physical constant is far smaller.
        return gap == 0 or 1e-18 < gap < 1e-12
    return gap <= max(8 * math.ulp(size), min(1e-9 * size, 1e-6))


_NAMED = {"inf": float("inf"), "nan": float("nan"), "true": True, "false": False, "null": None}


class _NamedValues(ast.NodeTransformer):
    def visit_Name(self, node: ast.Name) -> ast.expr:
        return ast.Constant(_NAMED[node.id]) if node.id in _NAMED else node


def read_value(text: str) -> Any:
    """The value of a Python literal, in which ``inf``, ``nan``, ``true``, ``false`` and ``null`` count too.

    Raises ValueError."""
    try:
        return ast.literal_eval(_NamedValues().visit(ast.parse(text.strip(), mode="eval")))
    except (SyntaxError, TypeError, MemoryError, RecursionError, OverflowError) as error:
        raise ValueError(text) from error


def is_unrounded(expected: str, actual: str) -> bool:
    """Whether the output would be right with its numbers rounded as the expected ones are."""
    wanted = iter(NUMBER.findall(expected))

    def rounded(number: re.Match[str]) -> str:
        places = len(next(wanted, "").partition(".")[2][:_UNROUNDED_DIGITS])
        return f"{float(number[0]):.{places}f}" if places and number[0].count(".") == 1 else number[0]

    return same_text(expected, NUMBER.sub(rounded, actual), Comparison())


def holds_object(value: str) -> bool:
    """Whether the runner wrote a part of this value as ``<Point Point(1, 2)>``, for want of a literal."""
    return re.search(r"<\w+ .*>", value, re.DOTALL) is not None


def same_value(expected: str, actual: str, rules: Comparison) -> bool:
    """Compare two values given as source text. An object that has no literal is compared as text."""
    try:
        return expected.strip() == actual or _equal(read_value(expected), read_value(actual), rules)
    except (ValueError, OverflowError):
        return holds_object(expected) and same_text(expected.strip(), actual, rules)


def _equal(expected: Any, actual: Any, rules: Comparison) -> bool:
    if {type(expected), type(actual)} in ({float}, {float, int}):
        return same_float(expected, actual, rules)
    if type(expected) is not type(actual):
        return False
    if isinstance(expected, dict):
        return expected.keys() == actual.keys() and all(
            _equal(value, actual[key], rules) for key, value in expected.items()
        )
    if isinstance(expected, list | tuple):
        return len(expected) == len(actual) and all(
            _equal(*pair, rules) for pair in zip(expected, actual, strict=True)
        )
    if isinstance(expected, str) and rules.ignore_case:
        return expected.casefold() == actual.casefold()
    return bool(expected == actual)


def diff(expected: str, actual: str, rules: Comparison) -> list[DiffLine]:
    """A short diff from just before the first difference. Lines that the rules accept show as the same."""
    wanted, got = (lines_of(text, rules) if text.strip() else [] for text in (expected, actual))
    pairs = enumerate(zip(wanted, got, strict=False))
    first = next((at for at, pair in pairs if not same_line(*pair, rules)), min(len(wanted), len(got)))
    start = max(0, first - _DIFF_CONTEXT)
    more = max(len(wanted), len(got)) > start + _DIFF_LINES
    wanted, got = wanted[start : start + _DIFF_LINES], got[start : start + _DIFF_LINES]
    for at, pair in enumerate(zip(wanted, got, strict=False)):
        if same_line(*pair, rules):
            wanted[at] = got[at]

    lines = [DiffLine(kind="gap")] if start else []
    for tag, left, left_end, right, right_end in difflib.SequenceMatcher(None, wanted, got).get_opcodes():
        if tag != "equal":
            lines += [DiffLine(kind="expected", text=_shorten(line)) for line in wanted[left:left_end]]
        kind = "same" if tag == "equal" else "actual"
        lines += [DiffLine(kind=kind, text=_shorten(line)) for line in got[right:right_end]]
    return [*lines, DiffLine(kind="gap")] if more else lines


def _shorten(line: str) -> str:
    return printable(line, _DIFF_WIDTH)


def printable(text: str, width: int) -> str:
    """Text that is safe to store and to show on a terminal, cut to a width."""
    shown = re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\ufffd", text[:width].replace("\r\n", "\n"))
    return shown + "…" * (len(text) > width)
