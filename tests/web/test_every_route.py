"""Every route, tried by those who must not reach it. A new kind of argument fails until it is listed."""

from datetime import timedelta

import pytest
from sqlalchemy import select

from lti_grader.db.base import Base, now
from lti_grader.db.tables.assignments import ExerciseUpload
from lti_grader.db.tables.attempts import Attachment, BankComment
from lti_grader.db.tables.courses import Cohort, Course, Role
from lti_grader.db.tables.estimates import TrainedModel
from lti_grader.db.tables.follow_ups import ReviewRequest
from lti_grader.db.tables.gradebook import Grade, GradeColumn
from lti_grader.db.tables.grants import Chooser
from lti_grader.db.tables.imports import Import
from lti_grader.db.tables.releases import Release
from lti_grader.db.tables.similarity import SimilarPair
from lti_grader.marking.criteria import Criteria
from tests.support.classroom import Classroom

OUTSIDE_COURSES = {
    *("static", "bootstrap.static", "health.alive", "health.ready", "health.metrics"),
    *(
        "launch.key_set",
        "launch.login",
        "launch.launch",
        "registration.register",
        "registration.canvas_configuration",
    ),
}
#: Arguments that choose a variant of a page. Every other one names a row.
VARIANTS = {"kind", "action", "name"}
ONE_STUDENTS = {"member_id", "attempt_id", "file_id", "attachment_id", "grade_id", "pair_id"}
CLOSED_TO_ASSISTANTS = {
    "release",
    "imports",
    "exams",
    "pull",
    "settings",
    "authoring",
    "exercises",
    "privacy",
    "term",
    "chooser",
}


class Furnished(Classroom):
    """A course with one row of each kind that an address can name. Its student's data carries ``secret``."""

    def __init__(self, site, secret, **options):
        super().__init__(site, **options)
        cohort, course = {"cohort_id": self.cohort.id}, self.course
        self.student = self.member("student", name=secret, email=f"{secret}@example.com")
        criteria = Criteria(data_files={"data.txt": b"given"}).model_dump(mode="json")
        assignment = self.assignment(exercises=[{"criteria": criteria}])
        attempt = self.hand_in(
            self.student, assignment.exercises[0], f"print('{secret}')\n", name=f"{secret}.py"
        )
        column = self.add(GradeColumn(key="column", label="Column", maximum=10, **cohort))
        scale = {"exam_title": "Final", "maximum": 10}
        model = TrainedModel(
            course_id=course.id,
            name=secret,
            target={},
            minimum=0,
            all_evidence=False,
            cards={},
            documents=b"",
            **scale,
        )
        rows = {
            "member_id": self.student,
            "assignment_id": assignment,
            "exercise_id": assignment.exercises[0],
            "attempt_id": attempt,
            "file_id": attempt.files[0],
            "attachment_id": self.add(
                Attachment(attempt_id=attempt.id, name=f"{secret}.txt", content=secret.encode())
            ),
            # The bank belongs to all markers, not to a student.
            "comment_id": self.add(BankComment(exercise_id=assignment.exercises[0].id, text="No docstring")),
            "upload_id": self.add(ExerciseUpload(name=secret, content=b"", **cohort)),
            "pair_id": self.add(
                SimilarPair(
                    exercise_id=attempt.exercise_id, attempt_a_id=attempt.id, attempt_b_id=attempt.id, score=1
                )
            ),
            "exam_id": self.exam("final", {self.student: 7}),
            "request_id": self.add(ReviewRequest(member_id=self.student.id, message=secret)),
            "column_id": column,
            "cohort_id": self.add(Cohort(course_id=course.id, name=secret, archived_at=now())),
            "grade_id": self.add(
                Grade(column_id=column.id, member_id=self.student.id, score=7, maximum=10, comment=secret)
            ),
            "import_id": self.add(Import(kind="marks", title=secret, **cohort)),
            "release_id": self.add(Release(changes=1, minimum=0, pass_mark=5, **scale, **cohort)),
            "model_id": self.add(model),
            "copy_id": self.add(
                Course(
                    platform_id=course.platform_id,
                    context_id=secret,
                    title=secret,
                    awaiting_copy_of_id=course.id,
                )
            ),
        }
        chooser = Chooser(
            token=f"token{course.id}", member_id=self.teacher.id, request={}, expires_at=now() + timedelta(1)
        )
        self.arguments = {name: row.id for name, row in rows.items()}
        self.arguments |= {"course_id": course.id, "token": self.add(chooser).token, "name": "data.txt"}


@pytest.fixture
def theirs(site):
    return Furnished(site, "privateword", context_id="same")


def requests_to(app, arguments, chosen=lambda rule: True):
    """Each method and variant of each route under a course."""
    for rule in app.url_map.iter_rules():
        if "course_id" in rule.arguments and chosen(rule):
            variants = [
                {name: item}
                for name, converter in rule._converters.items()
                for item in getattr(converter, "items", ())
            ]
            for variant in variants or [{}]:
                values = {name: (arguments | variant)[name] for name in rule.arguments}
                for method in sorted(rule.methods - {"HEAD", "OPTIONS"}):
                    yield method, rule.build(values)[1]


def everything(site):
    with site.database.read() as db:
        return {
            table.name: set(map(repr, db.execute(select(table)))) for table in Base.metadata.tables.values()
        }


def assert_all_refused(site, client, requests, statuses):
    before, requests = everything(site), list(requests)
    assert requests
    for method, url in requests:
        reply = client.open(url, method=method)
        assert reply.status_code in statuses, (method, url)
        assert b"privateword" not in reply.data, (method, url)
    assert everything(site) == before


def test_only_the_listed_routes_lie_outside_a_course(app):
    assert {
        rule.endpoint for rule in app.url_map.iter_rules() if "course_id" not in rule.arguments
    } <= OUTSIDE_COURSES


@pytest.mark.parametrize("stranger", ["nobody", "another course", "another platform"])
def test_a_session_elsewhere_opens_nothing_here(app, site, visit, theirs, stranger):
    if stranger == "nobody":
        client = app.test_client()
    elif stranger == "another course":
        client = visit(Classroom(site, platform_id=theirs.course.platform_id).teacher)
    else:
        client = visit(Classroom(site, context_id="same").teacher)
    assert_all_refused(site, client, requests_to(app, theirs.arguments), {401})


@pytest.mark.parametrize(("who", "statuses"), [("teacher", {404}), ("student", {403, 404})])
def test_another_courses_row_is_not_found_through_ones_own_course(app, site, visit, theirs, who, statuses):
    own = Furnished(site, "ownword", platform_id=theirs.course.platform_id)
    client = visit(getattr(own, who))

    def needs_only_submit(rule):
        return app.view_functions[rule.endpoint].rights == {"submit"}

    requests = [
        request
        for name in sorted(theirs.arguments.keys() - VARIANTS - {"course_id"})
        for request in requests_to(
            app,
            own.arguments | {name: theirs.arguments[name]},
            lambda rule, name=name: (
                name in rule.arguments and not (who == "teacher" and needs_only_submit(rule))
            ),
        )
    ]
    assert_all_refused(site, client, requests, statuses)


@pytest.mark.parametrize("role", [Role.STUDENT, Role.TEST_STUDENT, Role.OBSERVER])
def test_a_classmate_reaches_nothing_of_another_student(app, site, visit, theirs, role):
    client = visit(theirs.member(role=role))
    personal = requests_to(app, theirs.arguments, lambda rule: rule.arguments & ONE_STUDENTS)
    assert_all_refused(site, client, personal, {403, 404})
    for method, url in requests_to(app, theirs.arguments):
        reply = client.open(url, method=method)
        assert (reply.status_code < 500, b"privateword" in reply.data) == (True, False), (method, url)


def test_the_same_addresses_do_open_for_those_entitled(app, visit, theirs):
    own_work = [
        url
        for _, url in requests_to(
            app, theirs.arguments, lambda rule: rule.endpoint in ("work.attempt", "work.file")
        )
    ]
    for member in (theirs.student, theirs.teacher):
        assert [b"privateword" in visit(member).get(url).data for url in own_work] == [True, True]


def test_an_assistant_cannot_release_import_export_or_configure(app, site, visit, theirs):
    def closed(rule):
        return rule.endpoint.partition(".")[0] in CLOSED_TO_ASSISTANTS and rule.endpoint != "term.not_ready"

    assistant = visit(theirs.member(role=Role.ASSISTANT))
    assert_all_refused(site, assistant, requests_to(app, theirs.arguments, closed), {403})
    assert assistant.get(f"{theirs.url}/people?export=people").mimetype != "text/csv"
