import jwt
import pytest

from lti_grader.db.tables.assignments import Assignment
from lti_grader.db.tables.gradebook import GradeColumn
from lti_grader.demo.browser import Page
from lti_grader.demo.lms import Role
from lti_grader.jobs.runner import run_owed
from lti_grader.lti.claims import DEEP_LINKING
from lti_grader.services.assignments import marks
from lti_grader.services.gradebook import postings
from tests.support.connection import words
from tests.support.web import wait_until


def settings(**changed):
    base = {
        "deep_link_return_url": "https://lms.example/return",
        "accept_types": ["ltiResourceLink"],
        "accept_presentation_document_targets": ["iframe"],
    }
    return {DEEP_LINKING + "deep_linking_settings": base | changed}


def answer(browser):
    return jwt.decode(Page(browser.page).form("JWT").fields["JWT"], options={"verify_signature": False})


def test_a_teacher_adds_several_assignments_and_the_dashboard(connected):
    *links, dashboard = connected.choose(titles=" Lists\r\n\r\nFiles <b>", choice="dashboard")
    assert [(link.title, len(link.columns)) for link in links] == [("Lists", 1), ("Files <b>", 1)]
    assert dashboard.columns == []
    for link in links:
        assert link.title in words(connected.launch(connected.student, link).page)
    assert "/assignments/" not in connected.launch(connected.teacher, dashboard).page.url
    assert len(connected.rows(Assignment)) == 2


@pytest.mark.parametrize(("maximum", "in_the_form"), [(150.5, 100), (0.4, 1), (20.0, 20)])
def test_moodle_gets_a_whole_maximum_from_1_to_100(in_moodle, maximum, in_the_form):
    in_moodle.launch(in_moodle.teacher)
    (link,) = in_moodle.choose(choice=in_moodle.classroom().assignment(maximum=maximum).id)
    assert link.columns[0].maximum == in_the_form


def test_where_one_link_fits_two_are_refused_and_nothing_is_made(in_canvas):
    browser = in_canvas.launch(in_canvas.teacher, in_canvas.course, accept_multiple=False)
    page = browser.submit("titles", {"titles": "Lists", "choice": "dashboard"})
    assert (page.status_code, "takes one link" in words(page)) == (400, True)
    assert Page(page).form("titles").fields["titles"] == "Lists"
    assert in_canvas.rows(Assignment) == []


def test_the_answer_echoes_data_has_no_nulls_and_escapes_the_return_address(in_canvas):
    address = 'https://lms.example/return?a="><script>alert(1)</script>&b=1'
    browser = in_canvas.launch(
        in_canvas.teacher, in_canvas.course, claims=settings(deep_link_return_url=address, data="d")
    )
    page = browser.submit("titles", {"titles": "Lists"})
    assert "<script>alert" not in page.text
    assert Page(page).form("JWT").action == address
    assert answer(browser)[DEEP_LINKING + "data"] == "d"

    browser = in_canvas.launch(in_canvas.teacher, in_canvas.course, claims=settings(accept_lineitem=False))
    browser.submit("titles", {"titles": "Files"})
    assert "None" not in repr(answer(browser))
    assert "lineItem" not in answer(browser)[DEEP_LINKING + "content_items"][0]


def test_a_return_address_that_is_not_a_web_address_is_refused(in_canvas):
    claims = settings(deep_link_return_url="javascript:alert(1)")
    assert in_canvas.launch(in_canvas.teacher, in_canvas.course, claims=claims).page.status_code == 400


def test_cancelling_returns_nothing_and_an_empty_choice_is_explained(in_moodle):
    browser = in_moodle.launch(in_moodle.teacher, in_moodle.course)
    assert "Choose something to add" in words(browser.submit("titles"))
    browser.submit("titles", {"titles": "Lists", "cancel": "y"})
    assert answer(browser)[DEEP_LINKING + "content_items"] == []


def test_only_teachers_reach_the_chooser(connected):
    connected.launch(connected.teacher)
    for user in (connected.student, connected.enrol(Role.ASSISTANT)):
        assert connected.launch(user, connected.course).page.status_code == 403


def test_a_duplicated_activity_never_opens_or_grades_the_original(connected):
    (original,) = connected.choose(titles="Lists")
    first = connected.launch(connected.student, original).page.url
    duplicate = connected.lms.duplicate_link(original)
    second = connected.launch(connected.student, duplicate).page.url
    assert first != second
    assert [connected.launch(connected.student, link).page.url for link in (original, duplicate)] == [
        first,
        second,
    ]
    assert [column.url for column in connected.rows(GradeColumn)] == [
        connected.lms.column_url(connected.course, link.columns[0]) for link in (original, duplicate)
    ]


def test_an_assignment_that_is_added_again_keeps_its_work(in_moodle):
    page = in_moodle.launch(in_moodle.student).page.url
    (again,) = in_moodle.choose(choice=in_moodle.rows(Assignment)[0].id)
    assert [in_moodle.launch(in_moodle.student, link).page.url for link in (again, in_moodle.link)] == [
        page,
        page,
    ]


def test_an_assignment_chosen_for_a_second_activity_counts_once(connected, site):
    student, first = connected.student, connected.link.columns[0]
    connected.launch(student)
    (again,) = connected.choose(choice=connected.rows(Assignment)[0].id)
    assert "its marks go only there" in words(connected.launch(connected.teacher, again).page)
    connected.owe(8, student)
    assert (first.grade(student), again.columns[0].grade(student)) == (8, None)

    connected.lms.delete_column(connected.course, first)
    teacher = connected.launch(connected.teacher, again)
    teacher.get(connected.url("/delivery"))
    teacher.submit("/check")
    run_owed(site, postings.DELIVER)
    assert again.columns[0].grade(student) == 8


def test_an_activity_that_replaces_a_deleted_one_gets_its_marks(connected, site):
    connected.launch(connected.student)
    connected.owe(8, connected.student)
    connected.lms.delete_column(connected.course, connected.link.columns[0])
    (again,) = connected.choose(choice=connected.rows(Assignment)[0].id)
    connected.launch(connected.student, again)
    run_owed(site, postings.DELIVER)
    assert again.columns[0].grade(connected.student) == 8


def test_a_title_that_is_typed_again_sets_no_second_assignment(in_moodle):
    in_moodle.choose(titles="Lists")
    page = in_moodle.launch(in_moodle.teacher, in_moodle.course).submit("titles", {"titles": "lists"})
    assert "Tick it, or use another title" in words(page)
    assert len(in_moodle.rows(Assignment)) == 1


def test_an_assignment_that_was_marked_before_it_had_an_activity_keeps_its_one_column(in_moodle, site):
    in_moodle.launch(in_moodle.teacher, in_moodle.course)
    in_moodle.sync_roster()
    assignment = in_moodle.classroom().assignment("early", maximum=10)
    with site.database.write() as db:
        marks.column_for(db, db.get_one(Assignment, assignment.id))
    run_owed(site, postings.DELIVER)
    (link,) = in_moodle.choose(choice=assignment.id)
    in_moodle.launch(in_moodle.student, link)
    (again,) = in_moodle.choose(choice=assignment.id)
    in_moodle.launch(in_moodle.student, again)
    in_moodle.owe(8, in_moodle.student)
    columns = [column for column in in_moodle.course.columns.values() if column.label == "early"]
    assert [column.grade(in_moodle.student) for column in columns] == [8]


def test_an_activity_given_other_content_stops_grading_what_it_opened_before(in_moodle, site):
    in_moodle.launch(in_moodle.student)
    in_moodle.owe(8, in_moodle.student)
    (other,) = in_moodle.choose(titles="Lists")
    in_moodle.link.custom = other.custom
    assert "Lists" in words(in_moodle.launch(in_moodle.student).page)
    url = in_moodle.lms.column_url(in_moodle.course, in_moodle.link.columns[0])
    assert [column.label for column in in_moodle.rows(GradeColumn, url=url)] == ["Lists"]
    wait_until(
        lambda: run_owed(site, postings.DELIVER) or in_moodle.link.columns[0].grade(in_moodle.student) is None
    )


def test_a_second_line_item_on_a_link_does_not_detach_its_column(in_moodle):
    in_moodle.launch(in_moodle.student)
    (before,) = in_moodle.rows(GradeColumn)
    in_moodle.lms.add_column(in_moodle.course, in_moodle.tool, "Extra", 5).link_id = in_moodle.link.id
    in_moodle.launch(in_moodle.student)
    assert [column.url for column in in_moodle.rows(GradeColumn)] == [before.url]


def test_marks_follow_an_activity_whose_column_the_lms_made_anew(in_moodle, site):
    lms, link = in_moodle.lms, in_moodle.link
    in_moodle.launch(in_moodle.student)
    lms.delete_column(in_moodle.course, link.columns[0])
    anew = lms.add_column(in_moodle.course, in_moodle.tool, link.title, 10)
    anew.link_id, anew.of_activity = link.id, True
    in_moodle.owe(8, in_moodle.student)
    in_moodle.launch(in_moodle.student)
    run_owed(site, postings.DELIVER)
    assert anew.grade(in_moodle.student) == 8


@pytest.mark.parametrize("skew", [-45, -2, 45])
def test_an_activity_is_added_to_an_lms_whose_clock_is_off(connected, skew):
    connected.lms.faults.clock_skew = skew
    assert [link.title for link in connected.choose(titles="Lists")] == ["Lists"]
