"""The tool's own processes, on a throwaway installation."""

import os
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import requests

from lti_grader.config import load_settings
from lti_grader.errors import UserError
from lti_grader.jobs import supervisor
from lti_grader.services.site import Site, open_site

Value = TypeVar("Value")

#: With these set, the demo would write into a real installation.
INSTALLATION_VARIABLES = ("LTI_GRADER_DATABASE_URL", "LTI_GRADER_QUEUE_URL", "LTI_GRADER_SECRET")
#: Waits for a line from the demo. If none comes, the demo was killed outright and could not clean up.
WATCHDOG = 'folder=$1; shift; read line || { kill "$@"; sleep 1; rm -rf "$folder"; }'


@dataclass(frozen=True)
class RunningTool:
    site: Site
    port: int
    processes: list[subprocess.Popen[bytes]]

    def wait_for(self, condition: Callable[[], Value | None]) -> Value:
        """Poll for a true value, for as long as the tool runs."""
        while not (value := condition()):
            if any(process.poll() is not None for process in self.processes):
                raise UserError("One of the tool's processes has stopped. Its last words are above.")
            time.sleep(0.1)
        return value

    def is_listening(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


@contextmanager
def running_tool() -> Iterator[RunningTool]:
    """Start the pages and the workers. Nothing of them is left afterwards, on disk or in memory."""
    for name in INSTALLATION_VARIABLES:
        os.environ.pop(name, None)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    with ExitStack() as cleanup:
        folder = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="lti-grader-demo-"))
        # The LMS is at 127.0.0.1, so to a browser this is another site, as in real life.
        own = {"url": f"http://localhost:{port}", "data": Path(folder), "log_level": "WARNING"}
        site = open_site(load_settings().model_copy(update=own))
        cleanup.callback(site.database.engine.dispose)
        processes: list[subprocess.Popen[bytes]] = []
        cleanup.callback(_stop, processes)
        for command in (["web", f"--port={port}"], *supervisor.WORKERS):
            processes.append(supervisor.start(site.settings, command))
        arguments = ["sh", "-c", WATCHDOG, "watchdog", folder, *(str(process.pid) for process in processes)]
        cleanup.callback(subprocess.Popen(arguments, stdin=subprocess.PIPE).communicate, b"done\n")
        try:
            yield RunningTool(site, port, processes)
        except requests.RequestException as error:
            raise UserError("The tool did not answer as expected: %(cause)s", cause=str(error)) from error


def _stop(processes: list[subprocess.Popen[bytes]]) -> None:
    """Nothing that they are doing is worth waiting for."""
    if not processes:
        return
    web, *workers = processes
    for worker in workers:
        worker.kill()
    # Gunicorn takes its own children along, and on this signal it does so at once.
    web.send_signal(signal.SIGQUIT)
    for process in processes:
        process.wait()
