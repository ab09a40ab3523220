"""Runs a notebook's cells in turn on IPython. A cell that fails is reported, and the next one runs."""

from __future__ import annotations

import ast
import builtins
import re
import sys
from typing import Any

from IPython.core.compilerop import CachingCompiler
from IPython.core.displayhook import DisplayHook
from IPython.core.displaypub import DisplayPublisher
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.text import SList
from traitlets.config import Config

from lti_grader.marking.sandbox.inside import terminal
from lti_grader.marking.sandbox.inside.channel import SHOWN_END, SHOWN_START, describe, report

# A form feed, or the comment that Jupyter writes when it exports a notebook.
CELL_START = re.compile(r"^(?:\f|# In\[[\d *]*\]:)\n", re.MULTILINE)
CAPTURE = "# %%capture"


def show(data: dict[str, Any]) -> None:
    """Print a value that Jupyter would display, set apart from what the program prints."""
    if "text/plain" in data:
        terminal.mark(SHOWN_START)
        print(data["text/plain"])
        terminal.mark(SHOWN_END)


class LastValue(DisplayHook):
    def write_output_prompt(self) -> None:
        return

    def write_format_data(self, format_dict: dict[str, Any], md_dict: object = None) -> None:
        show(format_dict)


class Displayed(DisplayPublisher):
    def publish(self, data: dict[str, Any], *_: object, **__: object) -> None:
        show(data)

    def clear_output(self, wait: bool = False) -> None:
        return


class Shell(InteractiveShell):
    """A kernel with no terminal, no system shell and no window."""

    lines_before = 0
    failure: BaseException | None = None

    def showtraceback(self, *_: object, **__: object) -> None:
        self.failure = sys.exc_info()[1]

    def showsyntaxerror(self, *_: object, **__: object) -> None:
        self.failure = error = sys.exc_info()[1]
        if isinstance(error, SyntaxError):
            error.lineno = (error.lineno or 1) + self.lines_before

    showindentationerror = showsyntaxerror

    def transform_ast(self, node: ast.Module) -> ast.Module:
        return ast.increment_lineno(super().transform_ast(node), self.lines_before)

    def system(self, command: str) -> None:
        return

    def getoutput(self, cmd: str, split: bool = True, depth: int = 0) -> SList:
        return SList()

    def enable_matplotlib(self, gui: object = None) -> tuple[None, str]:
        return None, "agg"

    def enable_gui(self, gui: object = None) -> None:
        return

    def init_virtualenv(self) -> None:
        return

    def ask_exit(self) -> None:
        sys.exit()

    def run_line_magic(self, magic_name: str, line: str, _stack_depth: int = 1) -> Any:
        if magic_name == "run":
            return super().run_line_magic(magic_name, line, _stack_depth + 1)
        # What a magic says, such as a timing or a folder's name, is not the program's answer.
        terminal.mark(SHOWN_START)
        try:
            return super().run_line_magic(magic_name, line, _stack_depth + 1)
        finally:
            terminal.mark(SHOWN_END)


def run_cells(source: str, module: Any) -> None:
    class Compiler(CachingCompiler):
        def get_code_name(self, *_: object) -> str:
            return module.__file__

    config = Config(
        {"HistoryManager": {"enabled": False}, "DisplayFormatter": {"active_types": ["text/plain"]}}
    )
    classes = {"compiler_class": Compiler, "displayhook_class": LastValue, "display_pub_class": Displayed}
    shell = Shell.instance(config=config, user_module=module, separate_in="", **classes)
    vars(builtins)["get_ipython"] = lambda: shell
    lines_before = 0
    for cell in CELL_START.split(source):
        blank = re.match(r"(?:[ \t]*\n)*", cell)[0]  # type: ignore[index]
        code = cell[len(blank) :].rstrip()
        shell.lines_before, shell.failure = lines_before + blank.count("\n"), None
        if code.startswith(CAPTURE):
            code, shell.lines_before = code.removeprefix("# "), shell.lines_before + 1
        result = shell.run_cell(code, store_history=True)
        error = shell.failure or result.error_before_exec or result.error_in_exec
        if isinstance(error, SystemExit):
            raise error
        if error:
            report("cell error", *describe(error))
        if "matplotlib.pyplot" in sys.modules:
            # Jupyter shows and closes the figures as each cell ends.
            sys.modules["matplotlib.pyplot"].show(block=True)
        lines_before += cell.count("\n") + 1
