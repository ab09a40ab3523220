"""The lanes: the marking queue's, which share the cores between jobs that run programs, and one for grades.

A lane takes a job from the outbox only when it can start it, so nothing waits behind a slow job in another
worker. A job whose program is asleep uses no core, and so does not count.
"""

import logging
import os
import threading
import time
from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple

from lti_grader.db import outbox
from lti_grader.jobs.registry import Lane
from lti_grader.jobs.runner import Runner
from lti_grader.marking.sandbox import watch

log = logging.getLogger(__name__)

CORES = os.cpu_count() or 1
MOST_JOBS = 8 * CORES
"""In each marking lane, with those that sleep. It bounds the memory that programs can hold."""
MOST_COURSES = 256
"""Being sent their grades. Each only waits for a reply, and delivery itself spares each platform."""
_AWAKE_AFTER_SECONDS = 4 * watch.POLL_SECONDS


class _LaneLimits(NamedTuple):
    width: int
    """How many jobs may be awake when it starts another."""
    poll_seconds: float
    rest_seconds: float
    """Between two starts of one job."""
    gives_way_to: tuple[Lane, ...] = ()
    """Lanes whose jobs count against its width too."""
    most_jobs: int = MOST_JOBS


_LIMITS = {
    # Twice the cores, so that a few endless loops only slow the others down.
    Lane.TRIALS: _LaneLimits(2 * CORES, 0.02, 0),
    Lane.HAND_INS: _LaneLimits(CORES, 0.1, 1),
    Lane.BULK: _LaneLimits(CORES, 0.1, 1, gives_way_to=(Lane.HAND_INS,)),
    Lane.DELIVERY: _LaneLimits(MOST_COURSES, 0.1, 1, most_jobs=MOST_COURSES),
}


@dataclass
class _Running:
    lane: Lane
    thread: threading.Thread
    asleep_until: float = 0


class Lanes:
    def __init__(self, runner: Runner) -> None:
        self.runner = runner
        self._kinds = {
            lane: [kind for kind, task in runner.tasks.items() if task.lane == lane] for lane in Lane
        }
        self._running: dict[int, _Running] = {}
        self._resting: dict[int, float] = {}
        self._looked_at = dict.fromkeys(Lane, 0.0)
        self._room_made = threading.Event()

    def step(self) -> None:
        """Wait a moment, or until a job ends, then start what there is room for."""
        has_room = self._room_made.wait(_LIMITS[Lane.TRIALS].poll_seconds)
        self._room_made.clear()
        for lane, limits in _LIMITS.items():
            if has_room or time.monotonic() - self._looked_at[lane] >= limits.poll_seconds:
                self._looked_at[lane] = time.monotonic()
                self._fill(lane)

    def finish(self, seconds: float) -> None:
        """Wait up to this long for the running jobs."""
        deadline = time.monotonic() + seconds
        for job in list(self._running.values()):
            job.thread.join(max(0, deadline - time.monotonic()))

    def _fill(self, lane: Lane) -> None:
        limits, running = _LIMITS[lane], dict(self._running)
        rivals = [job for job in running.values() if job.lane in (lane, *limits.gives_way_to)]
        awake = sum(job.asleep_until < time.monotonic() for job in rivals)
        room = min(limits.width - awake, limits.most_jobs - sum(job.lane == lane for job in rivals))
        if room <= 0 or not self._kinds[lane]:
            return
        self._resting = {job_id: until for job_id, until in self._resting.items() if until > time.monotonic()}
        passed_over = running.keys() | self._resting.keys()
        with self.runner.site.database.read() as db:
            limit = room + len(passed_over)
            ready = outbox.ready(db, self._kinds[lane], dispatched_before=timedelta(), limit=limit)
        for job_id in [job.id for job in ready if job.id not in passed_over][:room]:
            self._resting[job_id] = time.monotonic() + limits.rest_seconds
            thread = threading.Thread(target=self._run, args=[job_id], daemon=True)
            self._running[job_id] = _Running(lane, thread)
            thread.start()

    def _run(self, job_id: int) -> None:
        job = self._running[job_id]

        def note_sleep() -> None:
            job.asleep_until = time.monotonic() + _AWAKE_AFTER_SECONDS

        watch.on_sleep.set(note_sleep)
        try:
            self.runner.run(job_id)
        except Exception:
            # The database may be restarting. The work stays owed.
            log.exception("worker step failed")
            time.sleep(1)
        finally:
            del self._running[job_id]
            self._room_made.set()
