"""Plots and turtle drawings. A program can report anything, so each is checked here or left out."""

import base64
import re
import struct
from collections.abc import Mapping
from contextlib import suppress
from html import escape
from typing import Annotated, Literal

from pydantic import Field, TypeAdapter, ValidationError

from lti_grader.marking.criteria import Record

_PNG_START = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
_LONGEST_SIDE = 4000
_MOST_FIGURES = 12
_MARGIN = 20
_ANCHORS = {"s": "middle", "se": "end"}
_Coordinate = Annotated[float, Field(ge=-1e12, le=1e12)]


class Picture(Record):
    """Safe to show in an ``<img>``. An SVG is written here, from numbers, and never by the program."""

    media_type: Literal["image/png", "image/svg+xml"]
    content: bytes
    title: str = ""

    @property
    def data_url(self) -> str:
        return f"data:{self.media_type};base64,{base64.b64encode(self.content).decode()}"


class Series(Record):
    """A histogram is bars at the bins' centres. A pie's ``x`` are its labels, and its ``y`` their shares."""

    kind: Literal["line", "scatter", "bar", "pie"]
    label: str = ""
    x: list[float | str | None]
    y: list[float | str | None]


class Plot(Record):
    """The data of one pair of axes."""

    title: str = ""
    x_label: str = ""
    y_label: str = ""
    legend: list[str] = Field(default_factory=list)
    series: list[Series] = Field(default_factory=list)


class _Shape(Record):
    kind: Literal["line", "polygon", "text"]
    points: Annotated[list[_Coordinate], Field(min_length=2)]
    fill: str = ""
    outline: str = ""
    width: _Coordinate = 1
    text: str = ""
    size: _Coordinate = 8
    anchor: str = ""


class _Drawing(Record):
    background: str
    shapes: list[_Shape]


def plots_in(attachments: Mapping[str, bytes]) -> list[Plot]:
    return [plot for number in range(_MOST_FIGURES) for plot in _figure(attachments, number)]


def pictures_in(attachments: Mapping[str, bytes]) -> list[Picture]:
    pictures = []
    for number in range(_MOST_FIGURES):
        if _is_png(content := attachments.get(f"figure-{number}.png", b"")):
            title = "; ".join(plot.title for plot in _figure(attachments, number) if plot.title)
            pictures.append(Picture(media_type="image/png", content=content, title=_legible(title[:200])))
    if "drawing.json" in attachments:
        with suppress(ValidationError):
            drawing = _Drawing.model_validate_json(attachments["drawing.json"])
            pictures.append(Picture(media_type="image/svg+xml", content=_svg(drawing).encode()))
    return pictures


def _figure(attachments: Mapping[str, bytes], number: int) -> list[Plot]:
    if content := attachments.get(f"figure-{number}.json"):
        with suppress(ValidationError):
            return TypeAdapter(list[Plot]).validate_json(content)
    return []


def _is_png(content: bytes) -> bool:
    if len(content) < 24 or not content.startswith(_PNG_START):
        return False
    return max(struct.unpack(">II", content[16:24])) <= _LONGEST_SIDE


def _svg(drawing: _Drawing) -> str:
    xs = [-150.0, 150.0, *(x for shape in drawing.shapes for x in _horizontal_extent(shape))]
    ys = [-150.0, 150.0, *(y for shape in drawing.shapes for y in shape.points[1::2])]
    margin = _MARGIN + max((max(shape.width / 2, 2 * shape.size) for shape in drawing.shapes), default=0)
    left, top = min(xs) - margin, min(ys) - margin
    width, height = max(xs) + margin - left, max(ys) + margin - top
    scale = min(1, 800 / max(width, height))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="{left:g} {top:g} {width:g} {height:g}" '
        f'width="{width * scale:.0f}" height="{height * scale:.0f}" '
        'stroke-linecap="round" stroke-linejoin="round" fill-rule="evenodd">'
        f'<rect x="{left:g}" y="{top:g}" width="{width:g}" height="{height:g}" '
        f'fill="{_colour(drawing.background)}"/>{"".join(map(_element, drawing.shapes))}</svg>'
    )


def _horizontal_extent(shape: _Shape) -> list[float]:
    if shape.kind != "text":
        return shape.points[::2]
    width = 0.8 * shape.size * len(shape.text)
    left = shape.points[0] - width * {"s": 0.5, "se": 1}.get(shape.anchor, 0)
    return [left, left + width]


def _element(shape: _Shape) -> str:
    points, fill = " ".join(f"{at:g}" for at in shape.points), _colour(shape.fill)
    if shape.kind == "text":
        return (
            f'<text x="{shape.points[0]:g}" y="{shape.points[1]:g}" fill="{fill}" font-family="sans-serif" '
            f'font-size="{shape.size:g}pt" text-anchor="{_ANCHORS.get(shape.anchor, "start")}">'
            f"{escape(_legible(shape.text))}</text>"
        )
    tag, fill, stroke = (
        ("polyline", "none", fill) if shape.kind == "line" else ("polygon", fill, _colour(shape.outline))
    )
    return f'<{tag} points="{points}" fill="{fill}" stroke="{stroke}" stroke-width="{shape.width:g}"/>'


def _colour(name: str) -> str:
    """Tk's names are the web's, but with spaces, and with numbered shades such as gray40 and red3."""
    name = name.replace(" ", "").lower()
    if re.fullmatch(r"#([0-9a-f]{3}){1,2}", name):
        return name
    if grey := re.fullmatch(r"gr[ae]y([0-9]{1,3})", name):
        return f"hsl(0,0%,{grey[1]}%)"
    named = re.fullmatch(r"([a-z]{1,30})[1-4]?", name)
    return named[1] if named else "black" if name else "none"


def _legible(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)
