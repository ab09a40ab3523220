"""Pulling from the practice LMS's web services, as Moodle, and from its REST API, as Canvas."""

from datetime import timedelta

import pytest
from click.testing import CliRunner
from sqlalchemy import update

from lti_grader.cli import cli
from lti_grader.db.base import now
from lti_grader.db.tables.assignments import Accommodation, Assignment, SectionDates
from lti_grader.db.tables.attempts import Attachment, Attempt, Credit, File
from lti_grader.db.tables.courses import Cohort, Member
from lti_grader.db.tables.exams import Exam, ExamMark
from lti_grader.db.tables.imports import ApiConnection, Import
from lti_grader.db.tables.operations import Job
from lti_grader.demo.lms import Role
from lti_grader.jobs.runner import run_owed
from lti_grader.services.assignments.grading import marks_of
from tests.support.pulling import HANDED_IN, PROGRAM

on_moodle = pytest.mark.parametrize("any_lms", ["moodle"], indirect=True)
on_canvas = pytest.mark.parametrize("any_lms", ["canvas"], indirect=True)


def work_as_a_pair(linked):
    for user in linked.students:
        linked.hand_in(user).team = 3
        linked.lms.edit_grade(linked.lab, user, 8)
        linked.lms.edit_grade(linked.final, user, 15)


def test_files_and_marks_arrive_once_and_the_next_pull_is_scheduled(linked):
    work_as_a_pair(linked)
    linked.hand_in(linked.enrol())  # Not yet in the tool's class.
    linked.lab.hidden = True
    assert "Last pulled" in linked.pull()
    [attempt], [link] = linked.rows(Attempt), linked.rows(ApiConnection)
    assert (attempt.submitted_at, attempt.known_score) == (HANDED_IN, None)
    assert (len(linked.rows(Credit)), [file.name for file in linked.rows(File)]) == (2, ["a.py"])
    assert [(exam.key, exam.maximum) for exam in linked.rows(Exam)] == [("Final", 20)]
    assert [mark.low for mark in linked.rows(ExamMark)] == [15, 15]
    assert linked.rows(Accommodation) == []
    assert linked.rows(Job, kind="pull")[0].due_at > now()

    linked.lab.hidden = False
    for _ in range(3):
        linked.pull()
    assert [attempt.known_score for attempt in linked.rows(Attempt)] == [0.8]
    assert (len(linked.lms.downloads), len(linked.rows(Import))) == (1, 3)
    assert linked.lms.api_token.encode() not in link.encrypted_token


@on_moodle
def test_a_programs_data_is_pulled_once_and_its_report_never(linked):
    linked.hand_in(files={"a.py": PROGRAM, "data.txt": b"12", "report.pdf": b"%PDF-"})
    linked.pull()
    linked.pull()
    assert ([one.name for one in linked.rows(Attachment)], len(linked.lms.downloads)) == (["data.txt"], 2)


def test_neither_the_tools_own_columns_nor_anonymous_work_are_offered(linked):
    lms, course = linked.lms, linked.course
    linked.link.columns[0].label = "Renamed there"
    lms.add_link(course, "Never opened", maximum=10)
    lms.add_column(course, linked.tool, "Estimate", 10)
    blind = lms.add_column(course, None, "Blind", 10)
    blind.takes_files = blind.anonymous = True
    linked.connect()
    assert [item["title"] for item in linked.rows(ApiConnection)[0].items.values()] == ["Lab", "Final"]


def test_the_command_connects_lists_and_chooses(linked):
    def pull(*options, **given):
        words = ["import", "pull", "--course", str(linked.stored().id), *options]
        return CliRunner().invoke(cli, words, env=linked.site.settings.environment(), **given)

    work_as_a_pair(linked)
    assert "no token yet" in pull().stderr
    listed = pull("--connect", input=f"{linked.lms.api_token}\n")
    assert linked.lms.api_token not in listed.output
    keys = {line.split("\t")[2]: line.split("\t")[0] for line in listed.stdout.strip().splitlines()}
    assert "offers no item" in pull("--exam", "other").stderr
    pull("--homework", keys["Lab"])
    assert "homework\tLab" in pull("--exam", keys["Final"]).stdout
    run_owed(linked.site, "pull")
    assert (len(linked.rows(File)), [mark.low for mark in linked.rows(ExamMark)]) == (1, [15, 15])


def test_a_file_on_another_host_is_not_fetched(linked):
    linked.hand_in()
    linked.lms.files_url = linked.lms.url.replace("127.0.0.1", "localhost")
    assert "has not allowed it to contact" in linked.pull()
    assert (linked.lms.downloads, linked.rows(Attempt)) == ([], [])


@on_canvas
def test_a_file_with_no_verifier_is_fetched_with_the_token_which_its_file_host_never_gets(linked):
    linked.hand_in()
    linked.site.settings.lms_file_hosts = "localhost"
    linked.lms.files_url = linked.lms.url.replace("127.0.0.1", "localhost")
    linked.pull()
    assert linked.lms.downloads == [None]
    with linked.site.database.read() as db:
        assert db.get_one(File, linked.rows(File)[0].id).source == PROGRAM


def test_what_the_lms_sends_in_place_of_a_file_is_not_stored(linked):
    linked.hand_in()
    linked.lms.faults.files_refused = True
    assert "download files" in linked.pull()
    assert linked.rows(File) == []


@pytest.mark.parametrize("uploads", [2, 9])
@on_canvas
def test_files_that_canvas_renamed_get_their_names_back(linked, uploads):
    for _ in range(uploads):
        cell = linked.hand_in(files={"helper.py": b"x = 1\n", "main.py": b"import helper\n"})
    assert "main.py" not in [file.name for file in cell.files]
    linked.pull()
    assert {file.name for file in linked.rows(File)} == {"helper.py", "main.py"}


@on_moodle
def test_a_moodle_extension_or_override_makes_work_on_time(linked):
    extended, overridden = linked.students
    late, suspended = linked.enrol(), linked.enrol()
    linked.course.enrolments[suspended.id].suspended = True
    linked.sync_roster()
    linked.lab.due_at, later = HANDED_IN - timedelta(days=2), HANDED_IN + timedelta(days=1)
    linked.hand_in(extended).extension = later
    linked.lab.own_due_dates[overridden] = later
    for user in (overridden, late, suspended):
        linked.hand_in(user)
    linked.pull()
    with linked.site.database.read() as db:
        found = marks_of(db, db.get_one(Assignment, linked.rows(Assignment, title="Lab")[0].id))
    dates = [found[linked.member(user).id].dates.due_at for user in (extended, overridden, late)]
    assert dates == [later, later, linked.lab.due_at]


@on_moodle
def test_a_moodle_group_is_one_section_under_its_name(linked):
    linked.course.section_names["1"] = "Tuesday"
    early, never, later = (linked.enrol(section="1") for _ in range(3))
    linked.launch(early)
    linked.sync_roster()
    (assignment,) = linked.rows(Assignment)
    linked.classroom().add(SectionDates(assignment_id=assignment.id, section="Group 1", due_at=HANDED_IN))
    linked.pull()
    newcomer = linked.enrol(section="1")
    for user in (early, later, newcomer):
        linked.launch(user)
    assert {linked.member(user).section for user in (early, never, later, newcomer)} == {"Tuesday"}
    assert [(one.section, one.due_at) for one in linked.rows(SectionDates)] == [("Tuesday", HANDED_IN)]


@pytest.mark.slow
@on_moodle
def test_a_moodle_assistant_sees_pulled_students_of_their_group_who_never_launched(linked):
    linked.course.section_names.update({"1": "Monday", "2": "Tuesday"})
    linked.enrol(name="Ana Near", section="1")
    linked.enrol(name="Bo Far", section="2")
    linked.sync_roster()
    linked.pull()
    page = linked.launch(linked.enrol(Role.ASSISTANT, section="1")).get(linked.url("/students")).text
    assert ("Ana Near" in page, "Bo Far" in page) == (True, False)


@on_canvas
def test_a_canvas_section_goes_to_a_student_who_has_none(linked):
    linked.course.section_names["1"] = "Tuesday"
    linked.course.enrolments[linked.student.id].section = "1"
    linked.pull()
    assert [member.user_id for member in linked.rows(Member, section="Tuesday")] == [linked.student.id]


def test_a_wrong_token_is_not_kept_and_a_revoked_one_stops_the_pull(linked):
    assert "does not accept this token" in linked.post("token", token="not-the-token")
    assert not linked.rows(ApiConnection)
    linked.pull()
    linked.lms.api_token = "another"
    assert "Pulling has stopped" in linked.pull()
    linked.post("disconnect")
    assert (linked.rows(ApiConnection), linked.rows(Job, kind="pull")) == ([], [])


@on_moodle
def test_a_teacher_who_may_not_use_rest_is_told_the_capability(linked):
    linked.lms.faults.rest_forbidden = True
    assert "webservice/rest:use" in linked.connect()


def test_an_outage_is_waited_out(linked):
    linked.connect()
    linked.lms.faults.error_share = 1
    assert "The next try is" in linked.pull()


@on_moodle
def test_nothing_is_sent_unless_the_administrator_allows_it(linked):
    linked.browser.get(linked.url("/pull"))
    linked.site.settings.allow_lms_api = False
    linked.lms.exchanges.clear()
    assert "switched off" in linked.browser.submit("token", {"token": linked.lms.api_token}).text
    assert (linked.lms.exchanges, linked.rows(ApiConnection)) == ([], [])


@on_moodle
def test_the_token_goes_when_the_term_ends(linked):
    linked.pull()
    with linked.site.database.write() as db:
        db.execute(update(Cohort).values(archived_at=now()))
        db.execute(update(Job).values(due_at=now()))
    run_owed(linked.site, "pull")
    assert not linked.rows(ApiConnection)
