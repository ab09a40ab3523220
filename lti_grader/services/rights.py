"""What each role may do in a course."""

from typing import Literal, get_args

from lti_grader.db.course_settings import CourseSettings
from lti_grader.db.tables.courses import Role

Right = Literal[
    "submit", "view_class", "view_whole_class", "mark", "release", "import", "export", "configure"
]


_OVER_OWN_STUDENTS: frozenset[Right] = frozenset({"view_class", "mark"})


def rights_of(role: str, settings: CourseSettings, *, part_of_class: bool = False) -> frozenset[Right]:
    """The rights of a role. Whoever sees only ``part_of_class`` has no right that reaches the whole of it."""
    # Every other right acts on the class's pages, and so includes seeing them.
    assistants: frozenset[Right] = frozenset(settings.ta_rights and ["view_class", *settings.ta_rights])
    match role:
        case Role.TEACHER if part_of_class:
            return _OVER_OWN_STUDENTS
        case Role.TEACHER:
            return frozenset(get_args(Right)) - {"submit"}
        case Role.ASSISTANT if part_of_class:
            return _OVER_OWN_STUDENTS.intersection(assistants)
        case Role.ASSISTANT if assistants:
            return assistants | {"view_whole_class"}
        case Role.STUDENT | Role.TEST_STUDENT:
            return frozenset({"submit"})
    return frozenset()
