"""The order of marking, and what happens when it cannot go ahead."""

from datetime import timedelta

import pytest
from sqlalchemy import update

from lti_grader.db.base import now
from lti_grader.db.tables.assignments import Assignment, Exercise, SectionDates
from lti_grader.db.tables.attempts import Result
from lti_grader.db.tables.courses import Member
from lti_grader.db.tables.operations import Job
from lti_grader.marking.criteria import Criteria, Weights
from lti_grader.marking.results import Evaluation
from lti_grader.services.assignments import evaluating, marks
from lti_grader.services.assignments.grading import marks_of
from lti_grader.services.assignments.submissions import store_attempt
from lti_grader.services.cohorts import people
from tests.support.marking import ADD_TWO, DOUBLE, DOUBLING, text_of, upload


def marked_order(classroom):
    return [result.attempt_id for result in sorted(classroom.rows(Result), key=lambda one: one.marked_at)]


def test_everyones_first_attempt_goes_before_anyones_second(new_lab, classroom):
    lab = new_lab(Criteria(weights=Weights(manual=1)))
    eager = [classroom.hand_in(lab.member, lab.exercise).id for _ in range(3)]
    others = [classroom.hand_in(classroom.member(), lab.exercise).id for _ in range(2)]
    lab.work()
    assert marked_order(classroom) == [eager[0], *others, *eager[1:]]


@pytest.mark.slow
@pytest.mark.sandbox
def test_a_slow_attempt_gives_way_to_those_who_wait(sandbox, new_lab, classroom, monkeypatch):
    monkeypatch.setattr(evaluating, "TURN_SECONDS", 0.1)
    lab = new_lab()
    slow = classroom.hand_in(lab.member, lab.exercise, "while True: pass")
    quick = classroom.hand_in(classroom.member(), lab.exercise, DOUBLE)
    lab.work()
    assert marked_order(classroom) == [quick.id, slow.id]


@pytest.mark.sandbox
def test_without_a_sandbox_work_waits_and_the_teacher_is_told_why(sandbox, new_lab, site, tmp_path):
    lab = new_lab()
    site.settings.sandbox_python = tmp_path / "no-python"
    receipt = lab.hand_in(DOUBLE)
    assert "The work is safe" in receipt
    assert "no-python" not in receipt
    assert lab.owed() is None
    assert "no-python, does not start" in text_of(lab.teacher.get(lab.url))

    site.settings.sandbox_python = None
    with site.database.write() as db:
        db.execute(update(Job).values(due_at=now()))
    lab.work()
    assert lab.owed() == 100


@pytest.mark.sandbox
def test_criteria_that_change_during_a_run_are_the_ones_that_count(sandbox, new_lab, site):
    lab = new_lab()
    attempt_id = int(lab.send(ADD_TWO).location.rpartition("/")[2])

    def change_criteria(done, total):
        with site.database.write() as db:
            easier = DOUBLING.model_copy(update={"cases": DOUBLING.cases[:1]})
            db.execute(update(Exercise).values(criteria=easier.model_dump(mode="json"), revision=1))

    evaluating.mark(site, attempt_id, change_criteria)
    assert lab.owed() is None
    lab.work()
    assert lab.owed() == 100


def test_a_known_result_with_a_past_date_needs_no_sandbox(new_lab, site, tmp_path):
    site.settings.sandbox_python = tmp_path / "no-python"
    lab = new_lab(due_at=now().replace(year=2020), policy={"penalty_per_day": 10})
    data = {"files": upload("pass"), "submitted_at": "2019-05-01T10:00", "known_score": "70"}
    lab.as_teacher(f"{lab.student_url}/upload", exercise=lab.exercise.id, **data)
    assert lab.owed() == 70


def test_no_total_is_posted_while_one_exercise_waits_for_its_score(classroom, site, new_lab):
    by_hand = Criteria(weights=Weights(manual=1)).model_dump(mode="json")
    tested = {"criteria": DOUBLING.model_dump(mode="json"), "weight": 3}
    assignment = classroom.assignment(exercises=[tested, {"criteria": by_hand}, {}])
    lab, both, one = new_lab(), classroom.member(), classroom.member()
    classroom.hand_in(both, assignment.exercises[1])
    for member in (both, one):
        classroom.hand_in(member, assignment.exercises[0], known_score=1)
    lab.work()
    assert (lab.owed(both), lab.owed(one)) == (None, 75)


def test_a_zero_for_missing_work_ends_when_work_arrives(new_lab, classroom, site):
    lab = new_lab(None, due_at=now() - timedelta(days=1))
    with site.database.write() as db:
        marks.set_zeros(
            db, db.get_one(Assignment, lab.assignment.id), [lab.member.id], classroom.teacher, True
        )
    lab.work()
    assert lab.owed() == 0
    lab.hand_in(DOUBLE)
    assert lab.owed() is None


def test_a_teacher_who_tries_the_exercise_is_owed_no_grade(new_lab, classroom):
    lab = new_lab()
    classroom.hand_in(classroom.teacher, lab.exercise, known_score=1)
    lab.work()
    assert [result.score for result in classroom.rows(Result)] == [1]
    assert lab.owed(classroom.teacher) is None


def test_a_score_that_came_with_no_code_stands_in_for_structure(new_lab, site):
    lab = new_lab(DOUBLING.model_copy(update={"weights": Weights(tests=3, structure=1)}))
    with site.database.write() as db:
        exercise, member = db.get_one(Exercise, lab.exercise.id), db.get_one(Member, lab.member.id)
        store_attempt(db, exercise, [member], [], submitted_at=now(), known_score=0.8)
    lab.work()
    assert lab.owed() == 80


def test_a_move_to_a_later_section_lifts_a_penalty(new_lab, classroom, site):
    lab = new_lab(due_at=now().replace(year=2020), policy={"penalty_per_day": 10, "max_penalty": 30})
    classroom.hand_in(lab.member, lab.exercise, known_score=1)
    classroom.add(SectionDates(assignment_id=lab.assignment.id, section="Evening", due_at=now()))
    lab.work()
    assert lab.owed() == 70
    with site.database.write() as db:
        people.change_section(db, db.get_one(Member, lab.member.id), classroom.teacher, "Evening")
    lab.work()
    assert lab.owed() == 100


def test_other_scores_can_be_tried_without_storing_them(new_lab, classroom, site):
    lab = new_lab()
    attempt = classroom.hand_in(lab.member, lab.exercise, known_score=0.5)
    lab.work()
    with site.database.read() as db:
        evaluations = {attempt.id: Evaluation(parts={"tests": 0.9})}
        would_be = marks_of(db, db.get_one(Assignment, lab.assignment.id), evaluations=evaluations)
    assert (would_be[lab.member.id].score, lab.owed()) == (0.9, 50)
