"""Which function does each kind of job, and on which queue."""

import importlib
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from enum import StrEnum

from lti_grader.db.base import Numbered
from lti_grader.db.outbox import Progress
from lti_grader.services.site import Site

Handler = Callable[[Site, int, Progress], None]


class Queue(StrEnum):
    """Separate queues, so that training never delays a mark, nor a slow platform an assessment."""

    QUICK = "quick"
    MARKING = "marking"
    PLATFORM = "platform"
    SLOW = "slow"


class Lane(StrEnum):
    """Where jobs get a thread each, without huey: the marking queue, and grades. See ``lanes``."""

    TRIALS = "trials"
    HAND_INS = "hand_ins"
    BULK = "bulk"
    DELIVERY = "delivery"


@dataclass(frozen=True)
class Task:
    run: Handler
    queue: Queue
    every: timedelta | None
    about: type[Numbered] | None = None
    lane: Lane | None = None


_tasks: dict[str, Task] = {}


def task(
    kind: str,
    queue: Queue,
    *,
    about: type[Numbered] | None = None,
    every: timedelta | None = None,
    lane: Lane | None = None,
) -> Callable[[Handler], Handler]:
    """Register ``handler(site, subject, progress)``. It may run twice, so it must be idempotent.

    ``about`` is the table whose id the subject is. The handler's writes then lock that row's course, and
    not the whole installation, and the handler is not called once the row is gone. On the marking
    queue, ``lane`` is the bulk one unless it is given.
    """

    def register(handler: Handler) -> Handler:
        _tasks[kind] = Task(
            handler, queue, every, about, lane or (Lane.BULK if queue == Queue.MARKING else None)
        )
        return handler

    return register


def all_tasks() -> dict[str, Task]:
    package = importlib.import_module("lti_grader.jobs.tasks")
    for module in pkgutil.iter_modules(package.__path__):
        importlib.import_module(f"{package.__name__}.{module.name}")
    return _tasks
