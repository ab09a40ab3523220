"""What the pages say the estimates are fit for, whom the model learned from, and who may not sit the exam."""

from datetime import timedelta

import pytest
from sqlalchemy import update

from lti_grader.assessment.results import Estimate, Reason
from lti_grader.db.base import now
from lti_grader.db.tables.assignments import Accommodation
from lti_grader.db.tables.courses import Cohort
from lti_grader.db.tables.estimates import Purpose, StoredAssessment, StoredClassAssessment, TrainedModel
from lti_grader.db.tables.exams import ExamMark
from lti_grader.messages import msg
from lti_grader.services.dashboards import student_profile
from lti_grader.services.forecasting import models
from lti_grader.services.forecasting.cohort_records import CohortRecords
from tests.support.connection import words
from tests.support.forms import form_in
from tests.support.releasing import act, catch_up
from tests.support.term import Term
from tests.web.test_who_needs_help import exported

GRADING, HELP, NOTHING = (
    "fit for deciding a grade.",
    "fit for finding who needs help",
    "not fit for anything yet",
)


def set_errors(site, **errors):
    scores = [{"key": key, "label": msg("A guess"), "rmse": rmse} for key, rmse in errors.items()]
    measured = {"scores": scores, "status": "learned", "coverage": 0.8, "forecasts_sitting": False}
    with site.database.write() as db:
        for purpose in Purpose:
            row = db.get_one(StoredClassAssessment, (1, purpose))
            row.summary = row.summary | {"card": row.summary["card"] | measured}


@pytest.mark.parametrize(
    ("model", "solved", "verdict", "badge"),
    [
        (0.8, 1.0, GRADING, "Beats the simple guesses"),
        (0.8, 0.8, GRADING, "As good as a simple guess"),
        (1.5, 1.8, HELP, "Beats the simple guesses"),
        (1.91, 1.6, HELP, "Worse than a simple guess"),
        (2.6, 2.5, NOTHING, "Worse than a simple guess"),
    ],
)
def test_the_verdict_opens_the_page_and_the_preview_and_the_badge_follows_the_errors(
    term, teacher, site, model, solved, verdict, badge
):
    set_errors(site, model=model, solved=solved, mean=2.5)
    trust, preview = (words(teacher.get(f"{term.url}/{page}")) for page in ("trust", "release"))
    assert trust.index(verdict) < trust.index(badge)
    assert verdict in preview.partition("What will change")[2]
    assert f"typically {model:.2f} off, out of 10. The best simple guess is {solved:.2f} off" in preview


def test_a_model_that_an_earlier_version_trained_is_not_fit_for_grades(term, teacher, site):
    set_errors(site, model=0.8, solved=1, mean=2.5)
    with site.database.write() as db:
        db.execute(update(TrainedModel).values(method_version=1))
    for page in "trust", "release":
        shown = words(teacher.get(f"{term.url}/{page}"))
        assert HELP in shown
        assert "more work can lower an estimate" in shown


def test_without_a_model_nothing_is_fit_for_anything(classroom, visit):
    assert NOTHING in words(visit(classroom.teacher).get(f"{classroom.url}/trust"))


def test_marks_above_the_top_of_the_scale_are_named_and_rule_out_grading(term, teacher, site):
    set_errors(site, model=0.8, solved=1, mean=2.5)
    with site.database.write() as db:
        db.execute(update(ExamMark).filter_by(member_id=term.students[-1].id).values(low=11, high=11))
    pages = {
        page: words(teacher.get(f"{term.url}/{page}")) for page in ("trust", "release", "exams", "exams/1")
    }
    assert all("to 11, but its scale is 0 to 10" in page for page in pages.values())
    assert all(HELP in pages[name] for name in ("trust", "release"))
    form_in(teacher, f"{term.url}/exams/1", "Save").send(maximum="11")
    assert "but its scale" not in words(teacher.get(f"{term.url}/trust"))


def known_absences(classroom, cohort):
    with classroom.site.database.read() as db:
        return CohortRecords(db, db.get_one(Cohort, cohort.id), leavers=True).course.exams[0].absent


def test_an_absence_is_told_from_a_mark_not_entered_yet(classroom, visit):
    sat, ill, late = (classroom.member(key) for key in ("sat", "ill", "late"))
    exam, teacher = classroom.exam("final", {sat: 7}), visit(classroom.teacher)
    url = f"{classroom.url}/exams/{exam.id}"

    def shown():
        return {row["Student"]: row["Attendance"] for row in exported(teacher, url, "marks")}

    assert known_absences(classroom, classroom.cohort) == set()
    everyone_else = form_in(teacher, url, "Yes, they were absent")
    form_in(teacher, url, "Was absent").send()
    assert shown() == {"sat": "Sat it", "ill": "Absent", "late": "Not entered yet"}
    assert known_absences(classroom, classroom.cohort) == {ill.key}

    classroom.add(ExamMark(exam_id=exam.id, member_id=late.id, low=5, high=5))
    classroom.member("newcomer")
    assert "Nothing was changed" in words(teacher.get(everyone_else.send().location))
    form_in(teacher, url, "Was not absent").send()
    assert shown() == {"sat": "Sat it", "late": "Sat it"} | dict.fromkeys(
        ["ill", "newcomer"], "Not entered yet"
    )


def test_once_a_term_is_over_no_mark_means_absent_unless_the_section_was_never_imported(classroom):
    past = classroom.add(Cohort(course_id=classroom.course.id, name="2024", archived_at=now()))
    held_at = now() - timedelta(30)
    sat, *_ = (
        classroom.member(key, cohort_id=past.id, section=section, left_at=left_at)
        for key, section, left_at in [
            ("sat", "A", None),
            ("missed", "A", None),
            ("missed and was unenrolled", "A", now()),
            ("dropped the course", "A", held_at - timedelta(1)),
            ("not imported", "B", None),
        ]
    )
    classroom.exam("final", {sat: 7}, cohort_id=past.id, held_at=held_at)
    assert known_absences(classroom, past) == {"missed", "missed and was unenrolled"}


def test_the_page_asks_about_students_with_no_mark(term, teacher):
    assert "Record who was absent" in words(teacher.get(f"{term.url}/trust"))
    form_in(teacher, f"{term.url}/exams/1", "Yes, they were absent").send()
    assert "Record who was absent" not in words(teacher.get(f"{term.url}/trust"))


@pytest.mark.slow
def test_every_past_term_teaches_and_is_named_and_those_who_will_not_sit_are_at_risk(classroom, visit):
    for seed, name in enumerate(["2023", "2024"], 1):
        past = classroom.add(Cohort(course_id=classroom.course.id, name=name, archived_at=now()))
        earlier = Term(classroom, cohort=past, seed=seed)
        earlier.exam(marks={student: earlier.marks[student] for student in earlier.students[8:]})
    current = Term(classroom, size=12, start=now() - timedelta(71))
    catch_up(classroom)
    teacher = visit(classroom.teacher)
    trust = words(teacher.get(f"{classroom.url}/trust"))
    assert "Terms it learned from: 2024 and 2023." in trust
    assert "did not sit the exam" in trust

    weakest = next(row for row in exported(teacher, f"{classroom.url}/help") if row["Student"] == "0-0")
    whole, sits, absent = (
        float(weakest[f"Chance of {part}"])
        for part in ("failing or not sitting", "sitting and failing", "not sitting")
    )
    assert (weakest["Risk"], absent > 0.5, whole) == (
        "High risk",
        True,
        pytest.approx(sits + absent, abs=0.011),
    )
    for page in "help", f"students/{current.students[0].id}":
        assert "Does not sit: " in words(teacher.get(f"{classroom.url}/{page}"))
    assert "do not sit" in words(teacher.get(f"{classroom.url}/"))

    [oldest] = classroom.rows(Cohort, name="2023")
    act(classroom, lambda db, cohort: models.drop_trained_on(db, cohort.course, [oldest.id]))
    assert classroom.rows(TrainedModel) == []


def test_home_asks_for_the_marks_of_a_past_term_that_has_only_work(classroom, visit):
    past = classroom.add(Cohort(course_id=classroom.course.id, name="2024", archived_at=now()))
    student = classroom.member(cohort_id=past.id)
    classroom.hand_in(student, classroom.assignment(cohort_id=past.id).exercises[0])
    assert "2024: its work is here" in words(visit(classroom.teacher).get(f"{classroom.url}/"))
    classroom.exam("final", {student: 5}, cohort_id=past.id)
    assert "its work is here" not in words(visit(classroom.teacher).get(f"{classroom.url}/"))


@pytest.mark.parametrize("days_left", [2, 40])
def test_work_that_is_not_due_is_not_missing_and_makes_nobody_high_risk(classroom, visit, days_left):
    students = [classroom.member(launched_at=now()) for _ in range(6)]
    done = classroom.assignment(opens_at=now() - timedelta(30), due_at=now() - timedelta(14))
    ahead = classroom.assignment(
        opens_at=now() - timedelta(13), due_at=now() + timedelta(days_left), exercises=[{}] * 3
    )
    for student in students:
        classroom.hand_in(student, done.exercises[0], known_score=1, submitted_at=now() - timedelta(15))
    for student in students[1:]:
        for exercise in ahead.exercises:
            score = float(student is not students[1])
            classroom.hand_in(student, exercise, known_score=score, submitted_at=now() - timedelta(12))
    catch_up(classroom)
    rows = exported(visit(classroom.teacher), f"{classroom.url}/students", "students")
    assert "High risk" not in {row["Risk"] for row in rows}
    assert classroom.rows(StoredAssessment, member_id=students[0].id)[0].flags == []


def test_work_that_the_lms_gives_a_student_no_deadline_for_is_not_due(classroom):
    free, idle, busy = (classroom.member(launched_at=now()) for _ in range(3))
    lab = classroom.assignment(opens_at=now() - timedelta(30), due_at=now() - timedelta(14))
    classroom.add(Accommodation(assignment_id=lab.id, member_id=free.id, has_lms_due_at=True))
    classroom.hand_in(busy, lab.exercises[0], known_score=1, submitted_at=now() - timedelta(2))
    catch_up(classroom)
    assert [classroom.rows(StoredAssessment, member_id=one.id)[0].due for one in (free, idle)] == [0, 1]


def test_a_forecast_made_before_anything_is_due_makes_nobody_high_risk(term, teacher, site):
    assert "High risk" in words(teacher.get(f"{term.url}/help"))
    with site.database.write() as db:
        db.execute(update(StoredAssessment).values(due=0))
    assert "High risk" not in words(teacher.get(f"{term.url}/help"))


def test_staff_read_at_most_five_reasons_and_the_figures_still_add_up():
    reasons = [Reason(sentence=msg("Start"), amount=3)]
    reasons += [
        Reason(sentence=msg("A reason"), amount=number / 10, features=("x",)) for number in range(1, 8)
    ]
    estimate = Estimate(
        grade=5.8, low=5, high=7, fail_chance=0.2, reasons=reasons, scale=(0, 10), pass_mark=5
    )
    assert [one.amount for one in student_profile.main_reasons(estimate)] == [3, 0.7, 0.6, 0.5, 0.4, 0.3, 0.3]
