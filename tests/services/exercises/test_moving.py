"""Exercises move in and out of a course, and between courses, through the pages and the commands."""

import io
import zipfile

import pytest
from click.testing import CliRunner
from PIL import Image

from lti_grader.cli import cli
from lti_grader.db.tables.assignments import Assignment, Exercise
from lti_grader.db.tables.courses import Role
from lti_grader.db.tables.difficulties import Difficulties, ExerciseTally, Tallies
from lti_grader.jobs.runner import run_owed
from lti_grader.services.assignments import authoring
from tests.exercises.test_convert import SQUARE, SQUARES, question
from tests.support.classroom import Classroom
from tests.support.forms import confirmed, form_in
from tests.support.marking import DOUBLE, DOUBLING, text_of
from tests.support.site import on_each_database
from tests.support.uploads import zip_of

TESTED = {"criteria": DOUBLING.model_dump(mode="json")}


def photograph():
    Image.new("RGB", (4, 4), "red").save(file := io.BytesIO(), "JPEG")
    return file.getvalue()


LAB = {
    "lab1/assignment.toml": 'title = "Lab 1"\nmaximum = 10\ndue_at = 2030-02-10',
    "lab1/double/exercise.toml": 'title = "Doubling"',
    "lab1/double/statement.md": "![A cat](a%20cat.jpg)",
    "lab1/double/a cat.jpg": photograph(),
    "lab1/double/starter/main.py": "# Start here\n",
    "lab1/double/solutions/solution.py": DOUBLE,
    "lab1/double/tests/1.in": "21",
}


@pytest.fixture
def teacher(classroom, visit):
    return visit(classroom.teacher)


def upload(client, classroom, data, name="exercises.zip"):
    sent = {"file": (io.BytesIO(data), name)}
    return client.post(f"{classroom.url}/exercises/upload", data=sent, follow_redirects=True)


def apply(client, preview, **typed):
    assert preview.status_code == 200, text_of(preview)
    return form_in(client, preview.request.path, "Apply").send(**typed)


def download(client, classroom, query=""):
    return client.post(f"{classroom.url}/exercises/download{query}").data


def files_in(data):
    archive = zipfile.ZipFile(io.BytesIO(data))
    return {name: archive.read(name) for name in archive.namelist()}


@pytest.mark.sandbox
@on_each_database
def test_a_folder_becomes_a_tested_assignment_and_a_round_trip_changes_nothing(
    site, classroom, teacher, sandbox
):
    preview = upload(teacher, classroom, zip_of(LAB))
    assert "New Doubling" in text_of(preview)
    assert classroom.rows(Assignment) == []
    apply(teacher, preview)
    run_owed(site, authoring.CHECK)
    [assignment], [exercise] = classroom.rows(Assignment), classroom.rows(Exercise)
    assert (assignment.maximum, assignment.due_at.isoformat()) == (10, "2030-02-10T23:59:00+00:00")
    assert (exercise.starter, exercise.statement, exercise.revision) == (
        "# Start here\n",
        "![A cat](a_cat.jpg)",
        1,
    )

    downloaded = download(teacher, classroom)
    assert b"42" in files_in(downloaded)["lab1/double/exercise.toml"]
    again = upload(teacher, classroom, downloaded)
    assert "Unchanged Doubling" in text_of(again)
    assert "Updated" not in text_of(again)
    apply(teacher, again)
    assert files_in(download(teacher, classroom)) == files_in(downloaded)


@pytest.mark.sandbox
def test_an_update_changes_no_mark_before_its_preview(site, classroom, new_lab, teacher):
    lab = new_lab()
    lab.hand_in(DOUBLE)
    files = files_in(download(teacher, classroom, f"?exercise={lab.exercise.id}"))
    manifest = next(name for name in files if name.endswith("exercise.toml"))
    odd = manifest.replace("exercise.toml", "tests/odd")
    harder = files | {f"{odd}.in": "1", f"{odd}.out": "2"}
    apply(teacher, upload(teacher, classroom, zip_of(harder)))
    lab.work()
    assert classroom.rows(Exercise)[0].revision == lab.exercise.revision
    assert "wait for a regrade" in text_of(teacher.get(f"{classroom.url}/assignments/{lab.assignment.id}"))

    rules = next(name for name in files if name.endswith("assignment.toml"))
    smaller = files | {rules: files[rules].replace(b"maximum = 100", b"maximum = 20")}
    asked = apply(teacher, upload(teacher, classroom, zip_of(smaller)))
    assert (asked.status_code, classroom.rows(Assignment)[0].maximum) == (200, 100)
    confirmed(teacher, asked)
    assert classroom.rows(Assignment)[0].maximum == 20


@pytest.mark.parametrize(("title", "assignments"), [("", 3), ("Week 1", 1)])
def test_converted_exercises_are_listed_with_what_differs_and_added_once(
    classroom, teacher, title, assignments
):
    asked = question(*SQUARES, answer=SQUARE, penaltyregime="10") * 3 + question(kind="sql")
    bank = f"<quiz>{asked}</quiz>".encode()
    preview = upload(teacher, classroom, bank, "bank.xml")
    assert "1 cannot be converted" in text_of(preview)
    assert "bear no penalty" in text_of(preview)
    apply(teacher, preview, title=title)
    apply(teacher, upload(teacher, classroom, bank, "bank.xml"))
    assert (len(classroom.rows(Assignment)), len(classroom.rows(Exercise))) == (assignments, 3)


@pytest.mark.parametrize(
    ("changed", "cause"),
    [
        ({"lab2/x/exercise.toml": "titel = 1"}, "not a known key"),
        ({"lab1/double/a cat.jpg": "text"}, "not a PNG"),
        ({"lab1/assignment.toml": "due_at = 2030-02-10\ncloses_at = 2030-01-01"}, "in that order"),
    ],
)
def test_one_fault_imports_nothing(classroom, teacher, changed, cause):
    assert cause in text_of(upload(teacher, classroom, zip_of(LAB | changed)))
    assert classroom.rows(Assignment) == []


def test_the_commands_and_the_course_export_carry_the_same_folders(site, classroom, tmp_path):
    def run(*arguments):
        command = [*map(str, arguments), "--course", str(classroom.course.id)]
        done = CliRunner().invoke(cli, command, env=site.settings.environment(), catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return done.stdout

    (packed := tmp_path / "lab.zip").write_bytes(zip_of(LAB | {"lab1/double/data/grades.csv": "a"}))
    assert "added" in run("exercise", "upload", packed, "--yes")
    run("exercise", "download", tmp_path / "out")
    run("export", tmp_path / "course")
    for folder in ("out", "course"):
        assert run("exercise", "upload", tmp_path / folder, "--dry-run").split()[0] == "unchanged"
    run("export", tmp_path / "research", "--pseudonymise")
    assert not (tmp_path / "research" / "exercises").exists()


def course_of(classroom, user_id, title, role=Role.TEACHER, **exercise):
    """Another course on the platform, with one exercise."""
    other = Classroom(classroom.site, platform_id=classroom.course.platform_id, title=title)
    with classroom.site.database.write() as db:
        db.merge(other.teacher).user_id = "colleague"
    other.member(user_id=user_id, role=role)
    other.exercise = other.assignment(title=title, exercises=[TESTED | exercise]).exercises[0]
    return other


@on_each_database
def test_the_library_has_a_teachers_own_exercises_and_those_that_colleagues_share(
    site, classroom, teacher, visit
):
    own = course_of(classroom, "teacher", "Mine", concepts=["lists"])
    tally = ExerciseTally(exercise_id=own.exercise.id, section="", scored=20, solved=5)
    own.add(Difficulties(cohort_id=own.cohort.id, tallies=Tallies(exercises=[tally])))
    theirs = course_of(classroom, "nobody", "Theirs")
    course_of(classroom, "teacher", "Assisted", Role.ASSISTANT)
    course_of(classroom, "teacher", "Studied", Role.STUDENT, shared=True)
    Classroom(site).assignment(title="Elsewhere", exercises=[TESTED | {"shared": True}])
    url = f"{classroom.url}/exercises/library"

    def listed(search=""):
        page = text_of(teacher.get(url, query_string={"library-q": search}))
        return [one for one in ("Mine", "Theirs", "Assisted", "Studied", "Elsewhere") if one in page]

    assert listed() == ["Mine"]
    assert "25% of 20" in text_of(teacher.get(url))
    assert teacher.post(url, data={"exercise": theirs.exercise.id}).status_code == 404
    visit(theirs.teacher).post(f"{theirs.url}/exercises/{theirs.exercise.id}/share")
    assert (listed(), listed("lists"), listed("python")) == (["Mine", "Theirs"], ["Mine"], ["Mine", "Theirs"])

    lab = classroom.assignment()
    teacher.post(url, data={"exercise": [own.exercise.id, theirs.exercise.id], "into": lab.id})
    assert [one.title for one in classroom.rows(Exercise, assignment_id=lab.id)] == ["", "Mine", "Theirs"]
    assert visit(classroom.member()).get(url).status_code == 403


def test_the_chooser_adds_from_the_library_and_all_that_lack_an_activity(in_moodle):
    in_moodle.launch(in_moodle.teacher)
    classroom = in_moodle.classroom()
    last_year = course_of(classroom, classroom.teacher.user_id, "Loops")
    for title in ("One", "Two"):
        classroom.assignment(title=title)
    assert "Loops" in in_moodle.launch(in_moodle.teacher, in_moodle.course).page.text
    links = in_moodle.choose(choice=["unused", f"library-{last_year.exercise.id}"])
    assert [link.title for link in links] == ["One", "Two", "Loops"]


def test_what_cannot_be_used_of_a_cases_file_is_listed_and_the_rest_arrives_and_round_trips(
    classroom, teacher
):
    cases = b"case=ahead\noutput=/(?=a)a/\ncase=same\noutput=1\ncase=same\noutput=2\n"
    preview = upload(
        teacher, classroom, zip_of({"a.cases": cases, "b.cases": b"case=back\noutput=/(a)\\1/\n"})
    )
    assert "A test was left out. ahead: The pattern cannot be used" in text_of(preview)
    assert "1 cannot be converted" in text_of(preview)
    assert "back: The pattern cannot be used" in text_of(preview)
    apply(teacher, preview)
    [exercise] = classroom.rows(Exercise)
    assert exercise.title == "a"
    assert "Unchanged a a · 2 tests" in text_of(upload(teacher, classroom, download(teacher, classroom)))


def test_each_of_vpls_files_of_one_name_is_its_own_exercise(classroom, teacher):
    for output in (b"1", b"2", b"1"):
        preview = upload(teacher, classroom, b"case=a\noutput=" + output, "vpl_evaluate.cases")
        assert "it is set in Python" in text_of(preview)
        apply(teacher, preview)
    assert len(classroom.rows(Exercise)) == 2


def test_a_date_that_cannot_be_stored_is_refused_at_the_upload(classroom, teacher):
    folder = zip_of(LAB | {"lab1/assignment.toml": "due_at = 0001-01-01T00:00:00+14:00"})
    assert "the year is out of range" in text_of(upload(teacher, classroom, folder))


@pytest.mark.sandbox
def test_the_same_folder_again_changes_nothing_though_its_answers_were_filled_in(
    site, classroom, teacher, sandbox
):
    folder = LAB | {"lab1/double/tests/2.in": "2", "lab1/double/tests/2.out": "4"}
    apply(teacher, upload(teacher, classroom, zip_of(folder)))
    run_owed(site, authoring.CHECK)
    again = upload(teacher, classroom, zip_of(folder))
    assert "Unchanged Doubling" in text_of(again)
    apply(teacher, again)
    with site.database.read() as db:
        assert db.get_one(Exercise, classroom.rows(Exercise)[0].id).draft is None
    for changed in ({"lab1/double/tests/1.in": "22"}, {"lab1/double/tests/2.out": "5"}):
        assert "It replaces: Tests." in text_of(upload(teacher, classroom, zip_of(folder | changed)))


def test_a_stale_preview_undoes_nobodys_edit(site, classroom, teacher):
    apply(teacher, upload(teacher, classroom, zip_of(LAB)))
    form = form_in(teacher, upload(teacher, classroom, zip_of(LAB)).request.path, "Apply")
    with site.database.write() as db:
        db.get_one(Exercise, classroom.rows(Exercise)[0].id).title = "Twice"
    refused = form.send()
    assert (refused.status_code, classroom.rows(Exercise)[0].title) == (409, "Twice")
    assert "It replaces: Title." in text_of(refused)


@pytest.mark.parametrize(("choice", "statements"), [("add", ["One\n", "Two\n"]), ("replace", ["Two\n"])])
def test_another_banks_question_of_the_same_name_can_be_kept_beside_the_first(
    classroom, teacher, choice, statements
):
    first, second = (f"<quiz>{question(*SQUARES, text=f'<text>{n}</text>')}</quiz>" for n in ("One", "Two"))
    apply(teacher, upload(teacher, classroom, first.encode(), "week1.xml"))
    apply(teacher, upload(teacher, classroom, second.encode(), "week2.xml"), namesakes=choice)
    assert [one.statement for one in classroom.rows(Exercise)] == statements


def test_a_folder_as_people_write_it_arrives_whole_and_can_be_edited(classroom, teacher):
    folder = {
        "a/exercise.toml": 'concepts = ["Lists"]',
        "a/statement.md": "![A cat](./img/cat.jpg)",
        "a/img/cat.jpg": photograph(),
        "a/starter/lab-1.py": "# Start here",
        "a/solution.py": DOUBLE,
    }
    preview = upload(teacher, classroom, zip_of(folder))
    assert "not used: solution.py" in text_of(preview)
    apply(teacher, preview)
    [exercise] = classroom.rows(Exercise)
    assert (exercise.concepts, exercise.statement) == (["lists"], "![A cat](img_cat.jpg)")
    page = f"{classroom.url}/exercises/{exercise.id}/task"
    assert form_in(teacher, page, "Save the exercise").send(title="Cats").status_code == 303


def test_an_assistant_who_may_change_assignments_sees_nothing_that_teachers_share(classroom, visit):
    classroom.configure(ta_rights=["view_class", "configure"])
    theirs = course_of(classroom, "nobody", "Theirs", shared=True)
    assistant, url = visit(classroom.member(role=Role.ASSISTANT)), f"{classroom.url}/exercises/library"
    assert "Theirs" not in text_of(assistant.get(url))
    assert assistant.post(url, data={"exercise": theirs.exercise.id}).status_code == 404


def test_a_manifest_without_its_folder_is_refused(classroom, teacher):
    assert "whole folder" in text_of(upload(teacher, classroom, b"title = 'Doubling'", "exercise.toml"))
