"""A gradebook at the size limit, from its upload to its preview, through the pages.

python -m benchmarks.large_sheet [--rows 100000] [--enrolled 1000] [--format csv|xlsx]

The sheet has as many cells as a sheet may. Times are CPU seconds, with those of the process that reads a
workbook. The workbook is laid out as Excel's are, and has a column of formulas shown as percentages.
"""

import argparse
import os
import random
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from string import ascii_uppercase
from tempfile import TemporaryDirectory
from zipfile import ZipFile

from lti_grader.config import Settings
from lti_grader.db.tables.courses import Member
from lti_grader.formats import limits
from lti_grader.services.site import open_site
from lti_grader.web.app import create_app
from tests.support.classroom import Classroom
from tests.support.forms import form_in
from tests.support.uploads import xlsx_of, zip_of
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


def lines_of(rows):
    dice, marks = random.Random(0), [f"{tenths / 10}" for tenths in range(101)]
    columns = min(limits.TABLE_CELLS // rows, limits.TABLE_COLUMNS) - 3
    lines = [["Name", "Email", "ID number", *(f"Exam {number}" for number in range(columns))]]
    lines += [[*student(number), *dice.choices(marks, k=columns)] for number in range(rows - 1)]
    return lines


def as_csv(lines):
    return "\n".join(map(",".join, lines)).encode()


def as_xlsx(lines):
    letters = [
        a + b + c for a in ("", *"AB") for b in ("", *ascii_uppercase)[bool(a) :] for c in ascii_uppercase
    ]
    strings, last = {}, len(lines[0]) - 1

    def cell(line, column, text):
        start = f'<c r="{letters[column]}{line}"'
        if line == 1 or column < 2:
            return f'{start} t="s"><v>{strings.setdefault(text, len(strings))}</v></c>'
        if column == last:
            return f'{start} s="1"><f>D{line}/10</f><v>{float(lines[line - 1][3]) / 10}</v></c>'
        return f"{start}><v>{text}</v></c>"

    rows = "".join(
        f'<row r="{line}">{"".join(cell(line, *each) for each in enumerate(cells))}</row>'
        for line, cells in enumerate(lines, 1)
    )
    with ZipFile(BytesIO(xlsx_of({"Marks": []}, rows))) as workbook:
        parts = {name: workbook.read(name) for name in workbook.namelist()}
    shared = "".join(f"<si><t>{text}</t></si>" for text in strings)
    return zip_of(parts | {"xl/sharedStrings.xml": f"<sst>{shared}</sst>"})


FORMATS = {"csv": as_csv, "xlsx": as_xlsx}


@contextmanager
def timed(step, times):
    started = sum(os.times()[:4])
    yield
    times[step] = sum(os.times()[:4]) - started
    print(f"  {step}: {times[step]:.1f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=limits.TABLE_ROWS)
    parser.add_argument("--enrolled", type=int, default=1000)
    parser.add_argument("--format", choices=FORMATS)
    options = parser.parse_args()
    print(f"{options.rows} rows, {options.enrolled} students enrolled")
    for suffix in [options.format] if options.format else FORMATS:
        sheet = FORMATS[suffix](lines_of(options.rows))
        print(f"{suffix.upper()}, {len(sheet) / limits.MB:.0f} MB")
        preview(f"marks.{suffix}", sheet, options.enrolled)


def preview(file_name, sheet, enrolled):
    times = {}
    with TemporaryDirectory() as folder:
        site = open_site(Settings(data=Path(folder), database_url=None))
        classroom = Classroom(site)
        with site.database.write() as db:
            for number in range(enrolled):
                name, email, id_number = student(number)
                db.add(Member(cohort_id=classroom.cohort.id, key=id_number, name=name, email=email))
        teacher = visit_as(create_app(site), classroom.teacher)
        with timed("upload, and the page of columns", times):
            files = {"files": (BytesIO(sheet), file_name)}
            page = teacher.post(f"{classroom.url}/imports/new/marks", data=files, follow_redirects=True)
        form = form_in(teacher, page, "Preview")
        with timed("preview", times):
            page = teacher.get(form.send(**{"exams-0-use": "y", "exams-0-maximum": "10"}).location)
        assert "/confirm" in page.text
        site.database.engine.dispose()
    print(f"  both: {sum(times.values()):.1f} s (target for the preview: under {TARGET:g} s)")


if __name__ == "__main__":
    main()
