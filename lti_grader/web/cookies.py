"""The cookie that names a browser."""

from flask import Flask, Request, Response
from flask.sessions import SecureCookieSession, SecureCookieSessionInterface, SessionMixin
from itsdangerous import BadSignature

from lti_grader.web import frames

NAME = "lti-grader"


class _PlainCookie(SecureCookieSessionInterface):
    def get_cookie_name(self, app: Flask) -> str:
        return f"{NAME}-plain"

    def get_cookie_secure(self, app: Flask) -> bool:
        return False

    def get_cookie_partitioned(self, app: Flask) -> bool:
        return False

    def get_cookie_samesite(self, app: Flask) -> None:
        return None


class _CookieOrFrame(SecureCookieSessionInterface):
    """A frame that keeps no cookie sends the same signed value in its request. See ``frames``."""

    def open_session(self, app: Flask, request: Request) -> SecureCookieSession | None:
        sent = frames.session_in(request)
        if sent is None:
            return self.open_cookie(app, request)
        signer = self.get_signing_serializer(app)
        assert signer
        try:
            return self.session_class(signer.loads(sent, int(app.permanent_session_lifetime.total_seconds())))
        except BadSignature:
            return self.session_class()

    def save_session(self, app: Flask, session: SessionMixin, response: Response) -> None:
        if not frames.is_cookieless():
            self.save_cookie(app, session, response)

    def open_cookie(self, app: Flask, request: Request) -> SecureCookieSession | None:
        return super().open_session(app, request)

    def save_cookie(self, app: Flask, session: SessionMixin, response: Response) -> None:
        super().save_session(app, session, response)


class _WithPlainTwin(_CookieOrFrame):
    """Chromium and Firefox keep a Secure cookie from ``http://localhost``. Many other clients do not."""

    _twin = _PlainCookie()

    def open_cookie(self, app: Flask, request: Request) -> SecureCookieSession | None:
        return super().open_cookie(app, request) or self._twin.open_session(app, request)

    def save_cookie(self, app: Flask, session: SessionMixin, response: Response) -> None:
        super().save_cookie(app, session, response)
        self._twin.save_session(app, session, response)


def init_app(app: Flask, *, https: bool) -> None:
    """Set up the session cookie. Without https the tool serves on loopback only."""
    app.config.update(
        SESSION_COOKIE_NAME=f"__Host-{NAME}" if https else NAME,
        # Inside the LMS's frame ours is a third-party cookie, which browsers keep only if it is partitioned.
        SESSION_COOKIE_PARTITIONED=True,
        SESSION_COOKIE_SAMESITE="None",
        SESSION_COOKIE_SECURE=True,
    )
    app.session_interface = _CookieOrFrame() if https else _WithPlainTwin()
