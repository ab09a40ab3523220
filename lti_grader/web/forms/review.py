"""The form on which staff mark one attempt. Its fields follow the exercise's rubric."""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from copy import deepcopy
from typing import Any, cast

from flask import request
from flask_babel import gettext as _
from wtforms import Field, IntegerField, SelectChoice, SelectField, TextAreaField
from wtforms.validators import Length, NumberRange, Optional, ValidationError
from wtforms.widgets import TextInput

from lti_grader.db.tables.attempts import Attempt, BankComment, File
from lti_grader.marking.criteria import RubricItem
from lti_grader.marking.grading import AssignmentMark
from lti_grader.marking.manual import full_points, predates_rubric, rubric_score
from lti_grader.marking.results import Evaluation, finding_key
from lti_grader.services.assignments.anonymity import FileAliases
from lti_grader.services.assignments.reviewing import reviews
from lti_grader.web.forms.editing import EditForm
from lti_grader.web.forms.fields import CheckList, NumberField
from lti_grader.web.i18n import number, translate

LONGEST_COMMENT = 10_000
_LINE_FIELD = re.compile(r"line-(\d{1,18})-(\d{1,7})")


class PointsField(NumberField):
    """A number within limits, or blank. It is a text box, where a decimal comma is not lost."""

    widget = TextInput()
    data: float | None

    def __init__(self, label: str, maximum: float, minimum: float = 0, **options: Any) -> None:
        message = _("Give a number from 0 to %(maximum)s.", maximum=number(maximum, 2))
        attributes = {"inputmode": "decimal", "autocomplete": "off"}
        if minimum:
            message = _(
                "Give a number from %(low)s to %(high)s.", low=number(minimum, 2), high=number(maximum, 2)
            )
            # A phone's keypad for decimals has no minus sign.
            del attributes["inputmode"]
        validators = [Optional(), NumberRange(minimum, maximum, message=message)]
        super().__init__(label, validators, render_kw=attributes, **options)

    def process_formdata(self, valuelist: list[str]) -> None:
        if valuelist:
            try:
                self.data = float(valuelist[0].replace(",", ".")) if valuelist[0].strip() else None
            except ValueError:
                # No range holds it, so it is refused with the same advice as any other slip.
                self.data = math.nan


class LineCommentsField(Field):
    """Comments by file name and line. The page has a box for each, named after its file's id and its line."""

    data: dict[str, dict[str, str]]

    def __init__(self, label: str, files: Sequence[File], **options: Any) -> None:
        super().__init__(label, **options)
        self.files = {file.id: file for file in files}

    def process_formdata(self, valuelist: list[str]) -> None:
        lengths = {file.id: _line_count(file) for file in self.files.values()}
        self.data = {}
        for name, text in request.form.items():
            if (place := _LINE_FIELD.fullmatch(name)) and typed(text):
                file_id, line = int(place[1]), int(place[2])
                if 1 <= line <= lengths.get(file_id, 0):
                    lines = self.data.setdefault(self.files[file_id].name, {})
                    lines[str(line)] = typed(text)[:LONGEST_COMMENT]

    def parts(self) -> dict[str, Any]:
        """By the file's id, since the page carries these keys and may be hiding its name."""
        return {
            f"{line}:{file.id}": text
            for file in self.files.values()
            for line, text in self.data.get(file.name, {}).items()
        }

    def set_parts(self, parts: Mapping[str, Any]) -> None:
        self.data = {}
        for key, text in parts.items():
            line, file_id = key.split(":")
            self.data.setdefault(self.files[int(file_id)].name, {})[line] = text


def typed(text: str | None) -> str:
    return (text or "").replace("\r\n", "\n").replace("\0", "").strip()


class ReviewForm(EditForm):
    """Staff's marks and comments on an attempt.

    It has no override field if the partners' overrides differ.
    """

    comment: TextAreaField
    line_comments: LineCommentsField
    override: PointsField
    override_reason: TextAreaField
    new_file: IntegerField
    new_line: IntegerField
    new_comment: TextAreaField
    bank_comments: CheckList
    bank_text: TextAreaField
    bank_points: PointsField

    attempt: Attempt
    rubric: list[RubricItem]
    bank: Sequence[BankComment]
    predates_rubric: bool
    """The attempt's mark was given under another rubric. It stands until every line is filled in."""
    is_excused: bool

    @property
    def point_fields(self) -> list[PointsField]:
        return [field for field in self if field.name.startswith("points_")]

    @property
    def ruling_fields(self) -> list[SelectField]:
        return [field for field in self if field.name.startswith("rule_")]

    @property
    def changes_override(self) -> bool:
        touched = self.touched
        return "override" in touched or ("override_reason" in touched and self.override.data is not None)

    def validate(self, extra_validators: Any = None) -> bool:
        if not super().validate(extra_validators):
            return False
        given = [field.data for field in self.point_fields]
        if self.predates_rubric and None in given and any(one is not None for one in given):
            self.form_errors.append(_("Fill in every line to replace the earlier mark, or none to keep it."))
        return not self.form_errors

    def validate_override(self, _field: PointsField) -> None:
        if self.is_excused and self.changes_override:
            raise ValidationError(_("This student is excused, and so gets no mark. End the excusal first."))

    def validate_new_comment(self, field: TextAreaField) -> None:
        file = next((file for file in self.attempt.files if file.id == self.new_file.data), None)
        if typed(field.data) and not (file and 1 <= (self.new_line.data or 0) <= _line_count(file)):
            field.errors = [*field.errors, _("Say which line of the file this comment is about.")]

    def validate_bank_text(self, field: TextAreaField) -> None:
        if self.bank_points.data and not typed(field.data):
            raise ValidationError(_("Write the comment."))

    def remarks(self) -> reviews.Remarks:
        given = [field.data for field in self.point_fields]
        stored = reviews.Remarks.on(self.attempt)
        if stored.score is not None and not any(field.name in self.touched for field in self.point_fields):
            score: float | None = stored.score
            points = stored.points
        elif self.rubric:
            points = {
                item.title: value for item, value in zip(self.rubric, given, strict=True) if value is not None
            }
            score = rubric_score(self.rubric, points)
        else:
            points, score = {}, None if given[0] is None else given[0] / 100
        line_comments = deepcopy(self.line_comments.data)
        if added := typed(self.new_comment.data):
            name = next(file.name for file in self.attempt.files if file.id == self.new_file.data)
            lines, line = line_comments.setdefault(name, {}), str(self.new_line.data)
            lines[line] = typed(f"{lines.get(line, '')}\n{added}")
        answered = {field.name.removeprefix("rule_"): field.data for field in self.ruling_fields}
        rulings = {key: kept for key, kept in stored.rulings.items() if key not in answered}
        rulings |= {key: answer == "kept" for key, answer in answered.items() if answer}
        ticked = frozenset(one for one in self.bank if one.id in (self.bank_comments.data or ()))
        return reviews.Remarks(score, points, typed(self.comment.data), line_comments, rulings, ticked)


def _line_count(file: File) -> int:
    return file.text.removesuffix("\n").count("\n") + 1


def _ruling_fields(
    attempt: Attempt, rulings: Mapping[str, bool], aliases: FileAliases
) -> dict[str, SelectField]:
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
                aliases.text(translate(finding)),
                [Optional()],
                choices=[SelectChoice(*one) for one in choices],
                default=stored,
            )
    return fields


def _override_fields(marks: Collection[AssignmentMark], maximum: float) -> dict[str, Field]:
    overrides = {(mark.override, typed(mark.override_reason)) for mark in marks}
    if len(overrides) != 1:
        return {}
    override, reason = overrides.pop()
    return {
        "override": PointsField(
            _("Mark for the assignment, out of %(maximum)s", maximum=number(maximum, 2)),
            maximum,
            default=None if override is None else override * maximum,
            description=_("No regrade or new attempt changes it. Empty the box to remove it."),
        ),
        "override_reason": TextAreaField(
            _("Reason"), [Length(max=2000)], default=reason, description=_("The student sees this.")
        ),
    }


def bank_fields(out_of: float) -> dict[str, Field]:
    """The text and points of a comment for the bank."""
    advice = _(
        "Added to the mark by hand, which is out of %(maximum)s. Type -1 to take a point off.",
        maximum=number(out_of, 2),
    )
    return {
        "bank_text": TextAreaField(_("Text of the comment"), [Length(max=LONGEST_COMMENT)]),
        "bank_points": PointsField(_("Points that it carries"), out_of, -out_of, description=advice),
    }


def _bank_label(comment: BankComment) -> str:
    sign = "+" if comment.points > 0 else ""
    return f"{comment.text} ({sign}{number(comment.points, 2)})" if comment.points else comment.text


def review_form(
    attempt: Attempt,
    rubric: list[RubricItem],
    marks: Collection[AssignmentMark],
    bank: Sequence[BankComment],
    aliases: FileAliases,
) -> ReviewForm:
    """Build the form for one attempt. ``marks`` are those of the attempt's students."""
    remarks, maximum = reviews.Remarks.on(attempt), attempt.exercise.assignment.maximum
    override_fields = _override_fields(marks, maximum)
    is_outdated = predates_rubric(rubric, remarks.points, remarks.score)
    short_enough = [Length(max=LONGEST_COMMENT)]
    fields = {
        "comment": TextAreaField(_("Comment for the student"), short_enough, default=remarks.comment),
        "line_comments": LineCommentsField(
            _("Comments on lines"), attempt.files, default=remarks.line_comments
        ),
        "new_file": IntegerField(
            _("File"), [Optional()], default=next((one.id for one in attempt.files), None)
        ),
        "new_line": IntegerField(_("Line"), [Optional()]),
        "new_comment": TextAreaField(_("Comment on that line"), short_enough),
        "bank_comments": CheckList(
            _("From the comment bank"),
            choices=[SelectChoice(str(one.id), _bank_label(one)) for one in bank],
            coerce=int,
            default=[one.id for one in remarks.bank_comments],
        ),
        **bank_fields(full_points(rubric)),
        **override_fields,
        **_ruling_fields(attempt, remarks.rulings, aliases),
    }
    for index, item in enumerate(rubric):
        label = _("%(title)s, out of %(maximum)s", title=item.title, maximum=number(item.points, 2))
        given = None if is_outdated else remarks.points.get(item.title)
        fields[f"points_{index}"] = PointsField(label, item.points, default=given)
    if not rubric:
        percent = None if remarks.score is None else remarks.score * 100
        fields["points_0"] = PointsField(_("Your mark, out of 100"), 100, default=percent)
    members = {"attempt": attempt, "rubric": rubric, "bank": bank, "predates_rubric": is_outdated, **fields}
    members["is_excused"] = all(mark.excused for mark in marks)
    depends_on = {_("The rubric"): rubric, _("Full marks"): maximum, _("The override"): bool(override_fields)}
    return cast(ReviewForm, type("ReviewForm", (ReviewForm,), members)(depends_on=depends_on))
