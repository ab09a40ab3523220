"""The form on which staff mark one attempt. Its fields follow the exercise's rubric."""

import re
from typing import Any, cast

from flask import request
from flask_babel import gettext as _
from flask_wtf import FlaskForm
from wtforms import HiddenField, IntegerField, StringField, TextAreaField
from wtforms.validators import Length, NumberRange, Optional
from wtforms.widgets import TextInput

from lti_grader.db.tables.attempts import Attempt, File
from lti_grader.marking.criteria import RubricItem
from lti_grader.marking.grading import AssignmentMark
from lti_grader.marking.manual import rubric_score
from lti_grader.services.reviewing import reviews
from lti_grader.web.forms.fields import NumberField
from lti_grader.web.i18n import number

LONGEST_COMMENT = 10_000
_LINE_FIELD = re.compile(r"line-(\d{1,18})-(\d{1,7})")


class PointsField(NumberField):
    """A number from 0 to a maximum, or blank. It is a text box, where a decimal comma is not lost."""

    widget = TextInput()
    data: float | None

    def __init__(self, label: str, maximum: float, **options: Any) -> None:
        message = _("Give a number from 0 to %(maximum)s.", maximum=number(maximum, 2))
        validators = [Optional(), NumberRange(0, maximum, message=message)]
        attributes = {"inputmode": "decimal", "autocomplete": "off"}
        super().__init__(label, validators, render_kw=attributes, **options)

    def process_formdata(self, valuelist: list[str]) -> None:
        try:
            self.data = float(valuelist[0].replace(",", ".")) if valuelist else self.data
        except ValueError:
            self.data = None


def _typed(text: str | None) -> str:
    return (text or "").replace("\r\n", "\n").replace("\0", "").strip()


class ReviewForm(FlaskForm):
    comment: TextAreaField
    override: PointsField
    override_reason: StringField
    new_file: IntegerField
    new_line: IntegerField
    new_comment: TextAreaField
    version = HiddenField()
    shown_override = HiddenField()

    attempt: Attempt
    rubric: list[RubricItem]

    @property
    def point_fields(self) -> list[PointsField]:
        return [field for field in self if field.name.startswith("points_")]

    @property
    def override_state(self) -> str:
        """To compare with ``shown_override``: an override that was not touched is left as it is by now."""
        return (
            "" if self.override.data is None else f"{self.override.data:g} {self.override_reason.data or ''}"
        )

    def validate_new_comment(self, field: TextAreaField) -> None:
        file = next((file for file in self.attempt.files if file.id == self.new_file.data), None)
        if _typed(field.data) and not (file and 1 <= (self.new_line.data or 0) <= _line_count(file)):
            field.errors = [*field.errors, _("Say which line of the file this comment is about.")]

    def line_comments(self) -> dict[str, dict[str, str]]:
        """The comments that the page holds, by file name and line."""
        if not self.is_submitted():
            return reviews.Remarks.on(self.attempt).line_comments
        files = {file.id: file for file in self.attempt.files}
        lengths = {file.id: _line_count(file) for file in self.attempt.files}
        found: dict[str, dict[str, str]] = {}
        for name, text in request.form.items():
            if (place := _LINE_FIELD.fullmatch(name)) and _typed(text):
                file_id, line = int(place[1]), int(place[2])
                if 1 <= line <= lengths.get(file_id, 0):
                    found.setdefault(files[file_id].name, {})[str(line)] = _typed(text)[:LONGEST_COMMENT]
        return found

    def remarks(self) -> reviews.Remarks:
        given = [field.data for field in self.point_fields]
        if self.rubric:
            points = {
                item.title: value for item, value in zip(self.rubric, given, strict=True) if value is not None
            }
            score = rubric_score(self.rubric, points)
        else:
            points, score = {}, None if given[0] is None else given[0] / 100
        if score is None and given == [field.default for field in self.point_fields]:
            # A mark given under an earlier rubric stands until someone marks the attempt again.
            score, points = reviews.Remarks.on(self.attempt)[:2]
        line_comments = self.line_comments()
        if added := _typed(self.new_comment.data):
            name = next(file.name for file in self.attempt.files if file.id == self.new_file.data)
            lines, line = line_comments.setdefault(name, {}), str(self.new_line.data)
            lines[line] = _typed(f"{lines.get(line, '')}\n{added}")
        return reviews.Remarks(score, points, _typed(self.comment.data), line_comments)


def _line_count(file: File) -> int:
    return file.text.removesuffix("\n").count("\n") + 1


def review_form(attempt: Attempt, rubric: list[RubricItem], standing: AssignmentMark) -> ReviewForm:
    remarks, maximum = reviews.Remarks.on(attempt), attempt.exercise.assignment.maximum
    short_enough = [Length(max=LONGEST_COMMENT)]
    fields = {
        "comment": TextAreaField(_("Comment for the student"), short_enough, default=remarks.comment),
        "override": PointsField(
            _("Mark for the assignment, out of %(maximum)s", maximum=number(maximum, 2)),
            maximum,
            default=None if standing.override is None else standing.override * maximum,
            description=_("No regrade or new attempt changes it. Empty the box to remove it."),
        ),
        "override_reason": StringField(_("Reason"), [Length(max=500)], default=standing.override_reason),
        "new_file": IntegerField(_("File"), [Optional()]),
        "new_line": IntegerField(_("Line"), [Optional()]),
        "new_comment": TextAreaField(_("Comment on that line"), short_enough),
    }
    for index, item in enumerate(rubric):
        label = _("%(title)s, out of %(maximum)s", title=item.title, maximum=number(item.points, 2))
        fields[f"points_{index}"] = PointsField(label, item.points, default=remarks.points.get(item.title))
    if not rubric:
        percent = None if remarks.score is None else remarks.score * 100
        fields["points_0"] = PointsField(_("Your mark, out of 100"), 100, default=percent)
    members = {"attempt": attempt, "rubric": rubric, **fields}
    form = cast(ReviewForm, type("ReviewForm", (ReviewForm,), members)(version=remarks.version))
    if not form.is_submitted():
        form.shown_override.data = form.override_state
    return form
