"""A student's way through an exam: its entrance, its clock and its end."""

from flask import g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from lti_grader.db.base import now
from lti_grader.db.tables.assignments import Accommodation, Assignment, Exercise
from lti_grader.errors import NotFound, UserError
from lti_grader.formats.text import normalise
from lti_grader.services.assignments import handing_in, make_ups, overview, timers
from lti_grader.services.assignments.grading import mark_of
from lti_grader.services.assignments.rules import criteria_of, exam_rules_of, is_held
from lti_grader.services.courses import lookup
from lti_grader.services.exams import taking
from lti_grader.services.workspace import drafts
from lti_grader.web import exam_access, workspace
from lti_grader.web.access import course_blueprint, requires
from lti_grader.web.context import shares_course_lock
from lti_grader.web.i18n import when
from lti_grader.web.task_page import task_page
from lti_grader.web.uploads import uploaded

blueprint = course_blueprint("sitting")


def _exam(assignment_id: int) -> Assignment:
    assignment = lookup.get(g.db, g.cohort, Assignment, assignment_id)
    if not assignment.is_exam:
        raise NotFound("This assignment is not an exam.")
    return assignment


@blueprint.get("/assignments/<int:assignment_id>/exam")
@requires("submit")
def entrance(assignment_id: int) -> str:
    return _entrance(_exam(assignment_id))


def _entrance(assignment: Assignment, problem: UserError | None = None) -> str:
    timer, rules = timers.find(g.db, assignment, g.member), exam_rules_of(assignment)
    window, held = handing_in.window(g.db, assignment, g.member), is_held(assignment)
    own = g.db.get(Accommodation, (assignment.id, g.member.id))
    refusal = None if timer else taking.why_not_start(g.db, assignment, g.member, now())
    is_sitting = bool(timer and not timer.stopped_at)
    return render_template(
        "sitting/entrance.html",
        assignment=assignment,
        timer=timer,
        window=window,
        minutes=rules.minutes,
        extra=rules.extra_minutes(own.extra_minutes if own else 0, g.member.extra_time_percent),
        exercises=timers.drawn(assignment, timer),
        handed_in={
            one.exercise_id: one for one in reversed(overview.attempts_of(g.db, assignment, g.member))
        },
        refusal=refusal or exam_access.wrong_place(assignment),
        needs_code=exam_access.needs_code(assignment),
        is_make_up=make_ups.is_make_up(assignment, g.member, timer.started_at if timer else now()),
        held=held,
        mark=None if held or is_sitting else mark_of(g.db, assignment, g.member),
        problem=problem,
    )


@blueprint.post("/assignments/<int:assignment_id>/exam")
@requires("submit")
@shares_course_lock
def start(assignment_id: int) -> ResponseReturnValue:
    """It also lets a student go on in another browser."""
    assignment, code = _exam(assignment_id), request.form.get("access_code", "")
    try:
        if refusal := exam_access.wrong_place(assignment):
            raise refusal
        if exam_access.needs_code(assignment) and not exam_access.own_rules(assignment).admits_code(code):
            raise UserError("That is not the access code. Ask whoever is supervising the exam.")
        taking.start(g.db, assignment, g.member, g.arrived_at)
    except UserError as error:
        return _entrance(assignment, error), 400
    exam_access.remember_code(assignment)
    return redirect(url_for("assignments.show", assignment_id=assignment.id), 303)


@blueprint.post("/assignments/<int:assignment_id>/exam/clock")
@requires("submit")
@shares_course_lock
def clock(assignment_id: int) -> ResponseReturnValue:
    """Asking also tells staff that the student's page is there."""
    assignment = _exam(assignment_id)
    timer = timers.find(g.db, assignment, g.member)
    if timer is None or handing_in.window(g.db, assignment, g.member).state != "open":
        return {"over": True}
    if refusal := exam_access.why_closed(assignment, timer, g.arrived_at):
        raise refusal
    timer.seen_at, ends_at = now(), taking.ends_at(g.db, timer)
    return {"seconds": (ends_at - now()).total_seconds(), "ends": when(ends_at)}


@blueprint.post("/exercises/<int:exercise_id>/finish")
@requires("submit")
def finish(exercise_id: int) -> ResponseReturnValue:
    """It is sent from an exercise's page, so that it carries what is in that editor."""
    exercise = lookup.get(g.db, g.cohort, Exercise, exercise_id)
    if (timer := timers.find(g.db, exercise.assignment, g.member)) is None:
        raise NotFound("This assignment is not an exam.")
    try:
        if uploaded("files"):
            raise UserError(
                "You chose a file that is not handed in. Choose it again and hand it in, then finish."
            )
        _save_editor(exercise)
        taking.finish(g.db, timer, g.arrived_at)
    except UserError as error:
        g.db.rollback()
        return task_page(exercise, problem=error.message, pasted=request.form.get("code", "")), 400
    return redirect(url_for(".entrance", assignment_id=exercise.assignment_id), 303)


def _save_editor(exercise: Exercise) -> None:
    if request.form.get("draft"):
        sent = workspace.DraftBody.read(request.form["draft"])
        if not sent.version:  # Nothing was typed, and an old page's code must not displace a newer upload.
            return
        try:
            drafts.save(g.db, exercise, g.member, sent.by_name, sent.version, sent.after)
        except drafts.Conflict:
            raise UserError("This draft was also changed elsewhere. Choose a version, then finish.") from None
    elif code := normalise(request.form.get("code", "")):
        # With no script, the page has a plain box for the first file.
        stored = drafts.find(g.db, exercise, g.member)
        files = dict(stored.files) if stored else {criteria_of(exercise).filename: ""}
        files[next(iter(files))] = code
        drafts.save(g.db, exercise, g.member, files, "form", [stored.version] if stored else [])
