"""XLSX, XLS and ODS, read by calamine in a process of its own.

calamine lays a sheet out as a full rectangle, so one stray cell in the far corner asks for hundreds of
gigabytes, and a failed allocation aborts the process. A child with a memory limit takes that fall.
"""

import contextlib
import gc
import io
import subprocess
import sys
from typing import Any, NamedTuple

from pydantic_core import from_json, to_json

from lti_grader.errors import UserError
from lti_grader.formats import limits
from lti_grader.formats.cell_formats import PERCENT, shown_cells

Cell = str | float
SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
TOO_LARGE = 3


def is_workbook(data: bytes) -> bool:
    return data.startswith(SIGNATURES)


class Workbook(NamedTuple):
    """A workbook that has been read, in a form that can be kept: reading a large one takes seconds."""

    json: bytes

    def sheets(self) -> dict[str, list[list[Cell]]]:
        """The cells of each visible sheet, by the sheet's name."""
        return from_json(self.json)


def read_workbook(data: bytes) -> Workbook:
    try:
        child = subprocess.run(
            [sys.executable, "-P", "-m", __name__],
            input=data,
            capture_output=True,
            timeout=limits.WORKBOOK_SECONDS,
            check=False,
        )
        status = child.returncode
    except subprocess.TimeoutExpired:
        status = TOO_LARGE
    if status == 0:
        return Workbook(child.stdout)
    if status == TOO_LARGE or status < 0:
        raise UserError(
            "This workbook is damaged or too large. Copy the marks to a new sheet, or save them as CSV."
        )
    raise UserError(
        "This file is not a workbook, or is damaged, too large or has a password. Save the marks as CSV."
    )


def _plain(value: Any) -> Cell:
    if type(value) in (float, str):
        return value
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    return float(value) if is_number else str(getattr(value, "value", value))


def _show(sheets: dict[str, list[list[Cell]]], data: bytes) -> None:
    """Make each cell what the teacher sees in it: 85%, and not 0.85."""
    for name, line, column, text in shown_cells(data):
        rows = sheets.get(name, [])
        if line >= len(rows) or (text == PERCENT and column >= len(rows[line])):
            continue
        row = rows[line]
        row += [""] * (column + 1 - len(row))
        if text != PERCENT:
            row[column] = text
        elif isinstance(value := row[column], float):
            row[column] = f"{value * 100:.12g}%"


def _values(data: bytes) -> dict[str, list[list[Cell]]]:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
    sheets: dict[str, list[list[Any]]] = {}
    cells = 0
    for about in workbook.sheets_metadata:
        if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible:
            sheet = workbook.get_sheet_by_name(about.name, load_merged_cells=False)
            last_row, last_column = sheet.end or (0, 0)
            cells += (last_row + 1) * (last_column + 1)
            if cells > limits.TABLE_CELLS:
                sys.exit(TOO_LARGE)
            rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
            sheets[about.name] = [
                row if {float, str}.issuperset(map(type, row)) else list(map(_plain, row)) for row in rows
            ]
    return sheets


def _convert() -> None:
    with contextlib.suppress(ImportError, ValueError, OSError):  # Windows and macOS have no such limit.
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_AS, (limits.WORKBOOK_MEMORY_BYTES,) * 2)
    gc.disable()  # It would walk every cell again and again, and this process ends at once.
    data = sys.stdin.buffer.read()
    sheets = _values(data)
    _show(sheets, data)
    sys.stdout.buffer.write(to_json(sheets))


if __name__ == "__main__":
    _convert()
