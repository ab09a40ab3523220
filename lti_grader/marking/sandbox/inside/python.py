"""Runs a Python program, or imports it and makes a call."""
# ruff: noqa: PTH123

from __future__ import annotations

import _sitebuiltins
import atexit
import builtins
import posix
import sys

from lti_grader.marking.sandbox.inside import libraries, terminal
from lti_grader.marking.sandbox.inside.channel import WORK, describe, report

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MOST_REFUSALS = 20
OWN_FRAMES = 50


def allow_for_own_frames() -> None:
    """A program may recurse as deep as in plain Python, though this code lies below it on the stack."""
    get_limit, set_limit = sys.getrecursionlimit, sys.setrecursionlimit
    set_limit(get_limit() + OWN_FRAMES)
    vars(sys).update(
        getrecursionlimit=lambda: get_limit() - OWN_FRAMES,
        setrecursionlimit=lambda limit: set_limit(min(limit + OWN_FRAMES, 2**31 - 1)),
    )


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


def load(filename: str, name: str, is_notebook: bool = False) -> None:
    module = sys.modules[name] = type(sys)(name)
    module.__file__ = WORK + filename
    sys.argv[:] = [filename]
    with open(WORK + filename, encoding="utf-8", newline="") as file:
        source = file.read()
    if is_notebook:
        # Imported while the student's folder is off the path, so that no file there stands in for a library.
        folder = sys.path.pop(0)
        from lti_grader.marking.sandbox.inside.notebook import run_cells

        sys.path.insert(0, folder)
        run_cells(source, module)
    else:
        exec(compile(source, WORK + filename, "exec", dont_inherit=True), vars(module))


class Call:
    """Imports the student's file, away from the test's input and output, and then makes the call.

    Beginners write the main program below their functions, which are defined by the time it asks for input.
    """

    def __init__(self, job: dict[str, Any]) -> None:
        self.filename, self.seed, self.is_notebook = job["main"], job["seed"], job["is_notebook"]
        self.setup, self.expression, self.called = job["call"]
        self.name = self.filename.rpartition("/")[2].removesuffix(".py")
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
            load(self.filename, self.name, self.is_notebook)
        except SystemExit:
            report("interrupted")
        except Exception:
            if not self.refusals and posix.read(unread, 1):
                raise
            report("interrupted")
        self.call()

    def input(self, prompt: object = "", /) -> str:
        if self.is_imported:
            return terminal.marked_input(prompt)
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
        terminal.leave()

    def call(self) -> None:
        sys.stdout.flush()
        posix.dup2(self.stdin, 0)
        posix.dup2(self.stdout, 1)
        self.is_imported = True
        report("imported")
        if self.seed is not None:
            # The file's own trial calls have used some numbers up.
            libraries.seed_randomness(self.seed)
        namespace = vars(sys.modules[self.name])
        for name in self.called:
            # The student's `list = [1, 2]` must not break the test's `list(...)`.
            if hasattr(builtins, name) and not callable(namespace.get(name)):
                namespace.pop(name, None)
        exec(compile(self.setup, "<call>", "exec", dont_inherit=True), namespace)
        value = eval(compile(self.expression, "<call>", "eval", dont_inherit=True), namespace)
        report("value", literal(value))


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


def prepare(job: dict[str, Any]) -> None:
    """Make this process what the student's code expects to find."""
    allow_for_own_frames()
    libraries.draw_without_a_display(job["pictures"])
    if job["seed"] is not None:
        libraries.seed_randomness(job["seed"])
    if job["encodings"]:
        from lti_grader.marking.sandbox.inside.texts import read_as_saved

        read_as_saved(job["encodings"])
    if job["kind"] == "trial":
        terminal.connect(job["input_is_ended"])
    if job["collect"]:
        report_files_at_exit(job["collect"])
    vars(builtins).update({name: _sitebuiltins.Quitter(name, "Ctrl-D") for name in ("exit", "quit")})
    vars(builtins)["help"] = _sitebuiltins._Helper()
    sys.path.insert(0, (WORK + job["main"]).rpartition("/")[0])


def main(job: dict[str, Any]) -> None:
    prepare(job)
    try:
        if job["kind"] == "call":
            Call(job).run()
        else:
            builtins.input = terminal.marked_input
            load(job["main"], "__main__", job["is_notebook"])
    except SystemExit:
        raise
    except BaseException as error:
        report("error", *describe(error))
        sys.exit(1)
