import csv
import json
from datetime import UTC, datetime, timedelta
from io import BytesIO
from zipfile import ZipFile

import pytest
from sqlalchemy import select

from lti_grader.db import outbox
from lti_grader.db.base import now
from lti_grader.db.tables import Base
from lti_grader.db.tables.attempts import Attempt, Credit
from lti_grader.db.tables.courses import Cohort, Member, RosterExclusion
from lti_grader.db.tables.exams import ExamMark
from lti_grader.db.tables.grants import InterruptedFile, Interruption
from lti_grader.db.tables.imports import ApiConnection, Import, ImportFile, ImportState
from lti_grader.db.tables.regrades import RegradeResult
from lti_grader.jobs.runner import run_owed
from lti_grader.messages import msg
from lti_grader.services import audit, changes
from lti_grader.services.privacy.erasure import ENFORCE_RETENTION, enforce_retention
from tests.support.connection import words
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
    classroom.add(RegradeResult(attempt_id=shared.id, draft_digest="", report={"stdin": "hidden case"}))
    unsent = InterruptedFile(field="files", name="late.py", content=b"asking, unsent")
    classroom.add(Interruption(member_id=asking.id, browser="hidden session", path="/", files=[unsent]))
    for state in (ImportState.DRAFT, ImportState.CONFIRMED):
        sheet = ImportFile(name="marks.csv", data=b"asking-student,7")
        classroom.add(Import(cohort_id=classroom.cohort.id, kind="marks", state=state, files=[sheet]))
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
    assert b"asking, unsent" in contents
    assert b"other" not in contents
    assert b"hidden" not in contents
    assert not any(".." in name for name in archive.namelist())


@on_each_database
def test_erasing_leaves_no_trace_but_keeps_a_partners_work(site, classroom, visit, pair):
    teacher = visit(classroom.teacher)
    teacher.post(f"{classroom.url}/privacy/students/{pair[0].id}/export")
    assert teacher.post(f"{classroom.url}/privacy/students/{pair[0].id}/erase").status_code == 302
    assert "asking" not in everything_stored(site)
    assert len(classroom.rows(Attempt)) == 2
    assert [mark.low for mark in classroom.rows(ExamMark)] == [3.75]


def test_the_trail_shows_an_export_and_an_erasure_by_a_reference_with_no_name(classroom, visit, pair):
    teacher, reference = visit(classroom.teacher), f"S{pair[0].id}"
    assert f"<td>{reference}</td>" in teacher.get(f"{classroom.url}/privacy/").text
    teacher.post(f"{classroom.url}/privacy/students/{pair[0].id}/export")
    teacher.post(f"{classroom.url}/privacy/students/{pair[0].id}/erase")
    trail = teacher.get(f"{classroom.url}/privacy/audit?export=audit").text
    assert f"teacher,Exported a student's data,Erased student {reference}," in trail
    assert f"teacher,Erased a student,Erased student {reference}," in trail
    assert "asking" not in trail


def test_the_roster_does_not_bring_back_an_erased_student_and_the_teacher_is_told_what_does(in_moodle):
    teacher = in_moodle.launch(in_moodle.teacher)
    in_moodle.sync_roster()
    erased = in_moodle.member(in_moodle.student)
    told = words(teacher.get(in_moodle.url(f"/privacy/students/{erased.id}/erase")))
    assert "What would bring them back Their opening one of this tool's activities" in told
    teacher.submit("/erase").raise_for_status()
    in_moodle.sync_roster()
    assert in_moodle.member(in_moodle.student) is None
    assert erased.name not in everything_stored(in_moodle.site)

    in_moodle.launch(in_moodle.student)
    in_moodle.sync_roster()
    assert in_moodle.member(in_moodle.student).left_at is None
    assert in_moodle.rows(RosterExclusion) == []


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


def test_an_erased_terms_changes_are_not_put_down_to_the_tool(site, classroom, visit):
    classroom.configure(retention_days=30)
    past = classroom.add(Cohort(course_id=classroom.course.id, archived_at=now() - timedelta(40)))
    for key in ("teacher", "retired"):
        actor = classroom.member(key, cohort_id=past.id, role="teacher")
        with site.database.write() as db:
            audit.record(db, classroom.course.id, actor, msg("Started a new term"))
    enforce_retention(site, 0, lambda done, total: None)
    export = visit(classroom.teacher).get(f"{classroom.url}/privacy/audit?export=audit").text
    assert "teacher,Started a new term" in export
    assert "Former staff,Started a new term" in export


def test_a_past_terms_api_token_goes_even_if_nothing_was_ever_pulled(site, classroom):
    past = classroom.add(Cohort(course_id=classroom.course.id, archived_at=now()))
    for cohort in (past, classroom.cohort):
        classroom.add(
            ApiConnection(cohort_id=cohort.id, product="", url="", lms_course_id="", encrypted_token=b"")
        )
    enforce_retention(site, 0, lambda done, total: None)
    assert [link.cohort_id for link in classroom.rows(ApiConnection)] == [classroom.cohort.id]


def test_the_trail_says_who_changed_a_setting_and_from_what(classroom, visit):
    classroom.configure(pass_share=0.6)
    student = classroom.member()
    with classroom.site.database.write() as db:
        audit.record(
            db,
            classroom.course.id,
            None,
            msg("A mark changed"),
            member_id=student.id,
            before=0.875,
            after=1.0,
        )
        audit.record(
            db, classroom.course.id, None, msg("In %(column)s", column="A"), member_id=student.id, after=7.5
        )
    export = visit(classroom.teacher).get(f"{classroom.url}/privacy/audit?export=audit").text
    assert f"In A,{student.name},7.5" in export
    assert 'teacher,"Changed the setting “Pass mark, as a share of the scale”",,0.5 → 0.6' in export
    assert "87.5% → 100%" in export


DUE = datetime(2027, 3, 1, 23, 59, tzinfo=UTC)


@pytest.mark.parametrize(
    ("detail", "shown"),
    [
        ({"due_at": (None, DUE)}, "Due: none → 1 Mar 2027, 23:59"),
        ({"due_at": ["None", str(DUE)]}, "Due: none → 1 Mar 2027, 23:59"),
        ({"policy": ["{}", "{'version': 1, 'counted': 'last'}"]}, "Attempt that counts: The best → The last"),
        ({"sections": ["{}", "{'A': Dates(opens_at=None)}"]}, "Dates by section: changed"),
        (
            {"sections": ({}, {"A": {"opens_at": None, "due_at": DUE}})},
            "Dates by section: none → A (Due (1 Mar 2027, 23:59))",
        ),
        ({"before": ["view_class", "mark"], "after": []}, "See the class and Mark → none"),
        ({"before": {}, "after": {"final": 1.0}}, "none → final (1)"),
        ({"fields": ["cases", "limits"], "exercise": "1"}, "Changed: Tests and Limits"),
        ({"title": ["mark", "[1]"], "attempt": 17}, "Title: “mark” → “[1]”"),
        ({"after": msg("Tests")}, "Tests"),
    ],
)
def test_the_trail_puts_details_in_words(classroom, visit, detail, shown):
    with classroom.site.database.write() as db:
        audit.record(db, classroom.course.id, None, msg("Changed"), **detail)
    export = visit(classroom.teacher).get(f"{classroom.url}/privacy/audit?export=audit").text
    assert list(csv.reader(export.splitlines()))[1][-1] == shown


def owners_of(table):
    """The tables whose rows take this one's along."""
    parents = [key.column.table for key in table.foreign_keys if key.ondelete == "CASCADE"]
    return {table.name}.union(*map(owners_of, parents))


def test_every_table_goes_with_its_term_or_is_known_to_outlive_it():
    outliving = {name for name, table in Base.metadata.tables.items() if "cohorts" not in owners_of(table)}
    assert outliving == {
        *("installation", "outbox", "signing_keys", "invitations", "logins", "sent_forms"),
        *("platforms", "deployments", "delivery_pauses"),
        *("courses", "links", "deleted_assignments", "models", "roster_exclusions"),
    }


def test_every_row_that_points_to_a_member_is_exported_and_erased_with_them_unless_they_only_wrote_it():
    keys = [key for table in Base.metadata.tables.values() for key in table.foreign_keys]
    assert {
        str(key.parent) for key in keys if key.column.table.name == "members" and key.ondelete != "CASCADE"
    } == {
        *("attempts.uploaded_by_id", "audit_trail.actor_id", "follow_ups.author_id"),
        *("releases.released_by_id", "review_requests.answered_by_id", "reviews.reviewer_id"),
        *("allocations.marker_id", "similar_pairs.dismissed_by_id"),
    }
