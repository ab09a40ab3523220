"""A form that is sent twice acts once, and leads to the same page both times.

Each drawing of a form carries a random token. The same token with other values, as after going back to
correct something, is a new request.
"""

import hashlib
import secrets

from flask import Flask, flash, g, redirect, request, session
from flask_babel import gettext as _
from werkzeug import Response

from lti_grader.services import sent_forms

TOKEN = "form_token"


def init_app(app: Flask) -> None:
    app.jinja_env.globals[TOKEN] = lambda: secrets.token_urlsafe(12)
    app.before_request(_answer_a_repeat)
    app.after_request(_record)


def _answer_a_repeat() -> Response | None:
    if "member" not in g or TOKEN not in request.form:
        return None
    g.form_digest = _digest()
    return _as_before(g.pop("form_digest")) if sent_forms.destination(g.db, g.form_digest) else None


def _record(response: Response) -> Response:
    """Runs before the commit, so of two copies that arrive together only one is stored."""
    # A view that has acted redirects. Previews, refusals and downloads may be asked for again.
    if "form_digest" not in g or not response.location:
        return response
    if sent_forms.record(g.db, g.form_digest, response.location):
        return response
    g.db.rollback()
    session.pop("_flashes", None)
    return _as_before(g.form_digest)


def _as_before(digest: str) -> Response:
    flash(_("This form had been sent already, and was acted on only once."), "info")
    return redirect(str(sent_forms.destination(g.db, digest)), 303)


def _digest() -> str:
    files = []
    for field, file in request.files.items(multi=True):
        files.append((field, file.filename, hashlib.sha256(file.read()).hexdigest()))
        file.seek(0)
    fields = sorted((name, values) for name, values in request.form.lists() if name != "csrf_token")
    sent = (g.member.id, request.full_path, fields, files)
    return hashlib.sha256(repr(sent).encode()).hexdigest()
