"""Who is in the course, in which role and section."""

from flask import flash, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from lti_grader.db.tables.courses import Member, Role
from lti_grader.services.cohorts import assignees, people, roster, terms
from lti_grader.services.courses import lookup
from lti_grader.services.exams import taking
from lti_grader.web.access import course_blueprint, requires
from lti_grader.web.class_tables import unsure_table
from lti_grader.web.forms.editing import announce_no_change
from lti_grader.web.forms.people import PersonForm
from lti_grader.web.mark_changes import announce, previewed
from lti_grader.web.tables import Column, Table

blueprint = course_blueprint("people", "/people")


def _role_names() -> dict[str, str]:
    return {
        Role.TEACHER: _("Teacher"),
        Role.ASSISTANT: _("Assistant"),
        Role.STUDENT: _("Student"),
        Role.TEST_STUDENT: _("Test student"),
        Role.OBSERVER: _("Observer"),
    }


def _status(member: Member) -> tuple[str, str]:
    """A badge's text and kind."""
    if member.left_at:
        return _("Left the course"), "neutral"
    if member.user_id is None:
        return _("Imported, not linked"), "warning"
    if member.launched_at is None:
        return _("Has not opened the tool"), "pending"
    return _("Active"), "success"


@blueprint.get("")
@requires("view_class")
def index() -> ResponseReturnValue:
    everyone, roles = people.everyone(g.db, g.cohort), _role_names()
    columns = [
        Column("label", _("Name")),
        Column("email", _("Email"), hidden=True),
        Column("id_number", _("ID number")),
        Column("role", _("Role"), value=lambda member: roles[member.role]),
        Column("section", _("Section")),
        Column("status", _("Status"), value=lambda member: _status(member)[0]),
        Column("launched_at", _("Last opened")),
    ]
    return render_template(
        "people/index.html",
        table=Table("people", everyone, columns, sort="label"),
        unsure=unsure_table(people.who_may_be_staff(g.db, g.cohort)),
        roles=roles,
        status=_status,
        job=roster.pending(g.db, g.course),
        unlinked=sum(member.user_id is None for member in everyone),
        looks_reset=terms.reset_at(g.db, g.cohort) is not None,
    )


@blueprint.post("/sync")
@requires("view_class")
def sync() -> ResponseReturnValue:
    roster.request_sync(g.db, g.course)
    assignees.request_all(g.db, g.course)
    return redirect(url_for(".index"), 303)


@blueprint.route("/<int:member_id>", methods=["GET", "POST"])
@requires("configure")
def show(member_id: int) -> ResponseReturnValue:
    member, roles = lookup.get(g.db, g.cohort, Member, member_id), _role_names()
    form = PersonForm(
        member,
        {role: roles[role] for role in people.roles_open_to(member, g.member)},
        can_choose_reach=g.role == Role.TEACHER and people.can_choose_reach(member),
    )
    if form.validate_on_submit():
        _save(member, form)
        return redirect(url_for(".index"), 303)
    return render_template(
        "people/person.html",
        person=member,
        form=form,
        roles=roles,
        status=_status(member),
        candidates=people.could_be(g.db, member),
    ), 400 if form.errors else 200


def _save(member: Member, form: PersonForm) -> None:
    if not (touched := form.touched):
        announce_no_change()
        return
    with previewed(g.cohort, _("Save"), back=request.path, member_ids=[member.id]) as changes:
        if "whole_class" in touched:
            people.change_reach(g.db, member, g.member, whole_class=form.whole_class.data)
        people.change_role(g.db, member, g.member, form.role.data)
        people.change_section(g.db, member, g.member, form.section.data)
        if "extra_time_percent" in touched:
            taking.set_allowance(g.db, member, g.member, form.extra_time_percent.data or 0)
        if "late_joiner" in touched:
            people.expect_early_work(g.db, member, g.member)
    announce(_("Saved."), changes)


@blueprint.post("/<int:member_id>/staff")
@requires("configure")
def make_staff(member_id: int) -> ResponseReturnValue:
    member = lookup.get(g.db, g.cohort, Member, member_id)
    people.change_role(g.db, member, g.member, Role.ASSISTANT)
    flash(_("%(name)s is now an assistant, and counts in no class figure.", name=member.label), "success")
    return redirect(url_for("help.index" if request.form.get("from") == "help" else ".index"), 303)


@blueprint.post("/<int:member_id>/link")
@requires("configure")
def link(member_id: int) -> ResponseReturnValue:
    imported = lookup.get(g.db, g.cohort, Member, member_id)
    chosen = request.form.get("enrolled", 0, type=int)
    enrolled = lookup.get(g.db, g.cohort, Member, chosen if 0 < chosen < 2**31 else 0)
    back = url_for(".show", member_id=imported.id)
    with previewed(g.cohort, _("Link them"), back=back, member_ids=[enrolled.id]) as changes:
        people.link(g.db, imported, enrolled, g.member)
    announce(_("The imported work and marks now belong to %(name)s.", name=enrolled.label), changes)
    return redirect(url_for(".index"), 303)
