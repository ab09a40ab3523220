"""A course's settings."""

from contextlib import nullcontext

from flask import flash, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from lti_grader.db.course_settings import SETTINGS
from lti_grader.db.tables.courses import Role
from lti_grader.services.courses import concepts
from lti_grader.services.courses.settings import configure
from lti_grader.services.forecasting import releases, targets
from lti_grader.web.access import course_blueprint, requires
from lti_grader.web.forms.settings import SettingsForm
from lti_grader.web.mark_changes import previewed

blueprint = course_blueprint("settings", "/settings")


@blueprint.route("", methods=["GET", "POST"])
@requires("configure")
def index() -> ResponseReturnValue:
    form = SettingsForm(
        g.course.settings, targets.exam_titles(g.db, g.course), concepts.editable(g.db, g.cohort)
    )
    # An assistant who may change settings must not reach the other rights through them.
    if g.role != Role.TEACHER:
        del form.ta_rights
    if "release" not in g.rights:
        del form.release, form.release_all_evidence
    if form.validate_on_submit():
        _save(form)
        return redirect(url_for(".index"))
    return render_template("settings/index.html", form=form), 400 if form.errors else 200


def _save(form: SettingsForm) -> None:
    # Days late are counted in the time zone, so changing it can change marks.
    preview = previewed(g.cohort, _("Save the settings"), back=request.path)
    with preview if "time_zone" in form.touched else nullcontext():
        changed = configure(g.db, g.course, g.member, **form.wanted())
    if not changed:
        flash(_("Nothing was changed."), "info")
        return
    flash(_("The settings are saved."), "success")
    retrains = any(SETTINGS[name].retrains for name in changed)
    if retrains and not g.course.settings.automatic_release and releases.is_out(g.db, g.cohort):
        flash(
            _("Students keep the estimates and the pass mark that they have until you release again."), "info"
        )
