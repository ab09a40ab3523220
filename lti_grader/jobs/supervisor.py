"""Keeping several ``lti-grader`` commands running as one."""

import ctypes
import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence

from lti_grader.config import Settings
from lti_grader.jobs.registry import Queue

log = logging.getLogger(__name__)

START_SECONDS = 30
"""A command that exits this soon after the first start has a fault that a restart will not mend."""
_PR_SET_PDEATHSIG = 1

# Training holds the interpreter for seconds on end, so it gets a process of its own.
WORKERS = [
    ["worker", *(f"--queue={queue}" for queue in Queue if queue != Queue.SLOW)],
    ["worker", f"--queue={Queue.SLOW}"],
]


def start(
    settings: Settings, arguments: Sequence[str], prepare: Callable[[], None] | None = None
) -> subprocess.Popen[bytes]:
    # Our matrices are small: BLAS threads would only take cores from the other processes.
    environment = {
        "OMP_NUM_THREADS": "1",
        "OPENBLAS_NUM_THREADS": "1",
        **os.environ,
        **settings.environment(),
    }
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "lti_grader", *arguments], env=environment, preexec_fn=prepare
    )


def supervise(settings: Settings, commands: Sequence[Sequence[str]]) -> int:
    """Run the commands, restarting any that dies, until SIGTERM or SIGINT. Returns an exit status."""
    stopping = threading.Event()
    for signal_number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(signal_number, lambda *_: stopping.set())
    started = time.monotonic()
    children = [start(settings, command, _end_with_parent) for command in commands]
    try:
        while not stopping.wait(0.5):
            for index, child in enumerate(children):
                if child.poll() is None:
                    continue
                if child.returncode > 0 and time.monotonic() - started < START_SECONDS:
                    return child.returncode
                log.warning("restarting", extra={"command": commands[index][0], "status": child.returncode})
                children[index] = start(settings, commands[index], _end_with_parent)
        return 0
    finally:
        for child in children:
            child.terminate()
        for child in children:
            child.wait()


def _end_with_parent() -> None:
    """Otherwise a killed supervisor's children would keep the port, and it could not start again."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)
