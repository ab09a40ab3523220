"""Where two features meet, the gradebook, the pages and the model's evidence still tell of one mark."""

import re
from datetime import timedelta
from itertools import count

import pytest

from lti_grader.db.base import now
from lti_grader.db.tables.assignments import Accommodation, Assignment, Exercise, GroupMembership
from lti_grader.db.tables.attempts import Attempt, File, Review
from lti_grader.db.tables.courses import Member
from lti_grader.db.tables.gradebook import Grade
from lti_grader.marking.criteria import Case, Criteria, RubricItem, Weights
from lti_grader.services.assignments import editing, groups, marks
from lti_grader.services.assignments.grading import marks_of
from tests.support.forms import confirmed, form_in
from tests.support.grading import counted_work, put_into_effect
from tests.support.marking import text_of

DAY = timedelta(days=1)
TESTS = [Case(name="one", stdout="1")]
BY_HAND = Weights(tests=0, manual=1)
LOOP = "def total(n):\n    s = 0\n    for i in range(n):\n        s += i\n    return s\nprint(total(3))\n"
RECURSIVE = "def total(n):\n    return n + total(n - 1) if n else 0\nprint(total(3))\n"


def task_url(work):
    return f"{work.classroom.url}/assignments/{work.assignment.id}"


def change(work, **columns):
    with work.site.database.write() as db:
        editing.change(db, db.get_one(Assignment, work.assignment.id), work.classroom.teacher, {}, **columns)


def start_group(work, client):
    client.post(f"{task_url(work)}/group/start")
    return work.classroom.rows(GroupMembership)[0].code


def join(work, client, code):
    return form_in(client, task_url(work), "Join their group").send(code=code)


@pytest.mark.parametrize(("counted", "score"), [("best", 1), ("latest", 0)])
def test_the_evidence_follows_the_attempt_that_counts_after_a_failing_experiment(
    classroom, lab, counted, score
):
    ana, work = classroom.member(), lab(cases=TESTS, assignment={"policy": {"counted": counted}})
    work.hand_in(ana, tests=1)
    work.hand_in(ana, LOOP, tests=0)
    assert work.grade(ana) == 10 * score
    assert [(one.score, one.solved) for one in counted_work(classroom, ana).values()] == [
        (score, bool(score))
    ]


def test_the_evidence_sees_a_mark_given_by_hand_and_an_override(classroom, lab, visit):
    ana, work, teacher = classroom.member(), lab(weights=BY_HAND), visit(classroom.teacher)
    work.hand_in(ana, LOOP)
    url = work.hand_in(ana)
    form_in(teacher, url, "Save").send(points_0="0")
    assert [(one.score, one.solved) for one in counted_work(classroom, ana).values()] == [(0, False)]
    confirmed(teacher, form_in(teacher, url, "Save").send(override="9"))
    assert [(one.score, one.solved) for one in counted_work(classroom, ana).values()] == [(0.9, True)]


def test_the_marker_is_offered_the_attempt_that_keeps_the_rules(classroom, lab, visit):
    work = lab(cases=TESTS, weights=Weights(tests=60, manual=40), required=["recursion"])
    ana, teacher = classroom.member(), visit(classroom.teacher)
    work.hand_in(ana, LOOP, tests=1)
    recursive = work.hand_in(ana, RECURSIVE, tests=0.875)
    assert re.search(r'href="([^"]*)">Mark the next one', teacher.get(work.url).text)[1] == recursive
    form_in(teacher, recursive, "Save").send(points_0="100")
    assert work.grade(ana) == 9.25
    assert "1 of 1 marked" in teacher.get(work.url).text


@pytest.mark.parametrize(("first_mark", "is_offered"), [("20", True), ("95", False)])
def test_a_late_attempt_is_offered_if_it_could_beat_the_mark_of_the_one_on_time(
    classroom, lab, visit, first_mark, is_offered
):
    work = lab(weights=BY_HAND, assignment={"due_at": now() - DAY / 2, "policy": {"penalty_per_day": 10}})
    ana, teacher = classroom.member(), visit(classroom.teacher)
    *_, on_time = (work.hand_in(ana, LOOP, submitted_at=now() - days * DAY) for days in (2, 1))
    late = work.hand_in(ana)
    form_in(teacher, on_time, "Save").send(points_0=first_mark)
    assert (f'href="{late}">Mark the next one' in teacher.get(work.url).text) == is_offered
    assert ("waits to be marked" in visit(ana).get(task_url(work)).text) == is_offered

    form_in(teacher, late, "Save").send(points_0="80")
    assert work.grade(ana) == (7.2 if is_offered else 9.5)
    assert "1 of 1 marked" in teacher.get(work.url).text


@pytest.mark.parametrize(("answer", "grade"), [("kept", 10), ("broken", 5)])
def test_where_the_code_cannot_tell_the_attempt_waits_for_the_teachers_answer(
    classroom, lab, visit, answer, grade
):
    ana, work, teacher = (
        classroom.member(),
        lab(cases=TESTS, required=["dictionary"]),
        visit(classroom.teacher),
    )
    url = work.hand_in(ana, "import json\nprint(json.loads(input())['a'])\n")
    assert work.grade(ana) is None
    assert "It waits for a teacher" in text_of(visit(ana).get(url.replace("/marking", "")))
    assert "waits for a marker" in teacher.get(task_url(work)).text
    assert "A question for you" in teacher.get(work.url).text

    form = form_in(teacher, url, "Save")
    form.send(**{name: answer for name in form.fields if name.startswith("rule_")})
    assert work.grade(ana) == grade
    assert "A question for you" not in teacher.get(work.url).text
    assert ("found that it does not" in visit(ana).get(url.replace("/marking", "")).text) == (
        answer == "broken"
    )


def test_overruling_a_broken_rule_outlasts_a_regrade_but_does_not_cover_a_new_rule(classroom, lab, visit):
    ana, work = classroom.member(), lab(weights=Weights(manual=1), required=["recursion"])
    form = form_in(visit(classroom.teacher), work.hand_in(ana, LOOP), "Save")
    form.send(points_0="100", **{name: "kept" for name in form.fields if name.startswith("rule_")})
    put_into_effect(classroom, work.exercise, construct_penalty=0.4)
    assert work.grade(ana) == 10
    put_into_effect(classroom, work.exercise, required=["recursion", "dictionary"])
    assert work.grade(ana) == 6


def test_a_comment_on_a_groups_attempt_leaves_each_partners_override_alone(classroom, lab, visit):
    work, teacher = lab(cases=TESTS, assignment={"policy": {"group_size": 2}}), visit(classroom.teacher)
    ana, bo = classroom.member(), classroom.member()
    url = work.hand_in(ana)
    join(work, visit(bo), start_group(work, visit(ana)))
    opened_before = form_in(teacher, url, "Save")
    confirmed(teacher, form_in(teacher, url, "Save").send(override="10", override_reason="Well\r\ndone"))
    assert "out of 10: changed to 10" in opened_before.send(override="5").text
    confirmed(teacher, form_in(teacher, url, "Save").send(override=""))

    with work.site.database.write() as db:
        assignment = db.get_one(Assignment, work.assignment.id)
        marks.set_override(db, assignment, ana, classroom.teacher, 0.2, "Absent\r\nall week")
    assert form_in(teacher, url, "Save").send(comment="Good names").status_code == 302

    assert [work.grade(one) for one in (ana, bo)] == [2, 10]
    assert "all week" not in visit(bo).get(task_url(work)).text
    assert "overrides differ" in teacher.get(url).text


@pytest.mark.parametrize("who_has_work", [0, 1])
def test_joining_a_group_shares_what_was_handed_in(classroom, lab, visit, who_has_work):
    work = lab(
        cases=TESTS, assignment={"policy": {"group_size": 2, "max_attempts": 1}, "due_at": now() + DAY}
    )
    pair = classroom.member(), classroom.member()
    work.hand_in(pair[who_has_work], tests=0.8, uploaded_by=pair[who_has_work])
    assert join(work, visit(pair[1]), start_group(work, visit(pair[0]))).status_code == 303
    assert [work.grade(one) for one in pair] == [8, 8]


def test_after_the_deadline_only_a_teacher_can_share_work_that_is_in(classroom, lab, visit):
    work = lab(cases=TESTS, assignment={"policy": {"group_size": 2}, "due_at": now() - DAY})
    ana, bo = classroom.member(), classroom.member()
    work.hand_in(ana, submitted_at=now() - 2 * DAY)
    assert "only your teacher" in join(work, visit(bo), start_group(work, visit(ana))).text
    assert work.grade(bo) is None
    with work.site.database.write() as db:
        members = [db.get_one(type(one), one.id) for one in (bo, ana)]
        groups.assign(db, db.get_one(Assignment, work.assignment.id), *members, classroom.teacher)
    assert work.grade(bo) == 10


def test_a_partners_extension_does_not_reopen_a_closed_assignment(classroom, lab, visit):
    work = lab(assignment={"policy": {"group_size": 3}})
    ana, bo, cy = (classroom.member() for _ in range(3))
    code = start_group(work, visit(ana))
    join(work, visit(cy), code)
    change(work, closes_at=now() - DAY)
    classroom.add(Accommodation(assignment_id=work.assignment.id, member_id=ana.id, due_at=now() + DAY))

    refused = visit(bo).post(f"{task_url(work)}/group/join", data={"code": code})
    assert (refused.status_code, "has closed" in refused.text) == (400, True)
    assert f"has closed for {cy.name}" in text_of(visit(ana).get(task_url(work)))
    form_in(visit(ana), task_url(work), "Hand in").send(code="print(1)")
    assert [
        "Nothing yet" in visit(one).get(f"{classroom.url}/assignments").text for one in (ana, bo, cy)
    ] == [False, True, True]


def test_two_markers_of_one_attempt_keep_each_others_comments_on_lines(classroom, lab, visit):
    teacher, url = visit(classroom.teacher), lab(weights=BY_HAND).hand_in(classroom.member())
    [file] = classroom.rows(File)

    def lines(**texts):
        return {f"line-{file.id}-{name[1:]}": text for name, text in texts.items()}

    form_in(teacher, url, "Save").send(**lines(n1="Old", n2="Old", n3="Old"))
    first, second = (form_in(teacher, url, "Save") for _ in range(2))
    first.send(**lines(n1="Reworded", n2="", n4="Theirs"))
    refused = second.send(**lines(n3="", n5="Mine"))
    assert refused.status_code == 400
    form_in(teacher, refused, "Save").send()
    assert classroom.rows(Review)[0].line_comments == {
        "main.py": {"1": "Reworded", "4": "Theirs", "5": "Mine"}
    }


def test_a_mistyped_group_code_keeps_the_page(classroom, lab, visit):
    work = lab(assignment={"policy": {"group_size": 2}, "statement": "Add the evens"})
    page = join(work, visit(classroom.member()), "OOPS1234")
    assert page.status_code == 400
    assert all(part in page.text for part in ("No group has that code", "Add the evens", 'value="OOPS1234"'))


def test_a_mark_under_an_earlier_rubric_is_flagged_and_stands_until_it_is_given_again(classroom, lab, visit):
    work = lab(weights=BY_HAND, manual_rubric=[RubricItem(title="Logic", points=5)])
    ana, teacher = classroom.member(), visit(classroom.teacher)
    url = work.hand_in(ana)
    form_in(teacher, url, "Save").send(points_0="5")
    opened_before = form_in(teacher, url, "Save")
    put_into_effect(classroom, work.exercise, manual_rubric=[RubricItem(title="Logic", points=10)])

    assert "The rubric: changed" in opened_before.send(points_0="4").text
    assert "100% under an earlier rubric" in text_of(teacher.get(url))
    assert "Earlier rubric" in teacher.get(work.url).text
    form_in(teacher, url, "Save").send(go="next")
    assert work.grade(ana) == 10
    assert "5 / 10" not in text_of(visit(ana).get(url.replace("/marking", "")))

    form_in(teacher, url, "Save").send(points_0="8")
    assert work.grade(ana) == 8
    assert "Logic: 8 / 10" in text_of(visit(ana).get(url.replace("/marking", "")))


def test_a_total_says_that_it_waits_for_a_marker(classroom, lab, visit):
    ana, work = classroom.member(), lab(cases=TESTS)
    by_hand = Criteria(weights=BY_HAND).model_dump(mode="json")
    second = classroom.add(Exercise(assignment_id=work.assignment.id, key="2", position=1, criteria=by_hand))
    work.hand_in(ana, tests=0.5)
    assert work.grade(ana) == 2.5

    waiting = classroom.hand_in(ana, second, known_score=1)
    work.hand_in(ana, tests=1)
    assert work.grade(ana) is None
    assert "waits to be marked" in visit(ana).get(task_url(work)).text
    assert "Still to be marked" in visit(classroom.teacher).get(task_url(work)).text

    form_in(visit(classroom.teacher), f"{classroom.url}/marking/attempts/{waiting.id}", "Save").send(
        points_0="50"
    )
    assert work.grade(ana) == 7.5


def test_a_posted_total_stays_while_another_exercise_waits_for_its_tests(classroom, lab, visit):
    ana, work = classroom.member(), lab(cases=TESTS)
    second = classroom.add(
        Exercise(assignment_id=work.assignment.id, key="2", position=1, criteria=work.exercise.criteria)
    )
    work.hand_in(ana)
    classroom.hand_in(ana, second, known_score=1)
    with work.site.database.write() as db:
        marks.refresh(db, db.get_one(Assignment, work.assignment.id), [ana.id])
    assert [grade.score for grade in classroom.rows(Grade)] == [5]
    page = text_of(visit(ana).get(task_url(work)))
    assert ("5 / 10" in page, "waits to be marked" in page) == (True, True)
    assert work.grade(ana) == 10


@pytest.mark.parametrize("warm_up", [{"weight": 0}, {"criteria": None}])
def test_work_that_earns_nothing_neither_prevents_nor_ends_a_zero(classroom, lab, visit, warm_up):
    ana, work = classroom.member(), lab(cases=TESTS, assignment={"due_at": now() - DAY})
    columns = {"key": "2", "position": 1, "criteria": work.exercise.criteria} | warm_up
    second, teacher = (
        classroom.add(Exercise(assignment_id=work.assignment.id, **columns)),
        visit(classroom.teacher),
    )
    classroom.hand_in(ana, second, known_score=1)
    assert work.grade(ana) is None
    confirmed(teacher, form_in(teacher, work.zeros_url, "Post 1 zero").send())
    classroom.hand_in(ana, second, LOOP, known_score=1)
    assert work.grade(ana) == 0
    work.hand_in(ana)
    assert work.grade(ana) == 10


def test_a_new_late_penalty_never_leaves_an_unmarked_student_their_old_mark(classroom, lab, visit):
    ana, work = classroom.member(), lab(cases=TESTS, assignment={"due_at": now() - DAY / 2})
    url = work.hand_in(ana)
    put_into_effect(classroom, work.exercise, weights=Weights(tests=1, manual=1))
    change(work, policy={"penalty_per_day": 20})
    assert work.grade(ana) is None
    form_in(visit(classroom.teacher), url, "Save").send(points_0="100")
    assert work.grade(ana) == 8


def test_the_teacher_is_told_of_unsent_grades_before_archiving_the_class(classroom, lab, visit):
    work, teacher = lab(cases=TESTS), visit(classroom.teacher)
    assert "not reached the gradebook" not in teacher.get(f"{classroom.url}/term").text
    work.hand_in(classroom.member())
    assert "1 change has not reached the gradebook" in teacher.get(f"{classroom.url}/term").text


def test_clearing_the_deadline_leaves_nobody_late(classroom, lab, visit):
    ana = classroom.member()
    work = lab(cases=TESTS, assignment={"due_at": now() - 3 * DAY, "policy": {"penalty_per_day": 10}})
    classroom.add(Accommodation(assignment_id=work.assignment.id, member_id=ana.id, due_at=now() - DAY / 2))
    work.hand_in(ana)
    assert work.grade(ana) == 9
    change(work, due_at=None)
    assert work.grade(ana) == 10
    assert "Handed in late" not in visit(classroom.teacher).get(task_url(work)).text


@pytest.mark.parametrize(("score", "shown"), [(0.825, "83%"), (0.875, "88%"), (0.285, "29%")])
def test_halves_round_up_on_pages_and_in_the_gradebook(classroom, lab, visit, score, shown):
    ana, work = classroom.member(), lab(cases=TESTS)
    url = work.hand_in(ana, tests=score)
    assert f"Score {shown}" in text_of(visit(ana).get(url.replace("/marking", "")))
    assert shown in classroom.rows(Grade)[0].comment


def test_the_task_page_points_to_a_teachers_comment_once_marks_are_shown(classroom, lab, visit):
    ana, work = classroom.member(), lab(cases=TESTS, assignment={"marks_held_until": now() + DAY})
    url = work.hand_in(ana)
    form_in(visit(classroom.teacher), url, "Save").send(comment="Good names")
    assert classroom.rows(Review)
    assert "comment" not in text_of(visit(ana).get(task_url(work)))
    change(work, marks_held_until=None)
    assert "Read your teacher's comments" in text_of(visit(ana).get(task_url(work)))


def test_the_database_does_work_in_proportion_to_the_students_whose_marks_are_read(site, classroom):
    assignment = classroom.assignment()

    def steps_for(size):
        with site.database.write() as db:
            exercise = db.get_one(Assignment, assignment.id).exercises[0]
            students = [
                Member(cohort_id=classroom.cohort.id, key=f"{size}-{number}") for number in range(size)
            ]
            db.add_all(Attempt(exercise=exercise, members=[one]) for one in students)
            db.flush()
            steps = count()
            connection = db.connection().connection.driver_connection
            connection.set_progress_handler(lambda: next(steps) < 0, 100)
            assert len(marks_of(db, exercise.assignment, [one.id for one in students])) == size
            connection.set_progress_handler(None, 0)
            db.rollback()
        return next(steps)

    assert steps_for(1200) < 5 * steps_for(300)
