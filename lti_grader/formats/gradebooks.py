"""Gradebooks: Moodle's and Canvas's exports and teachers' own sheets, as students and columns of marks."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from lti_grader.errors import UserError
from lti_grader.formats.headers import EMAIL, NAME_WORDS, Field, field_of, fold, folded, words
from lti_grader.formats.marks import Mark, Reading, parse_number, read_marks
from lti_grader.formats.people import Person
from lti_grader.formats.row_labels import DATES, FOOTNOTE, SCALES, SHORT_SCALES, TEST_STUDENTS, is_statistic
from lti_grader.formats.tables import Row, Table, read_table
from lti_grader.formats.text import DEFAULT_LEGACY_ENCODING
from lti_grader.messages import msg

USUAL_SCALES = (1, 5, 10, 20, 30, 50, 100)
STATED_SCALE = re.compile(
    r"(?:(?<![\d/])/(?! ?20\d\d)|\bout of|\bmax\.?:?|\bsobre|\(0 ?[-–]) ?(\d{1,4}(?:[.,]\d+)?) ?[)\]]?$"
    r"|\((\d{1,4}) ?p(?:oin)?ts\)$",
    re.IGNORECASE,
)
ROUNDED_ID = re.compile(r"\d[.,]\d+E\+\d\d")
# Moodle writes "Quiz: Midterm (Real)", and Canvas "Midterm (1234)".
DECORATED = re.compile(r"(?:[^:]{1,40}: ?)?(.+?)(?: \(([^()]*)\))?")
FEEDBACK = folded("feedback, retroalimentación, comentarios, commentaire, comentários")
REAL = folded("real, punkte, brut, valeur, reale, numerico")


class Column(NamedTuple):
    """A column that holds marks, with what is needed to propose it as an exam."""

    header: str
    title: str
    marks: int
    highest: float
    maximum: float
    """Stated by the file, or else the smallest usual scale that holds every mark."""


@dataclass(frozen=True)
class Gradebook:
    table: Table
    people: list[Person]
    rows: list[Row]
    """One for each of ``people``."""
    nameless: list[Row]
    """Rows that hold something, but name nobody."""
    identity_columns: frozenset[int]
    scales: Row | None

    def column(self, wanted: str) -> int:
        """Find a column by its header, or by its title without the LMS's additions."""
        if (index := self.table.find(wanted)) is not None:
            return index
        alike = [
            index for index, header in enumerate(self.table.header) if fold(wanted) in _short_names(header)
        ]
        real = [index for index in alike if _display_type(self.table.header[index]) in REAL]
        if len(real) == 1 or len(alike) == 1:
            return (real or alike)[0]
        if alike:
            raise UserError(
                "Several columns are called “%(column)s”. Name one of: %(columns)s.",
                column=wanted,
                columns=", ".join(self.table.header[index] for index in alike),
            )
        return self.table.column(wanted)

    def stated_maximum(self, index: int) -> float | None:
        if self.scales and (points := parse_number(self.scales.text(index).lstrip("/"))) and points > 0:
            return points
        header = self.table.header[index]
        if header.endswith(("(%)", "[%]", " %")) and not header[:-1].rstrip()[-1:].isdigit():
            return 100.0
        stated = STATED_SCALE.search(header[-40:])
        return (parse_number(stated[1] or stated[2]) or None) if stated else None

    def marks(
        self,
        column: str,
        *,
        maximum: float | None = None,
        minimum: float = 0.0,
        zero_is_absent: bool = False,
        letters: Mapping[str, float] | None = None,
    ) -> list[Reading]:
        """One reading for each of ``people``. Percentages and letters go on the scale, where one is known."""
        index = self.column(column)
        readings = read_marks([row.cells[index] for row in self.rows], letters)
        if zero_is_absent:
            readings = [Reading() if each.mark and each.mark.high == 0 else each for each in readings]
        return on_one_scale(readings, maximum or self.stated_maximum(index), minimum)

    def mark_columns(self) -> list[Column]:
        """Every column that could be an exam. One of words may be, once the teacher gives their values."""
        columns = []
        for index, header in enumerate(self.table.header):
            if index in self.identity_columns or field_of(header) or _display_type(header) in FEEDBACK:
                continue
            cells = [row.cells[index] for row in self.rows]
            readings = read_marks(cells)
            stated = self.stated_maximum(index)
            marks = [each.mark for each in on_one_scale(readings, stated) if each.mark]
            highest = max((mark.high for mark in marks), default=0.0)
            is_words = any(each.problem for each in readings) and len(set(cells)) <= 12
            if (marks or is_words) and highest < 1e6:  # Moodle ends each row with a Unix time.
                own = {each.mark.out_of for each in readings if each.mark}
                maximum = stated or (own.pop() if len(own) == 1 else None) or usual_maximum(highest)
                columns.append(Column(header, plain_title(header), len(marks), highest, maximum))
        return columns


def read_gradebook(
    name: str, data: bytes, legacy_encoding: str = DEFAULT_LEGACY_ENCODING, sheet: str | None = None
) -> Gradebook:
    table = read_table(name, data, legacy_encoding, sheet)
    columns = _identity_columns(table)
    canvas_id = _canvas_id_column(table)
    names = {index for field in (Field.NAME, Field.GIVEN, Field.FAMILY) for index in columns.get(field, [])}
    people, rows, nameless, scales = list[Person](), list[Row](), list[Row](), None
    everyone = [_person(row, columns, canvas_id) for row in table.rows]
    # Where students have a full name or an id, a bare "Max" is none. Nor are words among numeric ids.
    others = [each for each in everyone[1:] if fold(each.label) not in SHORT_SCALES]
    in_full = _most(len(words(" ".join(each[:5]))) > 1 for each in others)
    numbered = _most(each.number[-2:-1].isdigit() for each in everyone if each.name)
    for row, person in zip(table.rows, everyone, strict=True):
        label = fold(person.label) or fold(row.text(0))
        only_a_label = sum(map(bool, person[:5])) <= 1
        follows_canvas_header = canvas_id is not None and not rows and not person.lms_id
        states_scales = label in SCALES if label else any(str(cell).startswith("/") for cell in row.cells)
        states_scales |= in_full and not rows and label in SHORT_SCALES
        # Below the students, "Maximum" is the best mark and not the scale.
        is_scale = only_a_label and states_scales and not (rows and is_statistic(person.label))
        if is_scale or (follows_canvas_header and label):
            scales = row
        elif (
            follows_canvas_header
            or (label in TEST_STUDENTS and (canvas_id is not None or scales is not None))
            or (only_a_label and not rows and label in DATES)
            or (only_a_label and _is_summary(row, person.label or row.text(0), table))
            or (0 not in names and row in table.rows[-6:] and is_statistic(row.text(0)))
        ):
            continue
        elif not person.label or (numbered and only_a_label and _is_prose(person.number)):
            nameless.append(row)
        else:
            people.append(person)
            rows.append(row)
    _refuse_rounded_ids(name, nameless, columns.get(Field.NUMBER, []))
    if not people:
        raise UserError("%(file)s lists no students.", file=name)
    identity = frozenset(index for indexes in columns.values() for index in indexes)
    return Gradebook(table, people, rows, nameless, identity, scales)


def on_one_scale(readings: Sequence[Reading], maximum: float | None, minimum: float = 0.0) -> list[Reading]:
    """Without a known scale, marks stay as written, and 85% beside 7.5 is a problem."""
    if maximum is not None:
        return [Reading(each.mark.on_scale(maximum, minimum)) if each.mark else each for each in readings]
    marks = [each.mark for each in readings if each.mark]
    plain = [mark.high for mark in marks if mark.out_of is None and mark.high]
    scales = {mark.out_of for mark in marks if mark.out_of} | (
        {usual_maximum(max(plain))} if plain else set()
    )
    mixed = Reading(problem=msg("This column mixes scales. Say what the exam is marked out of."))
    return [
        each
        if not each.mark or not each.mark.out_of
        else (mixed if len(scales) > 1 else Reading(Mark(each.mark.low, each.mark.high)))
        for each in readings
    ]


def usual_maximum(highest: float) -> float:
    return float(next((scale for scale in USUAL_SCALES if highest <= scale), highest))


def plain_title(header: str) -> str:
    """The activity's own name, without what Moodle or Canvas add to it in an export."""
    found = DECORATED.fullmatch(header[:300])
    kind = fold(found[2] or "") if found else ""
    if found and kind.isdigit():
        return header.rpartition(" (")[0]
    return found[1] if found and kind in REAL else header


def _display_type(header: str) -> str:
    return fold(header.rpartition("(")[2]) if header.endswith(")") else ""


def _short_names(header: str) -> set[str]:
    header = re.sub(r" \[\d+]$", "", unicodedata.normalize("NFKC", header))
    wholes = (header, header.rpartition("(")[0], STATED_SCALE.sub("", header[:300]))
    return {fold(name) for whole in wholes for name in (whole, whole.partition(":")[2]) if name}


def _refuse_rounded_ids(name: str, nameless: list[Row], columns: list[int]) -> None:
    if any(ROUNDED_ID.fullmatch(row.text(index)) for row in nameless for index in columns):
        raise UserError(
            "%(file)s has ids that a spreadsheet rounded, as in 2.02E+11. Save the original as XLSX or ODS.",
            file=name,
        )


def _most(answers: Iterable[object]) -> bool:
    counts = Counter(map(bool, answers))
    return counts[True] > counts[False]


def _is_prose(text: str) -> bool:
    return text.isalpha() or sum(word.isalpha() for word in text.split()) > 1


def _is_summary(row: Row, label: str, table: Table) -> bool:
    """A line of averages, a heading or a footnote. Max and Min are also names, so count only at the end."""
    last_rows = table.rows[-6:]
    near_the_end = row.line >= last_rows[0].line
    has_values = sum(cell != "" for cell in row.cells) > 1
    if has_values and fold(label) in ("max", "min", "maximo"):
        others = [other.text(0) for other in last_rows if other is not row]
        return near_the_end and any(is_statistic(text) or fold(text) in ("max", "min") for text in others)
    if has_values:
        return is_statistic(label)
    is_heading = field_of(label.rpartition(" ")[0]) is Field.SECTION
    is_footnote = near_the_end and (bool(FOOTNOTE.search(label[:200])) or len(words(label)) > 6)
    return is_heading or is_footnote or is_statistic(label)


def _canvas_id_column(table: Table) -> int | None:
    """In Canvas's export, ID is Canvas's own user id. In a teacher's sheet it is the student's number."""
    header = [fold(title) for title in table.header]
    has_points = any(fold(cell) in SCALES for row in table.rows[:3] for cell in map(str, row.cells[:3]))
    is_canvas = any("sis" in words(title) for title in table.header[:8]) or (
        has_points and "section" in header
    )
    return header.index("id") if is_canvas and "id" in header else None


def _identity_columns(table: Table) -> dict[Field, list[int]]:
    def values(index: int) -> list[str]:
        return [text for row in table.rows[:200] if (text := row.text(index))]

    def mostly(index: int, pattern: str | re.Pattern[str]) -> bool:
        return _most(re.fullmatch(pattern, text[:200]) for text in values(index))

    columns: dict[Field, list[int]] = {}
    unknown = []
    for index, title in enumerate(table.header):
        field = field_of(title)
        if field in (None, Field.NAME) and mostly(index, EMAIL):
            field = Field.EMAIL
        elif field is Field.NAME and mostly(index, r"\S*\d\S*"):
            field = Field.NUMBER
        if field is None:
            unknown.append(index)
        elif field is not Field.OTHER:
            columns.setdefault(field, []).append(index)

    if not columns.keys() & {Field.NAME, Field.GIVEN, Field.FAMILY}:
        # Under other headers, names are varied words: in a column that says so, or in the leading ones.
        wordy = [index for index in unknown if mostly(index, r"[^\d]{2,}")]
        wordy = [index for index in wordy if len(set(values(index))) > len(values(index)) / 2]
        names = [index for index in wordy if index < 3]
        if names and (names[0] == 0 or columns.keys() <= {Field.SECTION}):
            columns[Field.GIVEN] = names[:2]
        elif called := [index for index in wordy if NAME_WORDS.intersection(words(table.header[index]))]:
            columns[Field.GIVEN] = called[:2] if called[1:2] == [called[0] + 1] else called[:1]
        if names[:2] == [0, 1] and columns.get(Field.EMAIL) == [5]:  # Moodle's order
            columns.setdefault(Field.NUMBER, [2])
    if columns.keys() <= {Field.SECTION}:
        first = values(0)
        if len(table.header) < 2 or len(set(first)) < 0.9 * len(first) or mostly(0, r"\d+[.,]\d+"):
            raise UserError(
                "%(file)s has no column that names the students. Call one Name, Email or ID.", file=table.name
            )
        columns[Field.NUMBER] = [0]
    return columns


def _person(row: Row, columns: dict[Field, list[int]], canvas_id: int | None) -> Person:
    def texts(field: Field) -> list[str]:
        return [text for index in columns.get(field, []) if index != canvas_id and (text := row.text(index))]

    def first(field: Field) -> str:
        return next((text for text in texts(field) if text != "-"), "")

    given, whole, family = texts(Field.GIVEN), texts(Field.NAME)[:1], texts(Field.FAMILY)
    # "Name" is the other half beside "Vorname" or "Surname", and the whole name when alone.
    if given and family:
        whole = []
    elif whole and set(words(" ".join(given + family))) <= set(words(whole[0])):
        given = family = []
    # A script writes the id 7 as 7.0, and Excel saves a long one without its last digits.
    numbers = [text.removesuffix(".0") for text in texts(Field.NUMBER) if not ROUNDED_ID.fullmatch(text)]
    return Person(
        name=unicodedata.normalize("NFC", " ".join([*given, *whole, *family])),
        email=first(Field.EMAIL),
        # Of a row counter "ID" and a "Student number", the longer is the real one.
        number=max((text for text in numbers if text != "-"), key=len, default=""),
        login=first(Field.LOGIN),
        lms_id="" if canvas_id is None else row.text(canvas_id),
        section=first(Field.SECTION),
    )
