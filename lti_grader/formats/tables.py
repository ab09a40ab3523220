"""A sheet as people save it, read into a header and rows: CSV, TSV, XLSX, XLS or ODS."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice, zip_longest
from typing import NamedTuple

from lti_grader.errors import UserError
from lti_grader.formats import limits
from lti_grader.formats.headers import EMAIL, Field, field_of, fold
from lti_grader.formats.marks import read_marks
from lti_grader.formats.text import DEFAULT_LEGACY_ENCODING, decode, normalise
from lti_grader.formats.workbooks import Cell, Workbook, is_workbook, read_workbook

SEPARATORS = "\t;|,:"
HEADER_SEARCH_ROWS = 50
SEPARATOR_HINT = re.compile(r'"?sep=(.)"?[,;\t]*\n', re.IGNORECASE)
# A separator inside a cell is prose if a space follows, and a decimal comma between digits.
UNSPLIT = re.compile(r'\t|[;|](?! )|(?<!\d),(?! )|,(?![ \d])|,.*,\d|[,;|] ?"|"$')
AS_TEXT = re.compile(r"""="(.*)"|'([-=+@\t\d].*)""", re.DOTALL)


class Row(NamedTuple):
    line: int
    cells: list[Cell]

    def text(self, column: int) -> str:
        return cell_text(self.cells[column])


@dataclass(frozen=True)
class Sheet:
    name: str
    header: list[str]
    """Unique and never blank."""
    rows: list[Row]
    """None is empty, and each is as long as the header."""
    sheet: str = ""
    sheets: tuple[str, ...] = ()

    def find(self, wanted: str) -> int | None:
        """The column of that name, ignoring case, accents and punctuation if only one is like it."""
        if wanted in self.header:
            return self.header.index(wanted)
        alike = [index for index, title in enumerate(self.header) if fold(title) == fold(wanted)]
        return alike[0] if len(alike) == 1 else None

    def column(self, wanted: str) -> int:
        if (index := self.find(wanted)) is None:
            raise UserError(
                "%(file)s has no column “%(column)s”. Its columns are: %(columns)s.",
                file=self.name,
                column=wanted,
                columns=", ".join(self.header[:60]),
            )
        return index


def cell_text(cell: Cell) -> str:
    """A cell's value as text. A workbook holds the id 7 as 7.0."""
    return cell if isinstance(cell, str) else f"{cell:.15g}"


def load_table(name: str, data: bytes) -> bytes | Workbook:
    """The slow part of reading a table: a workbook's cells. Text stays as it is."""
    if len(data) > limits.TABLE_BYTES:
        raise UserError(
            "%(file)s is larger than %(limit)s MB.", file=name, limit=limits.TABLE_BYTES // limits.MB
        )
    return read_workbook(data) if is_workbook(data) else data


def read_table(
    name: str,
    data: bytes | Workbook,
    legacy_encoding: str = DEFAULT_LEGACY_ENCODING,
    sheet: str | None = None,
) -> Sheet:
    """Read the sheet of that name, or else the first that lists students."""
    data = load_table(name, data) if isinstance(data, bytes) else data
    if isinstance(data, bytes):
        return _table(name, _tidy(name, _text_rows(name, data, legacy_encoding)))

    sheets = {
        title: rows
        for title, cells in data.sheets().items()
        if (rows := _tidy(name, (Row(line, row) for line, row in enumerate(cells, 1))))
    }
    if sheet and sheet not in sheets:
        raise UserError(
            "%(file)s has no sheet “%(sheet)s”. Its sheets are: %(sheets)s.",
            file=name,
            sheet=sheet,
            sheets=", ".join(sheets),
        )
    of_students = [title for title, rows in sheets.items() if _known_header(rows) is not None]
    chosen = sheet or next(iter(of_students or sheets), "")
    return _table(name, sheets.get(chosen, []), chosen, tuple(sheets))


def _text_rows(name: str, data: bytes, legacy_encoding: str) -> Iterator[Row]:
    text = decode(data, legacy_encoding)
    if text is None:
        raise UserError(
            "%(file)s is not a table, or its encoding is unknown. Save it as CSV UTF-8, XLSX or ODS.",
            file=name,
        )
    if text.startswith("%PDF-") or text.lstrip()[:1] == "<":
        raise UserError("%(file)s is not a table. Save it as CSV, XLSX or ODS.", file=name)
    text = normalise(text)
    if hint := SEPARATOR_HINT.match(text):
        separator, text = hint[1], text[hint.end() - 1 :]
    else:
        separator = max(SEPARATORS, key=lambda candidate: _clean_cells(text[:50_000], candidate))
    if separator not in SEPARATORS:
        raise UserError("%(file)s is not a table. Save it as CSV, XLSX or ODS.", file=name)

    # A quote that is never closed would swallow the students below it, and this last line with them.
    reader = csv.reader(io.StringIO(f"{text}\n\0"), delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if cells == ["\0"]:
                return
            if cells and cells[-1].endswith("\0"):
                break
            yield Row(line, list(cells))
            line = reader.line_num + 1
    except csv.Error:
        pass
    raise UserError(
        "%(file)s, line %(line)s: a quotation mark is never closed, or a cell is too long.",
        file=name,
        line=line,
    )


def _clean_cells(sample: str, separator: str) -> int:
    """How well a separator splits the text. Unlike csv.Sniffer, this is not misled by a title or by 7,5."""
    rows = csv.reader(io.StringIO(sample), delimiter=separator, skipinitialspace=True)
    split = [row for row in islice(rows, 200) if len(row) > 1]
    clean = sum(not UNSPLIT.search(cell[:200]) for row in split for cell in row)
    headers = max((sum(field_of(cell) is not None for cell in row[:20]) for row in split[:20]), default=0)
    if separator == ":" and headers < 2:  # Moodle offers it. Elsewhere it is in titles and times.
        return 0
    return clean + (len(split) if headers else 0)


def _tidy(name: str, rows: Iterator[Row]) -> list[Row]:
    kept: list[Row] = []
    tidy = lru_cache(maxsize=65536)(_tidy_cell)  # Marks repeat.
    for line, raw in rows:
        cells = list(map(tidy, raw))
        while cells and cells[-1] == "":
            cells.pop()
        if cells:
            kept.append(Row(line, cells))
        if len(kept) > limits.TABLE_ROWS or len(cells) > limits.TABLE_COLUMNS:
            raise _too_large(name)
    return kept


def _too_large(name: str) -> UserError:
    return UserError(
        "%(file)s has more than %(rows)s rows, %(columns)s columns or %(cells)s cells.",
        file=name,
        rows=limits.TABLE_ROWS,
        columns=limits.TABLE_COLUMNS,
        cells=limits.TABLE_CELLS,
    )


def _tidy_cell(cell: Cell) -> Cell:
    if not isinstance(cell, str):
        return cell
    text = " ".join(cell.replace("\u200b", "").replace("\ufeff", "").replace("\0", "").split())
    # ="007" and '007 are how people and exports keep a cell as text.
    if protected := AS_TEXT.fullmatch(text):
        return protected[1] or protected[2] or ""
    return text


def _filled(row: Row) -> int:
    return len(row.cells) - row.cells.count("")


def _first_filled(cells: list[Cell]) -> int:
    return next(column for column, cell in enumerate(cells) if cell != "")


def _names_students(cell: Cell) -> bool:
    return isinstance(cell, str) and field_of(cell) not in (None, Field.OTHER, Field.SECTION)


def _known_header(rows: Sequence[Row]) -> int | None:
    """The fullest of the first rows that name a student's column."""

    def is_title(row: Row, titles: list[Cell]) -> bool:
        has_address = any(EMAIL.fullmatch(str(cell)[:200]) for cell in row.cells)
        return has_address or all(str(cell).endswith(":") for cell in titles)

    ranks = {
        index: (not is_title(row, titles), _filled(row))
        for index, row in enumerate(rows[:HEADER_SEARCH_ROWS])
        if (titles := list(filter(_names_students, row.cells)))
    }
    return max(ranks, key=ranks.__getitem__, default=None)


def _header_index(rows: Sequence[Row]) -> int:
    top = rows[:HEADER_SEARCH_ROWS]
    fullest = max(map(_filled, top))
    # A header may leave its first cell, and a few others, blank.
    enough = min(fullest, max(2, 0.6 * fullest))
    by_shape = next((index for index, row in enumerate(top) if _filled(row) >= enough), 0)
    known = _known_header(rows)
    if known is not None and (_filled(rows[known]) > 1 or fullest <= 2):
        return known
    # Over two columns, such a header is as empty as a title.
    if by_shape and rows[by_shape - 1].cells[0] == "" and rows[by_shape].text(-1)[:1].isdigit():
        return by_shape - 1
    return by_shape


def _continues_header(upper: list[Cell], lower: list[Cell]) -> bool:
    """Under titles that are merged across, words name the columns. Those merged downwards leave a gap."""
    pairs = list(zip_longest(upper, lower, fillvalue=""))
    start = _first_filled(lower)
    return (
        start > 0
        and any(title == "" and below != "" for title, below in pairs[start : start + 2])
        and not any(_names_students(title) and below != "" for title, below in pairs)
        and all(cell_text(cell)[:1].isalpha() for cell in lower if cell != "")
    )


def _table(name: str, rows: list[Row], sheet: str = "", sheets: tuple[str, ...] = ()) -> Sheet:
    if not rows:
        raise UserError("%(file)s is empty.", file=name)
    if margin := min(_first_filled(row.cells) for row in rows):
        rows = [Row(line, cells[margin:]) for line, cells in rows]
    at = _header_index(rows)
    titles, below = rows[at].cells, rows[at + 1 :]
    above = rows[at - 1].cells if at and _filled(rows[at - 1]) > 1 else []
    titled = len(titles)
    if below and _continues_header(titles, below[0].cells):
        above, titles = titles, below.pop(0).cells
        titled = max(titled, len(titles))
    body = [row for row in below if row.cells != rows[at].cells and not _is_remark(row, titled)]
    width = max([titled, *(len(row.cells) for row in body)])
    if width * len(body) > limits.TABLE_CELLS:
        raise _too_large(name)
    _refuse_unclear_header(name, rows[at], [*rows[:at][:-1], *body])
    if not sheets:
        _refuse_split_numbers(name, body, titled)
    header = _unique([_title(titles, above, column) for column in range(width)])
    padded = [Row(line, cells + [""] * (width - len(cells))) for line, cells in body]
    _refuse_side_by_side(name, rows[at], padded)
    return Sheet(name, header, padded, sheet, sheets)


def _is_remark(row: Row, width: int) -> bool:
    is_rule = not any(fold(cell_text(cell)) for cell in row.cells)
    return is_rule or (len(row.cells) < max(width, 2) and row.text(0).startswith("# "))


def _refuse_unclear_header(name: str, header: Row, others: list[Row]) -> None:
    """Refuse a sheet with no header, or two.

    With no header the first student would be lost. Under a second one, marks would change columns.
    """
    known = {cell for cell in header.cells if _names_students(cell)}
    if not known and _is_a_students_row(header):
        raise UserError(
            "%(file)s has no header. Add a first row that names the columns, and call the students' column "
            "Name, Email or ID.",
            file=name,
        )
    titles = set(header.cells) - {""}
    for row in others:
        if not known.isdisjoint(row.cells) and len(titles.intersection(row.cells)) > 1:
            raise UserError(
                "%(file)s, line %(line)s starts a second table with other columns. Give it its own sheet.",
                file=name,
                line=max(row.line, header.line),
            )


def _is_a_students_row(row: Row) -> bool:
    """It holds an address, or a mark or an absence. Above a blank corner, numbers are columns' titles."""
    filled = [cell for cell in row.cells if cell != ""]
    are_marks = [not reading.problem for reading in read_marks(filled)]
    has_address = any(EMAIL.fullmatch(cell_text(cell)[:200]) for cell in filled)
    return has_address or (any(are_marks) and not (row.cells[0] == "" and all(are_marks)))


def _refuse_side_by_side(name: str, header: Row, body: list[Row]) -> None:
    """The students of the second list would be lost. A wide sheet may repeat its own names at the end."""
    titles = header.cells
    for column, title in enumerate(titles):
        first = titles.index(title)
        is_again = column > first + 1 and _names_students(title)
        if is_again and any(row.cells[column] not in ("", row.cells[first]) for row in body):
            raise UserError(
                "%(file)s has two columns called “%(column)s”. List all the students in one, and rename "
                "or remove the other.",
                file=name,
                column=title,
            )


def _refuse_split_numbers(name: str, rows: list[Row], width: int) -> None:
    """An unquoted 7,5 in a comma-separated file shifts every mark after it. Notes at the side have words."""
    for row in rows:
        beyond = next((cell_text(cell) for cell in row.cells[width:] if cell != ""), "")
        if re.fullmatch(r"[-\d.% ]+", beyond):
            raise UserError(
                "%(file)s, line %(line)s has more cells than the header. "
                "Put quotes around names and numbers that hold a comma, or give the column a title.",
                file=name,
                line=row.line,
            )


def _title(titles: list[Cell], above: list[Cell], column: int) -> str:
    """A header of two rows has some titles in the upper one, merged downwards or across repeated ones."""
    if column < len(titles) and titles[column] != "" and titles.count(titles[column]) > 1:
        group = next((cell for cell in reversed(above[: column + 1]) if cell != ""), "")
        return f"{cell_text(group)} {cell_text(titles[column])}".lstrip()
    for row in (titles, above):
        if column < len(row) and row[column] != "":
            return cell_text(row[column])
    return f"Column {column + 1}"


def _unique(titles: list[str]) -> list[str]:
    """Marks that share a title are all numbered, so that asking for it never picks one by chance."""
    counts, seen = Counter(titles), Counter[str]()
    unique = []
    for title in titles:
        seen[title] += 1
        is_plain = counts[title] == 1 or (seen[title] == 1 and field_of(title))
        unique.append(title if is_plain else f"{title} [{seen[title]}]")
    return unique
