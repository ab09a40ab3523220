"""The tool and the practice LMS, connected, with a course that has its people and activities but no work."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from sqlalchemy import select

from lti_grader.db.tables.courses import Course
from lti_grader.demo import lms as practice
from lti_grader.demo.browser import Browser
from lti_grader.demo.processes import RunningTool, running_tool
from lti_grader.demo.script import Script
from lti_grader.lti.claims import VARIABLES
from lti_grader.lti.platform import Registration
from lti_grader.lti.tool import DASHBOARD
from lti_grader.services.platforms import registrations


@dataclass(frozen=True)
class RunningDemo:
    tool: RunningTool
    lms: practice.PracticeLMS
    dashboard: practice.ResourceLink
    teacher: practice.User
    students: dict[str, practice.User]
    """By their id in the course folder."""
    course_id: int
    cohort_id: int

    def launch(self, user: practice.User, link: practice.ResourceLink | None = None) -> Browser:
        return _launch(self.lms, user, link or self.dashboard)

    def url(self, path: str) -> str:
        return f"{self.tool.site.settings.url}/courses/{self.course_id}{path}"


@contextmanager
def staged(script: Script, flavour: str, port: int) -> Iterator[RunningDemo]:
    with practice.running(flavour, port) as lms, running_tool() as tool:
        site = tool.site
        details = lms.details(lms.add_tool(site.settings.url, VARIABLES[flavour]))
        registration = Registration(
            issuer=details["issuer"],
            client_id=details["client_id"],
            auth_url=details["auth_url"],
            token_url=details["token_url"],
            jwks_url=details["jwks_url"],
            deployment_ids=(details["deployment_id"],),
        )
        with site.database.write() as db:
            registrations.add(db, site, registration)

        course = lms.add_course(script.title, script.description)
        teacher = lms.add_user(course, practice.Role.TEACHER, "Sample teacher", "demo-teacher")
        assistant = lms.add_user(
            course, practice.Role.ASSISTANT, "Sample teaching assistant", "demo-assistant"
        )
        students = {
            student.id: lms.add_user(course, practice.Role.STUDENT, student.name or student.id, student.id)
            for student in script.this_term.roster
        }
        dashboard = lms.add_link(course, "Course dashboard", custom=dict(DASHBOARD))

        # As anywhere, the teacher's first launch creates the course and fetches its roster.
        tool.wait_for(tool.is_listening)
        _launch(lms, teacher, dashboard).close()
        # Moodle's roster calls an assistant a learner until they launch.
        _launch(lms, assistant, dashboard).close()

        def synced_ids() -> tuple[int, int] | None:
            with site.database.read() as db:
                stored = db.scalars(select(Course)).one()
                return (stored.id, stored.cohort.id) if stored.roster_synced_at else None

        yield RunningDemo(tool, lms, dashboard, teacher, students, *tool.wait_for(synced_ids))


def _launch(lms: practice.PracticeLMS, user: practice.User, link: practice.ResourceLink) -> Browser:
    browser = Browser()
    browser.launch(lms, practice.Launch(user, link.course, link.tool, link)).raise_for_status()
    return browser
