"""A student's own progress. Nothing here reads the staff's forecast, or a classmate."""

from datetime import timedelta

from flask import flash, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from lti_grader.assessment.results import Assessment, Reason
from lti_grader.db.tables.estimates import Purpose
from lti_grader.services import concepts, releases
from lti_grader.services.insight import needs, student_file
from lti_grader.web.access import course_blueprint, requires
from lti_grader.web.class_tables import concept_names

MOST_REASONS = 5

blueprint = course_blueprint("progress", "/progress")


@blueprint.get("")
@requires("submit")
def index() -> ResponseReturnValue:
    settings = g.course.settings
    assessed = student_file.assessed(g.db, g.member, Purpose.RELEASABLE)
    current = assessed.assessment if assessed else None
    by_concept = current if settings.students_see_concepts else None
    released = releases.released_to(g.db, g.member)
    shown = released if settings.students_see_estimate else None
    estimate = Assessment.model_validate(shown.record).estimate if shown and not shown.overridden else None
    latest, counted = student_file.last_handed_in(g.db, g.member), current and current.last_work_at
    return render_template(
        "progress/index.html",
        uncounted=latest and (not counted or latest - counted > timedelta(seconds=1)),
        current=current,
        levels=concepts.ordered_levels(settings, by_concept.concepts if by_concept else ()),
        practise=student_file.to_practise(g.db, g.cohort, g.member, by_concept) if by_concept else [],
        released=shown,
        reviewable=released is not None,
        estimate=estimate,
        reasons=_main_reasons(estimate.reasons) if estimate and settings.students_see_reasons else [],
        review=needs.review_request(g.db, g.member),
        concept_name=concept_names(),
    )


def _main_reasons(reasons: tuple[Reason, ...]) -> list[Reason]:
    """Those about the student's own work: not the starting point, nor the remainder."""
    own = [
        reason for reason in reasons if reason.features and not reason.staff_only and round(reason.amount, 1)
    ]
    return sorted(own, key=lambda reason: -abs(reason.amount))[:MOST_REASONS]


@blueprint.post("/review")
@requires("submit")
def review() -> ResponseReturnValue:
    needs.ask_for_review(g.db, g.cohort, g.member, request.form.get("note", ""))
    flash(_("Your request is on your teacher's list."), "success")
    return redirect(url_for(".index"))
