"""A platform that is neither Moodle nor Canvas, and sends no more than LTI requires."""

from urllib.parse import parse_qs, urlsplit

import pytest
from sqlalchemy import update

from lti_grader.db.tables.courses import Course, Member
from lti_grader.db.tables.gradebook import GradeColumn
from lti_grader.db.tables.grants import Grant
from lti_grader.db.tables.platforms import Deployment, Platform
from lti_grader.demo.browser import Browser
from lti_grader.demo.lms import ABSENT
from lti_grader.lti.claims import GRADES, LTI, ROSTER
from lti_grader.lti.gradebook import SCOPE
from lti_grader.lti.tool import Tool
from lti_grader.web.app import create_app
from tests.support.connection import words
from tests.support.lms import click

OPTIONAL = [LTI + name for name in ("tool_platform", "launch_presentation", "custom", "lis", "ext")]
BARE = dict.fromkeys((*OPTIONAL, ROSTER, "name", "given_name", "family_name", "email"), ABSENT)


@pytest.fixture
def other(in_moodle, site):
    with site.database.write() as db:
        db.execute(update(Platform).values(product=""))
    return in_moodle


def test_the_score_scope_is_enough_for_grades_and_the_teacher_is_told_its_limit(other):
    other.tool.scopes, column = (SCOPE + "score",), other.link.columns[0]
    service = {"scope": [SCOPE + "score"], "lineitem": other.lms.column_url(other.course, column)}
    claims = BARE | {GRADES: service}
    other.launch(other.teacher, claims=claims).submit("/without-tests")
    receipt = other.launch(other.student, claims=claims).submit("files", files={"files": ("a.py", b"1")})
    assert "this work is stored" in words(receipt)

    other.owe(70, other.student)
    assert column.grade(other.student) == 7
    page = words(other.launch(other.teacher, claims=claims).get(other.url("/delivery")))
    assert "waits here for your approval" in page
    assert "Compare with the gradebook" not in page


def test_a_link_with_no_context_is_a_course_by_itself(other):
    claims = BARE | {LTI + "context": ABSENT}
    links = (other.link, other.link, other.lms.add_link(other.course, "Lists", maximum=10))
    first, again, second = (other.launch(other.student, link, claims=claims).page.url for link in links)
    assert first == again != second
    assert sorted(course.title for course in other.rows(Course)) == ["Lists", "Loops"]
    assert len(other.rows(GradeColumn)) == 2


def test_a_chooser_with_no_context_is_explained(other):
    page = other.launch(other.teacher, other.course, claims=BARE | {LTI + "context": ABSENT}).page
    assert ("outside any course" in words(page), other.rows(Grant)) == (True, [])


@pytest.mark.parametrize(("family", "courses"), [("", 2), ("canvas", 1)])
def test_a_context_id_names_a_course_only_in_its_deployment_except_on_canvas(other, site, family, courses):
    with site.database.write() as db:
        db.add(Deployment(platform_id=other.platform.id, deployment_id="second"))
    claims = BARE | {LTI + "tool_platform": {"guid": "1", "product_family_code": family}}
    other.launch(other.student, claims=claims)
    other.launch(other.student, claims=claims | {LTI + "deployment_id": "second"})
    assert len(other.rows(Course)) == len(other.rows(Member)) == courses


@pytest.mark.parametrize(
    ("host", "returns_to"), [("127.0.0.1", "127.0.0.1"), ("elsewhere.example", "localhost")]
)
def test_only_the_other_loopback_name_can_change_where_a_launch_returns(other, tool_port, host, returns_to):
    fields = other.lms.begin(click(other.lms, other.student, other.link)).fields
    reply = Browser().get(
        f"http://localhost:{tool_port}/lti/login",
        params=fields,
        headers={"Host": f"{host}:{tool_port}"},
        allow_redirects=False,
    )
    query = parse_qs(urlsplit(reply.headers["Location"]).query)
    assert query["redirect_uri"] == [f"http://{returns_to}:{tool_port}/lti/launch"]


def test_a_public_site_has_one_redirect_address_and_only_a_secure_cookie(site):
    public = "https://grader.example.edu"
    assert Tool(public).as_reached_at("127.0.0.1:443").url == public
    site.settings.url = public
    reply = create_app(site).test_client().get("/lti/login", base_url=public)
    (cookie,) = reply.headers.getlist("Set-Cookie")
    assert (cookie.startswith("__Host-"), "; Secure" in cookie) == (True, True)


def test_only_a_platform_that_is_not_registered_may_frame_its_refusal(other):
    def ancestors(page):
        return page.headers["Content-Security-Policy"].partition("frame-ancestors ")[2]

    browser = other.launch(other.student, claims={LTI + "version": ABSENT})
    assert ancestors(browser.page) == f"'self' {other.lms.url}"
    unknown = browser.get("/lti/login", params={"iss": "https://unknown.example", "login_hint": "1"})
    assert ancestors(unknown) == "*"
