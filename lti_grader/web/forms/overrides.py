"""A teacher's own grade in place of a student's estimate."""

from flask_babel import gettext as _
from flask_babel import lazy_gettext as _l
from wtforms import TextAreaField
from wtforms.validators import InputRequired, Length

from lti_grader.db.tables.releases import Override
from lti_grader.services.forecasting.review_requests import MAX_NOTE_LENGTH
from lti_grader.services.forecasting.scales import GradeScale
from lti_grader.web.forms.editing import EditForm
from lti_grader.web.forms.fields import NumberField
from lti_grader.web.i18n import number


class GradeField(NumberField):
    def process_formdata(self, valuelist: list[str]) -> None:
        super().process_formdata([typed.replace(",", ".") for typed in valuelist])


class EstimateOverrideForm(EditForm):
    grade = GradeField(validators=[InputRequired()])
    reason = TextAreaField(
        _l("Reason"),
        [InputRequired(), Length(max=MAX_NOTE_LENGTH)],
        description=_l("Kept for staff. The student sees only that you set the grade."),
    )

    def __init__(self, override: Override | None, scale: GradeScale, **options: object) -> None:
        stored = override and {
            "grade": round(override.grade * scale.maximum / override.maximum, 2),
            "reason": override.reason,
        }
        super().__init__(data=stored, depends_on={_("The scale"): scale.ends}, **options)
        ends = {"low": number(scale.minimum), "high": number(scale.maximum)}
        self.grade.label.text = _("Grade, from %(low)s to %(high)s", **ends)
