"""One log line a request. It names the route and never the address, whose query may hold a token."""

import logging
import time

from flask import Flask, Response, g, request

log = logging.getLogger(__name__)

_ROUTINE = ("static", "health.")


def init_app(app: Flask) -> None:
    @app.before_request
    def start() -> None:
        g.started = time.perf_counter()

    @app.after_request
    def finish(response: Response) -> Response:
        routine = any(part in str(request.endpoint) for part in _ROUTINE)
        fields = {
            "method": request.method,
            "route": request.url_rule and request.url_rule.rule,
            "status": response.status_code,
            "course": g.get("course_id"),
            "ms": round(1000 * (time.perf_counter() - g.started)),
        }
        log.log(logging.DEBUG if routine else logging.INFO, "request", extra=fields)
        return response
