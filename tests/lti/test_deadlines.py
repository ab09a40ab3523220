from datetime import timedelta

from sqlalchemy import update

from lti_grader.db.base import now
from lti_grader.db.tables.assignments import Accommodation, Assignment, Exercise
from lti_grader.db.tables.gradebook import Grade
from lti_grader.jobs.runner import run_owed
from lti_grader.lti.claims import LTI
from lti_grader.services.marking import attempts, marks
from tests.support.marking import DOUBLING

TODAY = now().replace(microsecond=0)


def day(number):
    return TODAY + timedelta(days=number, hours=1)


def open_with(connection, user, own, *every):
    """Launch with these days as Canvas's dates, and return the assignment's."""
    listed = ("" if one is None else day(one).isoformat() for one in every)
    dates = {"due_at": day(own).isoformat(), "due_dates": ",".join(listed)}
    connection.launch(user, claims={LTI + "custom": dates}).page.raise_for_status()
    return connection.rows(Assignment)[0].due_at


def test_a_due_date_that_moves_in_canvas_moves_the_late_penalty(in_canvas, site):
    open_with(in_canvas, in_canvas.teacher, -2, -2)
    open_with(in_canvas, in_canvas.student, -2, -2)
    with site.database.write() as db:
        db.execute(update(Assignment).values(policy={"penalty_per_day": 10}))
        db.execute(update(Exercise).values(criteria=DOUBLING.model_dump(mode="json")))
    student, (exercise,) = in_canvas.member(in_canvas.student), in_canvas.rows(Exercise)
    in_canvas.classroom().hand_in(student, exercise, known_score=1)

    def grade():
        run_owed(site, *attempts.KINDS, marks.REFRESH)
        return in_canvas.rows(Grade)[0].score

    assert grade() == 8
    open_with(in_canvas, in_canvas.teacher, -1, -1)
    assert grade() == 9
    open_with(in_canvas, in_canvas.student, 1, -1, 1)
    assert grade() == 10


def test_one_students_date_is_theirs_alone_until_the_class_overtakes_it(in_canvas):
    assert open_with(in_canvas, in_canvas.student, 5, 2, 5) == day(2)
    assert [one.due_at for one in in_canvas.rows(Accommodation)] == [day(5)]
    assert open_with(in_canvas, in_canvas.teacher, 5, 1, 2, 5) == day(2)
    assert open_with(in_canvas, in_canvas.teacher, 9, 9) == day(9)
    assert [one.due_at for one in in_canvas.rows(Accommodation)] == [None]
    assert open_with(in_canvas, in_canvas.teacher, 3, 3) == day(3)


def test_only_a_students_launch_shows_that_the_date_was_removed(in_canvas):
    open_with(in_canvas, in_canvas.teacher, 2, 2)
    assert open_with(in_canvas, in_canvas.teacher, 2) == day(2)
    assert open_with(in_canvas, in_canvas.student, 2) is None


def test_a_date_that_the_teacher_set_in_the_tool_stands(in_canvas, site):
    open_with(in_canvas, in_canvas.teacher, 2, 2)
    with site.database.write() as db:
        db.execute(update(Assignment).values(due_at=day(3)))
    assert open_with(in_canvas, in_canvas.student, 7, 7) == day(3)
    assert in_canvas.rows(Accommodation) == []


def test_a_copy_takes_the_date_that_canvas_gave_it(in_canvas):
    open_with(in_canvas, in_canvas.teacher, 2, 2)
    copy = in_canvas.lms.copy_course(in_canvas.course)
    (link,) = copy.links.values()
    link.custom = {"due_dates": day(100).isoformat()}
    in_canvas.launch(in_canvas.teacher, link)
    assert [one.due_at for one in in_canvas.rows(Assignment)] == [day(2), day(100)]
    assert in_canvas.stored(copy).copied_from_id


def test_one_students_date_is_no_deadline_for_a_class_that_has_none(in_canvas):
    assert open_with(in_canvas, in_canvas.student, 2, None, 2) is None
    assert open_with(in_canvas, in_canvas.teacher, 2, 2, 5) == day(2)
    assert open_with(in_canvas, in_canvas.teacher, 2, 2, 5, None) == day(2)
    assert open_with(in_canvas, in_canvas.teacher, 5, 5, None) is None
