"""Keeping several ``lti-grader`` commands running as one."""

import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Sequence

from lti_grader.config import Settings
from lti_grader.jobs.registry import Queue

log = logging.getLogger(__name__)

START_SECONDS = 10
"""A command that exits by itself this early has a fault that a restart will not mend."""

# Training holds the interpreter for seconds on end, so it gets a process of its own.
WORKERS = [
    ["worker", *(f"--queue={queue}" for queue in Queue if queue != Queue.SLOW)],
    ["worker", f"--queue={Queue.SLOW}"],
]


def start(settings: Settings, arguments: Sequence[str]) -> subprocess.Popen[bytes]:
    # Our matrices are small: BLAS threads would only take cores from the other processes.
    environment = {
        "OMP_NUM_THREADS": "1",
        "OPENBLAS_NUM_THREADS": "1",
        **os.environ,
        **settings.environment(),
    }
    return subprocess.Popen([sys.executable, "-P", "-m", "lti_grader", *arguments], env=environment)


def supervise(settings: Settings, commands: Sequence[Sequence[str]]) -> int:
    """Run the commands, restarting any that dies, until SIGTERM or SIGINT. Returns an exit status."""
    stopping = threading.Event()
    for signal_number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(signal_number, lambda *_: stopping.set())
    children = [(start(settings, command), time.monotonic()) for command in commands]
    try:
        while not stopping.wait(0.5):
            for index, (child, started) in enumerate(children):
                if child.poll() is None:
                    continue
                if child.returncode > 0 and time.monotonic() - started < START_SECONDS:
                    return child.returncode
                log.warning("restarting", extra={"command": commands[index][0], "status": child.returncode})
                children[index] = (start(settings, commands[index]), time.monotonic())
        return 0
    finally:
        for child, _ in children:
            child.terminate()
        for child, _ in children:
            child.wait()
