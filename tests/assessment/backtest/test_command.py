import json

import pytest
from click.testing import CliRunner

from lti_grader.cli import cli
from tests.support.generated_courses import generate


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    generated, folder = generate(size=30, weeks=3, source=False), tmp_path_factory.mktemp("course")
    rows = [f"{student},{mark}" for student, mark in generated.marks.items()]
    (folder / "grades.csv").write_text("\n".join(["student,final", *rows, "absent,"]))
    fields = ("student", "assignment", "exercise", "score", "submitted_at")
    lines = [
        json.dumps({name: getattr(work, name) for name in fields}, default=str)
        for work in generated.course.work
    ]
    (folder / "submissions.jsonl").write_text("\n".join(lines))
    return folder


def run(folder, *arguments):
    return CliRunner().invoke(cli, ["backtest", str(folder), "--kind", "index", *map(str, arguments)])


def test_json_goes_to_standard_output_and_the_report_to_its_file(folder, tmp_path):
    report = tmp_path / "report.html"
    found = json.loads(run(folder, "--target", "final", "--json", "--report", report).stdout)
    assert (found["students"], found["left_out"]) == (30, 1)
    assert found["weeks"]
    assert f"<dd>{found['scores']['model']['rmse']:.2f}</dd>" in report.read_text(encoding="utf-8")


def test_the_summary_lists_the_baselines(folder):
    assert "A line through the number of exercises solved" in run(folder, "--target", "final").stdout


def test_a_cut_before_any_work_is_explained(folder):
    assert "nothing to test" in run(folder, "--target", "final", "--until", "2020-01-01").stdout


def test_a_report_that_cannot_be_written_is_refused_before_any_work(folder, tmp_path):
    outcome = run(folder, "--target", "final", "--report", tmp_path / "missing" / "report.html")
    assert outcome.exit_code != 0
    assert "is not a folder" in outcome.stderr
