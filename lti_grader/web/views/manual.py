"""Marking by hand: the queue of attempts, and one attempt with its rubric and comments."""

from flask import flash, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from lti_grader.db.tables.assignments import Exercise
from lti_grader.db.tables.attempts import Attempt
from lti_grader.marking.hints import hints
from lti_grader.marking.results import Evaluation
from lti_grader.services import visibility
from lti_grader.services.assignments import marks, overview, receipts
from lti_grader.services.assignments.grading import marks_of
from lti_grader.services.assignments.reviewing import marking_queue, reviews
from lti_grader.services.assignments.rules import criteria_of
from lti_grader.services.courses import lookup
from lti_grader.web.access import course_blueprint, requires
from lti_grader.web.forms.editing import announce_no_change
from lti_grader.web.forms.review import ReviewForm, review_form
from lti_grader.web.i18n import translate
from lti_grader.web.mark_changes import previewed
from lti_grader.web.tables import Column, Table

blueprint = course_blueprint("manual", "/marking")


@blueprint.get("/exercises/<int:exercise_id>")
@requires("mark")
def index(exercise_id: int) -> ResponseReturnValue:
    exercise = lookup.get(g.db, g.cohort, Exercise, exercise_id)
    section = request.args.get("section") or None
    queue = marking_queue.entries(g.db, exercise, section)
    columns = [
        Column("names", _("Student")),
        Column("section", _("Section"), hidden=True),
        Column("submitted_at", _("Handed in")),
        Column("test_score", _("Tests"), numeric=True),
        Column("manual_score", _("Your mark"), numeric=True),
    ]
    return render_template(
        "reviewing/queue.html",
        exercise=exercise,
        criteria=criteria_of(exercise),
        table=Table("queue", queue, columns),
        unmarked=[one for one in queue if one.needs_ruling or one.manual_score is None],
        questions=[one for one in queue if one.needs_ruling],
        section=section,
        sections=overview.sections(g.db, exercise.assignment),
    )


@blueprint.route("/attempts/<int:attempt_id>", methods=["GET", "POST"])
@requires("mark")
def attempt(attempt_id: int) -> ResponseReturnValue:
    attempt = lookup.get(g.db, g.cohort, Attempt, attempt_id)
    exercise, section = attempt.exercise, request.args.get("section") or None
    criteria = criteria_of(exercise)
    found = marks_of(g.db, exercise.assignment, [member.id for member in attempt.members])
    with visibility.filtered(g.db):
        queue = marking_queue.entries(g.db, exercise, section)
    place = marking_queue.place_in(queue, attempt)
    form = review_form(attempt, criteria.manual_rubric, found.values())
    # Paging past an attempt sends its form too, and must go on even if a colleague has marked it meanwhile.
    if form.is_as_opened:
        return _move_on(attempt, queue, place, section, is_saved=False)
    if form.validate_on_submit():
        _save(form, attempt)
        return _move_on(attempt, queue, place, section, is_saved=True)
    shown = receipts.shown_texts(attempt.files)
    return render_template(
        "reviewing/attempt.html",
        attempt=attempt,
        exercise=exercise,
        criteria=criteria,
        form=form,
        marks=found,
        evaluation=Evaluation.model_validate(attempt.result.report) if attempt.result else None,
        shown=shown,
        notebooks=receipts.notebooks(attempt.files),
        hints={one.id: _hints_by_line(shown[one.id], one.name) for one in attempt.files if one.id in shown},
        others=marking_queue.attempts_beside(g.db, attempt),
        place=place,
        total=len(queue),
        section=section,
    ), 400 if form.errors else 200


def _save(form: ReviewForm, attempt: Attempt) -> None:
    if not form.changes_override:
        reviews.save(g.db, attempt, g.member, form.remarks())
        return
    assignment, points = attempt.exercise.assignment, form.override.data
    score = None if points is None else points / assignment.maximum
    member_ids = [member.id for member in attempt.members]
    with previewed(assignment, _("Save the mark"), back=request.full_path, member_ids=member_ids):
        reviews.save(g.db, attempt, g.member, form.remarks())
        for member in attempt.members:
            marks.set_override(g.db, assignment, member, g.member, score, form.override_reason.data or "")


def _move_on(
    attempt: Attempt,
    queue: list[marking_queue.QueueEntry],
    place: int | None,
    section: str | None,
    *,
    is_saved: bool,
) -> ResponseReturnValue:
    step = {"next": 1, "previous": -1}.get(request.form.get("go", ""))
    if step and place is not None and 0 <= place + step < len(queue):
        return redirect(url_for(".attempt", attempt_id=queue[place + step].attempt_id, section=section))
    if is_saved:
        flash(_("Your marks and comments are saved."), "success")
    elif not step:
        announce_no_change()
    if step:
        return redirect(url_for(".index", exercise_id=attempt.exercise_id, section=section))
    return redirect(url_for(".attempt", attempt_id=attempt.id, section=section))


def _hints_by_line(source: str, filename: str) -> dict[int, list[str]]:
    found: dict[int, list[str]] = {}
    for line, message in hints(source, filename):
        found.setdefault(line, []).append(translate(message))
    return found
