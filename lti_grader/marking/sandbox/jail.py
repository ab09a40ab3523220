"""Starts bubblewrap, afresh for each run, so that no case leaves anything for the next."""

import ast
import errno
import json
import marshal
import math
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

import lti_grader
from lti_grader.config import Settings
from lti_grader.marking.criteria import Limits
from lti_grader.marking.sandbox.interpreter import PACKAGES, Interpreter, find_interpreter, package_mounts
from lti_grader.marking.sandbox.records import Job, Run, SandboxBusy, SandboxUnavailable
from lti_grader.marking.sandbox.runner import NOBODY, TEST_FILE, WORK
from lti_grader.marking.sandbox.seccomp import syscall_filter
from lti_grader.marking.sandbox.watch import busy, watch
from lti_grader.messages import Message

PYTEST_TIME_FACTOR = 10
_START = (
    "import marshal\nwith open({}, 'rb') as f: job = marshal.loads(f.read())\n"
    "runner = {{}}; exec(marshal.loads(job['runner']), runner); runner['main'](job)"
)
_ISOLATION = [
    *("--unshare-user", "--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts"),
    *("--unshare-cgroup-try", "--hostname", "sandbox", "--new-session", "--die-with-parent"),
    *("--cap-drop", "ALL"),
]
_DEVICES = ["--dev-bind", "/dev/null", "/dev/null", "--dev-bind", "/dev/urandom", "/dev/urandom"]
_ENVIRONMENT = {
    "HOME": WORK,
    "TMPDIR": WORK,
    "LC_ALL": "C.UTF-8",
    "PYTHONPATH": PACKAGES,
    "PYTHONTZPATH": "/usr/share/zoneinfo",
    "PYTHONUTF8": "1",
    "PYTHONDONTWRITEBYTECODE": "1",
    # The same program must earn the same mark twice, even if it prints a set.
    "PYTHONHASHSEED": "0",
    "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    "MPLBACKEND": "Agg",
    # Each thread and arena reserves address space, which the memory limit counts.
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "MALLOC_ARENA_MAX": "1",
}
_KILLED_FROM_OUTSIDE = {128 + signal.SIGKILL, 128 + signal.SIGTERM}


class Sandbox:
    """Runs jobs on one interpreter. ``private`` folders stay hidden even if they lie within its libraries."""

    def __init__(
        self, python: Path | None = None, packages: Sequence[str] = ("numpy",), private: Sequence[Path] = ()
    ) -> None:
        self.python = python or Path(sys.executable)
        self.packages = packages
        self.private = [*private, Path(lti_grader.__file__).parents[1]]

    @classmethod
    def from_settings(cls, settings: Settings) -> "Sandbox":
        return cls(settings.sandbox_python, settings.sandbox_package_names, [settings.data])

    def problem(self) -> Message | None:
        """Why no sandbox can start here, or None if one can."""
        try:
            run = self.run(Job({"main.py": b"import decimal, random"}, "main.py", Limits()))
        except (SandboxUnavailable, SandboxBusy) as error:
            return error.message
        return _cannot_start(" ".join(map(" ".join, run.report[1:]))).message if run.exit_status else None

    def run(self, job: Job) -> Run:
        """Run the job, or raise SandboxUnavailable or SandboxBusy: neither is the program's fault."""
        if job.kind == "pytest" and not self._interpreter.pytest:
            raise SandboxUnavailable(
                "The sandbox's interpreter, %(python)s, lacks these packages: %(packages)s.",
                python=str(self.python),
                packages="pytest",
            )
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
            raise _cannot_start(str(error)) from error
        return run

    @cached_property
    def _interpreter(self) -> Interpreter:
        return find_interpreter(self.python, self.packages)

    @cached_property
    def _command(self) -> list[str]:
        if sys.platform != "linux":
            raise SandboxUnavailable("The sandbox needs Linux.")
        if not (bwrap := shutil.which("bwrap")):
            raise SandboxUnavailable("The sandbox needs bubblewrap, which is not installed on the server.")
        mounts = _with_folders(self._interpreter.mounts(self.private) + _DEVICES)
        return [bwrap, *_ISOLATION, *mounts]

    def _run_once(self, job: Job) -> Run:
        command = list(self._command)
        limits = job.limits
        if job.kind == "pytest":
            limits = limits.model_copy(update={"cpu_seconds": PYTEST_TIME_FACTOR * limits.cpu_seconds})
            command += ["--dir", PACKAGES, *package_mounts(self._interpreter.pytest)]
            job = job._replace(files={**job.files, TEST_FILE: job.code.encode()})
        # Each file takes whole pages.
        disk = (limits.disk_mb << 20) + sum(len(content) + (1 << 16) for content in job.files.values())
        command += ["--perms", "0777", "--size", str(disk), "--tmpfs", WORK, "--chdir", WORK]
        typed = _as_lines(job.stdin).encode()

        with ExitStack() as ours:
            with ExitStack() as theirs:
                stdout, stderr, report, info = (_pipe(ours, theirs) for _ in range(4))
                payload = _memory_file(theirs, self._payload(job, limits, report[1].fileno()))
                seccomp = _memory_file(theirs, syscall_filter())
                # With no /proc to link to, /dev/stdin is a copy of the input.
                copy = _memory_file(theirs, typed)
                command += ["--perms", "0444", "--file", str(copy), "/dev/stdin", "--remount-ro", "/"]
                passed = [payload, seccomp, copy, report[1].fileno(), info[1].fileno()]
                command += ["--seccomp", str(seccomp), "--info-fd", str(info[1].fileno())]
                if as_root := os.geteuid() == 0:
                    # Only root can reach an interpreter in root's home, but no process limit binds root.
                    # So bwrap mounts as root, and the runner becomes nobody before it does anything else.
                    gate, release = _pipe(theirs, ours)
                    passed.append(gate.fileno())
                    command += ["--userns-block-fd", str(gate.fileno())]
                    command += ["--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID"]
                else:
                    command += ["--uid", str(NOBODY), "--gid", str(NOBODY)]
                process = subprocess.Popen(
                    [*command, self._interpreter.executable, "-S", "-s", "-c", _START.format(payload)],
                    stdin=_memory_file(theirs, typed),
                    stdout=stdout[1],
                    stderr=stderr[1],
                    pass_fds=passed,
                    env=_ENVIRONMENT,
                    cwd="/",
                    start_new_session=True,
                )
            ours.callback(_stop, process)
            if not (details := info[0].read()):
                raise _cannot_start(stderr[0].read().decode(errors="replace"))
            first_process = json.loads(details)["child-pid"]
            if as_root:
                _map_root_and_nobody(first_process)
                release.write(b"\n")
            size = limits.output_kb << 10
            pipes = [stdout[0].fileno(), stderr[0].fileno(), report[0].fileno()]
            # The report is in hexadecimal, which doubles its size.
            limit, received = watch(
                first_process, dict(zip(pipes, (size, size, 2 * size), strict=True)), limits
            )
            if not limit:
                limit = "time" if process.wait() == 128 + signal.SIGXCPU else None

        printed, complaints = (received[pipe][:size].decode(errors="replace") for pipe in pipes[:2])
        run = Run(process.returncode, limit, printed, complaints, _records(received[pipes[2]]))
        if run.exit_status < 0 and not limit:
            raise busy()
        if run.report[:1] != [["started"]] and limit != "output":
            raise busy() if limit else _cannot_start(run.stderr)
        return run

    def _payload(self, job: Job, limits: Limits, report_fd: int) -> bytes:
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
            "runner": self._interpreter.runner,
            "report_fd": report_fd,
            "as_root": os.geteuid() == 0,
            "limits": resources,
            "seconds": job.limits.cpu_seconds,
            "files": dict(job.files),
            "main": job.main,
            "kind": job.kind,
            "call": _split_call(job.code) if job.kind == "call" else None,
            "collect": list(job.collect),
        }
        return marshal.dumps(payload, 2)


def _split_call(code: str) -> tuple[str, str, list[str]]:
    """The statements that prepare a call, the expression that gives its value, and the names they call."""
    tree = ast.parse(code)
    callees = [node.func for node in ast.walk(tree) if isinstance(node, ast.Call)]
    called, statements = [one.id for one in callees if isinstance(one, ast.Name)], tree.body
    last = statements.pop() if statements and isinstance(statements[-1], ast.Expr) else ast.Constant(None)
    return "\n".join(map(ast.unparse, statements)), ast.unparse(last), called


def _as_lines(text: str) -> str:
    """Input as a keyboard would send it, whatever editor or form it came from."""
    text = text.replace("\r\n", "\n")
    return text if not text or text.endswith("\n") else text + "\n"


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


def _records(report: bytearray) -> list[list[str]]:
    records = []
    for line in report.decode(errors="replace").split("\n")[:-1]:
        with suppress(ValueError):
            records.append([bytes.fromhex(field).decode() for field in line.split(",")])
    return records


def _out_of_memory_kills() -> list[str]:
    return [line for line in Path("/proc/vmstat").read_text().splitlines() if line.startswith("oom_kill")]


def _cannot_start(output: str) -> SandboxUnavailable:
    return SandboxUnavailable(
        "The sandbox cannot start: %(cause)s. It needs bubblewrap 0.8 or later, and a system or container "
        "that allows user namespaces.",
        cause=output.strip().rpartition("\n")[2].rstrip(".") or "no reason given",
    )
