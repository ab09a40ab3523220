"""A gradebook at the size limit, from its upload to its preview, through the pages.

python -m benchmarks.large_sheet [--rows 100000] [--enrolled 1000]

The sheet has as many cells as a sheet may. Times are CPU seconds.
"""

import argparse
import random
import time
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

from lti_grader.config import Settings
from lti_grader.db.tables.courses import Member
from lti_grader.formats import limits
from lti_grader.services.site import open_site
from lti_grader.web.app import create_app
from tests.support.classroom import Classroom
from tests.support.forms import form_in
from tests.support.web import visit_as

TARGET = 10.0
SYLLABLES = ["ba", "ké", "li", "mo", "ñu", "ra", "se", "ti", "vo", "zu"]


def student(number):
    family = "".join(SYLLABLES[int(digit)] for digit in str(number))
    return (
        f"{SYLLABLES[number % 7].title()}na {family.title()}",
        f"s{number}@example.edu",
        str(10**7 + number),
    )


def sheet_of(rows):
    dice, marks = random.Random(0), [f"{tenths / 10}" for tenths in range(101)]
    columns = min(limits.TABLE_CELLS // rows, limits.TABLE_COLUMNS) - 3
    lines = [["Name", "Email", "ID number", *(f"Exam {number}" for number in range(columns))]]
    lines += [[*student(number), *dice.choices(marks, k=columns)] for number in range(rows - 1)]
    return "\n".join(map(",".join, lines)).encode()


@contextmanager
def timed(step, times):
    started = time.process_time()
    yield
    times[step] = time.process_time() - started
    print(f"{step}: {times[step]:.1f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=limits.TABLE_ROWS)
    parser.add_argument("--enrolled", type=int, default=1000)
    options = parser.parse_args()
    sheet, times = sheet_of(options.rows), {}
    print(f"{options.rows} rows, {len(sheet) / limits.MB:.0f} MB, {options.enrolled} students enrolled")
    with TemporaryDirectory() as folder:
        site = open_site(Settings(data=Path(folder), database_url=None))
        classroom = Classroom(site)
        with site.database.write() as db:
            for number in range(options.enrolled):
                name, email, id_number = student(number)
                db.add(Member(cohort_id=classroom.cohort.id, key=id_number, name=name, email=email))
        teacher = visit_as(create_app(site), classroom.teacher)
        with timed("upload, and the page of columns", times):
            files = {"files": (BytesIO(sheet), "marks.csv")}
            page = teacher.post(f"{classroom.url}/imports/new/marks", data=files, follow_redirects=True)
        form = form_in(teacher, page, "Preview")
        with timed("preview", times):
            page = teacher.get(form.send(**{"exams-0-use": "y", "exams-0-maximum": "10"}).location)
        assert "/confirm" in page.text
        site.database.engine.dispose()
    print(f"both: {sum(times.values()):.1f} s (target for the preview: under {TARGET:g} s)")


if __name__ == "__main__":
    main()
