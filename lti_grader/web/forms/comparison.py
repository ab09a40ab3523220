"""How answers are compared, for an exercise or for one test."""

from flask_babel import lazy_gettext as _l
from wtforms import BooleanField, SelectChoice, SelectField
from wtforms.validators import NumberRange, Optional

from lti_grader.web.forms.fields import NumberField


class ComparisonFields:
    """The fields of ``Comparison``, under the same names. ``authoring/comparison.html`` draws them."""

    match = SelectField(
        _l("The output must"),
        choices=[
            SelectChoice("lines", _l("Have the same lines")),
            SelectChoice("any_order", _l("Have the same lines, in any order")),
            SelectChoice("numbers", _l("Have the same numbers, whatever the text")),
            SelectChoice("words", _l("Have the same words, whatever the punctuation")),
            SelectChoice("tokens", _l("Be the same, apart from spaces and line breaks")),
            SelectChoice("exact", _l("Be exactly the same")),
            SelectChoice("contains", _l("Contain each expected line")),
            SelectChoice("pattern", _l("Match a regular expression")),
            SelectChoice("checker", _l("Satisfy your checker")),
        ],
    )
    printed_prompts = BooleanField(_l("Allow prompts that print() writes"))
    ignore_case = BooleanField(_l("Ignore capital and small letters"))
    ignore_spacing = BooleanField(_l("Ignore empty lines and the number of spaces"))
    tolerance = NumberField(
        _l("Numbers may differ by"),
        [Optional(), NumberRange(0, 1e9)],
        description=_l("Empty forgives only the computer's own rounding."),
    )
    relative_tolerance = NumberField(
        _l("Or by this share of the expected number"),
        [Optional(), NumberRange(0, 1e9)],
        description=_l("0.01 is one percent."),
    )
    check_prompts = BooleanField(_l("The text of prompts must match too"))
    at_end = BooleanField(_l("Anything may be printed before the answer"))
    check_decimals = BooleanField(_l("Decimals must match too: 2.5 is not 2.50, and 6.0 is not 6"))
    exact_integers = BooleanField(_l("Whole numbers must be exact, and have no decimal point"))
    numbers_as_text = BooleanField(_l("Numbers must match digit for digit"))
    plots = SelectField(
        _l("A plot must share with the reference's"),
        choices=[
            SelectChoice("data", _l("Its data")),
            SelectChoice("labels", _l("Its data, title, labels and legend")),
            SelectChoice("nothing", _l("Nothing: a marker looks at it")),
        ],
    )
