import csv
import gzip
import io
import json
import shutil

import pytest
from click.testing import CliRunner

from lti_grader.assessment.assessing import assess
from lti_grader.assessment.folder import load_course
from lti_grader.assessment.options import Family
from lti_grader.cli import cli
from lti_grader.errors import UserError
from lti_grader.formats.course_folder import CourseContents, Student, read_course_folder, write_course_folder
from lti_grader.formats.submissions import Submission
from tests.support.generated_courses import generate, program
from tests.support.models import week


def run(*arguments):
    return CliRunner().invoke(cli, [str(each) for each in arguments])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    course, path = generate(size=30, weeks=5, source=False).course, tmp_path_factory.mktemp("course")
    lines = [
        Submission(
            *each[:3], source=program(0, style=row % 9), submitted_at=each.submitted_at, score=each.score
        )
        for row, each in enumerate(course.work)
    ]
    marks = {exam.name: {student: mark.low for student, mark in exam.marks.items()} for exam in course.exams}
    write_course_folder(
        path, CourseContents([Student(each) for each in (*marks["final"], "idle")], lines, marks)
    )
    fitted = run("fit", path, "--target", "Final", "--without", "suspicion", "--out", path / "model.json")
    assert "out-of-fold RMSE" in fitted.stderr
    assert not fitted.stdout
    return path


def test_predict_prints_a_row_for_everyone_on_the_roster(folder):
    *rows, idle = csv.DictReader(io.StringIO(run("predict", folder / "model.json", folder).stdout))
    assert len(rows) == 30
    assert all(float(row["low"]) <= float(row["grade"]) <= float(row["high"]) for row in rows)
    assert (idle["student"], idle["grade"], idle["flags"]) == ("idle", "", "nothing_handed_in")
    assert all(float(row["absent_chance"]) <= float(row["fail_chance"]) for row in rows)
    assert max(row["reasons"].count(";") for row in rows) < 5


def test_predict_leaves_out_work_from_the_cut_on(folder):
    lines = run("predict", folder / "model.json", folder, "--until", week(2).isoformat(), "--json").stdout
    assert max(json.loads(line)["handed_in"] for line in lines.splitlines()) == 4


def test_predict_stops_at_the_exam_however_its_date_spells_it(folder, tmp_path):
    dated = shutil.copytree(folder, tmp_path / "dated")
    (dated / "exam_dates.csv").write_text(f"exam,held_at\nFINAL,{week(2).isoformat()}\n")
    lines = run("predict", folder / "model.json", dated, "--json").stdout
    assert max(json.loads(line)["handed_in"] for line in lines.splitlines()) == 4


def test_predict_refuses_the_target_as_a_known_exam(folder):
    assert "cannot be both" in run("predict", folder / "model.json", folder, "--known", "Final").stderr


def test_an_undated_exam_reaches_an_earlier_cut_only_when_named(folder, tmp_path):
    first_year, model = shutil.copytree(folder, tmp_path / "course"), tmp_path / "model.json"
    header, *rows = (line.rpartition(",")[0] for line in (folder / "grades.csv").read_text().splitlines())
    (first_year / "grades.csv").write_text(",\n".join([f"{header},final\n{rows[0]}", *rows[1:], ""]))
    run("fit", first_year, "--target", "final", "--known", "midterm", "--kind", "index", "--out", model)

    def uses_it(*options):
        return "Own mark in midterm" in run("predict", model, first_year, *options).stdout

    assert not uses_it("--until", week(2).isoformat())
    assert uses_it("--until", week(2).isoformat(), "--known", "midterm")
    assert uses_it("--until", week(6).isoformat())


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--target", "resit"], "resit"),
        (["--target", "final=0"], "above 0"),
        (["--target", "final", "--known", "final"], "cannot be both"),
        (["--target", "final", "--without", "luck"], "not a family"),
        (["--target", "final", "--until", "soon"], "not a date"),
        (["--target", "final", "--pass-mark", "nan"], "must be a number"),
    ],
)
def test_bad_input_gets_one_line(folder, tmp_path, options, words):
    result = run("fit", folder, *options, "--out", tmp_path / "model.json")
    assert result.exit_code == 1
    assert words in result.stderr
    assert result.stderr.count("\n") == 1


def test_the_help_names_every_family():
    assert all(family in run("fit", "--help").stdout for family in Family)


def test_files_handed_in_together_are_one_attempt(tmp_path):
    lines = [
        Submission(student, "lab", "1", filename=name, source=source, submitted_at=week(1), group="g")
        for student in ("ann", "bob")
        for name, source in (("main.py", "print(1)\n"), ("more.py", "print(2 + 3)\n"))
    ]
    write_course_folder(tmp_path, CourseContents([Student("ann"), Student("bob")], lines))
    ann, _ = sorted(load_course(read_course_folder(tmp_path)).work)
    assert (ann.partners, ann.code.metrics["sloc"]) == (("bob",), 2)


def small_folder(path, lines, grades="student,exam\nann,7\nbob,\n", **files):
    (path / "grades.csv").write_text(grades)
    (path / "submissions.jsonl").write_text("\n".join(map(json.dumps, lines)))
    for name, text in files.items():
        (path / name.replace("_", ".")).write_bytes(
            gzip.compress(text.encode()) if "gz" in name else text.encode()
        )
    return read_course_folder(path)


def line(day, **fields):
    return {"student": "ann", "assignment": "lab", "submitted_at": f"2024-03-{day:02}", **fields}


@pytest.mark.parametrize(
    ("plan", "progress"), [({}, 1), ({"assignments": [{"id": "lab", "counted": "latest"}]}, 0.25)]
)
@pytest.mark.parametrize("later", [1, 2])
def test_the_best_attempt_counts_unless_the_plan_says_otherwise(tmp_path, plan, progress, later):
    lines = [line(1, score=1), line(later, score=0.25)]
    course = load_course(small_folder(tmp_path, lines, course_json=json.dumps(plan)))
    assert assess(None, course, week(20)).students[0].progress == progress


@pytest.mark.parametrize("name", ["runs_jsonl", "runs_jsonl_gz"])
def test_a_folder_s_runs_and_errors_are_read(tmp_path, name):
    run = {
        "student": "ann",
        "assignment": "lab",
        "ran_at": "2024-03-01",
        "source": "print(x)",
        "error": "NameError",
    }
    course = load_course(small_folder(tmp_path, [line(2, error="TypeError")], **{name: json.dumps(run)}))
    assert (course.work[0].error, course.runs[0].error, course.runs[0].code.parses) == (
        "TypeError",
        "NameError",
        True,
    )


def test_a_run_with_no_date_is_refused(tmp_path):
    folder = small_folder(tmp_path, [line(2)], runs_jsonl='{"student": "ann", "assignment": "lab"}')
    with pytest.raises(UserError, match="ran_at"):
        load_course(folder)


@pytest.mark.parametrize(("listed", "absent"), [(None, {"bob"}), (["cat"], {"cat"}), ([], set())])
def test_a_blank_mark_is_an_absence_once_its_section_has_marks(tmp_path, listed, absent):
    plan = json.dumps({"exams": [{"id": "exam", "absent": listed}]})
    folder = small_folder(tmp_path, [], "student,section,exam\nann,A,7\nbob,A,\ncat,B,\n", course_json=plan)
    assert load_course(folder, ["exam"]).exam("exam").absent == absent


def out_of_110(folder, path):
    shutil.copytree(folder, path)
    rows = list(csv.DictReader((folder / "grades.csv").read_text().splitlines()))[:-1]
    top = max(float(row["final"]) for row in rows)
    marks = "".join(f"{row['student']},{float(row['final']) / top * 108:.0f}\n" for row in rows)
    (path / "grades.csv").write_text(f"student,final\n{marks}idle,\n")
    return path


@pytest.mark.parametrize(
    "command", [["fit", "--out", "model.json"], ["backtest", "--kind", "index"]], ids=lambda each: each[0]
)
def test_an_unstated_scale_holds_every_mark_and_is_said(folder, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    said = run(*command, out_of_110(folder, tmp_path / "course"), "--target", "final").stderr
    assert "highest mark is 108, so it is taken to run from 0 to 110" in said


def test_a_scale_can_be_given_and_must_hold_the_marks(folder, tmp_path):
    course, model = out_of_110(folder, tmp_path / "course"), tmp_path / "model.json"
    assert "above --out-of" in run("fit", course, "--target", "final", "--out-of", 100, "--out", model).stderr
    assert "taken to" not in run("fit", course, "--target", "final", "--out-of", 120, "--out", model).stderr
    assert json.loads(run("predict", model, course, "--json").stdout.splitlines()[0])["estimate"][
        "scale"
    ] == [0, 120]


def test_fit_learns_from_earlier_folders_and_names_them(folder, tmp_path):
    newest, model = out_of_110(folder, tmp_path / "2025"), tmp_path / "model.json"
    said = run(
        "fit", newest, shutil.copytree(folder, tmp_path / "2024"), "--target", "final", "--out", model
    ).stderr
    assert "60 students" in said
    assert "Terms: 2025, 2024." in said
    assert "named twice" in run("fit", newest, newest, "--target", "final", "--out", model).stderr
