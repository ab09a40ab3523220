from datetime import timedelta

import pytest

from lti_grader.db.base import now
from lti_grader.db.tables.assignments import SectionDates
from lti_grader.db.tables.attempts import Credit
from lti_grader.db.tables.courses import Member
from lti_grader.db.tables.exams import ExamMark
from lti_grader.db.tables.gradebook import Grade
from lti_grader.db.tables.operations import Job
from lti_grader.demo.lms import Role
from lti_grader.jobs.runner import run_owed
from lti_grader.lti.claims import LTI
from lti_grader.services.assignments import evaluating
from lti_grader.services.cohorts import roster
from tests.support.connection import words
from tests.support.marking import DOUBLING
from tests.support.site import on_each_database


def test_students_who_never_launched_appear_from_every_page(connected):
    others = [connected.enrol() for _ in range(60)]
    teacher = connected.launch(connected.teacher)
    run_owed(connected.site, roster.SYNC)
    assert {member.user_id for member in connected.rows(Member, role="student")} == {
        user.id for user in (connected.student, *others)
    }
    assert "Has not opened the tool" in words(teacher.get(connected.url("/people")))


@on_each_database
def test_a_student_who_left_loses_access_and_gets_it_back_on_return(in_moodle):
    browser = in_moodle.launch(in_moodle.student)
    page, enrolment = browser.page.url, in_moodle.course.enrolments[in_moodle.student.id]
    enrolment.suspended = True
    in_moodle.sync_roster()
    assert in_moodle.member(in_moodle.student).left_at is not None
    assert browser.get(page).status_code == 401

    enrolment.suspended = False
    in_moodle.sync_roster()
    assert in_moodle.member(in_moodle.student).left_at is None


@pytest.mark.faults
def test_a_roster_that_fails_or_is_empty_drops_nobody_and_shows_why(in_canvas):
    teacher = in_canvas.launch(in_canvas.teacher)
    in_canvas.sync_roster()
    in_canvas.lms.faults.fail_next = [503]
    in_canvas.sync_roster()
    assert "status 503" in words(teacher.get(in_canvas.url("/people")))
    assert in_canvas.rows(Job, kind=roster.SYNC)[0].due_at > now()

    in_canvas.course.enrolments.clear()
    teacher.submit("/sync")
    run_owed(in_canvas.site, roster.SYNC)
    assert "empty roster" in words(teacher.get(in_canvas.url("/people")))
    assert [member.left_at for member in in_canvas.rows(Member)] == [None, None]


def test_courses_in_use_are_read_again_on_a_schedule(in_moodle, site):
    in_moodle.launch(in_moodle.teacher)
    newcomer = in_moodle.enrol()
    with site.database.write() as db:
        roster.request_all(db)
    run_owed(site, roster.SYNC)
    assert in_moodle.member(newcomer).role == "student"


def test_only_those_who_enrol_after_work_was_due_are_late_joiners(in_moodle):
    teacher = in_moodle.launch(in_moodle.teacher)
    room, early = in_moodle.classroom(), in_moodle.enrol()
    in_moodle.sync_roster()
    past = room.assignment(due_at=now() - timedelta(days=3))
    room.hand_in(in_moodle.member(in_moodle.student), past.exercises[0])
    late = in_moodle.enrol()
    in_moodle.sync_roster()
    assert in_moodle.member(early).joined_at is None
    assert in_moodle.member(late).joined_at is not None

    teacher.get(in_moodle.url(f"/people/{in_moodle.member(late).id}"))
    teacher.submit("section", {"late_joiner": None})
    assert in_moodle.member(late).joined_at is None


def test_sections_follow_launches_unless_a_teacher_set_them(in_moodle):
    student = in_moodle.enrol(section="12,7")
    in_moodle.launch(student)
    assert in_moodle.member(student).section == "Group 7"
    in_moodle.lms.enrol(in_moodle.course, student, Role.STUDENT, "9")
    in_moodle.launch(student)
    assert in_moodle.member(student).section == "Group 9"

    teacher = in_moodle.launch(in_moodle.teacher)
    teacher.get(in_moodle.url(f"/people/{in_moodle.member(student).id}"))
    teacher.submit("section", {"section": " Mondays "})
    in_moodle.launch(student)
    assert in_moodle.member(student).section == "Mondays"


def test_a_variable_that_the_platform_does_not_know_is_no_section(in_moodle):
    in_moodle.launch(in_moodle.student, claims={LTI + "custom": {"groups": "$Moodle.Person.userGroupIds"}})
    assert in_moodle.member(in_moodle.student).section is None


def test_a_change_of_section_moves_the_late_penalty(in_moodle, site):
    teacher, student = in_moodle.launch(in_moodle.teacher), in_moodle.enrol(section="7")
    in_moodle.launch(student)
    room, member = in_moodle.classroom(), in_moodle.member(student)
    lab = room.assignment(
        due_at=now() - timedelta(hours=1),
        policy={"penalty_per_day": 25},
        section_dates=[SectionDates(section="Group 9", due_at=now() + timedelta(days=1))],
        exercises=[{"criteria": DOUBLING.model_dump(mode="json")}],
    )
    room.hand_in(member, lab.exercises[0], known_score=1)
    run_owed(site, *evaluating.KINDS)
    owed = [room.rows(Grade)[0].score]
    in_moodle.lms.enrol(in_moodle.course, student, Role.STUDENT, "9")
    in_moodle.launch(student)
    owed.append(room.rows(Grade)[0].score)
    teacher.get(in_moodle.url(f"/people/{member.id}"))
    teacher.submit("section", {"section": "Mondays"})
    teacher.submit("confirmed_changes")
    assert [*owed, room.rows(Grade)[0].score] == [75, 100, 75]


@pytest.mark.parametrize(
    ("value", "section"),
    [
        ('["Lab B, evening", "Lecture"]', "Lab B, evening"),
        ("$com.instructure.User.sectionNames", None),
        ('"ab"', None),
    ],
)
def test_canvas_names_sections_in_json(in_canvas, value, section):
    in_canvas.launch(in_canvas.student, claims={LTI + "custom": {"section_names": value}})
    assert in_canvas.member(in_canvas.student).section == section


def test_a_launch_finds_the_imported_student_by_an_id_but_never_by_name(in_canvas):
    in_canvas.launch(in_canvas.teacher)
    room = in_canvas.classroom()
    by_number, by_email, by_key, namesake, twin = (in_canvas.enrol() for _ in range(5))
    imported = {
        by_number: room.member("a", user_id=None, lms_id=str(by_number.number)),
        by_email: room.member("b", user_id=None, email=by_email.email.upper()),
        by_key: room.member(by_key.username, user_id=None),
    }
    strangers = {
        namesake: room.member("c", user_id=None, name=namesake.name),
        twin: room.member("d", user_id=None, email=twin.email, id_number="someone else's"),
    }
    for user, row in (imported | strangers).items():
        in_canvas.launch(user)
        assert (in_canvas.member(user).id == row.id) == (user in imported)


def test_a_teacher_links_an_imported_student_by_hand(in_moodle):
    teacher = in_moodle.launch(in_moodle.teacher)
    room, enrolled = in_moodle.classroom(), in_moodle.member(in_moodle.student)
    imported, other = room.member("2019-17", user_id=None), room.member("2019-18", user_id=None)
    room.hand_in(imported, room.assignment().exercises[0])
    room.exam("midterm", {imported: 7, other: 3})
    assert "2 imported students match nobody" in words(teacher.get(in_moodle.url("/people")))

    teacher.get(in_moodle.url(f"/people/{imported.id}"))
    teacher.submit("enrolled", {"enrolled": enrolled.id})
    assert in_moodle.member(in_moodle.student).key == "2019-17"
    assert [credit.member_id for credit in in_moodle.rows(Credit)] == [enrolled.id]

    teacher.get(in_moodle.url(f"/people/{other.id}"))
    assert "look like two people" in words(teacher.submit("enrolled", {"enrolled": enrolled.id}))
    assert {mark.member_id: mark.low for mark in in_moodle.rows(ExamMark)} == {enrolled.id: 7, other.id: 3}
