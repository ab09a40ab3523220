"""`lti-grader measure`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from lti_grader.cli.progress import progress_bar
from lti_grader.cli.root import cli
from lti_grader.errors import UserError
from lti_grader.messages import Message

if TYPE_CHECKING:
    from lti_grader.metrics import Measurement

TABLE_COLUMNS = ("sloc", "comments", "mccabe", "nesting_depth", "functions", "maintainability")


@cli.command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print every metric, a JSON line a file.")
@click.option(
    "--starter",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Starter code, to leave out of the live metrics.",
)
@click.option(
    "--legacy-encoding", default="cp1252", show_default=True, help="For files that are not Unicode."
)
def measure(paths: tuple[Path, ...], as_json: bool, starter: Path | None, legacy_encoding: str) -> None:
    """Measure source files, notebooks, zips and folders, without running them."""
    import codecs
    import gc

    from lti_grader.formats.hand_ins import source_text
    from lti_grader.formats.on_disk import programs_in
    from lti_grader.languages import languages_of
    from lti_grader.metrics import measure_many
    from lti_grader.metrics.collector import collector_paused

    try:
        codecs.lookup(legacy_encoding)
    except LookupError as error:
        raise click.BadParameter(str(error), param_hint="--legacy-encoding") from error
    given = source_text(starter.name, starter.read_bytes(), legacy_encoding) if starter else ""
    files = [file for path in paths for file in programs_in(path, legacy_encoding)]
    if not files:
        raise UserError("No source files were found in %(paths)s.", paths=", ".join(map(str, paths)))
    sources = [text for _, text in files if isinstance(text, str)]
    named = [(name.rpartition("/")[0], name) for name, text in files if isinstance(text, str)]
    with progress_bar("Measuring") as progress, collector_paused():
        measurements = iter(measure_many(sources, [given] * len(sources), progress, languages_of(named)))
        # All that is left lives until the command ends, and scanning it would add a tenth to the time.
        gc.freeze()
    results = [(name, next(measurements) if isinstance(text, str) else text) for name, text in files]
    if as_json:
        lines = _json_lines(results)
    else:
        lines = _table(results) if len(results) > 1 else _details(*results[0])
    click.echo("\n".join(lines))


def _json_lines(results: list[tuple[str, "Measurement | Message"]]) -> list[str]:
    from functools import cache
    from json import dumps

    listed = cache(dumps)
    lines = []
    for name, result in results:
        if isinstance(result, Message):
            metrics, live, problem, concepts = "null", "null", dumps(str(result)), "[]"
        else:
            metrics, live = result.as_json()
            problem = "null" if result.parses else dumps(str(result.problem))
            concepts = listed(result.concepts)
        fields = f'"metrics": {metrics}, "problem": {problem}, "live": {live}, "concepts": {concepts}'
        lines.append(f'{{"file": {dumps(name)}, {fields}}}')
    return lines


def _table(results: list[tuple[str, "Measurement | Message"]]) -> list[str]:
    lines = ["  ".join([*TABLE_COLUMNS, "file"])]
    for name, result in results:
        metrics, problem = ({}, result) if isinstance(result, Message) else (result.metrics, result.problem)
        cells = [
            (f"{metrics[column]:.0f}" if metrics else "-").rjust(len(column)) for column in TABLE_COLUMNS
        ]
        lines.append("  ".join([*cells, f"{name}: {problem}" if problem else name]))
    return lines


def _details(name: str, result: "Measurement | Message") -> list[str]:
    from lti_grader.metrics import METRIC_LABELS

    if isinstance(result, Message):
        raise UserError("%(file)s: %(reason)s", file=name, reason=str(result))
    live = result.live
    lines = [f"{name}: {result.problem}" if result.problem else name, f"{'As written':>44}{'Live':>12}"]
    for metric, value in result.metrics.items():
        live_value = round(live[metric], 2) if metric in live else ""
        lines.append(f"{METRIC_LABELS[metric]!s:32}{round(value, 2):>12}{live_value:>12}".rstrip())
    return [*lines, f"Concepts: {', '.join(result.concepts) or 'none'}"]
