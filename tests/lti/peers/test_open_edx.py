"""The flows against Open edX's platform code. OPEN_EDX_PYTHON names a Python that has lti-consumer-xblock."""

import os
import subprocess
from pathlib import Path

import pytest
import requests
from sqlalchemy import select

from lti_grader.db.tables.courses import Member
from lti_grader.db.tables.gradebook import Grade, GradeColumn
from lti_grader.demo.browser import Browser
from lti_grader.jobs.runner import run_owed
from lti_grader.lti.platform import Registration
from lti_grader.services.cohorts import roster
from lti_grader.services.gradebook import postings
from lti_grader.services.platforms import registrations
from tests.support.connection import words
from tests.support.web import free_port, wait_until

PYTHON = os.environ.get("OPEN_EDX_PYTHON")
pytestmark = [pytest.mark.peer, pytest.mark.skipif(not PYTHON, reason="OPEN_EDX_PYTHON is not set")]


@pytest.fixture
def open_edx(site, tool_url, tmp_path):
    port = str(free_port())
    command = [PYTHON, Path(__file__).with_name("open_edx_host.py"), port, tool_url, tmp_path / "edx.sqlite"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as host:
        try:
            assert host.stdout.readline() == "listening\n"
            url = f"http://127.0.0.1:{port}"
            with site.database.write() as db:
                registrations.add(
                    db, site, Registration(**requests.get(f"{url}/details").json(), deployment_ids=("1",))
                )
            yield url
        finally:
            host.terminate()


def launch(address):
    browser = Browser()
    browser.get(address).raise_for_status()
    browser.submit("id_token").raise_for_status()
    return browser


def test_deep_link_launch_upload_roster_and_grades(open_edx, site):
    teacher = launch(f"{open_edx}/start/1?choose")
    teacher.submit("titles", {"titles": "Nested loops"})
    teacher.submit("JWT").raise_for_status()
    assert "Nested loops" in words(launch(f"{open_edx}/start/1").submit("/without-tests"))

    student = launch(f"{open_edx}/start/2")
    assert "loops.py" in words(student.submit("files", files={"files": ("loops.py", b"print(1)\n")}))

    run_owed(site, roster.SYNC)
    with site.database.read() as db:
        members = {member.user_id: member for member in db.scalars(select(Member))}
    assert {user: one.role for user, one in members.items()} == {
        "user-1": "teacher",
        "user-2": "student",
        "user-3": "student",
    }

    for score in (40, 75):
        with site.database.write() as db:
            owed = postings.OwedGrade(members["user-2"].id, score)
            postings.owe_grades(db, db.scalars(select(GradeColumn)).one(), [owed])

        def delivered():
            run_owed(site, postings.DELIVER)
            with site.database.read() as db:
                return db.scalars(select(Grade.state)).one() != "waiting"

        wait_until(delivered)
        assert requests.get(f"{open_edx}/scores").json() == {"user-2": score / 100}
