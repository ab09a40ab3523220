"""A term in a real Moodle that is already running, in a browser that blocks third-party cookies.

It adds tools, users and courses to that site, so never point it at one in use. See docs/moodle.md.
"""

import re
import time
from datetime import timedelta

import pytest
from playwright.sync_api import expect
from sqlalchemy import select, update

from lti_grader.db.base import now
from lti_grader.db.tables.assignments import Accommodation, Assignment, Exercise
from lti_grader.db.tables.courses import Course, Member
from lti_grader.db.tables.gradebook import Delivery, Grade, GradeColumn
from lti_grader.demo.browser import Page
from lti_grader.services.gradebook import postings
from lti_grader.services.platforms import registrations
from lti_grader.web.mark_changes import CONFIRMED
from tests.exercises.test_convert import SQUARE, SQUARES, question
from tests.lti.peers.moodle_site import ADMIN_PASSWORD, TOKEN, URL, Moodle, call, restriction
from tests.support.connection import LaunchedClassroom, words
from tests.support.marking import ADD_TWO, DOUBLE, DOUBLING
from tests.support.term import Term
from tests.support.web import wait_until

pytestmark = [
    pytest.mark.peer,
    pytest.mark.skipif(
        not (URL and ADMIN_PASSWORD and TOKEN),
        reason="MOODLE_URL, MOODLE_ADMIN_PASSWORD or MOODLE_TOKEN is not set",
    ),
]


@pytest.fixture
def moodle(site, tool_url, working, new_page, console_errors):
    moodle = Moodle(new_page)
    moodle.tool_id = register(moodle, site)
    yield moodle
    console_errors[:] = [error for error in console_errors if tool_url in error]


def open_when_ready(page, url):
    """Moodle's buttons do nothing until its scripts have run. Its own tests wait for this too."""
    page.goto(url, wait_until="networkidle")
    page.wait_for_function("M.util.complete_js.includes('core/first') && !M.util.pending_js.length")


def register(moodle, site):
    """What docs/moodle.md tells an administrator to do. Returns the tool's id in Moodle."""
    with site.database.write() as db:
        invitation = registrations.invite(db, site)
    page = moodle.sign_in("admin")
    open_when_ready(page, f"{URL}/mod/lti/toolconfigure.php")
    page.fill("#tool-url", invitation)
    page.get_by_role("button", name="Add LTI Advantage").click()
    frame = page.frame_locator("#external-registration-template-container iframe")
    frame.get_by_role("button", name="Continue").click()
    with site.database.read() as db:
        tool_id = registrations.with_course_counts(db)[0][0].deployments[0].deployment_id
    card = page.locator(f'.tool-card[data-type-id="{tool_id}"]')
    card.get_by_role("link", name="Activate").click()
    expect(card.get_by_role("link", name="Activate")).to_have_count(0)
    card.locator("a.edit").click()
    page.select_option("#id_lti_coursevisible", label="Show in activity chooser and as a preconfigured tool")
    page.click("#id_submitbutton")
    page.wait_for_url(re.compile("toolconfigure"))
    page.goto("about:blank")  # That page would go on asking earlier runs' tools for their icons.
    return tool_id


def deep_link(moodle, page, titles, dashboard=False, ticked=None):
    open_when_ready(
        page, f"{URL}/course/modedit.php?add=lti&course={moodle.course}&section=0&typeid={moodle.tool_id}"
    )
    page.get_by_role("button", name="Select content").click()
    chooser = page.frame_locator("#contentitem-page-iframe")
    chooser.get_by_label("New assignments").fill("\n".join(titles))
    chooser.get_by_label("Course dashboard").set_checked(dashboard)
    if ticked:
        chooser.get_by_label(ticked).check()
    chooser.get_by_role("button", name="Add to the course").click()
    if len(titles) + dashboard == 1:
        expect(page.locator("#id_name")).to_have_value(titles[0] if titles else "Course dashboard")
    page.get_by_role("button", name="Save and return to course").last.click()
    page.wait_for_url(re.compile("course/view.php"))


def rows(site, query):
    with site.database.read() as db:
        return db.scalars(query).all()


def give_tests(site, title, **columns):
    """Returns the assignment's id."""
    with site.database.write() as db:
        exercise = db.scalars(select(Exercise).join(Assignment).where(Assignment.title == title)).one()
        exercise.criteria = DOUBLING.model_dump(mode="json")
        db.execute(update(Assignment).filter_by(title=title).values(title=title, **columns))
        return exercise.assignment_id


def send(browser, path, fields=(), **options):
    """Post to the tool from its open page, and confirm any preview of marks."""
    course = re.match(r".*/courses/\d+", browser.page.url)[0]
    token = Page(browser.page).form("csrf_token").fields["csrf_token"]
    reply = browser.post(course + path, data={"csrf_token": token, **dict(fields)}, **options)
    return browser.submit(CONFIRMED) if CONFIRMED in reply.text else reply


def hand_in(site, browser, source):
    """To the assignment that they have open."""
    assignment_id = int(re.search(r"/assignments/(\d+)", browser.page.url)[1])
    (exercise,) = rows(site, select(Exercise).filter_by(assignment_id=assignment_id))
    send(
        browser, f"/exercises/{exercise.id}/attempts", files={"files": ("main.py", source)}
    ).raise_for_status()


def delivery(site, label, name):
    """The state of one cell, once the tool has nothing more to do about it."""
    query = select(Grade).join(GradeColumn).join(Member, Member.id == Grade.member_id)
    query = query.where(GradeColumn.label == label, Member.name == f"Sample {name}", Grade.send_at.is_(None))
    return wait_until(lambda: rows(site, query))[0].state


def compare_with_the_gradebook(site, teacher):
    began = now()
    teacher.get("/courses/1/delivery")
    send(teacher, "/delivery/check")
    wait_until(lambda: all(one and one > began for one in rows(site, select(GradeColumn.checked_at))))


def test_link_launch_grade_roster_and_copy(site, moodle):
    assert [finding for finding in registrations.diagnose(site, 1) if finding.problem] == []
    teacher = moodle.sign_in("teacher")
    deep_link(moodle, teacher, ["Doubling", "Lists"], dashboard=True)
    assert set(moodle.activities(moodle.course)) == {"Doubling", "Lists", "Course dashboard"}
    give_tests(site, "Doubling")
    hand_in(site, moodle.launch("student", "Doubling"), ADD_TWO)
    wait_until(lambda: moodle.grade("Doubling") == 25)

    seen = words(moodle.launch("assistant", "Doubling").page)
    assert ("Doubling" in seen, "Dates and rules" in seen) == (True, False)

    tool = moodle.open(teacher, moodle.course, "Course dashboard")
    tool.get_by_text("More").click()
    tool.get_by_role("link", name="People").click()
    expect(tool.get_by_role("row", name="Sample assistant")).to_contain_text("Assistant")
    absent = tool.get_by_role("row", name="Sample absent")
    expect(absent.filter(has_text="Has not opened the tool")).to_be_visible()
    moodle.enrol(moodle.course, "absent", suspend=1)
    tool.get_by_role("button", name="Read the roster now").click()
    expect(absent.filter(has_text="Left the course")).to_be_visible()

    activity = moodle.activities(moodle.course)["Doubling"]["id"]
    teacher.goto(f"{URL}/mod/lti/view.php?id={activity}&action=gradeReport&user={moodle.users['student']}")
    expect(
        teacher.frame_locator("#contentframe").get_by_role("heading", name="Sample student")
    ).to_be_visible()

    original = moodle.course
    moodle.course = call(
        "core_course_duplicate_course",
        courseid=original,
        fullname="Sample copy",
        shortname=f"{moodle.run}b",
        categoryid=1,
        options=[{"name": "users", "value": 0}],
    )["id"]
    moodle.enrol(moodle.course, "teacher", "student")
    assert "none of its students' work" in words(moodle.launch("teacher", "Doubling").page)
    hand_in(site, moodle.launch("student", "Doubling"), DOUBLE)
    wait_until(lambda: moodle.grade("Doubling") == 100)
    assert moodle.grade("Doubling", course=original) == 25


def test_the_chooser_and_a_launch_work_with_every_cookie_of_the_tools_blocked(site, moodle, strict_page):
    deep_link(moodle, moodle.sign_in("teacher", strict_page), ["Doubling"])
    give_tests(site, "Doubling")
    strict_page.goto("about:blank")
    strict_page.context.clear_cookies()
    tool = moodle.open(moodle.sign_in("student", strict_page), moodle.course, "Doubling")
    expect(tool.get_by_role("heading", name="Doubling")).to_be_visible()
    tool.get_by_role("link", name="Assignments").first.click()
    expect(tool.get_by_role("row", name="Doubling")).to_contain_text("Open now")
    assert strict_page.context.cookies(site.settings.url) == []


def test_hidden_and_restricted_activities_groups_and_zeros(site, moodle):
    morning = moodle.add_group("Morning", "assistant", "student", "absent")
    moodle.add_group("Evening", "other")
    moodle.add_activity(moodle.tool_id, "Doubling")
    moodle.add_activity(moodle.tool_id, "Secret exam", visible=0)
    for title in ("Doubling", "Secret exam"):
        teacher = moodle.launch("teacher", title)
    give_tests(site, "Doubling")
    exam = give_tests(site, "Secret exam", due_at=now() - timedelta(hours=1))

    student = moodle.launch("student", "Doubling")
    assert "Secret exam" not in student.get("/courses/1/assignments").text
    assert student.get(f"/courses/1/assignments/{exam}").status_code == 404
    assert moodle.launch("student", "Secret exam") is None

    moodle.launch("other", "Doubling")
    seen = words(moodle.launch("assistant", "Doubling").page)
    assert ("Sample student" in seen, "Sample other" in seen) == (True, False)

    for_the_morning = {"type": "group", "id": morning}
    moodle.edit_activity("Secret exam", visible=1, **restriction(for_the_morning))
    assert moodle.launch("other", "Secret exam") is None
    hand_in(site, moodle.launch("student", "Secret exam"), DOUBLE)
    wait_until(lambda: moodle.grade("Secret exam") == 100)
    unassigned = select(Member.name).join(Accommodation).filter_by(assignment_id=exam, unassigned=True)
    wait_until(lambda: rows(site, unassigned) == ["Sample other"])

    # Once it is over, Moodle's roster of the activity lists no student.
    ended = {"type": "date", "d": "<", "t": int(time.time()) - 60}
    moodle.edit_activity("Secret exam", **restriction(for_the_morning, ended))
    zeros = f"/marking/assignments/{exam}/zeros"
    everyone = {"members": " ".join(map(str, rows(site, select(Member.id))))}
    assert "1 zero is posted" in words(send(teacher, zeros, everyone))
    wait_until(lambda: moodle.grade("Secret exam", "absent") == 0)
    assert moodle.grade("Secret exam", "other") is None
    send(teacher, f"{zeros}/take-back", everyone)
    wait_until(lambda: moodle.grade("Secret exam", "absent") is None)


def test_release_new_maximum_and_withdrawal(site, moodle):
    moodle.add_activity(moodle.tool_id, "Doubling")
    teacher = moodle.launch("teacher", "Doubling")
    with site.database.read() as db:
        course = db.get_one(Course, 1)
        classroom = LaunchedClassroom(site, course, course.cohort, None)
    enrolled = rows(site, select(Member).where(Member.name.in_(["Sample student", "Sample other"])))
    past = [classroom.member(user_id=None) for _ in range(28)]
    Term(classroom, students=[*past[:20], *enrolled, *past[20:]]).exam()

    def press(path, fields=None):
        wait_until(lambda: path in teacher.get("/courses/1/release").text or time.sleep(1))
        teacher.submit(path, fields)

    def grades():
        return [moodle.grade(label, name) for name in ("student", "other", "absent")]

    press("/release/column")
    press("/release/weight", {"confirmed": "y"})
    estimates = select(GradeColumn).filter_by(key=postings.ESTIMATE_COLUMN)
    label = rows(site, estimates)[0].label
    assert grades() == [None, None, None]
    press("/release/publish")
    wait_until(lambda: all(grades()[:2]))
    released = moodle.grade(label)
    moodle.edit_grade(label, "other", 1.5)

    item = f"/grade/edit/tree/item.php?courseid={moodle.course}&id={moodle.cell(label)['id']}"
    moodle.save(item, "grademax", {"grademax": 20, "rescalegrades": "yes"})
    assert grades() == [pytest.approx(2 * released), 3, None]
    compare_with_the_gradebook(site, teacher)
    assert [delivery(site, label, name) for name in ("student", "other")] == [
        Delivery.DELIVERED,
        Delivery.KEPT,
    ]

    send(teacher, "/release/withdraw")
    wait_until(lambda: grades() == [None, 3, None])

    # As a release on another scale does. A new maximum would make Moodle fill the cleared cell with a zero.
    with site.database.write() as db:
        postings.ensure_column(db, db.get_one(Course, 1).cohort, None, label=label, maximum=100)
    wait_until(lambda: not rows(site, estimates)[0].setup_at)
    assert grades() == [None, 3, None]
    press("/release/publish")
    wait_until(lambda: grades() == [pytest.approx(2 * released), 3, None])


def test_sixty_exercises_go_from_one_file_to_activities(site, moodle):
    teacher = moodle.sign_in("teacher")
    deep_link(moodle, teacher, [], dashboard=True)
    asked = question(*SQUARES, answer=SQUARE)
    bank = "".join(asked.replace("Squares", f"Squares {number}") for number in range(60))
    tool = moodle.open(teacher, moodle.course, "Course dashboard")
    tool.get_by_role("link", name="Assignments", exact=True).click()
    tool.get_by_role("link", name="Upload exercises").click()
    file = {"name": "bank.xml", "mimeType": "text/xml", "buffer": f"<quiz>{bank}</quiz>".encode()}
    tool.get_by_label("Choose a file").set_input_files(file)
    tool.get_by_role("button", name="Preview").click()
    tool.get_by_role("button", name="Apply").click()
    expect(tool.get_by_text("60 exercises were added")).to_be_visible()
    deep_link(moodle, teacher, [], ticked="All 60 that have no activity yet")
    assert len(moodle.activities(moodle.course)) == 61
    wait_until(lambda: len(rows(site, select(Exercise).where(Exercise.criteria.is_not(None)))) == 60)
