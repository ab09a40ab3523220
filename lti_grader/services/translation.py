"""Sentences that leave the tool, such as a gradebook's comments, in the course's language."""

from lti_grader import translations
from lti_grader.db.tables.courses import Course
from lti_grader.messages import Message


def course_language(course: Course) -> str:
    """The language that the course sets, else that of its teacher's launches."""
    return translations.first_spoken(course.settings.language, course.locale) or "en"


def in_course_language(course: Course, message: Message) -> str:
    return translations.sentence(course_language(course), message)
