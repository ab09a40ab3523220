"""Acting on an assignment for many students at once: extensions, excusals and a download of their work."""

from contextlib import ExitStack
from tempfile import TemporaryFile

from flask import flash, g, redirect, render_template, send_file, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from flask_babel import ngettext

from lti_grader.db.tables.assignments import Assignment
from lti_grader.db.tables.courses import Member
from lti_grader.exercises.definitions import folder_name
from lti_grader.services import visibility
from lti_grader.services.assignments import editing, overview, timers
from lti_grader.services.assignments.reviewing import accommodations, work_archive
from lti_grader.services.courses import lookup
from lti_grader.web.access import course_blueprint, requires, unlocked
from lti_grader.web.context import current_site
from lti_grader.web.forms.team import ExceptionsForm
from lti_grader.web.mark_changes import announce, previewed

blueprint = course_blueprint("class_work", "/assignments/<int:assignment_id>")


@blueprint.route("/exceptions", methods=["GET", "POST"])
@requires("mark")
def exceptions(assignment_id: int) -> ResponseReturnValue:
    assignment = lookup.get(g.db, g.cohort, Assignment, assignment_id)
    with visibility.filtered(g.db):
        students = accommodations.students(g.db, assignment)
    form = ExceptionsForm(students)
    if not form.validate_on_submit():
        rows = {row.member_id: row for row in overview.submissions(g.db, assignment)}
        page = render_template("reviewing/exceptions.html", assignment=assignment, form=form, rows=rows)
        return page, 400 if form.errors else 200
    back, chosen = url_for(".exceptions", assignment_id=assignment.id), form.chosen()
    is_extension = form.action.data == "extend"
    over = timers.stopped(g.db, assignment, [one.id for one in chosen]) if is_extension else set()
    chosen = [one for one in chosen if one.id not in over]
    with previewed(assignment, _("Save the exceptions"), back=back) as changes:
        count = _apply(form, assignment, chosen)
    announce(ngettext("Saved for %(num)d student.", "Saved for %(num)d students.", count), changes)
    if over:
        skipped = ngettext(
            "%(num)d student has sat the exam, and gets no extension.",
            "%(num)d students have sat the exam, and get no extension.",
            len(over),
        )
        flash(skipped, "info")
    if is_extension and count < len(chosen):
        skipped = ngettext(
            "%(num)d student already has that long, and keeps their deadline.",
            "%(num)d students already have that long, and keep their deadlines.",
            len(chosen) - count,
        )
        flash(skipped, "info")
    return redirect(back, 303)


def _apply(form: ExceptionsForm, assignment: Assignment, chosen: list[Member]) -> int:
    if form.action.data == "extend":
        assert form.due_at.data
        return accommodations.extend(g.db, assignment, chosen, g.member, form.due_at.data)
    if form.action.data == "end_extension":
        return editing.accommodate_all(g.db, assignment, chosen, g.member, due_at=None)
    return editing.accommodate_all(g.db, assignment, chosen, g.member, excused=form.action.data == "excuse")


@blueprint.post("/work")
@requires("export")
def download(assignment_id: int) -> ResponseReturnValue:
    assignment = lookup.get(g.db, g.cohort, Assignment, assignment_id)
    work_archive.record_download(g.db, assignment, g.member)
    name = f"{folder_name(assignment.title, otherwise='work')}.zip"
    with ExitStack() as until_sent:
        file = until_sent.enter_context(TemporaryFile())
        with unlocked(), current_site().database.read() as db:
            work_archive.write(db, db.get_one(Assignment, assignment_id), file)
        until_sent.pop_all()
    file.seek(0)
    return send_file(file, "application/zip", as_attachment=True, download_name=name)
