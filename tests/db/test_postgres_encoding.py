import pytest

from lti_grader.config import Settings
from lti_grader.db.tables.courses import Course
from lti_grader.services.site import open_site
from tests.support.classroom import Classroom


@pytest.mark.postgres
def test_a_server_without_an_encoding_keeps_text_whole(postgres, tmp_path):
    site = open_site(Settings(data=tmp_path, database_url=postgres.create_database("SQL_ASCII")))
    assert Classroom(site, title="Programación").rows(Course)[0].title == "Programación"
