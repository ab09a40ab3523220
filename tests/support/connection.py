"""The tool, served over HTTP and registered with a practice LMS."""

import html
import json
import re

import pytest
from sqlalchemy import select

from lti_grader.db.tables.courses import Cohort, Course, Member
from lti_grader.db.tables.gradebook import GradeColumn
from lti_grader.demo.lms import Role
from lti_grader.jobs.runner import run_owed
from lti_grader.lti.claims import VARIABLES
from lti_grader.lti.platform import Registration
from lti_grader.services.cohorts import assignees, roster
from lti_grader.services.gradebook import postings
from lti_grader.services.platforms import registrations
from tests.support.browser import TIMEOUT_MS, chromium_program
from tests.support.classroom import Classroom
from tests.support.lms import launch


def registration_of(lms, tool, **changed):
    details = lms.details(tool)
    return Registration(**{"deployment_ids": (details.pop("deployment_id"),), **details, **changed})


def words(response):
    """A page's text."""
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", response.text)).split())


@pytest.fixture
def strict_page(chromium, tmp_path):
    """A Chromium that is set to refuse every cookie of the tool's, partitioned or not, inside the LMS."""
    blocked = {"http://localhost:*,http://127.0.0.1:*": {"setting": 2}}
    preferences = tmp_path / "profile" / "Default" / "Preferences"
    preferences.parent.mkdir(parents=True)
    preferences.write_text(
        json.dumps({"profile": {"content_settings": {"exceptions": {"cookies": blocked}}}})
    )
    with chromium.browser_type.launch_persistent_context(
        tmp_path / "profile", executable_path=chromium_program(), args=["--disable-gpu"]
    ) as context:
        context.set_default_timeout(TIMEOUT_MS)
        yield context.new_page()


class LaunchedClassroom(Classroom):
    def __init__(self, site, course, cohort, teacher):
        self.site, self.course, self.cohort, self.teacher = site, course, cohort, teacher
        self.url = f"/courses/{course.id}"


class Connection:
    """A course in the LMS with a teacher, a student and one graded activity. Nobody has launched yet."""

    def __init__(self, site, lms):
        self.site, self.lms = site, lms
        self.tool = lms.add_tool(site.settings.url, VARIABLES[lms.rules.family])
        with site.database.write() as db:
            self.platform = registrations.add(db, site, registration_of(lms, self.tool))
        self.course = lms.add_course()
        self.teacher = self.enrol(Role.TEACHER)
        self.student = self.enrol(Role.STUDENT)
        self.link = lms.add_link(self.course, "Loops", maximum=10)

    def enrol(self, role=Role.STUDENT, **options):
        return self.lms.add_user(self.course, role, **options)

    def launch(self, user, target=None, browser=None, **options):
        return launch(self.lms, user, target or self.link, browser, **options)

    def rows(self, table, **where):
        with self.site.database.read() as db:
            return db.scalars(select(table).filter_by(**where)).all()

    def stored(self, course=None):
        """The tool's row for a course of the LMS."""
        (row,) = self.rows(Course, platform_id=self.platform.id, context_id=(course or self.course).id)
        return row

    def cohort(self, course=None):
        (row,) = self.rows(Cohort, course_id=self.stored(course).id, archived_at=None)
        return row

    def url(self, path, course=None):
        return f"{self.site.settings.url}/courses/{self.stored(course).id}{path}"

    def member(self, user, course=None):
        return next(iter(self.rows(Member, cohort_id=self.cohort(course).id, user_id=user.id)), None)

    def classroom(self):
        """A builder of rows in the course that a launch has made."""
        return LaunchedClassroom(self.site, self.stored(), self.cohort(), self.member(self.teacher))

    def choose(self, **fields):
        """Fill in the tool's chooser as the teacher, and return the links that the LMS adds."""
        before = set(self.course.links)
        browser = self.launch(self.teacher, self.course)
        browser.submit("titles", fields).raise_for_status()
        browser.submit("JWT").raise_for_status()
        return [link for id, link in self.course.links.items() if id not in before]

    def owe(self, score, user, course=None):
        """Deliver a grade to the course's only column."""
        (column,), member = (
            self.rows(GradeColumn, cohort_id=self.cohort(course).id),
            self.member(user, course),
        )
        with self.site.database.write() as db:
            postings.owe_grades(
                db, db.get_one(GradeColumn, column.id), [postings.OwedGrade(member.id, score)]
            )
        run_owed(self.site, postings.DELIVER)

    def sync_roster(self, course=None):
        with self.site.database.write() as db:
            roster.request_sync(db, self.stored(course))
            assignees.request_all(db, self.stored(course))
        run_owed(self.site, roster.SYNC)
        run_owed(self.site, assignees.SYNC)

    def open_untested(self, link=None):
        """Let an activity collect work although it has no tests."""
        self.launch(self.teacher, link).submit("/without-tests").raise_for_status()


@pytest.fixture
def in_moodle(site, tool_url, lms):
    return Connection(site, lms)


@pytest.fixture
def in_canvas(site, tool_url, canvas):
    return Connection(site, canvas)


@pytest.fixture
def connected(site, tool_url, any_lms):
    return Connection(site, any_lms)
