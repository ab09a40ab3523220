"""Limits on request rates, counted in each web process.

A whole lab shares one address, so those who are signed in are counted one by one.
"""

from flask import Flask, abort, g, request
from limits import RateLimitItemPerMinute
from limits.storage import MemoryStorage
from limits.strategies import FixedWindowRateLimiter

SIGN_INS_PER_ADDRESS = RateLimitItemPerMinute(6000)
STUDENT_CHANGES = RateLimitItemPerMinute(60)
STUDENT_PAGES = RateLimitItemPerMinute(1200)


def init_app(app: Flask) -> None:
    limiter = FixedWindowRateLimiter(MemoryStorage())

    @app.before_request
    def count() -> None:
        if request.path.startswith("/lti/"):
            allowed = limiter.hit(SIGN_INS_PER_ADDRESS, request.remote_addr or "")
        elif "member" in g and "view_class" not in g.rights:
            allowed = limiter.hit(
                STUDENT_PAGES if request.method == "GET" else STUDENT_CHANGES, str(g.member.id)
            )
        else:
            return
        if not allowed:
            abort(429)
