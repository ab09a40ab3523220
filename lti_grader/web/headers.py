"""Security headers: pages load nothing foreign, and only registered platforms may frame them."""

from flask import Flask, Response, g, request
from sqlalchemy.exc import SQLAlchemyError

from lti_grader.services.platforms import framing
from lti_grader.web.context import current_site

_POLICY = "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'"


def _ancestors() -> list[str]:
    if "course" in g:
        return framing.origins_of(g.course.platform)
    try:
        with current_site().database.read() as db:
            return framing.all_origins(db)
    except SQLAlchemyError:
        return []


def _secure(response: Response) -> Response:
    headers = response.headers
    headers["X-Content-Type-Options"] = "nosniff"
    headers["Referrer-Policy"] = "same-origin"
    if current_site().settings.url.startswith("https:"):
        headers["Strict-Transport-Security"] = "max-age=31536000"
    if str(request.endpoint).endswith("static"):
        return response
    headers.setdefault("Cache-Control", "no-store")
    policy = headers.get("Content-Security-Policy", _POLICY)
    is_page = response.mimetype == "text/html" and not response.location
    if is_page and "frame-ancestors" not in policy:
        policy = f"{policy}; frame-ancestors 'self' {' '.join(_ancestors())}".rstrip()
    headers["Content-Security-Policy"] = policy
    return response


def init_app(app: Flask) -> None:
    app.after_request(_secure)
