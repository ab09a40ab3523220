"""What a student may reach during an exam, and of an exam. It stands before every route under a course."""

import hmac
from datetime import datetime
from urllib.parse import urlsplit

from flask import Flask, g, redirect, request, session, url_for
from flask.typing import ResponseReturnValue

from lti_grader.db.base import now
from lti_grader.db.tables.assignments import Assignment, Exercise
from lti_grader.db.tables.attempts import Attempt
from lti_grader.db.tables.timers import Timer
from lti_grader.errors import NotAllowed, NotFound
from lti_grader.marking.exam_rules import ExamRules
from lti_grader.services.assignments import handing_in, make_ups, timers
from lti_grader.services.assignments.rules import exam_rules_of, is_held
from lti_grader.services.courses import lookup
from lti_grader.web.context import current_site

_BROWSER_HEADERS = ("X-SafeExamBrowser-ConfigKeyHash", "X-SafeExamBrowser-RequestHash")
_CHECK_FOR_THEMSELVES = ("sitting.entrance", "sitting.start", "sitting.clock")


def wrong_place(assignment: Assignment) -> NotAllowed | None:
    """Why this request's network or browser may not sit the exam."""
    rules = exam_rules_of(assignment)
    if not rules.admits_address(request.remote_addr):
        return NotAllowed(
            "This exam is limited to the lab's network, and your address, %(address)s, is outside it.",
            address=request.remote_addr or "?",
        )
    hashes = [request.headers.get(name, "") for name in _BROWSER_HEADERS]
    if not rules.admits_browser(_url_as_sent(), hashes):
        return NotAllowed(
            "This exam needs Safe Exam Browser, started with your teacher's settings. "
            "In it, open the activity in a window of its own."
        )
    return None


def _url_as_sent() -> str:
    """Behind a proxy, the request's own scheme and host are not the browser's."""
    public = urlsplit(current_site().settings.url)
    return f"{public.scheme}://{public.netloc}{request.environ['RAW_URI']}"


def own_rules(assignment: Assignment) -> ExamRules:
    """The exam's rules, with the access code that this student's sitting needs."""
    rules, timer = exam_rules_of(assignment), timers.find(g.db, assignment, g.member)
    if make_ups.is_make_up(assignment, g.member, timer.started_at if timer else g.get("arrived_at") or now()):
        code = make_ups.access_code(current_site(), assignment, g.member)
        return rules.model_copy(update={"access_code": code})
    return rules


def _proof_of_code(assignment: Assignment, code: str) -> str:
    known = f"{assignment.id} {g.member.id} {code}".encode()
    return hmac.digest(current_site().key_for("access code"), known, "sha256")[:9].hex()


def needs_code(assignment: Assignment) -> bool:
    """Whether this browser has yet to give the exam's code.

    Each browser gives it once, so that nobody outside the room can use a student's login.
    """
    code = own_rules(assignment).access_code
    return bool(code) and session.get("exam") != _proof_of_code(assignment, code)


def remember_code(assignment: Assignment) -> None:
    session["exam"] = _proof_of_code(assignment, own_rules(assignment).access_code)


def why_closed(assignment: Assignment, timer: Timer | None, at: datetime) -> NotAllowed | None:
    """Why the exam's exercises are closed to this request. They open again once the marks are out."""
    if timer is None:
        return NotAllowed("You have not started this exam.")
    if timer.stopped_at and not is_held(assignment):
        return None
    if handing_in.window(g.db, assignment, g.member, at).state != "open":
        return NotAllowed("Your exam is over. Your saved drafts are handed in for you.")
    if needs_code(assignment):
        return wrong_place(assignment) or NotAllowed("Reload the page, and enter the exam's access code.")
    return wrong_place(assignment)


def _named() -> tuple[Assignment | None, Exercise | None]:
    named = request.view_args or {}
    if "attempt_id" in named:
        exercise = lookup.get(g.db, g.cohort, Attempt, named["attempt_id"]).exercise
    elif "exercise_id" in named:
        exercise = lookup.get(g.db, g.cohort, Exercise, named["exercise_id"])
    elif "assignment_id" in named:
        return lookup.get(g.db, g.cohort, Assignment, named["assignment_id"]), None
    else:
        return None, None
    return exercise.assignment, exercise


def _turn_away(exam: Assignment, refusal: NotAllowed) -> ResponseReturnValue:
    """A page leads to the exam's entrance, which says what to do next."""
    is_page = request.method == "GET" and request.accept_mimetypes.best != "application/json"
    if is_page and exam.cohort_id == g.cohort.id:
        return redirect(url_for("sitting.entrance", assignment_id=exam.id))
    raise refusal


def _admit() -> ResponseReturnValue | None:
    if "submit" not in g.get("rights", ()):
        return None
    running, (assignment, exercise) = timers.running_for(g.db, g.member), _named()
    if running and running.assignment is not assignment:
        refusal = NotAllowed("You are sitting an exam. Your other work is closed until you finish it.")
        return _turn_away(running.assignment, refusal)
    if assignment is None or not assignment.is_exam or request.endpoint in _CHECK_FOR_THEMSELVES:
        return None
    timer = timers.find(g.db, assignment, g.member)
    if closed := why_closed(assignment, timer, g.get("arrived_at") or now()):
        return _turn_away(assignment, closed)
    if exercise and exercise not in timers.drawn(assignment, timer):
        raise NotFound("This assignment has no such exercise.")
    return None


def init_app(app: Flask) -> None:
    app.before_request(_admit)
