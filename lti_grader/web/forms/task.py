"""An exercise on one screen: its statement, its solutions, its starter code and the inputs of new tests."""

import re
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any

from flask_babel import gettext as _
from flask_babel import lazy_gettext as _l
from wtforms import (
    BooleanField,
    Field,
    FieldList,
    Form,
    FormField,
    IntegerField,
    SelectChoice,
    SelectField,
    StringField,
)
from wtforms.validators import InputRequired, Length, NumberRange, Optional, ValidationError

from lti_grader.db.course_settings import CourseSettings
from lti_grader.db.tables.assignments import Exercise
from lti_grader.languages import all_languages, language_named
from lti_grader.marking.criteria import MAX_CASES, Criteria, Generator, Solution, is_plain_path
from lti_grader.marking.pairs import cases_from_lines
from lti_grader.services.courses import concepts
from lti_grader.web.forms.assignments import MAX_STATEMENT
from lti_grader.web.forms.editing import EditForm
from lti_grader.web.forms.fields import CheckList, NumberField, SourceField
from lti_grader.web.i18n import translate

MAX_SOLUTIONS = 10
_SPARE_FILES = 3
_SIZE = (Length(max=MAX_STATEMENT),)
_TRIMMED = (lambda text: (text or "").strip(),)
_COLUMNS = ("title", "statement", "starter", "other_starter_files", "concepts", "weight")


class FileForm(Form):
    filename = StringField(_l("File name"), filters=_TRIMMED)
    source = SourceField(_l("Its code"), _SIZE)

    def validate_filename(self, field: Field) -> None:
        if (field.data or self.source.data.strip()) and not is_plain_path(field.data):
            raise ValidationError(_("Give the file a plain name, such as shapes.py."))


def _own_names(_form: Form, files: Field) -> None:
    names = [one["filename"] for one in files.data if one["filename"]]
    if len(set(names)) < len(names):
        raise ValidationError(_("Give each file a name of its own."))


class SolutionForm(Form):
    source = SourceField(validators=_SIZE)
    title = StringField(_l("What is wrong with it"), [Length(max=200)], filters=_TRIMMED)
    other_files = FieldList(FormField(FileForm), validators=[_own_names])


def _file_entries(files: Mapping[str, str]) -> list[dict[str, str]]:
    return [{"filename": name, "source": text} for name, text in files.items()] + [{}] * _SPARE_FILES


def _files(entries: Sequence[dict[str, str]]) -> dict[str, str]:
    return {one["filename"]: one["source"] for one in entries if one["filename"]}


def _solution_entries(solutions: Sequence[Solution]) -> list[dict[str, Any]]:
    return [
        {"source": one.source, "title": one.name, "other_files": _file_entries(one.other_files)}
        for one in [*solutions, Solution(source="")]
    ]


def _solutions(entries: Sequence[dict[str, Any]]) -> list[Solution]:
    return [
        Solution(source=one["source"], name=one["title"], other_files=_files(one["other_files"]))
        for one in entries
        if one["source"].strip()
    ]


class TaskForm(EditForm):
    title = StringField(_l("Title"), [Length(max=255)], filters=_TRIMMED)
    statement = SourceField(
        _l("Statement"), _SIZE, description=_l("In Markdown, with maths between $ signs.")
    )
    language = SelectField(_l("Programming language"))
    references = FieldList(FormField(SolutionForm), _l("Reference solutions"))
    inputs = SourceField(
        _l("Inputs of new tests, a line each"),
        _SIZE,
        description=_l(
            "Put | between the lines of one input, as in 3 | 4. Or call a function of your solution, "
            "as in area(3, 4). Your solution gives the answers."
        ),
    )
    hide_inputs = BooleanField(_l("Hide these new tests from students"))

    starter = SourceField(
        _l("Starter code"), _SIZE, description=_l("It does not count as the student's work.")
    )
    other_starter_files = FieldList(FormField(FileForm), _l("Other starter files"), [_own_names])
    filename = StringField(
        _l("The main file's name"),
        description=_l("Tests import the program by this name, whatever the student called it."),
    )
    wrong_answers = FieldList(FormField(SolutionForm), _l("Known wrong answers"))
    generator = SourceField(
        _l("A Python program that prints one test's input"),
        _SIZE,
        description=_l("It is run once for each test, and draws other random numbers each time."),
    )
    generated_tests = IntegerField(_l("Number of tests"), [NumberRange(1, MAX_CASES)])
    generates_calls = BooleanField(_l("It prints a function call"))
    shows_generated = BooleanField(_l("Show these tests to students"))
    concepts = CheckList(
        _l("Concepts"), description=_l("With none ticked, each file is tagged by what it uses.")
    )
    weight = NumberField(_l("Weight in the assignment's mark"), [InputRequired(), NumberRange(0, 1000)])
    place = IntegerField(_l("Place in the list"), [Optional(), NumberRange(1, 1000)])

    def __init__(self, exercise: Exercise, draft: Criteria, settings: CourseSettings) -> None:
        self.draft = draft
        generator = draft.generator or Generator(source="")
        shown = {name: getattr(exercise, name) for name in _COLUMNS} | {
            "other_starter_files": _file_entries(exercise.other_starter_files),
            "place": exercise.assignment.exercises.index(exercise) + 1,
            "language": draft.language,
            "filename": draft.filename,
            "references": _solution_entries(draft.references),
            "wrong_answers": _solution_entries(draft.wrong_answers),
            "generator": generator.source,
            "generated_tests": generator.tests,
            "generates_calls": generator.kind == "call",
            "shows_generated": not generator.hidden,
        }
        super().__init__(data=shown)
        keys = dict.fromkeys([*concepts.labels(settings), *exercise.concepts])
        self.concepts.choices = [SelectChoice(key, translate(concepts.label(settings, key))) for key in keys]
        self.language.choices = [
            SelectChoice(key, one.name)
            for key, one in all_languages().items()
            if one.is_installed or key == draft.language
        ]

    def validate_references(self, field: Field) -> None:
        self._validate_solutions(field)

    def validate_wrong_answers(self, field: Field) -> None:
        self._validate_solutions(field)

    def _validate_solutions(self, field: Field) -> None:
        filled = [one for one in field.data if one["source"].strip()]
        if len(filled) > max(MAX_SOLUTIONS, len(getattr(self.draft, field.name))):
            raise ValidationError(_("There is room for %(limit)s.", limit=MAX_SOLUTIONS))
        for one in field.data:
            files = _files(one["other_files"])
            if self.filename.data in files or (files and one not in filled):
                raise ValidationError(_("Put the main file's code in the first box, and only there."))

    def validate_other_starter_files(self, field: Field) -> None:
        if self.filename.data in _files(field.data):
            raise ValidationError(_("Put the main file's code in the first box, and only there."))

    def validate_filename(self, field: Field) -> None:
        # An uploaded exercise may have another kind of name, which must not stop other edits.
        if "filename" not in self.touched:
            return
        if not re.fullmatch(r"\w{1,60}\.\w{1,10}", field.data or ""):
            raise ValidationError(_("Use one word and its ending, such as main.py."))
        language = all_languages().get(self.language.data)
        if language and PurePosixPath(field.data).suffix not in language.suffixes:
            raise ValidationError(_("Use one word and its ending, such as %(name)s.", name=language.filename))

    def columns(self) -> dict[str, Any]:
        """The exercise's columns that were changed."""
        typed = self.data | {"other_starter_files": _files(self.other_starter_files.data)}
        return {name: typed[name] for name in _COLUMNS if name in self.touched}

    def criteria(self) -> dict[str, Any]:
        """The fields of the draft that were changed."""
        typed = {
            "language": self.language.data,
            "filename": self.filename.data,
            "references": _solutions(self.references.data),
            "wrong_answers": _solutions(self.wrong_answers.data),
        }
        changed = {name: value for name, value in typed.items() if name in self.touched}
        if "language" in changed:
            changed.setdefault("filename", language_named(self.language.data).filename)
        if (generator := self._generator()) != self.draft.generator:
            changed["generator"] = generator
        solution = "\n".join(one.text for one in changed.get("references", self.draft.references))
        if added := cases_from_lines(
            self.inputs.data, self.draft.cases, solution, hidden=self.hide_inputs.data
        ):
            changed["cases"] = [*self.draft.cases, *added]
        return changed

    def _generator(self) -> Generator | None:
        if not self.generator.data.strip():
            return None
        return Generator(
            source=self.generator.data,
            tests=self.generated_tests.data,
            kind="call" if self.generates_calls.data else "io",
            hidden=not self.shows_generated.data,
        )
