"""Previewing, releasing and withdrawing the continuous assessment."""

from flask import flash, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from flask_babel import ngettext

from lti_grader.db.tables.estimates import Purpose
from lti_grader.errors import UserError
from lti_grader.services import gradebook, models, release_preview, releases
from lti_grader.services.delivery.status import tally
from lti_grader.services.insight import class_list, past_releases
from lti_grader.web.access import course_blueprint, requires
from lti_grader.web.i18n import translate
from lti_grader.web.tables import Column, Table

blueprint = course_blueprint("release", "/release")


@blueprint.get("")
@requires("release")
def index() -> ResponseReturnValue:
    preview = release_preview.preview(g.db, g.cohort)
    column = gradebook.find_column(g.db, g.cohort)
    history = releases.history(g.db, g.cohort)
    changes = preview.changes
    first = all(line.before is None for line in changes)
    preview_columns = [
        Column("name", _("Student")),
        Column("section", _("Section"), hidden=True),
        Column("before", _("Has now"), numeric=True, hidden=first),
        Column("grade", _("Will get")),
        Column("low", _("Low end"), hidden=True),
        Column("high", _("High end"), hidden=True),
        Column("move", _("Change"), numeric=True, hidden=first),
        Column("remarks", _("Worth a look"), plain=True),
    ]
    history_columns = [
        Column("released_at", _("When")),
        Column("by", _("By"), lambda row: row.released_by.label if row.released_by else _("Automatic")),
        Column("exam_title", _("Exam")),
        Column("changes", _("Grades changed"), numeric=True),
        Column("withdrawn_at", _("Withdrawn")),
    ]
    return render_template(
        "release/index.html",
        preview=preview,
        changes=changes,
        all_first=first,
        table=Table("preview", changes, preview_columns, size=25),
        history=Table("history", history, history_columns, size=10),
        is_out=any(release.withdrawn_at is None for release in history),
        outlook=class_list.outlook(g.db, g.cohort, Purpose.RELEASABLE),
        pending=models.pending_work(g.db, g.course),
        column=column,
        deliveries=tally(g.db, g.cohort, column) if column else None,
    )


@blueprint.get("/<int:release_id>")
@requires("release")
def show(release_id: int) -> ResponseReturnValue:
    release = past_releases.find(g.db, g.cohort, release_id)
    columns = [
        Column("name", _("Student")),
        Column("section", _("Section")),
        Column("grade", _("Grade"), numeric=True),
        Column("low", _("Low end"), numeric=True),
        Column("high", _("High end"), numeric=True),
        Column("overridden", _("Override")),
        Column("is_current", _("Still current")),
    ]
    table = Table("released", past_releases.grades(g.db, release), columns, sort="name")
    return render_template("release/show.html", release=release, table=table)


@blueprint.post("/column")
@requires("release")
def create_column() -> ResponseReturnValue:
    model = models.in_use(g.db, g.course)
    if model is None:
        raise UserError("There is no estimate to release yet. Import exam marks first.")
    releases.create_column(g.db, g.cohort, model.maximum)
    return redirect(url_for(".index"))


@blueprint.post("/weight")
@requires("release")
def confirm_weight() -> ResponseReturnValue:
    if request.form.get("confirmed"):
        releases.confirm_weight(g.db, g.cohort, g.member)
    else:
        flash(_("Tick the box once you have set the column's weight."), "warning")
    return redirect(url_for(".index"))


@blueprint.post("/publish")
@requires("release")
def publish() -> ResponseReturnValue:
    try:
        count = releases.release(g.db, g.cohort, g.member, request.form.get("token", "")).changes
    except UserError as error:
        g.db.rollback()
        flash(translate(error), "warning")
    else:
        flash(ngettext("Released %(num)d grade.", "Released %(num)d grades.", count), "success")
    return redirect(url_for(".index"))


@blueprint.post("/withdraw")
@requires("release")
def withdraw() -> ResponseReturnValue:
    releases.withdraw(g.db, g.cohort, g.member)
    flash(_("The estimates are withdrawn, and the gradebook's column is being cleared."), "success")
    return redirect(url_for(".index"))
