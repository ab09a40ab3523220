"""Sessions in a frame that may keep no cookie.

Each page then holds what the cookie would, and ``static/frame.js`` sends it back as the first field of
a POST. It is never part of an address, so no link, log or Referer gives it away. Views see no difference.
"""

import re
from collections.abc import Iterable
from io import BufferedReader, RawIOBase
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from flask import Flask, Request, Response, current_app, render_template, request, session
from flask.sessions import SecureCookieSessionInterface
from werkzeug.wsgi import LimitedStream, get_content_length

_SESSION = "HTTP_X_FRAME_SESSION"
_NAVIGATING = "lti_grader.frame_navigation"
_FIRST_BYTES = 16_384
# "open" stands for a link that was followed, and "send" for a form.
_FIRST_FIELD = re.compile(
    rb'(?:--\S+\r\nContent-Disposition: form-data; name=")?frame_(open|send)(?:=|"\r\n\r\n)([\w.-]*)'
)


def is_cookieless() -> bool:
    return _SESSION in request.environ


def session_in(sent: Request) -> str | None:
    """The session that a frame's request carries.

    As signed for a cookie. It is empty in a frame's first launch, and None outside such a frame.
    """
    return sent.environ.get(_SESSION)


class _SessionFromBody:
    """Moves the session to its header before Flask starts, which must know the sender of a large upload."""

    def __init__(self, app: WSGIApplication) -> None:
        self._app = app

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        # Another site must not be able to put its visitor into a session of its own choosing.
        from_our_page = environ.get("HTTP_SEC_FETCH_SITE") == "same-origin"
        if from_our_page and environ["REQUEST_METHOD"] == "POST" and (length := get_content_length(environ)):
            stream: RawIOBase = LimitedStream(environ["wsgi.input"], length)
            body = BufferedReader(stream, _FIRST_BYTES)
            environ["wsgi.input"] = body
            if field := _FIRST_FIELD.match(body.peek()):
                environ[_SESSION], environ[_NAVIGATING] = field[2].decode(), True
                environ["CONTENT_LENGTH"] = str(length - len(body.read(field.end())))
                environ["REQUEST_METHOD"] = "GET" if field[1] == b"open" else "POST"
        return self._app(environ, start_response)


def _hand_on(response: Response) -> Response:
    """Put the session into the page. A redirect would drop it, so that becomes a page too."""
    if _NAVIGATING not in request.environ:
        return response
    if destination := response.headers.pop("Location", None):
        response = Response(render_template("launch/onward.html", destination=destination))
    if response.mimetype == "text/html" and "Content-Disposition" not in response.headers:
        signer = SecureCookieSessionInterface().get_signing_serializer(current_app)
        assert signer
        tags = render_template("launch/session.html", signed=signer.dumps(dict(session)))
        # First, so that its listeners are there before any other script submits a form.
        response.set_data(response.get_data().replace(b"<title>", tags.encode() + b"<title>", 1))
    return response


def init_app(app: Flask) -> None:
    app.wsgi_app = _SessionFromBody(app.wsgi_app)  # type: ignore[method-assign]
    app.after_request(_hand_on)
