"""What the workspace's script calls: drafts, Run and Check. Each answers in JSON."""

import threading
import time
from typing import Any

from flask import g, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from lti_grader.db.tables.assignments import Exercise
from lti_grader.marking.compiled.building import COMPILE_ERROR, COMPILE_LIMIT
from lti_grader.services.courses import lookup
from lti_grader.services.workspace import drafts, trials
from lti_grader.web import workspace
from lti_grader.web.access import course_blueprint, requires
from lti_grader.web.context import current_site, shares_course_lock
from lti_grader.web.i18n import translate
from lti_grader.web.navigation import can

blueprint = course_blueprint("workspace", "/exercises/<int:exercise_id>")

WAIT_SECONDS = 1.0
_POLL_SECONDS = 0.015
_waiting_threads = threading.Semaphore(4)
"""Half of a process's threads, so that pages and hand-ins never wait for programs."""


def _exercise(exercise_id: int) -> Exercise:
    exercise = lookup.get(g.db, g.cohort, Exercise, exercise_id)
    workspace.require_open(exercise)
    return exercise


@blueprint.get("/draft")
@requires("submit", "view_class")
def draft(exercise_id: int) -> ResponseReturnValue:
    stored = drafts.find(g.db, _exercise(exercise_id), g.member)
    return workspace.described(stored) if stored else {}


@blueprint.post("/draft")
@requires("submit", "view_class")
@shares_course_lock
def save(exercise_id: int) -> ResponseReturnValue:
    exercise, sent = _exercise(exercise_id), workspace.DraftBody.read(request.get_data())
    try:
        saved = drafts.save(g.db, exercise, g.member, sent.by_name, sent.version, sent.after)
    except drafts.Conflict as conflict:
        g.db.commit()
        return workspace.described(conflict.stored), 409
    g.db.commit()  # Finding hints needs no lock.
    return {"version": saved.version, "hints": workspace.hints_in(saved.files)}


@blueprint.post("/trials")
@requires("submit", "view_class")
@shares_course_lock
def start(exercise_id: int) -> ResponseReturnValue:
    exercise, sent = _exercise(exercise_id), workspace.TrialBody.read(request.get_data())
    order = trials.TrialInput(
        kind=sent.kind,
        files=sent.by_name,
        stdin=sent.stdin,
        ended=sent.ended,
        carried_from=workspace.attempt_at_hand(exercise),
    )
    number = trials.request(g.db, exercise, g.member, order, sent.continues, is_staff=can("view_class"))
    g.db.commit()
    poll = url_for(".outcome", exercise_id=exercise.id, number=number)
    return {"number": number, "poll": poll, **_answer(number)}


@blueprint.get("/trials")
@requires("submit", "view_class")
def outcome(exercise_id: int) -> ResponseReturnValue:
    _exercise(exercise_id)
    g.db.commit()
    return _answer(request.args.get("number", 0, type=int) % 2**31)


@blueprint.post("/trials/stop")
@requires("submit", "view_class")
@shares_course_lock
def stop(exercise_id: int) -> ResponseReturnValue:
    _exercise(exercise_id)
    trials.stop(g.db, g.member)
    return {}


def _answer(number: int) -> dict[str, Any]:
    if (found := _await(number)) is None:
        return {"waiting": True}
    places = {(one.filename, one.line): one for one in reversed(found.problems) if one.line}
    return {
        "html": render_template("work/outcome.html", outcome=found),
        "summary": _summary(found),
        "wants_input": bool(found.trial and found.trial.status == "waiting"),
        "errors": [
            {"file": name, "line": line, "message": translate(one.message)}
            for (name, line), one in reversed(places.items())
        ],
    }


def _await(number: int) -> trials.TrialOutcome | None:
    """Most programs end at once, and waiting here spares them a second request."""
    may_wait = _waiting_threads.acquire(blocking=False)
    started = time.monotonic()
    try:
        while True:
            with current_site().database.read() as db:
                found = trials.outcome_of(db, g.member.id, number)
            waited = time.monotonic() - started
            if found or not may_wait or waited >= WAIT_SECONDS:
                return found
            # A long wait means busy cores, and each look takes time from the programs.
            time.sleep(max(_POLL_SECONDS, waited / 4))
    finally:
        if may_wait:
            _waiting_threads.release()


def _summary(found: trials.TrialOutcome) -> str:
    if checked := found.evaluation:
        return _("%(passed)s of %(total)s tests passed.", passed=checked.passed, total=checked.total)
    if found.trial is None:
        return translate(found.refusal)
    if problem := found.trial.problem:
        if problem.error in (COMPILE_ERROR, COMPILE_LIMIT):
            return _("The program does not compile.")
        return (
            _("The program stopped at line %(line)s.", line=problem.line)
            if problem.line
            else _("The program stopped.")
        )
    return (
        _("The program is waiting for your input.")
        if found.trial.status == "waiting"
        else _("The program finished.")
    )
