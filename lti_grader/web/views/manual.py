"""Marking by hand: the queue of attempts, and one attempt with its rubric and comments."""

from typing import Any

from flask import flash, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from lti_grader.db.tables.assignments import Exercise
from lti_grader.db.tables.attempts import Attempt
from lti_grader.marking.hints import hints
from lti_grader.marking.results import Evaluation
from lti_grader.services import visibility
from lti_grader.services.assignments import anonymity, marks, overview, receipts
from lti_grader.services.assignments.grading import marks_of
from lti_grader.services.assignments.reviewing import (
    comment_bank,
    marking_queue,
    reviews,
    same_programs,
    sharing,
)
from lti_grader.services.assignments.reviewing.marking_queue import QueueEntry
from lti_grader.services.assignments.rules import criteria_of
from lti_grader.services.courses import lookup
from lti_grader.web.access import course_blueprint, requires
from lti_grader.web.forms.editing import announce_no_change
from lti_grader.web.forms.review import ReviewForm, review_form, typed
from lti_grader.web.i18n import number, translate
from lti_grader.web.mark_changes import previewed
from lti_grader.web.tables import Column, Table

blueprint = course_blueprint("manual", "/marking")


@blueprint.get("/exercises/<int:exercise_id>")
@requires("mark")
def index(exercise_id: int) -> ResponseReturnValue:
    exercise = lookup.get(g.db, g.cohort, Exercise, exercise_id)
    everyones = marking_queue.entries(g.db, exercise)
    queue = _narrowed(everyones)
    markers = {one.id: one.label for one in sharing.markers(g.db, g.cohort)}
    is_shared = any(one.marker_id for one in everyones)
    columns = [
        Column("names", _("Student")),
        Column("section", _("Section"), hidden=True),
        Column("marker", _("Marker"), lambda one: markers.get(one.marker_id), hidden=not is_shared),
        Column("submitted_at", _("Handed in")),
        Column("test_score", _("Tests"), numeric=True),
        Column("manual_score", _("Your mark"), numeric=True),
    ]
    return render_template(
        "reviewing/queue.html",
        exercise=exercise,
        criteria=criteria_of(exercise),
        table=Table("queue", queue, columns),
        unmarked=[one for one in queue if one.is_waiting],
        questions=[one for one in queue if one.needs_ruling],
        markers=markers if is_shared else None,
        strays=sum(one.is_waiting and one.marker_id not in markers for one in everyones),
        has_share=any(one.marker_id == g.member.id for one in everyones),
        filters=_filters(),
        sections=overview.sections(g.db, exercise.assignment),
    )


@blueprint.route("/attempts/<int:attempt_id>", methods=["GET", "POST"])
@requires("mark")
def attempt(attempt_id: int) -> ResponseReturnValue:
    attempt = lookup.get(g.db, g.cohort, Attempt, attempt_id)
    exercise = attempt.exercise
    criteria = criteria_of(exercise)
    found = marks_of(g.db, exercise.assignment, [member.id for member in attempt.members])
    with visibility.filtered(g.db):
        everyones = marking_queue.entries(g.db, exercise)
    queue, visible = _narrowed(everyones), [one.attempt_id for one in everyones]
    is_for_all = request.form.get("go") == "all"
    aliases, bank = anonymity.file_aliases(g.db, attempt), comment_bank.comments(g.db, exercise)
    form = review_form(attempt, criteria.manual_rubric, found.values(), bank, aliases)
    # Paging past an attempt sends its form too, and must go on even if a colleague has marked it meanwhile.
    if form.is_as_opened and not is_for_all:
        return _move_on(attempt, queue, is_saved=False)
    if form.validate_on_submit():
        followers = same_programs.followers(g.db, attempt, visible) if is_for_all else []
        _save(form, attempt, followers)
        if followers:
            flash(_("Saved for all %(count)s attempts.", count=number(len(followers) + 1)), "success")
        done = {one.id for one in followers}
        return _move_on(attempt, [one for one in queue if one.attempt_id not in done], is_saved=not followers)
    shown = receipts.shown_texts(attempt.files)
    return render_template(
        "reviewing/attempt.html",
        attempt=attempt,
        exercise=exercise,
        criteria=criteria,
        form=form,
        marks=found,
        evaluation=attempt.result and aliases.evaluation(Evaluation.model_validate(attempt.result.report)),
        shown=shown,
        notebooks=receipts.notebooks(attempt.files),
        hints={one.id: _hints_by_line(shown[one.id], one.name) for one in attempt.files if one.id in shown},
        others=marking_queue.attempts_beside(g.db, attempt),
        followers=len(same_programs.followers(g.db, attempt, visible)),
        naming=anonymity.naming(g.db, exercise.assignment),
        aliases=aliases,
        place=marking_queue.place_in(queue, attempt),
        total=len(queue),
        filters=_filters(),
    ), 400 if form.errors else 200


def _filters() -> dict[str, Any]:
    """The arguments that narrow the queue, which every link passes on."""
    return {name: request.args.get(name) or None for name in ("section", "whose")}


def _narrowed(queue: list[QueueEntry]) -> list[QueueEntry]:
    """A marker who has a share sees it alone, until they ask for everyone's."""
    own = [one for one in queue if one.marker_id == g.member.id]
    shown, section = own if own and request.args.get("whose") != "all" else queue, request.args.get("section")
    return [one for one in shown if not section or any(each.section == section for each in one.members)]


def _save(form: ReviewForm, attempt: Attempt, followers: list[Attempt]) -> None:
    assignment, remarks = attempt.exercise.assignment, form.remarks()
    if text := typed(form.bank_text.data):
        added = comment_bank.add(g.db, attempt.exercise, text, form.bank_points.data or 0)
        remarks = remarks._replace(bank_comments=remarks.bank_comments | {added})
    if not (form.changes_override or followers):
        reviews.save(g.db, attempt, g.member, remarks)
        return
    with previewed(
        assignment,
        _("Save the marks") if followers else _("Save the mark"),
        back=request.full_path,
        member_ids={member.id for one in (attempt, *followers) for member in one.members},
        naming=anonymity.naming(g.db, assignment),
    ):
        same_programs.save(g.db, attempt, followers, g.member, remarks)
        if form.changes_override:
            score = None if form.override.data is None else form.override.data / assignment.maximum
            for member in attempt.members:
                marks.set_override(g.db, assignment, member, g.member, score, form.override_reason.data or "")


def _move_on(attempt: Attempt, queue: list[QueueEntry], *, is_saved: bool) -> ResponseReturnValue:
    step = {"next": 1, "all": 1, "previous": -1}.get(request.form.get("go", ""))
    place = marking_queue.place_in(queue, attempt)
    if step and place is not None and 0 <= place + step < len(queue):
        return redirect(url_for(".attempt", attempt_id=queue[place + step].attempt_id, **_filters()))
    if is_saved:
        flash(_("Your marks and comments are saved."), "success")
    elif not step:
        announce_no_change()
    if step:
        return redirect(url_for(".index", exercise_id=attempt.exercise_id, **_filters()))
    return redirect(url_for(".attempt", attempt_id=attempt.id, **_filters()))


def _hints_by_line(source: str, filename: str) -> dict[int, list[str]]:
    found: dict[int, list[str]] = {}
    for line, message in hints(source, filename):
        found.setdefault(line, []).append(translate(message))
    return found
