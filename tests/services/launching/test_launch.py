"""Login and launch over HTTP, with 1EdTech's certification cases."""

import base64
import json
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qs, urlsplit

import jwt
import pytest

from lti_grader.db.tables.assignments import Assignment
from lti_grader.db.tables.courses import Course, Member
from lti_grader.db.tables.gradebook import GradeColumn
from lti_grader.db.tables.grants import Grant
from lti_grader.db.tables.platforms import Deployment, Platform
from lti_grader.demo.browser import Browser
from lti_grader.demo.lms import ABSENT, Role
from lti_grader.demo.lms.keys import SigningKey
from lti_grader.lti import key_sets
from lti_grader.lti.claims import GRADES, LTI, ROSTER
from lti_grader.lti.roles import MEMBERSHIP, VOCABULARY
from lti_grader.services.gradebook import postings
from lti_grader.services.platforms import registrations
from tests.support.connection import Connection, registration_of, words
from tests.support.lms import click
from tests.support.site import on_each_database

NO_PERSONAL_DATA = dict.fromkeys(
    ("name", "given_name", "family_name", "email", LTI + "lis", LTI + "ext"), ABSENT
)


def opened(browser):
    return browser.page.status_code == 200 and "/assignments/" in browser.page.url


def assert_refused(connection, page, saying, case=None):
    assert 400 <= page.status_code < 500, case
    assert saying in words(page), case
    assert "from your course" in words(page), case
    assert connection.rows(Grant) == [], case


def key_set_fetches(lms):
    return sum(exchange.path.startswith("/lti/keys") for exchange in lms.exchanges)


def test_a_launch_creates_the_course_the_member_and_the_assignment_once(connected):
    for user in (connected.teacher, connected.student, connected.student):
        assert opened(connected.launch(user))

    (assignment,) = connected.rows(Assignment)
    (column,) = connected.rows(GradeColumn)
    assert (assignment.title, assignment.maximum) == ("Loops", 10)
    assert column.url == connected.lms.column_url(connected.course, connected.link.columns[0])
    assert sorted(member.role for member in connected.rows(Member)) == ["student", "teacher"]
    assert connected.member(connected.student).lms_id == str(connected.student.number)


@pytest.mark.slow
@on_each_database
def test_a_class_that_launches_at_once_shares_one_course_and_assignment(in_moodle):
    users = [in_moodle.teacher, in_moodle.student, in_moodle.student, *(in_moodle.enrol() for _ in range(4))]
    with ThreadPoolExecutor(len(users)) as pool:
        assert all(map(opened, pool.map(in_moodle.launch, users)))
    assert [len(in_moodle.rows(table)) for table in (Course, Assignment, Member)] == [1, 1, 6]


@on_each_database
def test_known_students_launch_at_once_and_create_nothing(in_moodle):
    users = [in_moodle.student, *(in_moodle.enrol() for _ in range(3))]
    assert all(opened(in_moodle.launch(user)) for user in users)
    in_moodle.course.title = "Renamed"
    with ThreadPoolExecutor(8) as pool:
        assert all(map(opened, pool.map(in_moodle.launch, users * 2)))
    assert [len(in_moodle.rows(table)) for table in (Assignment, Member)] == [1, 4]
    assert [course.title for course in in_moodle.rows(Course)] == ["Renamed"]


def test_each_bad_launch_is_refused_with_its_cause(in_moodle):
    now = int(time.time())
    headers = [({"kid": ABSENT}, "does not name the key"), ({"kid": "wrong"}, "does not publish")]
    claims = [
        ({LTI + "version": ABSENT}, "expected 1.3.0"),
        ({LTI + "version": "11.3"}, "expected 1.3.0"),
        ({LTI + "message_type": ABSENT}, "not a kind of LTI message"),
        ({LTI + "message_type": "DataPrivacyLaunchRequest"}, "not a kind of LTI message"),
        ({LTI + "roles": ABSENT}, "Missing Roles"),
        ({LTI + "roles": "Learner"}, "claim/roles"),
        ({LTI + "deployment_id": ABSENT}, "names no deployment"),
        ({LTI + "deployment_id": "other"}, "'other' is not registered"),
        ({LTI + "resource_link": {"title": "No id"}}, "Missing Resource Link Id"),
        ({LTI + "resource_link": ABSENT}, "Missing Resource Link Id"),
        ({"sub": ABSENT}, "does not say who you are"),
        ({"iat": 11111, "exp": 22222}, "expired"),
        ({"iat": 11111}, "expired"),
        ({"iat": now + 3600, "exp": now + 7200}, "clocks"),
        ({"exp": now - 90}, "expired"),
        ({"iat": ABSENT}, '"iat"'),
        ({"exp": ABSENT}, '"exp"'),
        ({"iss": "https://other.example"}, "another issuer"),
        ({"aud": "other"}, "another client id"),
        ({"azp": "other"}, "another client id"),
        ({"aud": [in_moodle.tool.client_id, "other"]}, "another client id"),
        ({"nonce": "other"}, "does not answer this browser's login"),
        ({"nonce": ABSENT}, "does not answer this browser's login"),
    ]
    for field, cases in (("header", headers), ("claims", claims)):
        for change, saying in cases:
            assert_refused(
                in_moodle, in_moodle.launch(in_moodle.student, **{field: change}).page, saying, change
            )


def test_each_valid_variant_opens_for_a_teacher_and_a_student(in_moodle):
    client = in_moodle.tool.client_id
    for user, role in ((in_moodle.teacher, "Instructor"), (in_moodle.student, "Learner")):
        variants = [
            {
                LTI + "roles": [
                    VOCABULARY + "lis/v2/institution/person#Staff",
                    f"{MEMBERSHIP}#{role}",
                    "urn:unknown",
                ]
            },
            {LTI + "roles": [role]},
            NO_PERSONAL_DATA,
            NO_PERSONAL_DATA | {"email": "only@example.com"},
            NO_PERSONAL_DATA | {"given_name": "Only", "family_name": "Names"},
            {"aud": ["other", client], "azp": client},
            {"iat": int(time.time()) + 50},
            {"exp": int(time.time()) - 20},
        ]
        for claims in variants:
            assert opened(in_moodle.launch(user, claims=claims)), claims
        assert (in_moodle.member(user).email, in_moodle.member(user).role) == (
            user.email,
            role.replace("Instructor", "teacher").replace("Learner", "student"),
        )


def test_a_valid_launch_with_no_course_role_is_explained_and_gets_no_access(in_moodle):
    for claims in (
        {LTI + "roles": []},
        {LTI + "roles": [""]},
        {LTI + "roles": [MEMBERSHIP + "#Unknown"]},
        {LTI + "roles": [VOCABULARY + "lis/v2/institution/person#Instructor"]},
    ):
        page = in_moodle.launch(in_moodle.teacher, claims=claims).page
        assert (page.status_code, "The launch was valid" in words(page)) == (200, True), claims
    assert in_moodle.rows(Grant) == in_moodle.rows(Course) == []


def test_no_signed_claim_of_an_odd_type_gives_a_server_error(in_moodle):
    names = ["sub", "iat", "exp", "aud", "nonce", "name", GRADES, ROSTER]
    names += [
        LTI + name
        for name in ("context", "resource_link", "custom", "roles", "deployment_id", "tool_platform")
    ]
    odd = {
        "id": "a\0\ud800",
        "title": ["x"],
        "scope": 3,
        "lineitem": "javascript:1",
        "context_memberships_url": "[",
    }
    for name in names:
        for value in ([{}], odd, "\0\ud800" * 200, 1e400):
            assert in_moodle.launch(in_moodle.student, claims={name: value}).page.status_code < 500, (
                name,
                value,
            )


def test_forged_and_garbled_tokens_are_refused(in_moodle):
    def part(value):
        return base64.urlsafe_b64encode(json.dumps(value).encode()).decode().rstrip("=")

    kid = in_moodle.lms.keys[0].id
    forgeries = [
        (lambda claims: "", "no readable token"),
        (lambda claims: "a.b.c", "no readable token"),
        (lambda claims: f"{part([])}.{part(1)}.", "no readable token"),
        (lambda claims: "é" * 100_001, "no readable token"),
        (lambda claims: f"{part({'alg': 'none', 'kid': kid})}.{part(claims)}.", "not signed with RSA"),
        (lambda claims: f"{part({'alg': 'HS256', 'kid': kid})}.{part(claims)}.c2ln", "not signed with RSA"),
        (lambda claims: SigningKey().sign(claims, {"kid": kid}), "signature is wrong"),
    ]
    for forge, saying in forgeries:
        browser = Browser()
        form = browser.authorise(in_moodle.lms, click(in_moodle.lms, in_moodle.student, in_moodle.link))
        claims = jwt.decode(form.fields["id_token"], options={"verify_signature": False})
        assert_refused(in_moodle, browser.submit(form, {"id_token": forge(claims)}), saying)


def test_a_launch_works_once_and_only_in_the_browser_that_logged_in(in_moodle):
    lms, browser = in_moodle.lms, Browser()
    stolen = Browser().submit(browser.authorise(lms, click(lms, in_moodle.student, in_moodle.link)))
    assert_refused(in_moodle, stolen, "new window")

    first, second = (browser.authorise(lms, click(lms, in_moodle.student, in_moodle.link)) for _ in range(2))
    assert_refused(
        in_moodle, browser.submit(first, {"id_token": second.fields["id_token"]}), "does not answer"
    )
    assert browser.submit(second).status_code == 200
    assert "used already" in words(browser.submit(second))


def test_an_error_reply_from_the_platform_is_explained(in_moodle):
    browser = Browser()
    form = browser.authorise(in_moodle.lms, click(in_moodle.lms, in_moodle.student, in_moodle.link))
    reply = {
        "state": form.fields["state"],
        "error": "login_required",
        "error_description": "<b>No session</b>",
    }
    page = browser.post(form.action, data=reply)
    assert_refused(in_moodle, page, "login_required <b>No session</b>")
    assert_refused(in_moodle, browser.get(form.action), "cannot be opened directly")


def test_the_login_echoes_the_hint_and_ignores_the_target_that_it_is_given(in_moodle, tool_url):
    fields = in_moodle.lms.begin(click(in_moodle.lms, in_moodle.student, in_moodle.link)).fields
    fields |= {"target_link_uri": "https://elsewhere.example/", "lti_message_hint": '{"a": "B &c"}'}
    reply = Browser().get(f"{tool_url}/lti/login", params=fields, allow_redirects=False)
    query = parse_qs(urlsplit(reply.headers["Location"]).query)
    assert query["redirect_uri"] == [f"{tool_url}/lti/launch"]
    assert query["lti_message_hint"] == ['{"a": "B &c"}']
    assert {"Partitioned", "Secure", "HttpOnly", "SameSite=None"} <= set(
        reply.raw.headers.getlist("Set-Cookie")[0].split("; ")
    )


@pytest.mark.parametrize(
    "change", [{"iss": "https://unknown.example"}, {"client_id": "\0"}, {"login_hint": ""}]
)
def test_a_login_from_an_unknown_platform_is_refused(in_moodle, tool_url, change):
    fields = in_moodle.lms.begin(click(in_moodle.lms, in_moodle.student, in_moodle.link)).fields
    assert Browser().post(f"{tool_url}/lti/login", data=fields | change).status_code == 400


def test_two_clients_of_one_issuer_share_no_course_and_no_login(in_canvas):
    other = Connection(in_canvas.site, in_canvas.lms)
    same_course = in_canvas.lms.add_link(in_canvas.course, tool=other.tool)
    assert opened(in_canvas.launch(in_canvas.student))
    browser = other.launch(in_canvas.student, same_course)
    assert browser.get(in_canvas.url("/assignments")).status_code == 401

    for_the_other = {"aud": other.tool.client_id, "azp": other.tool.client_id}
    assert in_canvas.launch(in_canvas.student, claims=for_the_other).page.status_code == 400


def test_a_client_open_to_any_deployment_learns_them_from_launches(in_canvas, site):
    with site.database.write() as db:
        registrations.add(db, site, registration_of(in_canvas.lms, in_canvas.tool, any_deployment=True))
    assert opened(in_canvas.launch(in_canvas.student, claims={LTI + "deployment_id": "7:abc"}))
    assert {row.deployment_id for row in in_canvas.rows(Deployment)} == {"1", "7:abc"}


def test_a_disabled_platform_has_no_launches_or_sessions(in_moodle, site, tool_url):
    browser = in_moodle.launch(in_moodle.student)
    with site.database.write() as db:
        registrations.set_enabled(db, db.get_one(Platform, in_moodle.platform.id), False)
    assert browser.get(browser.page.url).status_code == 401
    login = in_moodle.lms.begin(click(in_moodle.lms, in_moodle.student, in_moodle.link))
    assert "switched off" in words(browser.post(login.action, data=login.fields))


def test_the_key_set_is_cached_and_a_rotation_is_followed_at_once(in_moodle):
    assert all(opened(in_moodle.launch(in_moodle.student)) for _ in range(3))
    assert key_set_fetches(in_moodle.lms) == 1
    in_moodle.lms.rotate_key()
    assert opened(in_moodle.launch(in_moodle.student))
    assert key_set_fetches(in_moodle.lms) == 2


def test_unknown_keys_cause_a_bounded_number_of_fetches(in_moodle, monkeypatch):
    monkeypatch.setattr(key_sets, "PER_SECONDS", 3600)
    for number in range(key_sets.MAX_FETCHES + 3):
        in_moodle.launch(in_moodle.student, header={"kid": f"unknown-{number}"})
    assert key_set_fetches(in_moodle.lms) == key_sets.MAX_FETCHES
    assert opened(in_moodle.launch(in_moodle.student))


@pytest.mark.faults
def test_a_failed_key_fetch_is_not_cached_and_known_keys_outlast_an_outage(in_moodle, monkeypatch):
    faults = in_moodle.lms.faults
    faults.key_set_down = True
    assert_refused(in_moodle, in_moodle.launch(in_moodle.student).page, "status 503")
    faults.key_set_down = False
    assert opened(in_moodle.launch(in_moodle.student))
    faults.key_set_down = True
    monkeypatch.setattr(key_sets, "FRESH_SECONDS", 0)
    assert opened(in_moodle.launch(in_moodle.student))


def test_a_submission_review_opens_a_students_work_for_staff_only(connected):
    student, classmate = connected.student, connected.enrol(Role.STUDENT)
    connected.launch(student)
    page = connected.launch(connected.teacher, review_of=student).page
    assert page.status_code == 200
    assert page.url.endswith(f"/students/{connected.member(student).id}")
    assert opened(connected.launch(student, review_of=student))
    assert connected.launch(classmate, review_of=student).page.status_code == 403


def test_a_review_of_the_estimates_column_opens_the_students_page(in_moodle, site):
    in_moodle.launch(in_moodle.student)
    link = in_moodle.lms.add_link(in_moodle.course, "Continuous assessment", maximum=10)
    with site.database.write() as db:
        url = in_moodle.lms.column_url(in_moodle.course, link.columns[0])
        postings.ensure_column(db, db.merge(in_moodle.cohort()), None, label=link.title, maximum=10, url=url)
    page = in_moodle.launch(in_moodle.teacher, link, review_of=in_moodle.student).page
    assert page.url == in_moodle.url(f"/students/{in_moodle.member(in_moodle.student).id}")
    assert len(in_moodle.rows(Assignment)) == 1


def test_a_variable_that_the_platform_did_not_expand_is_no_id(in_canvas):
    student = in_canvas.student
    student.has_sis_id = False
    in_canvas.launch(student, claims={"email": "$Person.email.primary"})
    assert (in_canvas.member(student).id_number, in_canvas.member(student).email) == (None, None)
    in_canvas.sync_roster()
    assert not in_canvas.member(student).id_number
