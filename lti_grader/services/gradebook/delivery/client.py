"""Requests to a course's grade service, which stop when it is down or asks for a pause."""

import time
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from typing import NamedTuple, TypeVar

from lti_grader.db.tables.courses import Course
from lti_grader.lti.connector import Connector
from lti_grader.lti.failures import Gone, Misconfigured, PlatformError, Unavailable
from lti_grader.lti.gradebook import SCOPES, Gradebook, Result
from lti_grader.services.gradebook.delivery import retries

Item = TypeVar("Item")
Value = TypeVar("Value")

OUTAGE_AFTER = 4
PARALLEL_REQUESTS = 4


class ResultsReply(NamedTuple):
    results: dict[str, Result] | None
    """None where the platform takes scores but shows no results."""
    began_at: datetime
    """On the platform's clock."""


class GradebookClient:
    def __init__(self, connector: Connector, course: Course, on_reply: Callable[[], None]) -> None:
        self.gradebook = Gradebook(connector, course.lineitems_url, course.grade_scopes or SCOPES)
        self.broken: PlatformError | None = None
        """The failure that any further request would meet."""
        self.takes_bulk = connector.registration.family == "moodle"
        """Moodle gives a whole column in one reply, and does not mind requests that overlap. Canvas gives
        ten results a page and throttles them, and other platforms are unknown."""
        self.empty_may_be_excused = connector.registration.family == "canvas"
        """Canvas shows an excusal only as a result that has lost its score, and any score ends it."""
        self._connector, self._on_reply = connector, on_reply
        self._unanswered = 0

    def call(self, request: Callable[[], Value]) -> Value | PlatformError:
        try:
            value = request()
        except PlatformError as error:
            self._note(error)
            return error
        finally:
            self._on_reply()
        self._unanswered = 0
        return value

    def each(self, request: Callable[[Item], Value], items: Collection[Item]) -> list[Value | PlatformError]:
        """Make a request for each item.

        Once the service has failed for all, that failure stands for the rest.
        """

        def attempt(item: Item) -> Value | PlatformError:
            return self.broken or self.call(lambda: request(item))

        if len(items) == 1 or not self.takes_bulk:
            return [attempt(item) for item in items]
        with ThreadPoolExecutor(PARALLEL_REQUESTS) as pool:
            return list(pool.map(attempt, items))

    def read(self, url: str, user_id: str | None = None) -> ResultsReply:
        started = time.monotonic()
        results = self.gradebook.results(url, user_id) if self.gradebook.can_read_results else None
        # The clock is asked afterwards, because this reply may be the first to show its skew.
        return ResultsReply(results, self._connector.now() - timedelta(seconds=time.monotonic() - started))

    def _note(self, error: PlatformError) -> None:
        # A locked grade concerns one cell, so it says nothing about the next.
        if isinstance(error, Unavailable) and error.status != retries.LOCKED:
            self._unanswered += 1
        # A timeout is dear, so one is enough.
        is_down = self._unanswered >= OUTAGE_AFTER or (
            isinstance(error, Unavailable) and error.status is None
        )
        if retries.pause_seconds(error) or (
            self.broken is None and (is_down or isinstance(error, Gone | Misconfigured))
        ):
            self.broken = error
