"""Terms and copies: this term's first day, the next term, and courses copied from this one."""

from datetime import date

from flask import flash, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from lti_grader.db.base import now
from lti_grader.errors import UserError
from lti_grader.services.launching import copies, terms
from lti_grader.web.access import course_blueprint, requires
from lti_grader.web.i18n import time_zone

blueprint = course_blueprint("term", "/term")


@blueprint.get("")
@requires("configure")
def index() -> ResponseReturnValue:
    return render_template(
        "term/index.html",
        first_day=terms.start_of(g.db, g.cohort).astimezone(time_zone()).date(),
        today=now().astimezone(time_zone()).date(),
        has_work=terms.has_work(g.db, g.cohort),
        past=terms.past(g.db, g.course),
        original=copies.source_of(g.db, g.course),
        model_on_offer=copies.model_on_offer(g.db, g.course),
        waiting=copies.waiting_for(g.db, g.course),
    )


@blueprint.get("/not-ready")
@requires()
def not_ready() -> ResponseReturnValue:
    return render_template("term/not_ready.html")


@blueprint.post("/dates")
@requires("configure")
def move_dates() -> ResponseReturnValue:
    terms.move_start(g.db, g.course, g.member, _first_day())
    return _done(_("The dates of the assignments and exams have moved with the first day."))


@blueprint.post("/new")
@requires("configure")
def start_new() -> ResponseReturnValue:
    # A second click, or an old tab, must not archive the term that the first one started.
    if request.form.get("ending") != str(g.cohort.id):
        raise UserError("A new term has been started already.")
    terms.start_new(g.db, g.cohort, g.member, _first_day(), request.form.get("name", "").strip()[:255])
    return _done(_("The new term has started. Check the assignments' dates. Release is manual again."))


@blueprint.post("/model")
@requires("configure")
def reuse_model() -> ResponseReturnValue:
    copies.reuse_model(g.db, g.course, g.member)
    return _done(_("This course now uses the original's model, until its own exam marks train one."))


@blueprint.post("/copies/<int:copy_id>")
@requires("configure")
def allow_copy(copy_id: int) -> ResponseReturnValue:
    copies.allow(g.db, g.course, copy_id, g.member)
    return _done(_("The copy now has this course's settings and assignments."))


@blueprint.post("/empty")
@requires("configure")
def start_empty() -> ResponseReturnValue:
    copies.start_empty(g.db, g.course)
    return _done(_("Each activity will make a new assignment when it is next opened."))


def _first_day() -> date:
    try:
        return date.fromisoformat(request.form.get("first_day", "").strip())
    except ValueError:
        raise UserError("Give the term's first day, such as 2027-09-01.") from None


def _done(text: str) -> ResponseReturnValue:
    flash(text, "success")
    return redirect(url_for(".index"), 303)
