from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import select, update

from lti_grader.db.base import now
from lti_grader.db.tables.courses import Cohort, Course, Member
from lti_grader.db.tables.exams import Exam, ExamMark
from lti_grader.db.tables.imports import Import, ImportFile, ImportNote
from lti_grader.db.tables.operations import Job
from lti_grader.formats import limits
from lti_grader.services.imports import drafts, writing
from tests.support.classroom import Classroom
from tests.support.site import on_each_database
from tests.support.uploads import xlsx_of


@pytest.fixture
def students(classroom):
    return [
        classroom.member("a", name="Inés Peña", email="ines@example.edu", id_number="007"),
        classroom.member("b", name="Bo Lund", email="bo@example.edu"),
        classroom.member("c", name="Cy O'Hara"),
    ]


def stored(classroom):
    with classroom.site.database.read() as db:
        rows = db.execute(select(Member.key, ExamMark.low, ExamMark.high).join(ExamMark))
        return {key: low if low == high else (low, high) for key, low, high in rows}


@on_each_database
def test_marks_are_previewed_then_written_once_and_can_be_undone(classroom, students, importer):
    sheet = "ID;Email;Name;Final\n7;;;8,5\n;BO@example.edu;;NP\n;;ohara, cy;4\n;;Nobody Here;3\n"
    importer.upload("marks", {"marks.csv": sheet}).details({"exams-0-day": "2025-06-02"})
    assert all(text in importer.page.text for text in ("By id", "By email", "By name", "Nobody Here"))
    assert not classroom.rows(Exam)

    first = importer.confirm()
    assert stored(classroom) == {"a": 8.5, "c": 4}
    [exam] = classroom.rows(Exam)
    assert (exam.key, exam.maximum, exam.held_at, exam.shown) == (
        "Final",
        10,
        datetime(2025, 6, 2, tzinfo=UTC),
        False,
    )
    assert "Nobody in the class matches" in importer.page.text
    assert classroom.rows(Job, kind="train")
    assert not classroom.rows(ImportFile)

    again = importer.marks(sheet)
    assert again.counts["changes"] == 0
    importer.undo(again)
    importer.undo(first)
    assert (stored(classroom), classroom.rows(Exam)) == ({}, [])


def test_a_corrected_sheet_changes_marks_but_a_blank_erases_none(classroom, students, importer):
    importer.marks("Name,Final\nInés Peña,8\nBo Lund,0\nCy O'Hara,5\n")
    second = importer.marks("Name,Final\nInés Peña,9\nBo Lund,0\nCy O'Hara,\n", zero_is_absent="y")
    assert stored(classroom) == {"a": 9, "c": 5}
    importer.undo(second)
    assert stored(classroom) == {"a": 8, "b": 0, "c": 5}


def test_imports_can_be_undone_in_any_order(classroom, students, importer):
    first = importer.marks("Name,Final\nInés Peña,8\nBo Lund,6\n")
    second = importer.marks("Name,Final\nInés Peña,9\n")
    importer.undo(first)
    assert stored(classroom) == {"a": 9}
    importer.undo(second)
    assert (stored(classroom), classroom.rows(Exam)) == ({}, [])
    assert importer.undo(second).page.status_code == 400


def test_letters_become_intervals_on_the_chosen_scale(classroom, students, importer):
    importer.marks("Name,Final\nInés Peña,B\nBo Lund,45%\n", maximum="20")
    assert stored(classroom) == {"a": (16, 18), "b": 9}


def test_a_bad_cell_is_listed_and_does_not_stop_the_rest(classroom, students, importer):
    importer.marks("Name,Final\nInés Peña,75\nBo Lund,see me\nCy O'Hara,10.5\n", maximum="10")
    importer.confirm(above_top="full")
    assert stored(classroom) == {"c": 10}
    assert "75 is outside the scale" in importer.page.text
    assert "“see me” is not a mark" in importer.page.text


def test_a_student_listed_twice_with_two_marks_gets_neither(classroom, students, importer):
    importer.marks(
        "Email,Final\nbo@example.edu,4\nbo@example.edu,9\nines@example.edu,7\nines@example.edu,7\n"
    )
    assert stored(classroom) == {"a": 7}


def test_a_choice_is_remembered(classroom, students, importer):
    importer.marks(
        "Name,Midterm\nBobby L,6\nInés Peña,1\n", who={"Bobby L": students[1].id, "Inés Peña": "skip"}
    )
    importer.marks("Name,Midterm\nBobby L,7\nInés Peña,2\n")
    assert stored(classroom) == {"b": 7}


def test_namesakes_are_asked_about_again_for_every_new_sheet(classroom, students, importer):
    twin = classroom.member("d", name="Lund, Bo")
    assert importer.marks("Name,Final\nBo Lund,6\n").counts["ambiguous"] == 1
    importer.marks("Name,Final\nBo Lund,6\n", who={"Bo Lund": twin.id})
    assert importer.marks("Name,Final\nBo Lund,2\n").counts["ambiguous"] == 1
    assert stored(classroom) == {"d": 6}


def test_two_marks_cannot_be_given_to_one_student(classroom, students, importer):
    bo = students[1].id
    record = importer.marks("Name,Final\nRobert,6\nBobby,7\n", who={"Robert": bo, "Bobby": bo})
    assert (record.state, stored(classroom)) == ("draft", {})


def test_a_resit_needs_a_name_of_its_own(classroom, students, importer):
    both = {"exams-0-use": "y", "exams-1-use": "y"}
    importer.upload("marks", {"m.csv": "Name,Final,Resit\nBo Lund,3,6\n"}).details(
        both | {"exams-1-title": "Final"}
    )
    assert importer.page.status_code == 400
    importer.details(both | {"exams-1-title": "Resit"}).confirm()
    assert {exam.key for exam in classroom.rows(Exam)} == {"Final", "Resit"}


def test_another_sheet_of_a_workbook_can_be_chosen(classroom, students, importer):
    sheets = {name: [["Name", "Final"], ["Bo Lund", mark]] for name, mark in (("Draft", 1), ("June", 7))}
    importer.upload("marks", {"m.xlsx": xlsx_of(sheets)})
    importer.page = importer.client.post(
        f"{importer.url}/reading", data={"sheet": "June"}, follow_redirects=True
    )
    importer.details().confirm()
    assert stored(classroom) == {"b": 7}


def test_past_students_need_no_account_and_leave_no_trace_when_undone(classroom, importer):
    record = importer.marks("Name,ID number,Final\nOld Timer,0042,6\n", past_term="2024")
    [member] = classroom.rows(Member, id_number="0042")
    assert (member.user_id, member.cohort_id) == (None, classroom.rows(Cohort, name="2024")[0].id)
    classroom.configure(target={"Final": 1})
    importer.undo(record)
    assert len(classroom.rows(Cohort)) == len(classroom.rows(Member)) == 1
    assert classroom.rows(Course)[0].settings.target == {}


def test_a_failure_while_writing_leaves_nothing_behind(classroom, importer, monkeypatch):
    monkeypatch.setattr(writing, "_write_notes", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        importer.marks("Name,Final\nOld Timer,6\n", past_term="2024")
    assert len(classroom.rows(Cohort)) == len(classroom.rows(Member)) == 1
    assert not classroom.rows(Exam)


def test_sections_come_from_a_sheet(classroom, students, importer):
    record = importer.upload(
        "sections", {"s.csv": "Correo;Grupo\nbo@example.edu;Tarde\nx@example.edu;A\n"}
    ).confirm()
    assert [member.key for member in classroom.rows(Member, section="Tarde")] == ["b"]
    importer.undo(record)
    assert not classroom.rows(Member, section="Tarde")


def test_an_unreadable_file_is_refused_with_its_cause(classroom, importer):
    page = importer.upload("marks", {"marks.pdf": b"%PDF-1.7"}).page
    assert page.status_code == 400
    assert "Save it as CSV" in page.text
    assert not classroom.rows(Import)


def test_an_abandoned_upload_is_dropped(site, classroom, students, importer):
    importer.marks("Name,Final\nBo Lund,6\n")
    importer.upload("marks", {"m.csv": "Name,Final\nBo Lund,7\n"})
    with site.database.write() as db:
        db.execute(update(Import).values(created_at=now() - timedelta(days=3)))
    drafts.drop_old_drafts(site, 0, lambda *_: None)
    assert [record.state for record in classroom.rows(Import)] == ["done"]


def test_imports_belong_to_their_course_and_its_teachers(site, classroom, students, importer, visit):
    other = Classroom(site)
    stranger = other.member("x")
    importer.upload("marks", {"m.csv": "Name,Final\nSomeone,6\n"}).details()
    draft = importer.url
    assert visit(students[0]).get(draft).status_code == 403
    assert visit(other.teacher).get(draft.replace(classroom.url, other.url)).status_code == 404
    assert importer.confirm({"Someone": stranger.id}).state == "draft"


def test_erasing_a_student_takes_their_rows_drafts_and_file_names_and_nobody_elses(
    classroom, students, importer
):
    importer.marks("Name,Final\nBo Lund,7\nInés Peña Ruiz,8\nSomeone Else,2\n")
    importer.upload("marks", {"Peña, Inés resit.csv": "Name,Resit\nInés Peña,5\n"}).details().confirm()
    importer.upload("marks", {"hers.csv": "ID,Final\n7,5\n8,6\n"})
    importer.upload("marks", {"others.csv": "Name,Final\nBo Lund,5\n"})
    erase = f"{classroom.url}/privacy/students/{students[0].id}/erase"
    warning = importer.client.get(erase).text
    assert ("hers.csv" in warning, "others.csv" in warning) == (True, False)
    importer.client.post(erase)
    assert [note.place for note in classroom.rows(ImportNote)] == ["Someone Else"]
    assert sorted(record.title for record in classroom.rows(Import)) == [
        "marks.csv",
        "others.csv",
        "…, ….csv",
    ]


def test_a_workbook_is_read_once_for_its_preview_and_its_import(classroom, importer, monkeypatch):
    classroom.member(name="Ana Ruiz")
    sheets = {"Labs": [["Name", "Lab"], ["Ana Ruiz", 2]], "Exams": [["Name", "Final"], ["Ana Ruiz", 7.5]]}
    importer.upload("marks", {"marks.xlsx": xlsx_of(sheets)})
    monkeypatch.setattr(limits, "WORKBOOK_SECONDS", 0)
    url = f"{importer.url}/reading"
    importer.page = importer.client.post(url, data={"sheet": "Exams"}, follow_redirects=True)
    importer.details({"exams-0-use": "y"}).confirm()
    assert [mark.low for mark in classroom.rows(ExamMark)] == [7.5]
    assert not classroom.rows(ImportFile)
