"""A worker process: it moves due jobs from the outbox to the queues, and consumes those."""

import gc
import importlib
import logging
import signal
import threading
import time
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor

from huey import Huey

from lti_grader.db import outbox
from lti_grader.jobs.lanes import Lanes
from lti_grader.jobs.queues import THREADS, open_queue
from lti_grader.jobs.registry import Queue, all_tasks
from lti_grader.jobs.runner import Runner
from lti_grader.services.site import Site

log = logging.getLogger(__name__)

POLL_SECONDS = 0.1
SHUTDOWN_SECONDS = 20
REST_SECONDS = 1
"""Between two runs of one job. In a rush each run then does a second's worth of work at once."""


class Worker:
    def __init__(self, site: Site, queues: Collection[Queue]) -> None:
        self.site = site
        self.runner = Runner(site, {kind: task for kind, task in all_tasks().items() if task.queue in queues})
        self.queues: dict[Queue, Huey] = {
            queue: open_queue(site, queue) for queue in queues if queue != Queue.MARKING
        }
        self.lanes = Lanes(self.runner) if any(task.lane for task in self.runner.tasks.values()) else None
        self.queued_kinds = [kind for kind, task in self.runner.tasks.items() if not task.lane]
        self.enqueue = {queue: huey.task(name="job")(self.runner.run) for queue, huey in self.queues.items()}
        self.resting: dict[tuple[str, int], float] = {}

    def run(self) -> None:
        """Work until SIGTERM or SIGINT, then let the running jobs finish."""
        with self.site.database.write_unlocked() as db:
            for kind, task in self.runner.tasks.items():
                if task.every:
                    outbox.owe(db, kind, 0)
        if Queue.QUICK in self.queues:
            # Loading it later would stall the marking of the first upload.
            importlib.import_module("lti_grader.services.forecasting.background.assessing")
        gc.freeze()
        consumers = [
            huey.create_consumer(
                workers=THREADS[queue],
                periodic=False,
                initial_delay=POLL_SECONDS,
                max_delay=POLL_SECONDS * THREADS[queue],
                shutdown_timeout=SHUTDOWN_SECONDS,
            )
            for queue, huey in self.queues.items()
        ]
        for consumer in consumers:
            consumer.start()
        stopping = threading.Event()
        for signal_number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(signal_number, lambda *_: stopping.set())
        heartbeat = min(1.0, self.site.settings.lease_seconds / 5)
        renewing = (self.runner.renew_leases, heartbeat, threading.Event())
        threading.Thread(target=_repeat, args=renewing, daemon=True).start()
        if self.lanes:
            threading.Thread(target=_repeat, args=(self.lanes.step, 0, stopping), daemon=True).start()
        _repeat(self._dispatch, POLL_SECONDS, stopping)
        with ThreadPoolExecutor(len(consumers) + 1) as pool:
            if self.lanes:
                pool.submit(self.lanes.finish, SHUTDOWN_SECONDS)
            for consumer in consumers:
                pool.submit(consumer.stop, graceful=True)

    def _dispatch(self) -> None:
        with self.site.database.read() as db:
            jobs = outbox.ready(db, self.queued_kinds, dispatched_before=self.runner.lease, limit=500)
        moment = time.monotonic()
        self.resting = {job: until for job, until in self.resting.items() if until > moment}
        jobs = [job for job in jobs if (job.kind, job.subject) not in self.resting]
        if not jobs:
            return
        self.resting |= {(job.kind, job.subject): moment + REST_SECONDS for job in jobs}
        with self.site.database.write_unlocked(durable=False) as db:
            outbox.mark_dispatched(db, [job.id for job in jobs])
        for job in jobs:
            self.enqueue[self.runner.tasks[job.kind].queue](job.id, priority=job.priority)


def _repeat(step: Callable[[], None], seconds: float, stop: threading.Event) -> None:
    while not stop.wait(seconds):
        try:
            step()
        except Exception:
            # The database may be restarting, or its disk full. The work stays owed.
            log.exception("worker step failed")
            stop.wait(1)
