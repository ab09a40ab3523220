"""Nothing that decides a mark is guessed in silence, on the page or on the command line."""

import json
from datetime import UTC, datetime

import pytest
from click.testing import CliRunner
from sqlalchemy import select

from lti_grader.cli import cli
from lti_grader.db.tables.assignments import SectionDates
from lti_grader.db.tables.attempts import Attempt, Result
from lti_grader.db.tables.courses import Member
from lti_grader.db.tables.exams import Exam, ExamMark
from lti_grader.marking.cases import Case
from lti_grader.marking.criteria import Criteria
from tests.support.uploads import zip_of


@pytest.fixture
def bo(classroom):
    classroom.member("ana", name="Ana Ruiz")
    return classroom.member("bo", name="Bo Lund")


@pytest.fixture
def run(site, classroom, tmp_path):
    def import_marks(sheet, *options, **terminal):
        (file := tmp_path / "marks.csv").write_text(sheet)
        words = ["import", "marks", str(file), "--column", "Final", "--course", str(classroom.course.id)]
        return CliRunner().invoke(cli, [*words, *options], env=site.settings.environment(), **terminal)

    return import_marks


def marks(classroom):
    with classroom.site.database.read() as db:
        return dict(db.execute(select(Member.name, ExamMark.low).join(ExamMark)).all())


def folder(*lines, grades="student,Final\nbo,7\n"):
    return {"c.zip": zip_of({"grades.csv": grades, "submissions.jsonl": "\n".join(map(json.dumps, lines))})}


@pytest.mark.parametrize("own_mark", ["4", "9", "NP"])
def test_a_misspelt_row_cannot_go_to_a_student_with_a_row_of_their_own(classroom, bo, importer, own_mark):
    record = importer.marks(f"Name,Final\nBo Lund,{own_mark}\nAnna Ruis,9\n", who={"Anna Ruis": bo.id})
    assert (record.state, marks(classroom)) == ("draft", {})
    assert "The rows “Bo Lund” and “Anna Ruis” would both go to Bo Lund" in importer.page.text
    importer.confirm({"Bo Lund": "omit"})
    assert marks(classroom) == {"Bo Lund": 9}
    importer.marks("Name,Final\nBo Lund,2\n")
    assert marks(classroom) == {"Bo Lund": 2}


def test_an_earlier_choice_is_asked_again_when_the_student_has_their_own_row(classroom, bo, importer):
    importer.marks("Name,Final\nRobert,6\n", who={"Robert": bo.id})
    assert importer.marks("Name,Final\nRobert,1\nBo Lund,7\n").counts["ambiguous"] == 1
    assert marks(classroom) == {"Bo Lund": 7}


def test_two_archives_may_spell_one_student_differently(classroom, bo, importer):
    spellings = {"One.zip": "Bo Lund", "Two.zip": "Robert"}
    files = {
        file: zip_of({f"{name}_1_assignsubmission_file/a.py": "a = 1\n"}) for file, name in spellings.items()
    }
    assert importer.archives(files, who={"Robert": bo.id}).counts["attempts"] == 2


def test_the_menu_of_an_unmatched_row_says_what_happens_and_who_is_taken(bo, importer):
    page = importer.upload("marks", {"m.csv": "Name,Final\nBo Lund,4\nSomeone Else,9\n"}).details().page.text
    assert ">Left out</option>" in page
    free, taken = page.partition("Students with no row in this file")[2].split("Students who have a row")
    assert "Ana Ruiz" in free
    assert "Bo Lund (has the row “Bo Lund”)" in taken


def test_a_new_person_with_no_id_and_no_work_must_be_confirmed(classroom, importer, run):
    sheet = "Name,Email,Final\nAna Ruiz,ana@example.edu,7\nBo Lund,bo@example.edu,3\nThe rest of them,,2\n"
    importer.upload("marks", {"m.csv": sheet}, "2024").details()
    assert "Are these students?" in importer.page.text
    record = importer.confirm()
    assert marks(classroom) == {"Ana Ruiz": 7, "Bo Lund": 3}
    assert "was not confirmed as a student" in importer.page.text
    importer.undo(record)

    past = ("--past-term", "2024", "--out-of", "10")
    assert "unconfirmed: 1" in run(sheet, *past, "--add-unmatched", "--yes").output
    assert "The rest of them" not in marks(classroom)
    run(sheet, *past, input="y\ny\n")
    assert "The rest of them" in marks(classroom)


def test_the_page_asks_for_a_scale_that_the_file_does_not_state(classroom, bo, importer):
    importer.upload("marks", {"m.csv": "Name,Final\nBo Lund,11\n"})
    assert "Is it 20?" in importer.page.text
    assert importer.details({"exams-0-maximum": ""}).page.status_code == 400
    importer.details({"exams-0-maximum": "25"}).confirm()
    assert classroom.rows(Exam)[0].maximum == 25


def test_the_command_asks_for_a_scale_that_the_file_does_not_state(classroom, bo, run):
    sheet = "Name,Final\nBo Lund,11\n"
    refused = run(sheet, "--yes")
    assert (refused.exit_code, classroom.rows(Exam)) == (1, [])
    assert "--out-of" in refused.output
    assert run(sheet, input="25\ny\n").exit_code == 0
    assert run("Name,Final\nBo Lund,12\n", "--yes").exit_code == 0
    assert (classroom.rows(Exam)[0].maximum, marks(classroom)) == (25, {"Bo Lund": 12})


def test_a_folder_that_states_no_scale_is_asked_about(classroom, bo, importer):
    assert importer.upload("course", folder()).confirm().state == "draft"
    assert "does not say what “Final” is marked out of" in importer.page.text
    assert importer.confirm(**{"scale-Final": "5"}).state == "draft"
    assert 'name="scale-Final"' in importer.page.text
    importer.confirm(**{"scale-Final": "8"})
    assert classroom.rows(Exam)[0].maximum == 8


def test_a_mark_above_the_top_is_asked_about(classroom, bo, importer, run):
    sheet = "Name,Final\nBo Lund,11\nAna Ruiz,4\n"
    assert run(sheet, "--out-of", "10", "--yes").exit_code == 1
    assert importer.marks(sheet, maximum="10").state == "draft"
    assert "11 is outside the scale" in importer.page.text
    importer.confirm(above_top="skip")
    assert marks(classroom) == {"Ana Ruiz": 4}
    run(sheet, "--above-top", "full", "--yes")
    assert marks(classroom) == {"Ana Ruiz": 4, "Bo Lund": 10}


def test_marks_on_a_stated_scale_are_converted_to_the_exams(classroom, bo, run):
    classroom.exam("Final", {}, maximum=20)
    assert (
        "out of 25, and are converted" in run("Name,Final\nPoints Possible,25\nBo Lund,11\n", "--yes").output
    )
    assert marks(classroom) == {"Bo Lund": 8.8}


def test_a_new_scale_cannot_strand_marks_on_the_old_one(classroom, bo, importer):
    importer.marks("Name,Final\nBo Lund,8\nAna Ruiz,4\n", maximum="10")
    assert importer.marks("Name,Final\nBo Lund,16\n", maximum="20").state == "draft"
    assert importer.marks("Name,Final\nBo Lund,16\nAna Ruiz,8\n", maximum="20").state == "done"


def test_a_folders_bad_date_is_named_in_the_preview(bo, importer):
    line = {"student": "bo", "assignment": "lab", "source": "a = 1\n"}
    page = importer.upload("course", folder(line, line | {"submitted_at": "2025-13-45"})).page.text
    assert "line 2" in page
    assert "2025-13-45" in page
    assert "/confirm" not in page


def test_undated_attempts_keep_their_order_even_when_one_goes_back(classroom, bo, importer):
    lines = [{"student": "bo", "assignment": "lab", "source": "x\n", "score": score} for score in (0, 1, 0)]
    for _ in range(2):
        importer.upload("course", folder(*lines, grades="student\nbo\n")).confirm()
    assert [attempt.known_score for attempt in classroom.rows(Attempt)] == [0, 1, 0]


def test_a_corrected_sheet_says_whose_marks_change(classroom, bo, run):
    run("Name,Final\nBo Lund,8\nAna Ruiz,4\n", "--out-of", "10", "--yes")
    output = run("Name,Final\nBo Lund,9\nAna Ruiz,4\n", "--dry-run").output
    assert "Final: Bo Lund goes from 8 to 9" in output
    assert "Ana Ruiz" not in output


def test_an_import_that_would_change_posted_marks_says_who_changes(classroom, bo, importer):
    due_at, later = datetime(2025, 3, 1, tzinfo=UTC), datetime(2025, 3, 9, tzinfo=UTC)
    criteria = Criteria(cases=[Case(name="one", expected="1")]).model_dump(mode="json")
    lab = classroom.assignment(
        "lab", exercises=[{"criteria": criteria}], due_at=due_at, policy={"penalty_per_day": 10}
    )
    classroom.add(SectionDates(assignment_id=lab.id, section="B", due_at=later))
    attempt = classroom.hand_in(bo, lab.exercises[0], submitted_at=datetime(2025, 3, 2, tzinfo=UTC))
    classroom.add(Result(attempt_id=attempt.id, score=1, test_score=1))

    def changing():
        return importer.page.text.partition("Marks in the gradebook that may change")[2].partition(
            "</table>"
        )[0]

    importer.upload("sections", {"s.csv": "Name,Section\nBo Lund,B\nAna Ruiz,B\n"})
    assert all(text in changing() for text in ("Bo Lund", ">90<", ">100<"))
    assert "Ana Ruiz" not in changing()
    record = importer.confirm()
    assert "Bo Lund" in importer.undo(record).page.text

    importer.upload(
        "archives", {"lab.zip": zip_of({"Ana Ruiz_1_assignsubmission_file/a.py": "print(1)\n"})}
    ).details()
    assert "Ana Ruiz" in changing()
    assert "Bo Lund" not in changing()
