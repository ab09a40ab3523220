import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import delete, text
from sqlalchemy.exc import IntegrityError

from lti_grader.config import Settings
from lti_grader.db.tables import Base
from lti_grader.db.tables.assignments import Assignment
from lti_grader.db.tables.attempts import File
from lti_grader.db.tables.courses import Cohort, Course
from lti_grader.errors import UserError
from lti_grader.jobs.runner import run_owed
from lti_grader.services import changes
from lti_grader.services.assignments.measurements import measurement_of
from lti_grader.services.site import open_site
from tests.support.site import on_each_database

pytestmark = on_each_database


def test_the_migrations_build_the_schema_that_the_tables_describe(site):
    with site.database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []


@pytest.mark.slow
def test_nodes_that_start_together_migrate_once(tmp_path, database_url):
    settings = Settings(data=tmp_path / "new", database_url=database_url)
    command = [sys.executable, "-c", "from lti_grader.services.site import open_site; open_site()"]
    nodes = [subprocess.Popen(command, env=settings.environment()) for _ in range(3)]
    assert [node.wait() for node in nodes] == [0, 0, 0]


def test_a_later_releases_database_is_refused(site):
    with site.database.write() as db:
        db.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(UserError, match="later release"):
        open_site(site.settings)


def test_a_node_with_another_secret_is_refused(site):
    other = Settings(**{**dict(site.settings), "secret": "x" * 40})
    with pytest.raises(UserError, match="LTI_GRADER_SECRET"):
        open_site(other)


def test_concurrent_updates_are_all_kept(site, classroom):
    assignment = classroom.assignment()

    def add_one(turn):
        with site.database.write(classroom.course.id if turn % 2 else None) as db:
            row = db.get_one(Assignment, assignment.id)
            row.position += 1

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(add_one, range(80)))
    assert classroom.rows(Assignment)[0].position == 80


def test_a_date_keeps_its_moment(classroom):
    due_at = datetime(2026, 3, 29, 23, 30, tzinfo=ZoneInfo("America/Manaus"))
    classroom.assignment(due_at=due_at)
    assert classroom.rows(Assignment)[0].due_at == due_at


def test_a_file_with_nul_is_stored_whole_and_measured(site, classroom):
    source = "print('a\0b'\nx = 1\n"
    classroom.hand_in(classroom.member(), classroom.assignment().exercises[0], source, name="a\0.py")
    run_owed(site, changes.MEASURE)
    with site.database.read() as db:
        file = db.query(File).one()
        assert (file.name, file.text) == ("a.py", source)
        assert not measurement_of(file).parses


def test_a_course_has_one_current_cohort(classroom):
    with pytest.raises(IntegrityError):
        classroom.add(Cohort(course_id=classroom.course.id))


def test_deleting_a_course_takes_its_work_along(site, classroom):
    classroom.hand_in(classroom.member(), classroom.assignment().exercises[0])
    with site.database.write() as db:
        db.execute(delete(Course))
    assert classroom.rows(File) == []
