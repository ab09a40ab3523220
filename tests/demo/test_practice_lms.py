"""The practice LMS, seen from a minimal tool that shares no code with it or with lti-grader."""

import threading
import time
import uuid
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from urllib.parse import parse_qs, urlencode, urlsplit

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from flask import Flask, redirect, request
from werkzeug.serving import make_server

from lti_grader.demo.browser import Browser, Page
from lti_grader.demo.lms import ABSENT, Role, names
from lti_grader.demo.lms.canvas import EXTENSION
from lti_grader.demo.lms.names import LTI
from tests.support.lms import click, launch

NOON = datetime(2020, 1, 1, 12, tzinfo=UTC)


def new_key():
    return jwt.PyJWK.from_json(jwt.algorithms.RSAAlgorithm.to_jwk(rsa.generate_private_key(65537, 2048)))


@pytest.fixture(scope="module")
def key():
    return new_key()


@pytest.fixture(scope="module")
def tool_url(key):
    app = Flask(__name__)

    @app.get("/.well-known/jwks.json")
    def keys():
        jwk = jwt.algorithms.RSAAlgorithm.to_jwk(key.key.public_key(), as_dict=True)
        return {"keys": [jwk | {"kid": "one", "alg": "RS256", "use": "sig"}]}

    @app.post("/lti/login")
    def login():
        query = request.form.to_dict() | {
            "scope": "openid",
            "response_type": "id_token",
            "response_mode": "form_post",
            "prompt": "none",
            "nonce": "n",
            "state": "s",
            "redirect_uri": request.form["target_link_uri"],
        }
        return redirect(f"{request.form['iss']}/lti/auth?{urlencode(query)}")

    @app.post("/lti/launch")
    def echo():
        return request.form.to_dict()

    server = make_server("127.0.0.1", 0, app, threaded=True)
    threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
    yield f"http://localhost:{server.port}"
    server.shutdown()


class Site:
    """A course with one student and one activity, and a tool's calls to its services."""

    def __init__(self, lms, tool_url, key):
        self.lms, self.key, self.http = lms, key, Browser()
        self.tool = lms.add_tool(tool_url)
        self.course = lms.add_course()
        self.student = lms.add_user(self.course, Role.STUDENT)
        self.link = lms.add_link(self.course, maximum=10)
        self.column = self.link.columns[0]
        self.http.headers["Authorization"] = "Bearer " + self.ask_token().json()["access_token"]

    def sign(self, key=None, **claims):
        now = int(time.time())
        claims = {"iss": self.tool.client_id, "iat": now, "exp": now + 60} | claims
        return jwt.encode(claims, key or self.key, "RS256", headers={"kid": "one"})

    def ask_token(self, key=None):
        url = self.lms.details(self.tool)["token_url"]
        form = {
            "grant_type": "client_credentials",
            "client_assertion_type": "urn:ietf:params:oauth:client-assertion-type:jwt-bearer",
            "client_assertion": self.sign(key, sub=self.tool.client_id, aud=url, jti=uuid.uuid4().hex),
            "scope": " ".join(names.ALL_SCOPES),
        }
        return self.http.post(url, data=form)

    def url(self, service):
        parts = urlsplit(self.lms.column_url(self.course, self.column))
        return parts._replace(path=f"{parts.path}/{service}").geturl()

    def post(self, given, after=0.0, **fields):
        score = {
            "userId": self.student.id,
            "scoreGiven": given,
            "scoreMaximum": 10,
            "activityProgress": "Completed",
            "gradingProgress": "FullyGraded",
            "timestamp": (NOON + timedelta(seconds=after)).isoformat(),
        }
        headers = {"Content-Type": "application/vnd.ims.lis.v1.score+json"}
        return self.http.post(self.url("scores"), json=score | fields, headers=headers, allow_redirects=False)

    def claims(self, user, target, **options):
        token = launch(self.lms, user, target, **options).page.json()["id_token"]
        keys = jwt.PyJWKSet.from_dict(self.http.get(self.lms.details(self.tool)["jwks_url"]).json())
        key = keys[jwt.get_unverified_header(token)["kid"]]
        return jwt.decode(token, key, ["RS256"], audience=self.tool.client_id)

    @property
    def grade(self):
        return self.column.grade(self.student)


@pytest.fixture
def site(lms, tool_url, key):
    return Site(lms, tool_url, key)


@pytest.fixture
def canvas_site(canvas, tool_url, key):
    return Site(canvas, tool_url, key)


def test_a_launch_carries_a_signed_token_with_the_links_column(site):
    site.link.custom = {"Known": "$User.username", "unknown": "$No.such"}
    claims = site.claims(site.student, site.link, claims={"email": ABSENT})
    assert claims[LTI + "roles"] == [names.VOCABULARY + "membership#Learner"]
    assert claims[names.AGS]["lineitem"].endswith("/lineitem?type_id=1")
    username = site.student.username
    assert claims[LTI + "custom"] == {"Known": username, "known": username, "unknown": "$No.such"}
    assert "email" not in claims


def test_moodle_honours_a_message_hint_once(site):
    login = site.lms.begin(click(site.lms, site.student, site.link))
    replies = [Page(site.http.post(login.action, data=login.fields)).form().fields for _ in range(2)]
    assert "id_token" in replies[0]
    assert replies[1]["error"] == "invalid_request"


def test_a_copied_course_names_its_original_and_has_new_empty_columns(site):
    teacher = site.lms.add_user(site.course, Role.TEACHER)
    site.tool.custom = {"history": "$Context.id.history"}
    site.post(5)
    copy = site.lms.copy_course(site.course)
    (link,) = copy.links.values()
    claims = site.claims(teacher, link)
    assert claims[LTI + "custom"]["history"] == site.course.id
    assert claims[names.AGS]["lineitem"] != site.lms.column_url(site.course, site.column)
    assert (copy.students, link.columns[0].cells) == ([], {})


def test_a_token_needs_the_tools_own_key(site):
    assert site.ask_token(new_key()).json()["error"] == "invalid_client"
    site.lms.faults.tool_keys_blocked = True
    assert site.ask_token().status_code == 404


def test_moodle_wants_each_timestamp_a_whole_second_later(site):
    assert [site.post(5, after).status_code for after in (0.1, 0.1, 0.9, -60, 1)] == [200, 409, 409, 409, 200]


@pytest.mark.parametrize(
    ("fields", "grade"),
    [
        ({"scoreGiven": 12}, 10),
        ({"scoreGiven": -1}, 0),
        ({"scoreGiven": 50, "scoreMaximum": 200}, 2.5),
        ({"scoreGiven": None}, None),
        ({"gradingProgress": "PendingManual"}, None),
    ],
)
def test_moodle_clamps_rescales_and_erases(site, fields, grade):
    site.post(5)
    assert site.post(7, after=1, **fields).status_code == 200
    assert site.grade == grade


@pytest.mark.parametrize(("of_activity", "grade"), [(True, 9.5), (False, 2)])
def test_a_teachers_edit_survives_only_on_an_activitys_column(site, of_activity, grade):
    site.column.of_activity = of_activity
    site.lms.edit_grade(site.column, site.student, 9.5)
    assert site.post(2, timestamp=(site.lms.now() + timedelta(seconds=2)).isoformat()).status_code == 200
    assert site.http.get(site.url("results")).json()[0]["resultScore"] == grade


def test_moodles_refusals(site):
    teacher = site.lms.add_user(site.course, Role.TEACHER)
    assert {site.post(5, userId=user).status_code for user in (teacher.id, "999")} == {400}
    assert site.http.get(site.url("results") + "&limit=5").status_code == 500
    site.column.locked = True
    assert site.post(5).status_code == 500
    site.lms.delete_column(site.course, site.column)
    assert site.post(5).status_code == 404
    site.lms.expire_tokens()
    assert site.post(5).status_code == 401


def test_canvas_spends_an_attempt_on_each_new_submission(canvas_site):
    site = canvas_site
    site.column.attempt_limit = 1
    assert [site.post(5).status_code, site.post(6, 1).status_code] == [200, 422]
    assert site.post(7, 2, **{EXTENSION: {"new_submission": False}}).status_code == 200
    assert site.post(8, 1, **{EXTENSION: {"new_submission": False}}).status_code == 400
    assert site.grade == 7


def test_canvas_pages_the_roster(canvas_site):
    site = canvas_site
    for _ in range(59):
        site.lms.add_user(site.course, Role.STUDENT)
    first = site.http.get(site.lms.roster_url(site.course))
    second = site.http.get(first.links["next"]["url"])
    assert [len(page.json()["members"]) for page in (first, second)] == [50, 10]
    assert site.http.get(first.links["next"]["url"].lower()).status_code == 400


def test_fault_switches(site):
    faults = site.lms.faults
    faults.fail_next, faults.retry_after = [503], "7"
    assert (site.post(1).headers["Retry-After"], site.grade) == ("7", None)
    faults.lost_reply_share = 1
    assert (site.post(2).status_code, site.grade) == (502, 2)
    faults.rate_limit = 0
    assert site.post(3, 1).status_code == 429
    faults.redirect, faults.clock_skew = True, 3600
    reply = site.post(4, 2)
    assert reply.status_code == 302
    assert parsedate_to_datetime(reply.headers["Date"]) > datetime.now(UTC) + timedelta(minutes=50)


@pytest.mark.parametrize(("maximum", "status"), [(100, 200), (150, 400), (7.5, 400)])
def test_deep_linking_adds_an_activity_that_moodles_form_accepts(site, maximum, status):
    teacher = site.lms.add_user(site.course, Role.TEACHER)
    settings = site.claims(teacher, site.course)[names.DEEP_LINKING + "deep_linking_settings"]
    item = {"type": "ltiResourceLink", "title": "Chosen", "lineItem": {"scoreMaximum": maximum}}
    claims = {
        LTI + "message_type": "LtiDeepLinkingResponse",
        LTI + "version": "1.3.0",
        LTI + "deployment_id": site.tool.deployment_id,
        names.DEEP_LINKING + "content_items": [item],
    }
    reply = site.http.post(
        settings["deep_link_return_url"], {"JWT": site.sign(aud=site.lms.issuer, **claims)}
    )
    assert reply.status_code == status
    assert ("Chosen" in [column.label for column in site.course.columns.values()]) == (status == 200)


def test_a_registration_token_works_once(lms, tool_url):
    query = parse_qs(urlsplit(lms.registration_url(f"{tool_url}/lti/register")).query)
    http = Browser()
    endpoint = http.get(query["openid_configuration"][0]).json()["registration_endpoint"]
    http.headers["Authorization"] = "Bearer " + query["registration_token"][0]
    tool = {
        "initiate_login_uri": f"{tool_url}/lti/login",
        "redirect_uris": [f"{tool_url}/lti/launch"],
        "jwks_uri": f"{tool_url}/.well-known/jwks.json",
        names.TOOL_CONFIGURATION: {"target_link_uri": f"{tool_url}/lti/launch"},
    }
    assert http.post(endpoint, json=tool).json()["client_id"] in lms.tools
    assert http.post(endpoint, json=tool).status_code == 401


def test_a_visitor_finds_the_gradebook_and_a_teacher_can_edit_it(site):
    teacher = site.lms.add_user(site.course, Role.TEACHER)
    site.post(7.25)
    browser = Browser()
    (course_page,) = [
        link for link in Page(browser.get(site.lms.url)).links if link.endswith(f"/{teacher.id}")
    ]
    for link in Page(browser.get(course_page)).links:
        assert browser.get(link).status_code == 200
    assert "7.25" in browser.get(f"{course_page}/gradebook").text
    assert browser.submit("grade", {"grade": "11"}).status_code == 400
    browser.get(f"{course_page}/gradebook")
    browser.submit("grade", {"grade": "9"})
    assert site.grade == 9
