"""A course folder: ``grades.csv``, ``submissions.jsonl`` and perhaps ``course.json``, loose or zipped."""

import gzip
import io
import unicodedata
import zipfile
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial
from itertools import chain
from math import inf
from pathlib import Path
from typing import IO, NamedTuple
from zoneinfo import ZoneInfo

from lti_grader.errors import UserError
from lti_grader.formats import limits
from lti_grader.formats.course_plan import VERSION, CoursePlan, ExamPlan, parse_plan
from lti_grader.formats.dates import parse_date
from lti_grader.formats.gradebooks import on_one_scale
from lti_grader.formats.hand_ins import without_tool_files
from lti_grader.formats.headers import fold
from lti_grader.formats.marks import MarkInterval, parse_number, read_marks, records_absence
from lti_grader.formats.row_labels import TOTALS
from lti_grader.formats.sheets import csv_bytes
from lti_grader.formats.submissions import Submission, read_submissions, run_line, submission_line
from lti_grader.formats.tables import Row, Sheet, read_table
from lti_grader.formats.text import DEFAULT_LEGACY_ENCODING, decode
from lti_grader.formats.zips import zip_entries

GRADES = ("grades.csv", "grades.tsv", "grades.xlsx", "grades.xls", "grades.ods")
SUBMISSIONS = ("submissions.jsonl", "submissions.jsonl.gz")
RUNS = ("runs.jsonl", "runs.jsonl.gz")
PLAN = "course.json"
EXERCISES = "exercises"
EXAM_DATES = "exam_dates.csv"
PERSONAL_COLUMNS = ("section", "name", "email", "number")

Opener = Callable[[], IO[bytes]]


class Student(NamedTuple):
    id: str
    section: str | None = None
    name: str | None = None
    email: str | None = None
    number: str | None = None
    """The institution's own id."""


@dataclass
class CourseContents:
    """What an export writes."""

    roster: Sequence[Student]
    submissions: Iterable[Submission]
    marks: Mapping[str, Mapping[str, MarkInterval | float]] = field(default_factory=dict)
    """By exam, then by student. An absent student is left out."""
    plan: CoursePlan | None = None
    runs: Iterable[Submission] = ()
    exercises: Mapping[str, bytes] = field(default_factory=dict)
    """The files of the exercises' own folders, by path."""
    absent: Mapping[str, Collection[str]] = field(default_factory=dict)
    """By exam, those whose cell records an absence. The plan may list others."""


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
        self._rows: dict[str, Row] = {}
        self.roster: list[Student] = []
        self.columns: list[str] = []
        """The columns of grades.csv that can hold marks."""
        self._read_roster()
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

    def marks(self, column: str) -> dict[str, MarkInterval]:
        """The marks of those who sat the exam, by student."""
        index, column = self._grades.column(column), self.column(column)
        exam = self.plan.exam(column) or ExamPlan(id=column)
        readings = read_marks([row.cells[index] for row in self._rows.values()])
        marks = {}
        for (student, row), (mark, problem) in zip(
            self._rows.items(), on_one_scale(readings, exam.maximum, exam.minimum), strict=True
        ):
            if problem:
                raise UserError(
                    "%(file)s, line %(line)s, column %(column)s: %(cause)s",
                    file=self._grades.name,
                    line=row.line,
                    column=column,
                    cause=str(problem),
                )
            if mark and not (exam.zero_is_absent and mark.high == 0):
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
        marks = {
            column: self.marks(column) if self._grades.find(column) is not None else {} for column in columns
        }
        absent = {column: away for column in columns if (away := self._stated_absent(column, marks[column]))}
        return CourseContents(
            self.roster, self.submissions(progress), marks, self.plan, self.runs(), absent=absent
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
        spelling = _Spelling(self._rows)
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
                    yield submission._replace(student=spelling.on_roster(submission.student))
        report(size, size)

    def _read(self, name: str) -> bytes:
        with self._files[name]() as file:
            return file.read(limits.TABLE_BYTES + 1)

    def _table(self, name: str) -> Sheet:
        return read_table(name, self._read(name), self._legacy_encoding)

    def _read_roster(self) -> None:
        table = self._grades
        key = table.column("student")
        personal = [table.find(column) for column in PERSONAL_COLUMNS]
        self.columns = [title for index, title in enumerate(table.header) if index not in (key, *personal)]
        for row in table.rows:
            student = row.text(key)
            if fold(student) in TOTALS or (not student and row is table.rows[-1]):
                continue
            if not student:
                raise UserError("%(file)s, line %(line)s names no student.", file=table.name, line=row.line)
            if (first := self._rows.setdefault(student, row)) is row:
                details = (None if index is None else row.text(index) or None for index in personal)
                self.roster.append(Student(student, *details))
            elif first.cells != row.cells:
                raise UserError(
                    "%(file)s lists %(student)s twice, on lines %(first)s and %(second)s.",
                    file=table.name,
                    student=student,
                    first=first.line,
                    second=row.line,
                )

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


class _Spelling:
    """A spreadsheet that saved grades.csv may have turned 007 into 7, and a typist s01 into S01.

    An id that was taken from a folder's name on macOS has its accents as characters of their own.
    """

    def __init__(self, roster: Iterable[str]) -> None:
        self.alike: dict[str, list[str]] = {}
        for student in roster:
            self.alike.setdefault(self._key(student), []).append(student)

    def on_roster(self, student: str) -> str:
        alike = self.alike.get(self._key(student), [])
        return alike[0] if len(alike) == 1 else student

    @staticmethod
    def _key(student: str) -> str:
        return unicodedata.normalize("NFC", student).casefold().lstrip("0")


def read_course_folder(path: Path | str, legacy_encoding: str = DEFAULT_LEGACY_ENCODING) -> CourseFolder:
    path = Path(path)
    if path.is_file() and zipfile.is_zipfile(path):
        return read_course_zip(path.name, path.read_bytes(), legacy_encoding)
    if not path.is_dir():
        raise UserError("%(folder)s is not a folder.", folder=str(path))
    files = {file.name.lower(): partial(_open, file) for file in path.iterdir()}
    return CourseFolder(str(path), files, legacy_encoding)


def read_course_zip(name: str, data: bytes, legacy_encoding: str = DEFAULT_LEGACY_ENCODING) -> CourseFolder:
    files: dict[str, Opener] = {}
    for entry in without_tool_files(zip_entries(data)):
        base = entry.path.rpartition("/")[2].lower()
        # An exercise may have a data file called grades.csv.
        if f"/{EXERCISES}/" in f"/{entry.path}".rpartition("/")[0] or base not in (
            *GRADES,
            *SUBMISSIONS,
            *RUNS,
            PLAN,
            EXAM_DATES,
        ):
            continue
        if base in files:
            raise UserError("%(file)s holds more than one course. Zip one folder at a time.", file=name)
        if entry.size > limits.ARCHIVE_BYTES:
            raise UserError(
                "This unpacks to more than %(limit)s MB.", limit=limits.ARCHIVE_BYTES // limits.MB
            )
        files[base] = partial(lambda read: io.BytesIO(read()), entry.read)
    return CourseFolder(name, files, legacy_encoding)


def _open(file: Path) -> IO[bytes]:
    return file.open("rb")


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


def write_course_folder(path: Path, contents: CourseContents) -> None:
    def create(name: str) -> IO[bytes]:
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        return (path / name).open("wb")

    _write(create, contents)


def write_course_zip(file: IO[bytes], contents: CourseContents) -> None:
    with zipfile.ZipFile(file, "w") as archive:
        _write(lambda name: archive.open(name, "w", force_zip64=True), contents)


def _write(create: Callable[[str], IO[bytes]], contents: CourseContents) -> None:
    personal = [name for name in PERSONAL_COLUMNS if any(getattr(each, name) for each in contents.roster)]
    rows = [
        [
            student.id,
            *(getattr(student, name) for name in personal),
            *(
                "absent" if student.id in contents.absent.get(exam, ()) else _mark_cell(marks.get(student.id))
                for exam, marks in contents.marks.items()
            ),
        ]
        for student in contents.roster
    ]
    with create(GRADES[0]) as file:
        # Without a byte-order mark, so that any script finds the column "student".
        file.write(csv_bytes(["student", *personal, *contents.marks], rows).removeprefix(b"\xef\xbb\xbf"))
    with create(SUBMISSIONS[1]) as file, gzip.GzipFile("", "wb", 5, file, mtime=0) as lines:
        lines.writelines(map(submission_line, contents.submissions))
    if first := next(runs := iter(contents.runs), None):
        with create(RUNS[1]) as file, gzip.GzipFile("", "wb", 5, file, mtime=0) as lines:
            lines.writelines(map(run_line, chain([first], runs)))
    for name, data in contents.exercises.items():
        with create(f"{EXERCISES}/{name}") as file:
            file.write(data)
    if contents.plan is not None:
        plan = contents.plan.model_copy(update={"version": VERSION}).model_dump_json(
            indent=2, exclude_none=True
        )
        with create(PLAN) as file:
            file.write(plan.encode() + b"\n")


def _mark_cell(mark: MarkInterval | float | None) -> float | str | None:
    if not isinstance(mark, MarkInterval):
        return mark
    return mark.low if mark.low == mark.high else f"{mark.low!r} to {mark.high!r}"
