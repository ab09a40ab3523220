from datetime import timedelta

import pytest
from sqlalchemy import update

from lti_grader.db.base import now
from lti_grader.db.tables.assignments import Assignment
from lti_grader.db.tables.follow_ups import FollowUp
from lti_grader.db.tables.releases import Override, Release, ReleasedGrade
from lti_grader.messages import msg
from tests.support.classroom import Classroom
from tests.support.connection import words
from tests.support.releasing import confirm_column, previewed_token, release_estimates


@pytest.fixture
def student(term, visit):
    return visit(term.weakest)


@pytest.fixture
def own_page(term, student):
    return lambda: words(student.get(f"{term.url}/progress"))


def override(term, teacher, grade, reason="Oral exam"):
    return teacher.post(f"{term.url}/students/{term.weakest.id}", data={"grade": grade, "reason": reason})


def test_nothing_can_be_released_before_the_weight_is_confirmed(term, teacher):
    page = teacher.get(f"{term.url}/release")
    assert "Create the column" in words(page)
    assert "/release/publish" not in page.text
    teacher.post(f"{term.url}/release/publish", data={"token": "x"})
    assert term.classroom.rows(Release) == []


def test_a_preview_that_went_stale_releases_nothing(term, teacher):
    confirm_column(term.classroom, teacher)
    token = previewed_token(term.classroom, teacher)
    override(term, teacher, "9")
    page = teacher.post(f"{term.url}/release/publish", data={"token": token}, follow_redirects=True)
    assert "changed after this preview" in words(page)
    assert term.classroom.rows(Release) == []


def test_a_student_sees_an_estimate_only_between_release_and_withdrawal(term, teacher, own_page):
    assert "estimate" not in own_page()
    assert "Released 30 grades" in words(release_estimates(term.classroom, teacher))
    assert "Your estimate for Final" in own_page()
    assert "not your exam mark" in own_page()
    teacher.post(f"{term.url}/release/withdraw")
    assert "estimate" not in own_page()


def test_a_student_sees_no_classmate_no_suspicion_and_no_staff_note(term, teacher, own_page, site):
    release_estimates(term.classroom, teacher)
    teacher.post(f"{term.url}/help/{term.weakest.id}", data={"step": "contacted", "note": "Private note"})
    with site.database.write() as db:
        [released] = [
            db.get_one(ReleasedGrade, (term.weakest.id, one.id)) for one in term.classroom.rows(Release)
        ]
        estimate = released.record["estimate"]
        planted = {"sentence": msg("Looks copied"), "amount": -9, "features": ["repeats"], "staff_only": True}
        released.record = released.record | {
            "estimate": estimate | {"reasons": [*estimate["reasons"], planted]}
        }
    page = own_page()
    assert "What it rests on" in page
    assert not any(
        text in page for text in ["Private note", "Looks copied", *(one.key for one in term.students[1:])]
    )


@pytest.mark.parametrize(
    ("setting", "hidden"),
    [
        ("students_see_estimate", "Your estimate for"),
        ("students_see_reasons", "What it rests on"),
        ("students_see_concepts", "What to practise next"),
    ],
)
def test_settings_choose_what_students_see(term, teacher, own_page, setting, hidden):
    release_estimates(term.classroom, teacher)
    assert hidden in own_page()
    term.classroom.configure(**{setting: False})
    assert hidden not in own_page()


@pytest.mark.parametrize("column", ["opens_at", "marks_held_until"])
def test_practice_never_names_work_that_is_unopened_or_whose_marks_are_held(own_page, site, column):
    assert "lab" in own_page()
    with site.database.write() as db:
        db.execute(update(Assignment).values({column: now() + timedelta(1)}))
    assert "lab" not in own_page()


@pytest.mark.parametrize(
    "path", ["help", "reteach", "students", "students/2", "trust", "release", "settings"]
)
def test_a_student_cannot_open_the_staffs_pages(term, student, path):
    assert student.get(f"{term.url}/{path}").status_code == 403


def test_another_courses_teacher_cannot_reach_this_ones_rows(term, teacher, site, visit):
    release_estimates(term.classroom, teacher)
    other = Classroom(site)
    work = f"students/{other.member().id}/work/{term.attempts[0].id}"
    for path in f"students/{term.weakest.id}", work, "release/1":
        assert visit(other.teacher).get(f"{other.url}/{path}").status_code == 404


def test_a_request_for_review_tops_the_list_once_and_is_answered(term, teacher, visit):
    strongest = term.students[-1]
    student, review = visit(strongest), f"{term.url}/progress/review"
    assert student.post(review).status_code == 400
    release_estimates(term.classroom, teacher)
    assert [student.post(review, data={"note": "I was ill"}).status_code for _ in range(2)] == [302, 400]
    assert len(term.classroom.rows(FollowUp)) == 1
    first_row = teacher.get(f"{term.url}/help").text.split("<tbody>")[1].split("</tr>")[0]
    assert strongest.key in first_row
    assert "I was ill" in first_row
    teacher.post(f"{term.url}/help/{strongest.id}", data={"step": "resolved"})
    assert "looked at your request" in words(student.get(f"{term.url}/progress"))


def test_an_override_reaches_the_student_without_its_reason(term, teacher, own_page):
    override(term, teacher, "7,5")
    release_estimates(term.classroom, teacher)
    assert "7.5 / 10 Your teacher set this grade." in own_page()
    assert "Oral exam" not in own_page()


@pytest.mark.parametrize("grade", ["11", "nan", "seven", ""])
def test_a_bad_override_keeps_what_was_typed(term, teacher, grade):
    response = override(term, teacher, grade)
    assert response.status_code == 400
    assert "Oral exam" in response.text
    assert term.classroom.rows(Override) == []
