"""A term's first day and its name."""

from flask_babel import lazy_gettext as _l
from wtforms import DateField, StringField
from wtforms.validators import InputRequired

from lti_grader.web.forms.editing import EditForm


class FirstDayForm(EditForm):
    first_day = DateField(
        _l("First day"),
        [InputRequired()],
        description=_l("Every date of the assignments and exams moves with it."),
    )


class TermNameForm(EditForm):
    name = StringField(_l("The term's name"), render_kw={"required": True, "maxlength": 255})
