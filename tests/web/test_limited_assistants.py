"""An assistant whom the LMS limits to a section or group."""

import pytest
from sqlalchemy import update

from lti_grader.db.tables.assignments import Assignment, Exercise
from lti_grader.db.tables.attempts import Credit, Mark
from lti_grader.db.tables.courses import Cohort
from lti_grader.db.tables.courses import Role as StoredRole
from lti_grader.demo.lms import Role
from lti_grader.services import visibility
from lti_grader.services.dashboards import difficulties
from tests.support.connection import words
from tests.support.forms import confirmed, form_in
from tests.support.marking import text_of
from tests.support.site import on_each_database
from tests.web.test_every_route import ONE_STUDENTS, Furnished, assert_all_refused, requests_to

EVERY_RIGHT = ["view_class", "mark", "release", "import", "export", "configure"]
TABLES = ("people", "students", "submissions", "queue", "help", "map", "grades")


@pytest.fixture
def course(site):
    """Its ``student`` is in another group than the assistant and ``own``."""
    course = Furnished(site, "privateword")
    course.configure(ta_rights=EVERY_RIGHT)
    course.assistant = course.member(role=StoredRole.ASSISTANT, lms_groups=["1", "2"])
    course.own = course.member(name="Own Student", lms_groups=["2", "3"])
    course.own_attempt = course.hand_in(course.own, course.rows(Exercise)[0])
    return course


def test_no_route_opens_or_changes_another_groups_student(app, site, visit, course):
    personal = requests_to(app, course.arguments, lambda rule: rule.arguments & ONE_STUDENTS)
    assert_all_refused(site, visit(course.assistant), personal, {403, 404})


@pytest.mark.slow
@on_each_database
def test_no_page_export_or_refused_form_names_another_groups_student(app, site, visit, course):
    with site.database.write() as db:
        db.execute(update(Assignment).values(policy={"group_size": 2}))
    attempt = course.own_attempt
    own = {"member_id": course.own.id, "attempt_id": attempt.id, "file_id": attempt.files[0].id}
    client, named = visit(course.assistant), set()
    for method, url in requests_to(app, course.arguments | own):
        reply = client.open(url, method=method, data={"points": "many", "due_at": "soon"})
        replies = [reply, *(client.get(f"{url}?export={name}") for name in TABLES if name in reply.text)]
        for reply in replies:
            assert (reply.status_code < 500, b"privateword" in reply.data) == (True, False), (method, url)
        if b"Own Student" in replies[0].data:
            named.add(url.removeprefix(course.url))
    assert {"/people", "/students", f"/assignments/{course.arguments['assignment_id']}"} <= named


def test_counts_are_of_the_assistants_own_students(site, visit, course):
    difficulties.count(site, course.cohort.id)
    assignment = f"{course.url}/assignments/{course.arguments['assignment_id']}"
    for viewer, count in ((course.assistant, 1), (course.teacher, 2)):
        client = visit(viewer)
        assert f"{count} of {count}" in text_of(client.get(assignment))
        assert f"Of {count} student" in text_of(client.get(f"{course.url}/"))
        with site.database.read() as db:
            visibility.restrict(db, viewer, viewer.role)
            cohort = db.get_one(Cohort, course.cohort.id)
            assert [one.tried for one in difficulties.report(db, cohort, None).exercises] == [count]
        marking = client.post(
            f"{course.url}/marking/attempts/{course.own_attempt.id}", data={"override": "x"}
        )
        assert f"of {count}" in text_of(marking)
    assert visit(course.assistant).get(f"{course.url}/trust").status_code == 403


def test_marking_a_pairs_work_reaches_the_partner_in_another_group(visit, course):
    course.add(Credit(attempt_id=course.own_attempt.id, member_id=course.student.id))
    form = form_in(visit(course.assistant), f"{course.url}/marking/attempts/{course.own_attempt.id}", "Save")
    preview = form.send(override="50", override_reason="Half")
    assert "1 belongs to a student whom you cannot see" in preview.text
    assert "privateword" not in preview.text
    confirmed(form.client, preview)
    assert {mark.member_id for mark in course.rows(Mark, score=0.5)} == {course.own.id, course.student.id}


def two_sections(connection, section="1"):
    for name, number in (("Ana Near", "1"), ("Bo Far", "2")):
        connection.launch(connection.enrol(name=name, section=number))
    return connection.enrol(Role.ASSISTANT, section=section)


def seen_by(connection, assistant):
    page = words(connection.launch(assistant).get(connection.url("/students")))
    return [name for name in ("Ana Near", "Bo Far", "Cy Unseen") if name in page]


def test_canvas_says_which_assistants_are_limited_and_its_roster_says_to_whom(in_canvas):
    assistant = two_sections(in_canvas)
    in_canvas.enrol(name="Cy Unseen", section="1")
    in_canvas.sync_roster()
    assert seen_by(in_canvas, assistant) == ["Ana Near", "Bo Far", "Cy Unseen"]
    in_canvas.course.enrolments[assistant.id].limited_to_section = True
    assert seen_by(in_canvas, assistant) == ["Ana Near", "Cy Unseen"]


def test_a_teacher_whom_canvas_limits_loses_the_whole_class_once_it_has_another_section(in_canvas):
    teacher = in_canvas.enrol(Role.TEACHER, section="1")
    in_canvas.course.enrolments[teacher.id].limited_to_section = True
    in_canvas.launch(in_canvas.enrol(name="Ana Near", section="1"))
    assert in_canvas.launch(teacher).get(in_canvas.url("/settings")).status_code == 200
    in_canvas.launch(in_canvas.enrol(name="Bo Far", section="2"))
    assert seen_by(in_canvas, teacher) == ["Ana Near"]
    browser = in_canvas.launch(teacher)
    assert "Canvas limits you" in words(browser.page)
    assert {browser.get(in_canvas.url(path)).status_code for path in ("/settings", "/release")} == {403}
    assert "Canvas limits you" in words(in_canvas.launch(teacher, in_canvas.course).page)


@pytest.mark.parametrize(("group", "seen"), [("1", ["Ana Near"]), ("", [])])
def test_a_moodle_assistant_sees_their_groups_until_a_teacher_says_more(in_moodle, group, seen):
    assistant = two_sections(in_moodle, group)
    assert seen_by(in_moodle, assistant) == seen
    teacher = in_moodle.launch(in_moodle.teacher)
    teacher.get(in_moodle.url(f"/people/{in_moodle.member(assistant).id}"))
    teacher.submit("whole_class", {"whole_class": "y"})
    assert seen_by(in_moodle, assistant) == ["Ana Near", "Bo Far"]
