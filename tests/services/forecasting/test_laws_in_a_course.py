"""The laws of a released estimate, through the database, for a class that the model has not seen."""

from datetime import timedelta

import pytest

from lti_grader.db.base import now
from lti_grader.db.tables.assignments import Accommodation
from lti_grader.db.tables.courses import Cohort
from lti_grader.services import changes
from tests.support.releasing import act, catch_up, estimates
from tests.support.term import Term


@pytest.mark.slow
def test_after_an_undated_midterm_only_a_student_s_own_gains_move_their_estimate(classroom):
    past = classroom.add(Cohort(course_id=classroom.course.id, name="2024", archived_at=now()))
    Term(classroom, cohort=past, seed=1).exam()
    term = Term(classroom, size=14, weeks=6, start=now() - timedelta(44))
    term.exam("midterm", held_at=None, marked_at=term.day(42), shown=True)
    catch_up(classroom)
    before = estimates(classroom)

    busy, (failing, extended) = term.students[:6], term.students[-2:]
    for student in busy:
        term.solve_everything(student, on_day=43)
    classroom.hand_in(failing, term.exercises[0], "print(", submitted_at=term.day(43), known_score=0)
    classroom.add(
        Accommodation(
            member_id=extended.id, assignment_id=term.exercises[2].assignment_id, due_at=term.day(60)
        )
    )
    act(classroom, changes.class_changed)
    catch_up(classroom)
    after = estimates(classroom)
    assert all(after[one.id] > before[one.id] for one in busy)
    assert [after[one.id] for one in term.students[6:]] == [before[one.id] for one in term.students[6:]]
