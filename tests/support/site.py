"""A fresh installation for each test, on a real database."""

import os
import shutil

import pytest

from lti_grader.config import Settings
from lti_grader.services.site import open_site


@pytest.fixture(autouse=True)
def _no_settings_from_outside(monkeypatch):
    for name in Settings.model_fields:
        if f"LTI_GRADER_{name.upper()}" in os.environ:
            monkeypatch.delenv(f"LTI_GRADER_{name.upper()}")


@pytest.fixture(scope="session")
def migrated_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("migrated")
    open_site(Settings(data=folder, database_url=None)).database.engine.dispose()
    return folder


@pytest.fixture
def database_url(request):
    """SQLite, unless the test is marked ``on_each_database``."""
    on_postgres = getattr(request, "param", "sqlite") == "postgres"
    return request.getfixturevalue("postgres_url") if on_postgres else None


on_each_database = pytest.mark.parametrize(
    "database_url", ["sqlite", pytest.param("postgres", marks=pytest.mark.postgres)], indirect=True
)


@pytest.fixture
def settings(tmp_path, migrated_folder, database_url, tool_port):
    data = tmp_path / "data"
    if database_url is None:
        shutil.copytree(migrated_folder, data)
    return Settings(data=data, url=f"http://localhost:{tool_port}", database_url=database_url)


@pytest.fixture
def site(settings):
    site = open_site(settings)
    yield site
    site.database.engine.dispose()
