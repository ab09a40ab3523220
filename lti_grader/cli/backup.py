"""Backing up, restoring, and getting over a lost secret."""

from pathlib import Path

import click

from lti_grader.cli.progress import progress_bar
from lti_grader.cli.root import cli
from lti_grader.errors import UserError


@cli.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def backup(file: Path) -> None:
    """Copy the whole database to one file, while the tool runs."""
    from lti_grader.services.operating.backups import back_up
    from lti_grader.services.site import open_existing

    site = open_existing()
    with progress_bar("Backing up") as progress:
        rows = back_up(site, file, progress)
    click.echo(f"Wrote {rows} rows to {file}. The secret is not in it: keep a copy of that too.", err=True)


@cli.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--replace", is_flag=True, help="Discard what the database holds now.")
@click.option("--new-secret", is_flag=True, help="The backup's secret is lost: make new keys.")
def restore(file: Path, replace: bool, new_secret: bool) -> None:
    """Fill the database, SQLite or PostgreSQL, from a backup."""
    from lti_grader.config import load_settings
    from lti_grader.services.operating import backups
    from lti_grader.services.site import open_unchecked

    site = open_unchecked(load_settings())
    with progress_bar("Restoring") as progress:
        rows = backups.restore(site, file, progress, replace=replace, new_secret=new_secret)
    click.echo(f"Restored {rows} rows.", err=True)


@cli.command("replace-secret")
@click.confirmation_option(prompt="This discards the signing keys, LMS API tokens and sessions. Go on?")
def replace_secret() -> None:
    """Adopt this node's secret when the old one is lost or leaked."""
    from lti_grader.config import load_settings
    from lti_grader.services.operating import backups
    from lti_grader.services.site import open_unchecked

    if backups.replace_secret(open_unchecked(load_settings())):
        click.echo(
            "Done. Start every node with this secret; teachers enter their API tokens again.", err=True
        )
    else:
        raise UserError(
            "The database has this secret already, so nothing changed. First set LTI_GRADER_SECRET to a new "
            "one or, if it is not set, delete the file named secret in the data folder."
        )
