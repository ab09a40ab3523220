from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from sqlalchemy import select, update

from lti_grader.db.base import now
from lti_grader.db.tables.assignments import Accommodation, Assignment, Exercise
from lti_grader.db.tables.attempts import Attempt, Mark
from lti_grader.db.tables.courses import Cohort, Member
from lti_grader.db.tables.estimates import TrainedModel
from lti_grader.db.tables.exams import Exam, ExamMark
from lti_grader.db.tables.gradebook import GradeColumn
from lti_grader.demo.browser import Page
from lti_grader.demo.lms import Role
from lti_grader.jobs.runner import run_owed
from lti_grader.marking.criteria import Case, Criteria
from lti_grader.services.assignments import authoring, editing, evaluating, marks
from tests.support.connection import words
from tests.support.exams import ANSWER, ExamRoom
from tests.support.site import on_each_database
from tests.support.web import wait_until

MADRID = ZoneInfo("Europe/Madrid")
DUE = datetime(2026, 1, 23, 23, 59, tzinfo=MADRID)
ONE_TEST = Criteria(cases=[Case(name="sum", stdout="3")]).model_dump(mode="json")


def teach_a_term(connection):
    """A term that began on 12 January 2026, with a deep-linked assignment, work on it and an exam."""
    connection.tool.custom = connection.tool.custom | {"course_start": "2026-01-12T00:00:00+01:00"}
    connection.launch(connection.teacher, connection.course)
    room = connection.classroom()
    room.configure(time_zone="Europe/Madrid", automatic_release=True, pass_share=0.4)
    assignment = room.assignment(
        "lists", due_at=DUE, maximum=10, exercises=[{"statement": "Sum a list", "criteria": ONE_TEST}]
    )
    (link,) = connection.choose(choice=assignment.id)
    connection.launch(connection.student, link)
    student = connection.member(connection.student)
    room.hand_in(student, assignment.exercises[0], submitted_at=DUE - timedelta(days=1), known_score=1)
    room.exam("final", {student: 8}, held_at=DUE + timedelta(days=7), shown=True)
    connection.tool.custom["course_start"] = "2026-09-07T00:00:00+02:00"
    return link


def link_in(course, title):
    return next(link for link in course.links.values() if link.title == title)


def test_a_copy_has_the_plan_with_new_dates_and_none_of_the_work(connected):
    teach_a_term(connected)
    copy = connected.lms.copy_course(connected.course)
    link_in(copy, "lists").columns[0].due_at = None
    assert "none of its students' work" in words(
        connected.launch(connected.teacher, link_in(copy, "lists")).page
    )

    cohort, settings = connected.cohort(copy), connected.stored(copy).settings
    (assignment,) = connected.rows(Assignment, cohort_id=cohort.id)
    (exercise,) = connected.rows(Exercise, assignment_id=assignment.id)
    (exam,) = connected.rows(Exam, cohort_id=cohort.id)
    assert (settings.pass_share, settings.automatic_release) == (0.4, False)
    assert assignment.due_at == datetime(2026, 9, 18, 23, 59, tzinfo=MADRID)
    assert (exam.held_at, exam.shown) == (datetime(2026, 9, 25, 23, 59, tzinfo=MADRID), False)
    assert exercise.statement == "Sum a list"
    assert connected.rows(Attempt, exercise_id=exercise.id) == connected.rows(ExamMark, exam_id=exam.id) == []


def test_a_copys_marks_go_to_its_own_gradebook_only(connected):
    original = teach_a_term(connected)
    copy = connected.lms.copy_course(connected.course)
    link = link_in(copy, "lists")
    connected.lms.enrol(copy, connected.student, Role.STUDENT)
    connected.launch(connected.teacher, link)
    assert connected.launch(connected.student, link).page.url.startswith(connected.url("/", copy))

    connected.owe(7, connected.student, copy)
    assert (link.columns[0].grade(connected.student), original.columns[0].grade(connected.student)) == (
        7,
        None,
    )


def test_a_copy_finds_the_assignments_of_activities_that_were_added_by_hand(in_moodle):
    in_moodle.launch(in_moodle.teacher)
    copy = in_moodle.lms.copy_course(in_moodle.course)
    in_moodle.launch(in_moodle.teacher, link_in(copy, "Loops"))
    first, second = in_moodle.rows(Assignment)
    assert (second.key, second.cohort_id) == (first.key, in_moodle.cohort(copy).id)


def test_content_copied_into_a_course_that_was_opened_before_arrives_too(in_canvas):
    original = teach_a_term(in_canvas)
    shell = in_canvas.lms.add_course("Next year")
    in_canvas.lms.enrol(shell, in_canvas.teacher, Role.TEACHER)
    in_canvas.launch(in_canvas.teacher, in_canvas.lms.add_link(shell, custom={"page": "dashboard"}))
    shell.copied_from = (in_canvas.course.id,)
    in_canvas.launch(in_canvas.teacher, in_canvas.lms.duplicate_link(original, shell))
    assert [one.key for one in in_canvas.rows(Assignment, cohort_id=in_canvas.cohort(shell).id)] == ["lists"]


def test_a_stranger_who_names_a_course_as_the_original_gets_nothing_until_its_teacher_agrees(in_canvas):
    original = teach_a_term(in_canvas)
    lms, course = in_canvas.lms, in_canvas.lms.add_course("Someone else's")
    stranger, student = lms.add_user(course, Role.TEACHER), lms.add_user(course, Role.STUDENT)
    link = lms.add_link(
        course, "lists", 10, custom=original.custom | {"context_history": in_canvas.course.id}
    )
    assert "waits for its assignments" in words(in_canvas.launch(stranger, link).page)
    assert "not ready yet" in words(in_canvas.launch(student, link).page)
    assert in_canvas.rows(Assignment, cohort_id=in_canvas.cohort(course).id) == []

    teacher = in_canvas.launch(in_canvas.teacher, original)
    teacher.get(in_canvas.url("/term"))
    teacher.submit("/copies/")
    assert "Sum a list" in words(in_canvas.launch(student, link).page)


@pytest.mark.parametrize("teaches_both", [True, False])
def test_importing_one_page_from_another_canvas_course_is_not_a_course_copy(in_canvas, teaches_both):
    teach_a_term(in_canvas)
    lms, course = in_canvas.lms, in_canvas.lms.add_course("Databases")
    course.copied_from = (in_canvas.course.id,)
    teacher = in_canvas.teacher if teaches_both else lms.add_user(course, Role.TEACHER)
    lms.enrol(course, teacher, Role.TEACHER)
    link = lms.add_link(course, "Joins", maximum=10)
    assert "not ready yet" not in words(in_canvas.launch(lms.add_user(course, Role.STUDENT), link).page)
    assert "/assignments/" in in_canvas.launch(teacher, link).page.url
    assert [one.title for one in in_canvas.rows(Assignment, cohort_id=in_canvas.cohort(course).id)] == [
        "Joins"
    ]


def test_importing_one_canvas_assignment_brings_only_that_one(in_canvas):
    link, course = teach_a_term(in_canvas), in_canvas.lms.add_course("Evening class")
    in_canvas.launch(in_canvas.teacher)
    course.copied_from = (in_canvas.course.id,)
    in_canvas.lms.enrol(course, in_canvas.teacher, Role.TEACHER)
    in_canvas.launch(in_canvas.teacher, in_canvas.lms.duplicate_link(link, course))
    cohort_id = in_canvas.cohort(course).id
    assert [one.key for one in in_canvas.rows(Assignment, cohort_id=cohort_id)] == ["lists"]
    assert in_canvas.rows(Exam, cohort_id=cohort_id) == []


def test_a_teacher_can_copy_a_course_of_their_own_and_no_other(in_canvas):
    teach_a_term(in_canvas)
    lms, course = in_canvas.lms, in_canvas.lms.add_course("Next year")
    lms.enrol(course, in_canvas.teacher, Role.TEACHER)
    dashboard = lms.add_link(course, custom={"page": "dashboard"})
    teacher = in_canvas.launch(in_canvas.teacher, dashboard)
    form = Page(teacher.get(in_canvas.url("/term", course))).form("/copy")

    stranger = in_canvas.launch(lms.add_user(course, Role.TEACHER), dashboard)
    token = Page(stranger.get(in_canvas.url("/term", course))).form("/new").fields["csrf_token"]
    chosen = {"original": in_canvas.stored().id}
    assert stranger.submit(form, chosen | {"csrf_token": token}).status_code == 404
    teacher.submit(form, chosen)
    assert [one.key for one in in_canvas.rows(Assignment, cohort_id=in_canvas.cohort(course).id)] == ["lists"]


def import_activity(connection, teacher):
    """Into another course, as Moodle's import does: with the link's parameters, and no history."""
    link, course = teach_a_term(connection), connection.lms.add_course("Evening class")
    connection.lms.enrol(course, teacher, Role.TEACHER)
    connection.lms.enrol(course, connection.student, Role.STUDENT)
    return connection.lms.duplicate_link(link, course)


def test_an_imported_activity_waits_for_its_teacher_and_then_brings_its_assignment(in_moodle):
    link = import_activity(in_moodle, in_moodle.teacher)
    assert "teacher has yet to open it" in words(in_moodle.launch(in_moodle.student, link).page)
    assert "Check its dates" in words(in_moodle.launch(in_moodle.teacher, link).page)
    assert "Sum a list" in words(in_moodle.launch(in_moodle.student, link).page)

    cohort_id = in_moodle.cohort(link.course).id
    (assignment,) = in_moodle.rows(Assignment, cohort_id=cohort_id)
    (exercise,) = in_moodle.rows(Exercise, assignment_id=assignment.id)
    (column,) = in_moodle.rows(GradeColumn, cohort_id=cohort_id)
    assert (assignment.due_at.date(), assignment.maximum) == (date(2026, 9, 18), 10)
    assert in_moodle.rows(Attempt, exercise_id=exercise.id) == []
    assert column.url == in_moodle.lms.column_url(link.course, link.columns[0])


def test_an_activity_imported_by_a_stranger_starts_empty(in_moodle):
    stranger = in_moodle.enrol(Role.STUDENT)
    link = import_activity(in_moodle, stranger)
    assert "starts empty" in words(in_moodle.launch(stranger, link).page)
    assert "Sum a list" not in words(in_moodle.launch(in_moodle.student, link).page)


def test_changes_that_waited_for_a_regrade_take_effect_in_a_copy(in_moodle, site):
    teach_a_term(in_moodle)
    draft = Criteria(filename="sums.py").model_dump(mode="json")
    with site.database.write() as db:
        db.execute(update(Exercise).values(draft=draft))
    copy = in_moodle.lms.copy_course(in_moodle.course)
    in_moodle.launch(in_moodle.teacher, link_in(copy, "lists"))
    run_owed(site, authoring.CHECK)
    with site.database.read() as db:
        stored = db.execute(select(Exercise.draft, Exercise.criteria).order_by(Exercise.id)).all()
    assert stored == [(draft, ONE_TEST), (None, draft)]


def test_a_waiting_copy_can_start_empty(in_moodle):
    teach_a_term(in_moodle)
    copy = in_moodle.lms.copy_course(in_moodle.course)
    successor = in_moodle.lms.add_user(copy, Role.TEACHER)
    in_moodle.launch(successor, link_in(copy, "lists")).submit("/empty")
    page = in_moodle.launch(successor, link_in(copy, "lists")).page
    assert ("/assignments/" in page.url, "Sum a list" in words(page)) == (True, False)


def test_a_copy_may_reuse_the_model_and_move_its_dates(in_moodle):
    teach_a_term(in_moodle)
    model = {
        "target": {"final": 1},
        "exam_title": "Final",
        "minimum": 0,
        "maximum": 10,
        "all_evidence": False,
    }
    in_moodle.classroom().add(
        TrainedModel(
            course_id=in_moodle.stored().id, name="m", chosen_at=now(), cards={}, documents=b"", **model
        )
    )
    copy = in_moodle.lms.copy_course(in_moodle.course)
    teacher = in_moodle.launch(in_moodle.teacher, link_in(copy, "lists"))
    assert in_moodle.rows(TrainedModel, course_id=in_moodle.stored(copy).id) == []
    teacher.submit("/model")
    assert [row.name for row in in_moodle.rows(TrainedModel, course_id=in_moodle.stored(copy).id)] == ["m"]

    teacher.submit("/dates", {"first_day": "2026-09-14"})
    (assignment,) = in_moodle.rows(Assignment, cohort_id=in_moodle.cohort(copy).id)
    assert assignment.due_at == datetime(2026, 9, 25, 23, 59, tzinfo=MADRID)


@pytest.mark.parametrize("first_day", ["", "soon", "0001-01-01", "9999-12-31"])
def test_a_first_day_that_is_no_such_thing_changes_nothing(in_moodle, first_day):
    teacher = in_moodle.launch(in_moodle.teacher)
    teacher.get(in_moodle.url("/term"))
    assert teacher.submit("/new", {"first_day": first_day}).status_code == 400
    assert [cohort.archived_at for cohort in in_moodle.rows(Cohort)] == [None]


@pytest.mark.slow
@on_each_database
def test_a_new_term_archives_the_class_and_keeps_links_columns_and_staff(in_moodle):
    link = teach_a_term(in_moodle)
    last_term, old_session = in_moodle.cohort(), in_moodle.launch(in_moodle.student, link)
    teacher = in_moodle.launch(in_moodle.teacher, link)
    form = Page(teacher.get(in_moodle.url("/term"))).form("/new")
    assert "new term has started" in words(
        teacher.submit(form, {"first_day": "2026-09-07", "name": "Spring"})
    )
    assert teacher.submit(form).status_code == 400
    assert old_session.get(old_session.page.url).status_code == 401

    in_moodle.lms.reset_course(in_moodle.course)
    newcomer = in_moodle.enrol()
    in_moodle.sync_roster()
    (assignment,) = in_moodle.rows(Assignment, cohort_id=in_moodle.cohort().id)
    assert assignment.due_at == datetime(2026, 9, 18, 21, 59, tzinfo=UTC)
    assert in_moodle.launch(newcomer, link).page.url.endswith(f"/assignments/{assignment.id}")
    assert in_moodle.member(in_moodle.student) is None
    assert in_moodle.rows(Member, cohort_id=last_term.id, role="student", left_at=None)
    assert not in_moodle.stored().settings.automatic_release
    in_moodle.owe(6, newcomer)
    assert link.columns[0].grade(newcomer) == 6
    assert len({column.url for column in in_moodle.rows(GradeColumn)}) == 1


def reset_after_a_term(connection):
    """Two students worked through a term, and then the LMS emptied the course."""
    link = teach_a_term(connection)
    room, (exercise,) = connection.classroom(), connection.rows(Exercise)
    classmate = connection.enrol()
    connection.sync_roster()
    room.hand_in(connection.member(classmate), exercise, known_score=1)
    with connection.site.database.write() as db:
        db.execute(update(Member).values(first_seen_at=now() - timedelta(days=200)))
    connection.lms.reset_course(connection.course)
    return link, room, exercise


def test_a_term_started_after_the_reset_keeps_the_old_class_whole_and_takes_the_new_work_along(
    in_moodle, site
):
    link, room, exercise = reset_after_a_term(in_moodle)
    old_class = {member.user_id for member in in_moodle.rows(Member, role="student")}
    newcomer = in_moodle.enrol()
    in_moodle.sync_roster()
    attempt = room.hand_in(in_moodle.member(newcomer), exercise, known_score=0.5)
    run_owed(site, evaluating.MARK)
    teacher = in_moodle.launch(in_moodle.teacher, link)
    assert "Was the course reset?" in words(teacher.get(in_moodle.url("/people")))
    teacher.get(in_moodle.url("/term"))
    teacher.submit("/new")

    finished = in_moodle.rows(Member, cohort_id=room.cohort.id, role="student")
    assert {(member.user_id, member.left_at) for member in finished} == {(id, None) for id in old_class}
    assert len(finished) == 2
    assert in_moodle.member(newcomer).joined_at is None
    assert in_moodle.launch(newcomer, link).get(in_moodle.url(f"/attempts/{attempt.id}")).status_code == 200
    run_owed(site, "deliver")
    assert link.columns[0].grade(newcomer) == 5


@pytest.mark.slow
def test_a_newcomer_who_sat_an_exam_before_the_term_was_started_takes_it_along(in_moodle, visit):
    _, room, _ = reset_after_a_term(in_moodle)
    newcomer = in_moodle.enrol()
    in_moodle.sync_roster()
    quiz = ExamRoom(room, visit)
    student = visit(member := in_moodle.member(newcomer))
    quiz.start(student)
    quiz.finish(client=student, code=ANSWER)
    quiz.wait(200)
    first_day = {"ending": room.cohort.id, "first_day": "2026-01-12"}
    assert quiz.teacher.post(f"{room.url}/term/new", data=first_day).status_code == 303
    quiz.wait(0)

    (copy,) = in_moodle.rows(Assignment, cohort_id=in_moodle.cohort().id, key=quiz.assignment.key)
    (exam,) = in_moodle.rows(Exam, assignment_id=copy.id)
    assert [(one.exam_id, one.low) for one in in_moodle.rows(ExamMark, member_id=member.id)] == [
        (exam.id, 10)
    ]
    assert "Your mark 10 / 10" in words(student.get(f"{room.url}/assignments/{copy.id}/exam"))


@pytest.mark.slow
@on_each_database
def test_newcomers_keep_their_grades_and_exceptions_when_the_term_starts_late(in_moodle, site):
    link, room, exercise = reset_after_a_term(in_moodle)
    late, overridden = in_moodle.enrol(), in_moodle.enrol()
    in_moodle.sync_roster()
    with site.database.write() as db:
        assignment = db.get_one(Assignment, exercise.assignment_id)
        student = db.get_one(Member, in_moodle.member(overridden).id)
        marks.set_override(db, assignment, student, room.teacher, 0.7)
        editing.accommodate(db, assignment, student, room.teacher, extra_attempts=2)
    room.hand_in(in_moodle.member(late), exercise, known_score=0.5)
    run_owed(site, evaluating.MARK, "deliver")
    teacher = in_moodle.launch(in_moodle.teacher, link)
    teacher.get(in_moodle.url("/term"))
    teacher.submit("/new")

    (assignment,) = in_moodle.rows(Assignment, cohort_id=in_moodle.cohort().id)
    (exercise,) = in_moodle.rows(Exercise, assignment_id=assignment.id)
    for user in (late, overridden):
        room.hand_in(in_moodle.member(user), exercise, known_score=1)

    def improved():
        run_owed(site, evaluating.MARK, "deliver")
        return link.columns[0].grade(late) == 10

    wait_until(improved)
    assert [mark.score for mark in in_moodle.rows(Mark, member_id=student.id)] == [0.7]
    assert [one.extra_attempts for one in in_moodle.rows(Accommodation, assignment_id=assignment.id)] == [2]
    assert link.columns[0].grade(overridden) == 7
