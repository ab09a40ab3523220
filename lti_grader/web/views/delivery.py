"""Each grade's way to the gradebook: waiting, delivered or failed, and what to do about it."""

from flask import flash, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from flask_babel import ngettext

from lti_grader.db.base import now
from lti_grader.db.tables.gradebook import Delivery
from lti_grader.lti.gradebook import RESULTS_SCOPE, SCOPES
from lti_grader.lti.records import moment
from lti_grader.services import visibility
from lti_grader.services.gradebook.delivery import actions, status
from lti_grader.web.access import course_blueprint, requires
from lti_grader.web.navigation import can
from lti_grader.web.tables import Column, Table

blueprint = course_blueprint("delivery", "/delivery")

MOST_URGENT_FIRST = [Delivery.FAILED, Delivery.HELD, Delivery.KEPT, Delivery.WAITING, Delivery.DELIVERED]


@blueprint.get("")
@requires("view_class")
def index() -> str:
    seen_at, readable = now(), RESULTS_SCOPE in (g.course.grade_scopes or SCOPES)
    grades, columns = status.grade_statuses(g.db, g.cohort), status.columns(g.db, g.cohort)
    labels = {
        Delivery.FAILED: _("Failed"),
        Delivery.HELD: _("Held for approval"),
        Delivery.KEPT: _("Changed in the LMS"),
        Delivery.WAITING: _("Waiting"),
        Delivery.DELIVERED: _("Delivered"),
    }
    shown = request.args.get("state", "")
    table = Table(
        "grades",
        [grade for grade in grades if shown not in labels or grade.state == shown],
        [
            Column("student", _("Student"), value=lambda grade: grade.member.label),
            Column("column", _("Column"), value=lambda grade: grade.column.label),
            Column("score", _("Grade"), numeric=True),
            Column("in_gradebook", _("Grade in the LMS"), numeric=True, hidden=True),
            Column(
                "state",
                _("State"),
                value=lambda grade: labels[grade.state],
                order=lambda grade: MOST_URGENT_FIRST.index(grade.state),
            ),
            Column("cause", _("Details")),
            Column("actions", _("Actions"), plain=True),
        ],
        sort="state",
    )
    earlier = Table(
        "earlier",
        status.left_by_past_terms(g.db, g.course) if can("configure") else [],
        [
            Column("student", _("Student"), value=lambda grade: grade.member.label),
            Column("term", _("Term"), value=lambda grade: grade.column.cohort.name),
            Column("column", _("Column"), value=lambda grade: grade.column.label),
            Column("score", _("Grade"), numeric=True),
            Column("state", _("State"), value=lambda grade: labels[grade.state]),
            Column("cause", _("Details")),
        ],
    )
    planned = [at for column in columns for at in (column.setup_at, column.check_at) if at]
    return render_template(
        "delivery/index.html",
        table=table,
        earlier=earlier,
        tally=status.tally(g.db, g.cohort),
        columns=columns,
        labels=labels,
        shown=shown,
        readable=readable,
        seen_at=seen_at.isoformat(),
        contacting=any(at <= now() for at in planned),
        checked_at=max((column.checked_at for column in columns if column.checked_at), default=None),
    )


@blueprint.post("/retry")
@blueprint.post("/grades/<int:grade_id>/retry")
@requires("mark", "release")
def retry(grade_id: int | None = None) -> ResponseReturnValue:
    with visibility.filtered(g.db):
        actions.retry(g.db, g.cohort, grade_id)
    flash(_("Sending again."), "info")
    return redirect(url_for(".index"))


@blueprint.post("/check")
@requires("mark", "release")
def check() -> ResponseReturnValue:
    actions.check_gradebook(g.db, g.cohort)
    return redirect(url_for(".index"))


@blueprint.post("/grades/<int:grade_id>/replace")
@requires("release")
def replace(grade_id: int) -> ResponseReturnValue:
    actions.replace_teachers_grade(g.db, g.cohort, g.member, grade_id)
    flash(_("Sending again."), "info")
    return redirect(url_for(".index"))


@blueprint.post("/approve")
@blueprint.post("/grades/<int:grade_id>/approve")
@requires("release")
def approve(grade_id: int | None = None) -> ResponseReturnValue:
    seen_at = moment(request.form.get("seen_at")) or g.course.created_at
    count = actions.approve(g.db, g.cohort, g.member, seen_at, grade_id)
    flash(ngettext("Sending %(num)d grade.", "Sending %(num)d grades.", count), "info")
    return redirect(url_for(".index"))


@blueprint.post("/columns/<int:column_id>/create")
@requires("release")
def create_again(column_id: int) -> ResponseReturnValue:
    if not actions.create_again(g.db, g.cohort, g.member, column_id).holds_estimates:
        flash(_("The column is being created. Check its weight in the LMS's gradebook."), "info")
    else:
        flash(_("The column is being created, empty. Confirm its weight on the Release page."), "info")
    return redirect(url_for(".index"))
