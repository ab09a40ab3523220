"""The app factory."""

from flask import Flask
from flask_wtf import CSRFProtect
from werkzeug.middleware.proxy_fix import ProxyFix
from werkzeug.routing import IntegerConverter, Map
from werkzeug.utils import find_modules, import_string

from lti_grader.config import TEMPLATES
from lti_grader.services.site import Site
from lti_grader.web import (
    access,
    context,
    cookies,
    errors,
    exam_access,
    frames,
    headers,
    i18n,
    mark_changes,
    navigation,
    rate_limits,
    rendering,
    request_log,
    resending,
    tables,
)

MAX_REQUEST_BYTES = 64 * 2**20

csrf = CSRFProtect()


class RowId(IntegerConverter):
    """A number that fits an id column, so that a larger one is a 404."""

    def __init__(self, url_map: Map) -> None:
        super().__init__(url_map, max=2**31 - 1)


def create_app(site: Site) -> Flask:
    app = Flask("lti_grader.web", template_folder=TEMPLATES)
    https = site.settings.url.startswith("https:")
    app.config.update(
        SECRET_KEY=site.key_for("cookie"),
        WTF_CSRF_TIME_LIMIT=None,
        WTF_CSRF_SSL_STRICT=False,
        MAX_CONTENT_LENGTH=MAX_REQUEST_BYTES,
        MAX_FORM_MEMORY_SIZE=4 * 2**20,
        MAX_FORM_PARTS=20_000,
    )
    app.url_map.converters["int"] = RowId
    if https:
        # We never speak TLS ourselves, so a proxy stands in front and knows the visitor's address.
        app.wsgi_app = ProxyFix(app.wsgi_app, x_for=site.settings.proxies)  # type: ignore[method-assign]
    cookies.init_app(app, https=https)
    request_log.init_app(app)
    headers.init_app(app)
    frames.init_app(app)
    context.init_app(app, site)
    access.init_app(app)
    rate_limits.init_app(app)
    csrf.init_app(app)
    exam_access.init_app(app)
    for part in (errors, i18n, rendering, navigation, tables, resending, mark_changes):
        part.init_app(app)
    for name in find_modules("lti_grader.web.views"):
        app.register_blueprint(import_string(name).blueprint)
    return app
