"""Due dates between Canvas and the tool, and Canvas's late policy."""

from datetime import timedelta

import pytest
from sqlalchemy import update

from lti_grader.db.base import now
from lti_grader.db.tables.assignments import Assignment, Exercise
from lti_grader.db.tables.gradebook import Grade
from lti_grader.jobs.runner import run_owed
from lti_grader.services.assignments import evaluating, marks
from lti_grader.services.assignments.grading import marks_of
from lti_grader.services.gradebook import postings
from lti_grader.services.gradebook.delivery import job
from tests.support.connection import words
from tests.support.marking import DOUBLING
from tests.support.site import on_each_database
from tests.support.web import wait_until

TODAY = now().replace(microsecond=0)


def day(number):
    return None if number is None else TODAY + timedelta(days=number, hours=1)


class Dated:
    """Canvas's activity, with two students in the course: ``ana`` and ``ben``."""

    def __init__(self, connection):
        self.connection, self.site, self.column = connection, connection.site, connection.link.columns[0]
        self.teacher, self.ana, self.ben = connection.teacher, connection.student, connection.enrol()

    def set(self, everyone, opened_by=(), **own):
        self.column.due_at = day(everyone)
        self.column.own_due_dates = {getattr(self, name): day(number) for name, number in own.items()}
        for user in opened_by or [self.teacher]:
            self.connection.launch(user).page.raise_for_status()

    def due(self, user=None):
        """The date that the tool marks this student, or the class, by."""
        (assignment,) = self.connection.rows(Assignment)
        if user is None:
            return assignment.due_at
        member_id = self.connection.member(user).id
        with self.site.database.read() as db:
            return marks_of(db, db.get_one(Assignment, assignment.id), [member_id])[member_id].dates.due_at

    def edit(self, **columns):
        with self.site.database.write() as db:
            db.execute(update(Assignment).values(**columns))
            db.execute(update(Exercise).values(criteria=DOUBLING.model_dump(mode="json")))
        job.sweep(self.site, 0, lambda done, total: None)
        run_owed(self.site, postings.DELIVER)

    def hand_in(self, score, days_ago=0):
        member, (exercise,) = self.connection.member(self.ana), self.connection.rows(Exercise)
        at = now() - timedelta(days=days_ago)
        self.connection.classroom().hand_in(member, exercise, known_score=score, submitted_at=at)

    def grade(self):
        """What Canvas shows for Ana, after its own late policy."""

        def settled():
            run_owed(self.site, *evaluating.KINDS, marks.REFRESH, postings.DELIVER)
            return all(grade.state == "delivered" for grade in self.connection.rows(Grade))

        wait_until(settled)
        return self.column.grade(self.ana)


@pytest.fixture
def dated(in_canvas):
    return Dated(in_canvas)


@on_each_database
def test_each_student_has_their_own_date_when_the_class_moves_earlier(dated):
    dated.set(2, [dated.teacher, dated.ana, dated.ben], ben=9)
    dated.set(1, [dated.ana], ben=9)
    assert (dated.due(), dated.due(dated.ana), dated.due(dated.ben)) == (day(1), day(1), day(9))


def test_the_class_moves_earlier_before_any_student_has_launched(dated):
    dated.set(2, ben=9)
    dated.set(1, ben=9)
    assert dated.due() == day(1)


@pytest.mark.parametrize(
    ("columns", "moved_to", "closes"),
    [({"closes_at": day(3)}, 9, 9), ({"closes_at": day(3)}, 1, 3), ({"exam_rules": {}}, None, 2)],
)
def test_canvas_closes_nothing_before_it_is_due_and_leaves_an_exam_its_end(dated, columns, moved_to, closes):
    dated.set(2)
    dated.edit(**columns)
    dated.set(moved_to)
    assert [one.closes_at for one in dated.connection.rows(Assignment)] == [day(closes)]


@pytest.mark.parametrize(("is_started", "opens"), [(False, 60), (True, 0)])
def test_an_exam_that_canvas_postpones_is_not_open_in_the_meantime(dated, is_started, opens):
    length = timedelta(hours=2)
    dated.set(0, [dated.ana])
    dated.edit(exam_rules={}, opens_at=day(0) - length, closes_at=day(0))
    if is_started:
        dated.hand_in(1)
    dated.set(60)
    (exam,) = dated.connection.rows(Assignment)
    assert (exam.opens_at, exam.due_at, exam.closes_at) == (day(opens) - length, day(60), day(60))


def test_one_students_earlier_date_is_theirs_alone(dated):
    dated.set(5, [dated.ana])
    dated.set(5, [dated.ben], ben=3)
    assert (dated.due(), dated.due(dated.ana), dated.due(dated.ben)) == (day(5), day(5), day(3))


def test_an_own_date_moves_and_ends_without_its_student_launching(dated):
    dated.set(2, [dated.ben], ben=5)
    dated.set(2, ben=7)
    assert dated.due(dated.ben) == day(7)
    dated.set(1, ben=8)
    assert (dated.due(), dated.due(dated.ben)) == (day(1), day(8))
    dated.set(1)
    assert dated.due(dated.ben) == day(1)


def test_a_date_for_only_some_students_is_no_deadline_for_the_rest(dated):
    dated.set(None, [dated.ana, dated.ben], ben=2)
    assert (dated.due(dated.ana), dated.due(dated.ben)) == (None, day(2))
    dated.set(4, [dated.ana, dated.ben], ben=None)
    assert (dated.due(dated.ana), dated.due(dated.ben)) == (day(4), None)
    dated.set(None)
    assert dated.due(dated.ana) is None


@pytest.mark.slow
def test_a_due_date_that_moves_in_canvas_moves_the_late_penalty(dated):
    dated.set(-2, [dated.teacher, dated.ana])
    dated.edit(policy={"penalty_per_day": 10})
    dated.hand_in(1)
    assert dated.grade() == 8
    dated.set(-1)
    assert dated.grade() == 9
    dated.set(-1, ana=1)
    assert "does not say whom" in words(dated.connection.launch(dated.teacher).page)
    dated.set(-1, [dated.ana], ana=1)
    assert dated.grade() == 10
    assert "does not say whom" not in words(dated.connection.launch(dated.teacher).page)


@pytest.mark.parametrize(("penalty", "expected"), [(0, 8.5), (1, 8.245), (10, 8)])
def test_canvass_late_policy_never_takes_a_second_penalty(dated, penalty, expected):
    dated.column.late_policy = 0.1
    dated.set(-3, [dated.teacher, dated.ana])
    dated.edit(policy={"penalty_per_day": penalty})
    dated.hand_in(0.8, days_ago=4)
    assert dated.grade() == 8
    dated.hand_in(0.85)
    assert dated.grade() == pytest.approx(expected)


def test_work_that_a_new_date_makes_late_is_not_penalised_by_canvas(dated):
    dated.column.late_policy = 0.1
    dated.set(1, [dated.teacher, dated.ana])
    dated.edit(policy={})
    dated.hand_in(1)
    assert dated.grade() == 10
    dated.set(-2)
    assert dated.grade() == 10


def test_a_date_that_is_set_in_the_tool_reaches_canvass_calendar(dated):
    dated.set(2, [dated.teacher, dated.ben], ben=9)
    dated.column.label, dated.column.maximum = "Renamed there", 50
    dated.edit(due_at=day(3))
    assert (dated.column.due_at, dated.column.label, dated.column.maximum) == (day(3), "Renamed there", 50)
    dated.set(3, [dated.ana], ben=9)
    assert (dated.due(dated.ana), dated.due(dated.ben)) == (day(3), day(9))
    dated.set(7, ben=9)
    assert dated.due() == day(7)


def test_a_date_that_is_set_in_the_tool_stands_while_canvas_cannot_be_told(dated):
    dated.set(2)
    dated.connection.lms.faults.error_share = 1
    dated.edit(due_at=day(3))
    dated.set(2, [dated.ana])
    assert dated.due(dated.ana) == day(3)


def test_moodle_is_sent_no_due_date(in_moodle):
    dated = Dated(in_moodle)
    dated.set(None)
    dated.edit(due_at=day(3))
    assert "PUT" not in [exchange.method for exchange in in_moodle.lms.exchanges]


def test_a_copy_takes_the_date_that_canvas_gave_it(dated, in_canvas):
    dated.set(2)
    copy = in_canvas.lms.copy_course(in_canvas.course)
    (link,) = copy.links.values()
    link.columns[0].due_at = day(100)
    in_canvas.launch(in_canvas.teacher, link)
    assert [one.due_at for one in in_canvas.rows(Assignment)] == [day(2), day(100)]
    assert in_canvas.stored(copy).copied_from_id
