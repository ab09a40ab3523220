"""CSV for people to open in a spreadsheet. Every export goes through here."""

import csv
import io
import math
import re
from collections.abc import Iterable, Sequence
from datetime import date
from typing import TextIO

# A spreadsheet would run these as a formula.
FORMULA = re.compile(r"\s*[-=+@＝＋－＠]|[\t\r]")


def write_csv(stream: TextIO, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write numbers as numbers, None as a blank, and text so that it stays text."""
    writer = csv.writer(stream, lineterminator="\n")
    # Where the list separator is a semicolon or a tab, a spreadsheet starts a new cell at an unquoted one.
    quoting_writer = csv.writer(stream, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    for row in (header, *rows):
        cells = [_cell(value) for value in row]
        risky = any(isinstance(cell, str) and re.search("[;\t\r]", cell) for cell in cells)
        (quoting_writer if risky else writer).writerow(cells)


def csv_bytes(header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    """A file to download. Its byte-order mark makes Excel read accents as UTF-8."""
    stream = io.StringIO()
    write_csv(stream, header, rows)
    return stream.getvalue().encode("utf-8-sig", errors="replace")


def _cell(value: object) -> object:
    if value is None or (isinstance(value, float) and not math.isfinite(value)):
        return ""
    if isinstance(value, int | float):
        return float(value) if isinstance(value, float) else value
    text = value.isoformat() if isinstance(value, date) else str(value)
    return f"'{text}" if FORMULA.match(text) else text
