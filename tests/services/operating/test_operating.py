import json
import logging
import shutil
import signal
import subprocess
import sys
from datetime import timedelta

import pytest
import requests
from click.testing import CliRunner
from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy import text

from lti_grader import logs
from lti_grader.cli import cli
from lti_grader.config import Settings
from lti_grader.db.base import now
from lti_grader.db.tables.attempts import File
from lti_grader.db.tables.operations import Job
from lti_grader.jobs import supervisor
from lti_grader.services.site import open_site
from lti_grader.web import rate_limits
from lti_grader.web.app import create_app
from tests.support.site import on_each_database
from tests.support.web import free_port, wait_until

pytestmark = pytest.mark.slow


def answers(url):
    try:
        return requests.get(url, timeout=30).ok
    except requests.ConnectionError:
        return False


@on_each_database
def test_serve_runs_pages_and_workers_and_stops_cleanly(site, classroom):
    server = supervisor.start(site.settings, ["serve", "--processes=1"])
    try:
        wait_until(lambda: answers(f"{site.settings.url}/readyz"))
        classroom.hand_in(classroom.member(), classroom.assignment().exercises[0])
        wait_until(lambda: classroom.rows(File)[0].measurement)
    finally:
        server.send_signal(signal.SIGTERM)
        assert server.wait() == 0
    assert not answers(f"{site.settings.url}/healthz")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells a child that its parent died")
def test_a_killed_supervisor_frees_the_port(site):
    server = supervisor.start(site.settings, ["serve", "--processes=1"])
    try:
        wait_until(lambda: answers(f"{site.settings.url}/healthz"))
    finally:
        server.kill()
        server.wait()
    wait_until(lambda: not answers(f"{site.settings.url}/healthz"))


def test_an_unknown_option_is_one_line():
    assert CliRunner().invoke(cli, ["--bogus"]).output.count("\n") == 1


@pytest.mark.skipif(not shutil.which("redis-server"), reason="Redis is not installed")
def test_redis_can_be_the_queue(site, classroom, tmp_path):
    port = free_port()
    command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    redis = subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL)
    settings = Settings(data=site.settings.data, queue_url=f"redis://127.0.0.1:{port}", lease_seconds=2)
    worker = supervisor.start(settings, ["worker", "--queue=quick"])
    try:
        classroom.hand_in(classroom.member(), classroom.assignment().exercises[0])
        wait_until(lambda: classroom.rows(File)[0].measurement)
        assert not (settings.data / "queue.sqlite").exists()
    finally:
        for process in (worker, redis):
            process.terminate()
            process.wait()


@pytest.mark.parametrize(
    ("environment", "arguments", "named"),
    [
        ({}, ["--host=0.0.0.0"], "https"),
        ({"LTI_GRADER_URL": "http://grader.example.edu"}, [], "https"),
        ({"LTI_GRADER_URL": "https://grader.example.edu", "LTI_GRADER_SECRET": "secret"}, [], "SECRET"),
        ({"LTI_GRADER_URL": "grader.example.edu"}, [], "LTI_GRADER_URL"),
        ({"LTI_GRADER_URL": "http://localhost:port"}, [], "LTI_GRADER_URL"),
    ],
)
def test_unsafe_settings_are_refused_in_one_line(tmp_path, environment, arguments, named):
    result = CliRunner().invoke(
        cli, ["serve", *arguments], env={"LTI_GRADER_DATA": str(tmp_path), **environment}
    )
    assert (result.exit_code, result.output.count("\n")) == (1, 1)
    assert named in result.output


def test_each_installation_makes_its_own_private_secret(tmp_path):
    first, second = (open_site(Settings(data=tmp_path / name)) for name in "ab")
    assert first.secret != second.secret
    assert open_site(first.settings).secret == first.secret
    assert (first.settings.data / "secret").stat().st_mode & 0o077 == 0


def test_metrics_need_their_token_and_give_the_queues_age(site, classroom):
    classroom.add(Job(kind="train", subject=1, due_at=now() - timedelta(seconds=600)))
    assert create_app(site).test_client().get("/metrics").status_code == 404
    client = create_app(open_site(Settings(data=site.settings.data, metrics_token="t0ken"))).test_client()
    assert client.get("/metrics", headers={"Authorization": "Bearer other"}).status_code == 401
    text = client.get("/metrics", headers={"Authorization": "Bearer t0ken"}).text
    samples = {family.name: family.samples for family in text_string_to_metric_families(text)}
    assert samples["lti_grader_queue_age_seconds"][0].value >= 600
    assert {"state": "failed"} in [sample.labels for sample in samples["lti_grader_grades"]]


def test_the_doctor_notices_that_no_worker_runs(site, classroom):
    classroom.add(Job(kind="train", subject=1, due_at=now() - timedelta(hours=1)))
    result = CliRunner().invoke(cli, ["doctor"], env=site.settings.environment())
    assert result.exit_code == 1
    assert "(train). Is a worker running?" in result.output


def test_the_doctor_names_a_misspelt_setting(site):
    variables = site.settings.environment() | {"LTI_GRADER_DATABSE_URL": "postgresql:///grades"}
    assert (
        "No setting is called LTI_GRADER_DATABSE_URL."
        in CliRunner().invoke(cli, ["doctor"], env=variables).output
    )


def test_logs_are_json_without_queries_or_error_texts(app, capsys):
    root, ours = logging.getLogger(), logging.getLogger("lti_grader")
    handlers, private = root.handlers[:], "student" + "'s code"
    try:
        logs.configure("INFO")
        app.test_client().get("/lti/register?registration_token=t0ken")
        try:
            raise ValueError(private)
        except ValueError:
            ours.exception("job failed")
    finally:
        root.handlers[:] = handlers
        ours.setLevel(logging.NOTSET)
    written = capsys.readouterr().err
    lines = [json.loads(line) for line in written.splitlines()]
    assert lines[-2]["message"] == "request"
    assert lines[-1]["exc_info"].endswith("ValueError")
    assert "t0ken" not in written
    assert private not in written


def test_one_student_who_floods_stops_nobody_else_at_their_address(classroom, visit, monkeypatch):
    monkeypatch.setattr(rate_limits, "STUDENT_PAGES", 3)
    flooding, neighbour = visit(classroom.member()), visit(classroom.member())
    page = f"{classroom.url}/progress"
    assert [flooding.get(page).status_code for _ in range(4)] == [200, 200, 200, 429]
    assert neighbour.get(page).status_code == 200


def test_the_web_app_loads_neither_scikit_learn_nor_numba(site):
    program = (
        "import sys; from lti_grader.services.site import open_site;"
        "from lti_grader.web.app import create_app;"
        "create_app(open_site()); print({'sklearn', 'numba', 'matplotlib'} & set(sys.modules))"
    )
    output = subprocess.check_output(
        [sys.executable, "-c", program], env=site.settings.environment(), text=True
    )
    assert output.strip() == "set()"


def test_on_sqlite_a_write_waits_for_the_disk_even_after_one_that_did_not(site):
    def waits_for_the_disk(**options):
        with site.database.write_unlocked(**options) as db:
            return db.scalar(text("PRAGMA synchronous")) == 2

    assert not waits_for_the_disk(durable=False)
    assert waits_for_the_disk()
