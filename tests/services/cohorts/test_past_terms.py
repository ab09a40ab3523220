import csv
import gzip
import re
from datetime import UTC, datetime
from io import BytesIO
from zipfile import ZipFile

import pytest
from alembic import command
from sqlalchemy import MetaData, select, update

from lti_grader.db.database import Database
from lti_grader.db.migrate import alembic_config, migrate
from lti_grader.db.tables.courses import Cohort, Member, RosterExclusion
from lti_grader.marking.criteria import Case
from tests.support.forms import form_in
from tests.support.marking import text_of
from tests.support.site import on_each_database


def start_new_term(classroom, teacher, name):
    (ending,) = classroom.rows(Cohort, course_id=classroom.course.id, archived_at=None)
    form = {"ending": ending.id, "name": name, "first_day": "2027-09-01"}
    return teacher.post(f"{classroom.url}/term/new", data=form)


@pytest.fixture
def last_term(classroom, lab, visit):
    """Ada has 8 of 10 for her homework and 6.5 in the exam, in a term that has ended."""
    term = lab(cases=[Case(name="one", stdout="1")], assignment={"title": "Loops"})
    term.student, term.teacher = classroom.member(name="Ada"), visit(classroom.teacher)
    term.attempt_id = term.hand_in(term.student, "print('her work')\n", tests=0.8).rpartition("/")[2]
    classroom.exam("Final", {term.student: 6.5})
    assert start_new_term(classroom, term.teacher, "Spring").status_code == 303
    term.page = f"{classroom.url}/term/{classroom.cohort.id}"
    term.pages = [
        f"{classroom.url}/students/{term.student.id}",
        f"{classroom.url}/assignments/{term.assignment.id}",
        f"{classroom.url}/assignments/{term.assignment.id}?exercise={term.exercise.id}",
        f"{classroom.url}/assignments/{term.assignment.id}/students/{term.student.id}",
        f"{classroom.url}/students/{term.student.id}/work/{term.attempt_id}",
        f"{classroom.url}/attempts/{term.attempt_id}",
    ]
    return term


def test_last_terms_students_work_and_marks_can_be_read_but_not_changed(classroom, last_term):
    teacher = last_term.teacher
    assert last_term.page in teacher.get(f"{classroom.url}/term").text
    assert "Ada 8.00 6.50" in text_of(teacher.get(last_term.page))
    for url in last_term.pages:
        page = teacher.get(url)
        assert "This page is from an earlier term" in page.text, url
        posts = set(re.findall(r'method="post"(?: action="([^"]*)")?', page.text))
        assert posts <= {f"{last_term.pages[1]}/work"} or "<fieldset disabled>" in page.text, url
    assert "her work" in page.text
    assert teacher.post(f"{last_term.pages[3]}/override", data={"points": 1}).status_code == 404


def test_last_terms_marks_and_work_can_be_exported(classroom, last_term):
    header, row = csv.reader(last_term.teacher.get(f"{last_term.page}?export=marks").text.splitlines())
    assert (header[-2:], row[0]) == (["Loops (out of 10)", "Final (out of 10)"], "Ada")
    assert list(map(float, row[-2:])) == [8, 6.5]
    download = last_term.teacher.post(f"{classroom.url}/imports/export", data={"cohort": classroom.cohort.id})
    archive = ZipFile(BytesIO(download.data))
    (work,) = (name for name in archive.namelist() if name.endswith(".jsonl.gz"))
    assert b"her work" in gzip.decompress(archive.read(work))


def test_last_terms_work_can_be_downloaded_with_that_of_those_who_left(last_term, site):
    with site.database.write() as db:
        db.execute(update(Member).filter_by(id=last_term.student.id).values(left_at=datetime.now(UTC)))
    with form_in(last_term.teacher, last_term.pages[1], "Download the work").send() as reply:
        assert b"her work" in ZipFile(BytesIO(reply.data)).read("Ada/1/attempt-1/main.py")


@pytest.mark.parametrize("role", ["student", "assistant"])
def test_only_teachers_read_last_term(classroom, last_term, visit, role):
    (this_term,) = classroom.rows(Cohort, archived_at=None)
    visitor = visit(classroom.member(last_term.student.key, cohort_id=this_term.id, role=role))
    assert {visitor.get(url).status_code for url in [last_term.page, *last_term.pages]} <= {403, 404}
    assert visitor.post(f"{last_term.pages[1]}/work").status_code in (403, 404)


def test_two_terms_cannot_share_a_name(classroom, visit):
    teacher = visit(classroom.teacher)
    start_new_term(classroom, teacher, "2027")
    assert "Another term is called “2027”" in text_of(start_new_term(classroom, teacher, " 2027 "))
    start_new_term(classroom, teacher, "")
    first, second, _ = sorted(classroom.rows(Cohort), key=lambda cohort: cohort.id)
    assert (first.name, second.name) == ("2027", "2027 (2)")
    assert teacher.post(f"{classroom.url}/term/{first.id}", data={"name": "Spring"}).status_code == 303
    assert teacher.post(f"{classroom.url}/term/{second.id}", data={"name": "SPRING"}).status_code == 400


def test_a_new_term_does_not_refill_with_the_old_class(in_moodle):
    repeating, returning = in_moodle.enrol(), in_moodle.student
    teacher = in_moodle.launch(in_moodle.teacher)
    in_moodle.sync_roster()
    teacher.get(in_moodle.url("/term"))
    teacher.submit("/new")
    newcomer = in_moodle.enrol()

    def students():
        in_moodle.sync_roster()
        return {
            one.user_id for one in in_moodle.rows(Member, cohort_id=in_moodle.cohort().id, role="student")
        }

    assert students() == {newcomer.id}
    assert "2 students on the LMS" in teacher.get(in_moodle.url("/term")).text
    in_moodle.launch(repeating)
    assert students() == {newcomer.id, repeating.id}
    in_moodle.lms.reset_course(in_moodle.course)
    assert returning.id not in students()
    assert in_moodle.rows(RosterExclusion) == []


@on_each_database
def test_upgrading_gives_each_past_term_a_name_of_its_own(database_url, tmp_path):
    database = Database(database_url or f"sqlite:///{tmp_path}/old.sqlite")
    ended = datetime(2026, 6, 30, tzinfo=UTC)
    fillers = {int: 1, str: "", bool: False, datetime: ended}
    with database.writer.begin() as connection:
        command.upgrade(alembic_config(connection), "0001")
        old = MetaData()
        old.reflect(connection)
        for name in ("platforms", "courses"):
            table = old.tables[name]
            filled = {one.name: fillers.get(one.type.python_type, {}) for one in table.c if not one.nullable}
            connection.execute(table.insert().values(filled))
        names = ["2026", "2026", "2026 (2)", "", "Spring"]
        connection.execute(
            old.tables["cohorts"].insert(),
            [{"course_id": 1, "name": name, "archived_at": ended} for name in names],
        )
    migrate(database)
    with database.read() as db:
        renamed = db.scalars(select(Cohort.name).order_by(Cohort.id)).all()
    database.engine.dispose()
    assert renamed == ["2026", "2026 (3)", "2026 (2)", "2026 (4)", "Spring"]
