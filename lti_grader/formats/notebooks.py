"""A Jupyter notebook as a program to run and measure, and as a document for a marker to read."""

import json
import re
from typing import Any, Literal, NamedTuple

from lti_grader.errors import UserError
from lti_grader.formats.magics import as_python
from lti_grader.formats.text import normalise

CELL_START = "\f\n"
"""Python's own page break, which is neither code nor a comment. It makes the sandbox run a file as cells."""

# The transformer reads a cell again for each magic in it. Past this, cells are left for the sandbox to read.
_TRANSFORMED_CHARACTERS = 300_000
_MAGIC_SIGN = re.compile(r"(?:^|=)[ \t]*+[%!?,;/]|\?$", re.MULTILINE)
_SHOWN_PARTS, _SHOWN_CHARACTERS = 300, 5000
# What one page has room for.
_ROOM = {"picture": 4_000_000, "markdown": 60_000, "code": 20_000, "output": 60_000}
_PICTURE_STARTS = {"image/png": "iVBORw0KGg", "image/jpeg": "/9j/"}
_BASE64 = re.compile(r"[A-Za-z0-9+/]+=*")
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_DAMAGE = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


class NotebookPart(NamedTuple):
    """A piece of a notebook as the student saved it. A picture's ``text`` is a data URL."""

    kind: Literal["markdown", "code", "output", "picture"]
    text: str


def notebook_source(text: str) -> str:
    """The code cells as Python, each after a ``CELL_START``."""
    try:
        notebook = json.loads(text)
        kernel = (notebook.get("metadata") or {}).get("kernelspec") or {}
        language = str(kernel.get("language") or "python")
        cells = [_source(cell) for cell in _cells(notebook) if cell["cell_type"] == "code"]
    except _DAMAGE as error:
        raise UserError(
            "This notebook is damaged. Open it in Jupyter, save it and hand it in again."
        ) from error
    if not language.lower().startswith("python"):
        raise UserError("This notebook is in %(language)s, not Python.", language=normalise(language[:40]))
    program, room = [], _TRANSFORMED_CHARACTERS
    for cell in cells:
        work = len(cell) * (1 + len(_MAGIC_SIGN.findall(cell)))
        if work <= room:
            cell, room = as_python(cell), room - work
        if cell.strip():
            program.append(CELL_START + cell.replace(CELL_START, "\n").rstrip("\n") + "\n")
    return "".join(program)


def notebook_parts(data: bytes) -> list[NotebookPart]:
    """The text, code, saved output and plots, in order. A file that is no notebook has none."""
    parts: list[NotebookPart] = []
    try:
        for cell in _cells(json.loads(data))[:_SHOWN_PARTS]:
            parts.append(NotebookPart("code" if cell["cell_type"] == "code" else "markdown", _source(cell)))
            parts += [
                _picture(one) or NotebookPart("output", "")
                for one in (cell.get("attachments") or {}).values()
            ]
            parts += map(_output, (cell.get("outputs") or [])[:_SHOWN_PARTS])
    except _DAMAGE:
        return []
    shown, room = [], dict(_ROOM)
    for kind, whole in [part for part in parts if part.text.strip()][:_SHOWN_PARTS]:
        text = whole if kind == "picture" else _shortened(whole)
        room[kind] -= len(text)
        shown.append(NotebookPart(kind, text) if room[kind] >= 0 else NotebookPart("output", "…"))
    return shown


def _cells(notebook: Any) -> list[Any]:
    if "worksheets" in notebook:  # Format 3
        return [cell for sheet in notebook["worksheets"] for cell in sheet["cells"]]
    return notebook["cells"]


def _source(cell: Any) -> str:
    return normalise("".join(cell.get("source") or cell.get("input") or ""))


def _output(output: Any) -> NotebookPart:
    """Saved HTML and SVG are never shown: each comes with a plain text."""
    data = output.get("data") or {}
    error = f"{output['ename']}: {output.get('evalue', '')}" if "ename" in output else ""
    text = "".join(output.get("text") or data.get("text/plain") or error)
    return _picture(data) or NotebookPart("output", _COLOUR.sub("", normalise(text)))


def _picture(data: Any) -> NotebookPart | None:
    for media_type, start in _PICTURE_STARTS.items():
        content = "".join("".join(data.get(media_type, "")).split())
        if content.startswith(start) and _BASE64.fullmatch(content):
            return NotebookPart("picture", f"data:{media_type};base64,{content}")
    return None


def _shortened(text: str) -> str:
    return text if len(text) <= _SHOWN_CHARACTERS else text[:_SHOWN_CHARACTERS] + "…"
