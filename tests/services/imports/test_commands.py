import pytest
from click.testing import CliRunner

from lti_grader.cli import cli
from lti_grader.db.tables.attempts import File
from lti_grader.db.tables.courses import Cohort, Member
from lti_grader.db.tables.exams import Exam, ExamMark
from lti_grader.formats.course_folder import read_course_folder
from lti_grader.services.cohorts import terms


@pytest.fixture
def run(site, classroom):
    def invoke(*arguments, **options):
        words = [*map(str, arguments), "--course", str(classroom.course.id)]
        return CliRunner().invoke(cli, words, env=site.settings.environment(), **options)

    return invoke


def test_a_past_term_goes_in_comes_out_and_is_undone(tmp_path, classroom, run):
    for student in ("Ana Ruiz", "Bo Lund"):
        (folder := tmp_path / "Lab 1" / student).mkdir(parents=True)
        (folder / "a.py").write_text(f"# {student}\n")
    (sheet := tmp_path / "marks.csv").write_text("Name;Nota\nRuiz, Ana;7,5\nRobert;0\n")
    past = ("--past-term", "2024")

    assert (
        "files: 2"
        in run("import", "archives", tmp_path / "Lab 1", *past, "--due", "2025-02-01", "--yes").output
    )
    marks = ("import", "marks", sheet, "--column", "nota=Final", "--out-of", "20", "--skip-unmatched", *past)
    assert "Robert" in run(*marks, "--dry-run").output
    assert run(*marks, input="n\n").exit_code == 1
    assert not classroom.rows(Exam)
    assert run(*marks, "--match", "Robert=new", input="y\n").exit_code == 0
    assert sorted(mark.low for mark in classroom.rows(ExamMark)) == [0, 7.5]

    assert run("export", tmp_path / "out", *past, "--pseudonymise").exit_code == 0
    exported = read_course_folder(tmp_path / "out")
    assert {line.source for line in exported.submissions()} == {"# xxx xxxx\n", "# Bo xxxx\n"}
    assert exported.plan.exam("Final").maximum == 20
    assert run("export", tmp_path / "out", *past).exit_code == 2

    assert run("import", "undo", 1).exit_code == 0
    assert not classroom.rows(File)
    assert "files: 2" in run("import", "course", tmp_path / "out", "--yes").output


def test_sections_are_set_listed_and_put_back(tmp_path, site, classroom, run):
    ana = classroom.member(name="Ana Ruiz", section="A")
    (sheet := tmp_path / "groups.csv").write_text("Apellidos;Nombre;Grupo\nRUIZ;Ana;B\nLund;Bo;B\n")
    assert "Bo Lund" in run("import", "sections", sheet, "--yes").output
    assert classroom.rows(Member, id=ana.id)[0].section == "B"

    listed = CliRunner().invoke(cli, ["import", "list"], env=site.settings.environment()).stdout.splitlines()
    assert listed[0] == f"course {classroom.course.id}\t{classroom.course.title}"
    assert listed[1].startswith("  import 1\tdone\tsections")
    assert listed[1].endswith("groups.csv")
    run("import", "undo", 1)
    assert classroom.rows(Member, id=ana.id)[0].section == "A"


def test_yes_accepts_and_prints_the_scales_proposed_for_a_folder(tmp_path, classroom, run):
    (folder := tmp_path / "course").mkdir()
    (folder / "grades.csv").write_text("student,Quiz,Midterm,Final\ns1,7,110,11\ns2,3,80,14\n")
    (folder / "submissions.jsonl").write_text("")
    assert run("import", "course", folder, "--out-of", "Resit=25", "--yes").exit_code == 2

    printed = run("import", "course", folder, "--out-of", "final=25", "--yes").output
    assert {exam.key: exam.maximum for exam in classroom.rows(Exam)} == {
        "Quiz": 10,
        "Midterm": 110,
        "Final": 25,
    }
    assert len(classroom.rows(ExamMark)) == 6
    assert "Midterm: the folder states no scale, so it is taken to be out of 110" in printed
    assert "Final: the folder states no scale" not in printed


def test_a_past_term_is_found_whatever_its_case_and_spacing(tmp_path, classroom, run):
    (sheet := tmp_path / "marks.csv").write_text("ID,Final\n1001,7\n")
    for name in ("Otoño 2024", "OTOÑO  2024"):
        marks = ("import", "marks", sheet, "--column", "Final", "--out-of", "10")
        assert run(*marks, "--past-term", name, "--yes").exit_code == 0
    assert [cohort.name for cohort in classroom.rows(Cohort) if cohort.archived_at] == ["Otoño 2024"]


def test_imports_are_listed_under_their_terms_new_name(tmp_path, site, classroom, run):
    (sheet := tmp_path / "marks.csv").write_text("ID,Final\n1001,7\n")
    run("import", "marks", sheet, "--column", "Final", "--out-of", "10", "--past-term", "2042", "--yes")
    [past] = classroom.rows(Cohort, name="2042")
    with site.database.write() as db:
        terms.rename(db, db.get_one(Cohort, past.id), db.get_one(Member, classroom.teacher.id), "2024")
    listed = CliRunner().invoke(cli, ["import", "list"], env=site.settings.environment()).stdout
    assert "\t2024\t" in listed
