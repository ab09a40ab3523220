"""A course whose practice LMS has assignments of its own, for tests of the pull."""

from datetime import UTC, datetime

import pytest

from lti_grader.db.tables.imports import ApiConnection
from lti_grader.jobs.runner import run_owed
from tests.support.connection import Connection, words

PROGRAM = b"print(1)\n"
HANDED_IN = datetime(2025, 2, 1, 9, tzinfo=UTC)


class Linked(Connection):
    """Two students, a lab that takes files and a final. The teacher has opened the tool."""

    def __init__(self, site, lms):
        super().__init__(site, lms)
        self.students = [self.student, self.enrol()]
        self.lab = lms.add_column(self.course, None, "Lab", 10)
        self.lab.takes_files = True
        self.final = lms.add_column(self.course, None, "Final", 20)
        self.browser = self.launch(self.teacher)
        self.sync_roster()

    def hand_in(self, user=None, files=None, at=HANDED_IN):
        return self.lms.hand_in(self.lab, user or self.student, files or {"a.py": PROGRAM}, at)

    def post(self, action, **data):
        """Send one of the pull page's forms, let the pull run, and return what the teacher reads."""
        self.browser.get(self.url("/pull"))
        reply = words(self.browser.submit(f"/pull/{action}", data))
        run_owed(self.site, "pull")
        return reply + words(self.browser.get(self.url("/pull")))

    def connect(self):
        return self.post("token", token=self.lms.api_token)

    def pull(self):
        if not self.rows(ApiConnection):
            self.connect()
        items = self.rows(ApiConnection)[0].items
        uses = {f"use-{key}": "homework" if item["takes_files"] else "exam" for key, item in items.items()}
        return self.post("items", every_hours="6", **uses)


@pytest.fixture
def linked(site, tool_url, any_lms):
    site.settings.allow_lms_api = True
    return Linked(site, any_lms)
