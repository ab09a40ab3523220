"""Who is in a course folder."""

import unicodedata

from lti_grader.errors import UserError
from lti_grader.formats.column_headings import read_heading
from lti_grader.formats.course_folder.contents import PERSONAL_COLUMNS, Student
from lti_grader.formats.gradebooks import GradebookExport
from lti_grader.formats.headers import fold
from lti_grader.formats.people import ListedPerson
from lti_grader.formats.row_labels import SCALES, TOTALS, is_statistic
from lti_grader.formats.tables import Row, Sheet


class Roster:
    """The students of ``grades.csv``, each with their row."""

    def __init__(self, table: Sheet) -> None:
        self.students: list[Student] = []
        self.rows: dict[str, Row] = {}
        key = table.column("student")
        personal = [table.find(column) for column in PERSONAL_COLUMNS]
        identity = frozenset(index for index in (key, *personal) if index is not None)
        self.columns = [
            title
            for index, title in enumerate(table.header)
            if index not in identity and read_heading(title).has_marks
        ]
        """The columns that can hold marks."""
        scales = None
        for row in table.rows:
            student = row.text(key)
            listed = Student(student, *(None if at is None else row.text(at) or None for at in personal))
            # An id may be any word, so only a phrase with no digit and no name beside it is a statistic.
            only_a_label = not (
                listed.name or listed.email or listed.number or any(map(str.isdigit, student))
            )
            is_summary = fold(student) in TOTALS or (
                only_a_label and " " in student and is_statistic(student)
            )
            if only_a_label and fold(student) in SCALES and not (self.rows and is_summary):
                scales = row
                continue
            if is_summary or (not student and row is table.rows[-1]):
                continue
            if not student:
                raise UserError("%(file)s, line %(line)s names no student.", file=table.name, line=row.line)
            if (first := self.rows.setdefault(student, row)) is row:
                self.students.append(listed)
            elif first.cells != row.cells:
                raise UserError(
                    "%(file)s lists %(student)s twice, on lines %(first)s and %(second)s.",
                    file=table.name,
                    student=student,
                    first=first.line,
                    second=row.line,
                )
        people = [ListedPerson(login=student) for student in self.rows]
        self.gradebook = GradebookExport(table, people, list(self.rows.values()), [], identity, scales)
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
