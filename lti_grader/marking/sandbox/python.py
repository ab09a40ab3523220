"""Runs Python programs, and the system's own, in the jail."""

import ast
import codecs
import marshal
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import lti_grader
from lti_grader.config import DEFAULT_SANDBOX_PACKAGES, Settings
from lti_grader.marking.criteria import Limits
from lti_grader.marking.sandbox.interpreter import PACKAGES, Interpreter, find_interpreter
from lti_grader.marking.sandbox.jail import ENVIRONMENT, EntryPoint, Jail, as_lines, cannot_start
from lti_grader.marking.sandbox.records import Command, PythonJob, RunResult, SandboxBusy, SandboxUnavailable
from lti_grader.messages import Message

PYTEST_TIME_FACTOR = 10
# Loading these is not the program's own work, and takes most of the default limit.
_SLOW_TO_LOAD = re.compile(rb"\b(?:import|from) +(?:matplotlib|pylab|pandas|seaborn|scipy|sklearn)\b")
_LOADING_SECONDS = 3
# A notebook's cells each follow a form feed. The rest is what Jupyter leaves in a script that it exports.
_NOTEBOOK = re.compile(rb"\A\f\n|^# In\[[\d *]*\]:$|\bget_ipython\(\)\.", re.MULTILINE)
_PICTURE_BYTES = 8 << 20
_ENVIRONMENT = {
    "PYTHONPATH": PACKAGES,
    "PYTHONUTF8": "1",
    "PYTHONDONTWRITEBYTECODE": "1",
    "PYTHONTZPATH": "/usr/share/zoneinfo",
    # The same program must earn the same mark twice, even if it prints a set.
    "PYTHONHASHSEED": "0",
    "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    "MPLBACKEND": "Agg",
    # Each thread reserves address space, which the memory limit counts.
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
}


class Sandbox:
    """Runs jobs on one interpreter. ``private`` folders stay hidden even if they lie within its libraries."""

    def __init__(
        self,
        python: Path | None = None,
        packages: Sequence[str] = DEFAULT_SANDBOX_PACKAGES,
        private: Sequence[Path] = (),
        legacy_encoding: str = "cp1252",
    ) -> None:
        self.python = python or Path(sys.executable)
        self.packages, self.legacy_encoding = packages, legacy_encoding
        self.private = [*private, Path(lti_grader.__file__).parents[1]]

    @classmethod
    def from_settings(cls, settings: Settings) -> "Sandbox":
        return cls(
            settings.sandbox_python, settings.sandbox_package_names, [settings.data], settings.legacy_encoding
        )

    def problem(self) -> Message | None:
        """Why no sandbox can start here, or None if one can."""
        try:
            run = self.run(PythonJob({"main.py": b"import decimal, random"}, "main.py", Limits()))
        except (SandboxUnavailable, SandboxBusy) as error:
            return error.message
        return cannot_start(" ".join(map(" ".join, run.report[1:]))).message if run.exit_status else None

    def run(self, job: PythonJob) -> RunResult:
        """Run a Python job, or raise SandboxUnavailable or SandboxBusy: neither is the program's fault."""
        texts = [job.code.encode(), *job.files.values()]
        packages = list(self.packages if job.packages is None else job.packages)
        # Each mount takes a millisecond, and most programs use no package.
        if not self._interpreter.mentions_any(packages, texts):
            packages = []
        seconds = job.limits.cpu_seconds
        if job.kind == "pytest":
            packages.append("pytest")
            seconds *= PYTEST_TIME_FACTOR
        if packages and any(map(_SLOW_TO_LOAD.search, texts)):
            seconds += _LOADING_SECONDS
        if is_notebook := bool(_NOTEBOOK.search(job.files.get(job.main, b""))):
            packages.append("IPython")
            seconds += _LOADING_SECONDS
        arguments = {
            **{name: getattr(job, name) for name in ("main", "kind", "seed", "pictures", "input_is_ended")},
            "seconds": job.limits.cpu_seconds,
            "call": _split_call(job.code) if job.kind == "call" else None,
            "collect": list(job.collect),
            "redefined": list(job.redefined),
            "is_notebook": is_notebook,
            "encodings": {
                name: encoding
                for name, content in job.files.items()
                if (encoding := _saved_in(content, self.legacy_encoding))
            },
        }
        is_pytest = job.kind == "pytest"
        limits = {"cpu_seconds": seconds, "processes": job.limits.processes + is_pytest}
        launch = EntryPoint(
            "pytest_file" if is_pytest else "python",
            arguments,
            job.files,
            job.limits.model_copy(update=limits),
            as_lines(job.stdin),
            self._interpreter.package_paths(packages),
            _ENVIRONMENT,
            _PICTURE_BYTES,
            secret=marshal.dumps((job.code.encode(), dict(job.test_helpers)), 2) if is_pytest else b"",
        )
        return self._jail.run(launch)

    def execute(self, command: Command) -> RunResult:
        """Run any other program under the same guards, with the same errors."""
        arguments = {
            "argv": list(command.argv),
            "environment": {**ENVIRONMENT, **command.environment},
            "collect": list(command.collect),
        }
        shown = {path: path for path in command.shown}
        room = command.limits.disk_mb << 20
        return self._jail.run(
            EntryPoint("command", arguments, command.files, command.limits, command.stdin, shown, {}, room)
        )

    @cached_property
    def _interpreter(self) -> Interpreter:
        return find_interpreter(self.python, self.packages)

    @cached_property
    def _jail(self) -> Jail:
        return Jail(self._interpreter, self.private)


def _saved_in(content: bytes, legacy_encoding: str) -> str | None:
    """The encoding of a text file that is not plain UTF-8."""
    if content.startswith(codecs.BOM_UTF8):
        return "utf-8-sig"
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    for encoding in ("utf-8", legacy_encoding):
        with suppress(UnicodeDecodeError):
            content.decode(encoding)
            return None if encoding == "utf-8" else encoding
    return "latin-1"


def _split_call(code: str) -> tuple[str, str, list[str]]:
    """The statements that prepare a call, the expression that gives its value, and the names they call."""
    tree = ast.parse(code)
    callees = [node.func for node in ast.walk(tree) if isinstance(node, ast.Call)]
    called, statements = [one.id for one in callees if isinstance(one, ast.Name)], tree.body
    last = statements.pop() if statements and isinstance(statements[-1], ast.Expr) else ast.Constant(None)
    return "\n".join(map(ast.unparse, statements)), ast.unparse(last), called
