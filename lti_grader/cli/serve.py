"""Running the tool: everything at once, or one role per command."""

import os
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from lti_grader.cli.root import cli

if TYPE_CHECKING:
    from lti_grader.services.site import Site


def listening_options(command: Callable[..., Any]) -> Callable[..., Any]:
    for option in (
        click.option(
            "--processes", type=click.IntRange(1), default=2, show_default=True, help="Web processes."
        ),
        click.option(
            "--port", type=click.IntRange(1, 65535), help="[default: that of a loopback URL, or 8000]"
        ),
        click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on."),
    ):
        command = option(command)
    return command


def _open_for_serving(host: str, port: int | None) -> "tuple[Site, int]":
    from lti_grader import logs
    from lti_grader.config import load_settings
    from lti_grader.services.operating import exposure
    from lti_grader.services.site import open_site

    settings, port = exposure.resolve_port(load_settings(), port)
    exposure.check(settings, host, port)
    logs.configure(settings.log_level)
    return open_site(settings), port


@cli.command()
@listening_options
def serve(host: str, port: int | None, processes: int) -> None:
    """Migrate the database, then run the pages and the workers."""
    from lti_grader.jobs.queues import open_queue
    from lti_grader.jobs.registry import Queue
    from lti_grader.jobs.supervisor import WORKERS, supervise

    site, port = _open_for_serving(host, port)
    open_queue(site, Queue.QUICK)  # A wrong address is then one error, and not one from each worker.
    click.echo(f"Serving {site.settings.url} on {host}:{port}, with data in {site.settings.data}", err=True)
    web_command = ["web", f"--host={host}", f"--port={port}", f"--processes={processes}"]
    sys.exit(supervise(site.settings, [web_command, *WORKERS]))


@cli.command()
@listening_options
def web(host: str, port: int | None, processes: int) -> None:
    """Run the pages only."""
    from lti_grader.web.server import Server

    site, port = _open_for_serving(host, port)
    Server(site, host, port, processes).run()


@cli.command()
@click.option(
    "--queue",
    "queues",
    multiple=True,
    type=click.Choice(["quick", "marking", "platform", "slow"]),
    help="Work only on this queue, in one process. Repeat it for several.",
)
def worker(queues: tuple[str, ...]) -> None:
    """Run the workers only."""
    from lti_grader import logs
    from lti_grader.jobs.registry import Queue
    from lti_grader.jobs.supervisor import WORKERS, supervise
    from lti_grader.jobs.worker import Worker
    from lti_grader.services.site import open_site

    site = open_site()
    logs.configure(site.settings.log_level)
    if queues:
        # Where pages and workers share a machine, a student's upload comes first. But on SQLite it also
        # waits for whichever worker is writing, so there they must not starve.
        os.nice(5 if site.database.is_sqlite else 15)
        Worker(site, {Queue(name) for name in queues}).run()
    else:
        sys.exit(supervise(site.settings, WORKERS))
