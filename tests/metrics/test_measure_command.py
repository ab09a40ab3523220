import json
import subprocess
import sys
import zipfile

from click.testing import CliRunner

from lti_grader.cli import cli
from lti_grader.metrics import measure
from tests.support.programs import SUM_OF_EVENS

ACCENTED = SUM_OF_EVENS.replace("Limit", "Límite")


def run(*arguments):
    return CliRunner().invoke(cli, ["measure", *map(str, arguments)])


def records(*arguments):
    result = run(*arguments, "--json")
    assert result.exit_code == 0, result.output
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_a_folder_gives_the_same_metrics_for_every_way_of_saving(tmp_path):
    cell = {"cell_type": "code", "source": "%matplotlib inline\n" + ACCENTED}
    (tmp_path / "a.PY").write_bytes(ACCENTED.encode("utf-16"))
    (tmp_path / "b.py.txt").write_bytes(ACCENTED.replace("\n", "\r\n").encode("cp1252"))
    (tmp_path / "c.ipynb").write_text(json.dumps({"cells": [cell], "nbformat": 4}))
    with zipfile.ZipFile(tmp_path / "d.zip", "w") as archive:
        archive.writestr("lab/main.py", ACCENTED)
        archive.writestr("__MACOSX/lab/._main.py", b"\0")
    (tmp_path / "notes.pdf").write_bytes(b"%PDF-")
    (tmp_path / ".venv").mkdir()
    (tmp_path / ".venv/site.py").write_text("x = 1")

    found = records(tmp_path)

    names = ["a.PY", "b.py.txt", "c.ipynb", "d.zip/lab/main.py"]
    assert [record["file"] for record in found] == [f"{tmp_path}/{name}" for name in names]
    # A cell starts with a blank line.
    sources = [ACCENTED, ACCENTED, "\n" + ACCENTED, ACCENTED]
    assert [record["metrics"] for record in found] == [measure(source).metrics for source in sources]
    assert all(record["problem"] is None for record in found)


def test_a_bad_file_is_listed_with_its_cause_and_stops_nothing(tmp_path):
    (tmp_path / "old.py").write_text("print 'hi'\n")
    (tmp_path / "scan.py").write_bytes(b"%PDF-1.7")
    old, scan = records(tmp_path)
    assert old["metrics"]["sloc"] == 1
    assert "Python 2" in old["problem"]
    assert scan["metrics"] is None
    assert "Hand in the source file" in scan["problem"]
    assert "old.py: Line 1 is Python 2" in run(tmp_path).stdout


def test_one_file_is_shown_in_full_with_its_starter_left_out(tmp_path):
    (tmp_path / "script").write_text(SUM_OF_EVENS)
    (tmp_path / "starter.py").write_text("total = 0\n")
    lines = run(tmp_path / "script", "--starter", tmp_path / "starter.py").stdout.splitlines()
    assert ["Statements", "8", "7"] in [line.split() for line in lines]


def test_bad_input_gets_one_line(tmp_path):
    for arguments in ([tmp_path], [tmp_path / "missing.py"], [tmp_path, "--legacy-encoding", "klingon"]):
        result = run(*arguments)
        assert result.exit_code != 0
        assert len(result.stderr.splitlines()) == 1


def test_measuring_a_file_imports_nothing_heavy(tmp_path):
    (tmp_path / "a.py").write_text(SUM_OF_EVENS)
    command = [sys.executable, "-X", "importtime", "-m", "lti_grader", "measure", str(tmp_path / "a.py")]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "radon" in imports
    assert not [name for name in ("numpy", "pydantic", "joblib", "sqlalchemy") if name in imports]
