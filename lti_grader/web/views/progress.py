"""A student's own progress. Nothing here reads the staff's forecast, or a classmate."""

from datetime import timedelta

from flask import flash, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from lti_grader.db.tables.estimates import Purpose
from lti_grader.services.courses import concepts
from lti_grader.services.dashboards import student_profile
from lti_grader.services.forecasting import review_requests, snapshots
from lti_grader.web.access import course_blueprint, requires
from lti_grader.web.class_tables import concept_names

blueprint = course_blueprint("progress", "/progress")


@blueprint.get("")
@requires("submit")
def index() -> ResponseReturnValue:
    settings = g.course.settings
    assessed = student_profile.assessed(g.db, g.member, Purpose.RELEASABLE)
    current = assessed.assessment if assessed else None
    by_concept = current if settings.students_see_concepts else None
    view, reviews = snapshots.view_of(g.db, g.member), review_requests.of_student(g.db, g.member)
    latest, counted = student_profile.last_handed_in(g.db, g.member), current and current.last_work_at
    return render_template(
        "progress/index.html",
        uncounted=latest and (not counted or latest - counted > timedelta(seconds=1)),
        current=current,
        levels=concepts.ordered_levels(settings, by_concept.concepts if by_concept else ()),
        practise=student_profile.to_practise(g.db, g.cohort, g.member, by_concept) if by_concept else [],
        view=view,
        reviews=reviews,
        about_estimate=view.snapshot or view.cell.edited or view.cell.may_hold_estimate or reviews,
        concept_name=concept_names(),
    )


@blueprint.post("/review")
@requires("submit")
def review() -> ResponseReturnValue:
    review_requests.ask(g.db, g.member, request.form.get("note", ""))
    flash(_("Your request is on your teacher's list."), "success")
    return redirect(url_for(".index"))
