"""The student's page, the teacher's pages and the gradebook agree, or say why not."""

import re

import pytest
from sqlalchemy import update

from lti_grader.db.tables.attempts import Attempt
from lti_grader.db.tables.courses import Course
from lti_grader.db.tables.estimates import Purpose, StoredAssessment, TrainedModel
from lti_grader.db.tables.exams import Exam
from lti_grader.db.tables.follow_ups import ReviewRequest
from lti_grader.db.tables.gradebook import Grade
from lti_grader.db.tables.platforms import Platform
from lti_grader.db.tables.releases import Override, Release
from lti_grader.jobs.runner import run_owed
from lti_grader.lti.gradebook import RESULTS_SCOPE, SCOPES
from lti_grader.marking.criteria import Weights
from lti_grader.services import changes
from tests.support.connection import words
from tests.support.forms import form_in
from tests.support.grading import put_into_effect, settle
from tests.support.release_pages import Released, release_estimates
from tests.support.releasing import act, catch_up, estimates
from tests.web.test_who_needs_help import exported

pytestmark = pytest.mark.slow


@pytest.fixture
def unconfirmed(term, tool_url, lms, visit):
    return Released(term.classroom, lms, visit, term.students)


@pytest.fixture
def course(unconfirmed):
    unconfirmed.confirm_weight()
    unconfirmed.release()
    return unconfirmed


@pytest.fixture
def student(term):
    return term.students[15]


def test_progress_and_the_estimate_outlast_failing_experiments_and_follow_a_zero_by_hand(term, visit):
    classroom, best = term.classroom, term.students[-1]

    def solved_and_estimate():
        settle(classroom.site)
        catch_up(classroom)
        page = words(visit(best).get(f"{classroom.url}/progress"))
        return int(re.search(r"Solved (\d+)", page)[1]), estimates(classroom)[best.id]

    solved, estimate = solved_and_estimate()
    for week, exercise in enumerate(term.exercises[1:], 1):
        classroom.hand_in(best, exercise, "print(\n", known_score=0, submitted_at=term.day(7 * week + 5.5))
    assert solved_and_estimate() == (solved, pytest.approx(estimate, abs=0.05))

    put_into_effect(classroom, term.exercises[1], weights=Weights(tests=0, manual=1))
    solution = classroom.rows(Attempt, exercise_id=term.exercises[1].id, known_score=1)
    url = f"{classroom.url}/marking/attempts/{max(one.id for one in solution)}"
    form_in(visit(classroom.teacher), url, "Save").send(points_0="0")
    solved_now, estimate_now = solved_and_estimate()
    assert solved_now == solved - 1
    assert estimate_now < estimate


def test_a_new_pass_mark_is_offered_as_an_update_and_a_new_scale_outlasts_an_earlier_model(
    term, course, student
):
    [first], grade = term.classroom.rows(TrainedModel), course.cell(student)
    assert "nothing new to release" in course.page("/release")
    assert "until you release again" in course.save_settings(pass_percent="60", scale_maximum="100")
    assert "5 is a pass" in course.student_reads(student)
    course.press("/trust", "Use this one")
    course.catch_up()
    models = exported(course.teacher, f"{term.url}/trust", "models")
    assert float(models[0]["Typical error"]) == pytest.approx(float(models[1]["Typical error"]), rel=0.05)

    preview = course.page("/release")
    assert "New exam, scale or pass mark" in preview
    assert "Marks go up to 100, and 60 is a pass" in preview
    course.release()
    assert term.classroom.rows(Release)[-1].model_id == first.id
    assert "Marks go up to 100, and 60 is a pass" in course.student_reads(student)
    assert (course.column.maximum, course.cell(student)) == (100, pytest.approx(10 * grade, abs=0.06))


def test_a_raised_pass_mark_is_worth_a_release_though_no_grade_moves(course, student):
    grade = course.cell(student)
    course.save_settings(pass_percent="99")
    assert "Release 30 grades" in course.page("/release")
    course.release()
    assert "The course has been hard going" in course.student_reads(student)
    assert course.cell(student) == grade


@pytest.mark.parametrize(("part", "badge"), [("range", "New range"), ("reasons", "New reasons")])
def test_all_that_a_student_reads_is_previewed_and_stays_until_released(
    term, teacher, visit, student, part, badge
):
    def reads():
        return words(visit(student).get(f"{term.url}/progress"))

    def reassess(number):
        with term.classroom.site.database.write() as db:
            row = db.get_one(StoredAssessment, (student.id, Purpose.RELEASABLE))
            reason = {
                "sentence": [f"Reason {number}", {}],
                "amount": 1,
                "features": ["x"],
                "staff_only": False,
            }
            if part == "range":
                row.low = number / 10
            else:
                row.record = row.record | {"estimate": row.record["estimate"] | {"reasons": [reason]}}
        return f"(0.{number} to" if part == "range" else f"Reason {number}"

    release_estimates(term.classroom, teacher)
    before, text = reads(), reassess(1)
    preview = teacher.get(f"{term.url}/release")
    assert (badge in words(preview), text in words(preview), reads()) == (True, True, before)
    text = reassess(2)
    form_in(teacher, preview, "Release 1 grade").send()
    assert reads() == before
    form_in(teacher, f"{term.url}/release", "Release 1 grade").send()
    assert text in reads()


def test_a_grade_edited_in_the_lms_is_what_every_page_shows(term, course, student):
    other = term.students[0]
    course.edit_in_lms(student, 4.5)
    course.press(f"/students/{other.id}", "Save the override", grade="3", reason="Oral exam")
    course.release()
    assert "4.5 / 10 Your teacher set this grade in the gradebook." in course.student_reads(student)
    assert "Has now 4.5 out of 10" in course.page(f"/students/{student.id}")
    assert "It holds 4.5, which was entered in the gradebook" in course.page("/release")

    said = course.press(f"/students/{student.id}", "Save the override", grade="9", reason="Appeal")
    assert "The student keeps what was entered in the gradebook" in said
    assert "4.50 4.50 0.00 Keeps what was entered in the gradebook" in course.page("/release")
    course.release()
    assert (course.cell(student), course.cell(other)) == (4.5, 3)

    course.edit_in_lms(student, None)
    course.an_hour_passes()
    assert course.cell(student) == 9
    assert "9 / 10 Your teacher set this grade." in course.student_reads(student)


def test_a_withdrawal_shows_the_edited_cells_that_remain(term, course, student):
    course.edit_in_lms(student, 4.5)
    course.withdraw()
    page = course.page("/release")
    assert "1 cell of the gradebook is not cleared" in page
    assert "It holds 4.5" in page.partition("What remains in the gradebook")[2]
    assert "was entered by your teacher" in course.student_reads(student)
    assert "estimate" not in course.student_reads(term.students[0])


def test_a_withdrawal_while_the_lms_is_down_says_what_is_still_there(course, student):
    course.lms.faults.error_share = 1
    course.withdraw()
    assert course.cell(student) is not None
    assert "30 cells of the gradebook are not cleared" in course.page("/release")
    assert "The gradebook may still show an earlier one" in course.student_reads(student)
    course.lms.faults.error_share = 0
    course.deliver()
    assert course.cell(student) is None
    assert "and cleared from the gradebook" in course.page("/release")


def test_a_withdrawal_that_waits_for_approval_says_so(course, student):
    with course.site.database.write() as db:
        db.execute(update(Course).values(grade_scopes=[one for one in SCOPES if one != RESULTS_SCOPE]))
    course.withdraw()
    assert course.cell(student) is not None
    assert "waits for your approval" in course.page("/release").partition("What remains in the gradebook")[2]
    assert "The gradebook may still show an earlier one" in course.student_reads(student)


def test_a_cleared_cell_is_not_counted_as_in_the_gradebook(term, course):
    with course.site.database.write() as db:
        db.execute(update(StoredAssessment).filter_by(member_id=term.students[0].id).values(grade=None))
    assert "Next release No estimate" in course.page(f"/students/{term.students[0].id}")
    course.release()
    assert "In the gradebook 29" in course.page("/release")


def test_a_settings_tab_from_before_a_withdrawal_is_refused(term, course, student):
    course.save_settings(release="automatic")
    tab = form_in(course.teacher, f"{term.url}/settings", "Save the settings")
    course.withdraw()
    response = tab.send()
    course.catch_up()
    assert response.status_code == 400
    assert "changed to Only when I preview and release them" in words(response)
    assert not term.classroom.rows(Course)[0].settings.automatic_release
    assert course.cell(student) is None


def test_automatic_release_starts_when_the_weight_is_confirmed(term, unconfirmed, student):
    unconfirmed.save_settings(release="automatic")
    assert "Released 30 grades" in unconfirmed.confirm_weight()
    unconfirmed.deliver()
    assert unconfirmed.cell(student) == round(estimates(term.classroom)[student.id], 2)


def test_the_columns_name_and_comments_follow_the_language(course, student):
    grade = course.cell(student)
    course.save_settings(language="es")
    assert course.column.label == "Evaluación continua"
    assert course.column.cells[course.users[student.id].id].comment.startswith("Una estimación")
    assert course.cell(student) == grade


def test_canvas_gets_no_range_since_it_keeps_every_comment(term, teacher, site):
    with site.database.write() as db:
        db.execute(update(Platform).values(product="canvas"))
    release_estimates(term.classroom, teacher)
    assert {grade.comment.partition(" up to ")[2] for grade in term.classroom.rows(Grade)} == {"2025-04-17."}


def test_a_request_for_review_waits_for_its_answer_and_both_outlast_a_withdrawal(term, teacher, visit):
    strongest, message = term.students[-1], "I was ill. " * 30 + "Then I moved house."
    student, review = visit(strongest), f"{term.url}/progress/review"
    assert student.post(review).status_code == 400
    release_estimates(term.classroom, teacher)
    assert [student.post(review, data={"note": message}).status_code for _ in range(2)] == [302, 400]
    teacher.post(f"{term.url}/help/{strongest.id}", data={"step": "resolved", "note": "Private"})
    teacher.post(f"{term.url}/release/withdraw")
    assert "You asked for a review" in words(student.get(f"{term.url}/progress"))
    assert exported(teacher, f"{term.url}/help")[0]["Request for review"] == message
    assert message in words(teacher.get(f"{term.url}/students/{strongest.id}"))

    first, second = (form_in(teacher, f"{term.url}/help", "Send the answer") for _ in range(2))
    assert first.send(answer=" ").status_code == 400
    first.send(answer="Come and see me")
    assert "answered meanwhile" in words(second.send(answer="No"))
    page = words(student.get(f"{term.url}/progress"))
    assert ("Come and see me" in page, "Private" in page) == (True, False)
    assert term.classroom.rows(ReviewRequest)[0].answered_by_id == term.classroom.teacher.id
    assert not any(row["Request for review"] for row in exported(teacher, f"{term.url}/help"))


def test_an_override_from_a_stale_page_is_refused(term, teacher, student):
    url = f"{term.url}/students/{student.id}"
    late = form_in(teacher, url, "Save the override")
    form_in(teacher, url, "Save the override").send(grade="7", reason="Oral exam")
    assert "changed to 7" in words(late.send(grade="4", reason="Absent"))
    remove = form_in(teacher, url, "Remove the override")
    form_in(teacher, url, "Save the override").send(grade="8")
    remove.send()
    assert [one.grade for one in term.classroom.rows(Override)] == [8]

    other_scale = form_in(teacher, url, "Save the override")
    term.classroom.configure(scale_maximum=100)
    act(term.classroom, changes.class_changed)
    run_owed(term.classroom.site, changes.ASSESS_CLASS)
    assert "The scale: changed" in words(other_scale.send(grade="9"))
    assert "80, your override" in words(teacher.get(url))


def test_estimates_that_lost_their_model_are_not_called_the_latest(term, teacher):
    release_estimates(term.classroom, teacher)
    teacher.post(f"{term.url}/exams/{term.classroom.rows(Exam)[0].id}/delete")
    catch_up(term.classroom)
    assert "no model stands behind it" in words(teacher.get(f"{term.url}/release"))
