"""Where a launch lands: the day's summary for staff, their own work for a student."""

from flask import g, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from lti_grader.services.dashboards import at_risk, checklist, class_list, concept_map, difficulties
from lti_grader.services.forecasting import class_forecast, models
from lti_grader.services.gradebook.delivery.status import tally
from lti_grader.web.access import course_blueprint, requires
from lti_grader.web.navigation import can

SHORT_LIST = 5

blueprint = course_blueprint("home")


@blueprint.get("/")
@requires()
def index() -> ResponseReturnValue:
    if can("submit"):
        return redirect(url_for("progress.index"))
    if not can("view_class"):
        return render_template("home/visitor.html")
    students = class_list.students(g.db, g.cohort)
    waiting = [need for need in at_risk.ranked(g.db, g.cohort, students) if need.state == at_risk.State.OPEN]
    weakest = sorted(concept_map.summaries(g.course.settings, students), key=lambda concept: concept.mean)
    return render_template(
        "home/index.html",
        steps=checklist.checklist(g.db, g.cohort),
        unmarked_term=checklist.past_term_without_marks(g.db, g.course),
        pending=models.pending_work(g.db, g.course),
        outlook=class_forecast.latest(g.db, g.cohort),
        students=len(students),
        started=sum(bool(student.handed_in) for student in students),
        waiting=waiting,
        concepts=[concept for concept in weakest if concept.struggling][:3],
        stuck=difficulties.report(g.db, g.cohort, None),
        deliveries=tally(g.db, g.cohort),
        short_list=SHORT_LIST,
    )
