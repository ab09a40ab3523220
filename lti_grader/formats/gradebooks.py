"""Gradebooks: each system's export and teachers' own sheets, as students and columns of marks."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from typing import NamedTuple

from lti_grader.errors import UserError
from lti_grader.formats.column_headings import ColumnKind, read_heading, short_names
from lti_grader.formats.headers import EMAIL, NAME_WORDS, Field, field_of, fold, words
from lti_grader.formats.marks import MarkInterval, ParsedMark, parse_number, read_marks
from lti_grader.formats.people import ListedPerson
from lti_grader.formats.row_labels import DATES, FOOTNOTE, SCALES, SHORT_SCALES, TEST_STUDENTS, is_statistic
from lti_grader.formats.tables import Row, Sheet, read_table
from lti_grader.formats.text import DEFAULT_LEGACY_ENCODING
from lti_grader.formats.workbooks import Cell, Workbook
from lti_grader.messages import msg

USUAL_SCALES = (1, 5, 10, 20, 30, 50, 100)
ROUNDED_ID = re.compile(r"\d[.,]\d+E\+\d\d")


class MarkColumn(NamedTuple):
    """A column that holds marks, with what is needed to propose it as an exam."""

    header: str
    title: str
    marks: int
    highest: float
    maximum: float
    """A scale to propose: ``out_of``, or else the smallest usual one that holds every mark."""
    out_of: float | None
    """The scale that the file states, in a header, a row, a column beside it or every cell."""


@dataclass(frozen=True)
class GradebookExport:
    table: Sheet
    people: list[ListedPerson]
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
        header = self.table.header
        alike = [index for index, title in enumerate(header) if fold(wanted) in short_names(title)]
        real = [index for index in alike if read_heading(header[index]).holds is ColumnKind.POINTS]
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
        """What a row of points, a column beside it or the header says that the marks are out of."""
        if self.scales and (points := parse_number(self.scales.text(index).lstrip("/"))) and points > 0:
            return points
        return max(
            filter(None, self._row_scales(index)), default=read_heading(self.table.header[index]).out_of
        )

    def out_of(self, index: int) -> float | None:
        """The scale that the file states, there or in every cell."""
        described = self.describe(index)
        return described.out_of if described else self.stated_maximum(index)

    def marks(
        self,
        column: str,
        *,
        maximum: float | None = None,
        minimum: float = 0.0,
        zero_is_absent: bool = False,
        letters: Mapping[str, float] | None = None,
    ) -> list[ParsedMark]:
        """One reading for each of ``people``. Percentages and letters go on the scale, where one is known."""
        index = self.column(column)
        readings = _readings(self._cells(index), self._row_scales(index), letters)
        if zero_is_absent:
            readings = [ParsedMark() if each.mark and each.mark.high == 0 else each for each in readings]
        return on_one_scale(readings, maximum or self.stated_maximum(index), minimum)

    def mark_columns(self) -> list[MarkColumn]:
        """Every column that could be an exam. One of words may be, once the teacher gives their values."""
        columns: list[MarkColumn] = []
        for index, header in enumerate(self.table.header):
            if read_heading(header).has_marks and not (index in self.identity_columns or field_of(header)):
                columns += filter(None, [self.describe(index)])
        return columns

    def describe(self, index: int) -> MarkColumn | None:
        """Summarise a column. None if the column holds no marks."""
        # Marks repeat, so each is read once.
        counts = Counter(zip_longest(self._cells(index), self._row_scales(index)))
        cells, stated = [cell for cell, _ in counts], self.stated_maximum(index)
        readings = _readings(cells, [scale for _, scale in counts])
        own = {each.mark.out_of for each in readings if each.mark}
        scaled = zip(on_one_scale(readings, stated), counts.values(), strict=True)
        marks = [(each.mark.high, count) for each, count in scaled if each.mark]
        highest, marked = max((high for high, _ in marks), default=0.0), sum(count for _, count in marks)
        is_words = any(each.problem for each in readings) and len(set(cells)) <= 12
        if not (marks or is_words) or highest >= 1e6:  # Moodle ends each row with a Unix time.
            return None
        out_of = stated or (own.pop() if len(own) == 1 else None)
        header = self.table.header[index]
        heading = read_heading(header)
        title = heading.title if heading.holds is ColumnKind.POINTS else header
        return MarkColumn(header, title, marked, highest, out_of or usual_maximum(highest), out_of)

    def _cells(self, index: int) -> list[Cell]:
        return [row.cells[index] for row in self.rows]

    def _row_scales(self, index: int) -> list[float | None]:
        at = self._scale_columns.get(index)
        readings = [] if at is None else read_marks(self._cells(at))
        return [mark.high if mark and mark.high > 0 else None for mark, _ in readings]

    @cached_property
    def _scale_columns(self) -> dict[int, int]:
        """For each column of marks that has one, the column that says what it is out of."""
        headings = list(map(read_heading, self.table.header))
        scales = {
            each.title or at - 1: at for at, each in enumerate(headings) if each.holds is ColumnKind.SCALE
        }
        return {
            index: at
            for index, (header, heading) in enumerate(zip(self.table.header, headings, strict=True))
            if heading.holds is ColumnKind.POINTS
            and (at := scales.get(header) or scales.get(heading.title) or scales.get(index))
        }


def _readings(
    cells: Sequence[Cell], scales: Sequence[float | None], letters: Mapping[str, float] | None = None
) -> list[ParsedMark]:
    readings = read_marks(cells, letters)
    if len(set(filter(None, scales))) < 2:
        return readings
    # A total leaves out what a student was excused from, so each has a scale of their own.
    return [
        ParsedMark(each.mark._replace(out_of=scale)) if each.mark and not each.mark.out_of else each
        for each, scale in zip(readings, scales, strict=True)
    ]


def read_gradebook(
    name: str,
    data: bytes | Workbook,
    legacy_encoding: str = DEFAULT_LEGACY_ENCODING,
    sheet: str | None = None,
) -> GradebookExport:
    table = read_table(name, data, legacy_encoding, sheet)
    columns = _identity_columns(table)
    canvas_id = _canvas_id_column(table)
    names = {index for field in (Field.NAME, Field.GIVEN, Field.FAMILY) for index in columns.get(field, [])}
    people, rows, nameless, scales = list[ListedPerson](), list[Row](), list[Row](), None
    everyone = [_person(row, columns, canvas_id) for row in table.rows]
    # Where students have a full name or an id, a bare "Max" is none. Nor are words among numeric ids.
    others = [each for each in everyone[1:200] if fold(each.label) not in SHORT_SCALES]
    in_full = _most(len(words(" ".join(each[:5]))) > 1 for each in others)
    named = [each for each in everyone if each.name] or everyone
    numbered = _most(_is_numeric_id(each.number) for each in named[:200])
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
            or (0 not in names and row.line >= table.rows[-6:][0].line and is_statistic(row.text(0)))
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
    return GradebookExport(table, people, rows, nameless, identity, scales)


def on_one_scale(
    readings: Sequence[ParsedMark], maximum: float | None, minimum: float = 0.0
) -> list[ParsedMark]:
    """Put a column's marks on one scale.

    Without a known scale, marks stay as written, and 85% beside 7.5 is a problem.
    """
    if maximum is not None:
        return [ParsedMark(each.mark.on_scale(maximum, minimum)) if each.mark else each for each in readings]
    marks = [each.mark for each in readings if each.mark]
    plain = [mark.high for mark in marks if mark.out_of is None and mark.high]
    scales = {mark.out_of for mark in marks if mark.out_of} | (
        {usual_maximum(max(plain))} if plain else set()
    )
    mixed = ParsedMark(problem=msg("This column mixes scales. Say what the exam is marked out of."))
    return [
        each
        if not each.mark or not each.mark.out_of
        else (mixed if len(scales) > 1 else ParsedMark(MarkInterval(each.mark.low, each.mark.high)))
        for each in readings
    ]


def usual_maximum(highest: float) -> float:
    return float(next((scale for scale in USUAL_SCALES if highest <= scale), highest))


def _refuse_rounded_ids(name: str, nameless: list[Row], columns: list[int]) -> None:
    if any(ROUNDED_ID.fullmatch(row.text(index)) for row in nameless for index in columns):
        raise UserError(
            "%(file)s has ids that a spreadsheet rounded, as in 2.02E+11. Save the original as XLSX or ODS.",
            file=name,
        )


def _most(answers: Iterable[object]) -> bool:
    counts = Counter(map(bool, answers))
    return counts[True] > counts[False]


def _is_numeric_id(text: str) -> bool:
    return 2 * sum(map(str.isdigit, text)) > len(text)


def _is_prose(text: str) -> bool:
    is_phrase = " " in text and any(len(word) > 2 and word.isalpha() for word in words(text))
    return is_phrase or (bool(text) and not any(map(str.isdigit, text)))


def _is_summary(row: Row, label: str, table: Sheet) -> bool:
    """A line of averages, a heading or a footnote. Max and Min are also names, so count only at the end."""
    last_rows = table.rows[-6:]
    near_the_end = row.line >= last_rows[0].line
    has_values = len(row.cells) - row.cells.count("") > 1
    if has_values and fold(label) in ("max", "min", "maximo"):
        others = [other.text(0) for other in last_rows if other is not row]
        return near_the_end and any(is_statistic(text) or fold(text) in ("max", "min") for text in others)
    if has_values:
        return is_statistic(label)
    is_heading = field_of(label.rpartition(" ")[0]) is Field.SECTION
    is_footnote = near_the_end and (bool(FOOTNOTE.search(label[:200])) or len(words(label)) > 6)
    return is_heading or is_footnote or is_statistic(label)


def _canvas_id_column(table: Sheet) -> int | None:
    """In Canvas's export, ID is Canvas's own user id. In a teacher's sheet it is the student's number."""
    header = [fold(title) for title in table.header]
    has_points = any(fold(cell) in SCALES for row in table.rows[:3] for cell in map(str, row.cells[:3]))
    is_canvas = any("sis" in words(title) for title in table.header[:8]) or (
        has_points and "section" in header
    )
    return header.index("id") if is_canvas and "id" in header else None


def _identity_columns(table: Sheet) -> dict[Field, list[int]]:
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


def _person(row: Row, columns: dict[Field, list[int]], canvas_id: int | None) -> ListedPerson:
    def texts(field: Field) -> list[str]:
        if field not in columns:
            return []
        own = [row.text(index) for index in columns[field] if index != canvas_id]
        # Brightspace puts # before ids and logins, so that a spreadsheet keeps them as text.
        return [plain for text in own if (plain := text.removeprefix("#"))]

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
    return ListedPerson(
        name=unicodedata.normalize("NFC", " ".join([*given, *whole, *family])),
        email=first(Field.EMAIL),
        # Of a row counter "ID" and a "Student number", the longer is the real one.
        number=max((text for text in numbers if text != "-"), key=len, default=""),
        login=first(Field.LOGIN),
        lms_id="" if canvas_id is None else row.text(canvas_id),
        section=first(Field.SECTION),
    )
