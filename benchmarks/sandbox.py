"""What the sandbox adds to a case, beside a bare ``python -I`` run of the same program."""

import argparse
import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from lti_grader.marking.cases import run_cases
from lti_grader.marking.criteria import Case, Criteria
from lti_grader.marking.program import arrange
from lti_grader.marking.sandbox import Sandbox

NUMBERS = "".join(f"{number}\n" for number in range(20_000))
PROGRAMS = {
    "one line": ("print(int(input()) * 2)", "21\n"),
    "imports random and math": ("import math, random\nprint(math.isqrt(int(input())))", "81\n"),
    "a million steps": ("print(sum(n * n for n in range(10**6)))", ""),
    "20,000 lines in and out": ("for _ in range(20_000):\n    print(int(input()) * 2)", NUMBERS),
    "imports NumPy": ("import numpy\nprint(numpy.arange(5).sum())", ""),
}


def compare(sandbox: Sandbox, source: str, stdin: str, runs: int) -> tuple[float, float]:
    """Median seconds, bare and sandboxed. The sandboxed time includes judging the answer."""
    program, bare, sandboxed = arrange({"main.py": source}, "main.py"), [], []
    with TemporaryDirectory() as folder:
        (script := Path(folder, "main.py")).write_text(source)
        for _ in range(runs):
            started = time.perf_counter()
            printed = subprocess.check_output([sys.executable, "-I", script], input=stdin, text=True)
            bare.append(time.perf_counter() - started)
            criteria = Criteria(cases=[Case(name="case", stdin=stdin, stdout=printed)])
            started = time.perf_counter()
            [result] = run_cases(sandbox, program, criteria)
            sandboxed.append(time.perf_counter() - started)
            assert result.passed, result
    return statistics.median(bare), statistics.median(sandboxed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=40)
    runs, sandbox = parser.parse_args().runs, Sandbox()
    if problem := sandbox.problem():
        sys.exit(str(problem))
    for name, (source, stdin) in PROGRAMS.items():
        bare, sandboxed = compare(sandbox, source, stdin, runs)
        times = f"bare {1000 * bare:6.1f} ms, sandboxed {1000 * sandboxed:6.1f} ms"
        print(f"{name:26}{times}: {sandboxed / bare:.2f}x (target: at most 2x)")


if __name__ == "__main__":
    main()
