"""Counting where a class gets stuck."""

from lti_grader.db.outbox import Progress
from lti_grader.db.tables.courses import Cohort
from lti_grader.jobs.registry import Queue, task
from lti_grader.services.dashboards import difficulties
from lti_grader.services.site import Site


@task("count_difficulties", Queue.SLOW, about=Cohort)
def count_difficulties(site: Site, cohort_id: int, _: Progress) -> None:
    difficulties.count(site, cohort_id)
