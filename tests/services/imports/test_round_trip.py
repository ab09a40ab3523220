from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import select

from lti_grader.assessment.folder import load_course
from lti_grader.db.tables.assignments import Accommodation, SectionDates
from lti_grader.db.tables.attempts import Credit, File, Mark, Result
from lti_grader.db.tables.courses import Cohort, Course, Member
from lti_grader.db.tables.estimates import StoredAssessment
from lti_grader.db.tables.exams import Exam, ExamAbsence
from lti_grader.db.tables.imports import Import
from lti_grader.db.tables.workspace import Run
from lti_grader.formats.course_folder import CourseContents, Student, read_course_folder, write_course_folder
from lti_grader.formats.course_plan import AssignmentPlan, CoursePlan
from lti_grader.formats.pseudonyms import pseudonymise
from lti_grader.formats.submissions import Submission
from lti_grader.jobs.runner import run_owed
from lti_grader.languages import all_languages
from lti_grader.metrics import measure_many
from lti_grader.services import changes
from lti_grader.services.forecasting.cohort_records import CohortRecords
from lti_grader.services.imports.drafts import import_course
from lti_grader.services.imports.exporting import course_contents
from lti_grader.services.imports.undoing import undo
from tests.support.classroom import Classroom
from tests.support.term import Term
from tests.support.uploads import Importer

DAY = [datetime(2025, 2, 1, 9, 0, 0, 5, UTC) + timedelta(days=number) for number in range(9)]


def evidence(classroom):
    """All that a model is trained on and assesses from."""
    run_owed(classroom.site, "measure")
    with classroom.site.database.read() as db:
        course = CohortRecords(db, db.get_one(Cohort, classroom.cohort.id)).course
    work = [each._replace(code=each.code and each.code.to_bytes()) for each in course.work]
    return replace(course, cohort=None, work=sorted(work, key=repr))


def estimates(classroom):
    run_owed(classroom.site, changes.MEASURE, changes.TRAIN, changes.ASSESS_CLASS)
    keys = {member.id: member.key for member in classroom.rows(Member, cohort_id=classroom.cohort.id)}
    return {
        (keys[row.member_id], row.purpose, figure): getattr(row, figure)
        for row in classroom.rows(StoredAssessment)
        for figure in ("grade", "low", "high", "fail_chance", "progress")
        if row.member_id in keys
    }


@pytest.mark.slow
def test_an_exported_course_trains_to_the_same_grades(site, classroom, visit):
    term = Term(classroom)
    term.exam()
    classroom.configure(target={"final": 1})
    with site.database.write() as db:
        db.get_one(Member, term.students[3].id).left_at = term.day(80)
        changes.marks_changed(db, db.get_one(Cohort, classroom.cohort.id))
    original = estimates(classroom)
    assert len({value for (_, _, figure), value in original.items() if figure == "grade"}) > 5

    copy = Classroom(site)
    with visit(classroom.teacher).post(f"{classroom.url}/imports/export") as download:
        Importer(copy, visit(copy.teacher)).upload("course", {"course.zip": download.data}).confirm()
    assert estimates(copy) == pytest.approx(original)


@pytest.mark.slow
def test_work_after_an_undated_exams_marks_stays_after_them(site, classroom, visit):
    term = Term(classroom, size=20)
    roster = [Student(student.key) for student in term.students]
    final = {student.key: mark for student, mark in term.marks.items()}
    import_course(site, classroom.cohort.id, CourseContents(roster, [], {"final": final}))
    classroom.configure(model_kind="index")
    for exercise in term.exercises:
        classroom.hand_in(term.students[0], exercise, known_score=1)
    original = estimates(classroom)

    copy = Classroom(site)
    with visit(classroom.teacher).post(f"{classroom.url}/imports/export") as download:
        Importer(copy, visit(copy.teacher)).upload("course", {"course.zip": download.data}).confirm()
    assert estimates(copy) == pytest.approx(original)


def test_an_exported_course_imports_to_the_same_evidence_and_settings(site, classroom, visit):
    ana, bo = classroom.member("007", section="A"), classroom.member("bo", section="B", joined_at=DAY[1])
    idle = classroom.member("idle")
    exercises = [{"starter": "n = int(input())\n", "concepts": ["lists"]}, {}]
    lab = classroom.assignment("lab", exercises=exercises, opens_at=DAY[0], due_at=DAY[3])
    classroom.assignment("later", due_at=DAY[8], position=1)
    classroom.add(SectionDates(assignment_id=lab.id, section="B", due_at=DAY[4]))
    classroom.add(Accommodation(assignment_id=lab.id, member_id=ana.id, due_at=DAY[5]))
    classroom.add(Accommodation(assignment_id=lab.id, member_id=idle.id, excused=True))
    first, second = lab.exercises
    classroom.hand_in(ana, first, "print(\n", submitted_at=DAY[1], known_score=0)
    classroom.hand_in(
        ana, first, "n = int(input())\nprint(n)\n", submitted_at=DAY[2], known_score=1 / 3, known_tries=4
    )
    classroom.hand_in(bo, first, submitted_at=None)
    together = classroom.hand_in(bo, second, submitted_at=DAY[2])
    classroom.add(Credit(attempt_id=together.id, member_id=ana.id))
    classroom.exam("Final", {ana: 7.25, bo: 0}, held_at=DAY[6], held_at_by_section={"B": DAY[7].isoformat()})
    classroom.configure(
        target={"Final": 1}, pass_share=0.4, time_zone="Europe/Madrid", automatic_release=True
    )

    teacher = visit(classroom.teacher)
    with teacher.post(f"{classroom.url}/imports/export") as download:
        files = {"course.zip": download.data}
    copy = Classroom(site)
    importer = Importer(copy, visit(copy.teacher))
    record = importer.upload("course", files).confirm()

    assert evidence(copy) == evidence(classroom)
    [original], [copied] = (each.rows(Course, id=each.course.id) for each in (classroom, copy))
    assert copied.settings == original.settings.model_copy(update={"automatic_release": False})
    assert Importer(classroom, teacher).upload("course", files).confirm().counts["changes"] == 0
    importer.undo(record)
    assert copy.rows(Course, id=copy.course.id)[0].settings == copy.course.settings
    assert not evidence(copy).students


@pytest.mark.parametrize("pseudonymous", [False, True])
def test_an_absence_stays_apart_from_a_mark_that_is_not_entered(site, classroom, pseudonymous):
    sat, away, _ = (classroom.member(f"real-{name}", section=name) for name in ("sat", "away", "waiting"))
    classroom.exam("Final", {sat: 7})
    classroom.add(ExamAbsence(exam_id=classroom.rows(Exam)[0].id, member_id=away.id))
    with site.database.read() as db:
        contents = course_contents(db, db.get_one(Cohort, classroom.cohort.id), pseudonymous=pseudonymous)
        contents.submissions = list(contents.submissions)
    assert ("real-" in contents.plan.model_dump_json()) != pseudonymous

    copy = Classroom(site)
    import_course(site, copy.cohort.id, contents)
    [exam] = copy.rows(Exam, cohort_id=copy.cohort.id)
    [absence] = copy.rows(ExamAbsence, exam_id=exam.id)
    assert copy.rows(Member, id=absence.member_id)[0].section == "away"


@pytest.mark.parametrize("copied", [False, True])
def test_a_course_folder_s_cells_tell_an_absence_from_a_mark_not_entered(site, classroom, tmp_path, copied):
    cells = {"sat": "7", "away": "NP", "zero": "0", "blank": "", "dash": "-", "waiting": "Needs Grading"}
    rows = "".join(f"{name},{name},{cell}\n" for name, cell in cells.items())
    (tmp_path / "grades.csv").write_text(f"student,section,final\n{rows}")
    (tmp_path / "submissions.jsonl").touch()
    (tmp_path / "course.json").write_text('{"exams": [{"id": "final", "zero_is_absent": true}]}')
    folder = read_course_folder(tmp_path)
    assert folder.absentees("final") == {"away", "zero"}
    if copied:
        write_course_folder(tmp_path / "copy", pseudonymise(folder.contents()))
        folder = read_course_folder(tmp_path / "copy")
    import_course(site, classroom.cohort.id, folder.contents())
    absent = {classroom.rows(Member, id=row.member_id)[0].section for row in classroom.rows(ExamAbsence)}
    assert absent == {"away", "zero"}


def what_counts(course):
    """Each student's dates and excusals, and how each attempt bears on their credit."""
    work = [
        (each.student, each.assignment, each.exercise, each.submitted_at, each.score, each.counts)
        for each in course.work
    ]
    return list(course.students), sorted(work, key=repr)


def exported(classroom, path, **options):
    with classroom.site.database.read() as db:
        write_course_folder(path, course_contents(db, db.get_one(Cohort, classroom.cohort.id), **options))
    return read_course_folder(path)


@pytest.fixture
def late_lab(classroom):
    """Everyone earns 0.7, and then 0.8 two days after the class's deadline."""
    policy = {"penalty_per_day": 10, "max_penalty": 50, "grace_minutes": 5}
    lab = classroom.assignment("lab", exercises=({}, {}), due_at=DAY[3], policy=policy)
    names = ("late", "later", "earlier", "undated", "lowered", "idle", "zero")
    students = {name: classroom.member(f"real-{name}") for name in names}
    for student in list(students.values())[:5]:
        for day, score in ((1, 0.7), (5, 0.8)):
            classroom.hand_in(student, lab.exercises[0], submitted_at=DAY[day], known_score=score)
    own = {"assignment_id": lab.id, "has_lms_due_at": True}
    for name, due_at in (("later", DAY[6]), ("earlier", DAY[0]), ("undated", None)):
        classroom.add(Accommodation(member_id=students[name].id, lms_due_at=due_at, **own))
    for name, override in (("lowered", 0.2), ("idle", 0.9), ("zero", 0)):
        classroom.add(Mark(assignment_id=lab.id, member_id=students[name].id, override=override))
    optional = classroom.assignment("optional", position=1)
    own["assignment_id"] = optional.id
    classroom.add(Accommodation(member_id=students["late"].id, lms_due_at=DAY[2], **own))
    for name in ("late", "later"):
        classroom.hand_in(students[name], optional.exercises[0], submitted_at=DAY[4])
    return lab


def test_penalties_own_dates_and_overrides_reach_the_commands_and_another_course(
    site, classroom, late_lab, tmp_path
):
    original, folder = evidence(classroom), exported(classroom, tmp_path)
    counted = {each.student for each in original.work if each.score == 0.8 and each.counts}
    assert counted == {"real-later", "real-undated"}
    assert what_counts(load_course(folder)) == what_counts(original)
    assert not any(each.due_at for each in load_course(folder).work if each.assignment == "optional")

    copy = Classroom(site)
    record = import_course(site, copy.cohort.id, folder.contents())
    assert evidence(copy) == original
    assert exported(copy, tmp_path / "again").plan == folder.plan
    assert import_course(site, copy.cohort.id, folder.contents()).counts["changes"] == 0
    assert "real-" not in exported(copy, tmp_path / "masked", pseudonymous=True).plan.model_dump_json()

    corrected = folder.contents()
    corrected.plan = corrected.plan.model_copy(deep=True)
    corrected.plan.assignments[0].penalty_per_day = 0
    corrected.plan.assignments[0].overrides["real-idle"] = 0.1
    correction = import_course(site, copy.cohort.id, corrected)
    assert exported(copy, tmp_path / "corrected").plan == corrected.plan
    for undone in (correction, record):
        with site.database.write() as db:
            undo(db, db.get_one(Import, undone.id), None)
        assert evidence(copy) == original


def test_a_folder_changes_no_mark_of_an_assignment_that_is_marked_here(site, classroom, late_lab, tmp_path):
    original, contents = evidence(classroom), exported(classroom, tmp_path).contents()
    contents.plan.assignments[0].penalty_per_day = 0
    contents.plan.assignments[0].overrides = {"real-idle": 0.1, "real-late": 1}
    import_course(site, classroom.cohort.id, contents)
    assert evidence(classroom) == original


def test_a_folder_never_replaces_the_teachers_own_override(site, classroom):
    def import_override(override):
        plan = CoursePlan(assignments=[AssignmentPlan(id="lab", overrides={"ana": override})])
        return import_course(site, classroom.cohort.id, CourseContents([Student("ana")], [], plan=plan))

    first = import_override(0.5)
    with site.database.write() as db:
        db.scalars(select(Mark)).one().override = 0.7
    import_override(0.2)
    assert [mark.override for mark in classroom.rows(Mark)] == [0.7]
    with site.database.write() as db:
        undo(db, db.get_one(Import, first.id), None)
    assert [mark.override for mark in classroom.rows(Mark)] == [0.7]


def test_the_commands_know_what_is_solved_what_awaits_a_marker_and_what_crashed(classroom, tmp_path):
    ana = classroom.member("ana")
    [exercise] = classroom.assignment("lab").exercises
    results = [
        {"test_score": 0, "score": 0.1, "error": "NameError"},
        {"test_score": 1, "score": 0.9},
        {"test_score": 1, "score": None},
    ]
    for day, result in zip(DAY, results, strict=False):
        classroom.add(Result(attempt_id=classroom.hand_in(ana, exercise, submitted_at=day).id, **result))
    for course in (evidence(classroom), load_course(exported(classroom, tmp_path))):
        work = sorted(course.work, key=lambda each: each.submitted_at)
        assert [(each.score, each.counts, each.error) for each in work] == [
            (0.1, True, "NameError"),
            (0.9, True, None),
            (1, False, None),
        ]
        assert work[1].solved


def test_nobody_misses_an_exported_assignment_that_never_opened(site, classroom, tmp_path):
    classroom.member("ana")
    classroom.assignment("draft", due_at=DAY[1], published=False)
    folder = exported(classroom, tmp_path)
    assert load_course(folder).students == evidence(classroom).students
    copy = Classroom(site)
    import_course(site, copy.cohort.id, folder.contents())
    assert not evidence(copy).exercises


@pytest.mark.parametrize(
    ("language", "stated", "source"),
    [
        *((key, None, language.example) for key, language in all_languages().items()),
        ("c", None, "int twice(int n)\n{\n    return 2 * n;\n}\n"),
        ("python", None, '#include <stdio.h>\nprint("int main() { return 0; }")\nprint(1)\n'),
        ("c", None, "#include <stdio.h>\nint main() {\n    print(1);\n}\n"),
        ("c", None, "#include <stdio.h>\n"),
        ("java", "java", "int twice(int n) { return 2 * n; }\n"),
    ],
)
def test_a_line_with_no_file_name_is_read_in_its_own_language(
    site, classroom, tmp_path, language, stated, source
):
    plan = CoursePlan(assignments=[AssignmentPlan(id="lab", exercises=[{"id": "1", "language": stated}])])
    lines = [Submission("ana", "lab", source=source, submitted_at=DAY[0])]
    write_course_folder(tmp_path, CourseContents([Student("ana")], lines, plan=plan, runs=lines))
    folder, language = read_course_folder(tmp_path), all_languages()[language]
    import_course(site, classroom.cohort.id, folder.contents())
    assert [file.name for file in classroom.rows(File)] == [language.filename]
    with site.database.read() as db:
        assert db.scalar(select(Run.files)) == {language.filename: source}
    course, [expected] = load_course(folder), measure_many([source], [""], languages=[language])
    assert course.work[0].code.to_bytes() == course.runs[0].code.to_bytes() == expected.to_bytes()


def test_a_line_with_no_file_name_takes_the_language_of_the_exercise_that_is_here(site, classroom):
    classroom.assignment("lab", exercises=[{"criteria": {"language": "cpp", "filename": "main.cpp"}}])
    lines = [Submission("ana", "lab", "1", source="int twice(int n) { return 2 * n; }\n")]
    import_course(site, classroom.cohort.id, CourseContents([Student("ana")], lines))
    assert [file.name for file in classroom.rows(File)] == ["main.cpp"]
