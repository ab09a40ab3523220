"""An exercise's bank of comments."""

from flask import flash, g, redirect, render_template, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from lti_grader.db.tables.assignments import Exercise
from lti_grader.marking.manual import full_points
from lti_grader.services.assignments import anonymity
from lti_grader.services.assignments.reviewing import comment_bank
from lti_grader.services.assignments.rules import criteria_of
from lti_grader.services.courses import lookup
from lti_grader.web.access import as_seen_by_viewer, course_blueprint, requires
from lti_grader.web.forms.team import CommentForm, comment_form
from lti_grader.web.mark_changes import announce, previewed

blueprint = course_blueprint("comment_bank", "/marking/exercises/<int:exercise_id>/comments")


@blueprint.route("", methods=["GET", "POST"])
@requires("mark")
def index(exercise_id: int) -> ResponseReturnValue:
    exercise = lookup.get(g.db, g.cohort, Exercise, exercise_id)
    form = comment_form(full_points(criteria_of(exercise).manual_rubric))
    if form.validate_on_submit():
        comment_bank.add(g.db, exercise, *form.values())
        flash(_("The comment is in the bank."), "success")
        return redirect(url_for(".index", exercise_id=exercise.id), 303)
    return _bank_page(exercise, form), 400 if form.errors else 200


@as_seen_by_viewer
def _bank_page(exercise: Exercise, form: CommentForm) -> str:
    comments, uses = comment_bank.comments(g.db, exercise), comment_bank.uses(g.db, exercise)
    return render_template("reviewing/bank.html", exercise=exercise, form=form, comments=comments, uses=uses)


@blueprint.route("/<int:comment_id>", methods=["GET", "POST"])
@requires("mark")
def edit(exercise_id: int, comment_id: int) -> ResponseReturnValue:
    exercise = lookup.get(g.db, g.cohort, Exercise, exercise_id)
    comment, back = comment_bank.find(g.db, exercise, comment_id), url_for(".index", exercise_id=exercise.id)
    form = comment_form(full_points(criteria_of(exercise).manual_rubric), comment)
    if not form.validate_on_submit():
        page = render_template("reviewing/bank_comment.html", exercise=exercise, form=form, comment=comment)
        return page, 400 if form.errors else 200
    naming = anonymity.naming(g.db, exercise.assignment)
    with previewed(exercise.assignment, _("Save the comment"), back=back, naming=naming) as changes:
        comment_bank.change(g.db, comment, g.member, *form.values())
    announce(_("The comment is changed on every attempt that has it."), changes)
    return redirect(back, 303)


@blueprint.post("/<int:comment_id>/delete")
@requires("mark")
def delete(exercise_id: int, comment_id: int) -> ResponseReturnValue:
    exercise = lookup.get(g.db, g.cohort, Exercise, exercise_id)
    comment, back = comment_bank.find(g.db, exercise, comment_id), url_for(".index", exercise_id=exercise.id)
    naming = anonymity.naming(g.db, exercise.assignment)
    with previewed(exercise.assignment, _("Delete the comment"), back=back, naming=naming) as changes:
        comment_bank.remove(g.db, comment, g.member)
    announce(_("The comment is deleted."), changes)
    return redirect(back, 303)
