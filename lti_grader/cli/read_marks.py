"""``lti-grader read-marks``: what an import would read from a gradebook."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from lti_grader.cli.root import cli

if TYPE_CHECKING:
    from lti_grader.formats.tables import Sheet


def name_the_sheet(table: "Sheet", asked_for: str | None) -> None:
    """A workbook may have a sheet for each group, and only one is read."""
    if asked_for is None and len(table.sheets) > 1:
        click.echo(f"Reading “{table.sheet}”. --sheet chooses from: {', '.join(table.sheets)}.", err=True)


@cli.command("read-marks")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--column", help="The column of marks. Without it, the columns are listed.")
@click.option("--sheet", help="The sheet of a workbook. By default, the first that lists students.")
@click.option(
    "--out-of",
    type=click.FloatRange(0, 1e6, min_open=True),
    help="The top of the scale, for percentages and letters.",
)
@click.option("--zero-is-absent", is_flag=True, help="Read a zero as not having sat the exam.")
@click.option("--letters", default="", help="Each letter's lowest percentage, as in 'A=85, B=70, F=0'.")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON line for each student.")
def read_marks(
    file: Path,
    column: str | None,
    sheet: str | None,
    out_of: float | None,
    zero_is_absent: bool,
    letters: str,
    as_json: bool,
) -> None:
    """Show the marks that an import would read from FILE (CSV, TSV, XLSX, XLS or ODS)."""
    import json

    from lti_grader.config import load_settings
    from lti_grader.formats.gradebooks import read_gradebook
    from lti_grader.formats.marks import parse_letters

    gradebook = read_gradebook(file.name, file.read_bytes(), load_settings().legacy_encoding, sheet)
    name_the_sheet(gradebook.table, sheet)
    if column is None:
        for found in gradebook.mark_columns():
            scale = f"out of {found.out_of:g}" if found.out_of else "on a scale that the file does not state"
            summary = f"{found.header}: {found.marks} marks, {scale}"
            click.echo(json.dumps(found._asdict()) if as_json else summary)
        return

    readings = gradebook.marks(
        column, maximum=out_of, zero_is_absent=zero_is_absent, letters=parse_letters(letters)
    )
    stated = gradebook.out_of(gradebook.column(column))
    width = max(len(person.label) for person in gradebook.people)
    for person, row, (mark, problem) in zip(gradebook.people, gradebook.rows, readings, strict=True):
        if as_json:
            record = {
                "student": person.label,
                "mark": mark and mark.value,
                "low": mark and mark.low,
                "high": mark and mark.high,
                "out_of": stated,
                **{field: getattr(person, field) or None for field in ("name", "email", "number", "section")},
                "problem": problem and str(problem),
            }
            click.echo(json.dumps(record))
        else:
            ends = dict.fromkeys(f"{end:g}" for end in mark[:2]) if mark else ["?" if problem else "absent"]
            click.echo(f"{person.label:{width}}  {' to '.join(ends)}")
        if problem:
            click.echo(f"Line {row.line}: {problem}", err=True)
    for row in gradebook.nameless:
        click.echo(f"Line {row.line} names no student, and is left out.", err=True)
