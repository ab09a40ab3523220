"""Keeping data no longer than each course allows."""

from datetime import timedelta

from lti_grader.db.outbox import Progress
from lti_grader.jobs.registry import Queue, task
from lti_grader.services import sent_forms
from lti_grader.services.privacy import erasure
from lti_grader.services.site import Site

task(erasure.ENFORCE_RETENTION, Queue.SLOW, every=timedelta(hours=6))(erasure.enforce_retention)


@task("forget_sent_forms", Queue.QUICK, every=timedelta(hours=6))
def forget_sent_forms(site: Site, _: int, __: Progress) -> None:
    with site.database.write() as db:
        sent_forms.forget_old(db)
