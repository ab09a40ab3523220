"""`lti-grader mark`."""

from collections.abc import Iterator
from math import isnan
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lti_grader.cli.progress import progress_bar
from lti_grader.cli.root import cli
from lti_grader.errors import UserError

if TYPE_CHECKING:
    from lti_grader.marking.criteria import Case
    from lti_grader.marking.results import CaseResult

DIFF_MARKS = {"same": "  ", "expected": "- ", "actual": "+ ", "gap": "  …"}
MATCHES = ["lines", "exact", "tokens", "words", "numbers", "any_order", "contains", "pattern"]


@cli.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--cases",
    "folder",
    required=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder of NAME.in and NAME.out files. Files in its data/ folder are put beside the program.",
)
@click.option(
    "--reference",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A solution that must pass. It supplies missing .out files, and its prompts are ignored.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the results as one JSON object.")
@click.option(
    "--seconds", type=click.FloatRange(0.1, 30), default=2, show_default=True, help="CPU time a case."
)
@click.option(
    "--match", type=click.Choice(MATCHES), default="lines", show_default=True, help="How output is compared."
)
@click.option(
    "--checker",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Compare by this Python file's check(given, expected, output).",
)
@click.option(
    "--seed", type=click.IntRange(0, 2**32 - 1), help="Make every run draw the same random numbers."
)
@click.option("--printed-prompts", is_flag=True, help="Allow prompts that print() writes.")
@click.option("--ignore-case", is_flag=True, help="Ignore capital and small letters.")
@click.option("--check-decimals", is_flag=True, help="Refuse 2.5 for 2.50, and 6.0 for 6.")
@click.option("--tolerance", type=click.FloatRange(0, 1e9), help="Accept numbers that differ by this much.")
def mark(
    file: Path,
    folder: Path,
    reference: Path | None,
    as_json: bool,
    seconds: float,
    checker: Path | None,
    seed: int | None,
    **comparison: Any,
) -> None:
    """Run a program, notebook or zip on test cases, in the sandbox."""
    import json

    from lti_grader.config import load_settings
    from lti_grader.formats.hand_ins import read_hand_in, source_text
    from lti_grader.marking.cases import run_cases
    from lti_grader.marking.criteria import Comparison, Criteria, Limits, Solution
    from lti_grader.marking.explain import START_IS_MISSING
    from lti_grader.marking.program import arrange
    from lti_grader.marking.reference import complete
    from lti_grader.marking.sandbox import Sandbox

    # Click's ranges let it through.
    if isnan(seconds + (comparison["tolerance"] or 0)):
        raise click.BadParameter("nan is not a number.")
    settings = load_settings()
    data = folder / "data"
    criteria = Criteria(
        cases=_read_cases(folder, settings.legacy_encoding),
        data_files={
            path.relative_to(data).as_posix(): path.read_bytes() for path in data.rglob("*") if path.is_file()
        },
        comparison=Comparison(**comparison | ({"match": "checker"} if checker else {})),
        checker=source_text(checker.name, checker.read_bytes(), settings.legacy_encoding) if checker else "",
        seed=seed,
        limits=Limits(cpu_seconds=seconds),
    )
    name = click.format_filename(file.name) + ("" if file.suffix else ".py")
    hand_in = read_hand_in(name, file.read_bytes(), settings.legacy_encoding)
    if not hand_in.files:
        reasons = " ".join(str(skipped.reason) for skipped in hand_in.skipped)
        raise UserError("%(file)s: %(reason)s", file=name, reason=reasons)
    program = arrange(
        {source.python_name: source.text for source in hand_in.files},
        criteria.filename,
        dict(hand_in.attachments),
    )
    sandbox = Sandbox.from_settings(settings)
    if reference:
        solution = source_text(reference.name, reference.read_bytes(), settings.legacy_encoding)
        criteria = criteria.model_copy(update={"references": [Solution(source=solution)]})
    criteria, failures = complete(sandbox, criteria)
    if failures:
        failed = failures[0].result
        click.echo("\n".join(_lines(failed)), err=True)
        raise UserError("The reference solution fails the test %(name)s.", name=failed.name)
    if lonely := [case.name for case in criteria.cases if case.stdout is None]:
        raise UserError("%(name)s.in has no %(name)s.out beside it.", name=lonely[0])
    with progress_bar("Marking") as progress:
        results = run_cases(sandbox, program, criteria, progress)

    if not reference and any(one.problem and one.problem.message == START_IS_MISSING for one in results):
        click.echo("If the .out files hold prompts, give their program as --reference.", err=True)
    passed = sum(result.passed for result in results)
    if as_json:
        click.echo(
            json.dumps({"passed": passed, "total": len(results), "cases": list(map(_record, results))})
        )
    else:
        lines = [line for result in results for line in _lines(result)]
        click.echo("\n".join([*lines, f"passed {passed}, total {len(results)}"]))


def _read_cases(folder: Path, legacy_encoding: str) -> list["Case"]:
    from lti_grader.formats.text import decode, normalise
    from lti_grader.marking.pairs import cases_from_pairs, is_case_file

    paths = [path for path in folder.iterdir() if is_case_file(path.name)]
    texts = {click.format_filename(path.name): decode(path.read_bytes(), legacy_encoding) for path in paths}
    cases = cases_from_pairs({name: text and normalise(text) for name, text in texts.items()})
    if not cases:
        raise UserError("%(folder)s holds no NAME.in and NAME.out files.", folder=str(folder))
    return cases


def _record(result: "CaseResult") -> dict[str, object]:
    problem = result.problem
    return {
        "name": result.name,
        "passed": result.passed,
        "verdict": result.verdict,
        "input": result.stdin,
        "message": problem and str(problem.message),
        "error": (problem and problem.detail) or None,
        "line": (problem and problem.line) or None,
        "diff": [DIFF_MARKS[line.kind] + line.text for line in result.diff],
    }


def _lines(result: "CaseResult") -> Iterator[str]:
    if not (problem := result.problem):
        yield f"ok    {result.name}"
        return
    yield f"FAIL  {result.name}: {problem.message}"
    details = [f"line {problem.line}: {problem.source_line}"] if problem.line else []
    details += problem.detail.splitlines()
    details += [result.checker_fault] * bool(result.checker_fault)
    if result.stdin.strip():
        details += ["input:", *(f"  {line}" for line in result.stdin.splitlines()[:10])]
    if result.diff:
        details += ["- expected, + printed:", *(DIFF_MARKS[line.kind] + line.text for line in result.diff)]
    yield from (f"      {line}" for line in details)
