"""The manual's examples run, and its references are complete."""

import doctest
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import click
import pytest

from lti_grader.cli import cli
from lti_grader.config import Settings

ROOT = Path(__file__).parents[2]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, *languages):
    return re.findall(rf"^ *```(?:{'|'.join(languages)})\n(.*?)^ *```", page.read_text(), re.M | re.S)


def pages_where(condition):
    return pytest.mark.parametrize("page", list(filter(condition, PAGES)), ids=lambda page: page.name)


def command_names(group=cli, prefix="lti-grader"):
    for name, command in group.commands.items():
        if isinstance(command, click.Group):
            yield from command_names(command, f"{prefix} {name}")
        else:
            yield f"{prefix} {name}"


@pages_where(lambda page: ">>> " in page.read_text())
def test_python_examples_give_what_they_show(page):
    assert doctest.testfile(str(page), module_relative=False).failed == 0


@pytest.mark.slow
@pages_where(lambda page: blocks(page, "bash"))
def test_shell_examples_run(page, tmp_path):
    """Blocks marked ``bash`` need nothing but an empty folder. Those marked ``sh`` need a server or root."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    script = "".join(blocks(page, "bash"))
    run = subprocess.run(
        ["bash", "-ec", script], cwd=tmp_path, env=os.environ | {"PATH": path}, capture_output=True
    )
    assert run.returncode == 0, run.stderr


@pages_where(lambda page: "lti-grader " in page.read_text())
def test_every_command_shown_exists_with_its_options(page):
    lines = "".join(blocks(page, "sh", "bash", "console")).replace("\\\n", " ")
    shown = re.findall(r"^(?:\$ )?lti-grader (.*)", lines, re.M) + re.findall(
        r"`lti-grader ([a-z][^`]*)`", page.read_text()
    )
    for line in shown:
        words, command = shlex.split(line, comments=True), cli
        while isinstance(command, click.Group) and words and not words[0].startswith("-"):
            command = command.commands[words.pop(0)]
        known = {
            name for parameter in command.params for name in (*parameter.opts, *parameter.secondary_opts)
        }
        assert {word.partition("=")[0] for word in words if word.startswith("--")} <= known | {"--help"}, line


@pages_where(lambda page: True)
def test_links_lead_somewhere(page):
    prose = re.sub(r"^ *```.*?^ *```", "", page.read_text(), flags=re.M | re.S)
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_references_name_every_command_setting_and_page():
    commands, settings, readme = (
        (ROOT / name).read_text() for name in ("docs/commands.md", "docs/settings.md", "README.md")
    )
    assert [name for name in command_names() if f"`{name}" not in commands] == []
    assert [name for name in Settings.model_fields if f"`LTI_GRADER_{name.upper()}`" not in settings] == []
    assert [page.name for page in (ROOT / "docs").glob("*.md") if f"docs/{page.name}" not in readme] == []
