"""An exercise's test cases, and how it is marked."""

import re
from typing import Any

from flask_babel import gettext as _
from flask_babel import lazy_gettext as _l
from pydantic import BaseModel
from pydantic import ValidationError as InvalidRecord
from wtforms import BooleanField, Field, FieldList, IntegerField, SelectChoice, SelectField, StringField
from wtforms.validators import (
    DataRequired,
    InputRequired,
    Length,
    NumberRange,
    Optional,
    Regexp,
    ValidationError,
)

from lti_grader.languages import language_named
from lti_grader.marking.constructs import CALL, constructs_of
from lti_grader.marking.criteria import (
    Answer,
    Case,
    Comparison,
    Criteria,
    Limits,
    RubricItem,
    Weights,
    is_plain_path,
)
from lti_grader.web.forms.assignments import MAX_STATEMENT
from lti_grader.web.forms.comparison import ComparisonFields
from lti_grader.web.forms.editing import EditForm
from lti_grader.web.forms.fields import CheckList, NumberField, SourceField
from lti_grader.web.i18n import translate

_SEED = (Optional(), NumberRange(0, 2**32 - 1))
_WEIGHT = (InputRequired(), NumberRange(0, 1000))
_PLACE = (Optional(), NumberRange(1, 1000))
_NAMES = Regexp(r"^[\w\s,.()]*$", message=_l("Write names with commas between them, such as sorted, max."))


class CaseForm(ComparisonFields, EditForm):
    name = StringField(
        _l("Name"), [DataRequired(), Length(max=200)], filters=[lambda text: (text or "").strip()]
    )
    code = SourceField(
        _l("Call"), description=_l("For example: area(3, 4). Lines before the last can prepare it.")
    )
    stdin = SourceField(_l("Input"), description=_l("What is typed at the keyboard, line by line."))
    stdout = SourceField(
        _l("Expected output"),
        description=_l("Without the prompts. Leave it empty to take it from the reference."),
    )
    returns = StringField(
        _l("Expected value"),
        description=_l(
            "As in Python, such as [1, 2] or 'yes'. Leave it empty to take it from the reference."
        ),
    )
    raises = StringField(
        _l("Or the error that it must raise"),
        [Regexp(r"^\w*\Z", message=_l("Give one name, such as ValueError."))],
        filters=[lambda text: (text or "").strip()],
    )
    writes = StringField(
        _l("Files that the program must write"),
        description=_l("Names, with commas between them. Each must match what the reference writes."),
    )
    weight = NumberField(_l("Weight"), _WEIGHT)
    place = IntegerField(_l("Place in the list"), _PLACE)
    hidden = BooleanField(_l("Hidden: students see only whether it passed"))
    hint = StringField(
        _l("A hint for those who fail it"),
        [Length(max=2000)],
        description=_l("They see it even if the test is hidden."),
    )
    seed = IntegerField(_l("Random seed"), _SEED, description=_l("In place of the exercise's."))
    alternatives = FieldList(SourceField(_l("Another output that is right")), _l("Other right outputs"))
    has_own_comparison = BooleanField(_l("Use these rules in place of the exercise's"))

    def __init__(self, case: Case, place: int | None, criteria: Criteria) -> None:
        self.case = case
        shown = {
            "writes": ", ".join(case.writes),
            "place": place,
            "alternatives": [*(one.stdout for one in case.alternatives), ""],
            "has_own_comparison": case.comparison is not None,
        }
        super().__init__(data=dict(case) | dict(criteria.comparison_for(case)) | shown)

    def _comparison(self) -> Comparison | None:
        if self.case.kind == "pytest":
            return None
        # Whoever changes a rule here means it to apply.
        is_changed = self.case.comparison is None and not Comparison.model_fields.keys().isdisjoint(
            self.touched
        )
        return Comparison.model_validate(self.data) if self.has_own_comparison.data or is_changed else None

    def _alternatives(self) -> list[Answer]:
        rules = dict(enumerate(one.comparison for one in self.case.alternatives))
        return [
            Answer(stdout=text, comparison=rules.get(at))
            for at, text in enumerate(self.alternatives.data)
            if text.strip()
        ]

    def _written(self) -> list[str]:
        return [name.strip() for name in (self.writes.data or "").split(",") if name.strip()]

    def validate_writes(self, _field: Field) -> None:
        if not all(map(is_plain_path, self._written())):
            raise ValidationError(_("Use plain file names, such as results.txt."))

    def wanted(self, files: dict[str, bytes]) -> Case:
        before = self.case
        case = Case(
            name=self.name.data,
            kind=before.kind,
            hidden=self.hidden.data,
            weight=self.weight.data,
            stdin=self.stdin.data,
            code=self.code.data,
            files=files,
            seed=self.seed.data,
            comparison=self._comparison(),
            hint=(self.hint.data or "").strip(),
            alternatives=self._alternatives(),
            stdout=self.stdout.data or None,
            exit_status=before.exit_status,
            returns=(self.returns.data or "").strip() or None,
            raises=self.raises.data or None,
            writes=dict.fromkeys(self._written(), ""),
        )
        # What the reference gave for the same input still holds.
        if (case.stdin, case.code, case.files, case.seed) != (
            before.stdin,
            before.code,
            before.files,
            before.seed,
        ):
            return case
        writes = {name: before.writes.get(name, "") for name in case.writes}
        saved = before.saved if case.stdout == before.stdout else None
        return case.model_copy(
            update={"writes": writes, "tests": before.tests, "saved": saved, "plots": before.plots}
        )


class MarkingForm(ComparisonFields, EditForm):
    tests = NumberField(_l("Tests"), _WEIGHT)
    structure = NumberField(
        _l("Structure"),
        _WEIGHT,
        description=_l("Likeness to a reference, so that a near miss earns something."),
    )
    rubric = NumberField(
        _l("Size and complexity"),
        _WEIGHT,
        description=_l("Whether its metrics are in the references' range."),
    )
    manual = NumberField(
        _l("Marking by hand"),
        _WEIGHT,
        description=_l("With a weight here, no mark is given until you mark the work."),
    )
    manual_rubric = SourceField(
        _l("Your rubric"),
        description=_l("A line for each item, with its points last. For example: Clear names: 2"),
    )
    required = CheckList(_l("Must use"))
    forbidden = CheckList(_l("Must not use"))
    required_calls = StringField(_l("Functions that it must call"), [_NAMES])
    forbidden_calls = StringField(
        _l("Functions that it must not call"), [_NAMES], description=_l("For example: sorted, max")
    )
    construct_percent = NumberField(
        _l("Penalty for breaking any of these rules, in percent"), [InputRequired(), NumberRange(0, 100)]
    )
    scoring = SelectField(
        _l("How tests add up"),
        choices=[
            SelectChoice("weighted", _l("Each passed test earns its weight")),
            SelectChoice("all_or_nothing", _l("All or nothing")),
            SelectChoice("deductions", _l("Each failed test costs its weight, in percent")),
        ],
    )
    checker = SourceField(
        _l("Your checker"),
        [Length(max=MAX_STATEMENT)],
        description=_l(
            "In Python. It returns True, False, a share from 0 to 1, or a text that says what is wrong."
        ),
    )
    seed = IntegerField(
        _l("Random seed"),
        _SEED,
        description=_l(
            "With any number here, every run draws the same random numbers. "
            "Tell students which calls to make, and in what order."
        ),
    )
    standard = SelectField(_l("Version of the language"), default="", validate_choice=False)
    flags = StringField(_l("Flags for the compiler"), [Length(max=400)])
    packages = CheckList(
        _l("Packages that programs may import"), description=_l("An administrator can install more.")
    )
    cpu_seconds = NumberField(_l("Seconds of processor time"), [InputRequired(), NumberRange(0.1, 30)])
    memory_mb = IntegerField(_l("Memory, in MB"), [InputRequired(), NumberRange(64, 2048)])
    output_kb = IntegerField(_l("Output, in KB"), [InputRequired(), NumberRange(1, 4096)])
    disk_mb = IntegerField(_l("Files written, in MB"), [InputRequired(), NumberRange(1, 256)])
    processes = IntegerField(_l("Processes and threads"), [InputRequired(), NumberRange(1, 64)])

    def __init__(self, criteria: Criteria, installed: list[str]) -> None:
        self.criteria, self.installed = criteria, installed
        offered = constructs_of(language_named(criteria.language))
        shown = dict(criteria.weights) | dict(criteria.comparison) | dict(criteria.limits)
        for name in ("required", "forbidden"):
            keys = getattr(criteria, name)
            shown[name] = [key for key in keys if key in offered]
            shown[f"{name}_calls"] = ", ".join(key.removeprefix(CALL) for key in keys if key.startswith(CALL))
        shown |= {name: getattr(criteria, name) for name in ("checker", "scoring", "seed", "standard")}
        shown["flags"] = " ".join(criteria.flags)
        shown["packages"] = installed if criteria.packages is None else criteria.packages
        shown["construct_percent"] = criteria.construct_penalty * 100
        shown["manual_rubric"] = "\n".join(
            f"{item.title}: {item.points:g}" for item in criteria.manual_rubric
        )
        super().__init__(data=shown)
        if toolchain := language_named(criteria.language).toolchain:
            self.standard.choices = [
                SelectChoice("", _("The usual one")),
                *(SelectChoice(name, name) for name in toolchain.standards),
            ]
            self.flags.description = _("For example: %(flags)s", flags=toolchain.example_flags)
        self.packages.choices = [
            SelectChoice(name, name) for name in dict.fromkeys([*installed, *shown["packages"]])
        ]
        self.required.choices = self.forbidden.choices = [
            SelectChoice(key, translate(label)) for key, label in offered.items()
        ]

    def wanted(self) -> dict[str, Any]:
        records: dict[str, type[BaseModel]] = {"weights": Weights, "comparison": Comparison, "limits": Limits}
        return {name: record.model_validate(self.data) for name, record in records.items()} | {
            "checker": self.checker.data,
            "scoring": self.scoring.data,
            "seed": self.seed.data,
            "standard": self.standard.data or "",
            "flags": (self.flags.data or "").split(),
            "packages": self._packages(),
            "required": self._constructs("required"),
            "forbidden": self._constructs("forbidden"),
            "construct_penalty": self.construct_percent.data / 100,
            "manual_rubric": self._rubric(),
        }

    def _packages(self) -> list[str] | None:
        if "packages" not in self.touched:
            return self.criteria.packages
        return None if set(self.packages.data) == set(self.installed) else self.packages.data

    def _constructs(self, name: str) -> list[str]:
        calls = re.findall(r"\w+(?![\w.])", self[f"{name}_calls"].data or "")
        return [*self[name].data, *(CALL + call for call in dict.fromkeys(calls))]

    def _rubric(self) -> list[RubricItem]:
        lines = [line.rpartition(":") for line in self.manual_rubric.data.splitlines() if line.strip()]
        return [
            RubricItem(title=title.strip(), points=points.replace(",", ".").strip())
            for title, _, points in lines
        ]

    def validate_manual_rubric(self, _field: Field) -> None:
        try:
            titles = [item.title for item in self._rubric()]
        except InvalidRecord as error:
            raise ValidationError(
                _("End each line with a colon and its points, as in Clear names: 2")
            ) from error
        if not all(titles) or len(set(titles)) < len(titles):
            raise ValidationError(_("Give each item a name of its own."))

    def validate_forbidden(self, _field: Field) -> None:
        if set(self._constructs("required")) & set(self._constructs("forbidden")):
            raise ValidationError(_("Nothing can be both required and forbidden."))

    def validate_structure(self, _field: Field) -> None:
        if (self.structure.data or self.rubric.data) and not self.criteria.references:
            raise ValidationError(
                _("Structure and size are judged against a reference solution. Add one first.")
            )
