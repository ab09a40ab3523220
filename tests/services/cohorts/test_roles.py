import pytest

from lti_grader.demo.lms import Role
from lti_grader.demo.lms.names import GRADE_SCOPES
from lti_grader.lti.claims import LTI
from lti_grader.lti.roles import MEMBERSHIP, TEST_USER, VOCABULARY, course_role

TEACHES_ELSEWHERE = VOCABULARY + "lis/v2/institution/person#Instructor"
AS_LEARNER = {LTI + "roles": [MEMBERSHIP + "#Learner"]}


@pytest.mark.parametrize(
    ("roles", "expected"),
    [
        (["Instructor"], "teacher"),
        ([MEMBERSHIP + "/Instructor#Lecturer"], "teacher"),
        ([MEMBERSHIP + "#Learner", MEMBERSHIP + "#Instructor"], "teacher"),
        ([MEMBERSHIP + "#Instructor", MEMBERSHIP + "/Instructor#TeachingAssistant"], "assistant"),
        ([MEMBERSHIP + "#Learner", TEACHES_ELSEWHERE], "student"),
        ([MEMBERSHIP + "#Learner", MEMBERSHIP + "/Instructor#TeachingAssistant"], "student"),
        ([MEMBERSHIP + "/Learner#Instructor"], "student"),
        ([MEMBERSHIP + "#Learner", TEST_USER], "test_student"),
        ([MEMBERSHIP + "#Mentor"], "observer"),
        ([MEMBERSHIP + "#ContentDeveloper"], "observer"),
        ([TEACHES_ELSEWHERE, VOCABULARY + "lis/v2/system/person#Administrator"], None),
        (["https://elsewhere.example/membership#Instructor"], None),
        ([], None),
    ],
)
def test_only_exact_course_roles_count(roles, expected):
    assert course_role(roles) == expected


def opens(connection, browser):
    """Whether the browser may see the class, and whether it may configure the course."""
    return tuple(browser.get(connection.url(path)).status_code == 200 for path in ("/people", "/settings"))


def test_teachers_assistants_and_students_get_their_own_access(connected):
    assistant = connected.enrol(Role.ASSISTANT)
    assert opens(connected, connected.launch(assistant)) == (True, False)
    assert opens(connected, connected.launch(connected.teacher)) == (True, True)
    assert opens(connected, connected.launch(connected.student)) == (False, False)
    connected.sync_roster()
    assert connected.member(assistant).role == "assistant"


def test_canvas_test_students_and_observers_are_not_the_class(in_canvas):
    for role, expected in ((Role.TEST_STUDENT, "test_student"), (Role.OBSERVER, "observer")):
        user = in_canvas.enrol(role)
        browser = in_canvas.launch(user)
        assert browser.page.status_code == 200
        assert opens(in_canvas, browser) == (False, False)
        in_canvas.sync_roster()
        assert in_canvas.member(user).role == expected


def test_a_moodle_teacher_who_switches_role_sees_a_students_view_and_stays_staff(in_moodle):
    browser = in_moodle.launch(in_moodle.teacher)
    in_moodle.launch(in_moodle.teacher, browser=browser, claims=AS_LEARNER)
    assert opens(in_moodle, browser) == (False, False)
    assert in_moodle.member(in_moodle.teacher).role == "teacher"
    assert opens(in_moodle, in_moodle.launch(in_moodle.teacher, browser=browser)) == (True, True)


def test_a_moodle_instructor_is_an_assistant_until_the_roster_says_more(in_moodle):
    in_moodle.lms.faults.error_share = 1
    browser = in_moodle.launch(in_moodle.teacher)
    assert "roster could not be read" in browser.page.text
    assert opens(in_moodle, browser) == (True, False)
    in_moodle.lms.faults.error_share = 0
    in_moodle.sync_roster()
    assert opens(in_moodle, browser) == (True, True)


def test_without_a_roster_service_a_moodle_instructor_is_an_assistant_until_they_reach_the_chooser(in_moodle):
    in_moodle.tool.scopes = GRADE_SCOPES
    assert opens(in_moodle, in_moodle.launch(in_moodle.enrol(Role.ASSISTANT))) == (True, False)
    browser = in_moodle.launch(in_moodle.teacher)
    assert ("Select content" in browser.page.text, opens(in_moodle, browser)) == (True, (True, False))
    in_moodle.launch(in_moodle.teacher, in_moodle.course)
    assert opens(in_moodle, in_moodle.launch(in_moodle.teacher)) == (True, True)


def test_a_moodle_administrator_needs_no_enrolment(in_moodle):
    administrator = in_moodle.lms.add_user(in_moodle.lms.add_course(), Role.TEACHER)
    roles = [MEMBERSHIP + "#Instructor", VOCABULARY + "lis/v2/system/person#Administrator"]
    browser = in_moodle.launch(administrator, claims={LTI + "roles": roles})
    in_moodle.sync_roster()
    assert opens(in_moodle, browser) == (True, True)


def test_a_demotion_in_the_lms_reaches_an_open_session(connected):
    browser = connected.launch(connected.teacher)
    connected.lms.enrol(connected.course, connected.teacher, Role.ASSISTANT)
    connected.sync_roster()
    assert opens(connected, browser) == (True, False)
    assert opens(connected, connected.launch(connected.teacher)) == (True, False)
    connected.lms.enrol(connected.course, connected.teacher, Role.STUDENT)
    assert opens(connected, connected.launch(connected.teacher)) == (False, False)
    assert connected.member(connected.teacher).role == "student"


def test_a_teacher_can_promote_an_assistant_and_it_lasts(connected):
    assistant = connected.enrol(Role.ASSISTANT)
    connected.launch(assistant)
    teacher = connected.launch(connected.teacher)
    teacher.get(connected.url(f"/people/{connected.member(assistant).id}"))
    teacher.submit("role", {"role": "teacher"})
    connected.sync_roster()
    assert opens(connected, connected.launch(assistant)) == (True, True)


def test_a_student_cannot_be_made_staff_against_the_lms(in_moodle):
    teacher = in_moodle.launch(in_moodle.teacher)
    page = in_moodle.url(f"/people/{in_moodle.member(in_moodle.student).id}")
    teacher.get(page)
    teacher.submit("role", {"role": "assistant"})
    in_moodle.sync_roster()
    assert in_moodle.member(in_moodle.student).role == "assistant"

    assert opens(in_moodle, in_moodle.launch(in_moodle.student)) == (False, False)
    teacher.get(page)
    assert teacher.submit("role", {"role": "teacher"}).status_code == 400
    assert in_moodle.member(in_moodle.student).role == "student"
