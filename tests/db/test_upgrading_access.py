"""What an upgrade from 0.1.0 makes of its people and gradebook columns."""

from datetime import UTC, datetime

import pytest
from alembic import command
from sqlalchemy import MetaData, select

from lti_grader.db.database import Database
from lti_grader.db.migrate import alembic_config, migrate
from lti_grader.db.tables.courses import Member
from lti_grader.db.tables.gradebook import GradeColumn
from lti_grader.db.tables.grants import Grant

DUE = datetime(2026, 6, 30, tzinfo=UTC)
FILLERS = {int: 1, float: 1.0, str: "", bool: False, datetime: DUE}
OLD_ROWS = {
    "platforms": [{"product": "moodle"}],
    "courses": [
        {"context_id": "1"},
        {"context_id": "2"},
        {"context_id": "3", "memberships_url": "https://lms"},
    ],
    "cohorts": [{"course_id": 1}, {"course_id": 2}, {"course_id": 3}],
    "members": [
        {"key": "unconfirmed", "role": "teacher"},
        {"key": "promoted", "role": "teacher", "role_fixed": True},
        {"key": "lone", "role": "teacher", "cohort_id": 2},
        {"key": "listed", "role": "teacher", "cohort_id": 3},
        {"key": "listed too", "role": "teacher", "cohort_id": 3},
        {"key": "in a group", "role": "student", "lms_section": "Group 12"},
        {
            "key": "in a section",
            "role": "student",
            "lms_section": "Group B",
            "id_number": "$Person.sourcedId",
        },
    ],
    "grants": [{"role": "teacher"}],
    "assignments": [{"key": "linked"}, {"key": "unlinked"}],
    "links": [{"assignment_id": 1, "followed_due_at": DUE}],
    "grade_columns": [
        {"key": "linked", "assignment_id": 1, "url": "https://lms/1"},
        {"key": "unlinked", "assignment_id": 2, "url": "https://lms/2"},
    ],
}


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory):
    database = Database(f"sqlite:///{tmp_path_factory.mktemp('old')}/old.sqlite")
    with database.writer.begin() as connection:
        command.upgrade(alembic_config(connection), "0001")
        old = MetaData()
        old.reflect(connection)
        for name, rows in OLD_ROWS.items():
            required = [one for one in old.tables[name].c if not one.nullable and one.name != "id"]
            filled = {one.name: FILLERS.get(one.type.python_type, {}) for one in required}
            for row in rows:
                connection.execute(old.tables[name].insert().values(filled | row))
    migrate(database)
    with database.read() as db:
        yield db
    database.engine.dispose()


def test_only_teachers_whom_nothing_confirmed_become_assistants(upgraded):
    assert upgraded.scalars(select(Member.key).filter_by(role="assistant")).all() == ["unconfirmed"]
    assert upgraded.scalars(select(Grant.role)).all() == ["assistant"]


def test_students_keep_their_groups_and_lose_an_id_that_was_a_variables_name(upgraded):
    students = select(Member.lms_groups, Member.id_number).filter_by(role="student").order_by(Member.id)
    assert upgraded.execute(students).all() == [(["12"], None), (["Group B"], None)]


def test_a_column_keeps_its_activitys_due_date_and_one_with_no_activity_is_the_tools(upgraded):
    columns = select(GradeColumn.due_at, GradeColumn.standalone).order_by(GradeColumn.id)
    assert upgraded.execute(columns).all() == [(DUE, False), (None, True)]
