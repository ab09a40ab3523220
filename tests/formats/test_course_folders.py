import gzip
import json
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lti_grader.assessment.folder import read_exam
from lti_grader.errors import UserError
from lti_grader.formats.course_folder import CourseContents, Student, read_course_folder, write_course_folder
from lti_grader.formats.course_plan import AssignmentPlan, CoursePlan
from lti_grader.formats.dates import parse_date
from lti_grader.formats.marks import MarkInterval
from lti_grader.formats.pseudonyms import pseudonymise
from lti_grader.formats.submissions import Submission
from lti_grader.services.imports.from_folder import incoming_course

LINE = '{"student": "007", "assignment": "lab1"%s}\n'


def folder_of(path, changed):
    for name, content in (
        {"grades.csv": "student,exam\n007,5\n", "submissions.jsonl": LINE % ""} | changed
    ).items():
        if content is not None:
            (path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_course_folder(path)


@given(
    source=st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\r\0\x1a\ufeff")),
    marks=st.lists(st.floats(0, 100), min_size=2, max_size=2).map(sorted),
    score=st.none() | st.floats(0, 1),
)
def test_what_is_written_is_read_back(tmp_path_factory, source, marks, score):
    at = datetime(2025, 2, 1, 9, 30, 0, 123456, UTC)
    written = CourseContents(
        [Student("007", "A", "=Peña, Inés"), Student("-1")],
        [Submission("007", "lab", "1", ("loops",), "a.py", source, at, at, score, 2, "g1")],
        {"Final": {"007": MarkInterval(*marks)}},
        CoursePlan(assignments=[AssignmentPlan(id="lab", extensions={"007": at})]),
    )
    write_course_folder(path := tmp_path_factory.mktemp("course"), written)
    read = read_course_folder(path).contents()
    read.submissions, read.runs = list(read.submissions), tuple(read.runs)
    assert read == written


def test_a_folder_reads_as_people_and_their_tools_save_it(tmp_path):
    folder = folder_of(
        tmp_path,
        {
            "grades.csv": "Año 2024\n\nStudent;Section;Exam\r\n7;A;7,5\r\n8;B;NP\r\n".encode("cp1252"),
            "submissions.jsonl": "\ufeff"
            + LINE % ', "exercise": 3.0, "submitted_at": "2025-02-01 10:00", "score": NaN'
            + "\n",
            "course.json": '{"time_zone": "Europe/Madrid"}',
            "exam_dates.csv": "section,exam,held_at\nA,exam,25/06/2025\n",
        },
    )
    assert folder.marks("exam") == {"7": MarkInterval(7.5, 7.5)}
    assert list(folder.submissions()) == [
        Submission("7", "lab1", "3", submitted_at=datetime(2025, 2, 1, 9, tzinfo=UTC))
    ]
    assert folder.plan.exam("Exam").sections["A"] == datetime(2025, 6, 24, 22, tzinfo=UTC)


@pytest.mark.parametrize(
    "grades",
    [
        "student,exam /25\n007,11\n008,14\n",
        "student,exam\nOut of,25\n007,11\n008,14\nMaximum,14\n",
        "student,exam,exam - Max Points\n007,11,25\n008,14,25\n",
        "student,exam\n007,11/25\n008,14/25\n",
    ],
)
def test_a_scale_that_the_grades_state_is_not_guessed(tmp_path, grades):
    folder = folder_of(tmp_path, {"grades.csv": grades})
    exam = read_exam(folder, *folder.columns)
    assert (exam.marks, exam.scale) == ({"007": (11, 11), "008": (14, 14)}, (0, 25))
    incoming = incoming_course(folder.contents())
    assert [each.maximum for each in incoming.plan.exams] == [25]
    assert not incoming.proposed_scales


def test_the_plans_scale_holds_whatever_an_exam_is_called(tmp_path):
    plan = '{"exams": [{"id": "exam /25", "maximum": 20}]}'
    folder = folder_of(tmp_path, {"grades.csv": "student,exam /25\n007,11\n", "course.json": plan})
    exam = read_exam(folder, "exam /25")
    assert (exam.marks, exam.scale) == ({"007": (11, 11)}, (0, 20))


def test_an_id_of_one_word_is_a_students_whatever_it_means(tmp_path):
    folder = folder_of(tmp_path, {"grades.csv": "student,exam\nmaximo,5\nrate,6\nabsent,\n"})
    assert [each.id for each in folder.roster] == ["maximo", "rate", "absent"]


def test_rows_of_statistics_are_not_on_the_roster(tmp_path):
    grades = "student,name,exam\nstudents-1,,5\nmode,Mo Dean,6\nClass mean,,5.5\nNumber who failed,,0\n"
    assert [each.id for each in folder_of(tmp_path, {"grades.csv": grades}).roster] == ["students-1", "mode"]


@pytest.mark.parametrize(
    ("changed", "cause"),
    [
        ({"grades.csv": None}, "has no grades.csv"),
        ({"grades.csv": "student,exam\n1,5\n1,6\n"}, "1 twice, on lines 2 and 3"),
        ({"grades.csv": "student,exam\n1,five\n"}, "grades.csv, line 2, column exam: “five”"),
        ({"submissions.jsonl": LINE % "" + "{"}, "submissions.jsonl, line 2: it is not one whole JSON"),
        ({"submissions.jsonl": '{"student": "1"}'}, "line 1: “student” and “assignment”"),
        ({"submissions.jsonl": LINE % ', "score": 85'}, "from 0 to 1"),
        ({"submissions.jsonl": LINE % ', "due_at": "01/02/2025"'}, "the day or the month"),
        ({"submissions.jsonl": gzip.compress((LINE % "").encode())[:-9]}, "cut short"),
        ({"course.json": '{"version": 3}'}, "later release"),
        ({"course.json": r'{"started": {"1": "May \ud800"}}'}, "broken"),
        ({"course.json": '{"assignments": [{"id": "a", "due": "2025-01-01"}]}'}, "assignments.0.due"),
    ],
)
def test_bad_input_names_the_file_the_place_and_the_cause(tmp_path, changed, cause):
    def read_all():
        folder = folder_of(tmp_path, changed)
        return folder.marks("exam"), list(folder.submissions())

    with pytest.raises(UserError, match=cause):
        read_all()


@pytest.mark.parametrize(
    "text",
    ["2025-03-14T15:00Z", "2025/3/14 15:00", "14/03/2025 3:00 PM", "3/14/25 15:00", "March 14th, 2025 15:00"],
)
def test_dates_with_one_meaning_are_read(text):
    assert parse_date(text) == datetime(2025, 3, 14, 15, tzinfo=UTC)


@pytest.mark.parametrize(
    ("written", "hour"),
    [("2025-03-14", 23), ("14.03.2025", 23), ("March 14th, 2025", 23), ("2025-03-14T00:00", 0)],
)
def test_a_deadline_with_no_time_is_the_end_of_its_day(written, hour, tmp_path):
    lab = {"id": "lab1", "opens_at": "2025-03-01", "due_at": written, "extensions": {"007": written}}
    folder = folder_of(
        tmp_path,
        {
            "submissions.jsonl": LINE % f', "due_at": "{written}"',
            "course.json": json.dumps({"assignments": [lab]}),
        },
    )
    (line,), (planned,) = folder.submissions(), folder.plan.assignments
    for deadline in (line.due_at, planned.due_at, planned.extensions["007"]):
        assert (deadline.day, deadline.hour) == (14, hour)
    assert planned.opens_at.hour == 0


def test_pseudonyms_leave_no_name_and_keep_each_students_own_record():
    source = "# Ines PEÑA, 2024001, ip@example.edu\nprint('Hola, Inés')\nlund = 1\n"
    hidden = pseudonymise(
        CourseContents(
            [
                Student("ip001", "A", "Inés Peña", "ip@example.edu", "2024001"),
                Student("bl002", "B", "Bo Lund"),
            ],
            [Submission("ip001", "lab", filename="InesPenaLab.py", source=source, group="Peña y Lund")],
            {"Final": {"ip001": 7.0}},
            CoursePlan(assignments=[AssignmentPlan(id="lab", excused=["ip001"])]),
        )
    )
    [line] = hidden.submissions
    assert line.source == "# xxxx xxxx, xxxxxxx, xx@xxxxxxx.xxx\nprint('Hola, xxxx')\nlund = 1\n"
    assert (line.filename, line.group) == ("xxxxxxxxxxx.py", "g1")
    assert Student(line.student, "A") in hidden.roster
    assert (hidden.marks["Final"], hidden.plan.assignments[0].excused) == (
        {line.student: 7.0},
        [line.student],
    )


def test_an_id_with_accents_as_macos_keeps_them_is_the_same_student(tmp_path):
    (tmp_path / "grades.csv").write_text("student,final\njosé,7\n", "utf-8")
    (tmp_path / "submissions.jsonl").write_text('{"student": "jose\\u0301", "assignment": "lab"}\n')
    assert [line.student for line in read_course_folder(tmp_path).submissions()] == ["josé"]


@pytest.mark.parametrize("end", ["\r", "\r\n"])
def test_any_line_ends_will_do(tmp_path, end):
    lines = (LINE % ', "source": "é"' + LINE % "").replace("\n", end)
    folder = folder_of(tmp_path, {"submissions.jsonl": lines, "grades.csv": f"student,exam{end}007,5{end}"})
    assert [each.source for each in folder.submissions()] == ["é", None]


@pytest.mark.parametrize(
    ("filename", "source", "masked"),
    [
        ("Main.java", "/** Max's\n * Lund */ int lund; // Max\n", "/** xxx's\n * xxxx */ int lund; // xxx\n"),
        ("a.c", '#define MAX 3 // Lund\nputs("Lund");', '#define MAX 3 // xxxx\nputs("xxxx");'),
        ("a.py", "n // max(1, 2)  # Max", "n // max(1, 2)  # xxx"),
    ],
)
def test_pseudonyms_mask_the_comments_of_each_language(filename, source, masked):
    work = [Submission("1", "lab", filename=filename, source=source)]
    [line] = pseudonymise(CourseContents([Student("1", name="Max Lund")], work)).submissions
    assert line.source == masked
