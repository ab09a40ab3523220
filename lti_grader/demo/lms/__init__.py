"""A practice LMS that speaks LTI 1.3 over HTTP, with Moodle's or Canvas's rules and a switch for each fault.

It shares no code with ``lti_grader.lti``, so that each checks the other.
"""

from lti_grader.demo.lms.platform import PracticeLMS
from lti_grader.demo.lms.records import ABSENT, Course, Launch, LineItem, ResourceLink, Role, Tool, User
from lti_grader.demo.lms.server import running

__all__ = [
    "ABSENT",
    "Course",
    "Launch",
    "LineItem",
    "PracticeLMS",
    "ResourceLink",
    "Role",
    "Tool",
    "User",
    "running",
]
