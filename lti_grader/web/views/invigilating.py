"""Staff's pages of an exam that is sat in the tool: its rules, who is sitting it, and their time."""

from collections import Counter
from datetime import timedelta

from flask import flash, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from flask_babel import ngettext

from lti_grader.db.base import now
from lti_grader.db.tables.assignments import Accommodation, Assignment
from lti_grader.db.tables.courses import Member
from lti_grader.errors import NotFound, UserError
from lti_grader.services import visibility
from lti_grader.services.assignments import anonymity, editing, exam_setting, make_ups, timers
from lti_grader.services.assignments.rules import exam_rules_of
from lti_grader.services.courses import lookup
from lti_grader.services.exams import taking, watching
from lti_grader.services.exams.watching import Presence
from lti_grader.web.access import course_blueprint, require, requires
from lti_grader.web.context import current_site
from lti_grader.web.forms.exam_rules import ExamRulesForm, ExtraTimeForm, GiveTimeForm
from lti_grader.web.i18n import translate
from lti_grader.web.mark_changes import announce, previewed
from lti_grader.web.tables import Column, Table

blueprint = course_blueprint("invigilating", "/assignments/<int:assignment_id>/exam")


def _exam(assignment_id: int) -> Assignment:
    assignment = lookup.get(g.db, g.cohort, Assignment, assignment_id)
    if not assignment.is_exam:
        raise NotFound("This assignment is not an exam.")
    return assignment


@blueprint.route("/rules", methods=["GET", "POST"])
@requires("configure")
def rules(assignment_id: int) -> ResponseReturnValue:
    assignment = lookup.get(g.db, g.cohort, Assignment, assignment_id)
    form = ExamRulesForm(assignment)
    if form.validate_on_submit() and form.opens_at.data and form.closes_at.data:
        try:
            with previewed(assignment, _("Save the exam"), back=request.path) as changes:
                exam_setting.set_rules(g.db, assignment, g.member, form.rules())
                exam_setting.set_window(g.db, assignment, g.member, form.opens_at.data, form.closes_at.data)
        except UserError as error:
            form.form_errors.append(translate(error))
        else:
            announce(_("The exam is saved."), changes)
            return redirect(url_for(".watch", assignment_id=assignment.id), 303)
    page = render_template(
        "invigilating/rules.html",
        assignment=assignment,
        form=form,
        exercises={one.key: one for one in assignment.exercises},
        is_under_way=timers.is_under_way(g.db, assignment),
    )
    return page, 400 if form.errors else 200


@blueprint.post("/rules/delete")
@requires("configure")
def remove_rules(assignment_id: int) -> ResponseReturnValue:
    assignment = _exam(assignment_id)
    back = url_for("assignments.show", assignment_id=assignment.id)
    with previewed(assignment, _("Make it an ordinary assignment"), back=back) as changes:
        exam_setting.set_rules(g.db, assignment, g.member, None)
    announce(_("This is now an ordinary assignment."), changes)
    return redirect(back, 303)


def _labels() -> dict[str, str]:
    return {
        Presence.QUIET: _("Gone quiet"),
        Presence.NOT_STARTED: _("Not started"),
        Presence.WORKING: _("Working"),
        Presence.RAN_OUT: _("Time ran out"),
        Presence.FINISHED: _("Finished"),
        Presence.EXEMPT: _("Not expected"),
    }


@blueprint.get("/watch")
@requires("view_class")
def watch(assignment_id: int) -> str:
    assignment, labels = _exam(assignment_id), _labels()
    rows, hold = watching.candidates(g.db, assignment), make_ups.hold_of(g.db, assignment)
    columns = [
        Column("student", _("Student"), lambda row: row.member.label),
        Column("presence", _("State"), lambda row: labels[row.presence]),
        Column("started_at", _("Started"), lambda row: row.timer and row.timer.started_at),
        Column("ends_at", _("Ends")),
        Column("saved_at", _("Last saved")),
        Column("handed_in", _("Handed in"), numeric=True),
    ]
    return render_template(
        "invigilating/watch.html",
        assignment=assignment,
        rules=exam_rules_of(assignment),
        table=Table("candidates", rows, columns),
        counts=Counter(row.presence.value for row in rows),
        labels=labels,
        hold=hold,
        make_up_codes=[
            (one.label, make_ups.access_code(current_site(), assignment, one)) for one in hold.make_ups
        ],
        give=GiveTimeForm(formdata=None),
    )


@blueprint.post("/release")
@requires("release")
def release(assignment_id: int) -> ResponseReturnValue:
    assignment = _exam(assignment_id)
    make_ups.release_marks(g.db, assignment, g.member)
    flash(_("The marks are out, and are on their way to the gradebook."), "success")
    return redirect(url_for("assignments.show", assignment_id=assignment.id), 303)


@blueprint.post("/time")
@blueprint.post("/students/<int:member_id>/time")
@requires("mark")
def give_time(assignment_id: int, member_id: int | None = None) -> ResponseReturnValue:
    """To one student, or to all whom an outage interrupted."""
    assignment, form = _exam(assignment_id), GiveTimeForm()
    if not form.validate() or form.minutes.data is None or form.minutes_ago.data is None:
        raise UserError("Give a whole number of minutes, up to a day.")
    if member_id is None:
        with visibility.filtered(g.db):
            students = taking.interrupted(g.db, assignment, now() - timedelta(minutes=form.minutes_ago.data))
    else:
        students = [lookup.get(g.db, g.cohort, Member, member_id)]
    back = url_for(".watch", assignment_id=assignment.id)
    with previewed(
        assignment, _("Give the time"), back=back, member_ids=[one.id for one in students]
    ) as changes:
        taking.give_time(g.db, assignment, students, g.member, form.minutes.data)
    announce(
        ngettext("%(num)d student has more time.", "%(num)d students have more time.", len(students)), changes
    )
    return redirect(back, 303)


@blueprint.route("/students/<int:member_id>", methods=["GET", "POST"])
@requires("view_class")
def student(assignment_id: int, member_id: int) -> ResponseReturnValue:
    assignment, member = _exam(assignment_id), lookup.get(g.db, g.cohort, Member, member_id)
    own = g.db.get(Accommodation, (assignment.id, member.id))
    form = ExtraTimeForm(
        extra_minutes=own.extra_minutes if own else 0, extra_time_percent=member.extra_time_percent
    )
    if form.is_submitted():
        require("mark")
    if form.validate_on_submit():
        with previewed(
            assignment, _("Save the extra time"), back=request.path, member_ids=[member.id]
        ) as changes:
            taking.set_allowance(g.db, member, g.member, form.extra_time_percent.data or 0)
            editing.accommodate(g.db, assignment, member, g.member, extra_minutes=form.extra_minutes.data)
        announce(_("The extra time is saved."), changes)
        return redirect(url_for(".watch", assignment_id=assignment.id), 303)
    timer = timers.find(g.db, assignment, member)
    page = render_template(
        "invigilating/student.html",
        assignment=assignment,
        member=member,
        hides_names=anonymity.hides_names(g.db, assignment),
        timer=timer,
        ends_at=timer and (timer.stopped_at or taking.ends_at(g.db, timer)),
        exercises=timers.drawn(assignment, timer) if timer else [],
        form=form,
        give=GiveTimeForm(formdata=None),
    )
    return page, 400 if form.errors else 200
