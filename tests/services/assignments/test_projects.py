"""Hand-ins that hold more than one program, or more than code."""

import json
from io import BytesIO
from zipfile import ZipFile

import pytest

from lti_grader.db.tables.attempts import Attachment, Attempt, File
from lti_grader.db.tables.courses import Course, Member
from lti_grader.marking.criteria import Case, Criteria
from lti_grader.marking.program import arrange
from lti_grader.services.privacy.export import export_student
from tests.support.marking import text_of, upload
from tests.support.uploads import zip_of

READS = "print(int(input()) * int(open('factor.txt').read()))\n"


def send_zip(lab, files):
    return lab.student.post(
        f"{lab.exercise_url}/attempts", data={"files": (BytesIO(zip_of(files)), "lab.zip")}
    )


@pytest.mark.sandbox
@pytest.mark.usefixtures("sandbox")
def test_a_students_data_file_is_there_when_their_program_runs(new_lab):
    lab = new_lab()
    for factor, mark in (("3", 0), ("2", 100)):
        send_zip(lab, {"lab/main.py": READS, "lab/factor.txt": factor})
        lab.work()
        assert lab.owed() == mark


@pytest.mark.sandbox
@pytest.mark.usefixtures("sandbox")
def test_it_replaces_neither_the_teachers_data_nor_a_file_to_be_written(new_lab):
    cases = [Case(name="reads", stdin="1", stdout="2"), Case(name="writes", stdin="1", writes={"out": "2"})]
    lab = new_lab(Criteria(cases=cases, data_files={"factor.txt": b"2"}))
    send_zip(lab, {"main.py": READS, "factor.txt": "9", "out": "2"})
    lab.work()
    assert lab.owed() == 50


@pytest.mark.sandbox
@pytest.mark.usefixtures("sandbox")
def test_the_student_and_the_marker_are_told_which_of_two_programs_ran(new_lab, classroom):
    lab = new_lab()
    receipt = send_zip(lab, {"main.py": "print('Hello')", "lab1.py": READS}).location
    lab.work()
    [attempt] = classroom.rows(Attempt)
    for page in (lab.student.get(receipt), lab.teacher.get(f"{classroom.url}/marking/attempts/{attempt.id}")):
        assert "The program is main.py, which does not use lab1.py." in page.text


def test_data_is_placed_from_the_folder_that_it_shares_with_the_program():
    data = {
        "p/a.txt": b"far",
        "p/src/a.txt": b"near",
        "p/data/b.csv": b"b",
        "p/src/main.py/c": b"",
        "p/data": b"",
    }
    assert arrange({"p/src/lab.py": ""}, "main.py", data).attachments == {
        "a.txt": b"near",
        "data/b.csv": b"b",
    }


def test_a_report_is_kept_for_its_author_and_the_marker_and_is_not_measured(new_lab, classroom, visit, site):
    lab = new_lab(None)
    for _ in range(2):
        receipt = lab.student.post(
            f"{lab.exercise_url}/attempts",
            data={"files": [upload("x = 1"), upload("%PDF-1.7", "report.pdf")]},
        ).location
    [attempt], [report] = classroom.rows(Attempt), classroom.rows(Attachment)
    assert [file.name for file in classroom.rows(File)] == ["answer.py"]
    link = f"{receipt}/attachments/{report.id}"
    assert link in lab.student.get(receipt).text
    assert link in lab.teacher.get(f"{classroom.url}/marking/attempts/{attempt.id}").text
    assert lab.teacher.get(link).data == b"%PDF-1.7"
    assert visit(classroom.member()).get(link).status_code == 404
    with site.database.write() as db:
        member = db.get_one(Member, lab.member.id)
        exported = ZipFile(
            BytesIO(export_student(db, db.get_one(Course, member.cohort.course_id), None, [member]))
        )
    assert exported.read(f"attempts/{attempt.id}/attachments/{report.id}-report.pdf") == b"%PDF-1.7"


def test_a_small_zip_of_huge_programs_is_refused(new_lab, classroom):
    refused = send_zip(new_lab(), {f"{number}.py": "1\n" * 10**6 for number in range(10)})
    assert "more code than can be marked" in text_of(refused)
    assert classroom.rows(Attempt) == []


def test_huge_programs_that_are_stored_give_small_pages(new_lab, classroom):
    lab = new_lab(None)
    receipt = lab.send("x = 1").location
    [attempt] = classroom.rows(Attempt)
    for number, lines in enumerate([10**6, 5000, 5000, 5000]):
        classroom.add(File(attempt_id=attempt.id, name=f"{number}.py", source=b"1\n" * lines))
    staff = (f"marking/attempts/{attempt.id}", f"students/{lab.member.id}/work/{attempt.id}")
    for url in (receipt, *(f"{classroom.url}/{path}" for path in staff)):
        page = lab.teacher.get(url).text
        assert page.count("It is too long to show here.") == 3
        assert len(page) < 2**20


def test_a_marker_sees_a_notebooks_text_and_plots(new_lab, classroom):
    lab, plot = new_lab(None), {"data": {"image/png": "iVBORw0KGgo="}}
    cells = [
        {"cell_type": "markdown", "source": "Sales **rose** <script>"},
        {"cell_type": "code", "source": "plot()", "outputs": [plot, {"text": "<b>done"}]},
    ]
    saved = upload(json.dumps({"nbformat": 4, "cells": cells}), "lab.ipynb")
    lab.student.post(f"{lab.exercise_url}/attempts", data={"files": [saved]})
    [attempt] = classroom.rows(Attempt)
    page = lab.teacher.get(f"{classroom.url}/marking/attempts/{attempt.id}").text
    assert "Sales <strong>rose</strong> &lt;script&gt;" in page
    assert 'src="data:image/png;base64,iVBORw0KGgo="' in page
    assert "&lt;b&gt;done" in page
