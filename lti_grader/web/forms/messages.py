"""The message that staff send to the students who need help."""

from flask_babel import lazy_gettext as _l
from flask_wtf import FlaskForm
from wtforms import StringField, TextAreaField
from wtforms.validators import DataRequired, Length

from lti_grader.web.forms.fields import CheckList


class MessageForm(FlaskForm):
    subject = StringField(_l("Subject"), [DataRequired(), Length(max=120)])
    body = TextAreaField(_l("Message"), [DataRequired(), Length(max=5000)])
    # Someone who has left the list since the page was drawn is dropped, not refused.
    students = CheckList(
        _l("Recipients"),
        [DataRequired(_l("Choose at least one student."))],
        coerce=int,
        validate_choice=False,
    )
