"""Finding a course folder's files on disk or in a zip."""

import io
import zipfile
from functools import partial
from pathlib import Path
from typing import IO

from lti_grader.errors import UserError
from lti_grader.formats import limits
from lti_grader.formats.course_folder.contents import (
    EXAM_DATES,
    EXERCISES,
    GRADES,
    PLAN,
    RUNS,
    SUBMISSIONS,
)
from lti_grader.formats.course_folder.reading import CourseFolder, Opener
from lti_grader.formats.hand_ins import without_tool_files
from lti_grader.formats.text import DEFAULT_LEGACY_ENCODING
from lti_grader.formats.zips import zip_entries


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
