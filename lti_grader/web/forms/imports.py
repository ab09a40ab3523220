"""The teacher's decisions about an import, as forms and back."""

from typing import Any

from flask import g
from flask_babel import gettext as _
from flask_babel import lazy_gettext as _l
from flask_wtf import FlaskForm
from werkzeug.datastructures import MultiDict
from wtforms import BooleanField, FieldList, FormField, HiddenField, StringField
from wtforms.validators import Length, ValidationError

from lti_grader.errors import UserError
from lti_grader.formats.dates import END_OF_DAY
from lti_grader.formats.marks import parse_letters, parse_number
from lti_grader.services.courses import concepts
from lti_grader.services.imports.drafts import ImportUpload
from lti_grader.services.imports.from_archives import choice_for
from lti_grader.services.imports.from_gradebook import likely_maximum, propose_exam, refuse_shared_names
from lti_grader.services.imports.options import (
    NEW_STUDENT,
    THIS_TIME_NOBODY,
    AboveMaximum,
    AssignmentChoice,
    Choice,
    ExamChoice,
    ImportOptions,
)
from lti_grader.web.forms.exams import ExamFields, When, shown_as
from lti_grader.web.forms.fields import CheckList
from lti_grader.web.i18n import translate


class ColumnRow(ExamFields):
    use = BooleanField()
    column = HiddenField()
    zero_is_absent = BooleanField(_l("A zero means that the student was absent"))

    def validate(self, extra_validators: None = None) -> bool:
        return not self.use.data or super().validate()

    def choice(self) -> ExamChoice:
        return ExamChoice(column=self.column.data, zero_is_absent=self.zero_is_absent.data, **self.columns())


class MarksForm(FlaskForm):
    exams = FieldList(FormField(ColumnRow), _l("Columns"))
    letters = StringField(
        _l("Lowest percentage for each letter or word"),
        [Length(max=1000)],
        description=_l("For example A=85, B=70, Pass=50, Fail=0. Empty means A=90, B=80, C=70, D=60, F=0."),
    )

    def __init__(self, upload: ImportUpload) -> None:
        self._options = options = upload.options
        self.found = {column.header: column for column in upload.outline.columns}
        self.likely = {header: likely_maximum(upload.known, column) for header, column in self.found.items()}
        chosen = {exam.column: exam for exam in options.exams}
        rows = []
        for header, column in self.found.items():
            exam = chosen.get(header) or propose_exam(upload.known, column)
            # With nothing chosen yet, an only column and those imported before are likely to be meant.
            likely = len(self.found) == 1 or upload.known.exam(column.title) is not None
            use = header in chosen if chosen else likely
            rows.append(exam.model_dump() | shown_as(exam.held_at) | {"use": use})
        letters = ", ".join(f"{letter}={lowest:g}" for letter, lowest in options.letters.items())
        super().__init__(data={"exams": rows, "letters": letters})

    def options(self) -> ImportOptions:
        exams = [row.form.choice() for row in self.exams if row.use.data]
        return self._options.model_copy(
            update={"exams": exams, "above_top": None, "letters": parse_letters(self.letters.data or "")}
        )

    def validate_exams(self, field: FieldList) -> None:
        if not any(row.use.data for row in field):
            raise ValidationError(_("Tick at least one column."))
        if not field.errors:
            try:
                refuse_shared_names([row.form.choice() for row in field if row.use.data])
            except UserError as error:
                raise ValidationError(translate(error)) from error

    def validate_letters(self, field: StringField) -> None:
        try:
            parse_letters(field.data or "")
        except UserError as error:
            raise ValidationError(translate(error)) from error


class AssignmentRow(When):
    place = HiddenField()
    title = StringField(_l("Assignment"), [Length(max=300)])
    use_times = BooleanField(_l("The files' dates are when they were handed in"))
    concepts = CheckList(_l("Concepts"))

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.day.label.text = _("Deadline")
        self.concepts.choices = {
            key: translate(label) for key, label in concepts.labels(g.course.settings).items()
        }


class ArchivesForm(FlaskForm):
    assignments = FieldList(FormField(AssignmentRow), _l("Assignments"))
    exercise_per_file = BooleanField(
        _l("Each file name is an exercise of its own"),
        description=_l("For sheets where everyone hands in ex1.py, ex2.py and so on."),
    )

    def __init__(self, upload: ImportUpload) -> None:
        self._options = options = upload.options
        self.found = {packed.place: packed for packed in upload.archive.assignments}
        choices = {place: choice_for(packed, upload.known, options) for place, packed in self.found.items()}
        rows = [
            each.model_dump() | shown_as(each.due_at) | {"place": place} for place, each in choices.items()
        ]
        super().__init__(data={"assignments": rows, "exercise_per_file": options.exercise_per_file})

    def options(self) -> ImportOptions:
        assignments = {
            row.place.data: AssignmentChoice(
                title=(row.title.data or "").strip(),
                due_at=row.form.moment(END_OF_DAY),
                concepts=row.concepts.data or [],
                use_times=row.use_times.data,
            )
            for row in self.assignments
        }
        return self._options.model_copy(
            update={"assignments": assignments, "exercise_per_file": self.exercise_per_file.data}
        )

    def validate_assignments(self, field: FieldList) -> None:
        if not any((row.title.data or "").strip() for row in field):
            raise ValidationError(_("Give at least one assignment a name."))


def take_answers(options: ImportOptions, form: MultiDict[str, str]) -> None:
    """Add the answers on the preview to those given before."""
    options.choices |= _posted_choices(form)
    options.add_unmatched = "add_unmatched" in form
    options.add_name_only = form.get("name_only") == "add"
    options.above_top = next(
        (each for each in AboveMaximum if each == form.get("above_top")), options.above_top
    )
    for name, typed in form.items():
        if name.startswith("scale-") and (maximum := parse_number(typed)) and 0 < maximum <= 1e6:
            options.scales[name.removeprefix("scale-")] = maximum


def _posted_choices(form: MultiDict[str, str]) -> dict[str, Choice]:
    """A row left at its first option keeps what the preview showed. A group's row names several members."""
    choices: dict[str, Choice] = {}
    for name, values in form.lists():
        if name.startswith("who-") and any(values):
            members = [int(value) for value in values if value.isdecimal() and len(value) < 10]
            words: list[Choice] = [
                word for word in (NEW_STUDENT, THIS_TIME_NOBODY) if word in values and not members
            ]
            choices[name.removeprefix("who-")] = words[0] if words else list(dict.fromkeys(members))
    return choices
