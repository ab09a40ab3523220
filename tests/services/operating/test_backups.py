import threading

import pytest
from click.testing import CliRunner
from sqlalchemy import select

from lti_grader.cli import cli
from lti_grader.config import Settings
from lti_grader.db.tables import Base
from lti_grader.db.tables.attempts import Attempt, File
from lti_grader.services.site import open_site
from tests.support.classroom import Classroom
from tests.support.site import on_each_database


def command(settings, *arguments):
    return CliRunner().invoke(cli, list(map(str, arguments)), env=settings.environment())


def all_rows(site):
    with site.database.read() as db:
        tables = Base.metadata.tables.items()
        return {name: db.execute(select(table).order_by(*table.primary_key)).all() for name, table in tables}


@pytest.fixture
def backup(site, classroom, tmp_path):
    student = classroom.member(name="Ñandú")
    classroom.hand_in(student, classroom.assignment().exercises[0], "print('\0é')")
    classroom.exam("final", {student: 7.25})
    assert command(site.settings, "backup", tmp_path / "backup.sqlite").exit_code == 0
    return tmp_path / "backup.sqlite"


@on_each_database
@pytest.mark.parametrize("onto", ["sqlite", pytest.param("postgres", marks=pytest.mark.postgres)])
def test_a_backup_restores_whole_onto_either_database(site, backup, tmp_path, request, onto):
    url = request.getfixturevalue("postgres").create_database() if onto == "postgres" else None
    settings = Settings(data=tmp_path / "restored", database_url=url, secret=site.secret)
    assert command(settings, "restore", backup).exit_code == 0
    restored = open_site(settings)
    assert all_rows(restored) == all_rows(site)
    assert Classroom(restored).course.id == 2


@on_each_database
def test_a_backup_taken_during_uploads_is_consistent(site, classroom, tmp_path):
    student, exercise, stop = classroom.member(), classroom.assignment().exercises[0], threading.Event()
    classroom.hand_in(student, exercise)

    def upload():
        while not stop.is_set():
            classroom.hand_in(student, exercise)

    uploads = threading.Thread(target=upload)
    uploads.start()
    taken = command(site.settings, "backup", tmp_path / "busy.sqlite")
    stop.set()
    uploads.join()
    assert taken.exit_code == 0
    url = f"sqlite:///{tmp_path / 'busy.sqlite'}"
    rows = all_rows(open_site(Settings(data=tmp_path / "copy", database_url=url, secret=site.secret)))
    assert len(rows[Attempt.__tablename__]) == len(rows[File.__tablename__]) > 0


def test_nothing_is_overwritten_unasked(site, classroom, backup):
    classroom.member("newer")
    before = all_rows(site)
    assert "exists already" in command(site.settings, "backup", backup).output
    assert "--replace" in command(site.settings, "restore", backup).output
    assert all_rows(site) == before
    assert command(site.settings, "restore", backup, "--replace").exit_code == 0
    assert "newer" not in repr(all_rows(site))


def test_a_lost_secret_loses_no_work(site, backup, tmp_path):
    settings = Settings(data=tmp_path / "elsewhere")
    assert "another secret" in command(settings, "restore", backup).output
    assert command(settings, "restore", backup, "--new-secret").exit_code == 0
    assert all_rows(open_site(settings))["files"] == all_rows(site)["files"]


def test_the_secret_can_be_replaced_in_place(site, classroom):
    settings = Settings(data=site.settings.data, secret="n" * 40)
    assert command(settings, "replace-secret", "--yes").exit_code == 0
    assert command(settings, "replace-secret", "--yes").exit_code == 1
    assert all_rows(open_site(settings))["courses"] == all_rows(site)["courses"]


@pytest.mark.parametrize("content", [b"", b"student,exam\n" * 200])
def test_another_kind_of_file_is_refused(site, tmp_path, content):
    (tmp_path / "other").write_bytes(content)
    assert "is not a backup" in command(site.settings, "restore", tmp_path / "other").output


def test_backing_up_from_the_wrong_folder_is_an_error(tmp_path):
    result = command(Settings(data=tmp_path / "missing"), "backup", tmp_path / "backup.sqlite")
    assert (result.exit_code, "no installation" in result.output) == (1, True)
