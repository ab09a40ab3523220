"""A column of marks as teachers write them. A mark is an interval, and an absence is no mark at all."""

import math
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

from lti_grader.errors import UserError
from lti_grader.formats.headers import fold, folded
from lti_grader.formats.workbooks import Cell
from lti_grader.messages import Message, msg

# These say that there is no mark, but not that the student was absent. Moodle writes the dash.
NOT_ENTERED = folded(
    """-, N/A, nan, null, none, needs grading, needs marking, in progress, not graded, not yet graded,
    ungraded, no grade"""
)
NO_MARK = NOT_ENTERED | folded(
    """EX, excused, exempt, NP, NS, NC, NE, ND, nil, AB, abs, absent, missing,
    no show, DNS, not sat, incomplete, inc, W, withdrawn,
    no presentado, no presentada, ausente, exento, exenta, falta, faltou, desistiu, dispensado, absente, ABI,
    ABJ, DEF, disp, dispensé, excusé, assente, nicht erschienen, fehlt, krank, entschuldigt"""
)
# Alone among numbers, these may stand for absent, excused and falta.
INITIALS = {"A", "E", "F"}

# Lowest percentage for each letter. The second is Moodle's default.
PLAIN_LETTERS = {"A": 90.0, "B": 80.0, "C": 70.0, "D": 60.0, "F": 0.0}
SIGNED_LETTERS = PLAIN_LETTERS | {
    "A": 93.0,
    "A-": 90.0,
    "B+": 87.0,
    "B": 83.0,
    "B-": 80.0,
    "C+": 77.0,
    "C": 73.0,
    "C-": 70.0,
    "D+": 67.0,
}
# These count only in a column that uses them, since they narrow their neighbours.
RARE_LETTERS = {"A+": {"A+": 97.0}, "D-": {"D": 63.0, "D-": 60.0}, "E": {"E": 50.0}}

# A footnote's number must not become a digit of the mark.
SIGNS = str.maketrans(dict.fromkeys("−–—‐‑", "-") | {"٫": "."} | dict.fromkeys("⁰¹²³⁴⁵⁶⁷⁸⁹", "*"))
NUMBER = r"[-+]?(?:\d[\d.,' ’]*|[.,]\d+)(?:e[-+]?\d{1,3})?"
MARK = re.compile(
    rf"(?P<low>{NUMBER})(?: ?(?:-|to|\.\.) ?(?P<high>{NUMBER}))?"
    rf" ?(?:(?P<percent>%)|(?:/|out of) ?(?P<out_of>{NUMBER})|pts?\.?|points?|marks?|puntos?)?",
    re.IGNORECASE,
)
# Moodle can show two forms at once: "8.50 (85.00 %)" or "B (8.50)".
TWO_FORMS = re.compile(r"([^()]+?) ?\(([^()]+)\)")
GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,' ’])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")
PLAIN_NUMBER = re.compile(r"\d+(?:[.,](?!\d{3}$)\d+)?", re.ASCII)
THOUSAND_OR_DECIMAL = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")


class MarkInterval(NamedTuple):
    low: float
    high: float
    out_of: float | None = None
    """Set when the cell has its own scale: 100 for a percentage or a letter, 20 for 15/20."""

    @property
    def value(self) -> float:
        return (self.low + self.high) / 2

    def on_scale(self, maximum: float, minimum: float = 0.0) -> "MarkInterval":
        if self.out_of is None:
            return self
        low, high = (
            round(minimum + (maximum - minimum) * end / self.out_of, 10) for end in (self.low, self.high)
        )
        return MarkInterval(low, high)


class ParsedMark(NamedTuple):
    """One cell's mark, or why it cannot be read.

    With neither a mark nor a problem, the student was absent or the mark is not entered yet.
    """

    mark: MarkInterval | None = None
    problem: Message | None = None


def read_marks(cells: Sequence[Cell], letters: Mapping[str, float] | None = None) -> list[ParsedMark]:
    """Read a whole column, since the other cells say what 1,234 or a plain B means."""
    readings = {cell: _as_number(cell) for cell in set(cells)}
    others = [cell for cell, reading in readings.items() if reading is None and isinstance(cell, str)]
    texts = list(map(_plain, others))
    bands = _bands(letters or _default_letters(set(map(_letter, texts))))
    numbers = _Numbers(readings)
    readings |= {cell: _read(cell, bands, numbers) for cell in others}
    lettered = {
        cell: _letter(text) for cell, text in zip(others, texts, strict=True) if _letter(text) in bands
    }
    only_initials = not letters and lettered and set(lettered.values()) <= INITIALS
    if only_initials and any(each and each.mark for cell, each in readings.items() if cell not in lettered):
        readings |= {cell: _grade_or_absence(cell) for cell in lettered}
    return [readings[cell] or ParsedMark() for cell in cells]


def records_absence(text: str) -> bool:
    """Whether a cell that gave no mark says that the student was absent."""
    return bool(text) and fold(text) not in NOT_ENTERED


@lru_cache(maxsize=65536)
def _as_number(cell: Cell) -> ParsedMark | None:
    """Most cells are a number that means the same in any column."""
    if isinstance(cell, str) and not PLAIN_NUMBER.fullmatch(cell):
        return None
    number = float(cell.replace(",", ".")) if isinstance(cell, str) else cell
    return ParsedMark(MarkInterval(number, number) if math.isfinite(number) else None)


def _grade_or_absence(text: str) -> ParsedMark:
    return ParsedMark(
        problem=msg(
            "“%(text)s” among numbers may be a grade or an absence. For a grade, give the letters.", text=text
        )
    )


def parse_letters(text: str) -> dict[str, float]:
    """Read a teacher's own boundaries, such as ``A=85, B=70, Pass=50, Fail=0``, in percent."""
    letters = {}
    for part in re.split(r"[;\n]|,(?!\d)", text):
        if not part.strip():
            continue
        letter, _, boundary = part.replace(":", "=").partition("=")
        lowest = parse_number(boundary.strip(" %\r"))
        if lowest is None or not 0 <= lowest <= 100 or not letter.strip():
            raise UserError(
                "“%(text)s” is not a letter with its lowest percentage, such as B=80.", text=part.strip()
            )
        letters[letter.strip()] = lowest
    return letters


def parse_number(text: str) -> float | None:
    """A number with a decimal point or comma. A lone separator is taken as the decimal one."""
    text = text.strip()
    if (grouped := GROUPED.fullmatch(text)) and not THOUSAND_OR_DECIMAL.fullmatch(text):
        text = text.replace(grouped[1], "")
    try:
        number = float(re.sub("[,'’]", ".", text))
    except ValueError:
        return None
    return number if math.isfinite(number) and "_" not in text else None


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text[:200].translate(SIGNS)).translate(SIGNS).strip()


def _letter(text: str) -> str:
    return text.upper().replace(" ", "")


def _default_letters(used: set[str]) -> dict[str, float]:
    signed = any(re.fullmatch("[A-D][-+]", letter) for letter in used)
    letters = dict(SIGNED_LETTERS if signed else PLAIN_LETTERS)
    for letter in used & RARE_LETTERS.keys():
        letters |= RARE_LETTERS[letter]
    return letters


def _bands(letters: Mapping[str, float]) -> dict[str, MarkInterval]:
    return {
        _letter(_plain(letter)): MarkInterval(
            low, min((other for other in letters.values() if other > low), default=100.0), 100.0
        )
        for letter, low in letters.items()
    }


class _Numbers:
    """Reads 1,234 as the rest of its column suggests."""

    def __init__(self, cells: Iterable[Cell]) -> None:
        self.cells = cells

    @cached_property
    def clear(self) -> dict[str, float]:
        marks = (MARK.fullmatch(_plain(cell)) for cell in self.cells if isinstance(cell, str))
        return {
            text: number
            for text in (found["low"].strip() for found in marks if found)
            if not THOUSAND_OR_DECIMAL.fullmatch(text) and (number := parse_number(text)) is not None
        }

    @cached_property
    def decimals(self) -> set[str]:
        return {found[1] for text in self.clear if (found := re.search(r"([.,])\d+$", text))}

    @cached_property
    def largest(self) -> float:
        return max(self.clear.values(), default=0.0)

    def read(self, text: str) -> float | None:
        unclear = THOUSAND_OR_DECIMAL.fullmatch(text.strip())
        if not unclear or unclear[1] in self.decimals:
            return parse_number(text)
        # Whatever pads 14,75 to 14,750 would not leave the other marks without decimals.
        is_padded_alone = unclear[0].endswith("0") and self.largest > 0 and not self.decimals
        if self.largest <= 200 and not is_padded_alone:
            return parse_number(text)
        if self.decimals:
            return parse_number(text.replace(unclear[1], ""))
        raise UserError(
            "“%(text)s” could be thousands or decimals. Write it without a separator.", text=unclear[0]
        )


def _read(cell: str, bands: dict[str, MarkInterval], numbers: _Numbers) -> ParsedMark:
    text = _plain(cell)
    forms = both.groups() if (both := TWO_FORMS.fullmatch(text)) else (text,)
    try:
        for form in forms:
            if mark := _numeric(form, numbers):
                return ParsedMark(mark)
    except UserError as error:
        return ParsedMark(problem=error.message)
    if _letter(forms[0]) in bands:
        return ParsedMark(bands[_letter(forms[0])])
    if fold(forms[0]) in NO_MARK and (fold(text) or not text.strip("-. ")) and not text.startswith("#"):
        return ParsedMark()
    return ParsedMark(problem=msg("“%(text)s” is not a mark.", text=cell[:60]))


def _numeric(text: str, numbers: _Numbers) -> MarkInterval | None:
    if not (found := MARK.fullmatch(text)):
        return None
    low = numbers.read(found["low"])
    high = numbers.read(found["high"]) if found["high"] else low
    out_of = parse_number(found["out_of"]) if found["out_of"] else 100.0 if found["percent"] else None
    if low is None or high is None or high < low or (found["out_of"] and (out_of or 0) <= 0):
        return None
    return MarkInterval(low, high, out_of)
