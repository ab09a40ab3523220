"""From LTI's role vocabulary to the one role that a person has in a course."""

from collections.abc import Iterable
from typing import Literal

CourseRole = Literal["teacher", "assistant", "student", "test_student", "observer"]

VOCABULARY = "http://purl.imsglobal.org/vocab/"
MEMBERSHIP = VOCABULARY + "lis/v2/membership"
TEST_USER = VOCABULARY + "lti/system/person#TestUser"
ADMINISTRATORS = {
    VOCABULARY + "lis/v2/system/person#Administrator",
    VOCABULARY + "lis/v2/institution/person#Administrator",
}
ASSISTING = ("TeachingAssistant", "Grader", "GuestInstructor")


def course_role(roles: Iterable[str]) -> CourseRole | None:
    """The tool's role for these LTI roles.

    Only course roles count: Canvas also sends what a person is elsewhere in the institution.
    """
    roles = set(roles)
    held = {_principal_and_sub_role(role) for role in roles}
    principals = {principal for principal, _ in held}
    # Open edX gives its forum helpers, who are students, the assistant's sub-role but not Instructor itself.
    if "Learner" in principals and held.isdisjoint({("Instructor", ""), ("Administrator", "")}):
        return "test_student" if TEST_USER in roles else "student"
    if "TeachingAssistant" in principals or any(
        principal == "Instructor" and sub_role.startswith(ASSISTING) for principal, sub_role in held
    ):
        return "assistant"
    if principals & {"Instructor", "Administrator"}:
        return "teacher"
    if principals & {"Mentor", "ContentDeveloper"}:
        return "observer"
    return None


def _principal_and_sub_role(role: str) -> tuple[str, str]:
    if role.startswith((MEMBERSHIP + "#", MEMBERSHIP + "/")):
        role = role[len(MEMBERSHIP) + 1 :]
    principal, _, sub_role = role.partition("#")
    return principal, sub_role
