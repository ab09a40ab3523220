"""Installing the tool: by invitation, by hand and by Canvas's JSON; then diagnosing it."""

import json
from datetime import timedelta

import pytest
import requests
from click.testing import CliRunner
from sqlalchemy import select, update

from lti_grader.cli import cli
from lti_grader.db.base import now
from lti_grader.db.tables.platforms import Invitation, SigningKey
from lti_grader.demo.lms import Role, names
from lti_grader.errors import UserError
from lti_grader.lti import dynamic_registration, transport
from lti_grader.lti.claims import VARIABLES
from lti_grader.services.platforms import signing_keys
from tests.support.connection import words
from tests.support.lms import launch


@pytest.fixture
def command(site):
    def run(*arguments, **options):
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
        return CliRunner().invoke(
            cli, [*arguments, *flags], env=site.settings.environment(), catch_exceptions=False
        )

    return run


def registered(command):
    return [json.loads(line) for line in command("platform", "list", "--json").stdout.splitlines()]


def launch_as_teacher(lms):
    course = lms.add_course()
    return launch(lms, lms.add_user(course, Role.TEACHER, "Ada"), lms.add_link(course, maximum=10)).page


def test_one_invitation_registers_one_platform(command, tool_url, any_lms):
    invitation = command("platform", "invite").stdout.strip()
    assert "Paste this address" in words(requests.get(invitation))
    page = requests.get(any_lms.registration_url(invitation))
    assert "Two steps remain" in words(page)
    assert "frame-ancestors *" in page.headers["Content-Security-Policy"]
    (tool,) = any_lms.tools.values()
    assert (tool.shares_names, tool.custom) == (True, VARIABLES[any_lms.rules.family])
    assert set(tool.scopes) == set(names.ALL_SCOPES)
    assert "Ada" in words(launch_as_teacher(any_lms))

    assert requests.get(any_lms.registration_url(invitation)).status_code == 403
    assert [row["courses"] for row in registered(command)] == [1]


def test_without_a_live_invitation_the_platform_is_not_even_asked(command, site, tool_url, lms):
    expired = command("platform", "invite").stdout.strip()
    with site.database.write() as db:
        db.execute(update(Invitation).values(expires_at=now() - timedelta(seconds=1)))
    for address in (expired, f"{tool_url}/lti/register", f"{tool_url}/lti/register?invitation=guess"):
        assert requests.get(lms.registration_url(address)).status_code == 403
    assert lms.exchanges == []


def test_a_failed_registration_says_why_and_keeps_the_invitation(command, tool_url, lms):
    invitation = command("platform", "invite").stdout.strip()
    spent = lms.registration_url(invitation)
    lms.registration_tokens.clear()
    assert "token_already_used" in words(requests.get(spent))

    lms.issuer = "https://moodle.example.edu"
    assert "claims to be https://moodle.example.edu" in words(requests.get(lms.registration_url(invitation)))
    assert lms.tools == {}
    lms.issuer = lms.url
    assert requests.get(lms.registration_url(invitation)).status_code == 200


@pytest.mark.parametrize(
    ("served_at", "issuer", "accepted"),
    [
        ("https://lms.example/moodle/config", "https://lms.example/moodle", True),
        ("https://lms.example/moodle2/config", "https://lms.example/moodle", False),
        ("https://lms.example.evil.example/config", "https://lms.example", False),
        ("https://sso.canvaslms.com/config", "https://canvas.instructure.com", True),
        ("https://canvas.instructure.com.evil.example/config", "https://canvas.instructure.com", False),
    ],
)
def test_a_configuration_must_come_from_its_issuer(monkeypatch, served_at, issuer, accepted):
    endpoints = dict.fromkeys(
        ("authorization_endpoint", "token_endpoint", "jwks_uri", "registration_endpoint"), served_at
    )
    reply = transport.Reply(served_at, 200, "OK", {}, json.dumps({"issuer": issuer, **endpoints}).encode())
    monkeypatch.setattr(transport, "send", lambda *_, **__: reply)
    if accepted:
        assert dynamic_registration.read_offer(served_at, "token").issuer == issuer
    else:
        with pytest.raises(UserError, match="claims to be"):
            dynamic_registration.read_offer(served_at, "token")


def test_a_platform_added_by_hand_launches_and_gains_deployments(command, tool_url, lms):
    details = lms.details(lms.add_tool(tool_url))
    assert f"{tool_url}/lti/launch" in command("platform", "add", **details).stdout
    command("platform", "add", **details | {"deployment_id": "2"})
    assert launch_as_teacher(lms).status_code == 200
    assert [row["deployments"] for row in registered(command)] == [["1", "2"]]

    command("platform", "disable", "1")
    assert "(disabled)" in command("platform", "list").stdout
    command("platform", "enable", "1")
    assert registered(command)[0]["enabled"]
    assert "There is no platform 7" in command("platform", "disable", "7").stderr


@pytest.mark.parametrize(
    "change",
    [
        {"token_url": "http://lms.example/token"},
        {"jwks_url": "http://127.0.0.1@lms.example/keys"},
        {"auth_url": "lms.example/auth"},
        {"issuer": "http://lms.example"},
        {"client_id": " "},
    ],
)
def test_a_bad_address_is_refused_in_one_line(command, change):
    good = dict.fromkeys(("issuer", "auth_url", "token_url", "jwks_url"), "https://lms.example")
    result = command("platform", "add", **good | {"client_id": "c", "deployment_id": "1"} | change)
    assert (result.exit_code, len(result.stderr.splitlines()), registered(command)) == (1, 1, [])


def test_canvas_json_asks_for_names_and_has_only_string_values(command, tool_url):
    configuration = json.loads(command("platform", "canvas-json").stdout)
    assert configuration == requests.get(f"{tool_url}/lti/canvas.json").json()
    assert configuration["extensions"][0]["privacy_level"] == "public"
    assert all(isinstance(value, str) for value in configuration["custom_fields"].values())
    (key,) = requests.get(configuration["public_jwk_url"]).json()["keys"]
    assert (set(key), key["alg"], key["use"]) == ({"kty", "n", "e", "kid", "alg", "use"}, "RS256", "sig")


def wrong_settings(command):
    result = command("platform", "diagnose", str(registered(command)[-1]["id"]))
    wrong = dict(
        line.removeprefix("WRONG  ").split(": ", 1)
        for line in result.stdout.splitlines()
        if line.startswith("WRONG")
    )
    assert result.exit_code == bool(wrong)
    return wrong


@pytest.mark.parametrize("setting", [None, "auth_url", "token_url", "jwks_url", "client_id"])
def test_the_diagnosis_names_the_wrong_option(command, tool_url, lms, setting):
    details = lms.details(lms.add_tool(tool_url))
    command("platform", "add", **details | ({setting: details[setting] + "x"} if setting else {}))
    assert list(wrong_settings(command)) == ([f"--{setting.replace('_', '-')}"] if setting else [])


def test_the_diagnosis_names_what_is_wrong_in_the_lms(command, in_moodle):
    in_moodle.lms.faults.tool_keys_blocked = True
    assert "private addresses" in wrong_settings(command)["--token-url"]
    in_moodle.lms.faults.tool_keys_blocked = False

    in_moodle.tool.scopes = tuple(scope for scope in names.ALL_SCOPES if not scope.endswith("/lineitem"))
    in_moodle.tool.deployment_id = "9"
    in_moodle.launch(in_moodle.student)
    in_moodle.lms.faults.clock_skew = -120
    wrong = wrong_settings(command)
    assert list(wrong) == ["column management", "clock", "latest launch"]
    assert "Deployment '9'" in wrong["latest launch"]


def test_a_key_is_published_before_it_signs_and_after_it_stops(command, site, in_canvas):
    def state_after(days):
        with site.database.write() as db:
            for key in db.scalars(select(SigningKey)):
                key.signs_from -= timedelta(days=days)
                key.retires_at = key.retires_at and key.retires_at - timedelta(days=days)
            signing = signing_keys.current(db, site).kid
        in_canvas.lms.expire_tokens()
        assert in_canvas.choose(titles=f"Activity {len(in_canvas.course.links)}")
        return signing, [key["kid"] for key in signing_keys.key_set(site)["keys"]]

    old, _ = state_after(0)
    new = command("keys", "rotate").stdout.split()[0]
    assert state_after(0) == (old, [old, new])
    assert state_after(1.5) == (new, [old, new])
    assert state_after(1) == (new, [new])
    newest = command("keys", "rotate", "--now").stdout.split()[0]
    assert state_after(0) == (newest, [newest])
    assert command("keys", "list").stdout.startswith(f"{newest}  signing")


def test_the_database_alone_does_not_reveal_a_private_key(site, in_moodle):
    with site.database.read() as db:
        secret_line = signing_keys.current(db, site).pem.splitlines()[5]
    assert not any(secret_line in file.read_bytes() for file in site.settings.data.glob("*.sqlite*"))


def test_grades_and_roster_use_the_token_audience_that_the_platform_states(command, tool_url, any_lms):
    if any_lms.rules.family != "canvas":
        any_lms.faults.token_audience = "https://api.lms.example/auth/token"
    requests.get(any_lms.registration_url(command("platform", "invite").stdout.strip()))
    launch_as_teacher(any_lms)
    checked = command("platform", "diagnose", "1")
    assert checked.exit_code == 0, checked.output
