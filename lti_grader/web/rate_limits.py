"""Limits on requests a minute, counted in each web process.

A whole lab shares one address, so those who are signed in are counted one by one.
"""

import threading
import time
from collections import Counter
from collections.abc import Hashable

from flask import Flask, abort, g, request

SIGN_INS_PER_ADDRESS = 6000
STUDENT_CHANGES = 60
STUDENT_PAGES = 1200
WORKSPACE_CHANGES = 240
"""Saves, runs and lines of input. They are counted apart, so that they cannot use up a hand-in."""


class MinuteCounter:
    """Counts requests by the minute.

    The ``limits`` package would do, but its memory store starts a thread without a lock.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._counts: Counter[Hashable] = Counter()
        self._ends = 0.0

    def add(self, key: Hashable) -> int:
        with self._lock:
            if time.monotonic() > self._ends:
                self._counts, self._ends = Counter(), time.monotonic() + 60
            self._counts[key] += 1
            return self._counts[key]


def init_app(app: Flask) -> None:
    counter = MinuteCounter()

    @app.before_request
    def count() -> None:
        if request.path.startswith("/lti/"):
            limit, who = SIGN_INS_PER_ADDRESS, request.remote_addr
        elif "member" in g and "view_class" not in g.rights:
            changes = WORKSPACE_CHANGES if request.blueprint == "workspace" else STUDENT_CHANGES
            limit, who = STUDENT_PAGES if request.method == "GET" else changes, g.member.id
        else:
            return
        if counter.add((limit, who)) > limit:
            abort(429)
