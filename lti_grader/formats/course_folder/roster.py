"""Who is in a course folder."""

import unicodedata

from lti_grader.errors import UserError
from lti_grader.formats.course_folder.contents import (
    PERSONAL_COLUMNS,
    Student,
)
from lti_grader.formats.headers import fold
from lti_grader.formats.row_labels import TOTALS
from lti_grader.formats.tables import Row, Sheet


class Roster:
    """The students of ``grades.csv``, each with their row."""

    def __init__(self, table: Sheet) -> None:
        self.students: list[Student] = []
        self.rows: dict[str, Row] = {}
        key = table.column("student")
        personal = [table.find(column) for column in PERSONAL_COLUMNS]
        self.columns = [title for index, title in enumerate(table.header) if index not in (key, *personal)]
        """The columns that can hold marks."""
        for row in table.rows:
            student = row.text(key)
            if fold(student) in TOTALS or (not student and row is table.rows[-1]):
                continue
            if not student:
                raise UserError("%(file)s, line %(line)s names no student.", file=table.name, line=row.line)
            if (first := self.rows.setdefault(student, row)) is row:
                details = (None if index is None else row.text(index) or None for index in personal)
                self.students.append(Student(student, *details))
            elif first.cells != row.cells:
                raise UserError(
                    "%(file)s lists %(student)s twice, on lines %(first)s and %(second)s.",
                    file=table.name,
                    student=student,
                    first=first.line,
                    second=row.line,
                )
        self._alike: dict[str, list[str]] = {}
        for student in self.rows:
            self._alike.setdefault(_plain(student), []).append(student)

    def spelling(self, student: str) -> str:
        """The id as the roster has it.

        A spreadsheet that saved grades.csv may have turned 007 into 7, and a typist s01 into S01. An id that
        was taken from a folder's name on macOS has its accents as characters of their own.
        """
        alike = self._alike.get(_plain(student), [])
        return alike[0] if len(alike) == 1 else student


def _plain(student: str) -> str:
    return unicodedata.normalize("NFC", student).casefold().lstrip("0")
