"""The program's keyboard and screen."""

from __future__ import annotations

import atexit
import io
import posix
import sys

from lti_grader.marking.sandbox.inside.channel import PROMPT_END, PROMPT_START, TYPED_END, TYPED_START, report

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Marks show where a printed prompt may be. On a long input they would use up time and the output's limit.
MARKED_SILENT_READS = iter(range(1, 101))


def mark(marker: str) -> None:
    """Put a marker in the real output, whatever encoding or stream the program has given ``sys.stdout``."""
    try:
        if sys.stdout.fileno() == 1:
            sys.stdout.flush()
            posix.write(1, marker.encode())
    except (OSError, AttributeError):
        return


def marked_input(prompt: object = "", /) -> str:
    """``input``, with its prompt set apart from the program's answer."""
    if prompt != "" or next(MARKED_SILENT_READS, 0):
        mark(PROMPT_START)
        sys.stdout.write(str(prompt))
        mark(PROMPT_END)
    line = sys.stdin.readline()
    if not line:
        raise EOFError("EOF when reading a line")
    return line.removesuffix("\n")


def leave() -> None:
    """End the run in a way that no ``except`` can catch."""
    atexit._run_exitfuncs()
    sys.stdout.flush()
    posix._exit(0)


class Keyboard(io.RawIOBase):
    """Gives one line at a time and echoes it. It ends the run when asked for a line that was not typed."""

    def __init__(self, typed: bytes, is_ended: bool) -> None:
        self.typed, self.is_ended = io.BytesIO(typed), is_ended

    def readable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 0

    def readinto(self, buffer: Any) -> int:
        line = self.typed.readline(len(buffer))
        if line:
            mark(TYPED_START + line.decode(errors="replace") + TYPED_END)
        elif not self.is_ended:
            report("waiting")
            leave()
        buffer[: len(line)] = line
        return len(line)


def connect(is_ended: bool) -> None:
    """Behave as a terminal does: both streams in one, a line at a time, with what is typed among them."""
    posix.dup2(1, 2)
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    keyboard = Keyboard(posix.pread(0, posix.fstat(0).st_size, 0), is_ended)
    sys.stdin = io.TextIOWrapper(io.BufferedReader(keyboard), encoding="utf-8")
