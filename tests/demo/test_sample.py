"""The generated course: its programs do what their scores say."""

import ast
import contextlib
import io
import random
from datetime import UTC, datetime

import numpy as np
import pytest

from lti_grader.demo.sample import cohorts, programs
from lti_grader.demo.sample.labs import labs
from lti_grader.metrics import DEFAULT_CONCEPTS
from lti_grader.similarity import SimilarityIndex, fingerprint, sources

TODAY = datetime(2030, 3, 1, tzinfo=UTC)
EXERCISES = [exercise for lab in labs() for exercise in lab.exercises]


def share_passed(source, exercise):
    """These programs are the project's own, so they may run in this process."""
    passed = 0
    for stdin, stdout in ((case.stdin, case.stdout) for case in exercise.criteria.cases):
        names = {
            "input": iter(stdin.splitlines()).__next__,
            "open": lambda name, mode="r": io.StringIO(exercise.criteria.data_files[name].decode()),
        }
        with (
            contextlib.redirect_stdout(io.StringIO()) as output,
            contextlib.suppress(SyntaxError, ValueError),
        ):
            exec(source, names)
        passed += output.getvalue() == stdout
    return passed / len(exercise.criteria.cases)


def test_the_labs_cover_the_seven_concepts():
    assert sorted(lab.concept for lab in labs()) == sorted(DEFAULT_CONCEPTS)


@pytest.mark.parametrize("exercise", EXERCISES, ids=lambda exercise: exercise.key)
def test_every_program_earns_the_score_that_it_is_given(exercise):
    rng = random.Random(0)
    assert share_passed(exercise.reference, exercise) == 1
    for write in (programs.right, programs.wrong):
        for _ in range(15):
            program = write(exercise, rng.random(), rng)
            assert share_passed(program.source, exercise) == program.score
            assert (program.score == 1) == (write is programs.right)


def test_this_year_is_at_mid_term_and_one_student_has_no_work():
    course = cohorts.this_year(TODAY)
    active = {submission.student for submission in course.submissions}
    assert [student.id for student in course.roster if student.id not in active] == [course.roster[-1].id]
    assert all("Sample student" in student.name for student in course.roster)
    assert {submission.assignment for submission in course.submissions} == {lab.key for lab in labs()[:5]}
    assert max(submission.submitted_at for submission in course.submissions) < TODAY
    assert course.plan.exams[0].held_at > TODAY


def test_last_years_marks_follow_its_work_and_some_files_do_not_parse():
    course = cohorts.last_year(TODAY)
    marks = course.marks[cohorts.EXAM]
    solved = [
        sum(one.score == 1 for one in course.submissions if one.student == student) for student in marks
    ]
    assert 0.6 < np.corrcoef(solved, list(marks.values()))[0, 1] < 0.95
    broken = next(one for one in course.submissions if one.score == 0)
    with pytest.raises(SyntaxError):
        ast.parse(broken.source)


def test_this_year_has_one_copied_pair():
    work = [
        one
        for cohort in (cohorts.this_year(TODAY), cohorts.last_year(TODAY))
        for one in cohort.submissions
        if one.exercise == "sentinel"
    ]
    students = [one.student for one in work]
    programs = [fingerprint(sources([(one.filename, one.source)])) for one in work]
    found = SimilarityIndex(programs, list(map(students.index, students))).alike(range(len(work)))
    assert {students[one] for one, _, _ in found} == {"sample07", "sample12"}
