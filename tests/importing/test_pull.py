"""Against small servers that answer as Moodle's web services and Canvas's API do."""

import threading
from datetime import UTC, datetime

import pytest
from click.testing import CliRunner
from flask import Flask, jsonify, redirect, request
from sqlalchemy import update
from werkzeug.serving import make_server

from lti_grader.cli import cli
from lti_grader.db.base import now
from lti_grader.db.tables.assignments import Accommodation
from lti_grader.db.tables.attempts import Attempt, Credit, File
from lti_grader.db.tables.courses import Cohort, Member
from lti_grader.db.tables.exams import Exam, ExamMark
from lti_grader.db.tables.gradebook import GradeColumn
from lti_grader.db.tables.imports import Import, LmsLink
from lti_grader.db.tables.operations import Job
from lti_grader.db.tables.platforms import Platform
from lti_grader.jobs.runner import run_owed
from tests.support.classroom import Classroom

TOKEN = "a-teachers-token"
PROGRAM = b"print(1)\n"
HANDED_IN = datetime(2025, 2, 1, 9, tzinfo=UTC)


@pytest.fixture
def settings(settings):
    return settings.model_copy(update={"allow_lms_api": True})


class Lms:
    """Students 5 and 6 hand in one lab together. Student 7 is not in our class."""

    def __init__(self):
        self.token, self.down, self.hidden, self.lab_mark = TOKEN, False, False, 8
        self.requests, self.downloads = [], []
        self.app = app = Flask(__name__)
        app.before_request(self._record)
        app.post("/webservice/rest/server.php")(self._moodle)
        app.route("/webservice/pluginfile.php/1/a.py", methods=["GET", "POST"])(self._file)
        app.get("/files/1/download")(self._canvas_file)
        app.get("/api/v1/courses/9/<path:what>")(self._canvas)
        self.server = make_server("127.0.0.1", 0, app, threaded=True)
        self.url = self.files_url = f"http://127.0.0.1:{self.server.port}"

    def _record(self):
        self.requests.append(request.url)
        return ("", 503) if self.down else None

    def _file(self):
        self.downloads.append(request.form.get("token") or request.headers.get("Authorization"))
        return PROGRAM

    def _canvas_file(self):
        return redirect(f"{self.files_url}/webservice/pluginfile.php/1/a.py")

    def _moodle(self):
        if request.form["wstoken"] != self.token:
            return {"exception": "moodle_exception", "errorcode": "invalidtoken"}
        lab = {"id": 1, "itemtype": "mod", "itemmodule": "assign", "iteminstance": 4, "grademax": 10}
        columns = [
            lab | {"graderaw": self.lab_mark, "gradeishidden": self.hidden},
            {"id": 2, "itemtype": "manual", "itemname": "Final", "grademax": 20, "graderaw": 15},
            {"id": 3, "itemtype": "manual", "itemname": "Estimate", "grademax": 10},
            {"id": 4, "itemtype": "course", "itemname": None, "grademax": 40},
        ]
        url = f"{self.files_url}/webservice/pluginfile.php/1/a.py"
        file = {"filepath": "/", "filename": "a.py", "filesize": len(PROGRAM), "fileurl": url}
        team = {"userid": 0, "groupid": 3, "attemptnumber": 0, "timemodified": HANDED_IN.timestamp()}
        team["plugins"] = [{"type": "file", "fileareas": [{"files": [file]}]}]
        assignments = [
            {"id": 4, "name": "Lab", "teamsubmission": 1},
            {"id": 5, "name": "Blind", "blindmarking": 1},
        ]
        answers = {
            "gradereport_user_get_grade_items": {
                "usergrades": [{"userid": n, "gradeitems": columns} for n in (5, 6, 7)]
            },
            "core_enrol_get_enrolled_users": [
                {"id": n, "fullname": f"S {n}", "groups": [{"name": "B"}]} for n in (5, 6, 7)
            ],
            "mod_assign_get_assignments": {"courses": [{"assignments": assignments}]},
            "mod_assign_get_submissions": {"assignments": [{"submissions": [team]}]},
            "mod_assign_list_participants": [{"id": 5, "groupid": 3}, {"id": 6, "groupid": 3}, {"id": 7}],
        }
        return jsonify(answers[request.form["wsfunction"]])

    def _canvas(self, what):
        if request.headers["Authorization"] != f"Bearer {self.token}":
            return {"errors": []}, 401
        at = HANDED_IN.isoformat()
        file = {
            "display_name": "a.py",
            "size": len(PROGRAM),
            "url": f"{self.url}/files/1/download?verifier=v",
        }
        lab = {"score": self.lab_mark, "posted_at": None if self.hidden else at, "submitted_at": at}
        lab |= {"attempt": 1, "group": {"id": 3}, "attachments": [file]}
        items = [(4, "Lab", "online_upload", 10), (2, "Final", "on_paper", 20), (3, "Estimate", "none", 10)]
        rows = {
            "sections": [{"id": 1, "name": "B"}],
            "search_users": [
                {"id": n, "name": f"S {n}", "enrollments": [{"course_section_id": 1}]} for n in (5, 6, 7)
            ],
            "assignments": [
                {"id": n, "course_id": 9, "name": name, "submission_types": [kind], "points_possible": points}
                for n, name, kind, points in items
            ],
            "assignments/4/submissions": [
                lab | {"user_id": 5},
                lab | {"user_id": 6},
                {"user_id": 8, "excused": True},
            ],
            "assignments/2/submissions": [{"user_id": n, "score": 15, "posted_at": at} for n in (5, 6, 7)],
        }[what]
        page = request.args.get("page", 0, type=int)
        more = {"Link": f'<{request.base_url}?page={page + 1}>; rel="next"'} if rows[page + 1 :] else {}
        return jsonify(rows[page : page + 1]), more


class Linked:
    def __init__(self, site, visit, lms, product):
        urls = {f"{name}_url": f"{lms.url}/{name}" for name in ("auth", "token", "jwks")}
        with site.database.write() as db:
            db.add(platform := Platform(issuer=lms.url, client_id="c", product=product, **urls))
        columns = f"{lms.url}/api/lti/courses/9/line_items"
        self.room = room = Classroom(site, platform_id=platform.id, context_id="9", lineitems_url=columns)
        room.add(GradeColumn(cohort_id=room.cohort.id, key="estimate", label="Estimate", maximum=10))
        for number in "56":
            room.member(name=f"S {number}", lms_id=number)
        self.site, self.lms, self.rows, self.teacher = site, lms, room.rows, visit(room.teacher)

    def post(self, action, **data):
        self.teacher.post(f"{self.room.url}/pull/{action}", data=data)
        run_owed(self.site, "pull")
        return self.teacher.get(f"{self.room.url}/pull").text

    def pull(self):
        if not self.rows(LmsLink):
            self.post("token", token=TOKEN)
        items = self.rows(LmsLink)[0].items
        uses = {f"use-{key}": "homework" if item["takes_files"] else "exam" for key, item in items.items()}
        return self.post("items", every_hours="6", **uses)


@pytest.fixture(params=["moodle", "canvas"])
def linked(request, site, visit):
    lms = Lms()
    threading.Thread(target=lms.server.serve_forever, args=(0.02,), daemon=True).start()
    yield Linked(site, visit, lms, request.param)
    lms.server.shutdown()
    lms.server.server_close()


def test_files_and_marks_arrive_once_and_the_next_pull_is_scheduled(linked):
    linked.lms.hidden = True
    assert "Last pulled" in linked.pull()
    [attempt], [link] = linked.rows(Attempt), linked.rows(LmsLink)
    assert (attempt.submitted_at, attempt.known_score) == (HANDED_IN, None)
    assert (len(linked.rows(Credit)), [file.name for file in linked.rows(File)]) == (2, ["a.py"])
    assert [(exam.key, exam.maximum) for exam in linked.rows(Exam)] == [("Final", 20)]
    assert [mark.low for mark in linked.rows(ExamMark)] == [15, 15]
    assert (len(linked.rows(Member, section="B")), linked.rows(Accommodation)) == (2, [])
    assert linked.rows(Job, kind="pull")[0].due_at > now()

    linked.lms.hidden = False
    for _ in range(3):
        linked.pull()
    assert [attempt.known_score for attempt in linked.rows(Attempt)] == [0.8]
    assert (len(linked.lms.downloads), len(linked.rows(Import))) == (1, 3)
    assert TOKEN.encode() not in link.encrypted_token
    assert not any(TOKEN in url for url in linked.lms.requests)


def test_the_command_connects_lists_and_chooses(linked):
    def pull(*options, **given):
        words = ["import", "pull", "--course", str(linked.room.course.id), *options]
        return CliRunner().invoke(cli, words, env=linked.site.settings.environment(), **given)

    assert "no token yet" in pull().stderr
    listed = pull("--connect", input=f"{TOKEN}\n")
    assert TOKEN not in listed.output
    keys = {line.split("\t")[2]: line.split("\t")[0] for line in listed.stdout.strip().splitlines()}
    assert "offers no item" in pull("--exam", "other").stderr
    pull("--homework", keys["Lab"])
    assert "homework\tLab" in pull("--exam", keys["Final"]).stdout
    run_owed(linked.site, "pull")
    assert (len(linked.rows(File)), [mark.low for mark in linked.rows(ExamMark)]) == (1, [15, 15])


def test_a_file_on_another_host_is_not_fetched(linked):
    linked.lms.files_url = linked.lms.url.replace("127.0.0.1", "localhost")
    assert "has not allowed it to contact" in linked.pull()
    assert (linked.lms.downloads, linked.rows(Attempt)) == ([], [])


@pytest.mark.parametrize("linked", ["canvas"], indirect=True)
def test_a_file_host_that_the_administrator_allows_gets_no_token(linked):
    linked.site.settings.lms_file_hosts = "localhost"
    linked.lms.files_url = linked.lms.url.replace("127.0.0.1", "localhost")
    linked.pull()
    assert (linked.lms.downloads, len(linked.rows(File))) == ([None], 1)


def test_a_wrong_token_is_not_kept_and_a_revoked_one_stops_the_pull(linked):
    assert "does not accept this token" in linked.post("token", token="not-the-token")
    assert not linked.rows(LmsLink)
    linked.pull()
    linked.lms.token = "another"
    assert "Pulling has stopped" in linked.pull()
    linked.post("disconnect")
    assert (linked.rows(LmsLink), linked.rows(Job, kind="pull")) == ([], [])


def test_an_outage_is_waited_out(linked):
    linked.post("token", token=TOKEN)
    linked.lms.down = True
    assert "The next try is" in linked.pull()


@pytest.mark.parametrize("linked", ["moodle"], indirect=True)
def test_nothing_is_sent_unless_the_administrator_allows_it(linked):
    linked.site.settings.allow_lms_api = False
    assert "switched off" in linked.post("token", token=TOKEN)
    assert (linked.lms.requests, linked.rows(LmsLink)) == ([], [])


@pytest.mark.parametrize("linked", ["moodle"], indirect=True)
def test_the_token_goes_when_the_term_ends(linked):
    linked.pull()
    with linked.site.database.write() as db:
        db.execute(update(Cohort).values(archived_at=now()))
        db.execute(update(Job).values(due_at=now()))
    run_owed(linked.site, "pull")
    assert not linked.rows(LmsLink)
