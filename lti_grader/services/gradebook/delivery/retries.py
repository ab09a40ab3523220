"""How long to wait after each kind of failure, and when to show the grade as failed."""

import random
from datetime import datetime, timedelta

from lti_grader.db.base import now
from lti_grader.lti.failures import PlatformError, Refused, Stale, Throttled, Unavailable

LONGEST_WAIT_SECONDS = 3600
#: About a week. After that only the instructor's button, or a newer grade, tries again.
MOST_TRIES = 180
#: About two minutes of a platform being away.
TRIES_BEFORE_FAILED = 8
#: Moodle's answer for a locked grade, which waiting seldom mends.
LOCKED, TRIES_BEFORE_LOCKED = 500, 3
THROTTLED_SECONDS = 2


def next_try(error: PlatformError, tries: int) -> datetime | None:
    """When to go on after this many failures in a row, if at all."""
    if isinstance(error, Refused) or tries >= MOST_TRIES:
        return None
    # Settings get mended and maintenance pages go away, but not within seconds.
    first_wait = 1 if isinstance(error, Unavailable | Stale) else 60
    wait = min(first_wait * 2 ** max(tries - 1, 0), LONGEST_WAIT_SECONDS) * random.uniform(0.8, 1)
    return now() + timedelta(seconds=max(wait, error.retry_after or 0))


def has_failed(error: PlatformError, tries: int) -> bool:
    """Whether the instructor should see a failure rather than a wait."""
    if isinstance(error, Unavailable | Stale):
        return tries >= (TRIES_BEFORE_LOCKED if error.status == LOCKED else TRIES_BEFORE_FAILED)
    return True


def pause_seconds(error: PlatformError) -> float:
    """How long the platform wants no requests at all."""
    return error.retry_after or (THROTTLED_SECONDS if isinstance(error, Throttled) else 0)
