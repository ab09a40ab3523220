"""What a teacher can say about one person."""

from collections.abc import Mapping

from flask_babel import gettext as _
from flask_babel import lazy_gettext as _l
from wtforms import BooleanField, IntegerField, SelectChoice, SelectField, StringField
from wtforms.validators import Length, NumberRange, Optional

from lti_grader.db.tables.courses import Member, Role
from lti_grader.marking.exam_rules import MAX_EXTRA_PERCENT
from lti_grader.web.forms.editing import EditForm
from lti_grader.web.i18n import day


class PersonForm(EditForm):
    role = SelectField(_l("Role"), validate_choice=False)
    section = StringField(
        _l("Section"),
        [Length(max=255)],
        filters=[lambda text: (text or "").strip()],
        description=_l("An assignment can have other dates for each section."),
    )
    whole_class = BooleanField(
        _l("Sees the whole class"),
        description=_l(
            "Otherwise, in a course with groups, they see only the students who share one with them."
        ),
    )
    extra_time_percent = IntegerField(
        _l("Standing allowance of extra time, in percent"),
        [Optional(), NumberRange(0, MAX_EXTRA_PERCENT)],
        description=_l("It lengthens every exam of this term."),
    )
    late_joiner = BooleanField()

    def __init__(self, member: Member, roles: Mapping[str, str], *, can_choose_reach: bool) -> None:
        """``roles`` holds the names of those on offer. The service refuses any other, and says why."""
        super().__init__(obj=member, whole_class=member.sees_whole_class, late_joiner=bool(member.joined_at))
        self.role.choices = [SelectChoice(role, name) for role, name in roles.items()]
        if member.role not in (Role.TEACHER, Role.ASSISTANT):
            self.role.description = _("A test student can hand in work, but counts in no class figure.")
        self.late_joiner.label.text = _(
            "Joined late, on %(day)s: work that was due earlier is not expected", day=day(member.joined_at)
        )
        if not member.joined_at:
            del self.late_joiner
        if member.role not in (Role.STUDENT, Role.TEST_STUDENT):
            del self.extra_time_percent
        if not can_choose_reach:
            del self.whole_class
