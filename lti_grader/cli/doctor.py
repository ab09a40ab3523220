"""Checking an installation."""

import sys

import click

from lti_grader.cli.root import cli

_COLOURS = {"ok": "green", "warning": "yellow", "failed": "red"}


@cli.command()
def doctor() -> None:
    """Check the settings, sandbox, database, queue and workers."""
    from lti_grader.config import load_settings
    from lti_grader.jobs.doctor import examine

    failed = False
    for check, state, detail in examine(load_settings()):
        click.echo(f"{click.style(f'{state:8}', fg=_COLOURS[state])}{check:11}{detail}")
        failed |= state == "failed"
    sys.exit(failed)


@cli.command("retry-jobs")
def retry_jobs() -> None:
    """Run again the jobs that paused or failed because their workers died."""
    from lti_grader.db import outbox
    from lti_grader.services.site import open_existing

    with open_existing().database.write_unlocked() as db:
        count = outbox.retry_fatal(db)
    click.echo(f"Jobs to be run again: {count}.", err=True)
