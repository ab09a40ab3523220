"""The app, in this process or on a real port."""

import socket
import threading
import time

import pytest
from flask import Flask, g
from flask.testing import FlaskClient
from flask_wtf.csrf import generate_csrf
from jinja2 import FileSystemBytecodeCache
from werkzeug.serving import make_server

from lti_grader.db.tables.courses import Member
from lti_grader.jobs.runner import run_owed
from lti_grader.web import access
from lti_grader.web.app import create_app


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition, seconds=90):
    """Poll for a true value and return it. The limit only stops a hang."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.05)
    return value


class Visitor(FlaskClient):
    """A test client that sends its CSRF token, as the pages' forms do."""

    csrf_token = None

    def open(self, *args, **kwargs):
        if self.csrf_token and kwargs.get("method", "GET") != "GET":
            kwargs["headers"] = {"X-CSRFToken": self.csrf_token, **kwargs.get("headers", {})}
            if "json" not in kwargs and isinstance(kwargs.setdefault("data", {}), dict):
                kwargs["data"] = {"csrf_token": self.csrf_token, **kwargs["data"]}
        return super().open(*args, **kwargs)


def visit_as(app, member, *, role=None, locale=None):
    """A client that holds the session which a launch would give this member."""
    site = app.extensions["site"]
    with app.test_request_context() as context, site.database.write() as db:
        access.sign_in(db, db.get_one(Member, member.id), role=role or member.role, locale=locale)
        g.pop("csrf_token", None)
        token, cookie = generate_csrf(), dict(context.session)
    client = Visitor(app, app.response_class, use_cookies=True)
    client.csrf_token = token
    with client.session_transaction() as session:
        session.update(cookie)
    return client


@pytest.fixture(scope="session", autouse=True)
def _templates_compile_once(tmp_path_factory):
    """Each test has an app of its own, and compiling its templates again would take a third of the time."""
    cache = FileSystemBytecodeCache(tmp_path_factory.mktemp("templates"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Flask, "jinja_options", {"bytecode_cache": cache})
        yield


@pytest.fixture
def tool_port():
    return free_port()


@pytest.fixture
def app(site):
    app = create_app(site)
    app.testing = True
    return app


@pytest.fixture
def visit(app):
    return lambda member, **options: visit_as(app, member, **options)


@pytest.fixture
def tool_url(site, tool_port):
    """The app, served over HTTP from a thread."""
    server = make_server("127.0.0.1", tool_port, create_app(site), threaded=True)
    threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
    yield site.settings.url
    server.shutdown()
    server.server_close()


@pytest.fixture
def working(site):
    """Does owed jobs in a thread while the test runs, and fails the test if one breaks."""
    stop, errors = threading.Event(), []

    def work():
        while not stop.wait(0.05):
            try:
                run_owed(site)
            except Exception as error:
                errors.append(error)

    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    yield
    stop.set()
    thread.join()
    if errors:
        raise errors[0]
