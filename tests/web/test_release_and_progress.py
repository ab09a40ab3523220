import re
from datetime import timedelta

import pytest
from sqlalchemy import update

from lti_grader.db.base import now
from lti_grader.db.tables.assignments import Assignment
from lti_grader.db.tables.estimates import Purpose, StoredAssessment
from lti_grader.db.tables.releases import Override, Release
from lti_grader.messages import msg
from tests.support.classroom import Classroom
from tests.support.connection import words
from tests.support.release_pages import confirm_column, previewed_token, release_estimates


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
    assert "nothing to withdraw" in words(teacher.post(f"{term.url}/release/withdraw", follow_redirects=True))


def test_a_student_sees_no_classmate_no_suspicion_and_no_staff_note(term, teacher, own_page, site):
    teacher.post(f"{term.url}/help/{term.weakest.id}", data={"step": "contacted", "note": "Private note"})
    with site.database.write() as db:
        assessed = db.get_one(StoredAssessment, (term.weakest.id, Purpose.RELEASABLE))
        estimate = assessed.record["estimate"]
        planted = {"sentence": msg("Looks copied"), "amount": -9, "features": ["repeats"], "staff_only": True}
        assessed.record = assessed.record | {
            "estimate": estimate | {"reasons": [*estimate["reasons"], planted]}
        }
    release_estimates(term.classroom, teacher)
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


def set_on_assignments(site, *conditions, **values):
    with site.database.write() as db:
        db.execute(update(Assignment).where(*conditions).values(values))


def suggested(term, student):
    return [int(found) for found in re.findall(r"\?exercise=(\d+)", student.get(f"{term.url}/progress").text)]


def test_practice_never_names_unopened_work(term, student, site):
    assert suggested(term, student)
    set_on_assignments(site, opens_at=now() + timedelta(1))
    assert suggested(term, student) == []


def test_while_marks_are_held_practice_names_only_untried_work(term, student, site):
    untried = term.classroom.assignment().exercises[0]
    term.classroom.hand_in(term.weakest, term.classroom.assignment().exercises[0], known_score=0)
    earlier = Assignment.id < untried.assignment_id
    set_on_assignments(site, earlier, opens_at=now() + timedelta(1))
    assert len(suggested(term, student)) == 2
    set_on_assignments(site, marks_held_until=now() + timedelta(1))
    assert suggested(term, student) == [untried.id]


def test_practice_starts_with_work_that_can_still_be_handed_in(term, student, site):
    set_on_assignments(site, closes_at=now() - timedelta(1))
    still_open = term.classroom.assignment().exercises[0]
    assert suggested(term, student)[0] == still_open.id


def test_work_that_is_not_counted_yet_is_said_to_have_arrived(term, own_page, visit):
    assert "arrived safely" not in own_page()
    newcomer = term.classroom.member()
    for member in term.weakest, newcomer:
        term.classroom.hand_in(member, term.exercises[0], submitted_at=now())
        assert "arrived safely" in words(visit(member).get(f"{term.url}/progress"))


@pytest.mark.slow
def test_a_grade_just_short_of_a_pass_is_not_rounded_up_to_one(term, teacher, own_page, site):
    with site.database.write() as db:
        db.execute(
            update(StoredAssessment).filter_by(member_id=term.weakest.id).values(grade=4.96, low=4, high=6)
        )
    assert "4.96 (4.0 to 6.0)" in words(teacher.get(f"{term.url}/release?preview-q={term.weakest.key}"))
    release_estimates(term.classroom, teacher)
    assert "4.96 (4.0 to 6.0)" in own_page()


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
