"""Reading a course folder's plan, marks and work."""

import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from math import inf
from typing import IO
from zoneinfo import ZoneInfo

from lti_grader.errors import UserError
from lti_grader.formats import limits
from lti_grader.formats.course_folder.contents import (
    EXAM_DATES,
    GRADES,
    PLAN,
    RUNS,
    SUBMISSIONS,
    CourseContents,
)
from lti_grader.formats.course_folder.roster import Roster
from lti_grader.formats.course_plan import CoursePlan, ExamPlan, parse_plan
from lti_grader.formats.dates import parse_date
from lti_grader.formats.headers import fold
from lti_grader.formats.marks import MarkInterval, parse_number, read_marks, records_absence
from lti_grader.formats.submissions import Submission, read_submissions
from lti_grader.formats.tables import Sheet, read_table
from lti_grader.formats.text import decode

Opener = Callable[[], IO[bytes]]


class CourseFolder:
    """A course folder, opened for reading.

    The roster and the plan are read at once. Submissions are read each time that they are asked for.
    """

    def __init__(self, name: str, files: Mapping[str, Opener], legacy_encoding: str) -> None:
        self._files, self._legacy_encoding = files, legacy_encoding
        self._submissions = _only(name, files, SUBMISSIONS)
        self._runs = _only(name, files, RUNS) if any(each in files for each in RUNS) else None
        self.has_plan = PLAN in files
        self.plan = (
            parse_plan(decode(self._read(PLAN), legacy_encoding) or "") if self.has_plan else CoursePlan()
        )
        self._grades = self._table(_only(name, files, GRADES))
        roster = Roster(self._grades)
        self._rows, self._spelling, self.roster = roster.rows, roster.spelling, roster.students
        self._gradebook = roster.gradebook
        self.columns = roster.columns
        """The columns of grades.csv that can hold marks."""
        if EXAM_DATES in files:
            self._add_exam_dates(self._table(EXAM_DATES))

    def column(self, wanted: str) -> str:
        """The column's name as grades.csv spells it. Raises UserError if there is none like it."""
        return self._grades.header[self._grades.column(wanted)]

    def read_target(self, text: str) -> dict[str, float]:
        """A column's name, or a weighted mix such as ``midterm=1,final=3``."""
        if fold(text) in map(fold, self.columns):
            return {self.column(text): 1.0}
        weights = {}
        for part in text.split(","):
            name, _, written = part.partition("=")
            weight = parse_number(written or "1")
            if weight is None or not 0 < weight < inf:
                raise UserError("The weight of %(exam)s must be a number above 0.", exam=name)
            weights[self.column(name.strip())] = weight
        return weights

    def read_cut(self, text: str | None) -> datetime | None:
        """A date typed by a user, in the course's time zone. Work from that moment on is left out."""
        if text is None:
            return None
        return parse_date(text, ZoneInfo(self.plan.time_zone)) - timedelta(milliseconds=1)

    def maximum(self, column: str) -> float | None:
        """Full marks, as course.json states them or else grades.csv."""
        exam = self.plan.exam(self.column(column))
        return (exam and exam.maximum) or self._gradebook.out_of(self._grades.column(column))

    def marks(self, column: str) -> dict[str, MarkInterval]:
        """The marks of those who sat the exam, by student."""
        column = self.column(column)
        exam = self.plan.exam(column) or ExamPlan(id=column)
        readings = self._gradebook.marks(
            column, maximum=self.maximum(column), minimum=exam.minimum, zero_is_absent=exam.zero_is_absent
        )
        marks = {}
        for (student, row), (mark, problem) in zip(self._rows.items(), readings, strict=True):
            if problem:
                raise UserError(
                    "%(file)s, line %(line)s, column %(column)s: %(cause)s",
                    file=self._grades.name,
                    line=row.line,
                    column=column,
                    cause=str(problem),
                )
            if mark:
                marks[student] = mark
        return marks

    def absentees(self, column: str) -> frozenset[str]:
        """Those who did not sit an exam. A section with no marks at all has not had them entered."""
        marks, exam = self.marks(column), self.plan.exam(self.column(column))
        stated = self._stated_absent(column, marks)
        if exam and exam.absent is not None:
            return stated.union(exam.absent) - marks.keys()
        marked = {student.section for student in self.roster if student.id in marks}
        return stated.union(each.id for each in self.roster if each.section in marked) - marks.keys()

    def _stated_absent(self, column: str, marks: Mapping[str, MarkInterval]) -> frozenset[str]:
        if (index := self._grades.find(column)) is None:
            return frozenset()
        return frozenset(
            each for each, row in self._rows.items() if each not in marks and records_absence(row.text(index))
        )

    def contents(self, progress: Callable[[int, int], None] | None = None) -> CourseContents:
        """Everything in the folder, with the exams that course.json lists or else every column of marks."""
        listed = [exam.id for exam in self.plan.exams] if self.has_plan else []
        columns = listed or [column for column in self.columns if self._holds_marks(column)]
        present = [column for column in columns if self._grades.find(column) is not None]
        marks = {column: self.marks(column) if column in present else {} for column in columns}
        maxima = {column: maximum for column in present if (maximum := self.maximum(column))}
        absent = {column: away for column in columns if (away := self._stated_absent(column, marks[column]))}
        return CourseContents(
            self.roster,
            self.submissions(progress),
            marks,
            self.plan,
            self.runs(),
            absent=absent,
            maxima=maxima,
        )

    def _holds_marks(self, column: str) -> bool:
        index = self._grades.column(column)
        return any(each.mark for each in read_marks([row.cells[index] for row in self._rows.values()]))

    def submissions(self, progress: Callable[[int, int], None] | None = None) -> Iterator[Submission]:
        """Stream every line, also those of students who are not on the roster. Progress counts bytes."""
        return self._lines(self._submissions, progress)

    def runs(self, progress: Callable[[int, int], None] | None = None) -> Iterator[Submission]:
        """Stream the trial runs, if there are any. ``submitted_at`` is when each ran."""
        for run in self._lines(self._runs, progress) if self._runs else ():
            if run.submitted_at is None:
                raise UserError("%(file)s has a run with no “ran_at”.", file=self._runs or "")
            yield run

    def _lines(self, name: str, progress: Callable[[int, int], None] | None) -> Iterator[Submission]:
        report = progress or (lambda done, total: None)
        with self._files[name]() as file:
            size = file.seek(0, io.SEEK_END)
            file.seek(0)
            for submission in read_submissions(
                name,
                file,
                ZoneInfo(self.plan.time_zone),
                self._legacy_encoding,
                lambda: report(file.tell(), size),
            ):
                if submission.student in self._rows:
                    yield submission
                else:
                    yield submission._replace(student=self._spelling(submission.student))
        report(size, size)

    def _read(self, name: str) -> bytes:
        with self._files[name]() as file:
            return file.read(limits.TABLE_BYTES + 1)

    def _table(self, name: str) -> Sheet:
        return read_table(name, self._read(name), self._legacy_encoding)

    def _add_exam_dates(self, table: Sheet) -> None:
        exam_at, held_at, section_at = table.column("exam"), table.column("held_at"), table.find("section")
        for row in table.rows:
            try:
                held = parse_date(row.text(held_at), ZoneInfo(self.plan.time_zone))
            except UserError as error:
                raise UserError(
                    "%(file)s, line %(line)s: %(cause)s", file=table.name, line=row.line, cause=str(error)
                ) from None
            if (exam := self.plan.exam(row.text(exam_at))) is None:
                self.plan.exams.append(exam := ExamPlan(id=row.text(exam_at)))
            if section_at is not None and row.text(section_at):
                exam.sections.setdefault(row.text(section_at), held)
            else:
                exam.held_at = exam.held_at or held


def _only(folder: str, files: Mapping[str, Opener], names: Sequence[str]) -> str:
    found = [name for name in names if name in files]
    if not found:
        raise UserError(
            "%(folder)s is not a course folder: it has no %(file)s.", folder=folder, file=names[0]
        )
    if len(found) > 1 and found[0] != GRADES[0]:
        raise UserError(
            "%(folder)s has both %(first)s and %(second)s. Remove one.",
            folder=folder,
            first=found[0],
            second=found[1],
        )
    return found[0]
