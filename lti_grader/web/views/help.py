"""Who needs help."""

from collections import Counter
from datetime import datetime
from urllib.parse import parse_qsl, urlencode

from flask import abort, flash, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from flask_babel import ngettext
from wtforms import SelectChoice

from lti_grader.db.tables.follow_ups import Step
from lti_grader.services import visibility
from lti_grader.services.cohorts import people
from lti_grader.services.dashboards import at_risk, class_list, student_profile
from lti_grader.services.dashboards.at_risk import State
from lti_grader.services.forecasting import class_forecast, models, review_requests
from lti_grader.web import mailto
from lti_grader.web.access import course_blueprint, requires
from lti_grader.web.class_tables import (
    CHANCES,
    chosen_section,
    concept_names,
    section_links,
    student_columns,
    unsure_table,
)
from lti_grader.web.forms.editing import announce_no_change
from lti_grader.web.forms.messages import MessageForm
from lti_grader.web.tables import Column, Table

blueprint = course_blueprint("help", "/help")


@blueprint.get("")
@requires("view_class")
def index() -> ResponseReturnValue:
    shown = request.args.get("list", State.OPEN, type=State)
    students = class_list.students(g.db, g.cohort, section=chosen_section())
    listed = at_risk.ranked(g.db, g.cohort, students)
    estimated = any(student.fail_chance is not None for student in students)
    shared = student_columns(lambda need: need.student)
    columns = [
        *(shared[key] for key in ("name", "email", "section", "risk")),
        Column("reason", _("Why")),
        *(shared[key] for key in (("grade", "low", "high", *CHANCES) if estimated else ("progress",))),
        shared["trend"],
        shared["weakest"],
        Column("note", _("Note"), lambda need: need.last and need.last.note, hidden=True),
        Column(
            "review", _("Request for review"), lambda need: need.review and need.review.message, hidden=True
        ),
        Column("follow_up", _("Follow up"), plain=True),
    ]
    return render_template(
        "help/index.html",
        table=Table("help", [need for need in listed if need.state == shown], columns, size=25),
        unsure=unsure_table(people.who_may_be_staff(g.db, g.cohort)),
        shown=shown,
        mailing=at_risk.last_mailing(g.db, g.member) if shown == State.CONTACTED else None,
        counts=Counter(need.state for need in listed),
        class_size=len(students),
        estimated=estimated,
        outlook=class_forecast.latest(g.db, g.cohort),
        pending=models.pending_work(g.db, g.course),
        sections=section_links(),
        concept_name=concept_names(),
    )


@blueprint.post("/<int:member_id>")
@requires("mark")
def follow_up(member_id: int) -> ResponseReturnValue:
    student = student_profile.find(g.db, g.cohort, member_id)
    done = {
        Step.CONTACTED: _("%(name)s is marked as contacted.", name=student.label),
        Step.RESOLVED: _("%(name)s is marked as resolved.", name=student.label),
        Step.REOPENED: _("%(name)s is back on the list.", name=student.label),
    }
    step = request.form.get("step", type=Step)
    if step is None or step not in done:
        abort(400)
    at_risk.record(g.db, g.cohort, g.member, student, step, request.form.get("note", ""))
    flash(done[step], "success")
    # The request may have come after the teacher's page was drawn.
    if student.id in review_requests.unanswered(g.db, g.cohort):
        flash(_("They have asked for a review, and stay on the list until it is answered."), "info")
    return _back(student.id)


@blueprint.post("/<int:member_id>/reviews/<int:request_id>")
@requires("mark")
def answer(member_id: int, request_id: int) -> ResponseReturnValue:
    student = student_profile.find(g.db, g.cohort, member_id)
    review_requests.answer(g.db, g.member, student, request_id, request.form.get("answer", ""))
    flash(_("Your answer is on %(name)s's progress page.", name=student.label), "success")
    return _back(student.id)


def _back(member_id: int) -> ResponseReturnValue:
    """To the list as it was filtered, or to the student's page."""
    if "query" in request.form:
        return redirect(f"{url_for('.index')}?{urlencode(parse_qsl(request.form['query']))}")
    return redirect(url_for("students.show", member_id=member_id))


@blueprint.route("/write", methods=["GET", "POST"])
@requires("mark")
def write() -> ResponseReturnValue:
    with visibility.filtered(g.db):
        students = class_list.students(g.db, g.cohort, section=chosen_section())
        listed = at_risk.ranked(g.db, g.cohort, students)
    waiting = [need.student for need in listed if need.state == State.OPEN]
    reachable = [one for one in waiting if one.email]
    form = MessageForm(data=_template() | {"students": [one.id for one in reachable]})
    form.students.choices = [SelectChoice(str(one.id), one.name) for one in reachable]
    if not form.validate_on_submit():
        unreachable = [one.name for one in waiting if not one.email]
        return render_template(
            "help/write.html", form=form, unreachable=unreachable
        ), 400 if form.errors else 200
    chosen, subject, body = set(form.students.data or ()), form.subject.data or "", form.body.data or ""
    # Sent twice, the form gives the links again and records nothing more.
    note = _("Email: %(subject)s", subject=subject)
    at_risk.record_mailing(g.db, g.member, [need for need in listed if need.student.id in chosen], note)
    addresses = [one.email for one in students if one.id in chosen and one.email]
    return render_template(
        "help/send.html",
        links=mailto.links(addresses, subject, body),
        has_body=mailto.fits(subject, body),
        addresses=addresses,
        body=body,
        mailing=at_risk.last_mailing(g.db, g.member),
    )


@blueprint.post("/write/take-back")
@requires("mark")
def take_back() -> ResponseReturnValue:
    at = request.form.get("at", type=datetime.fromisoformat)
    if at is None or at.tzinfo is None:
        abort(400)
    if count := at_risk.take_back_mailing(g.db, g.member, at):
        done = ngettext(
            "The message is off the record of %(num)d student.",
            "The message is off the records of %(num)d students.",
            count,
        )
        flash(done, "success")
    else:
        announce_no_change()
    return redirect(url_for(".index", section=request.args.get("section") or None), 303)


def _template() -> dict[str, object]:
    body = _(
        "Hello,\n\nI would like to hear how %(course)s is going for you. If anything is holding you up, "
        "reply to this message or come and see me, and we will find a way forward.\n\n%(teacher)s",
        course=g.course.title,
        teacher=g.member.name,
    )
    return {"subject": _("How is %(course)s going?", course=g.course.title[:80]), "body": body}
