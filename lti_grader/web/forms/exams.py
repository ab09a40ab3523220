"""An exam's name, scale and date, as the exam's page and the import of marks both ask for them."""

from datetime import datetime, time
from typing import Any

from flask_babel import gettext as _
from flask_babel import lazy_gettext as _l
from wtforms import (
    BooleanField,
    DateField,
    FloatField,
    Form,
    FormField,
    HiddenField,
    StringField,
    TimeField,
    widgets,
)
from wtforms.validators import DataRequired, InputRequired, Length, NumberRange, Optional, ValidationError

from lti_grader.web.forms.editing import EditForm, Rows
from lti_grader.web.i18n import time_zone


class MarkField(FloatField):
    widget = widgets.NumberInput(step="any")

    def _value(self) -> str:
        return self.raw_data[0] if self.raw_data else "" if self.data is None else f"{self.data:.10g}"


class When(Form):
    day = DateField(_l("Date"), [Optional()])
    hour = TimeField(_l("Time"), [Optional()], format=["%H:%M", "%H:%M:%S"])

    def moment(self, default_hour: time = time.min) -> datetime | None:
        return self.day.data and datetime.combine(self.day.data, self.hour.data or default_hour, time_zone())

    def validate_day(self, field: DateField) -> None:
        if field.data and not 1970 < field.data.year < 3000:
            raise ValidationError(_("Check the year."))


def shown_as(moment: datetime | None) -> dict[str, Any]:
    """The data of a ``When``."""
    if moment is None:
        return {}
    local = moment.astimezone(time_zone())
    return {"day": local.date(), "hour": local.time() if local.time() != time.min else None}


class ExamFields(When):
    title = StringField(
        _l("Name"), [DataRequired(), Length(max=300)], filters=[lambda text: text and text.strip()]
    )
    minimum = MarkField(_l("Lowest mark"), [InputRequired(), NumberRange(-1e6, 1e6)], default=0)
    maximum = MarkField(_l("Full marks"), [InputRequired(), NumberRange(-1e6, 1e6)])
    shown = BooleanField(
        _l("Students have seen these marks"),
        description=_l("Only then may they count toward an estimate that students see."),
    )

    def columns(self) -> dict[str, Any]:
        return {name: self[name].data for name in ("title", "minimum", "maximum", "shown")} | {
            "held_at": self.moment()
        }

    def validate_maximum(self, field: MarkField) -> None:
        if None not in (field.data, self.minimum.data) and field.data <= self.minimum.data:
            raise ValidationError(_("Full marks must be above the lowest mark."))


class SectionDate(When):
    section = HiddenField()


class ExamForm(EditForm, ExamFields):
    sections = Rows(FormField(SectionDate), _l("Dates by section"))

    def by_section(self) -> dict[str, datetime]:
        return {row.section.data: moment for row in self.sections if (moment := row.form.moment())}
