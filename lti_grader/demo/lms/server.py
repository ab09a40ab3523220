"""Serves a practice LMS on loopback, from threads of this process."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from email.utils import format_datetime
from typing import Any

from flask import Flask, Response, request
from werkzeug.serving import WSGIRequestHandler, make_server

from lti_grader.config import TEMPLATES
from lti_grader.demo.lms import api, pages, protocol, services
from lti_grader.demo.lms.platform import PracticeLMS
from lti_grader.demo.lms.records import Exchange

HOST = "127.0.0.1"


@contextmanager
def running(flavour: str = "moodle", port: int = 0) -> Iterator[PracticeLMS]:
    """A new, empty LMS with ``moodle`` or ``canvas`` rules, by default on a free port."""
    app = Flask(__name__, template_folder=TEMPLATES, static_folder=None)
    for area in (api, pages, protocol, services):
        app.register_blueprint(area.blueprint)
    app.register_blueprint(services.blueprint, name="canvas", url_prefix="/api/lti/courses/<int:number>")

    @app.after_request
    def record(response: Response) -> Response:
        lms.exchanges.append(Exchange(request.method, request.path, response.status_code))
        if lms.faults.sends_no_referrer:
            response.headers["Referrer-Policy"] = "no-referrer"
        return response

    class Handler(WSGIRequestHandler):
        def date_time_string(self, timestamp: float | None = None) -> str:
            return format_datetime(lms.now(), usegmt=True)

        def log(self, *args: Any) -> None:
            """Requests are kept in ``lms.exchanges`` instead."""

    server = make_server(HOST, port, app, threaded=True, request_handler=Handler)
    lms = app.extensions["practice_lms"] = PracticeLMS(f"http://{HOST}:{server.port}", flavour)
    thread = threading.Thread(target=server.serve_forever, args=[0.02], name="practice-lms", daemon=True)
    thread.start()
    try:
        yield lms
    finally:
        server.shutdown()
        thread.join()
