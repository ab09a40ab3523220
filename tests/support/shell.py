"""The page shell on a bare Flask app, for testing macros and filters without a database."""

from pathlib import Path

import pytest
from flask import Flask
from flask_wtf import CSRFProtect


@pytest.fixture
def shell():
    from lti_grader.web import i18n, navigation, rendering, tables

    app = Flask("lti_grader.web", template_folder=Path(__file__).parents[2] / "templates")
    app.secret_key = "test"
    CSRFProtect(app)
    for module in (i18n, rendering, navigation, tables):
        module.init_app(app)
    return app
