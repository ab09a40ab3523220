import re
from datetime import timedelta

import pytest

from lti_grader.db.base import now
from lti_grader.db.tables.assignments import Accommodation, Exercise, SectionDates
from lti_grader.db.tables.attempts import Mark
from lti_grader.db.tables.courses import Role
from lti_grader.marking.criteria import Case
from tests.support.forms import confirmed, form_in, post_and_confirm
from tests.support.marking import text_of

DAY = timedelta(days=1)


@pytest.fixture
def work(lab):
    return lab(cases=[Case(name="one", stdout="1")], assignment={"due_at": now() - DAY})


def previewed(teacher, work):
    return {"members": re.search(r'name="members" value="(.*?)"', teacher.get(work.zeros_url).text)[1]}


def test_zeros_go_only_to_those_whose_own_deadline_passed_with_no_work(classroom, work, visit):
    absent, present, excused, extended, overridden = (classroom.member() for _ in range(5))
    spared = [excused, extended, classroom.member(section="Friday"), classroom.member(joined_at=now())]
    outside = [classroom.member(role=Role.TEST_STUDENT), classroom.member(left_at=now())]
    here = {"assignment_id": work.assignment.id}
    classroom.add(Accommodation(member_id=excused.id, excused=True, **here))
    classroom.add(Accommodation(member_id=extended.id, due_at=now() + DAY, **here))
    classroom.add(SectionDates(section="Friday", due_at=now() + DAY, **here))
    classroom.add(Mark(member_id=overridden.id, override=0.6, **here))
    work.hand_in(present)
    teacher = visit(classroom.teacher)
    assert previewed(teacher, work) == {"members": str(absent.id)}
    assert work.grade(absent) is None

    everyone = " ".join(str(one.id) for one in [absent, present, overridden, *spared, *outside])
    posted = post_and_confirm(teacher, work.zeros_url, members=everyone)
    assert "1 zero is posted" in teacher.get(posted.location).text

    assert [work.grade(one) for one in (absent, present, overridden)] == [0, 10, 6]
    assert [work.grade(one) for one in spared + outside] == [None] * 6


def test_work_that_arrives_during_the_preview_or_after_the_zero_counts(classroom, work, visit):
    ana, bo, teacher = classroom.member(), classroom.member(), visit(classroom.teacher)
    seen = previewed(teacher, work)
    work.hand_in(ana)
    unseen = classroom.member()
    post_and_confirm(teacher, work.zeros_url, **seen)
    assert [work.grade(one) for one in (ana, bo, unseen)] == [10, 0, None]
    work.hand_in(bo, tests=0.5)
    assert work.grade(bo) == 5


def test_a_zero_can_be_taken_back(classroom, work, visit):
    ana, teacher = classroom.member(), visit(classroom.teacher)
    post_and_confirm(teacher, work.zeros_url, **previewed(teacher, work))
    assert work.grade(ana) == 0
    post_and_confirm(teacher, f"{work.zeros_url}/take-back", **previewed(teacher, work))
    assert work.grade(ana) is None


def test_a_zero_is_lifted_by_a_move_to_a_section_that_still_has_time(classroom, work, visit):
    ana, teacher = classroom.member(), visit(classroom.teacher)
    classroom.add(SectionDates(section="Friday", due_at=now() + DAY, assignment_id=work.assignment.id))
    post_and_confirm(teacher, work.zeros_url, **previewed(teacher, work))
    assert work.grade(ana) == 0
    preview = form_in(teacher, f"{classroom.url}/people/{ana.id}", "Save").send(section="Friday")
    assert "0 / 10 No mark" in text_of(preview)
    confirmed(teacher, preview)
    assert work.grade(ana) is None


def test_without_a_deadline_nothing_is_missing(classroom, lab, visit):
    classroom.member()
    page = visit(classroom.teacher).get(lab().zeros_url).text
    assert "No zeros to post" in page
    assert "Has no deadline" in page


def test_a_search_narrows_the_zeros_that_are_posted_and_taken_back(classroom, work, visit):
    everyone, teacher = [classroom.member(name) for name in ("Ana", "Bo", "Cy")], visit(classroom.teacher)
    preview = form_in(teacher, f"{work.zeros_url}?owed-q=bo", "Post 1 zero").send()
    assert "Bo No mark 0 / 10" in text_of(preview)
    confirmed(teacher, preview)
    assert [work.grade(one) for one in everyone] == [None, 0, None]
    confirmed(teacher, form_in(teacher, work.zeros_url, "Post 2 zeros").send())
    confirmed(teacher, form_in(teacher, f"{work.zeros_url}?zeroed-q=cy", "Take back 1 zero").send())
    assert [work.grade(one) for one in everyone] == [0, 0, None]


def test_no_zero_is_offered_for_work_that_nobody_could_open(classroom, work, visit):
    ana, teacher = classroom.member(), visit(classroom.teacher)
    with work.site.database.write() as db:
        exercise = db.get_one(Exercise, work.exercise.id)
        exercise.criteria, exercise.draft = None, exercise.criteria
    page = teacher.get(work.zeros_url).text
    assert "No zeros to post" in page
    assert "Students cannot open this assignment yet" in page
    refused = post_and_confirm(teacher, work.zeros_url, members=ana.id)
    assert "No zero was posted" in teacher.get(refused.location).text
    assert work.grade(ana) is None


def test_a_zero_is_not_called_posted_while_marks_are_held(classroom, lab, visit):
    dates = {"due_at": now() - DAY, "marks_held_until": now() + DAY}
    work = lab(cases=[Case(name="one", stdout="1")], assignment=dates)
    ana, teacher = classroom.member(), visit(classroom.teacher)
    page = teacher.get(post_and_confirm(teacher, work.zeros_url, members=ana.id).location).text
    assert "1 zero is saved. Marks are held, so it reaches the gradebook on" in page
    assert "Zeros posted" not in page
    assert work.grade(ana) is None


def test_a_zero_is_lifted_when_the_whole_term_moves_ahead(classroom, work, visit):
    ana, teacher = classroom.member(), visit(classroom.teacher)
    post_and_confirm(teacher, work.zeros_url, members=ana.id)
    assert work.grade(ana) == 0
    moving, stale = (form_in(teacher, f"{classroom.url}/term", "Move the dates") for _ in range(2))
    preview = moving.send(first_day=(now() + 30 * DAY).date().isoformat())
    assert "0 / 10 No mark" in text_of(preview)
    confirmed(teacher, preview)
    assert work.grade(ana) is None
    assert "First day: changed to" in text_of(stale.send())
