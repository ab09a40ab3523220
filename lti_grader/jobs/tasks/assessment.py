"""Measuring, training and assessing. The numerical libraries load only once a job needs them."""

from datetime import timedelta

from lti_grader.db.outbox import Progress
from lti_grader.db.tables.courses import Cohort, Course
from lti_grader.jobs.registry import Queue, task
from lti_grader.services import changes
from lti_grader.services.assignments import measurements
from lti_grader.services.forecasting import backtests, refreshing
from lti_grader.services.site import Site

task(changes.MEASURE, Queue.QUICK, about=Cohort)(measurements.measure_waiting)
task(refreshing.REFRESH, Queue.SLOW, every=timedelta(hours=1))(refreshing.refresh)


@task(changes.ASSESS_STUDENTS, Queue.QUICK, about=Cohort)
def assess_students(site: Site, cohort_id: int, progress: Progress) -> None:
    from lti_grader.services.forecasting.background import assessing

    assessing.assess_students(site, cohort_id, progress)


@task(changes.ASSESS_CLASS, Queue.SLOW, about=Cohort)
def assess_class(site: Site, cohort_id: int, progress: Progress) -> None:
    from lti_grader.services.forecasting.background import assessing

    assessing.assess_class(site, cohort_id, progress)


@task(changes.TRAIN, Queue.SLOW, about=Course)
def train(site: Site, course_id: int, progress: Progress) -> None:
    from lti_grader.services.forecasting.background import training

    training.train_course(site, course_id, progress)


@task(backtests.BACKTEST, Queue.SLOW, about=Course)
def backtest(site: Site, course_id: int, progress: Progress) -> None:
    from lti_grader.services.forecasting.background import backtesting

    backtesting.backtest_course(site, course_id, progress)


task(changes.REWRITE_COMMENTS, Queue.SLOW, about=Cohort)(refreshing.rewrite_comments)
