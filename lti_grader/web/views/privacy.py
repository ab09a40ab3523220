"""The audit trail, retention, and exporting or erasing one student."""

from io import BytesIO

from flask import flash, g, redirect, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from flask_babel import lazy_gettext
from wtforms import IntegerField
from wtforms.validators import NumberRange, Optional

from lti_grader.services import audit
from lti_grader.services.courses.settings import configure
from lti_grader.services.imports.erasing import drafts_naming
from lti_grader.services.privacy import erasure, export, subjects
from lti_grader.web import audit_wording
from lti_grader.web.access import course_blueprint, require, requires
from lti_grader.web.context import current_site
from lti_grader.web.forms.editing import EditForm, announce_no_change
from lti_grader.web.tables import Column, Table

blueprint = course_blueprint("privacy", "/privacy")

ENTRIES_SHOWN = 500


class RetentionForm(EditForm):
    retention_days = IntegerField(
        lazy_gettext("Days to keep a past term"),
        [Optional(), NumberRange(30, 36500)],
        description=lazy_gettext(
            "Counted from the day the term was archived or imported. Its students, work and marks are then "
            "erased for good. Leave this empty to keep them."
        ),
    )


@blueprint.route("/", methods=["GET", "POST"])
@requires("configure")
def index() -> ResponseReturnValue:
    form = RetentionForm(obj=g.course.settings)
    if form.validate_on_submit():
        if form.touched:
            configure(g.db, g.course, g.member, retention_days=form.retention_days.data)
            flash(_("Retention is saved."), "success")
        else:
            announce_no_change()
        return redirect(url_for(".index"))
    students = subjects.students(g.db, g.course)
    references = subjects.references(students)
    columns = [
        Column("label", _("Student")),
        Column("reference", _("Reference"), lambda member: references[member.id]),
        Column("email", _("Email")),
        Column(
            "term",
            _("Term"),
            lambda member: member.cohort.name if member.cohort.archived_at else _("This term"),
        ),
        Column("actions", _("Actions"), plain=True),
    ]
    table = Table("students", students, columns, size=20)
    page = render_template("privacy/index.html", form=form, table=table, references=references)
    return page, 422 if form.errors else 200


@blueprint.get("/audit")
@requires("configure")
def trail() -> str:
    columns = [
        Column("at", _("When")),
        Column("actor", _("Who"), audit_wording.actor),
        Column("event", _("What")),
        Column("member", _("Student"), audit_wording.student),
        Column("detail", _("Details"), audit_wording.details),
    ]
    everything = request.args.get("export") or request.args.get("audit-q")
    entries = audit.trail(g.db, g.course.id, None if everything else ENTRIES_SHOWN)
    cut = not everything and len(entries) == ENTRIES_SHOWN
    return render_template("privacy/audit.html", table=Table("audit", entries, columns), cut=cut)


@blueprint.post("/students/<int:member_id>/export")
@requires("configure")
def export_student(member_id: int) -> ResponseReturnValue:
    require("export")
    enrolments = subjects.enrolments(g.db, g.course, member_id)
    packed = export.export_student(g.db, g.course, g.member, enrolments)
    return send_file(
        BytesIO(packed), as_attachment=True, download_name=f"student-{subjects.reference(enrolments)}.zip"
    )


@blueprint.get("/students/<int:member_id>/erase")
@requires("configure")
def confirm_erasure(member_id: int) -> str:
    enrolments = subjects.enrolments(g.db, g.course, member_id)
    return render_template(
        "privacy/erase.html",
        student=enrolments[-1],
        enrolments=enrolments,
        reference=subjects.reference(enrolments),
        drafts=drafts_naming(g.db, g.course, enrolments, current_site().settings.legacy_encoding),
    )


@blueprint.post("/students/<int:member_id>/erase")
@requires("configure")
def erase_student(member_id: int) -> ResponseReturnValue:
    enrolments = subjects.enrolments(g.db, g.course, member_id)
    done = _(
        "The student is erased. The audit trail calls them %(reference)s.",
        reference=subjects.reference(enrolments),
    )
    erasure.erase_student(g.db, g.course, g.member, enrolments, current_site().settings.legacy_encoding)
    flash(done, "success")
    return redirect(url_for(".index"))
