"""Posting 1,000 scores to one practice LMS on loopback, beside pylti1p3."""

import argparse
import multiprocessing
import tempfile
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime
from multiprocessing.connection import Connection
from pathlib import Path

from pylti1p3.assignments_grades import AssignmentsGradesService
from pylti1p3.grade import Grade
from pylti1p3.lineitem import LineItem
from pylti1p3.registration import Registration as TheirRegistration
from pylti1p3.service_connector import ServiceConnector
from werkzeug.serving import WSGIRequestHandler, make_server

from lti_grader.config import Settings
from lti_grader.db.tables.assignments import Assignment
from lti_grader.db.tables.courses import Cohort, Course, Member
from lti_grader.demo.lms import Role, running
from lti_grader.jobs.runner import run_owed
from lti_grader.lti.gradebook import SCOPES
from lti_grader.lti.platform import Registration
from lti_grader.services.gradebook import postings
from lti_grader.services.platforms import registrations, signing_keys
from lti_grader.services.site import Site, open_site
from lti_grader.web.app import create_app

TARGET = 10
Poster = Callable[[str], None]


class Quiet(WSGIRequestHandler):
    def log(self, *args: object) -> None:
        pass


def serve_lms(pipe: Connection, tool_url: str, count: int, latency: float) -> None:
    """In a process of its own, so that it shares no interpreter lock with the clients."""
    with running() as lms:
        lms.faults.latency = latency
        tool, course = lms.add_tool(tool_url), lms.add_course()
        users = [lms.add_user(course, Role.STUDENT) for _ in range(count)]
        pipe.send((lms.details(tool), [user.id for user in users]))
        while pipe.recv():
            column = lms.add_link(course, maximum=10).columns[0]
            pipe.send(lms.column_url(course, column))
            pipe.recv()
            pipe.send([column.grade(user) for user in users])


def ours(site: Site, details: dict[str, str], scores: dict[str, float]) -> Poster:
    """The whole delivery: recording what is owed, reading the column, posting, and recording the outcome."""
    urls = {name: value for name, value in details.items() if name != "deployment_id"}
    with site.database.write() as db:
        wanted = Registration(**urls, deployment_ids=(details["deployment_id"],), family="moodle")
        course = Course(platform_id=registrations.add(db, site, wanted).id, context_id="1", title="Benchmark")
        cohort = Cohort(course=course)
        members = [Member(cohort=cohort, key=user_id, user_id=user_id) for user_id in scores]
        assignment = Assignment(cohort=cohort, key="lab", title="Lab", published=True)
        db.add_all([assignment, *members])
    owed = [postings.OwedGrade(member.id, scores[member.key]) for member in members]
    # A worker has loaded its tasks long before a grade is owed.
    run_owed(site, postings.DELIVER)

    def post(url: str) -> None:
        with site.database.write() as db:
            stored = db.get_one(Assignment, assignment.id)
            column = postings.ensure_column(db, stored.cohort, stored, label="Lab", maximum=10, url=url)
            postings.owe_grades(db, column, owed)
        run_owed(site, postings.DELIVER)

    return post


def theirs(site: Site, details: dict[str, str], scores: dict[str, float], reuse: bool) -> Poster:
    with site.database.read() as db:
        key = signing_keys.current(db, site)

    class WithKeyId(TheirRegistration):
        def get_kid(self) -> str:
            return key.kid

    registration = WithKeyId().set_client_id(details["client_id"]).set_auth_token_url(details["token_url"])
    registration.set_issuer(details["issuer"]).set_tool_private_key(key.pem.decode())

    def post(url: str) -> None:
        shared = ServiceConnector(registration)
        for user_id, score in scores.items():
            grade = Grade().set_user_id(user_id).set_score_given(score).set_score_maximum(10)
            grade.set_activity_progress("Completed").set_grading_progress("FullyGraded")
            grade.set_timestamp(datetime.now(UTC).isoformat())
            connector = shared if reuse else ServiceConnector(registration)
            AssignmentsGradesService(connector, {"scope": list(SCOPES)}).put_grade(
                grade, LineItem({"id": url})
            )

    return post


def compare(site: Site, count: int, latency: float) -> None:
    context = multiprocessing.get_context("spawn")
    pipe, other_end = context.Pipe()
    lms = context.Process(target=serve_lms, args=(other_end, site.settings.url, count, latency), daemon=True)
    lms.start()
    details, user_ids = pipe.recv()
    scores = {user_id: float(1 + index % 10) for index, user_id in enumerate(user_ids)}

    def seconds(post: Poster) -> float:
        pipe.send(True)
        url, started = pipe.recv(), time.perf_counter()
        post(url)
        elapsed = time.perf_counter() - started
        pipe.send(True)
        if pipe.recv() != list(scores.values()):
            raise SystemExit("The gradebook is not what was posted.")
        return elapsed

    own = seconds(ours(site, details, scores))
    print(f"{count} scores, {latency * 1000:g} ms of latency: lti-grader {own:.2f} s")
    for name, reuse in (("a connector per score", False), ("one connector reused", True)):
        peer = seconds(theirs(site, details, scores, reuse))
        target = "" if reuse or latency else f" (target {TARGET}x)"
        print(f"  pylti1p3, {name}: {peer:.2f} s, {peer / own:.1f}x{target}")
    pipe.send(False)
    lms.join()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scores", type=int, default=1000)
    parser.add_argument("--slow-scores", type=int, default=200, help="how many to post with latency")
    parser.add_argument("--data", help="not used: the scores are generated")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        server = make_server("127.0.0.1", 0, None, threaded=True, request_handler=Quiet)
        url = f"http://localhost:{server.port}"
        site = open_site(Settings(data=Path(folder), url=url, database_url=None, queue_url=None))
        server.app = create_app(site)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        compare(site, arguments.scores, 0)
        compare(site, arguments.slow_scores, 0.05)


if __name__ == "__main__":
    main()
