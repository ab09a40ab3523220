"""Forgetting uploads of exercises that nobody confirmed."""

from datetime import timedelta

from lti_grader.db.outbox import Progress
from lti_grader.jobs.registry import Queue, task
from lti_grader.services.exercises import uploading
from lti_grader.services.site import Site


@task("forget_exercise_uploads", Queue.QUICK, every=timedelta(hours=6))
def forget_uploads(site: Site, _: int, __: Progress) -> None:
    with site.database.write_unlocked() as db:
        uploading.forget_old(db)
