"""The form on which staff mark one attempt. Its fields follow the exercise's rubric."""

import hashlib
import json
import re
from collections.abc import Collection, Mapping
from typing import Any, cast

from flask import request
from flask_babel import gettext as _
from flask_wtf import FlaskForm
from wtforms import HiddenField, IntegerField, SelectChoice, SelectField, TextAreaField
from wtforms.validators import Length, NumberRange, Optional
from wtforms.widgets import TextInput

from lti_grader.db.tables.attempts import Attempt, File
from lti_grader.marking.criteria import RubricItem
from lti_grader.marking.grading import AssignmentMark
from lti_grader.marking.manual import predates_rubric, rubric_score
from lti_grader.marking.results import Evaluation, finding_key
from lti_grader.services.reviewing import reviews
from lti_grader.web.forms.fields import NumberField
from lti_grader.web.i18n import number, translate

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

    @property
    def is_touched(self) -> bool:
        return _figure(self.data) != _figure(self.default)


def _figure(value: Any) -> str:
    """A number as its box shows it."""
    return "" if value is None else f"{value:.10g}"


def _digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:16]


def _override_state(points: float | None, reason: str | None) -> str:
    return "" if points is None else _digest(_figure(points), _typed(reason))


def _typed(text: str | None) -> str:
    return (text or "").replace("\r\n", "\n").replace("\0", "").strip()


class ReviewForm(FlaskForm):
    comment: TextAreaField
    override: PointsField
    override_reason: TextAreaField
    new_file: IntegerField
    new_line: IntegerField
    new_comment: TextAreaField
    version = HiddenField()
    shown_override = HiddenField()
    shown_rubric = HiddenField()

    attempt: Attempt
    rubric: list[RubricItem]
    predates_rubric: bool
    """The attempt's mark was given under another rubric. It stands until every line is filled in."""
    stored_override: str | None
    """As ``override_state`` puts it. None if the partners' overrides differ, so that the form has none."""

    @property
    def point_fields(self) -> list[PointsField]:
        return [field for field in self if field.name.startswith("points_")]

    @property
    def ruling_fields(self) -> list[SelectField]:
        return [field for field in self if field.name.startswith("rule_")]

    @property
    def override_state(self) -> str:
        return _override_state(self.override.data, self.override_reason.data)

    @property
    def changes_override(self) -> bool:
        """An override that was not touched is left as it is by now."""
        return self.override_state not in (self.shown_override.data or "", self.stored_override)

    @property
    def rubric_version(self) -> str:
        return _digest(*((item.title, item.points) for item in self.rubric))

    def validate(self, extra_validators: Any = None) -> bool:
        is_valid = super().validate(extra_validators)
        given = [field.data for field in self.point_fields]
        if self.shown_rubric.data not in (None, "", self.rubric_version):
            self.form_errors.append(
                _("The rubric changed while you had this open. Check your marks, then save again.")
            )
        elif self.predates_rubric and None in given and any(one is not None for one in given):
            self.form_errors.append(_("Fill in every line to replace the earlier mark, or none to keep it."))
        if self.changes_override and self.stored_override != (self.shown_override.data or ""):
            self.form_errors.append(
                _("Someone else changed the override while you had this open. Check it, then save again.")
            )
            self.shown_override.data = self.stored_override
        self.shown_rubric.data = self.rubric_version
        return is_valid and not self.form_errors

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
        stored = reviews.Remarks.on(self.attempt)
        if stored.score is not None and not any(field.is_touched for field in self.point_fields):
            score: float | None = stored.score
            points = stored.points
        elif self.rubric:
            points = {
                item.title: value for item, value in zip(self.rubric, given, strict=True) if value is not None
            }
            score = rubric_score(self.rubric, points)
        else:
            points, score = {}, None if given[0] is None else given[0] / 100
        line_comments = self.line_comments()
        if added := _typed(self.new_comment.data):
            name = next(file.name for file in self.attempt.files if file.id == self.new_file.data)
            lines, line = line_comments.setdefault(name, {}), str(self.new_line.data)
            lines[line] = _typed(f"{lines.get(line, '')}\n{added}")
        answered = {field.name.removeprefix("rule_"): field.data for field in self.ruling_fields}
        rulings = {key: kept for key, kept in stored.rulings.items() if key not in answered}
        rulings |= {key: answer == "kept" for key, answer in answered.items() if answer}
        return reviews.Remarks(score, points, _typed(self.comment.data), line_comments, rulings)


def _line_count(file: File) -> int:
    return file.text.removesuffix("\n").count("\n") + 1


def _ruling_fields(attempt: Attempt, rulings: Mapping[str, bool]) -> dict[str, SelectField]:
    """One for each rule on constructs that the automatic check found broken, or could not decide."""
    evaluation = Evaluation.model_validate(attempt.result.report) if attempt.result else Evaluation()
    to_answer = [("", _("Not decided")), ("kept", _("Yes")), ("broken", _("No"))]
    to_overrule = [("", _("The rule is broken")), ("kept", _("Overrule: the rule is kept"))]
    fields = {}
    for findings, choices in ((evaluation.unclear_rules, to_answer), (evaluation.broken_rules, to_overrule)):
        for finding in findings:
            key = finding_key(finding)
            stored = "" if key not in rulings else "kept" if rulings[key] else "broken"
            fields[f"rule_{key}"] = SelectField(
                translate(finding),
                [Optional()],
                choices=[SelectChoice(*one) for one in choices],
                default=stored,
            )
    return fields


def review_form(attempt: Attempt, rubric: list[RubricItem], marks: Collection[AssignmentMark]) -> ReviewForm:
    """``marks`` are those of the attempt's students."""
    remarks, maximum = reviews.Remarks.on(attempt), attempt.exercise.assignment.maximum
    overrides = {(mark.override, _typed(mark.override_reason)) for mark in marks}
    is_shared = len(overrides) == 1
    override, reason = overrides.pop() if is_shared else (None, "")
    override_points = None if override is None else override * maximum
    is_outdated = predates_rubric(rubric, remarks.points, remarks.score)
    short_enough = [Length(max=LONGEST_COMMENT)]
    fields = {
        "comment": TextAreaField(_("Comment for the student"), short_enough, default=remarks.comment),
        "override": PointsField(
            _("Mark for the assignment, out of %(maximum)s", maximum=number(maximum, 2)),
            maximum,
            default=override_points,
            description=_("No regrade or new attempt changes it. Empty the box to remove it."),
        ),
        "override_reason": TextAreaField(
            _("Reason"), [Length(max=2000)], default=reason, description=_("The student sees this.")
        ),
        "new_file": IntegerField(_("File"), [Optional()]),
        "new_line": IntegerField(_("Line"), [Optional()]),
        "new_comment": TextAreaField(_("Comment on that line"), short_enough),
        **_ruling_fields(attempt, remarks.rulings),
    }
    for index, item in enumerate(rubric):
        label = _("%(title)s, out of %(maximum)s", title=item.title, maximum=number(item.points, 2))
        given = None if is_outdated else remarks.points.get(item.title)
        fields[f"points_{index}"] = PointsField(label, item.points, default=given)
    if not rubric:
        percent = None if remarks.score is None else remarks.score * 100
        fields["points_0"] = PointsField(_("Your mark, out of 100"), 100, default=percent)
    members = {"attempt": attempt, "rubric": rubric, "predates_rubric": is_outdated, **fields}
    form = cast(ReviewForm, type("ReviewForm", (ReviewForm,), members)(version=remarks.version))
    form.stored_override = _override_state(override_points, reason) if is_shared else None
    if not form.is_submitted():
        form.shown_override.data, form.shown_rubric.data = form.override_state, form.rubric_version
    return form
