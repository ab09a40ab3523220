import io
import json
import zipfile

from click.testing import CliRunner

from lti_grader.assessment.folder import load_course
from lti_grader.cli import cli
from lti_grader.exercises.reading import read_exercise
from lti_grader.formats.course_folder import read_course_folder
from lti_grader.formats.hand_ins import read_hand_in, read_project
from lti_grader.formats.zips import ZipEntry
from lti_grader.languages import PYTHON, all_languages, language_named
from lti_grader.web.rendering import code_lines, markdown


def zipped(*names):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name in names:
            archive.writestr(name, "text")
    return buffer.getvalue()


def names(hand_in):
    return [[one.name for one in kind] for kind in (hand_in.files, hand_in.attachments, hand_in.skipped)]


def test_a_c_project_is_read_without_its_build_output():
    own = ["lab/main.c", "lab/list.h", "lab/data.txt"]
    built = ["lab/cmake-build-debug/CMakeFiles/Id.c", "lab/bin/Debug/lab", "lab/main.o", "lab/lab.cbp"]
    assert names(read_hand_in("lab.zip", zipped(*own, *built))) == [own[:2], own[2:], []]


def test_a_java_project_is_read_without_its_build_output():
    built = ["out/production/Main.class", "target/lab.jar", ".idea/misc.xml", "lab.iml"]
    assert names(read_hand_in("lab.zip", zipped("src/Main.java", *built))) == [["src/Main.java"], [], []]


def test_a_file_in_the_wrong_language_is_told_the_right_one():
    (skipped,) = read_project([ZipEntry.of("main.c", b"")], language=language_named("java")).skipped
    assert str(skipped.reason).startswith("This is not a Java file. Hand in your .java files")


def test_a_file_in_another_language_is_kept_beside_the_program():
    hand_in = read_project([ZipEntry.of("a.py", b"1"), ZipEntry.of("b.c", b"2")], language=PYTHON)
    assert names(hand_in) == [["a.py"], ["b.c"], []]


def test_measure_takes_each_files_language_from_its_suffix(tmp_path):
    for language in all_languages().values():
        (tmp_path / language.key).mkdir()
        (tmp_path / language.key / language.filename).write_text(language.example)
    (tmp_path / "cpp/point.h").write_text("class Point { public: int x() { return 1; } };")
    lines = CliRunner().invoke(cli, ["measure", str(tmp_path), "--json"]).stdout.splitlines()
    assert [json.loads(line)["problem"] for line in lines] == [None] * 5


def test_a_course_folders_files_are_measured_by_their_names(tmp_path):
    line = {"student": "ana", "assignment": "lab", "filename": "A.java"}
    line["source"] = language_named("java").example
    (tmp_path / "submissions.jsonl").write_text(json.dumps(line))
    (tmp_path / "grades.csv").write_text("student,exam\nana,5\n")
    (work,) = load_course(read_course_folder(tmp_path)).work
    assert (work.code.parses, work.code.concepts) == (True, ("standard_io",))


def test_listings_and_statements_are_highlighted_in_their_own_language():
    comment = '<span class="tok-comment">// why</span>'
    assert code_lines("// why", "Main.java") == [comment]
    assert comment in markdown("```c++\n// why\n```")
    assert comment not in code_lines("// why", "main.py")


def test_a_solution_in_an_exercise_folder_may_be_a_project():
    tree = {
        "exercise.toml": b'language = "java"',
        "solutions/mine/src/Lab.java": b"class Lab { void main() {} }",
        "solutions/mine/src/Point.java": b"class Point {}",
    }
    [solution] = read_exercise(tree, "lab").criteria.references
    assert (solution.source, list(solution.other_files)) == (
        "class Lab { void main() {} }",
        ["src/Point.java"],
    )
