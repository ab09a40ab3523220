import io
from datetime import UTC, datetime

import pytest
from sqlalchemy import select

from lti_grader.assessment.attempts import CourseTable
from lti_grader.db.tables.assignments import Assignment, Exercise
from lti_grader.db.tables.attempts import Attachment, Attempt, Credit, File, Review
from lti_grader.db.tables.courses import Cohort, Member
from lti_grader.db.tables.exams import ExamMark
from lti_grader.formats.course_folder import read_course_zip, write_course_zip
from lti_grader.formats.pseudonyms import pseudonymise
from lti_grader.services.forecasting.background import training
from lti_grader.services.imports.exporting import course_contents
from tests.support.classroom import Classroom
from tests.support.marking import text_of
from tests.support.site import on_each_database
from tests.support.uploads import Importer, zip_of

ANA = "Ana Ibáñez_11_assignsubmission_file/"
BO = "Bo OHara_12_assignsubmission_file/"


def work(classroom):
    query = (
        select(Member.name, Assignment.title, File.name)
        .select_from(File)
        .join(Attempt)
        .join(Credit)
        .join(Member)
    )
    query = query.join(Exercise, Exercise.id == Attempt.exercise_id).join(
        Assignment, Assignment.id == Exercise.assignment_id
    )
    with classroom.site.database.read() as db:
        return sorted(map(tuple, db.execute(query)))


@on_each_database
def test_last_years_archives_and_gradebook_meet_in_the_same_students(classroom, importer):
    archives = {
        "CS1-Lab 1-41.zip": zip_of({f"{ANA}a.py": "a = 1\n", f"{BO}b.py": "b = 1\n"}),
        "CS1-Lab 2-42.zip": zip_of(
            {"Ana Ibáñez_77_assignsubmission_file_c.py": "c = 1\n", f"{BO}shot.png": b"\x89PNG"}
        ),
    }
    files = importer.archives(archives, "2024")
    assert work(classroom) == [
        ("Ana Ibáñez", "Lab 1", "a.py"),
        ("Ana Ibáñez", "Lab 2", "c.py"),
        ("Bo OHara", "Lab 1", "b.py"),
    ]
    assert "A picture of a program" in importer.page.text

    marks = importer.marks(
        "Surname,First name,Email,Final\nIbanez,Ana,ana@example.edu,7\nO'Hara,Bo,,4\n", "2024"
    )
    assert (marks.counts["matched"], len(classroom.rows(ExamMark))) == (2, 2)
    assert classroom.rows(Member, name="Ana Ibáñez")[0].email == "ana@example.edu"
    again = importer.archives(archives, "2024")
    assert again.counts["changes"] == 0

    importer.undo(again)
    assert len(work(classroom)) == 3
    importer.undo(files)
    assert (work(classroom), classroom.rows(Assignment), len(classroom.rows(ExamMark))) == ([], [], 2)
    importer.undo(marks)
    assert [member.key for member in classroom.rows(Member)] == ["teacher"]


def test_moodles_other_layout_is_a_duplicate_but_a_changed_file_is_a_new_attempt(classroom, importer):
    classroom.member(name="Ana Ibáñez")
    importer.archives({"Lab.zip": zip_of({f"{ANA}pkg/a.py": "a = 1\n"})})
    importer.archives({"Lab.zip": zip_of({f"{ANA[:-1]}_a.py": "a = 1\r\n"})})
    assert len(classroom.rows(Attempt)) == 1
    importer.archives({"Lab.zip": zip_of({f"{ANA}a.py": "a = 2\n"})})
    assert len(classroom.rows(Attempt)) == 2


def test_moodles_times_are_read_in_the_courses_zone(classroom, importer):
    classroom.configure(time_zone="Europe/Madrid")
    times = {f"{ANA}a.py": (2025, 2, 1, 10, 0, 0), f"{BO}b.py": (2025, 2, 3, 23, 30, 0)}
    importer.archives({"Lab.zip": zip_of(dict.fromkeys(times, "x = 1\n"), times)}, "2024")
    assert min(each.submitted_at for each in classroom.rows(Attempt)) == datetime(2025, 2, 1, 9, tzinfo=UTC)


def test_canvas_work_is_undated_and_meets_its_gradebook_by_user_id(classroom, importer):
    archive = zip_of({"ibanezana_LATE_501_9001_lab.py": "a = 1\n", "oharabo_502_9002_lab-1.py": "b = 1\n"})
    importer.upload("archives", {"submissions.zip": archive}, "2024")
    importer.details({"assignments-0-title": "Loops", "assignments-0-day": "2025-02-03"}).confirm()
    export = 'Student,ID,SIS Login ID,Section,Final (7)\n Points Possible,,,,50\n"Ibáñez, Ana",501,ai,A,40\n'
    assert importer.marks(export, "2024").counts["matched"] == 1
    assert work(classroom)[0] == ("Ibáñez, Ana", "Loops", "lab.py")
    assert {each.submitted_at for each in classroom.rows(Attempt)} == {None}
    assert classroom.rows(Assignment)[0].due_at == datetime(2025, 2, 3, 23, 59, tzinfo=UTC)


def test_a_file_that_was_numbered_as_a_copy_is_the_same_exercise(classroom, importer):
    names = ["ex1.py", "Ex1.py", "ex1-1.py", "ex1 (2).py", "part-1.py"]
    files = {f"s{'x' * user}_{user}_9{user}_{name}": "" for user, name in enumerate(names)}
    archive = zip_of(files | {"sxxxx_4_95_part-2.py": ""})
    importer.upload("archives", {"submissions.zip": archive}, "2024")
    importer.details({"exercise_per_file": "y"}).confirm()
    assert [each.key for each in classroom.rows(Exercise)] == ["ex1", "part-1", "part-2"]


def test_undated_work_with_no_deadline_is_evidence_for_last_years_exam(site, classroom, importer):
    files = {f"s{n}_{500 + n}_9{n}_a.py": "print(input())\n" * (1 + n) for n in range(20)}
    importer.archives({"submissions.zip": zip_of(files)}, "2024")
    rows = "".join(f"s{n},{500 + n},login{n},{n}\n" for n in range(20))
    importer.marks(f"Student,ID,SIS Login ID,Final (7)\n{rows}", "2024", day="2025-06-20", maximum="20")
    plan = training.plan_for(site, classroom.course.id)
    records = training.records_of(site, plan, plan.cohorts[0], lambda done, total: None)
    table = CourseTable(records.course)
    assert len(table.before(table.cut(float("inf"), records.course.exams))) == 20


def test_namesakes_in_one_archive_are_in_doubt_in_all(classroom, importer):
    twice = {f"Bo Lund_{number}_assignsubmission_file/a.py": f"a = {number}\n" for number in (1, 2)}
    once = {"Bo Lund_9_assignsubmission_file/a.py": "a = 3\n"}
    record = importer.archives({"One.zip": zip_of(twice), "Two.zip": zip_of(once)}, "2024")
    assert (record.counts["ambiguous"], work(classroom)) == (3, [])


def test_a_groups_work_credits_each_partner(classroom, importer):
    partners = [classroom.member().id for _ in range(2)]
    archive = zip_of({"Team Red_3_assignsubmission_file/a.py": "a = 1\n"})
    importer.archives({"Lab.zip": archive}, who={"Team Red": partners})
    assert len(classroom.rows(Attempt)) == 1
    assert sorted(credit.member_id for credit in classroom.rows(Credit)) == partners


def test_each_file_name_can_be_an_exercise(classroom, importer):
    archive = zip_of({"ana/Ex1.PY": "a = 1\n", "ana/ex2.py.txt": "a = 2\n", "bo/ex1.py": "b = 1\n"})
    importer.upload("archives", {"Sheet.zip": archive}, "2024").details({"exercise_per_file": "y"}).confirm()
    assert [exercise.key for exercise in classroom.rows(Exercise)] == ["ex1", "ex2"]
    assert len(classroom.rows(Attempt)) == 3


def test_an_assignment_written_here_keeps_its_dates_and_survives_an_undo(classroom, importer):
    due_at = datetime(2025, 3, 1, tzinfo=UTC)
    classroom.assignment("lab", title="Lab", due_at=due_at)
    classroom.member(name="Ana Ibáñez")
    classroom.member(name="Bo O'Hara")
    importer.upload("archives", {"lab.zip": zip_of({f"{ANA}a.py": "a = 1\n", f"{BO}b.py": "b = 1\n"})})
    record = importer.details({"assignments-0-day": "2025-09-09"}).confirm()
    classroom.add(Review(attempt_id=classroom.rows(Attempt)[0].id, comment="Marked by hand"))
    importer.undo(record)
    assert [assignment.due_at for assignment in classroom.rows(Assignment)] == [due_at]
    assert work(classroom) == [("Ana Ibáñez", "Lab", "a.py")]


def test_a_projects_data_files_go_with_it_through_an_import_and_an_export(site, classroom, importer, visit):
    def attached():
        with site.database.read() as db:
            return list(map(tuple, db.execute(select(Attachment.name, Attachment.content))))

    project = {"main.py": "import tools\n", "tools.py": "", "data.bin": b"\0\xff", "report.pdf": b"%PDF-"}
    packed = zip_of({ANA + name: data for name, data in project.items()})
    importer.archives({"CS1-Lab 1-41.zip": packed}, "2024")
    assert attached() == [("data.bin", b"\0\xff")]

    copy = Classroom(site)
    [term] = classroom.rows(Cohort, name="2024")
    with site.database.read() as db:
        write_course_zip(file := io.BytesIO(), course_contents(db, db.get_one(Cohort, term.id)))
    exported = file.getvalue()
    Importer(copy, visit(copy.teacher)).upload("course", {"course.zip": exported}).confirm()
    assert attached() == [("data.bin", b"\0\xff")] * 2
    masked = pseudonymise(read_course_zip("course.zip", exported).contents())
    assert [line.attachments for line in masked.submissions] == [(), ()]


def test_an_ides_project_is_imported_without_a_word_about_its_build_output(classroom, importer):
    project = zip_of({"Lab/src/Sum.java": "class Sum {}", "Lab/bin/Sum.class": b"\xca\xfe"})
    files = {f"{ANA}lab.zip": project, f"{BO}a.c": "int a;", f"{BO}a.o": "x"}
    importer.archives({"Lab.zip": zip_of(files)}, "2024")
    assert [name for *_, name in work(classroom)] == ["Lab/src/Sum.java", "a.c"]
    assert "Sum.class" not in importer.page.text


def test_the_same_code_with_a_new_data_file_is_a_new_attempt_until_it_is_undone(classroom, importer):
    def archive(**data):
        files = {"a.py": "print(open('data').read())\n", **data}
        return importer.archives(
            {"CS1-Lab-41.zip": zip_of({ANA + name: files[name] for name in files})}, "2024"
        )

    def stored():
        with classroom.site.database.read() as db:
            attempts = db.scalars(select(Attempt).order_by(Attempt.id))
            return [[each.content for each in attempt.attachments] for attempt in attempts]

    archive()
    added = archive(data="1")
    assert stored() == [[], [b"1"]]
    archive(data="2")
    assert [archive(**data).counts["changes"] for data in ({}, {"data": "2"})] == [0, 0]
    importer.undo(added)
    assert stored() == [[], [b"2"]]


@pytest.mark.parametrize(
    ("stamp", "cause"),
    [("03-02-2025 2105", "could start with the day or the month"), ("3 helmikuuta 2025 2105", "language")],
)
def test_the_preview_says_why_a_time_in_a_name_cannot_be_read(classroom, importer, stamp, cause):
    archive = zip_of({f"31-55 - Ana Ruiz - {stamp}/a.py": "a = 1\n"})
    page = text_of(importer.upload("archives", {"Lab.zip": archive}, "2024").details().page)
    assert all(text in page for text in (stamp, cause, "are not late: 1"))
    importer.confirm()
    assert work(classroom) == [("Ana Ruiz", "Lab", "a.py")]
    assert classroom.rows(Attempt)[0].submitted_at is None
