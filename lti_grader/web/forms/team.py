"""The forms that share out marking, and that edit the comment bank."""

from collections.abc import Sequence
from typing import Any, cast

from flask_babel import gettext as _
from flask_babel import lazy_gettext as _l
from flask_wtf import FlaskForm
from wtforms import BooleanField, RadioField, SelectChoice, SelectField, TextAreaField
from wtforms.validators import ValidationError

from lti_grader.db.tables.attempts import BankComment
from lti_grader.db.tables.courses import Member
from lti_grader.db.tables.markers import MarkingPlan
from lti_grader.web.forms.editing import EditForm
from lti_grader.web.forms.fields import CheckList, MomentField
from lti_grader.web.forms.review import PointsField, bank_fields, typed


class SharingForm(EditForm):
    way: RadioField
    markers: CheckList
    hides_names: BooleanField

    sections: Sequence[str]

    @property
    def section_fields(self) -> list[SelectField]:
        return [field for field in self if field.name.startswith("section_")]

    def validate_markers(self, field: CheckList) -> None:
        if self.way.data == "evenly" and not field.data:
            raise ValidationError(_("Choose at least one marker."))

    def validate_way(self, field: RadioField) -> None:
        if field.data == "sections" and not any(one.data for one in self.section_fields):
            raise ValidationError(_("Choose a marker for at least one section."))


def sharing_form(
    plan: MarkingPlan, staff: Sequence[Member], present: set[int], sections: Sequence[str]
) -> SharingForm:
    """``present`` holds the ids of those who have a share now."""
    ways = [SelectChoice("none", _("Not shared")), SelectChoice("evenly", _("Evenly"))]
    ways += [SelectChoice("sections", _("By section"))] if sections else []
    way = "sections" if plan.marker_by_section and sections else "evenly" if present else "none"
    people = [SelectChoice(str(one.id), one.label) for one in staff]
    ids = [one.id for one in staff]
    members: dict[str, Any] = {
        "sections": sections,
        "way": RadioField(_("Share the marking"), choices=ways, default=way),
        "markers": CheckList(
            _("Evenly among"), choices=people, coerce=int, default=[one for one in ids if one in present]
        ),
        "hides_names": BooleanField(
            _("Hide students' names while marking"),
            default=plan.hides_names,
            description=_(
                "All staff see a code wherever they meet this work, until you untick this. "
                "A name in the work itself is not hidden."
            ),
        ),
    }
    for index, section in enumerate(sections):
        chosen = plan.marker_by_section.get(section)
        members[f"section_{index}"] = SelectField(
            section,
            choices=[SelectChoice("0", _("Nobody")), *people],
            coerce=int,
            default=chosen if chosen in ids else 0,
        )
    return cast(
        SharingForm, type("SharingForm", (SharingForm,), members)(depends_on={_("Sections"): sections})
    )


class CommentForm(EditForm):
    bank_text: TextAreaField
    bank_points: PointsField

    def validate_bank_text(self, field: TextAreaField) -> None:
        if not typed(field.data):
            raise ValidationError(_("Write the comment."))

    def values(self) -> tuple[str, float]:
        return typed(self.bank_text.data), self.bank_points.data or 0


def comment_form(full_points: float, comment: BankComment | None = None) -> CommentForm:
    form = type("CommentForm", (CommentForm,), bank_fields(full_points))
    return cast(
        CommentForm, form(data=comment and {"bank_text": comment.text, "bank_points": comment.points})
    )


class ExceptionsForm(FlaskForm):
    """One change for several students. It sets nothing else of theirs, so it cannot be stale."""

    action = RadioField(
        _l("What to do"),
        choices=[
            SelectChoice("extend", _l("Extend their deadline")),
            SelectChoice("excuse", _l("Excuse them")),
            SelectChoice("end_extension", _l("End their extensions")),
            SelectChoice("end_excusal", _l("End their excusals")),
        ],
        default="extend",
    )
    due_at = MomentField(_l("Extension: due on"))
    sections = CheckList(_l("Whole sections"))
    students = CheckList(_l("Students"), coerce=int)

    def __init__(self, members: Sequence[Member]) -> None:
        super().__init__()
        self.members = members
        self.students.choices = [SelectChoice(str(one.id), one.label) for one in members]
        sections = sorted({one.section for one in members if one.section})
        self.sections.choices = [SelectChoice(one, one) for one in sections]

    def chosen(self) -> list[Member]:
        ids, sections = set(self.students.data or ()), self.sections.data or ()
        return [one for one in self.members if one.id in ids or one.section in sections]

    def validate_students(self, _field: CheckList) -> None:
        if not self.chosen():
            raise ValidationError(_("Choose at least one student."))

    def validate_due_at(self, field: MomentField) -> None:
        if self.action.data == "extend" and field.data is None and not field.errors:
            raise ValidationError(_("Say until when."))
