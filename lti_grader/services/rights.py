"""What each role may do in a course."""

from typing import Literal, get_args

from lti_grader.db.course_settings import CourseSettings
from lti_grader.db.tables.courses import Role

Right = Literal["submit", "view_class", "mark", "release", "import", "export", "configure"]


def rights_of(role: str, settings: CourseSettings) -> frozenset[Right]:
    match role:
        case Role.TEACHER:
            return frozenset(get_args(Right)) - {"submit"}
        case Role.ASSISTANT:
            return frozenset(settings.ta_rights)
        case Role.STUDENT | Role.TEST_STUDENT:
            return frozenset({"submit"})
    return frozenset()
