"""Writing a course folder, loose or zipped."""

import gzip
import zipfile
from collections.abc import Callable
from itertools import chain
from pathlib import Path
from typing import IO

from lti_grader.formats.course_folder.contents import (
    EXERCISES,
    GRADES,
    PERSONAL_COLUMNS,
    PLAN,
    RUNS,
    SUBMISSIONS,
    CourseContents,
)
from lti_grader.formats.course_plan import VERSION
from lti_grader.formats.marks import MarkInterval
from lti_grader.formats.sheets import csv_bytes
from lti_grader.formats.submissions import run_line, submission_line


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
