"""Starts bubblewrap, afresh for each run, so that no case leaves anything for the next.

It serves every language. The interpreter is here only as the first program inside, which sets the limits.
"""

import errno
import json
import marshal
import math
import os
import re
import shutil
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO, NamedTuple

from lti_grader.marking.criteria import Limits
from lti_grader.marking.sandbox.inside.channel import NOBODY, PROMPT_END, PROMPT_START, WORK
from lti_grader.marking.sandbox.interpreter import Interpreter
from lti_grader.marking.sandbox.records import RunResult, SandboxUnavailable
from lti_grader.marking.sandbox.seccomp import syscall_filter
from lti_grader.marking.sandbox.watch import busy, watch

_START = (
    "import marshal\nwith open({}, 'rb') as f: payload = marshal.loads(f.read())\n"
    "start = {{}}; exec(marshal.loads(payload['modules']['start']), start); start['main'](payload)"
)
_ISOLATION = [
    *("--unshare-user", "--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts"),
    *("--unshare-cgroup-try", "--hostname", "sandbox", "--new-session", "--die-with-parent"),
    *("--cap-drop", "ALL"),
]
_DEVICES = ["--dev-bind", "/dev/null", "/dev/null", "--dev-bind", "/dev/urandom", "/dev/urandom"]
# Each of malloc's arenas reserves address space, which the memory limit counts.
ENVIRONMENT = {"HOME": WORK, "TMPDIR": WORK, "LC_ALL": "C.UTF-8", "MALLOC_ARENA_MAX": "1"}
_MARKS_IN_A_CHARACTER = re.compile(b"(?:%s)++([\x80-\xbf]?)" % (PROMPT_START + PROMPT_END).encode())
_KILLED_FROM_OUTSIDE = {128 + signal.SIGKILL, 128 + signal.SIGTERM}


class EntryPoint(NamedTuple):
    """Calls ``main(arguments)`` of a module in ``inside``, with ``files`` in the working folder."""

    module: str
    arguments: Mapping[str, object]
    files: Mapping[str, bytes]
    limits: Limits
    stdin: str
    shown: Mapping[str, str]
    """Host paths, by the path at which the program sees them."""
    environment: Mapping[str, str]
    attachment_bytes: int
    secret: bytes = b""
    """Arrives as an unread descriptor, so that a process can be forked that never held it."""


class Jail:
    def __init__(self, interpreter: Interpreter, private: Sequence[Path]) -> None:
        if sys.platform != "linux":
            raise SandboxUnavailable("The sandbox needs Linux.")
        if not (bwrap := shutil.which("bwrap")):
            raise SandboxUnavailable("The sandbox needs bubblewrap, which is not installed on the server.")
        self.bwrap, self.interpreter, self.private = bwrap, interpreter, private
        self._mounts = lru_cache(maxsize=32)(self._find_mounts)

    def run(self, job: EntryPoint) -> RunResult:
        try:
            run = self._run_once(job)
            if run.exit_status in _KILLED_FROM_OUTSIDE and not run.limit:
                # A program can also kill itself. Then it does so again, and the kernel has no hand in it.
                kills = _out_of_memory_kills()
                run = self._run_once(job)
                if _out_of_memory_kills() != kills:
                    raise busy()
        except OSError as error:
            if error.errno in (errno.EAGAIN, errno.ENOMEM, errno.EMFILE, errno.ENFILE):
                raise busy() from error
            raise cannot_start(str(error)) from error
        return run

    def _run_once(self, job: EntryPoint) -> RunResult:
        command, limits = [self.bwrap, *_ISOLATION, *self._mounts(tuple(job.shown.items()))], job.limits
        # Each file takes whole pages.
        disk = (limits.disk_mb << 20) + sum(len(content) + (1 << 16) for content in job.files.values())
        command += ["--perms", "0777", "--size", str(disk), "--tmpfs", WORK, "--chdir", WORK]
        typed = job.stdin.encode()

        with ExitStack() as ours:
            with ExitStack() as theirs:
                stdout, stderr, report, info = (_pipe(ours, theirs) for _ in range(4))
                secret = _memory_file(theirs, job.secret)
                payload = _memory_file(theirs, self._payload(job, report[1].fileno(), secret))
                seccomp = _memory_file(theirs, syscall_filter())
                # With no /proc to link to, /dev/stdin is a copy of the input.
                copy = _memory_file(theirs, typed)
                command += ["--perms", "0444", "--file", str(copy), "/dev/stdin", "--remount-ro", "/"]
                passed = [payload, secret, seccomp, copy, report[1].fileno(), info[1].fileno()]
                command += ["--seccomp", str(seccomp), "--info-fd", str(info[1].fileno())]
                if as_root := os.geteuid() == 0:
                    # Only root can reach an interpreter in root's home, but no process limit binds root.
                    # So bwrap mounts as root, and the first program becomes nobody at once.
                    gate, release = _pipe(theirs, ours)
                    passed.append(gate.fileno())
                    command += ["--userns-block-fd", str(gate.fileno())]
                    command += ["--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID"]
                else:
                    command += ["--uid", str(NOBODY), "--gid", str(NOBODY)]
                process = subprocess.Popen(
                    [*command, self.interpreter.executable, "-SsB", "-Xutf8", "-c", _START.format(payload)],
                    stdin=_memory_file(theirs, typed),
                    stdout=stdout[1],
                    stderr=stderr[1],
                    pass_fds=passed,
                    env={**ENVIRONMENT, **job.environment},
                    cwd="/",
                    start_new_session=True,
                )
            ours.callback(_stop, process)
            if not (details := info[0].read()):
                raise cannot_start(stderr[0].read().decode(errors="replace"))
            first_process = json.loads(details)["child-pid"]
            if as_root:
                _map_root_and_nobody(first_process)
                release.write(b"\n")
            size = limits.output_kb << 10
            pipes = [stdout[0].fileno(), stderr[0].fileno(), report[0].fileno()]
            # The report is in hexadecimal, which doubles its size.
            limit, received = watch(
                first_process,
                dict(zip(pipes, (size, size, 2 * (size + job.attachment_bytes)), strict=True)),
                limits,
            )
            if not limit:
                limit = "time" if process.wait() == 128 + signal.SIGXCPU else None

        printed, complaints = (_text(received[pipe][:size]) for pipe in pipes[:2])
        run = RunResult(process.returncode, limit, printed, complaints, *_records(received[pipes[2]]))
        if run.exit_status < 0 and not limit:
            raise busy()
        if run.report[:1] != [["started"]] and limit != "output":
            raise busy() if limit else cannot_start(run.stderr)
        return run

    def _find_mounts(self, shown: tuple[tuple[str, str], ...]) -> list[str]:
        return _with_folders(self.interpreter.mounts(self.private, dict(shown)) + _DEVICES)

    def _payload(self, job: EntryPoint, report_fd: int, secret_fd: int) -> bytes:
        limits = job.limits
        resources = {
            # The watcher stops a run sooner. This holds if the watcher is starved or gone.
            "RLIMIT_CPU": math.ceil(limits.cpu_seconds) + 1,
            "RLIMIT_AS": limits.memory_mb << 20,
            # bubblewrap's own first process may count as one.
            "RLIMIT_NPROC": limits.processes + 1,
            "RLIMIT_NOFILE": 128,
            "RLIMIT_MSGQUEUE": 0,
            "RLIMIT_CORE": 0,
        }
        payload = {
            "modules": self.interpreter.modules,
            "report_fd": report_fd,
            "as_root": os.geteuid() == 0,
            "limits": resources,
            "files": dict(job.files),
            "module": job.module,
            "arguments": {**job.arguments, "secret_fd": secret_fd},
        }
        return marshal.dumps(payload, 2)


def as_lines(text: str) -> str:
    """Input as a keyboard would send it, whatever editor or form it came from."""
    text = text.replace("\r\n", "\n")
    return text if not text or text.endswith("\n") else text + "\n"


def _text(output: bytearray) -> str:
    """A program that prints byte by byte can read, and so be marked, in the middle of a character."""
    return _MARKS_IN_A_CHARACTER.sub(lambda marks: marks[1] or marks[0], output).decode(errors="replace")


def _with_folders(mounts: list[str]) -> list[str]:
    """Add the mounts' parents, which bwrap would make for their owner alone, and the temporary folders."""
    targets = [mounts[at + 2] for at, word in enumerate(mounts) if word.endswith(("-bind", "-symlink"))]
    parents = sorted({str(parent) for target in targets for parent in Path(target).parents[:-1]})
    arguments = [word for parent in parents for word in ("--dir", parent)]
    # The interpreter itself may live in one of these.
    for folder in {"/tmp", "/dev/shm"}.difference(parents):
        arguments += ["--symlink", WORK, folder]
    return arguments + mounts


def _pipe(reader_owner: ExitStack, writer_owner: ExitStack) -> tuple[BinaryIO, BinaryIO]:
    reader, writer = os.pipe()
    return (
        reader_owner.enter_context(os.fdopen(reader, "rb", buffering=0)),
        writer_owner.enter_context(os.fdopen(writer, "wb", buffering=0)),
    )


def _memory_file(owner: ExitStack, content: bytes) -> int:
    """A sealed file, so that the program cannot use it to store more than its disk limit."""
    import fcntl

    descriptor = os.memfd_create("job", os.MFD_CLOEXEC | os.MFD_ALLOW_SEALING)
    owner.callback(os.close, descriptor)
    os.pwrite(descriptor, content, 0)
    fcntl.fcntl(descriptor, fcntl.F_ADD_SEALS, fcntl.F_SEAL_WRITE | fcntl.F_SEAL_GROW | fcntl.F_SEAL_SHRINK)
    return descriptor


def _map_root_and_nobody(process: int) -> None:
    for name in ("uid_map", "gid_map"):
        Path(f"/proc/{process}/{name}").write_text(f"0 0 1\n{NOBODY} {NOBODY} 1\n")


def _stop(process: subprocess.Popen[bytes]) -> None:
    """Once bwrap dies, so does the first process inside, and with it all the others."""
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _records(report: bytearray) -> tuple[list[list[str]], dict[str, bytes]]:
    records, attachments = [], {}
    for line in report.decode(errors="replace").split("\n")[:-1]:
        with suppress(ValueError):
            match [bytes.fromhex(field) for field in line.split(",")]:
                case [b"attachment", name, content]:
                    attachments[name.decode()] = content
                case fields:
                    records.append([field.decode() for field in fields])
    return records, attachments


def _out_of_memory_kills() -> list[str]:
    return [line for line in Path("/proc/vmstat").read_text().splitlines() if line.startswith("oom_kill")]


def cannot_start(output: str) -> SandboxUnavailable:
    return SandboxUnavailable(
        "The sandbox cannot start: %(cause)s. It needs bubblewrap 0.8 or later, and a system or container "
        "that allows user namespaces.",
        cause=output.strip().rpartition("\n")[2].rstrip(".") or "no reason given",
    )
