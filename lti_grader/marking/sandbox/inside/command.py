"""Runs a program of the system's, such as a compiler, or one that it made."""
# ruff: noqa: PTH123

from __future__ import annotations

import _stat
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


def files_at(path: str) -> list[str]:
    """The file, or all those in a folder, whose path ends in a slash."""
    try:
        if not path.endswith("/"):
            return [path] if _stat.S_ISREG(posix.stat(path).st_mode) else []
        entries = sorted(one.path + "/" * one.is_dir(follow_symlinks=False) for one in posix.scandir(path))
    except OSError:
        return []
    return [found for entry in entries for found in files_at(entry)]


def main(job: dict[str, Any]) -> None:
    if not job["collect"] or not (child := posix.fork()):
        become(job["argv"], job["environment"])
    status = posix.waitstatus_to_exitcode(posix.waitpid(child, 0)[1])
    for path in [path for wanted in job["collect"] for path in files_at(wanted)]:
        with open(path, "rb") as file:
            channel.report("attachment", path, file.read())
    posix._exit(status if status >= 0 else 128 - status)
