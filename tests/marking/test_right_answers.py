"""Programs and notebooks that are right in plain Python or Jupyter, as users really save them."""

import json
import subprocess
import sys

import pytest

from lti_grader.formats.hand_ins import source_text
from lti_grader.formats.notebooks import notebook_parts
from lti_grader.marking.criteria import Case

pytestmark = pytest.mark.sandbox

DOUBLE = Case(name="double", stdin="21", stdout="42\n")
CALL = Case(name="call", kind="call", code="double(21)", returns="42")


def notebook(*cells):
    saved = {"nbformat": 4, "cells": [{"cell_type": "code", "source": cell} for cell in cells]}
    return source_text("lab.ipynb", json.dumps(saved).encode())


@pytest.mark.parametrize(
    "source",
    [
        "def f(n): return n and 1 + f(n - 1)\nprint(f(996) - 954)",
        "import sys\nsys.setrecursionlimit(3000)\ndef f(n): return n and 1 + f(n - 1)\nprint(f(2996) - 2954)",
        "import io, sys\nsys.stdout = io.TextIOWrapper(sys.stdout.buffer, 'ascii')\n"
        "print(int(input('N? ')) * 2)",
        "import contextlib, io\nwith contextlib.redirect_stdout(io.StringIO()) as kept: n = input('N')\n"
        "print(int(n) * 2 * len(kept.getvalue()))",
        "# In[1]:\nget_ipython().run_line_magic('matplotlib', 'inline')\n# In[2]:\nprint(42)",
    ],
    ids=["deep recursion", "its own limit", "its own encoding", "redirected", "an exported notebook"],
)
def test_a_program_runs_as_it_does_at_home(try_case, source):
    assert try_case(source, DOUBLE).problem is None


@pytest.mark.parametrize("saved_in", ["cp1250", "utf-8"])
def test_a_coding_line_counts_unless_the_file_is_utf8(saved_in):
    source = "# -*- coding: cp1250 -*-\nprint('řeč')\n"
    assert source_text("a.py", source.encode(saved_in)) == source


@pytest.mark.parametrize("saved_in", ["cp1252", "utf-8-sig", "utf-16"])
def test_a_data_file_is_text_however_the_teacher_saved_it(try_case, saved_in):
    data = "José\r\n".encode(saved_in)
    source = f"""from pathlib import Path
print(open("n.txt").read() + Path("n.txt").read_text("utf8"), end="")
print(open("n.txt", encoding="{saved_in}").read(), end="")
print(len(open("n.txt", "rb").read()))"""
    case = Case(name="names", stdout="José\n" * 3 + str(len(data)))
    assert try_case(source, case, data_files={"n.txt": data}).problem is None


def test_arithmetic_on_typed_text_is_explained(try_case):
    assert "int(input(...))" in str(try_case("n = input()\nprint(n + 21)", DOUBLE).problem.message)


@pytest.mark.parametrize(
    "cells",
    [
        ["pwd", "xs = [42, 1]", "%time xs.sort()", "%%capture\nprint('noise')\nn = xs[1]", "xs", "print(n)"],
        ["!pip install numpy\n%precision 3", "n = int(input('N? '))\ndisplay(n * 2)"],
        ["n = int(input())\nn", "def unfinished(:", "1 / 0", "n * 2", "n;"],
    ],
    ids=["magics", "display", "last value"],
)
def test_a_notebook_runs_as_in_jupyter(try_case, cells):
    assert try_case(notebook(*cells), DOUBLE).problem is None


def test_a_function_is_tested_though_other_cells_fail(try_case):
    source = notebook("def half(n):", "n = input()", "def double(n): return n * 2")
    assert try_case(source, CALL).passed
    checks = Case(name="checks", kind="pytest", code="import main\ndef test_it(): assert main.double(1) == 2")
    assert try_case(source, checks).passed


@pytest.mark.parametrize(
    ("cell", "case", "line"),
    [
        ("\nx = 1\nprint(x / 0)", DOUBLE, "print(x / 0)"),
        ("x = 1\ndef double(n) return", CALL, "def double(n) return"),
    ],
)
def test_a_failing_notebook_is_told_the_line_of_its_first_error(try_case, cell, case, line):
    assert try_case(notebook("a = 1\nb = 2", cell, "missing"), case).problem.source_line == line


def test_reading_a_notebook_does_not_load_ipythons_shell():
    script = "import sys; from lti_grader.formats.magics import as_python; "
    script += "print(as_python('%time x = 1'), 'IPython' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "x = 1 False\n"


def test_a_marker_gets_the_text_and_plots_but_no_saved_markup():
    outputs = [
        {"data": {"image/png": "iVBORw0KGgo=\n", "text/plain": "<Figure>"}},
        {"data": {"text/html": "<script>", "image/png": '"><script>', "text/plain": ["a ", "table"]}},
    ]
    cells = [
        {"cell_type": "markdown", "source": "# Sales"},
        {"cell_type": "code", "source": "f()", "outputs": outputs},
    ]
    assert notebook_parts(json.dumps({"cells": cells}).encode()) == [
        ("markdown", "# Sales"),
        ("code", "f()"),
        ("picture", "data:image/png;base64,iVBORw0KGgo="),
        ("output", "a table"),
    ]
    assert notebook_parts(b"print(1)") == []
