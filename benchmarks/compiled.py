"""Compiled languages: marking ten tests beside compiling and running them bare, and C-Pack-IPAs' verdicts."""

import argparse
import gzip
import json
import random
import statistics
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from lti_grader.languages import language_named
from lti_grader.marking.cases import run_cases
from lti_grader.marking.criteria import Case, Comparison, Criteria
from lti_grader.marking.evaluation import evaluate
from lti_grader.marking.program import arrange
from lti_grader.marking.sandbox import Sandbox

BARE = {
    "c": (["gcc", "main.c"], ["./a.out"]),
    "cpp": (["g++", "main.cpp"], ["./a.out"]),
    "java": (["javac", "Main.java"], ["java", "Main"]),
}
CASES = [Case(name=str(number), stdin=str(number), stdout=str(number * 2)) for number in range(10)]
FLAGS = ["-Wall", "-Wextra", "-Werror", "-ansi", "-pedantic", "-lm"]
EXACT = Comparison(match="exact", check_prompts=True)


def compare_times(sandbox: Sandbox, key: str, runs: int) -> None:
    language, (compiler, start) = language_named(key), BARE[key]
    criteria, bare, marked = Criteria(language=key, cases=CASES), [], []
    # A worker builds its support library once.
    evaluate(sandbox, {language.filename: language.example}, Criteria(language=key, cases=CASES[:1]))
    for run in range(runs):
        source = f"{language.example}// No build is kept for attempt {run}.\n"
        with TemporaryDirectory() as folder:
            Path(folder, language.filename).write_text(source)
            started = time.perf_counter()
            subprocess.run(compiler, cwd=folder, check=True)
            for case in CASES:
                subprocess.check_output(start, cwd=folder, input=case.stdin, text=True)
            bare.append(time.perf_counter() - started)
        started = time.perf_counter()
        assert evaluate(sandbox, {language.filename: source}, criteria).passed == len(CASES)
        marked.append(time.perf_counter() - started)
    theirs, ours = statistics.median(bare), statistics.median(marked)
    print(f"{language.name:5}bare {theirs:.2f} s, marked {ours:.2f} s: {ours / theirs:.2f}x (target: 1.3x)")


def compare_verdicts(sandbox: Sandbox, folder: Path, sample: int | None) -> None:
    """A program agrees if it compiles when theirs did, and passes the very tests that theirs did."""
    with gzip.open(folder / "programs.jsonl.gz", "rt") as file:
        programs = list(map(json.loads, file))
    random.Random(0).shuffle(programs)
    chosen, agreed = programs[:sample], 0
    for one in chosen:
        cases = [
            Case(name=path.stem, stdin=path.read_text(), stdout=path.with_suffix(".out").read_text())
            for path in sorted((folder / one["exercise"]).glob("*.in"))
        ]
        criteria = Criteria(language="c", flags=FLAGS, comparison=EXACT, cases=cases)
        results = run_cases(sandbox, arrange({"main.c": one["source"]}, "main.c"), criteria)
        compiled = not any(each.problem and each.problem.error == "CompileError" for each in results)
        differing = [
            each for each in results if each.passed != (one["verdicts"].get(each.name) == "Accepted")
        ]
        if compiled == one["compiled"] and not differing:
            agreed += 1
            continue
        result = (differing or results)[0]
        ours = f"{result.problem.message} {result.problem.detail[:200]}" if result.problem else "passed"
        name = "/".join(str(one[key]) for key in ("exercise", "year", "student", "submission"))
        print(f"{name} {result.name}: recorded {one['verdicts'].get(result.name)}, ours: {ours}", flush=True)
    print(f"{agreed} of {len(chosen)} agree: {agreed / len(chosen):.2%} (target: 98%)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder that holds c-pack/")
    parser.add_argument("--sample", type=int, help="run this many programs, drawn with a fixed seed")
    parser.add_argument("--runs", type=int, default=5, help="timings in each language")
    arguments, sandbox = parser.parse_args(), Sandbox()
    for key in BARE if arguments.runs else ():
        compare_times(sandbox, key, arguments.runs)
    if arguments.data:
        compare_verdicts(sandbox, arguments.data / "c-pack", arguments.sample)


if __name__ == "__main__":
    main()
