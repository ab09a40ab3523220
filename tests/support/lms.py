"""A practice LMS on a free port, and whole launches from it over HTTP.

tool = lms.add_tool(tool_url)            # then register lms.details(tool) with the tool
course = lms.add_course()
student = lms.add_user(course, Role.STUDENT)
link = lms.add_link(course, "Loops", maximum=10)
browser = launch(lms, student, link)     # browser.page is where the launch ended
browser.submit("files", files={"files": ("a.py", b"print(1)")})
assert link.columns[0].grade(student) == 10
"""

import pytest

from lti_grader.demo.browser import Browser
from lti_grader.demo.lms import Course, Launch, running


@pytest.fixture
def lms():
    """An empty practice LMS with Moodle's rules."""
    with running("moodle") as lms:
        yield lms


@pytest.fixture
def canvas():
    """An empty practice LMS with Canvas's rules."""
    with running("canvas") as lms:
        yield lms


@pytest.fixture(params=["moodle", "canvas"])
def any_lms(request):
    with running(request.param) as lms:
        yield lms


def click(lms, user, target, **options):
    """The launch of a link or, given a course, of the newest tool's chooser. Options go to ``Launch``."""
    if isinstance(target, Course):
        return Launch(user, target, list(lms.tools.values())[-1], **options)
    return Launch(user, target.course, target.tool, target, **options)


def launch(lms, user, target, browser=None, **options):
    """Perform a whole launch and return the logged-in browser, whatever the last reply's status."""
    browser = browser or Browser()
    browser.launch(lms, click(lms, user, target, **options))
    return browser
