"""The installation, and one transaction per request."""

from collections.abc import Callable
from typing import Any, TypeVar

from flask import Flask, Response, current_app, g, request, session
from sqlalchemy.exc import SQLAlchemyError

from lti_grader.db.base import now
from lti_grader.services.site import Site

View = TypeVar("View", bound=Callable[..., Any])

_READING_METHODS = ("GET", "HEAD", "OPTIONS")


def current_site() -> Site:
    site: Site = current_app.extensions["site"]
    return site.for_course(g.course_id) if g.get("course_id") else site


def shares_course_lock(view: View) -> View:
    """Let a view that writes only one student's rows run beside others. See ``db.locks``."""
    view.__dict__["shares_course_lock"] = True
    return view


def init_app(app: Flask, site: Site) -> None:
    app.extensions["site"] = site

    @app.before_request
    def open_session() -> None:
        if request.method in _READING_METHODS:
            g.db = site.database.read()
        else:
            # Receive the whole body first, so that a slow upload holds no lock.
            request.get_data(parse_form_data=True)
            # Taken before any wait for the database, which must make nobody late.
            g.arrived_at = now()
            view = app.view_functions.get(str(request.endpoint))
            g.db = current_site().database.writing(shared=hasattr(view, "shares_course_lock"))

    @app.after_request
    def commit(response: Response) -> Response:
        """Commit before the reply leaves, so that whatever we acknowledge is stored."""
        if "db" in g and response.status_code < 400 and request.method not in _READING_METHODS:
            try:
                g.db.commit()
            except SQLAlchemyError as error:
                # Flask would skip the error pages here. And what the view announced did not happen.
                session.pop("_flashes", None)
                return app.make_response(app.handle_user_exception(error))
        return response

    @app.teardown_request
    def close_session(_: BaseException | None) -> None:
        if "db" in g:
            g.db.close()
