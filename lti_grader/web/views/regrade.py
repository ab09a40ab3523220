"""Previewing what new criteria would do to the marks, and applying them."""

from flask import flash, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from flask_babel import ngettext

from lti_grader.db.tables.assignments import Exercise
from lti_grader.services.assignments import anonymity, authoring
from lti_grader.services.assignments.reviewing import regrades
from lti_grader.services.courses import lookup
from lti_grader.web.access import course_blueprint, requires
from lti_grader.web.mark_changes import announce, previewed
from lti_grader.web.tables import Column, Table

blueprint = course_blueprint("regrade", "/marking/exercises/<int:exercise_id>/regrade")


@blueprint.get("")
@requires("configure")
def index(exercise_id: int) -> ResponseReturnValue:
    exercise = lookup.get(g.db, g.cohort, Exercise, exercise_id)
    check, progress = authoring.check_of(exercise), regrades.preview_progress(g.db, exercise)
    changes = regrades.preview(g.db, exercise) if check and check.passed and progress.is_ready else []
    maximum, naming = exercise.assignment.maximum, anonymity.naming(g.db, exercise.assignment)

    def points(share: float | None) -> float | None:
        return None if share is None else round(share * maximum, 4)

    columns = [
        Column("student", _("Student"), value=lambda change: naming(change.member)),
        Column("before", _("Now"), value=lambda change: points(change.before.score), numeric=True),
        Column(
            "after", _("After the regrade"), value=lambda change: points(change.after.score), numeric=True
        ),
        Column("change", _("Change"), value=lambda change: points(change.difference), numeric=True),
        Column("note", _("Note"), plain=True),
    ]
    changes.sort(key=lambda change: (change.difference == 0, change.difference or 0, naming(change.member)))
    return render_template(
        "reviewing/regrade.html",
        exercise=exercise,
        check=check,
        check_job=authoring.check_job(g.db, exercise),
        changed_fields=regrades.changed_fields(exercise),
        progress=progress,
        digest=regrades.digest(exercise),
        mark_digest=regrades.mark_digest(exercise, changes),
        differences=[change.difference for change in changes],
        table=Table("changes", changes, columns),
        points=points,
        naming=naming,
    )


@blueprint.post("/preview")
@requires("configure")
def preview(exercise_id: int) -> ResponseReturnValue:
    regrades.start_preview(g.db, lookup.get(g.db, g.cohort, Exercise, exercise_id))
    return redirect(url_for(".index", exercise_id=exercise_id))


@blueprint.post("/apply")
@requires("configure")
def apply(exercise_id: int) -> ResponseReturnValue:
    exercise = lookup.get(g.db, g.cohort, Exercise, exercise_id)
    progress, back = regrades.preview_progress(g.db, exercise), url_for(".index", exercise_id=exercise_id)
    naming = anonymity.naming(g.db, exercise.assignment)
    with previewed(exercise.assignment, _("Apply the regrade"), back=back, naming=naming) as changes:
        regrades.apply(g.db, exercise, g.member, request.form.get("digest", ""))
    announce(_("The new criteria are in effect."), changes)
    if later := progress.total - progress.judged:
        flash(
            ngettext(
                "%(num)d attempt came in after the preview, and is being regraded now.",
                "%(num)d attempts came in after the preview, and are being regraded now.",
                later,
            ),
            "info",
        )
    return redirect(url_for("assignments.show", assignment_id=exercise.assignment_id))


@blueprint.post("/discard")
@requires("configure")
def discard(exercise_id: int) -> ResponseReturnValue:
    exercise = lookup.get(g.db, g.cohort, Exercise, exercise_id)
    regrades.discard(g.db, exercise, request.form.get("digest", ""))
    flash(_("The changes are dropped. The marks are as they were."), "success")
    return redirect(url_for(".index", exercise_id=exercise_id))
