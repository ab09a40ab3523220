"""What a workbook shows in a cell that calamine does not report: a per cent sign, or a formula's failure."""

import io
import re
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple
from xml.etree import ElementTree as Xml
from zipfile import ZipFile

PERCENT = "%"
LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[[^]]*\]')
XLSX_PERCENT_FORMATS = {"9": "0%", "10": "0.00%"}


class Shown(NamedTuple):
    sheet: str
    row: int
    column: int
    text: str
    """``PERCENT`` for a number shown as a percentage. Otherwise, what stands in for the missing value."""


def shown_cells(data: bytes) -> Iterator[Shown]:
    if not data.startswith(b"PK"):
        return _xls(data)
    parts = ZipFile(io.BytesIO(data))
    return _ods(parts) if "content.xml" in parts.namelist() else _xlsx(parts)


def _is_percent(number_format: str) -> bool:
    """With the sign in quotes, the cell holds 85 and not 0.85."""
    return "%" in LITERAL.sub("", number_format)


def _xls(data: bytes) -> Iterator[Shown]:
    import xlrd

    book = xlrd.open_workbook(file_contents=data, formatting_info=True, logfile=io.StringIO())
    codes = {key: each.format_str or "" for key, each in book.format_map.items()}
    percent = [_is_percent(codes.get(style.format_key, "")) for style in book.xf_list]
    for sheet in book.sheets():
        for row, column in product(range(sheet.nrows), range(sheet.ncols)):
            if percent[sheet.cell_xf_index(row, column)]:
                yield Shown(sheet.name, row, column, PERCENT)


def _xlsx(parts: ZipFile) -> Iterator[Shown]:
    paths = {path.lower().replace("\\", "/"): path for path in parts.namelist()}

    def part(name: str) -> Xml.Element:
        path = paths.get(f"xl/{name.lower().lstrip('/').removeprefix('xl/')}")
        return _parse(parts, path) if path else Xml.Element("missing")

    styles = part("styles.xml")
    own = styles.iterfind("{*}numFmts/*")
    codes = XLSX_PERCENT_FORMATS | {each.get("numFmtId", ""): each.get("formatCode", "") for each in own}
    percent = {
        str(index)
        for index, style in enumerate(styles.iterfind("{*}cellXfs/*"))
        if _is_percent(codes.get(style.get("numFmtId", ""), ""))
    }
    targets = {each.get("Id"): each.get("Target", "") for each in part("_rels/workbook.xml.rels")}
    for sheet in part("workbook.xml").iterfind("{*}sheets/*"):
        name, line = sheet.get("name", ""), 0
        for row in part(targets[_attributes(sheet)["id"]]).iterfind("{*}sheetData/*"):
            line, column = int(row.get("r", line + 1)), 0
            for cell in row:
                column = _column_number(cell.get("r", "")) or column + 1
                formula = cell.findtext("{*}f")
                if formula is not None and not cell.findtext("{*}v") and cell.get("t") != "str":
                    yield Shown(name, line - 1, column - 1, f"={formula}")
                elif cell.get("s", "0") in percent:
                    yield Shown(name, line - 1, column - 1, PERCENT)


def _column_number(reference: str) -> int:
    letters = reference.upper().rstrip("0123456789")
    return sum((ord(letter) - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))


def _ods(parts: ZipFile) -> Iterator[Shown]:
    for sheet in _parse(parts, "content.xml").iterfind(".//{*}spreadsheet/{*}table"):
        name, rows = _attributes(sheet)["name"], range(0)
        for row in sheet.iterfind(".//{*}table-row"):
            rows, columns = _following(rows, row, "number-rows-repeated"), range(0)
            for cell in row:
                columns = _following(columns, cell, "number-columns-repeated")
                kinds = {value for key, value in cell.items() if key.endswith("}value-type")}
                if kinds & {"percentage", "error"}:
                    text = (cell.findtext("{*}p") or "#ERROR") if "error" in kinds else PERCENT
                    yield from (Shown(name, *place, text) for place in product(rows, columns))


def _following(previous: range, element: Xml.Element, repeats: str) -> range:
    return range(previous.stop, previous.stop + int(_attributes(element).get(repeats, 1)))


def _attributes(element: Xml.Element) -> dict[str, str]:
    return {key.rpartition("}")[2]: value for key, value in element.items()}


def _parse(parts: ZipFile, path: str) -> Xml.Element:
    return Xml.parse(parts.open(path)).getroot()
