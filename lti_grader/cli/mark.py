"""`lti-grader mark`."""

from collections.abc import Iterable, Iterator
from math import isnan
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from lti_grader.cli.progress import progress_bar
from lti_grader.cli.root import cli
from lti_grader.errors import UserError

if TYPE_CHECKING:
    from lti_grader.marking.criteria import Case, Criteria
    from lti_grader.marking.results import CaseResult
    from lti_grader.marking.sandbox import Sandbox

DIFF_MARKS = {"same": "  ", "expected": "- ", "actual": "+ ", "gap": "  …"}
MATCHES = ["lines", "exact", "tokens", "words", "numbers", "any_order", "contains", "pattern"]


@cli.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--cases",
    "folder",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder of NAME.in and NAME.out files. Files in its data/ folder are put beside the program.",
)
@click.option(
    "--exercise",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="An exercise's folder, in place of --cases and the options that follow.",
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
def mark(file: Path, folder: Path | None, exercise: Path | None, as_json: bool, **options: Any) -> None:
    """Run a program, notebook or zip on test cases, in the sandbox."""
    import json

    from lti_grader.config import load_settings
    from lti_grader.exercises.reading import read_exercise
    from lti_grader.exercises.trees import tree_of_path
    from lti_grader.marking.evaluation import evaluate
    from lti_grader.marking.explain import START_IS_MISSING
    from lti_grader.marking.policy import attempt_score
    from lti_grader.marking.sandbox import Sandbox
    from lti_grader.translations import whole_percent

    settings, source_of = load_settings(), click.get_current_context().get_parameter_source
    if exercise and not folder:
        if given := [name for name in options if source_of(name) is not ParameterSource.DEFAULT]:
            raise click.UsageError(
                f"--{given[0].replace('_', '-')} goes with --cases: an exercise has its own rules."
            )
        definition = read_exercise(tree_of_path(exercise), exercise.resolve().name)
        criteria, starter = definition.criteria, definition.starter_text
    elif folder and not exercise:
        criteria, starter = _criteria(folder, settings.legacy_encoding, **options), ""
    else:
        raise click.UsageError("Give either --cases or --exercise.")
    files, attachments = _read_program(file, settings.legacy_encoding)
    sandbox = Sandbox.from_settings(settings)
    criteria = _completed(sandbox, _in_language_of(files, criteria))
    with progress_bar("Marking") as progress:
        found = evaluate(sandbox, files, criteria, starter, progress=progress, attachments=attachments)

    if found.note:
        click.echo(found.note, err=True)
    messages = [one.problem.message for one in found.cases if one.problem]
    if folder and not criteria.references and START_IS_MISSING in messages:
        click.echo("If the .out files hold prompts, give their program as --reference.", err=True)
    score, rules = attempt_score(criteria, found), list(map(str, found.broken_rules + found.unclear_rules))
    if as_json:
        summary = {"passed": found.passed, "total": found.total, "score": score, "rules": rules}
        click.echo(json.dumps({**summary, "cases": list(map(_record, found.cases))}))
        return
    lines = [*(line for result in found.cases for line in result_lines(result)), *rules]
    if exercise:
        lines.append("the score waits for a marker" if score is None else f"score {whole_percent(score)}%")
    click.echo("\n".join([*lines, f"passed {found.passed}, total {found.total}"]))


def _criteria(
    folder: Path,
    legacy_encoding: str,
    reference: Path | None,
    seconds: float,
    checker: Path | None,
    seed: int | None,
    **comparison: Any,
) -> "Criteria":
    from lti_grader.formats.hand_ins import source_text
    from lti_grader.marking.criteria import Comparison, Criteria, Limits, Solution

    def text(path: Path) -> str:
        return source_text(path.name, path.read_bytes(), legacy_encoding)

    # Click's ranges let it through.
    if isnan(seconds + (comparison["tolerance"] or 0)):
        raise click.BadParameter("nan is not a number.")
    data = folder / "data"
    return Criteria(
        references=[Solution(source=text(reference))] if reference else [],
        cases=_read_cases(folder, legacy_encoding),
        data_files={
            path.relative_to(data).as_posix(): path.read_bytes() for path in data.rglob("*") if path.is_file()
        },
        comparison=Comparison(**comparison | ({"match": "checker"} if checker else {})),
        checker=text(checker) if checker else "",
        seed=seed,
        limits=Limits(cpu_seconds=seconds),
    )


def _read_program(file: Path, legacy_encoding: str) -> tuple[dict[str, str], dict[str, bytes]]:
    """Its source files, and its other files."""
    from lti_grader.formats.hand_ins import read_hand_in

    name = click.format_filename(file.name) + ("" if file.suffix else ".py")
    hand_in = read_hand_in(name, file.read_bytes(), legacy_encoding)
    if not hand_in.files:
        reasons = " ".join(str(skipped.reason) for skipped in hand_in.skipped)
        raise UserError("%(file)s: %(reason)s", file=name, reason=reasons)
    return {source.clean_name: source.text for source in hand_in.files}, dict(hand_in.attachments)


def _in_language_of(files: Iterable[str], criteria: "Criteria") -> "Criteria":
    """Tests that name no language serve a program in any."""
    from lti_grader.languages import language_named, language_of_files

    language = language_of_files(files) or language_named(criteria.language)
    if "language" not in criteria.model_fields_set:
        return criteria.model_copy(update={"language": language.key, "filename": language.filename})
    if language.key != criteria.language:
        wanted = language_named(criteria.language).name
        raise UserError("The exercise is in %(wanted)s, not %(given)s.", wanted=wanted, given=language.name)
    return criteria


def _completed(sandbox: "Sandbox", criteria: "Criteria") -> "Criteria":
    """With the expected answers that the first solution supplies."""
    from lti_grader.marking.reference import complete, lacks_expectation

    criteria, failures = complete(sandbox, criteria)
    if failures:
        failed = failures[0].result
        click.echo("\n".join(result_lines(failed)), err=True)
        raise UserError("The reference solution fails the test %(name)s.", name=failed.name)
    if lonely := [case.name for case in criteria.cases if case.kind != "pytest" and lacks_expectation(case)]:
        raise UserError("%(name)s.in has no %(name)s.out beside it.", name=lonely[0])
    return criteria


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


def result_lines(result: "CaseResult") -> Iterator[str]:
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
