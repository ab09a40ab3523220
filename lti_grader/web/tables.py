"""One way to sort, search, page and export every table. ``macros/tables.html`` draws it."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from operator import itemgetter
from typing import Any
from urllib.parse import urlencode

from flask import Flask, Response, abort, request
from flask_babel import gettext as _

from lti_grader.errors import NotAllowed
from lti_grader.formats.sheets import csv_bytes
from lti_grader.messages import Message
from lti_grader.web import i18n
from lti_grader.web.navigation import can

PAGE_SIZE = 50
_DIGITS = re.compile(r"\d+")
_ACCENTS = re.compile("[\u0300-\u036f]")


def init_app(app: Flask) -> None:
    app.jinja_env.filters["cell"] = cell_text


@dataclass(frozen=True)
class Column:
    """One column of a table on a page.

    ``key`` names the column in URLs and, unless ``value`` is given, the row's attribute or item.
    """

    key: str
    title: str
    value: Callable[[Any], Any] | None = None
    numeric: bool = False
    #: What to sort by, where that is not the value.
    order: Callable[[Any], Any] | None = None
    #: Searched and exported, but not drawn.
    hidden: bool = False
    #: Drawn only: buttons, or a picture of other columns.
    plain: bool = False

    def read(self, row: Any) -> Any:
        if self.plain:
            return None
        if self.value:
            found = self.value(row)
        else:
            found = row[self.key] if isinstance(row, Mapping) else getattr(row, self.key)
        return i18n.translate(found) if isinstance(found, Message) else found


class Table:
    """The rows that the request's query string asks for.

    ``name`` prefixes the table's parameters, so a page can hold several. ``sort`` is a column's key, with a
    leading "-" for descending; without one, rows keep their order. If the request asks for this table's
    export, building it ends the request with the file.
    """

    def __init__(
        self, name: str, rows: Iterable[Any], columns: Sequence[Column], sort: str = "", size: int = PAGE_SIZE
    ) -> None:
        self.name = name
        self.columns = [column for column in columns if not column.hidden]
        self._data_columns = [column for column in columns if not column.plain]
        self.search = request.args.get(f"{name}-q", "").strip()
        self.sort = request.args.get(f"{name}-sort", sort)
        everything = list(rows)
        self.total = len(everything)
        found = self._sorted(self._matching(everything))
        if request.args.get("export") == name:
            abort(self._export(found))
        #: The rows that the search leaves, on every page.
        self.found = found
        self.count = len(found)
        self.pages = max(1, math.ceil(self.count / size))
        self.page = min(max(request.args.get(f"{name}-page", 1, type=int), 1), self.pages)
        self.skipped = (self.page - 1) * size
        self.rows = found[self.skipped : self.skipped + size]

    @property
    def exportable(self) -> bool:
        """Whether the viewer may export the table.

        A student's tables hold only their own work; the class's need the right to export.
        """
        return can("export") or not can("view_class")

    @property
    def kept_arguments(self) -> list[tuple[str, str]]:
        """What a new search carries over."""
        dropped = (f"{self.name}-q", f"{self.name}-page")
        return [(key, value) for key, value in request.args.items(multi=True) if key not in dropped]

    def direction(self, column: Column) -> str | None:
        return {column.key: "ascending", f"-{column.key}": "descending"}.get(self.sort)

    def sort_url(self, column: Column) -> str:
        sort = f"-{column.key}" if self.sort == column.key else column.key
        return self._url({f"{self.name}-sort": sort, f"{self.name}-page": None}) + f"#{self.name}"

    def page_url(self, page: int) -> str:
        return self._url({f"{self.name}-page": str(page)}) + f"#{self.name}"

    @property
    def clear_url(self) -> str:
        return self._url({f"{self.name}-q": None, f"{self.name}-page": None}) + f"#{self.name}"

    @property
    def export_url(self) -> str:
        return self._url({"export": self.name})

    def _url(self, changes: dict[str, str | None]) -> str:
        arguments = request.args.to_dict() | changes
        return "?" + urlencode({key: value for key, value in arguments.items() if value is not None})

    def _matching(self, rows: list[Any]) -> list[Any]:
        words = _folded(self.search).split()
        if not words:
            return rows

        def matches(row: Any) -> bool:
            values = (column.read(row) for column in self._data_columns if not column.numeric)
            text = _folded(" ".join(cell_text(value) for value in values if isinstance(value, str | date)))
            return all(word in text for word in words)

        return [row for row in rows if matches(row)]

    def _sorted(self, rows: list[Any]) -> list[Any]:
        column = next((c for c in self._data_columns if c.key == self.sort.removeprefix("-")), None)
        if column is None:
            return rows
        read = column.order or column.read
        keyed = [(_sort_key(read(row)), row) for row in rows]
        filled = [pair for pair in keyed if pair[0] is not None]
        filled.sort(key=itemgetter(0), reverse=self.sort.startswith("-"))
        # Blanks go last in both directions.
        return [row for _key, row in filled] + [row for key, row in keyed if key is None]

    def _export(self, rows: list[Any]) -> Response:
        if not self.exportable:
            raise NotAllowed("Your role in this course does not allow exports.")
        header = [str(column.title) for column in self._data_columns]
        body = ([_exported(column.read(row)) for column in self._data_columns] for row in rows)
        response = Response(csv_bytes(header, body), mimetype="text/csv")
        response.headers.set("Content-Disposition", "attachment", filename=f"{self.name}.csv")
        return response


def cell_text(value: Any) -> str:
    """A value as a cell shows it when the template does not draw the row itself."""
    if isinstance(value, bool):
        return _("Yes") if value else _("No")
    if isinstance(value, datetime):
        return i18n.when(value)
    if isinstance(value, date):
        return i18n.day(value)
    if value is None or isinstance(value, int | float):
        return i18n.number(value, 2, padded=isinstance(value, float))
    return str(value)


def _exported(value: Any) -> Any:
    if isinstance(value, datetime):
        return value.astimezone(i18n.time_zone()).isoformat(sep=" ", timespec="seconds")
    if isinstance(value, float):
        return None if math.isnan(value) else round(value, 4)
    return cell_text(value) if isinstance(value, bool) else value


def _folded(text: str) -> str:
    """Without case or accents, so that "alvarez" finds "Álvarez" and sorts beside it."""
    return _ACCENTS.sub("", unicodedata.normalize("NFKD", text)).casefold()


def _sort_key(value: Any) -> Any:
    if isinstance(value, str):
        # Padded, so that "Lab 2" comes before "Lab 10".
        return (1, _DIGITS.sub(lambda digits: digits[0].zfill(12), _folded(value))) if value else None
    return None if value is None or value != value else (0, value)
