"""The course's settings as a form, and back."""

from functools import cache
from typing import Any
from zoneinfo import available_timezones

from flask_babel import LazyString
from flask_babel import gettext as _
from flask_babel import lazy_gettext as _l
from wtforms import (
    BooleanField,
    Field,
    Form,
    FormField,
    HiddenField,
    IntegerField,
    RadioField,
    SelectChoice,
    SelectField,
    StringField,
    TextAreaField,
)
from wtforms.validators import InputRequired, Length, NumberRange, Optional, ValidationError

from lti_grader.assessment.options import FAMILY_LABELS, KIND_LABELS, Kind
from lti_grader.db.course_settings import SETTINGS, CourseSettings
from lti_grader.messages import Message
from lti_grader.services.courses import concepts
from lti_grader.translations import LANGUAGES
from lti_grader.web.forms.editing import EditForm, Rows
from lti_grader.web.forms.fields import CheckList, NumberField
from lti_grader.web.i18n import number, translate

MAX_CONCEPTS = 40
MAX_CONCEPT_LENGTH = 80
# Exams' keys are stripped, so none starts with a space.
MIX = " mix"


class ConceptRow(Form):
    key = HiddenField()
    place = IntegerField(validators=[Optional()])
    title = StringField(validators=[Length(max=MAX_CONCEPT_LENGTH)])


class WeightRow(Form):
    key = HiddenField()
    weight = NumberField(validators=[Optional(), NumberRange(0, 1000)])


def _label(name: str) -> LazyString:
    return _l(SETTINGS[name].label.template)


class SettingsForm(EditForm):
    """The Settings page's form.

    A field that is named after a setting is loaded, stored and, if that has a ``panel``, drawn.
    """

    target = SelectField(_label("target"))
    weights = Rows(FormField(WeightRow), _l("Weights of the mix"))
    scale_maximum = NumberField(
        _label("scale_maximum"),
        [Optional(), NumberRange(1, 10_000)],
        description=_l("Leave it empty to use the exam's own scale."),
    )
    pass_percent = NumberField(
        _l("Pass mark, as a percentage of the scale"),
        [InputRequired(), NumberRange(1, 99)],
        description=_l("For 5 out of 10, enter 50."),
    )
    concepts = Rows(FormField(ConceptRow), _label("concepts"))
    new_concepts = TextAreaField(_l("Add concepts"), description=_l("One on each line."))
    families = CheckList(_l("Evidence that the model may use"))
    release_all_evidence = BooleanField(
        _label("release_all_evidence"),
        description=_l(
            "These can wrong an honest student, so by default only the staff's forecast uses them."
        ),
    )
    model_kind = SelectField(_label("model_kind"))
    release = RadioField(
        _l("Sending estimates to the gradebook"),
        choices=[
            SelectChoice("manual", _l("Only when I preview and release them")),
            SelectChoice("automatic", _l("Automatically, once I have confirmed the column's weight")),
        ],
    )
    reassess_hours = SelectField(_l("How often to reassess"), coerce=float)
    students_see_estimate = BooleanField(_label("students_see_estimate"))
    students_see_reasons = BooleanField(_label("students_see_reasons"))
    students_see_concepts = BooleanField(
        _label("students_see_concepts"), description=_l("It comes with exercises to practise next.")
    )
    ta_rights = CheckList(
        _l("Teaching assistants may"),
        choices=[
            SelectChoice("view_class", _l("See the class and its work")),
            SelectChoice("mark", _l("Mark work and follow up students")),
            SelectChoice("release", _l("Override, release and withdraw estimates")),
            SelectChoice("import", _l("Import work and exam marks")),
            SelectChoice("export", _l("Export tables and data")),
            SelectChoice("configure", _l("Change assignments and settings")),
        ],
    )
    time_zone = SelectField(_label("time_zone"), description=_l("Deadlines and dates are shown in it."))
    language = SelectField(_label("language"))

    def __init__(self, settings: CourseSettings, exams: dict[str, str], labels: dict[str, Message]) -> None:
        self._settings, self._labels = settings, labels
        self.exams = {key: key for key in settings.target} | exams
        super().__init__(data=self._shown())
        for row in self.weights:
            row.weight.label.text = self.exams.get(row.key.data, "")
        mix = {MIX: _("A weighted mix of exams")} if len(self.exams) > 1 else {}
        self.target.choices = _choices({"": _("The course's last exam"), **self.exams, **mix})
        self.families.choices = _choices({key: translate(label) for key, label in FAMILY_LABELS.items()})
        self.model_kind.choices = _choices({key: translate(label) for key, label in KIND_LABELS.items()})
        hours = {
            0.0: _("As work arrives"),
            1.0: _("Every hour"),
            24.0: _("Every day"),
            168.0: _("Every week"),
        }
        own = settings.reassess_hours
        hours.setdefault(own, _("Every %(count)s hours", count=number(own)))
        self.reassess_hours.choices = _choices(hours)
        zones = [*_time_zones(), settings.time_zone]
        self.time_zone.choices = _choices({zone: zone.replace("_", " ") for zone in zones})
        self.language.choices = _choices({"": _("Each person's language in the LMS"), **LANGUAGES})

    def in_panel(self, panel: str) -> list[Field]:
        return [self[name] for name, setting in SETTINGS.items() if setting.panel == panel and name in self]

    def _shown(self) -> dict[str, Any]:
        settings = self._settings
        return settings.model_dump() | {
            "target": MIX if len(settings.target) > 1 else next(iter(settings.target), ""),
            "weights": [{"key": key, "weight": settings.target.get(key)} for key in self.exams],
            "pass_percent": settings.pass_share * 100,
            "concepts": [
                {"key": key, "place": place, "title": translate(label)}
                for place, (key, label) in enumerate(self._labels.items(), 1)
            ],
            "families": [family.value for family in FAMILY_LABELS if family not in settings.families_off],
            "model_kind": settings.model_kind or Kind.FULL.value,
            "release": "automatic" if settings.automatic_release else "manual",
            "language": settings.language or "",
        }

    def wanted(self) -> dict[str, Any]:
        """The settings that the form asks for. What was left as it was shown keeps its stored value."""
        settings, data = self._settings, self.data
        same_kind = data["model_kind"] == (settings.model_kind or Kind.FULL)
        chosen = self._concepts()
        same_concepts = list(chosen.items()) == [(key, str(label)) for key, label in self._labels.items()]
        known = settings.removed_concepts | {key: str(label) for key, label in self._labels.items()}
        return {name: data[name] for name in data if name in SETTINGS} | {
            "target": self._target(),
            "pass_share": round(data["pass_percent"] / 100, 8),
            "concepts": settings.concepts if same_concepts else chosen,
            "removed_concepts": {key: title for key, title in known.items() if key not in chosen},
            "families_off": [family.value for family in FAMILY_LABELS if family not in data["families"]],
            "model_kind": settings.model_kind if same_kind else data["model_kind"],
            "automatic_release": data["release"] == "automatic"
            if self.release
            else settings.automatic_release,
            "language": data["language"] or None,
        }

    def _target(self) -> dict[str, float]:
        if self.target.data != MIX:
            return {self.target.data: 1.0} if self.target.data else {}
        return {
            row["key"]: row["weight"]
            for row in self.weights.data
            if row["weight"] and row["key"] in self.exams
        }

    def _concepts(self) -> dict[str, str]:
        current = self._labels
        rows = sorted(
            self.concepts.data, key=lambda row: MAX_CONCEPTS if row["place"] is None else row["place"]
        )
        chosen = {}
        for row in rows:
            if (title := (row["title"] or "").strip()) and (label := current.get(row["key"])):
                chosen[row["key"]] = str(label) if title == translate(label) else title
        for title in filter(None, map(str.strip, (self.new_concepts.data or "").splitlines())):
            chosen.setdefault(concepts.key_for(self._settings, title), title)
        return chosen

    def validate_target(self, _field: SelectField) -> None:
        if self.target.data == MIX and not self._target():
            raise ValidationError(_("Give at least one exam a weight above zero."))

    def validate_families(self, field: CheckList) -> None:
        if not field.data:
            raise ValidationError(_("Leave at least one kind of evidence on."))

    def validate_ta_rights(self, field: CheckList) -> None:
        if field.data and "view_class" not in field.data:
            raise ValidationError(_("To do any of the rest, assistants must be able to see the class."))

    def validate_new_concepts(self, _field: TextAreaField) -> None:
        titles = self._concepts().values()
        if not titles:
            raise ValidationError(_("Keep at least one concept."))
        if len(titles) > max(MAX_CONCEPTS, len(self._labels)) or any(
            len(title) > MAX_CONCEPT_LENGTH for title in titles
        ):
            raise ValidationError(
                _(
                    "A course can have %(count)s concepts, of up to %(length)s characters each.",
                    count=MAX_CONCEPTS,
                    length=MAX_CONCEPT_LENGTH,
                )
            )


def _choices(labels: dict[Any, str]) -> list[SelectChoice]:
    return [SelectChoice(str(value), label) for value, label in labels.items()]


@cache
def _time_zones() -> list[str]:
    regions = (
        "Africa",
        "America",
        "Antarctica",
        "Asia",
        "Atlantic",
        "Australia",
        "Europe",
        "Indian",
        "Pacific",
    )
    return ["UTC", *sorted(zone for zone in available_timezones() if zone.partition("/")[0] in regions)]
