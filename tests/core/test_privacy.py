import json
from datetime import timedelta
from io import BytesIO
from zipfile import ZipFile

import pytest
from sqlalchemy import select

from lti_grader.db import outbox
from lti_grader.db.base import now
from lti_grader.db.tables import Base
from lti_grader.db.tables.attempts import Attempt, Credit
from lti_grader.db.tables.courses import Cohort, Member
from lti_grader.db.tables.exams import ExamMark
from lti_grader.jobs.runner import run_owed
from lti_grader.services import changes
from lti_grader.services.privacy.erasure import ENFORCE_RETENTION
from tests.support.site import on_each_database


@pytest.fixture
def pair(classroom):
    asking, other = classroom.member("asking-student"), classroom.member("other-student")
    exercise = classroom.assignment().exercises[0]
    classroom.hand_in(asking, exercise, "print('asking work')\n", name="../../año.py")
    classroom.hand_in(other, exercise, "print('other work')\n")
    shared = classroom.hand_in(asking, exercise, "print('joint work')\n")
    classroom.add(Credit(member_id=other.id, attempt_id=shared.id))
    classroom.exam("final", {asking: 7.25, other: 3.75})
    run_owed(classroom.site, changes.MEASURE)
    return asking, other


def everything_stored(site):
    with site.database.read() as db:
        return repr([db.execute(select(table)).all() for table in Base.metadata.tables.values()])


@on_each_database
def test_an_export_holds_the_students_data_and_nobody_elses(classroom, visit, pair):
    reply = visit(classroom.teacher).post(f"{classroom.url}/privacy/students/{pair[0].id}/export")
    archive = ZipFile(BytesIO(reply.data))
    contents = b"".join(map(archive.read, archive.namelist()))
    data = json.loads(archive.read("data.json"))
    assert [mark["low"] for mark in data["exam_marks"]] == [7.25]
    assert [metrics["sloc"] for metrics in data["measurements"].values()] == [1, 1]
    assert b"asking work" in contents
    assert b"joint work" in contents
    assert b"other" not in contents
    assert not any(".." in name for name in archive.namelist())


@on_each_database
def test_erasing_leaves_no_trace_but_keeps_a_partners_work(site, classroom, visit, pair):
    teacher = visit(classroom.teacher)
    teacher.post(f"{classroom.url}/privacy/students/{pair[0].id}/export")
    assert teacher.post(f"{classroom.url}/privacy/students/{pair[0].id}/erase").status_code == 302
    assert "asking" not in everything_stored(site)
    assert len(classroom.rows(Attempt)) == 2
    assert [mark.low for mark in classroom.rows(ExamMark)] == [3.75]
    assert "Erased a student" in teacher.get(f"{classroom.url}/privacy/audit").text


def test_a_repeating_student_is_erased_from_every_term(classroom, visit):
    past = classroom.add(Cohort(course_id=classroom.course.id, name="2025", archived_at=now()))
    classroom.member("repeating", cohort_id=past.id)
    student = classroom.member("repeating")
    visit(classroom.teacher).post(f"{classroom.url}/privacy/students/{student.id}/erase")
    assert classroom.rows(Member, key="repeating") == []


@on_each_database
def test_retention_erases_only_terms_past_it(site, classroom, visit):
    for name, age in (("old", 400), ("recent", 100)):
        term = Cohort(course_id=classroom.course.id, name=name, archived_at=now() - timedelta(age))
        classroom.member(name, cohort_id=classroom.add(term).id)

    def enforce():
        with site.database.write() as db:
            outbox.owe(db, ENFORCE_RETENTION, 0)
        run_owed(site, ENFORCE_RETENTION)
        return {member.key for member in classroom.rows(Member)}

    assert enforce() == {"teacher", "old", "recent"}
    visit(classroom.teacher).post(f"{classroom.url}/privacy/", data={"retention_days": "365"})
    assert enforce() == {"teacher", "recent"}


def test_the_trail_says_who_changed_a_setting_and_from_what(classroom, visit):
    classroom.configure(pass_share=0.6)
    export = visit(classroom.teacher).get(f"{classroom.url}/privacy/audit?export=audit").text
    assert "teacher,Changed the setting pass_share,,0.5 → 0.6" in export
