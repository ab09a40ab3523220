"""The first code inside the sandbox. It gives up its privileges, sets the limits and runs the job.

The student's program shares this process, so the outside trusts nothing that it reports once that starts.
Each import here slows every case, which is why it uses ``posix`` and not ``os``. It may run on any
Python from 3.9.
"""
# ruff: noqa: PTH123

from __future__ import annotations

import _sitebuiltins
import atexit
import builtins
import posix
import resource
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

WORK = "/sandbox/"
TEST_FILE = "test_instructor.py"
PROMPT_START, PROMPT_END = "\ufdd0", "\ufdd1"
NOBODY = 65534
MOST_REFUSALS = 20
REPORT_FD = -1


def report(*fields: str) -> None:
    record = b",".join(field.encode("utf-8", "replace").hex().encode() for field in fields)
    with open(REPORT_FD, "wb", closefd=False) as channel:
        channel.write(record + b"\n")


def confine(as_root: bool, limits: dict[str, int]) -> None:
    if as_root:
        posix.setgroups([])
        posix.setresgid(NOBODY, NOBODY, NOBODY)
        posix.setresuid(NOBODY, NOBODY, NOBODY)
    for name, value in limits.items():
        # Below its hard limit, CPU time ends in SIGXCPU, which tells the cause.
        resource.setrlimit(getattr(resource, name), (value, value + (name == "RLIMIT_CPU")))


def write_files(files: dict[str, bytes]) -> None:
    for name, content in files.items():
        if "/" in name:
            import os

            os.makedirs(WORK + name.rpartition("/")[0], exist_ok=True)  # noqa: PTH103
        with open(WORK + name, "wb") as file:
            file.write(content)


def marked_input(prompt: object = "", /) -> str:
    """``input``, with its prompt set apart from the program's answer."""
    if prompt != "":
        sys.stdout.write(f"{PROMPT_START}{prompt}{PROMPT_END}")
    line = sys.stdin.readline()
    if not line:
        raise EOFError("EOF when reading a line")
    return line.removesuffix("\n")


def describe(error: BaseException) -> list[str]:
    """The error's type and text, and the last place in the student's files that it passed through."""
    filename, line, text = "", 0, str(error)
    step = error.__traceback__
    while step:
        path = step.tb_frame.f_code.co_filename
        if path.startswith(WORK) and path != WORK + TEST_FILE:
            filename, line = path, step.tb_lineno
        step = step.tb_next
    if isinstance(error, SyntaxError) and (error.filename or "").startswith(WORK):
        filename, line, text = error.filename or "", error.lineno or 0, error.msg
    names = " ".join(kind.__name__ for kind in type(error).__mro__)
    return [names, text[:2000], filename.removeprefix(WORK), str(line)]


def literal(value: Any) -> str:
    """The value as source text, with subclasses and NumPy's types written as plain ones."""
    if type(value).__module__ == "numpy" and hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return "{" + ", ".join(f"{literal(key)}: {literal(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(literal, value)) + "]"
    if isinstance(value, tuple):
        return "(" + ", ".join(map(literal, value)) + (",)" if len(value) == 1 else ")")
    if isinstance(value, (set, frozenset)):
        return "{" + ", ".join(map(literal, value)) + "}" if value else "set()"
    if value is None or type(value) in (bool, int, float, complex, str, bytes):
        return repr(value)
    return f"<{type(value).__name__} {value!r}>"


def load(filename: str, name: str) -> None:
    module = sys.modules[name] = type(sys)(name)
    module.__file__ = WORK + filename
    sys.argv[:] = [filename]
    with open(WORK + filename, encoding="utf-8", newline="") as file:
        source = file.read()
    exec(compile(source, WORK + filename, "exec", dont_inherit=True), vars(module))


class Call:
    """Imports the student's file, away from the test's input and output, and then makes the call.

    Beginners write the main program below their functions, which are defined by the time it asks for input.
    """

    def __init__(self, filename: str, setup: str, expression: str, called: list[str]) -> None:
        self.filename, self.setup, self.expression, self.called = filename, setup, expression, called
        self.name = filename.rpartition("/")[2].removesuffix(".py")
        self.stdin, self.stdout = posix.dup(0), posix.dup(1)
        self.is_imported, self.refusals = False, 0

    def run(self) -> None:
        # Descriptors are swapped, and not sys.stdin, which the file may keep. One line shows if it is read.
        unread, sender = posix.pipe()
        posix.write(sender, b"\n")
        posix.close(sender)
        posix.dup2(unread, 0)
        posix.dup2(posix.open("/dev/null", posix.O_WRONLY), 1)
        builtins.input = self.input
        try:
            load(self.filename, self.name)
        except SystemExit:
            report("interrupted")
        except Exception:
            if not self.refusals and posix.read(unread, 1):
                raise
            report("interrupted")
        self.call()

    def input(self, prompt: object = "", /) -> str:
        if self.is_imported:
            return marked_input(prompt)
        self.refusals += 1
        if self.refusals > MOST_REFUSALS:
            self.call_and_leave()
        raise EOFError("EOF when reading a line")

    def call_and_leave(self) -> None:
        """No error gets out of a loop that asks again after a bare ``except``, so call from within it."""
        report("interrupted")
        try:
            self.call()
        except BaseException as error:
            if not isinstance(error, SystemExit):
                report("error", *describe(error))
        atexit._run_exitfuncs()
        sys.stdout.flush()
        posix._exit(0)

    def call(self) -> None:
        sys.stdout.flush()
        posix.dup2(self.stdin, 0)
        posix.dup2(self.stdout, 1)
        self.is_imported = True
        report("imported")
        namespace = vars(sys.modules[self.name])
        for name in self.called:
            # The student's `list = [1, 2]` must not break the test's `list(...)`.
            if hasattr(builtins, name) and not callable(namespace.get(name)):
                namespace.pop(name, None)
        exec(compile(self.setup, "<call>", "exec", dont_inherit=True), namespace)
        value = eval(compile(self.expression, "<call>", "eval", dont_inherit=True), namespace)
        report("value", literal(value))


class PytestReporter:
    """Reports each test as it ends, and stops one that loops so that the others still run."""

    def __init__(self, seconds_per_test: float) -> None:
        import signal

        def stop(*_: object) -> None:
            raise TimeoutError

        signal.signal(signal.SIGPROF, stop)
        self.start_clock = lambda: signal.setitimer(signal.ITIMER_PROF, seconds_per_test)
        self.stop_clock = lambda: signal.setitimer(signal.ITIMER_PROF, 0)

    def pytest_collection_finish(self, session: Any) -> None:
        for item in session.items:
            report("collected", item.nodeid.partition("::")[2])

    def pytest_exception_interact(self, call: Any) -> None:
        if call.when == "collect":
            report("error", *describe(call.excinfo.value.__cause__ or call.excinfo.value))

    def pytest_runtest_call(self) -> None:
        self.start_clock()

    def pytest_runtest_makereport(self, item: Any, call: Any) -> None:
        self.stop_clock()
        name = item.nodeid.partition("::")[2]
        if call.excinfo:
            report("failed", name, *describe(call.excinfo.value))
        elif call.when == "call":
            report("passed", name)


def run_pytest(folder: str, seconds_per_test: float) -> None:
    import pytest

    sys.path.insert(0, folder)
    options = ["--noconftest", "-c", "/dev/null", "--rootdir", WORK, "--import-mode=importlib", "--tb=no"]
    for plugin in ("cacheprovider", "faulthandler", "doctest", "pastebin", "junitxml", "stepwise"):
        options += ["-p", f"no:{plugin}"]
    pytest.main([*options, WORK + TEST_FILE], plugins=[PytestReporter(seconds_per_test)])


def report_files_at_exit(names: list[str]) -> None:
    import gc
    from contextlib import suppress
    from io import IOBase

    @atexit.register
    def report_files() -> None:
        # Python would flush a file that was never closed, but only after this.
        for item in gc.get_objects():
            if isinstance(item, IOBase):
                with suppress(OSError, ValueError):
                    item.flush()
        for name in names:
            with suppress(OSError), open(WORK + name, encoding="utf-8", errors="replace") as file:
                report("file", name, file.read())


def main(job: dict[str, Any]) -> None:
    global REPORT_FD
    REPORT_FD = job["report_fd"]
    confine(job["as_root"], job["limits"])
    # A student's file must not stand in for a module that is imported here.
    sys.path.remove("")
    if job["collect"]:
        report_files_at_exit(job["collect"])
    write_files(job["files"])
    vars(builtins).update({name: _sitebuiltins.Quitter(name, "Ctrl-D") for name in ("exit", "quit")})
    vars(builtins)["help"] = _sitebuiltins._Helper()
    folder = (WORK + job["main"]).rpartition("/")[0]
    report("started")
    try:
        if job["kind"] == "pytest":
            run_pytest(folder, job["seconds"])
            return
        sys.path.insert(0, folder)
        if job["kind"] == "call":
            Call(job["main"], *job["call"]).run()
        else:
            builtins.input = marked_input
            load(job["main"], "__main__")
    except SystemExit:
        raise
    except BaseException as error:
        report("error", *describe(error))
        sys.exit(1)
