"""One term, from the first launch to the gradebook, on each database."""

import numpy as np
import pytest
from click.testing import CliRunner

from lti_grader.cli import cli
from lti_grader.jobs.runner import run_owed
from tests.support.site import on_each_database
from tests.support.term import Term


def play_term(course, folder):
    """Returns each student's exam mark, by their user in the LMS."""
    site, users = course.site, [course.enrol() for _ in range(30)]
    teacher = course.launch(course.teacher)
    run_owed(site)
    classroom = course.classroom()
    term = Term(classroom, students=[course.member(user) for user in users])
    course.open_untested()
    receipt = course.launch(users[0]).submit("files", files={"files": ("año.py", "print('é')\n".encode())})
    assert "año.py" in receipt.text

    marks = dict(zip(users, term.marks.values(), strict=True))
    sheet = folder / "marks.csv"
    sheet.write_text("Email;Final\n" + "".join(f"{user.email};{mark}\n" for user, mark in marks.items()))
    arguments = [str(sheet), "--column=Final", "--out-of=10", "--date=2025-04-20", "--course=1", "--yes"]
    imported = CliRunner().invoke(cli, ["import", "marks", *arguments], env=site.settings.environment())
    assert imported.exit_code == 0, imported.output

    for action, fields in (
        ("/release/column", {}),
        ("/release/weight", {"confirmed": "y"}),
        ("/release/publish", {}),
    ):
        run_owed(site)
        teacher.get(course.url("/release"))
        teacher.submit(action, fields).raise_for_status()
    run_owed(site)
    return marks


@pytest.mark.slow
@on_each_database
def test_a_term_ends_with_learned_grades_in_the_gradebook(in_moodle, tmp_path):
    marks = play_term(in_moodle, tmp_path)
    (column,) = [column for column in in_moodle.course.columns.values() if not column.of_activity]
    errors = [column.grade(user) - mark for user, mark in marks.items()]
    assert np.sqrt(np.mean(np.square(errors))) == pytest.approx(0.6, abs=0.4)
    assert column.grade(in_moodle.student) is None
