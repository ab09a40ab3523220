"""Sentences that leave the tool, such as a gradebook's comments, in the course's language."""

from lti_grader.db.tables.courses import Course
from lti_grader.messages import Message


def in_course_language(course: Course, message: Message) -> str:
    return str(message)
