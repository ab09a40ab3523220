"""An exam's rules, and a student's extra time."""

import re
from ipaddress import ip_network
from typing import Any

from flask_babel import gettext as _
from flask_babel import lazy_gettext as _l
from flask_wtf import FlaskForm
from wtforms import Form, FormField, HiddenField, IntegerField, StringField, TextAreaField
from wtforms.validators import InputRequired, Length, NumberRange, ValidationError

from lti_grader.db.tables.assignments import Assignment
from lti_grader.marking.exam_rules import MAX_EXTRA_PERCENT, MAX_MINUTES, ExamRules
from lti_grader.services.assignments.rules import exam_rules_of
from lti_grader.web.forms.editing import EditForm, Rows
from lti_grader.web.forms.fields import MomentField

_MAX_EXTRA_MINUTES = 366 * MAX_MINUTES


def _stripped(text: str | None) -> str:
    return (text or "").strip()


def _items(text: str | None) -> list[str]:
    return re.findall(r"[^\s,;]+", text or "")


class PoolRow(Form):
    key = HiddenField()
    pool = StringField(_l("Pool"), [Length(max=40)], filters=[_stripped])


class ExamRulesForm(EditForm):
    opens_at = MomentField(_l("Opens"), [InputRequired()], description=_l("Students can start from then."))
    closes_at = MomentField(
        _l("Closes"), [InputRequired()], description=_l("Everyone stops then, except for their extra time.")
    )
    minutes = IntegerField(
        _l("Minutes"),
        [InputRequired(), NumberRange(1, MAX_MINUTES)],
        description=_l("Each student's timer runs from the moment that they start."),
    )
    minutes_held = IntegerField(
        _l("Minutes to hold marks after the end"),
        [InputRequired(), NumberRange(0, MAX_MINUTES)],
        description=_l("Until then you can give time back before anyone has seen a result."),
    )
    access_code = StringField(
        _l("Access code"),
        [Length(max=60)],
        filters=[_stripped],
        description=_l("Give it out in the room. Capitals do not matter. Leave it empty for none."),
    )
    networks = TextAreaField(
        _l("Networks"),
        [Length(max=5000)],
        description=_l(
            "Addresses or ranges, such as 192.0.2.0/24, one on a line. Leave it empty for anywhere."
        ),
    )
    browser_keys = TextAreaField(
        _l("Safe Exam Browser keys"),
        [Length(max=5000)],
        description=_l("Config Keys or Browser Exam Keys, one on a line. Leave it empty for any browser."),
    )
    pools = Rows(FormField(PoolRow), _l("Pools"))
    drawn_from_each = IntegerField(
        _l("Exercises drawn from each pool"), [InputRequired(), NumberRange(1, 100)]
    )

    def __init__(self, assignment: Assignment) -> None:
        rules = exam_rules_of(assignment)
        shown: dict[str, Any] = {
            "opens_at": assignment.opens_at,
            "closes_at": assignment.closes_at or assignment.due_at,
            "networks": "\n".join(map(str, rules.networks)),
            "browser_keys": "\n".join(rules.browser_keys),
            "pools": [{"key": one.key, "pool": rules.pools.get(one.key, "")} for one in assignment.exercises],
        }
        super().__init__(data=rules.model_dump() | shown)

    def rules(self) -> ExamRules:
        return ExamRules.model_validate(
            self.data_of("minutes", "minutes_held", "access_code", "drawn_from_each")
            | {
                "networks": [ip_network(one, strict=False) for one in _items(self.networks.data)],
                "browser_keys": [key.lower() for key in _items(self.browser_keys.data)],
                "pools": self._pools(),
            }
        )

    def data_of(self, *names: str) -> dict[str, Any]:
        return {name: self[name].data for name in names}

    def _pools(self) -> dict[str, str]:
        return {row["key"]: row["pool"].upper() for row in self.pools.data if row["pool"]}

    def validate_closes_at(self, field: MomentField) -> None:
        if field.data and self.opens_at.data and field.data <= self.opens_at.data:
            raise ValidationError(_("The exam must close after it opens."))

    def validate_networks(self, field: TextAreaField) -> None:
        for one in _items(field.data):
            try:
                ip_network(one, strict=False)
            except ValueError:
                raise ValidationError(_("“%(text)s” is not an address or a range.", text=one[:80])) from None

    def validate_browser_keys(self, field: TextAreaField) -> None:
        if not all(re.fullmatch("[0-9a-fA-F]{64}", key) for key in _items(field.data)):
            raise ValidationError(_("A key is 64 digits and letters from a to f. Copy it whole."))

    def validate_drawn_from_each(self, field: IntegerField) -> None:
        names = list(self._pools().values())
        if small := [name for name in names if names.count(name) <= (field.data or 0)]:
            raise ValidationError(
                _("Pool %(name)s needs more exercises than are drawn from it.", name=small[0])
            )


class ExtraTimeForm(EditForm):
    extra_minutes = IntegerField(
        _l("Extra minutes in this exam"), [InputRequired(), NumberRange(0, _MAX_EXTRA_MINUTES)]
    )
    extra_time_percent = IntegerField(
        _l("Standing allowance of extra time, in percent"),
        [InputRequired(), NumberRange(0, MAX_EXTRA_PERCENT)],
        description=_l("It lengthens every exam of this term."),
    )


class GiveTimeForm(FlaskForm):
    minutes = IntegerField(_l("Minutes to give"), [InputRequired(), NumberRange(1, MAX_MINUTES)], default=10)
    minutes_ago = IntegerField(
        _l("Minutes since the outage began"),
        [NumberRange(1, MAX_MINUTES)],
        default=30,
        description=_l("An exam that ended before then stays closed."),
    )
