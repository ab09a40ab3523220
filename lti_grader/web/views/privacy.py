"""The audit trail, retention, and exporting or erasing one student."""

import json
from io import BytesIO

from flask import flash, g, redirect, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from flask_babel import lazy_gettext
from flask_wtf import FlaskForm
from wtforms import IntegerField
from wtforms.validators import NumberRange, Optional

from lti_grader.db.tables.operations import AuditEntry
from lti_grader.services import audit, courses
from lti_grader.services.privacy import erasure, export, subjects
from lti_grader.web.access import course_blueprint, require, requires
from lti_grader.web.tables import Column, Table, cell_text

blueprint = course_blueprint("privacy", "/privacy")

ENTRIES_SHOWN = 500


class RetentionForm(FlaskForm):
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
        courses.configure(g.db, g.course, g.member, retention_days=form.retention_days.data)
        flash(_("Retention is saved."), "success")
        return redirect(url_for(".index"))
    columns = [
        Column("label", _("Student")),
        Column("email", _("Email")),
        Column(
            "term",
            _("Term"),
            lambda member: member.cohort.name if member.cohort.archived_at else _("This term"),
        ),
        Column("actions", _("Actions"), plain=True),
    ]
    table = Table("students", subjects.students(g.db, g.course), columns, size=20)
    return render_template("privacy/index.html", form=form, table=table), 422 if form.errors else 200


@blueprint.get("/audit")
@requires("configure")
def trail() -> str:
    columns = [
        Column("at", _("When")),
        Column("actor", _("Who"), _actor),
        Column("event", _("What")),
        Column("member", _("Student"), lambda entry: entry.member and entry.member.label),
        Column("detail", _("Details"), _details),
    ]
    everything = request.args.get("export") or request.args.get("audit-q")
    entries = audit.trail(g.db, g.course.id, None if everything else ENTRIES_SHOWN)
    cut = not everything and len(entries) == ENTRIES_SHOWN
    return render_template("privacy/audit.html", table=Table("audit", entries, columns), cut=cut)


@blueprint.post("/students/<int:member_id>/export")
@requires("configure")
def export_student(member_id: int) -> ResponseReturnValue:
    require("export")
    packed = export.export_student(g.db, g.course, g.member, subjects.enrolments(g.db, g.course, member_id))
    return send_file(BytesIO(packed), as_attachment=True, download_name=f"student-{member_id}.zip")


@blueprint.post("/students/<int:member_id>/erase")
@requires("configure")
def erase_student(member_id: int) -> ResponseReturnValue:
    erasure.erase_student(g.db, g.course, g.member, subjects.enrolments(g.db, g.course, member_id))
    flash(_("The student is erased. Their grades in the LMS's own gradebook are not affected."), "success")
    return redirect(url_for(".index"))


def _actor(entry: AuditEntry) -> str:
    if entry.actor:
        return entry.actor.label
    return _("Former staff") if audit.ACTOR_ERASED in entry.detail else _("The tool")


def _details(entry: AuditEntry) -> str:
    # The numbers in an entry about a student are marks, stored as shares.
    plainly = _plainly if entry.member_id is None else _as_mark
    shown = {name: plainly(value) for name, value in entry.detail.items() if name != audit.ACTOR_ERASED}
    change = [f"{shown.pop('before')} → {shown.pop('after')}"] if {"before", "after"} <= shown.keys() else []
    return "; ".join([*change, *(f"{name}: {value}" for name, value in shown.items())])


def _as_mark(value: object) -> str:
    return f"{100 * value:.4g}%" if isinstance(value, float) else _plainly(value)


def _plainly(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.6g}"
    return json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list) else cell_text(value)
