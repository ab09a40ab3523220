"""After an undo, the course is as if that import had never been made."""

import gzip
import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from sqlalchemy import select

from lti_grader.config import Settings
from lti_grader.db.base import now
from lti_grader.db.tables.assignments import Assignment, Exercise
from lti_grader.db.tables.attempts import Attempt
from lti_grader.db.tables.courses import Member
from lti_grader.db.tables.estimates import StoredAssessment, TrainedModel
from lti_grader.db.tables.exams import Exam, ExamAbsence, ExamMark
from lti_grader.db.tables.imports import Import, RememberedMatch
from lti_grader.formats.course_folder import CourseContents, Student
from lti_grader.formats.hand_ins import SourceFile
from lti_grader.formats.submissions import Submission
from lti_grader.jobs.runner import run_owed
from lti_grader.marking.criteria import Criteria
from lti_grader.services import changes
from lti_grader.services.assignments.handing_in import hand_in
from lti_grader.services.cohorts import people
from lti_grader.services.imports import drafts, undoing
from lti_grader.services.site import open_site
from tests.support.forms import form_in
from tests.support.site import on_each_database
from tests.support.uploads import zip_of

ANA = "Ana Ruiz_11_assignsubmission_file/a.py"


def marks(classroom):
    with classroom.site.database.read() as db:
        return dict(db.execute(select(Member.name, ExamMark.low).join(ExamMark)).all())


def sheet(marks):
    return "Name,Final\n" + "".join(f"{name},{mark}\n" for name, mark in marks.items())


def edit(classroom, row, **columns):
    with classroom.site.database.write() as db:
        stored = db.get_one(type(row), row.id)
        for name, value in columns.items():
            setattr(stored, name, value)


@on_each_database
def test_undoing_a_sheet_with_a_typo_leaves_all_of_its_correction(classroom, importer):
    right = {classroom.member(name=f"Student {letter * 3}").name: 5 for letter in "abcdefghijklmnopqrstuvw"}
    first = importer.marks(sheet(right | {"Student aaa": 0.5}))
    importer.marks(sheet(right))
    importer.undo(first)
    assert (marks(classroom), len(right)) == (right, 23)


def test_undoing_last_years_import_leaves_no_model_and_no_forecasts(site, classroom, importer):
    def forecasts():
        run_owed(site, changes.MEASURE, changes.TRAIN, changes.ASSESS_CLASS)
        return [row for row in classroom.rows(StoredAssessment) if row.grade is not None]

    classroom.configure(model_kind="index")
    lab = classroom.assignment("lab", due_at=now() - timedelta(days=1))
    for number in range(8):
        at = now() - timedelta(days=2)
        classroom.hand_in(classroom.member(), lab.exercises[0], known_score=number / 8, submitted_at=at)
    at = datetime(2024, 3, 1, tzinfo=UTC)
    work = [
        Submission(f"s{n}", "lab", "1", source="x = 1\n", submitted_at=at, due_at=at, score=n / 30)
        for n in range(30)
    ]
    final = {f"s{n}": n / 3 for n in range(30)}
    contents = CourseContents([Student(key) for key in final], work, {"Final": final})
    record = drafts.import_course(site, classroom.cohort.id, contents, "2024")
    assert forecasts()

    importer.undo(record)
    assert not classroom.rows(TrainedModel)
    assert (forecasts(), classroom.rows(TrainedModel)) == ([], [])


def test_a_wrong_match_is_asked_again_after_its_import_is_undone(classroom, importer):
    wrong = classroom.member(name="Cy Wu")
    classroom.member(name="Bo Lund")
    first = importer.marks(sheet({"Bo Lund Berg": 6}), who={"Bo Lund Berg": wrong.id})
    assert (
        "As you chose" in importer.upload("marks", {"m.csv": sheet({"Bo Lund Berg": 6})}).details().page.text
    )
    importer.undo(first)
    assert importer.marks(sheet({"Bo Lund Berg": 6})).counts["ambiguous"] == 1
    assert marks(classroom) == {}


def test_undoing_a_corrected_match_brings_back_the_one_before(classroom, importer):
    bo, cy = classroom.member(name="Bo Lund"), classroom.member(name="Cy Wu")
    importer.marks(sheet({"Robert": 6}), who={"Robert": bo.id})
    importer.undo(importer.marks(sheet({"Robert": 7}), who={"Robert": cy.id}))
    importer.marks(sheet({"Robert": 8}))
    assert marks(classroom) == {"Bo Lund": 8}


def test_undo_follows_a_new_student_who_was_linked_to_an_lms_user(site, classroom, importer):
    enrolled = classroom.member(name="Roberto Sanz")
    record = importer.marks(sheet({"Bobby": 6}), who={"Bobby": "new"})
    with site.database.write() as db:
        imported = db.scalar(select(Member).filter_by(name="Bobby"))
        people.link(db, imported, db.get(Member, enrolled.id), db.get(Member, classroom.teacher.id))
    assert marks(classroom) == {"Roberto Sanz": 6}
    importer.undo(record)
    assert (marks(classroom), classroom.rows(Exam)) == ({}, [])
    assert classroom.rows(Member, id=enrolled.id)


@pytest.mark.parametrize(("own", "linked"), [(None, "B"), ("A", "A")])
def test_undo_takes_back_a_section_that_came_through_a_link(site, classroom, importer, own, linked):
    enrolled = classroom.member(name="Roberto Sanz", section=own)
    record = importer.marks("Name,Section,Final\nBobby,B,6\n", who={"Bobby": "new"})
    with site.database.write() as db:
        imported = db.scalar(select(Member).filter_by(name="Bobby"))
        people.link(db, imported, db.get(Member, enrolled.id), db.get(Member, classroom.teacher.id))
    assert classroom.rows(Member, id=enrolled.id)[0].section == linked
    importer.undo(record)
    [after] = classroom.rows(Member, id=enrolled.id)
    assert (after.name, after.section) == ("Roberto Sanz", own)


def test_a_stated_absence_is_stored_and_undone_but_a_dash_is_none(classroom, importer):
    absent, _ = classroom.member(name="Bo Lund"), classroom.member(name="Cy Wu")
    classroom.member(name="Ana Ruiz")
    importer.marks(sheet({"Ana Ruiz": 5}))
    record = importer.marks(sheet({"Bo Lund": "NP", "Cy Wu": "-", "Ana Ruiz": 5}))
    assert [row.member_id for row in classroom.rows(ExamAbsence)] == [absent.id]
    importer.undo(record)
    assert not classroom.rows(ExamAbsence)


def test_a_teachers_edit_outlasts_every_undo(classroom, importer, visit):
    classroom.member(name="Bo Lund")
    first, second = (importer.marks(sheet({"Bo Lund": 6}), day=day) for day in ("2025-06-01", "2025-06-02"))
    page = f"{classroom.url}/exams/{classroom.rows(Exam)[0].id}"
    form_in(visit(classroom.teacher), page, "Save").send(day="2025-06-03")
    third = importer.marks(sheet({"Bo Lund": 6}), day="2025-06-04")
    importer.undo(second).undo(third)
    assert classroom.rows(Exam)[0].held_at.day == 3
    importer.undo(first)
    assert not classroom.rows(Exam)


def test_an_archives_date_does_not_move_a_marked_lab_that_came_by_import(classroom, importer):
    classroom.member(name="Ana Ruiz")
    importer.upload("archives", {"Lab.zip": zip_of({ANA: "a = 1\n"})})
    first = importer.details({"assignments-0-day": "2025-03-01"}).confirm()
    edit(classroom, classroom.rows(Exercise)[0], criteria=Criteria().model_dump(mode="json"))
    [lab] = classroom.rows(Assignment)

    importer.upload("archives", {"Lab.zip": zip_of({ANA: "a = 2\n"})})
    assert "keep the deadline" in importer.details({"assignments-0-day": "2025-09-09"}).page.text
    second = importer.confirm()
    assert classroom.rows(Assignment)[0].due_at == lab.due_at
    importer.undo(first).undo(second)
    assert (classroom.rows(Assignment)[0].due_at, classroom.rows(Attempt)) == (lab.due_at, [])


def test_a_students_own_upload_outlasts_an_import_of_the_same_file(site, classroom, importer):
    ana, exercise = classroom.member(name="Ana Ruiz"), classroom.assignment("lab").exercises[0]
    record = importer.archives({"lab.zip": zip_of({ANA: "a = 1\n"})})
    with site.database.write() as db:
        files = [SourceFile("a.py", b"a = 1\n", "a = 1\n")]
        hand_in(db, db.get(Exercise, exercise.id), db.get(Member, ana.id), files, now())
    importer.undo(record)
    assert [attempt.uploaded_by_id for attempt in classroom.rows(Attempt)] == [ana.id]


def test_an_exam_is_dated_by_most_of_its_marks(classroom, importer):
    names = [classroom.member(name=f"Student {letter * 3}").name for letter in "abcde"]

    def marked_at():
        return classroom.rows(Exam)[0].marked_at

    early = importer.marks(sheet({names[0]: 1}))
    main = importer.marks(sheet(dict.fromkeys(names[1:4], 5)))
    dated = marked_at()
    correction = importer.marks(sheet(dict.fromkeys(names, 6)))
    assert early.finished_at < marked_at() == dated <= main.finished_at
    importer.undo(main)
    assert main.finished_at < marked_at() <= correction.finished_at


def test_imports_that_the_first_release_stored_can_be_undone(tmp_path):
    release = Path(__file__).parents[2] / "stored" / "0.1.0"
    (database := tmp_path / "old.sqlite").write_bytes(
        gzip.decompress((release / "database.sqlite.gz").read_bytes())
    )
    with closing(sqlite3.connect(database)) as old:
        # A second import that corrected a mark and set a section, as that release logged it.
        old.executescript(
            """INSERT INTO imports SELECT 2, cohort_id, kind, state, title, NULL, NULL, counts, created_at,
                '2099-01-01 00:00:00.000000' FROM imports;
            INSERT INTO import_changes VALUES
                (100, 2, 3, 'exam_marks', '{"exam_id": 1, "member_id": 3}',
                    '{"low": 0.5, "high": 0.5}', '{"low": 5, "high": 5}'),
                (101, 2, 3, 'members', '{"column": "section", "id": 3}',
                    '{"section": "A"}', '{"section": "B"}');
            INSERT INTO remembered_matches VALUES (1, 1, 'a row', 3);
            UPDATE exam_marks SET low = 5, high = 5 WHERE member_id = 3;
            UPDATE members SET section = 'B' WHERE id = 3;"""
        )
    secret = json.loads((release / "expected.json").read_text())["secret"]
    site = open_site(Settings(data=tmp_path / "data", database_url=f"sqlite:///{database}", secret=secret))
    with site.database.write() as db:
        first, uploads = db.get(Import, 1), db.scalars(select(Attempt.id)).all()
        assert db.scalar(select(Exam.marked_at)) == first.finished_at
        undoing.undo(db, db.get(Import, 2), None)
        assert (db.get(ExamMark, (1, 3)).low, db.get(Member, 3).section) == (0.5, "A")
        undoing.undo(db, first, None)
        assert [db.scalar(select(table)) for table in (ExamMark, Exam, RememberedMatch)] == [None] * 3
        assert db.scalars(select(Attempt.id)).all() == uploads
    site.database.engine.dispose()


def test_a_sheet_of_sections_does_not_keep_a_student_whom_an_undone_import_added(classroom, importer):
    record = importer.marks(sheet({"Bobby Sanz": 6}), who={"Bobby Sanz": "new"})
    assert importer.upload("sections", {"s.csv": "Name,Section\nBobby Sanz,B\n"}).confirm().counts["matched"]
    importer.undo(record)
    assert [member.key for member in classroom.rows(Member)] == ["teacher"]


def test_the_number_by_which_the_trail_names_an_import_is_in_the_list_of_imports(classroom, importer):
    record = importer.marks(sheet({"Bo Lund": 7}), "2024")
    assert f"import {record.id}" in importer.client.get(f"{classroom.url}/privacy/audit").text
    assert f"<td>{record.id}</td>" in importer.client.get(f"{classroom.url}/imports").text
