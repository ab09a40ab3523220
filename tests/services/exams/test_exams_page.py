from datetime import UTC, datetime

from lti_grader.db.tables.courses import Course
from lti_grader.db.tables.exams import Exam, ExamMark
from tests.support.classroom import Classroom
from tests.support.forms import form_in

FINAL = {"title": "Final", "minimum": "0", "maximum": "20"}


def test_an_exams_scale_dates_and_visibility_can_be_changed(classroom, visit):
    classroom.configure(time_zone="Europe/Madrid")
    exam = classroom.exam("final", {classroom.member(section="B"): 8})
    teacher, url = visit(classroom.teacher), f"{classroom.url}/exams/{exam.id}"
    dates = {"day": "2025-06-02", "hour": "09:00", "sections-0-section": "B", "sections-0-day": "2025-06-04"}
    assert teacher.post(url, data=FINAL | dates | {"shown": "y"}).status_code == 303
    [saved] = classroom.rows(Exam)
    assert (saved.maximum, saved.shown, saved.held_at) == (20, True, datetime(2025, 6, 2, 7, tzinfo=UTC))
    assert saved.held_at_by_section == {"B": "2025-06-03T22:00:00+00:00"}
    assert 'value="2025-06-04"' in teacher.get(url).text


def test_a_scale_must_hold_the_marks(classroom, visit):
    exam = classroom.exam("final", {classroom.member(): 8})
    page = visit(classroom.teacher).post(f"{classroom.url}/exams/{exam.id}", data=FINAL | {"maximum": "5"})
    assert "the scale must cover" in page.text
    assert classroom.rows(Exam)[0].maximum == 10


def test_the_target_can_be_a_mix_and_loses_a_deleted_exam(classroom, visit):
    teacher, url = visit(classroom.teacher), f"{classroom.url}/exams"
    midterm = classroom.exam("midterm", {classroom.member(): 8})
    teacher.post(f"{url}/new", data=FINAL)
    assert teacher.post(f"{url}/new", data=FINAL).status_code == 400
    classroom.configure(target={"midterm": 40, "Final": 60})
    assert teacher.get(url).text.count("Estimated") == 2
    teacher.post(f"{url}/{midterm.id}/delete")
    assert classroom.rows(Course)[0].settings.target == {"Final": 60}


def test_another_courses_exam_does_not_exist(site, classroom, visit):
    exam = Classroom(site).exam("final", {})
    assert visit(classroom.teacher).get(f"{classroom.url}/exams/{exam.id}").status_code == 404


def rename(classroom, visit, title, to):
    [exam] = classroom.rows(Exam, cohort_id=classroom.cohort.id, title=title)
    return form_in(visit(classroom.teacher), f"{classroom.url}/exams/{exam.id}", "Save").send(title=to)


def test_a_renamed_exam_frees_its_name_and_takes_the_target_along(classroom, importer, visit):
    classroom.member(name="Bo Lund")
    importer.marks("Name,Quiz\nBo Lund,3\n")
    classroom.configure(target={"Quiz": 1})
    rename(classroom, visit, "Quiz", to="Quiz 1")
    importer.marks("Name,Quiz\nBo Lund,8\n")
    titles = {exam.id: exam.title for exam in classroom.rows(Exam)}
    assert {titles[mark.exam_id]: mark.low for mark in classroom.rows(ExamMark)} == {"Quiz 1": 3, "Quiz": 8}
    assert classroom.rows(Course)[0].settings.target == {"Quiz 1": 1}
    assert "already has an exam" in rename(classroom, visit, "Quiz", to="quiz 1").text


def test_renaming_an_exam_to_last_years_name_pairs_them(classroom, importer, visit):
    classroom.member(name="Bo Lund")
    importer.marks("Name,Final\nOld Timer,3\n", "2024")
    importer.marks("Name,June\nBo Lund,8\n")
    rename(classroom, visit, "June", to="final")
    assert [exam.key for exam in classroom.rows(Exam)] == ["Final", "Final"]


def test_a_stale_page_does_not_undo_an_imports_date(classroom, importer, visit):
    exam = classroom.exam("Final", {classroom.member(name="Bo Lund"): 8})
    stale = form_in(visit(classroom.teacher), f"{classroom.url}/exams/{exam.id}", "Save")
    importer.marks("Name,Final\nBo Lund,8\n", day="2025-06-02")
    assert stale.send(maximum="20").status_code == 400
    assert classroom.rows(Exam)[0].held_at == datetime(2025, 6, 2, tzinfo=UTC)
