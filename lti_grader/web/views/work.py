"""Handing in, receipts and groups."""

from contextlib import suppress
from io import BytesIO

from flask import Response, flash, g, redirect, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from lti_grader.db.tables.assignments import Assignment, Exercise
from lti_grader.db.tables.attempts import Attempt
from lti_grader.errors import NotFound, UserError
from lti_grader.formats.text import normalise
from lti_grader.formats.zips import ZipEntry
from lti_grader.metrics import METRIC_LABELS
from lti_grader.services.assignments import anonymity, groups, handing_in, receipts
from lti_grader.services.assignments.rules import criteria_of, language_of, starter_files
from lti_grader.services.courses import lookup
from lti_grader.services.workspace import drafts
from lti_grader.web import workspace
from lti_grader.web.access import course_blueprint, requires
from lti_grader.web.context import shares_course_lock
from lti_grader.web.navigation import can
from lti_grader.web.task_page import task_page
from lti_grader.web.uploads import read_programs, uploaded

blueprint = course_blueprint("work")


@blueprint.post("/exercises/<int:exercise_id>/attempts")
@requires("submit")
@shares_course_lock
def hand_in(exercise_id: int) -> ResponseReturnValue:
    exercise = lookup.get(g.db, g.cohort, Exercise, exercise_id)
    written = {criteria_of(exercise).filename: normalise(request.form.get("code", ""))}
    try:
        if request.form.get("draft"):
            save = workspace.DraftBody.read(request.form["draft"])
            written = save.by_name
            _keep_draft(exercise, save)
        sent = read_programs(uploaded("files") or _written_files(exercise, written), language_of(exercise))
        attempt, is_new = handing_in.hand_in(
            g.db, exercise, g.member, sent.files, g.arrived_at, sent.attachments
        )
    except UserError as error:
        return task_page(exercise, problem=error.message, pasted="\n".join(written.values())), 400
    if not is_new:
        flash(_("This is the same as your last attempt, so it does not count as a new one."), "info")
    return redirect(url_for(".attempt", attempt_id=attempt.id), 303)


@blueprint.get("/exercises/<int:exercise_id>/attempts")
@requires("submit")
def after_refusal(exercise_id: int) -> str:
    """Show the task at the address of a refused hand-in, where its table's links lead."""
    return task_page(lookup.get(g.db, g.cohort, Exercise, exercise_id))


def _keep_draft(exercise: Exercise, save: workspace.DraftBody) -> None:
    """Reading the files commits it, so a refusal leaves it saved. A conflict does not stop the hand-in."""
    if not save.version:  # Nothing was ever typed, and an empty draft would hide the uploaded file.
        return
    with suppress(drafts.Conflict, UserError):
        workspace.require_open(exercise)
        drafts.save(g.db, exercise, g.member, save.by_name, save.version, save.after)


def _written_files(exercise: Exercise, written: dict[str, str]) -> list[ZipEntry]:
    if drafts.is_untouched(written, exercise):
        raise UserError("Choose a file or write your code, then hand it in.")
    return drafts.entries(g.db, exercise, written, drafts.last_attempt_id(g.db, exercise, g.member))


def _own_attempt(attempt_id: int) -> Attempt:
    found = lookup.get(g.db, g.cohort, Attempt, attempt_id)
    if not can("view_class"):
        handing_in.require_author(found, g.member)
    return found


@blueprint.get("/attempts/<int:attempt_id>")
@requires("submit", "view_class")
def attempt(attempt_id: int) -> str:
    found = _own_attempt(attempt_id)
    receipt = receipts.receipt(g.db, found, g.member, is_staff=can("view_class"))
    return render_template("work/attempt.html", attempt=found, receipt=receipt, labels=METRIC_LABELS)


@blueprint.get("/attempts/<int:attempt_id>/files/<int:file_id>")
@requires("submit", "view_class")
def file(attempt_id: int, file_id: int) -> Response:
    found = _own_attempt(attempt_id)
    return _download_from(found, *receipts.as_handed_in(found, file_id))


@blueprint.get("/attempts/<int:attempt_id>/attachments/<int:attachment_id>")
@requires("submit", "view_class")
def attachment(attempt_id: int, attachment_id: int) -> Response:
    found = _own_attempt(attempt_id)
    return _download_from(found, *receipts.attachment(found, attachment_id))


def _download_from(attempt: Attempt, name: str, content: bytes) -> Response:
    return _download(anonymity.file_aliases(g.db, attempt).path(name) if can("view_class") else name, content)


@blueprint.get("/exercises/<int:exercise_id>/files/<path:name>")
@requires("submit", "view_class")
def given_file(exercise_id: int, name: str) -> Response:
    """A file of the starter code, or a data file that every test shares."""
    exercise = lookup.get(g.db, g.cohort, Exercise, exercise_id)
    starters = {name: text.encode() for name, text in starter_files(exercise).items()}
    given = criteria_of(exercise).data_files | starters
    is_open = can("view_class") or handing_in.window(g.db, exercise.assignment, g.member).shows_task
    if not is_open or name not in given:
        raise NotFound("This exercise has no such file.")
    return _download(name.rpartition("/")[2], given[name])


def _download(name: str, content: bytes) -> Response:
    return send_file(
        BytesIO(content), "application/octet-stream", as_attachment=True, download_name=name, max_age=0
    )


@blueprint.route(
    "/assignments/<int:assignment_id>/group/<any(start, join, leave):action>", methods=["GET", "POST"]
)
@requires("submit")
def group(assignment_id: int, action: str) -> ResponseReturnValue:
    """Show or change the student's group.

    A refusal is shown at this address, so its table's links lead here.
    """
    assignment = lookup.get(g.db, g.cohort, Assignment, assignment_id)
    chosen, code = request.args.get("exercise", type=int), request.form.get("code", "")
    exercise = next((one for one in assignment.exercises if one.id == chosen), assignment.exercises[0])
    if request.method != "POST":
        return task_page(exercise)
    try:
        if action == "start":
            groups.start(g.db, assignment, g.member)
        elif action == "join":
            groups.join(g.db, assignment, g.member, code)
        else:
            groups.leave(g.db, assignment, g.member)
    except UserError as error:
        return task_page(exercise, problem=error.message, typed_code=code), 400
    page = url_for("assignments.show", assignment_id=assignment.id, exercise=exercise.id, _anchor="group")
    return redirect(page, 303)
