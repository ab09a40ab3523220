"""Importing files, from the upload to their stored measurements, beside measuring them alone.

python -m benchmarks.importing [--data DIR] [--files 10000]

Without ``--data`` the files are generated. Times are wall times, so run it on a quiet machine.
"""

import argparse
import time
from collections import defaultdict
from io import BytesIO
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from lti_grader.config import Settings
from lti_grader.db.tables.attempts import File
from lti_grader.db.tables.imports import ImportKind
from lti_grader.formats.course_folder import CourseContents, Student, read_course_folder, write_course_zip
from lti_grader.formats.submissions import Submission
from lti_grader.jobs.runner import run_owed
from lti_grader.metrics import METRICS_VERSION, measure_many
from lti_grader.services import changes
from lti_grader.services.imports import drafts
from lti_grader.services.imports.options import ImportOptions
from lti_grader.services.site import open_site
from tests.support.classroom import Classroom
from tests.support.uploads import zip_of

TARGET = 2.0


def generated(count):
    for number in range(count):
        steps = "".join(f"    if n % {step + 2} == {number % 7}:\n        total += n\n" for step in range(5))
        source = f"total = {number}\nfor n in range(int(input())):\n{steps}print(total)\n"
        yield Submission(f"s{number % 150}", f"lab{number // 1500}", str(number // 150), source=source)


def as_archives(lines):
    """One of Moodle's downloads for each exercise."""
    exercises = defaultdict(dict)
    for number, line in enumerate(lines):
        path = f"Student {line.student}_{number}_assignsubmission_file/main.py"
        exercises[f"{line.assignment} {line.exercise}.zip"][path] = line.source
    return [(name, zip_of(files)) for name, files in exercises.items()]


def as_sheets(lines):
    """One download for each assignment, with a file for each exercise."""
    assignments = defaultdict(dict)
    for line in lines:
        path = f"Student {line.student}_1_assignsubmission_file/{line.exercise}.py"
        assignments[f"{line.assignment}.zip"][path] = line.source
    return [(name, zip_of(files)) for name, files in assignments.items()]


def as_course(lines):
    packed = BytesIO()
    write_course_zip(
        packed, CourseContents([Student(each) for each in {line.student for line in lines}], lines)
    )
    return [("course.zip", packed.getvalue())]


def time_import(kind, files, expected):
    with TemporaryDirectory() as folder:
        site = open_site(Settings(data=Path(folder), database_url=None))
        classroom = Classroom(site)
        run_owed(site)
        started = time.perf_counter()
        record = drafts.start(site, classroom.cohort.id, kind, files, "last year")
        with site.database.write() as db:
            drafts.confirm(
                db, drafts.get(db, classroom.course, record.id), ImportOptions(exercise_per_file=True), None
            )
        run_owed(site, drafts.IMPORT, changes.MEASURE)
        seconds = time.perf_counter() - started
        assert len(classroom.rows(File, metrics_version=METRICS_VERSION)) == expected
        site.database.engine.dispose()
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--files", type=int, default=10_000)
    options = parser.parse_args()
    lines = (
        read_course_folder(options.data / "codebench").submissions()
        if options.data
        else generated(options.files)
    )
    lines = list(islice(lines, options.files))
    sources = [line.source for line in lines]

    measure_many(sources)  # Starts the worker processes, so that neither side pays for that.
    started = time.perf_counter()
    measure_many(sources)
    alone = time.perf_counter() - started
    print(f"measuring {len(lines)} files alone: {alone:.2f} s")
    shapes = {
        "an archive for each assignment": (ImportKind.ARCHIVES, as_sheets(lines)),
        "an archive for each exercise": (ImportKind.ARCHIVES, as_archives(lines)),
        "a course folder": (ImportKind.COURSE, as_course(lines)),
    }
    for shape, (kind, files) in shapes.items():
        seconds = time_import(kind, files, len(lines))
        print(f"importing {shape}: {seconds:.2f} s, {seconds / alone:.2f}x (target: at most {TARGET}x)")


if __name__ == "__main__":
    main()
