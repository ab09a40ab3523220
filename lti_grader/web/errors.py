"""Error pages. Each says what to do next."""

from flask import Flask, g, render_template, request
from flask.typing import ResponseReturnValue
from flask_wtf.csrf import CSRFError
from sqlalchemy.exc import OperationalError, SQLAlchemyError, TimeoutError
from sqlalchemy.orm.exc import ObjectDeletedError
from werkzeug.exceptions import HTTPException

from lti_grader.errors import NotAllowed, NotFound, UserError
from lti_grader.messages import Message, msg
from lti_grader.web.access import SessionExpired
from lti_grader.web.i18n import translate

_STATUS_BY_ERROR = {SessionExpired: 401, NotAllowed: 403, NotFound: 404}
_ADVICE_BY_STATUS = {
    404: msg("There is no page at this address. Open the activity again from your course."),
    405: msg("This address cannot be opened directly. Open the activity from your course."),
    413: msg("That is larger than we accept, so nothing was stored. Send fewer or smaller files."),
    429: msg("That was too many requests in a short time. Wait a minute and try again."),
    500: msg("Something went wrong on our side, and this request was not stored. Please try again."),
}


def error_page(message: Message, status: int) -> ResponseReturnValue:
    if "db" in g:
        try:
            g.db.rollback()
            if "course" in g:
                g.db.refresh(g.course)
                g.db.refresh(g.member)
        except SQLAlchemyError:
            # The page must do without the course's title and menu.
            for name in ("course", "member", "rights"):
                g.pop(name, None)
    if request.accept_mimetypes.best == "application/json":
        return {"problem": translate(message)}, status
    return render_template("error.html", message=message, status=status), status


def init_app(app: Flask) -> None:
    @app.errorhandler(UserError)
    def bad_input(error: UserError) -> ResponseReturnValue:
        status = next((code for kind, code in _STATUS_BY_ERROR.items() if isinstance(error, kind)), 400)
        return error_page(error.message, status)

    @app.errorhandler(CSRFError)
    def stale_form(_: CSRFError) -> ResponseReturnValue:
        return error_page(
            msg("This form is out of date, so nothing was stored. Reload the page and send it again."), 400
        )

    @app.errorhandler(ObjectDeletedError)
    def deleted_meanwhile(_: ObjectDeletedError) -> ResponseReturnValue:
        return error_page(msg("This was deleted a moment ago, so nothing was stored."), 404)

    @app.errorhandler(OperationalError)
    @app.errorhandler(TimeoutError)
    def database_down(error: Exception) -> ResponseReturnValue:
        app.logger.error("database unavailable", exc_info=error)
        return error_page(
            msg("We cannot reach our storage just now. Nothing was stored: try again in a minute."), 503
        )

    @app.errorhandler(HTTPException)
    def http_error(error: HTTPException) -> ResponseReturnValue:
        status = error.code or 500
        fallback = msg("We could not read that request. Go back, reload the page and try again.")
        return error_page(_ADVICE_BY_STATUS.get(status, fallback), status)
