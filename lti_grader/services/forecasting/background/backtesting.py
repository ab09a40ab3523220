"""Back-testing the model behind a course's released grades."""

from lti_grader.assessment.backtest.report import render_report
from lti_grader.assessment.backtest.run import backtest
from lti_grader.db.base import now
from lti_grader.db.outbox import Progress
from lti_grader.db.tables.courses import Course
from lti_grader.db.tables.estimates import Backtest, Purpose
from lti_grader.errors import UserError
from lti_grader.services import changes
from lti_grader.services.forecasting.background.training import plan_for, records_of
from lti_grader.services.site import Site
from lti_grader.services.translation import course_language


def backtest_course(site: Site, course_id: int, progress: Progress) -> None:
    plan = plan_for(site, course_id)
    if plan is None:
        raise UserError("A back-test needs exam marks from this course. Import them first.")
    records = records_of(site, plan, plan.cohort, progress)
    result = backtest(records.as_shown(plan.target), plan.options(Purpose.RELEASABLE), progress)
    with site.database.read() as db:
        course = db.get_one(Course, course_id)
        cohort_id = course.cohort.id
    report = render_report(result, course.title, course_language(course))
    with site.database.write() as db:
        changes.restart_if_erased(db, records.member_ids.values())
        db.merge(Backtest(cohort_id=cohort_id, created_at=now(), report=report.encode()))
