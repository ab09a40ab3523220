"""What a workbook shows in a cell that calamine does not report: a per cent sign, or a formula's failure."""

import io
import re
from collections.abc import Collection, Iterator
from functools import cache
from itertools import product
from typing import IO, NamedTuple
from xml.etree import ElementTree as Xml
from zipfile import ZipFile

PERCENT = "%"
LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[[^]]*\]')
FORMULA_TAG = re.compile(rb"f[\s>/](?<=[<:]f.)", re.DOTALL)
XLSX_PERCENT_FORMATS = {"9": "0%", "10": "0.00%"}


class DisplayedNumber(NamedTuple):
    sheet: str
    row: int
    column: int
    text: str
    """``PERCENT`` for a number shown as a percentage. Otherwise, what stands in for the missing value."""


def shown_cells(data: bytes) -> Iterator[DisplayedNumber]:
    if not data.startswith(b"PK"):
        return _xls(data)
    parts = ZipFile(io.BytesIO(data))
    return _ods(parts) if "content.xml" in parts.namelist() else _xlsx(parts)


def _is_percent(number_format: str) -> bool:
    """With the sign in quotes, the cell holds 85 and not 0.85."""
    return "%" in LITERAL.sub("", number_format)


def _xls(data: bytes) -> Iterator[DisplayedNumber]:
    import xlrd

    book = xlrd.open_workbook(file_contents=data, formatting_info=True, logfile=io.StringIO())
    codes = {key: each.format_str or "" for key, each in book.format_map.items()}
    percent = [_is_percent(codes.get(style.format_key, "")) for style in book.xf_list]
    for sheet in book.sheets():
        for row, column in product(range(sheet.nrows), range(sheet.ncols)):
            if percent[sheet.cell_xf_index(row, column)]:
                yield DisplayedNumber(sheet.name, row, column, PERCENT)


def _xlsx(parts: ZipFile) -> Iterator[DisplayedNumber]:
    paths = {path.lower().replace("\\", "/"): path for path in parts.namelist()}

    def part(name: str) -> bytes:
        path = paths.get(f"xl/{name.lower().lstrip('/').removeprefix('xl/')}")
        return parts.read(path) if path else b"<missing/>"

    styles = Xml.fromstring(part("styles.xml"))
    own = styles.iterfind("{*}numFmts/*")
    codes = XLSX_PERCENT_FORMATS | {each.get("numFmtId", ""): each.get("formatCode", "") for each in own}
    percent = {
        str(index)
        for index, style in enumerate(styles.iterfind("{*}cellXfs/*"))
        if _is_percent(codes.get(style.get("numFmtId", ""), ""))
    }
    relations = Xml.fromstring(part("_rels/workbook.xml.rels"))
    targets = {each.get("Id"): each.get("Target", "") for each in relations}
    for sheet in Xml.fromstring(part("workbook.xml")).iterfind("{*}sheets/*"):
        name, line, xml = sheet.get("name", ""), 0, part(targets[_attributes(sheet)["id"]])
        if not percent and not FORMULA_TAG.search(xml):
            continue
        for row in _stream(io.BytesIO(_plain_cells(percent).sub(b"", xml)), "}row"):
            line, column = int(row.get("r", line + 1)), 0
            formula_tag, value_tag = (row.tag.removesuffix("row") + tag for tag in "fv")
            for cell in row:
                column = _column_number(cell.get("r", "").rstrip("0123456789")) or column + 1
                formula = cell.findtext(formula_tag)
                if formula is not None and not cell.findtext(value_tag) and cell.get("t") != "str":
                    yield DisplayedNumber(name, line - 1, column - 1, f"={formula}")
                elif cell.get("s", "0") in percent:
                    yield DisplayedNumber(name, line - 1, column - 1, PERCENT)


def _plain_cells(percent: Collection[str]) -> re.Pattern[bytes]:
    """Runs of cells, as spreadsheets write them, that have a value and no per cent sign.

    Parsing them would take most of the time. Each cell after a run states its own place.
    """
    style = rf'(?: s="(?!(?:{"|".join(percent)})")\d++")' + ("" if "0" in percent else "?+")
    formula = r"(?:<f[^<>/]*+(?:/>|>[^<]*+</f>))?+"
    rest = rf'[A-Z]++\d++"{style}(?: t="\w++")?+(?:/>|>{formula}<v>[^<]++</v></c>)(?=<c r=|</row>)'
    return re.compile(rf'<c r="{rest}(?:<c r="{rest})*+'.encode())


@cache
def _column_number(letters: str) -> int:
    return sum((ord(letter) - ord("A") + 1) * 26**place for place, letter in enumerate(letters.upper()[::-1]))


def _ods(parts: ZipFile) -> Iterator[DisplayedNumber]:
    rows, found = range(0), list[tuple[int, int, str]]()
    for element in _stream(parts.open("content.xml"), "}table-row", "}table"):
        if element.tag.endswith("}table"):
            name = _attributes(element).get("name", "")
            yield from (DisplayedNumber(name, *each) for each in found)
            rows, found = range(0), []
            continue
        rows, columns = _following(rows, element, "number-rows-repeated"), range(0)
        for cell in element:
            columns = _following(columns, cell, "number-columns-repeated")
            kinds = {value for key, value in cell.items() if key.endswith("}value-type")}
            if kinds & {"percentage", "error"}:
                text = (cell.findtext("{*}p") or "#ERROR") if "error" in kinds else PERCENT
                found += [(row, column, text) for row, column in product(rows, columns)]


def _following(previous: range, element: Xml.Element, repeats: str) -> range:
    return range(previous.stop, previous.stop + int(_attributes(element).get(repeats, 1)))


def _attributes(element: Xml.Element) -> dict[str, str]:
    return {key.rpartition("}")[2]: value for key, value in element.items()}


def _stream(xml: IO[bytes], *tag_ends: str) -> Iterator[Xml.Element]:
    """Each of these elements, emptied once it is read: a large sheet's whole tree takes gigabytes."""
    for _, element in Xml.iterparse(xml):
        if element.tag.endswith(tag_ends):
            yield element
            element.clear()
