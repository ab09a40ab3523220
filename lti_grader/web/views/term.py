"""Terms and copies: this term's first day, the next term, earlier terms, and courses copied from this one."""

from collections.abc import Mapping
from datetime import date

from flask import flash, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from lti_grader.db.base import now
from lti_grader.db.tables.assignments import Assignment, Exercise
from lti_grader.db.tables.attempts import Attempt
from lti_grader.db.tables.courses import Member
from lti_grader.db.tables.similarity import SimilarPair
from lti_grader.errors import UserError
from lti_grader.services.cohorts import copies, exclusions, past_terms, terms
from lti_grader.services.gradebook.delivery import status
from lti_grader.web.access import course_blueprint, requires
from lti_grader.web.forms.editing import announce_no_change
from lti_grader.web.forms.terms import FirstDayForm, TermNameForm
from lti_grader.web.i18n import number, time_zone
from lti_grader.web.mark_changes import announce, previewed
from lti_grader.web.navigation import can
from lti_grader.web.tables import Column, Table

blueprint = course_blueprint("term", "/term")

_AREAS_WITH_A_PAST = ("students", "assignments", "work", "similarity")
#: These are posted only so that the audit trail has them.
_DOWNLOADS = ("class_work.download", "similarity.export")
_ROW_ARGUMENTS: dict[str, past_terms.TermTable] = {
    "member_id": Member,
    "assignment_id": Assignment,
    "exercise_id": Exercise,
    "attempt_id": Attempt,
    "pair_id": SimilarPair,
}


@blueprint.before_app_request
def enter_past_term() -> None:
    """Switch the request to an earlier term.

    The pages of an earlier term's students, assignments, work and pairs keep their addresses, read-only.
    """
    is_page = request.method == "GET" and request.blueprint in _AREAS_WITH_A_PAST
    if not ((is_page or request.endpoint in _DOWNLOADS) and can("configure")):
        return
    arguments = request.view_args or {}
    name = next((name for name in _ROW_ARGUMENTS if name in arguments), None)
    if name and (cohort := past_terms.holding(g.db, g.course, _ROW_ARGUMENTS[name], arguments[name])):
        g.cohort, g.rights = cohort, g.rights & {"view_class", "view_whole_class", "export"}


@blueprint.get("")
@requires("configure")
def index() -> ResponseReturnValue:
    return _index_page(_first_day_form())


def _first_day_form() -> FirstDayForm:
    return FirstDayForm(first_day=terms.start_of(g.db, g.cohort).astimezone(time_zone()).date())


def _index_page(form: FirstDayForm) -> str:
    return render_template(
        "term/index.html",
        form=form,
        first_day=form.first_day.object_data,
        today=now().astimezone(time_zone()).date(),
        has_work=terms.has_work(g.db, g.cohort),
        delivery=status.tally(g.db, g.cohort),
        past=terms.past(g.db, g.course),
        suggested_name=terms.suggested_name(g.db, g.cohort),
        excluded=exclusions.count(g.db, g.course),
        original=copies.source_of(g.db, g.course),
        others=[(one.id, one.title) for one in copies.on_offer(g.db, g.course, g.member)],
        model_on_offer=copies.model_on_offer(g.db, g.course),
        waiting=copies.waiting_for(g.db, g.course),
    )


@blueprint.route("/<int:cohort_id>", methods=["GET", "POST"])
@requires("configure")
def past(cohort_id: int) -> ResponseReturnValue:
    cohort = past_terms.get(g.db, g.course, cohort_id)
    if (form := TermNameForm(obj=cohort)).validate_on_submit():
        terms.rename(g.db, cohort, g.member, form.name.data)
        flash(_("The term is called “%(name)s”.", name=cohort.name), "success")
        return redirect(request.path, 303)
    sheet = past_terms.mark_sheet(g.db, cohort)
    columns = [
        Column("label", _("Student")),
        Column("id_number", _("ID number"), hidden=True),
        Column("email", _("Email"), hidden=True),
        Column("section", _("Section"), hidden=True),
        Column("left_at", _("Left"), hidden=True),
        *(
            _marks(f"a{one.id}", one.title, one.maximum, sheet.assignment_marks[one.id])
            for one in sheet.assignments
        ),
        *(_marks(f"e{one.id}", one.title, one.maximum, sheet.exam_marks[one.id]) for one in sheet.exams),
    ]
    table = Table("marks", sheet.students, columns, sort="label")
    html = render_template(
        "term/past.html", cohort=cohort, assignments=sheet.assignments, table=table, form=form
    )
    return html, 400 if form.errors else 200


def _marks(key: str, title: str, maximum: float, marks: Mapping[int, float | str]) -> Column:
    heading = _("%(title)s (out of %(maximum)s)", title=title, maximum=number(maximum))
    return Column(key, heading, lambda student: marks.get(student.id), numeric=True)


@blueprint.get("/not-ready")
@requires()
def not_ready() -> ResponseReturnValue:
    return render_template("term/not_ready.html")


@blueprint.post("/dates")
@requires("configure")
def move_dates() -> ResponseReturnValue:
    if not (form := _first_day_form()).validate():
        return _index_page(form), 400
    if form.touched:
        with previewed(g.cohort, _("Move the dates"), back=url_for(".index")) as changes:
            terms.move_start(g.db, g.course, g.member, form.first_day.data)
        announce(_("The dates of the assignments and exams have moved with the first day."), changes)
    else:
        announce_no_change()
    return redirect(url_for(".index"), 303)


@blueprint.post("/new")
@requires("configure")
def start_new() -> ResponseReturnValue:
    # A second click, or an old tab, must not archive the term that the first one started.
    if request.form.get("ending") != str(g.cohort.id):
        raise UserError("A new term has been started already.")
    terms.start_new(g.db, g.cohort, g.member, _first_day(), request.form.get("name", ""))
    return _done(_("The new term has started. Check the assignments' dates. Release is manual again."))


@blueprint.post("/model")
@requires("configure")
def reuse_model() -> ResponseReturnValue:
    copies.reuse_model(g.db, g.course, g.member)
    return _done(_("This course now uses the original's model, until its own exam marks train one."))


@blueprint.post("/copy")
@requires("configure")
def copy_course() -> ResponseReturnValue:
    copies.take_chosen(g.db, g.course, request.form.get("original", 0, type=int), g.member)
    return redirect(url_for(".index"), 303)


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
