"""Runs a program of the system's, such as a compiler, or one that it made."""

from __future__ import annotations

import posix

from lti_grader.marking.sandbox.inside import channel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def become(argv: list[str], environment: dict[str, str]) -> None:
    import _signal

    posix.closerange(3, 1024)
    # Python ignores these, and a program inherits that.
    for number in (_signal.SIGPIPE, _signal.SIGXFSZ):
        _signal.signal(number, _signal.SIG_DFL)
    if not argv[0].startswith("/"):
        posix.chmod(argv[0], 0o755)
    posix.execve(argv[0], argv, environment)


def main(job: dict[str, Any]) -> None:
    if not job["collect"] or not (child := posix.fork()):
        become(job["argv"], job["environment"])
    status = posix.waitstatus_to_exitcode(posix.waitpid(child, 0)[1])
    from pathlib import Path

    for path in sorted({path for pattern in job["collect"] for path in Path().glob(pattern)}):
        if path.is_file():
            channel.report("attachment", str(path), path.read_bytes())
    posix._exit(status if status >= 0 else 128 - status)
