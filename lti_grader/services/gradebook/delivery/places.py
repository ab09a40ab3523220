"""How many of one platform's courses a worker serves at once."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from lti_grader.db import outbox
from lti_grader.db.tables.courses import Course

COURSES_AT_ONCE = 4
#: A course that has had no reply for this long is not counted, so those that hang keep no other waiting.
PATIENCE_SECONDS = 1

_last_replies: dict[int, dict[object, float]] = {}
_lock = threading.Lock()


@contextmanager
def place_for(course: Course) -> Iterator[Callable[[], None]]:
    """Take a place, or have the job try later. Call what it yields at each reply."""
    served, visit = _last_replies.setdefault(course.platform_id, {}), object()

    def note_reply() -> None:
        served[visit] = time.monotonic()

    with _lock:
        if sum(time.monotonic() - at < PATIENCE_SECONDS for at in served.values()) >= COURSES_AT_ONCE:
            raise outbox.TryLater(PATIENCE_SECONDS)
        note_reply()
    try:
        yield note_reply
    finally:
        with _lock:
            del served[visit]
