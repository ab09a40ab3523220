"""Naming each kind of import for users."""

from lti_grader.db.tables.imports import Import, ImportKind
from lti_grader.messages import Message, msg

NAMES = {
    ImportKind.MARKS: msg("Exam marks"),
    ImportKind.ARCHIVES: msg("Students' work"),
    ImportKind.COURSE: msg("Course folder"),
    ImportKind.SECTIONS: msg("Sections"),
    ImportKind.PULL: msg("Pull from the LMS"),
}


def describe(record: Import) -> Message:
    """Name an import as its list does, but without its files, whose names may be a student's."""
    return msg("%(kind)s, import %(number)s", kind=NAMES[ImportKind(record.kind)], number=record.id)
