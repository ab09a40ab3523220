"""The generated course, as folders to try the other commands on."""

from pathlib import Path

import click

from lti_grader.cli.root import cli
from lti_grader.errors import UserError


@cli.command()
@click.argument("directory", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
def sample(directory: Path) -> None:
    """Write the demo's generated course as two course folders."""
    from datetime import UTC, datetime

    from lti_grader.demo.sample import cohorts
    from lti_grader.formats.course_folder import write_course_folder

    terms = {directory / "last-year": cohorts.last_year, directory / "this-year": cohorts.this_year}
    if taken := next(filter(Path.exists, terms), None):
        raise UserError("%(path)s exists already. Choose another name.", path=str(taken))
    for folder, generate in terms.items():
        write_course_folder(folder, generate(datetime.now(UTC)))
        click.echo(folder)
