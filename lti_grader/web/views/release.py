"""Previewing, releasing and withdrawing the continuous assessment."""

from flask import flash, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from flask_babel import ngettext

from lti_grader.db.tables.estimates import Purpose
from lti_grader.errors import UserError
from lti_grader.services.forecasting import (
    class_forecast,
    estimate_column,
    models,
    past_releases,
    release_preview,
    releases,
    scales,
    verdict,
)
from lti_grader.services.gradebook import postings
from lti_grader.web.access import course_blueprint, requires
from lti_grader.web.i18n import translate
from lti_grader.web.tables import Column, Table

blueprint = course_blueprint("release", "/release")


@blueprint.get("")
@requires("release")
def index() -> ResponseReturnValue:
    preview = release_preview.preview(g.db, g.cohort)
    column = postings.find_column(g.db, g.cohort)
    history = releases.history(g.db, g.cohort)
    changes = preview.changes
    first = not any(one.now.snapshot for one in changes)
    preview_columns = [
        Column("name", _("Student")),
        Column("section", _("Section"), hidden=True),
        Column("before", _("Has now"), numeric=True, hidden=first),
        Column("grade", _("Will get")),
        Column("low", _("Low end"), hidden=True),
        Column("high", _("High end"), hidden=True),
        Column("move", _("Change"), numeric=True, hidden=first),
        Column("remarks", _("Worth a look"), plain=True),
        Column("reads", _("Their page"), plain=True),
    ]
    history_columns = [
        Column("released_at", _("When")),
        Column("by", _("By"), lambda row: row.released_by.label if row.released_by else _("Automatic")),
        Column("exam_title", _("Exam")),
        Column("changes", _("Grades changed"), numeric=True),
        Column("withdrawn_at", _("Withdrawn")),
    ]
    report = estimate_column.report(g.db, g.cohort, column) if column and history else None
    is_out = releases.is_out(g.db, g.cohort)
    difference_columns = [
        Column("name", _("Student")),
        Column("released", _("Released"), numeric=True, hidden=not is_out),
        Column("why", _("Details")),
    ]
    return render_template(
        "release/index.html",
        preview=preview,
        changes=changes,
        all_first=first,
        table=Table("preview", changes, preview_columns, size=25),
        history=Table("history", history, history_columns, size=10),
        is_out=is_out,
        outlook=class_forecast.latest(g.db, g.cohort, Purpose.RELEASABLE),
        suitability=verdict.suitability(g.db, g.cohort),
        pending=models.pending_work(g.db, g.course),
        column=column,
        gradebook=report,
        exceptions=Table("cells", report.differences if report else [], difference_columns, size=10),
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
    releases.create_column(g.db, g.cohort, scales.for_model(g.db, g.course, model).maximum)
    return redirect(url_for(".index"))


@blueprint.post("/weight")
@requires("release")
def confirm_weight() -> ResponseReturnValue:
    if not request.form.get("confirmed"):
        flash(_("Tick the box once you have set the column's weight."), "warning")
    elif made := releases.confirm_weight(g.db, g.cohort, g.member):
        flash(ngettext("Released %(num)d grade.", "Released %(num)d grades.", made.changes), "success")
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
    try:
        releases.withdraw(g.db, g.cohort, g.member)
    except UserError as error:
        flash(translate(error), "warning")
    else:
        flash(_("Students no longer see their estimates here. Release is manual again."), "success")
    return redirect(url_for(".index"))
