"""The commands that write, as writers. They run in this process, on the scene's own installation."""

from pathlib import Path
from tempfile import mkdtemp

import click
from flask import Response

from lti_grader.cli import cli
from lti_grader.formats.course_folder import CourseContents, Student, write_course_folder
from lti_grader.formats.submissions import Submission
from tests.races.scene import REFERENCE
from tests.races.writers import writer

COMMANDS = set()


def command(function):
    COMMANDS.add(function.__name__)
    return writer(function)


def _run(*lines):
    def write():
        try:
            for line in lines:
                cli.main(list(map(str, line)), standalone_mode=False)
        except click.ClickException as refusal:
            return Response(refusal.message, 400)

    return write


def _in_course(scene, *words):
    return _run([*words, "--course", scene.room.course.id])


def _folder(scene, files=None):
    folder = Path(mkdtemp(dir=scene.site.settings.data))
    for name, text in (files or {}).items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    return folder


@command
def import_marks(scene):
    sheet = _folder(scene, {"marks.csv": f"Name,Final /10\n{scene.ada.name},6\n"}) / "marks.csv"
    return _in_course(scene, "import", "marks", sheet, "--column", "Final", "--yes")


@command
def import_sections(scene):
    sheet = _folder(scene, {"sections.csv": f"Name,Section\n{scene.ada.name},B\n"}) / "sections.csv"
    return _in_course(scene, "import", "sections", sheet, "--yes")


@command
def import_archives(scene):
    assert scene.lab
    folder = _folder(scene, {f"{scene.ada.name}/main.py": REFERENCE})
    return _in_course(scene, "import", "archives", folder, "--title", scene.connection.link.title, "--yes")


@command
def import_course(scene):
    assert scene.old_import
    lines = [Submission("flo", "lab", source=REFERENCE)]
    write_course_folder(
        folder := _folder(scene), CourseContents([Student("flo")], lines, {"final": {"flo": 7}})
    )
    return _in_course(scene, "import", "course", folder, "--past-term", "Long ago", "--yes")


@command
def import_undo(scene):
    return _in_course(scene, "import", "undo", scene.imported[0].id)


@command
def import_pull(scene):
    return _in_course(scene, "import", "pull", "--homework", min(scene.pulled))


@command
def export(scene):
    return _in_course(scene, "export", _folder(scene))


@command
def exercise_download(scene):
    assert scene.lab
    return _in_course(scene, "exercise", "download", _folder(scene) / "out")


@command
def exercise_upload(scene):
    assert scene.lab
    folder = _folder(scene) / "out"
    assert _in_course(scene, "exercise", "download", folder)() is None
    for statement in folder.rglob("exercise.toml"):
        statement.with_name("statement.md").write_text("Double a number.")
    return _in_course(scene, "exercise", "upload", folder, "--yes")


@command
def keys_rotate(scene):
    return _run(["keys", "rotate"])


@command
def platform_disable_and_enable(scene):
    return _run(*(["platform", verb, scene.room.course.platform_id] for verb in ("disable", "enable")))
