"""Running one job: claim it, call its task, and record how it ended.

If a power cut undoes this bookkeeping, the job only runs again.
"""

import logging
import threading
import time
from collections.abc import Mapping
from datetime import timedelta

from lti_grader.db import outbox
from lti_grader.db.base import now
from lti_grader.db.ownership import course_of
from lti_grader.db.tables.operations import Job
from lti_grader.errors import UserError
from lti_grader.jobs.registry import Task, all_tasks
from lti_grader.messages import msg
from lti_grader.services.site import Site

log = logging.getLogger(__name__)

LONGEST_RETRY_SECONDS = 900


class Runner:
    def __init__(self, site: Site, tasks: Mapping[str, Task]) -> None:
        self.site = site
        self.tasks = tasks
        self.lease = timedelta(seconds=site.settings.lease_seconds)
        self.running: dict[int, Job] = {}
        self._starting = threading.Lock()

    def run(self, job_id: int) -> Exception | None:
        """Run the job if it is free. An unforeseen error is returned, once its retry is recorded."""
        if job_id in self.running:
            return None
        with self.site.database.write_unlocked(durable=False) as db:
            job = outbox.claim(db, job_id, self.lease)
        if job is None:
            return None
        if not self._start(job):
            with self.site.database.write_unlocked(durable=False) as db:
                outbox.put_back(db, job)
            return None
        try:
            error = self._attempt(job)
        finally:
            del self.running[job_id]
        return self._settle(job, error)

    def _start(self, job: Job) -> bool:
        """Jobs that were running when a worker died take turns, so that only the one that kills it fails."""
        with self._starting:
            if job.deaths and any(other.deaths for other in list(self.running.values())):
                return False
            self.running[job.id] = job
            return True

    def renew_leases(self) -> None:
        """Keep the running jobs ours, and publish their progress."""
        for job in list(self.running.values()):
            # Short jobs end well within their lease, and are spared the write.
            if job.total or (job.lease_until and job.lease_until - now() < self.lease * 0.8):
                with self.site.database.write_unlocked(durable=False) as db:
                    outbox.renew(db, job, self.lease)
                job.lease_until = now() + self.lease

    def _attempt(self, job: Job) -> Exception | None:
        def progress(done: int, total: int) -> None:
            job.done, job.total = done, total

        if job.deaths:
            log.warning("retrying a job whose worker died", extra={"kind": job.kind, "subject": job.subject})
        started = time.perf_counter()
        try:
            if site := self._site_of(job):
                self.tasks[job.kind].run(site, job.subject, progress)
        except Exception as error:
            return error
        log.debug(
            "job done",
            extra={"kind": job.kind, "subject": job.subject, "seconds": time.perf_counter() - started},
        )
        return None

    def _site_of(self, job: Job) -> Site | None:
        """The installation, with its writes tied to the job's course. None if the job's subject is gone."""
        if (table := self.tasks[job.kind].about) is None:
            return self.site
        with self.site.database.read() as db:
            course_id = course_of(db, table, job.subject)
        return self.site.for_course(course_id) if course_id else None

    def _settle(self, job: Job, error: Exception | None) -> Exception | None:
        with self.site.database.write_unlocked(durable=False) as db:
            if error is None:
                outbox.finish(db, job)
            elif isinstance(error, outbox.TryLater):
                outbox.release(db, job, retry_after=error.seconds, cause=error.cause)
            elif isinstance(error, UserError):
                outbox.release(db, job, cause=error.message)
            else:
                log.error("job failed", exc_info=error, extra={"kind": job.kind, "subject": job.subject})
                cause = msg("Something went wrong on our side. It will be tried again, and nothing is lost.")
                wait = min(2**job.failures, LONGEST_RETRY_SECONDS)
                outbox.release(db, job, retry_after=wait, cause=cause, failures=job.failures + 1)
                return error
            if every := self.tasks[job.kind].every:
                outbox.owe(db, job.kind, job.subject, after=every.total_seconds())
        return None


def run_owed(site: Site, *kinds: str) -> None:
    """Do all that is due, or only these kinds, here and now. For commands and tests, which have no worker."""
    runner = Runner(site, all_tasks())
    while True:
        with site.database.read() as db:
            jobs = outbox.ready(db, kinds or runner.tasks.keys(), dispatched_before=timedelta(), limit=1)
        if not jobs:
            return
        if error := runner.run(jobs[0].id):
            raise error
