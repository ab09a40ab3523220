"""What a load balancer and Prometheus ask."""

import hmac

from flask import Blueprint, Response, g, request
from prometheus_client import CONTENT_TYPE_LATEST
from sqlalchemy.exc import SQLAlchemyError

from lti_grader.services.operating import monitoring
from lti_grader.web.context import current_site

blueprint = Blueprint("health", __name__)


def _plain(text: str, status: int = 200) -> Response:
    return Response(f"{text}\n", status, mimetype="text/plain")


@blueprint.get("/healthz")
def alive() -> Response:
    return _plain("ok")


@blueprint.get("/readyz")
def ready() -> Response:
    try:
        monitoring.ping(g.db)
    except SQLAlchemyError:
        return _plain("the database does not answer", 503)
    return _plain("ok")


@blueprint.get("/metrics")
def metrics() -> Response:
    token = current_site().settings.metrics_token
    if token is None:
        return _plain("set LTI_GRADER_METRICS_TOKEN to turn metrics on", 404)
    given = request.headers.get("Authorization", "")
    if not hmac.compare_digest(given.encode(), f"Bearer {token.get_secret_value()}".encode()):
        return _plain("send the metrics token as a bearer token", 401)
    return Response(monitoring.exposition(g.db), content_type=CONTENT_TYPE_LATEST)
