"""An assignment's dates and rules, and the exceptions for one student."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any

from flask_babel import gettext as _
from flask_babel import lazy_gettext as _l
from flask_wtf import FlaskForm
from wtforms import (
    BooleanField,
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
from wtforms.validators import DataRequired, InputRequired, Length, NumberRange, Optional, ValidationError

from lti_grader.db.base import now
from lti_grader.db.tables.assignments import Assignment
from lti_grader.db.tables.courses import Member
from lti_grader.deadlines import Dates
from lti_grader.marking.grading import AssignmentMark
from lti_grader.marking.policy import Policy
from lti_grader.services.assignments.rules import policy_of
from lti_grader.web.forms.editing import EditForm, Rows
from lti_grader.web.forms.fields import MomentField, NumberField, SourceField

MAX_STATEMENT = 100_000
_COLUMNS = ("title", "statement", "maximum", "marks_held_until", *Dates._fields)


class SectionRow(Form):
    section = HiddenField()
    opens_at = MomentField(_l("Opens"))
    due_at = MomentField(_l("Due"))
    closes_at = MomentField(_l("Closes"))


class AssignmentForm(EditForm):
    title = StringField(_l("Title"), [DataRequired(), Length(max=255)])
    statement = SourceField(
        _l("Introduction"),
        [Length(max=MAX_STATEMENT)],
        description=_l("In Markdown. It is shown above each exercise's own statement."),
    )
    maximum = NumberField(_l("Full marks"), [InputRequired(), NumberRange(0.01, 10_000)], default=100)
    opens_at = MomentField(_l("Opens"), description=_l("Until then students see only the title."))
    due_at = MomentField(_l("Due"), description=_l("Later work is accepted, and is marked as late."))
    closes_at = MomentField(_l("Closes"), description=_l("After this, nothing is accepted."))
    marks_held_until = MomentField(
        _l("Hold marks until"),
        description=_l("Until then, results stay out of sight and out of the gradebook."),
    )
    sections = Rows(FormField(SectionRow), _l("Dates by section"))
    penalty_per_day = NumberField(
        _l("Penalty for each day late, in percent"),
        [InputRequired(), NumberRange(0, 100)],
        description=_l(
            "It is taken from the attempt's score, for each day begun. The LMS's own late policy adds none."
        ),
    )
    max_penalty = NumberField(_l("Largest penalty, in percent"), [InputRequired(), NumberRange(0, 100)])
    grace_minutes = IntegerField(_l("Minutes of grace"), [InputRequired(), NumberRange(0, 100_000)])
    counted = RadioField(
        _l("Which attempt counts"),
        choices=[SelectChoice("best", _l("The best one")), SelectChoice("latest", _l("The latest one"))],
    )
    max_attempts = IntegerField(
        _l("Attempts for each exercise"),
        [Optional(), NumberRange(1, 1000)],
        description=_l("Leave it empty for no limit."),
    )
    group_size = IntegerField(
        _l("Largest group"),
        [InputRequired(), NumberRange(1, 20)],
        description=_l("1 for work done alone, 2 for pairs."),
    )

    def __init__(self, assignment: Assignment | None, sections: list[str]) -> None:
        self.is_exam = bool(assignment and assignment.is_exam)
        shown: dict[str, Any] = Policy().model_dump()
        if assignment:
            shown = policy_of(assignment).model_dump() | {
                name: getattr(assignment, name) for name in _COLUMNS
            }
            stored = {row.section: row for row in assignment.section_dates}
            shown["sections"] = [stored.get(section, {"section": section}) for section in sections]
        super().__init__(data=shown)
        if self.is_exam:
            del self.max_attempts, self.group_size, self.penalty_per_day, self.max_penalty, self.grace_minutes

    def columns(self) -> dict[str, Any]:
        policy = Policy(**{name: self[name].data for name in Policy.model_fields if name in self})
        return {name: self[name].data for name in _COLUMNS} | {"policy": policy.model_dump(mode="json")}

    def by_section(self) -> dict[str, Dates]:
        return {
            row["section"]: Dates(*map(row.get, Dates._fields))
            for row in self.sections.data
            if row["section"]
        }

    def _dates(self) -> Dates:
        return Dates(self.opens_at.data, self.due_at.data, self.closes_at.data)

    def validate_due_at(self, _field: MomentField) -> None:
        if not _in_order(self._dates()):
            raise ValidationError(_("The dates must run in order: opens, due, closes."))

    def validate_closes_at(self, field: MomentField) -> None:
        if self.is_exam and not field.data:
            raise ValidationError(_("An exam needs a closing date, until which its marks are held."))

    def validate_sections(self, _field: Rows) -> None:
        for section, own in self.by_section().items():
            if any(own) and not (_in_order(own) and _in_order(self._dates().for_student(own))):
                raise ValidationError(
                    _("The dates of section %(section)s are not in order.", section=section)
                )


def _in_order(dates: Dates) -> bool:
    given = [date for date in dates if date]
    return given == sorted(given)


class AccommodationForm(EditForm):
    due_at = MomentField(
        _l("Extension: due on"), description=_l("The assignment stays open for them until then.")
    )
    extra_attempts = IntegerField(_l("Extra attempts"), [Optional(), NumberRange(0, 1000)])
    excused = BooleanField(_l("Excused: no mark, and the work is not expected"))

    def columns(self) -> dict[str, Any]:
        extra_attempts = self.extra_attempts.data or 0
        return {"due_at": self.due_at.data, "excused": self.excused.data, "extra_attempts": extra_attempts}


class MarkOverrideForm(EditForm):
    points = NumberField(
        _l("Mark"),
        [Optional(), NumberRange(0)],
        description=_l("No regrade or new attempt changes it. Empty it to go back to the earned mark."),
    )
    reason = TextAreaField(_l("Reason"), [Length(max=2000)], description=_l("The student sees this."))

    def __init__(self, maximum: float, mark: AssignmentMark, **options: Any) -> None:
        self.maximum, self.is_excused = maximum, mark.excused
        if mark.override is not None:
            options |= {"points": mark.override * maximum, "reason": mark.override_reason}
        super().__init__(depends_on={_("Full marks"): maximum}, **options)

    def validate_points(self, field: NumberField) -> None:
        if field.data is not None and field.data > self.maximum:
            raise ValidationError(_("That is more than full marks."))
        if field.data is not None and self.is_excused and self.touched:
            raise ValidationError(_("This student is excused, and so gets no mark. End the excusal first."))


class GroupForm(EditForm):
    partner = SelectField(
        _l("Put in the group of"),
        description=_l("They then share what they have handed in, except work done with someone else."),
        coerce=lambda value: int(value or 0),
    )

    def __init__(self, partners: Sequence[Member], classmates: Mapping[int, str], **options: Any) -> None:
        super().__init__(partner=partners[0].id if partners else 0, **options)
        labels = {"": _("Nobody: works alone")} | {str(key): name for key, name in classmates.items()}
        self.partner.choices = [SelectChoice(value, label) for value, label in labels.items()]


class UploadForm(FlaskForm):
    exercise = SelectField(_l("Exercise"), coerce=int)
    submitted_at = MomentField(_l("Handed in on"), description=_l("Empty means this moment."))
    known_score = NumberField(
        _l("Known test result, in percent"),
        [Optional(), NumberRange(0, 100)],
        description=_l("For work that was tested elsewhere. Leave it empty to run this exercise's tests."),
    )
    known_tries = IntegerField(_l("How many tries it took there"), [Optional(), NumberRange(1, 100_000)])

    def __init__(self, assignment: Assignment, **options: Any) -> None:
        super().__init__(**options)
        self.exercise.choices = [
            SelectChoice(str(one.id), one.title or _("Exercise %(number)s", number=number))
            for number, one in enumerate(assignment.exercises, 1)
        ]

    def validate_submitted_at(self, field: MomentField) -> None:
        if field.data and field.data > now() + timedelta(minutes=5):
            raise ValidationError(_("This date is in the future."))
