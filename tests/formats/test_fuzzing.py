"""Damaged files get a result or a UserError, and nothing else. Set FUZZ_ROUNDS for a longer run."""

import contextlib
import os
import random
from datetime import UTC

import pytest

from lti_grader.errors import UserError
from lti_grader.formats.archives import Nesting, read_archive
from lti_grader.formats.course_folder import read_course_zip
from lti_grader.formats.gradebooks import read_gradebook
from lti_grader.formats.hand_ins import read_entries, read_hand_in
from lti_grader.formats.matching import match_people
from tests.support.uploads import notebook_of, xlsx_of, zip_of

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "200"))
TOKENS = [
    *"\"',;\t\n\r\\/_%!()[]{}:-=@.0é²\0",
    "null",
    "[]",
    "1e999",
    "9" * 30,
    "\\ud800",
    "NaN",
    "sep=",
    '"""',
]
SHEET = (
    "Marks\n\nStudent,ID,SIS Login ID,Final (1),B /20\nPoints Possible,,,50,\n"
    '"Peña, I",5,i@x.y,"7,5",B+\nBo,6,b,EX,3/4\n'
)
FOLDER = {
    "grades.csv": "student,section,exam\n1,A,5\n2,B,85%\n",
    "submissions.jsonl": '{"student":"1","assignment":"a","concepts":["x"],"source":"x",'
    '"score":0.5,"attempts":2,'
    '"submitted_at":"2025-01-31T09:00+01:00","due_at":1750000000}\n',
    "course.json": '{"version":1,"time_zone":"Europe/Madrid",'
    '"exams":[{"id":"exam","maximum":10,"held_at":"3 May 2025"}]}',
    "exam_dates.csv": "section,exam,held_at\nA,exam,25/06/2025 9:00 am\n",
}
CELL = "%time x = 1\nif x:\n  !ls \\\n -l\ny = '''a\n%b''' % (1,\n2)\n"
PATHS = ["L/Bo L_3_assignsubmission_file/a.py", "bo_LATE_5_7_a.py", "Lab/Ana R 0012/p/a.py"]


def damage(dice, data):
    data = bytearray(data.encode() if isinstance(data, str) else data)
    for _ in range(dice.randint(1, 4)):
        at = dice.randrange(len(data) + 1)
        new = dice.choice([dice.choice(TOKENS).encode(), dice.randbytes(1), b""])
        data[at : at + dice.choice([len(new), 0, dice.randrange(12)])] = new
    return bytes(data)


def read_all_marks(data):
    gradebook = read_gradebook("marks", data)
    match_people(dict(enumerate(gradebook.people)), dict(enumerate(gradebook.people)))
    return [gradebook.marks(column.header, maximum=10) for column in gradebook.mark_columns()]


def read_all_work(data, nesting=Nesting.STUDENT):
    return [
        (packed.has_submission_times, attempt.submitted_at(UTC), read_entries(attempt.entries))
        for packed in read_archive("a.zip", data, nesting).assignments
        for bundle in packed.bundles
        for attempt in bundle.attempts
    ]


def read_folder(dice):
    name = dice.choice(list(FOLDER))
    return list(
        read_course_zip("c", zip_of(FOLDER | {name: damage(dice, FOLDER[name])})).contents().submissions
    )


def read_odd_paths(dice):
    paths = [damage(dice, path).decode(errors="replace") for path in dice.choices(PATHS, k=2)]
    return read_all_work(zip_of(dict.fromkeys(paths, "x")), dice.choice(list(Nesting)))


READERS = {
    "table": lambda dice: read_all_marks(damage(dice, SHEET)),
    "workbook": lambda dice: read_all_marks(damage(dice, xlsx_of({"A": [["Name", "Final"], ["Bo", 7]]}))),
    "notebook": lambda dice: read_hand_in("a.ipynb", damage(dice, notebook_of(CELL))),
    "cell": lambda dice: read_hand_in("a.ipynb", notebook_of(damage(dice, CELL).decode(errors="replace"))),
    "project": lambda dice: read_hand_in(
        "a.zip", damage(dice, zip_of({"año.py": CELL, "b.zip": zip_of({"c.py": ""})}))
    ),
    "archive": lambda dice: read_all_work(damage(dice, zip_of(dict.fromkeys(PATHS, CELL)))),
    "paths": read_odd_paths,
    "folder": read_folder,
}


@pytest.mark.parametrize("reader", READERS)
def test_no_damage_crashes_a_reader(reader):
    survived = 0
    # Each workbook takes a process of its own.
    for seed in range(ROUNDS // 40 if reader == "workbook" else ROUNDS):
        with contextlib.suppress(UserError):
            READERS[reader](random.Random(seed))
            survived += 1
    assert survived or reader == "workbook", "the damage is too heavy to reach past the first check"
