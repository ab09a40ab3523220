"""Reads a run's output, and stops it at the limits that span its processes.

Time is CPU time, or time spent asleep. Waiting for a busy machine counts as neither.
"""

import os
import select
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple

from lti_grader.marking.criteria import Limits
from lti_grader.marking.sandbox.records import Limit, SandboxBusy

POLL_SECONDS = 0.05
MAX_SLOWDOWN = 60
_IDLE_FACTOR = 2
_TICKS_PER_SECOND = os.sysconf("SC_CLK_TCK")
_PAGE_BYTES = os.sysconf("SC_PAGE_SIZE")

on_sleep: ContextVar[Callable[[], None]] = ContextVar("on_sleep", default=lambda: None)
"""Called whenever this thread's program is found asleep, so that a worker can lend its core."""


class Usage(NamedTuple):
    cpu_seconds: float
    memory_bytes: int
    asleep: bool


def busy() -> SandboxBusy:
    return SandboxBusy("The server was too busy to finish the tests. They will be run again.")


def _status(path: Path) -> list[bytes]:
    """The fields of a ``stat`` file, from the state onward: see proc_pid_stat(5)."""
    return (path / "stat").read_bytes().rpartition(b") ")[2].split()


def _processes(session: int) -> Iterator[Path]:
    for name in filter(str.isdigit, os.listdir("/proc")):  # noqa: PTH208
        with suppress(OSError):
            if os.getsid(int(name)) == session:
                yield Path("/proc", name)


def usage(session: int) -> Usage:
    ticks = pages = 0
    states: set[bytes] = set()
    for process in _processes(session):
        with suppress(OSError):
            status = _status(process)
            ticks += sum(map(int, status[11:15]))
            pages += int(status[21])
            states.update(_status(thread)[0] for thread in (process / "task").iterdir())
    asleep = bool(states) and states.isdisjoint({b"R", b"D"})
    return Usage(ticks / _TICKS_PER_SECOND, pages * _PAGE_BYTES, asleep)


def watch(
    session: int, sizes: Mapping[int, int], limits: Limits
) -> tuple[Limit | None, dict[int, bytearray]]:
    """Read each pipe in ``sizes``, up to its size, until all close or a limit is reached."""
    received = {pipe: bytearray() for pipe in sizes}
    poller = select.poll()
    for pipe in sizes:
        poller.register(pipe, select.POLLIN)
    open_pipes, idle_seconds, polls = len(sizes), 0.0, 0
    next_poll = time.monotonic() + POLL_SECONDS
    while open_pipes:
        for pipe, _ in poller.poll(max(0, next_poll - time.monotonic()) * 1000):
            if chunk := os.read(pipe, 1 << 16):
                received[pipe] += chunk
                if len(received[pipe]) > sizes[pipe]:
                    return "output", received
            else:
                poller.unregister(pipe)
                open_pipes -= 1
        if time.monotonic() < next_poll:
            continue
        # Counting polls, and not the clock, forgives a pause of the whole machine.
        polls += 1
        used = usage(session)
        next_poll = time.monotonic() + POLL_SECONDS
        if used.asleep:
            idle_seconds += POLL_SECONDS
            on_sleep.get()()
        if used.cpu_seconds > limits.cpu_seconds:
            return "time", received
        if used.memory_bytes > limits.memory_mb << 20:
            return "memory", received
        if idle_seconds > _IDLE_FACTOR * limits.cpu_seconds:
            return "idle", received
        if polls * POLL_SECONDS > MAX_SLOWDOWN * limits.cpu_seconds:
            raise busy()
    return None, received
