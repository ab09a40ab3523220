"""``lti-grader demo``: the tool inside a practice LMS, on this machine."""

import json
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import click

from lti_grader.cli.progress import progress_bar
from lti_grader.cli.root import cli


@cli.command()
@click.option("--course", type=click.Path(path_type=Path), metavar="DIR", help="Replay this course folder.")
@click.option("--target", metavar="COLUMN", help="The column of its grades.csv to estimate.")
@click.option(
    "--check", is_flag=True, help="Play the term over HTTP, print the gradebook's estimates and exit."
)
@click.option(
    "--lms",
    type=click.Choice(["moodle", "canvas"]),
    default="moodle",
    show_default=True,
    help="Whose rules apply.",
)
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, help="The practice LMS's port. [default: any]"
)
def demo(course: Path | None, target: str | None, check: bool, lms: str, port: int) -> None:
    """Run the tool inside a practice LMS, with a sample course. Nothing is kept."""
    from lti_grader.config import load_settings
    from lti_grader.db.base import now
    from lti_grader.demo import replay, script, seeding
    from lti_grader.demo.stage import staged
    from lti_grader.marking.sandbox import Sandbox

    if target and not course:
        raise click.UsageError("--target names a column of the folder given with --course.")
    played = (
        script.replay_of(course, target, load_settings().legacy_encoding) if course else script.sample(now())
    )
    for stop in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, lambda number, frame: sys.exit(128 + number if check else 0))

    with staged(played, lms, port) as stage:
        if check:
            grades = replay.play(stage, played, _step)
            if all(grade is None for grade in grades.values()):
                click.echo("Nothing was released: the model abstains, or nobody has enough work.", err=True)
            click.echo(json.dumps({"continuous_assessment": grades}))
            return
        seeding.seed(stage, played)
        if problem := played.labs and Sandbox.from_settings(stage.tool.site.settings).problem():
            click.echo(
                f"Uploads will be kept and measured, but their tests will not run. {problem}", err=True
            )
        click.echo("The demo is ready. Open this address, and press Ctrl+C here to stop.", err=True)
        click.echo(f"{stage.lms.url}/")
        with suppress(KeyboardInterrupt):
            stage.tool.wait_for(lambda: None)


@contextmanager
def _step(name: str) -> Iterator[Callable[[int, int], None]]:
    if not sys.stderr.isatty():
        click.echo(name, err=True)
    with progress_bar(name) as progress:
        yield progress
