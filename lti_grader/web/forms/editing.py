"""Forms that edit stored values without undoing what someone else saved meanwhile."""

import hashlib
import json
from collections.abc import Mapping
from datetime import UTC, date, datetime
from textwrap import shorten
from typing import Any, Protocol, runtime_checkable
from urllib.parse import parse_qsl, urlencode

from flask import flash, request
from flask_babel import gettext as _
from flask_wtf import FlaskForm
from wtforms import BooleanField, Field, FieldList, FormField, HiddenField, SelectField, SelectMultipleField

from lti_grader.web.i18n import day, listed, number, when

LONGEST_QUOTE = 80


@runtime_checkable
class HasParts(Protocol):
    """A field whose parts two people can change without undoing each other's."""

    name: str

    def parts(self) -> dict[str, Any]:
        """Fields or texts, by a key that is the same in every version of the form."""

    def set_parts(self, parts: Mapping[str, Any]) -> None: ...


class Rows(FieldList):
    """A list of subforms, each known by the value of its hidden field."""

    def parts(self) -> dict[str, Any]:
        return {field.data: row for row in self for field in row if isinstance(field, HiddenField)}

    def set_parts(self, parts: Mapping[str, Any]) -> None:
        self.process(None, [row.data for row in parts.values()])


class EditForm(FlaskForm):
    """A form that carries the version of the stored values that it was opened on.

    Give it the stored values, as ``obj`` or ``data``, on a POST too, and draw it with ``forms.post``. If they
    have changed since it was opened, it fails validation and says what changed. It is then shown with what
    the user typed and, elsewhere, the new values, so that sending it again keeps both people's work.

    ``depends_on`` holds, by label, other facts whose change makes the form stale.
    """

    def __init__(self, *args: Any, depends_on: Mapping[str, object] | None = None, **options: Any) -> None:
        self._facts = {label: _digest(value) for label, value in (depends_on or {}).items()}
        super().__init__(*args, **options)

    def process(
        self, formdata: Any = None, obj: Any = None, data: Any = None, *args: Any, **values: Any
    ) -> None:
        super().process(None, obj, data, *args, **values)
        self._stored_data, self._stored = self.data, self._digests()
        self._stored_parts = {field.name: field.parts() for field in self if isinstance(field, HasParts)}
        super().process(formdata, obj, data, *args, **values)
        self._typed = self._digests()
        self._opened = dict(parse_qsl(request.form.get("opened_on", ""))) if formdata else {}
        for name in self._changed_fields():
            field = self[name]
            if self._typed[name] == self._opened.get(name):
                field.raw_data = None
                field.process(None, field.object_data)
            elif isinstance(field, HasParts):
                field.set_parts(self._merged(name, field.parts()))

    def _merged(self, name: str, typed: Mapping[str, Any]) -> dict[str, Any]:
        """The stored parts, except those that the user has changed, added or removed."""
        merged = dict(self._stored_parts[name])
        for key in [*merged, *typed]:
            if _part_digest(typed.get(key)) != self._opened.get(f"{name}/{key}"):
                merged[key] = typed.get(key)
        return {key: part for key, part in merged.items() if part is not None}

    @property
    def opened_on(self) -> str:
        """The version of the stored values: a digest of each."""
        parts = {
            f"{name}/{key}": _part_digest(part)
            for name, stored in self._stored_parts.items()
            for key, part in stored.items()
        }
        return urlencode(self._stored | parts | self._facts)

    @property
    def touched(self) -> list[str]:
        """The names of the fields that were sent with something other than the stored value."""
        return [name for name, typed in self._typed.items() if name in self and typed != self._stored[name]]

    @property
    def is_as_opened(self) -> bool:
        """Whether it was sent back with nothing typed, whatever is stored by now."""
        opened = self._stored | self._opened
        return self.is_submitted() and all(
            self._typed[name] == opened[name] for name in self._typed if name in self
        )

    def validate(self, extra_validators: Any = None) -> bool:
        # A form that asks for what is stored already, as when it is sent twice, can undo nothing.
        changes = [self._describe(name) for name in self._changed_fields()] if self.touched else []
        changes += [_("%(what)s: changed.", what=label) for label in self._changed_facts()]
        if not changes:
            return bool(super().validate(extra_validators))
        refusal = _(
            "This was changed after you opened the page. The form now has those changes and what you typed. "
            "Check it, then save again."
        )
        self.form_errors += [refusal, *changes]
        return False

    def _digests(self) -> dict[str, str]:
        return {
            name: _digest(_content(self[name])) for name in self.data if name != self.meta.csrf_field_name
        }

    def _changed_fields(self) -> list[str]:
        return [
            name
            for name, stored in self._stored.items()
            if name in self and self._opened.get(name, stored) != stored
        ]

    def _changed_facts(self) -> list[str]:
        return [
            label for label, now in self._facts.items() if self._opened and self._opened.get(label) != now
        ]

    def _describe(self, name: str) -> str:
        field = self[name]
        if isinstance(field, FieldList | FormField) or isinstance(field.data, dict):
            return _("%(what)s: changed.", what=field.label.text)
        value = _in_words(field, self._stored_data[name]) or _("empty")
        return _("%(what)s: changed to %(value)s", what=field.label.text, value=value)


def announce_no_change() -> None:
    flash(_("Nothing was changed."), "info")


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:12]


def _part_digest(part: Field | str | None) -> str | None:
    return None if part is None else _digest(_content(part) if isinstance(part, Field) else part)


def _content(field: Field) -> object:
    """A field's value, in a shape that a trip through a browser does not alter."""
    if isinstance(field, FieldList | FormField):
        return [_content(part) for part in field]
    if field.process_errors and any(field.raw_data or ()):
        return field.raw_data
    match field.data:
        case None | False | []:
            return ""
        case int() | float():
            return f"{field.data:.10g}"
        case datetime():
            return field.data.astimezone(UTC).isoformat(timespec="minutes")
        case dict():
            return json.dumps(field.data, sort_keys=True)
        case list():
            return sorted(map(str, field.data))
    return str(field.data).replace("\r\n", "\n")


def _in_words(field: Field, value: Any) -> str:
    if isinstance(field, BooleanField):
        return _("Yes") if value else _("No")
    if isinstance(field, SelectField):
        chosen = (value or []) if isinstance(field, SelectMultipleField) else [value]
        return listed([one.label for one in field.iter_choices() if field.coerce(one.value) in chosen])
    match value:
        case datetime():
            return when(value)
        case date():
            return day(value)
        case int() | float():
            return number(value, 4)
    return shorten(str(value or ""), LONGEST_QUOTE, placeholder="…")
