"""Switches that make the practice LMS misbehave as real ones do."""

import random
import threading
import time
from collections import deque
from dataclasses import dataclass, field


@dataclass
class Faults:
    """Failures that can be switched on.

    All are off by default. Unless noted, they act on the grade and roster services.
    """

    error_share: float = 0
    """Share of requests answered with ``error_status`` and not carried out."""
    error_status: int = 503
    lost_reply_share: float = 0
    """Share of writes that are carried out and then answered with 502, as by a proxy that gave up."""
    fail_next: list[int] = field(default_factory=list)
    """Statuses for the next requests, one each."""
    retry_after: str | None = None
    """The ``Retry-After`` header of every injected error."""
    rate_limit: int | None = None
    """Requests allowed in any one second."""
    rate_limit_status: int = 429
    """Older Canvas answers 403."""
    latency: float = 0
    """Seconds before each reply, the token endpoint's too."""
    redirect: bool = False
    """Answer with a redirect to a sign-in page, which itself answers 200."""
    padding: int = 0
    """Bytes of white space after each reply's JSON."""
    clock_skew: float = 0
    """Seconds by which the LMS's clock is ahead, in everything that it signs, checks and stores."""
    token_lifetime: int = 3600
    token_audience: str | None = None
    """The audience that token requests must name, where it is not the token address, as in Brightspace."""
    sends_no_referrer: bool = False
    """Its pages hide their origin, as Moodle's can be set to."""
    key_set_down: bool = False
    """The LMS's own key set answers 503."""
    tool_keys_blocked: bool = False
    """The LMS will not fetch the tool's key set, as Moodle will not from a private address."""
    hanging_course: str | None = None
    """This course's requests set ``hanging``, and get no reply until ``hang_over`` is set."""
    hanging: threading.Event = field(default_factory=threading.Event)
    hang_over: threading.Event = field(default_factory=threading.Event)
    files_refused: bool = False
    """The API's token may not download files."""
    rest_forbidden: bool = False
    """The owner of the API's token lacks Moodle's ``webservice/rest:use``."""

    _random: random.Random = field(default_factory=lambda: random.Random(0), repr=False)
    _recent: deque[float] = field(default_factory=deque, repr=False)

    def injected_status(self) -> int | None:
        if self.fail_next:
            return self.fail_next.pop(0)
        return self.error_status if self._random.random() < self.error_share else None

    def loses_reply(self) -> bool:
        return self._random.random() < self.lost_reply_share

    def throttles(self) -> bool:
        if self.rate_limit is None:
            return False
        now = time.monotonic()
        while self._recent and self._recent[0] < now - 1:
            self._recent.popleft()
        if len(self._recent) >= self.rate_limit:
            return True
        self._recent.append(now)
        return False
