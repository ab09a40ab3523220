"""Fields for dates in the course's time zone, numbers and source code."""

from datetime import datetime
from typing import Any

from wtforms import Field, FloatField, SelectMultipleField, TextAreaField, widgets

from lti_grader.errors import UserError
from lti_grader.formats.dates import parse_date
from lti_grader.formats.text import normalise
from lti_grader.web.i18n import time_zone, translate


class CheckList(SelectMultipleField):
    widget = widgets.ListWidget()
    option_widget = widgets.CheckboxInput()


class MomentField(Field):
    """An optional date and time. The browser shows it in the course's zone, and ``data`` is aware."""

    widget = widgets.DateTimeLocalInput()
    data: datetime | None

    def _value(self) -> str:
        if self.raw_data:
            return self.raw_data[0]
        return self._shown()

    def _shown(self) -> str:
        return f"{self.data.astimezone(time_zone()):%Y-%m-%dT%H:%M}" if self.data else ""

    def process_formdata(self, valuelist: list[str]) -> None:
        if valuelist == [self._shown()]:
            # Left alone, it keeps the seconds that the browser does not show.
            return
        self.data = None
        if valuelist and valuelist[0].strip():
            try:
                self.data = parse_date(valuelist[0].strip(), time_zone())
            except UserError as error:
                raise ValueError(translate(error)) from error


class NumberField(FloatField):
    widget = widgets.NumberInput(step="any")

    def _value(self) -> str:
        return self.raw_data[0] if self.raw_data else self._shown()

    def _shown(self) -> str:
        return "" if self.data is None else f"{self.data:.10g}"

    def process_formdata(self, valuelist: list[str]) -> None:
        # Left alone, it keeps the decimals that were not shown.
        if self.data is None or valuelist != [self._shown()]:
            super().process_formdata(valuelist)


class SourceField(TextAreaField):
    """Text whose spaces matter, with the browser's line ends undone."""

    def __init__(self, *args: Any, **options: Any) -> None:
        attributes = {"spellcheck": "false", "autocapitalize": "off", "wrap": "off"}
        super().__init__(*args, filters=[lambda text: normalise(text or "")], render_kw=attributes, **options)
