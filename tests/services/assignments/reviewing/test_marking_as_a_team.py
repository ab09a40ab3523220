import re
from collections import Counter

import pytest

from lti_grader.db.tables.attempts import BankComment
from lti_grader.db.tables.courses import Role
from lti_grader.db.tables.markers import Allocation
from lti_grader.marking.criteria import Case, RubricItem, Weights
from tests.support.forms import confirmed, form_in, post_and_confirm
from tests.support.marking import text_of


@pytest.fixture
def work(lab):
    return lab(weights=Weights(tests=0, manual=1), manual_rubric=[RubricItem(title="Logic", points=10)])


@pytest.fixture
def teacher(visit, classroom):
    return visit(classroom.teacher)


def share(teacher, work, **typed):
    url = f"{work.classroom.url}/marking/assignments/{work.assignment.id}/markers"
    assert form_in(teacher, url, "Save the markers").send(**typed).status_code == 303
    return {one.member_id: one.marker_id for one in work.classroom.rows(Allocation)}


def mark(client, url, **typed):
    return form_in(client, url, "Save").send(**typed)


def test_work_is_shared_evenly_and_each_marker_sees_their_share(classroom, work, teacher, visit):
    students = [classroom.member(f"Student{number}") for number in range(8)]
    staff = [classroom.member(role=Role.ASSISTANT) for _ in range(2)]
    for one in students[::2]:
        work.hand_in(one)
    dealt = share(teacher, work, way="evenly", markers=[one.id for one in staff])
    assert Counter(dealt[one.id] for one in students[::2]) == {staff[0].id: 2, staff[1].id: 2}
    assert len(dealt) == 8
    assistant = visit(staff[0])
    own = {one.name for one in students[::2] if dealt[one.id] == staff[0].id}
    assert set(re.findall(r"Student\d", assistant.get(work.url).text)) == own
    assert len(set(re.findall(r"Student\d", assistant.get(f"{work.url}?whose=all").text))) == 4
    assert "2 wait for you" in assistant.get(f"{classroom.url}/marking").text
    assert share(teacher, work, way="none") == {}


def test_nobody_is_given_a_student_whom_the_lms_hides_from_them(classroom, work, teacher):
    ana, bo = (classroom.member(section=name, lms_groups=[name]) for name in "AB")
    assistant = classroom.member(role=Role.ASSISTANT, lms_groups=["A"], limited_in_lms=True)
    assert share(teacher, work, way="evenly", markers=[assistant.id]) == {ana.id: assistant.id}
    by_section = share(teacher, work, way="sections", section_0=classroom.teacher.id, section_1=assistant.id)
    assert by_section == {ana.id: classroom.teacher.id}
    assert bo.id not in by_section


def test_work_in_nobodys_share_is_flagged_to_the_markers(classroom, work, teacher, visit):
    assistant = classroom.member(role=Role.ASSISTANT)
    work.hand_in(classroom.member())
    share(teacher, work, way="evenly", markers=[assistant.id])
    assert "nobody's share" not in text_of(visit(assistant).get(work.url))
    work.hand_in(classroom.member())
    page = visit(assistant).get(work.url)
    assert "1 attempt waits, and is in nobody's share" in text_of(page)


def test_hidden_names_are_on_no_page_of_marking(classroom, work, teacher):
    url = work.hand_in(classroom.member("Zebedee"))
    work.hand_in(classroom.member("Zenobia"))
    share(teacher, work, hides_names="y")
    preview = mark(teacher, url, points_0=5, go="all")
    assert "This would change 2 marks" in preview.text
    for page in (teacher.get(work.url), teacher.get(f"{work.url}?export=queue"), teacher.get(url), preview):
        assert not re.search("Zebedee|Zenobia", page.text)
        assert re.search("#[0-9A-F]{6}", page.text)


def test_every_attempt_follows_a_bank_comment_after_a_preview(classroom, work, teacher, visit):
    ana, bo, cy = (classroom.member() for _ in range(3))
    urls = [work.hand_in(one) for one in (ana, bo, cy)]
    mark(teacher, urls[0], points_0=10, bank_text="No docstring", bank_points="-1,5")
    [comment] = classroom.rows(BankComment)
    mark(teacher, urls[1], points_0=2, bank_comments=comment.id)
    mark(teacher, urls[2], bank_comments=comment.id)
    assert [work.grade(one) for one in (ana, bo, cy)] == [8.5, 0.5, None]

    page = f"{work.url}/comments/{comment.id}"
    preview = form_in(teacher, page, "Save the comment").send(bank_text="Say what it does", bank_points=-3)
    assert "This would change 2 marks" in preview.text
    assert work.grade(ana) == 8.5
    confirmed(teacher, preview)
    assert [work.grade(one) for one in (ana, bo, cy)] == [7, 0, None]
    assert "Say what it does (-3)" in text_of(visit(ana).get(urls[0].replace("/marking", "")))
    assert "On 3 attempts" in teacher.get(f"{work.url}/comments").text

    mark(teacher, urls[1], bank_comments=None)
    assert work.grade(bo) == 2
    post_and_confirm(teacher, f"{page}/delete")
    assert [work.grade(one) for one in (ana, bo, cy)] == [10, 2, None]
    assert not classroom.rows(BankComment)
    assert "Begun" not in teacher.get(work.url).text


def test_a_student_is_not_shown_points_that_cost_them_nothing(classroom, lab, teacher, visit):
    ana = classroom.member()
    url = lab(cases=[Case(name="one", stdout="1")]).hand_in(ana)
    mark(teacher, url, bank_text="No docstring", bank_points=-10)
    page = text_of(visit(ana).get(url.replace("/marking", "")))
    assert ("No docstring" in page, "(-10)" in page) == (True, False)


def test_an_assistant_cannot_move_marks_outside_their_groups_through_the_bank(
    classroom, work, teacher, visit
):
    bo = classroom.member(lms_groups=["B"])
    assistant = visit(classroom.member(role=Role.ASSISTANT, lms_groups=["A"], limited_in_lms=True))
    mark(teacher, work.hand_in(bo), points_0=10, bank_text="Slow", bank_points=-1)
    page = f"{work.url}/comments/{classroom.rows(BankComment)[0].id}"
    assert post_and_confirm(assistant, page, bank_text="Slow", bank_points=-5).status_code == 403
    assert post_and_confirm(assistant, f"{page}/delete").status_code == 403
    assert work.grade(bo) == 9


def test_the_same_program_is_marked_once_and_no_other_review_is_replaced(classroom, work, teacher, visit):
    students = [classroom.member() for _ in range(4)]
    sources = ["x = 1\nprint(x)\n", "x = 1  \r\nprint(x)", "x = 1\nprint(x)\n", "y = 1\nprint(y)\n"]
    urls = [
        work.hand_in(one, source, name=f"{one.key}.py") for one, source in zip(students, sources, strict=True)
    ]
    mark(teacher, urls[2], points_0=3)
    assert "1 other attempt is the same program" in teacher.get(urls[0]).text
    confirmed(teacher, mark(teacher, urls[0], points_0=8, new_line=2, new_comment="Name it", go="all"))
    assert "Saved for all 2 attempts" in teacher.get(work.url).text
    assert [work.grade(one) for one in students] == [8, 8, 3, None]
    assert "Name it" in visit(students[1]).get(urls[1].replace("/marking", "")).text
    confirmed(teacher, mark(teacher, urls[1], points_0=9, go="all"))
    assert [work.grade(one) for one in students] == [9, 9, 3, None]


def test_a_mark_from_an_earlier_rubric_is_the_same_for_all_who_get_it(classroom, work, teacher):
    ana, bo = classroom.member(), classroom.member()
    url, _ = work.hand_in(ana), work.hand_in(bo)
    mark(teacher, url, points_0=10, bank_text="No docstring", bank_points=-2)
    work.edit(manual_rubric=[RubricItem(title="Logic", points=20)])
    teacher.post(f"{work.url}/regrade/preview")
    work.work()
    confirmed(teacher, form_in(teacher, f"{work.url}/regrade", "Apply the regrade").send())
    confirmed(teacher, mark(teacher, url, go="all"))
    assert (work.grade(ana), work.grade(bo)) == (8, 8)


def test_the_same_program_outside_an_assistants_groups_is_left_alone(classroom, work, visit):
    ana, bo = (classroom.member(lms_groups=[name]) for name in "AB")
    assistant = visit(classroom.member(role=Role.ASSISTANT, lms_groups=["A"], limited_in_lms=True))
    url, _ = work.hand_in(ana), work.hand_in(bo)
    confirmed(assistant, mark(assistant, url, points_0=8, go="all"))
    assert (work.grade(ana), work.grade(bo)) == (8, None)


def test_a_new_term_gets_its_own_copy_of_the_bank(classroom, work, teacher):
    mark(teacher, work.hand_in(classroom.member()), points_0=10, bank_text="No docstring", bank_points=-2)
    form = {"ending": classroom.cohort.id, "name": "Spring", "first_day": "2027-09-01"}
    assert teacher.post(f"{classroom.url}/term/new", data=form).status_code == 303
    old, new = classroom.rows(BankComment)
    assert (new.text, new.points) == ("No docstring", -2)
    assert new.exercise_id != old.exercise_id
