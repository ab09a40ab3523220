"""The Python program inside a Jupyter notebook: its code cells, without outputs, prose or magics."""

import json
import re
from collections.abc import Iterator
from typing import Any

from lti_grader.errors import UserError
from lti_grader.formats.text import normalise

# These cell magics run their cell as Python. Any other makes it shell, HTML, SQL and so on.
PYTHON_CELL_MAGICS = {"time", "timeit", "capture", "prun", "debug", "python", "python3"}

CELL_MAGIC = re.compile(r"\s*%%(\w+)")
MAGIC = re.compile(
    r"""[ \t]*+(?:
        [%!?]                                      # %matplotlib, !pip, ?len
      | [\w.]++\?\??[ \t]*+$                       # len?
      | [\w, ]++=[ \t]*+[%!]                       # files = !ls
      | (?:pip3?|conda)[ ]+(?:un)?install[ ]       # IPython lets the % be left out
    )""",
    re.VERBOSE,
)
# Alone in a cell, these need no % either.
SHELL_CELL = re.compile(r"""(?:cd|ls|mkdir) ++[-\w./~\\:'"]++\s*+""")
TIMED_ASSIGNMENT = re.compile(r"([ \t]*+)%time[ \t]++([\w, ]++=.*)")
LOGICAL_LINE_PART = re.compile(
    r"""\#[^\n]*
      | \"\"\"(?:[^\\"]++|\\.|"(?!""))*+(?:\"\"\")?
      | '''(?:[^\\']++|\\.|'(?!''))*+(?:''')?
      | "(?:[^\\"\n]++|\\.)*+"?
      | '(?:[^\\'\n]++|\\.)*+'?
      | \\\n
      | [][(){}\n]""",
    re.VERBOSE | re.DOTALL,
)


def notebook_source(text: str) -> str:
    try:
        notebook = json.loads(text)
        language = str(_metadata(notebook, "kernelspec").get("language") or "python")
        cells = [_cell_source(cell) for cell in _cells(notebook) if cell["cell_type"] == "code"]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise UserError(
            "This notebook is damaged. Open it in Jupyter, save it and hand it in again."
        ) from error
    if not language.lower().startswith("python"):
        raise UserError("This notebook is in %(language)s, not Python.", language=normalise(language[:40]))
    return "".join(f"{line}\n" for cell in cells for line in _python_lines(cell))


def _metadata(notebook: Any, key: str) -> Any:
    return (notebook.get("metadata") or {}).get(key) or {}


def _cells(notebook: Any) -> list[Any]:
    if "worksheets" in notebook:  # Format 3
        return [cell for sheet in notebook["worksheets"] for cell in sheet["cells"]]
    return notebook["cells"]


def _cell_source(cell: Any) -> str:
    """IPython takes the first line's indentation off the whole cell, so such a cell runs."""
    lines = normalise("".join(cell.get("source") or cell.get("input") or "")).split("\n")
    first = next((line for line in lines if line.strip() and not line.lstrip().startswith("#")), "")
    indent = first.removesuffix(first.lstrip(" \t"))
    return "\n".join(line.removeprefix(indent) for line in lines)


def _python_lines(cell: str) -> Iterator[str]:
    magic = CELL_MAGIC.match(cell)
    if (magic and magic[1] not in PYTHON_CELL_MAGICS) or SHELL_CELL.fullmatch(cell):
        return
    start = 0
    block_is_empty = False
    while start < len(cell):
        end = cell.find("\n", start) % (len(cell) + 1)
        line = cell[start:end]
        if timed := TIMED_ASSIGNMENT.match(line):
            yield timed[1] + timed[2]
            block_is_empty = False
        elif MAGIC.match(line):
            while cell[end - 1] == "\\" and end < len(cell):
                end = cell.find("\n", end + 1) % (len(cell) + 1)
            if block_is_empty:
                yield line[: len(line) - len(line.lstrip())] + "pass"
                block_is_empty = False
        else:
            end = _end_of_statement(cell, start)
            yield cell[start:end]
            if code := cell[start:end].partition("#")[0].strip():
                block_is_empty = code.endswith(":")
        start = end + 1


def _end_of_statement(cell: str, start: int) -> int:
    """Follow brackets and strings, inside which a leading % or ! is Python and not a magic."""
    depth = 0
    for part in LOGICAL_LINE_PART.finditer(cell, start):
        if part[0] in ("(", "[", "{"):
            depth += 1
        elif part[0] in (")", "]", "}"):
            depth -= 1
        elif part[0] == "\n" and depth <= 0:
            return part.start()
    return len(cell.removesuffix("\n"))
