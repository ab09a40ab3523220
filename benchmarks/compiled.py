"""Compiled languages: ten tests' result beside compiling and running them bare, and C-Pack-IPAs' verdicts."""

import argparse
import gzip
import json
import random
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import select

from benchmarks.classroom import served_course
from lti_grader.db.tables.assignments import Exercise
from lti_grader.languages import Language, language_named
from lti_grader.marking.cases import run_cases
from lti_grader.marking.criteria import Case, Comparison, Criteria
from lti_grader.marking.evaluation import evaluate
from lti_grader.marking.program import arrange
from lti_grader.marking.sandbox import Sandbox
from tests.support.connection import Connection
from tests.support.web import wait_until

BARE = {
    "c": (["gcc", "main.c"], ["./a.out"]),
    "cpp": (["g++", "main.cpp"], ["./a.out"]),
    "java": (["javac", "Main.java"], ["java", "Main"]),
}
CASES = [Case(name=str(number), stdin=str(number), stdout=str(number * 2)) for number in range(10)]
FLAGS = ["-Wall", "-Wextra", "-Werror", "-ansi", "-pedantic", "-lm"]
EXACT = Comparison(match="exact", check_prompts=True)


def timed(action: Callable[..., object], *arguments: object) -> float:
    started = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - started


def run_bare(language: Language, source: str) -> float:
    compiler, start = BARE[language.key]
    with TemporaryDirectory() as folder:
        Path(folder, language.filename).write_text(source)
        started = time.perf_counter()
        subprocess.run(compiler, cwd=folder, check=True)
        for case in CASES:
            subprocess.check_output(start, cwd=folder, input=case.stdin, text=True)
        return time.perf_counter() - started


def compare_times(sandbox: Sandbox, course: Connection, key: str, runs: int) -> None:
    language, criteria = language_named(key), Criteria(language=key, cases=CASES)
    with course.site.database.write() as db:
        db.scalars(select(Exercise)).one().criteria = criteria.model_dump(mode="json")

    def mark(source: str) -> None:
        assert evaluate(sandbox, {language.filename: source}, criteria).passed == len(CASES)

    def upload(source: str) -> None:
        browser.page = page
        receipt = browser.submit("files", files={"files": (language.filename, source.encode())}).url
        wait_until(lambda: "10 of 10" in browser.get(receipt).text)

    with course.launch(course.enrol()) as browser:
        page, times = browser.page, []
        for run in range(runs + 1):
            source = f"{language.example}// No build is kept for attempt {run}.\n"
            times.append((run_bare(language, source), timed(mark, source), timed(upload, source)))
            # The worker goes on to measure the file and assess its author.
            time.sleep(0.5)
    # The first attempt pays for the support library, which a worker builds once.
    bare, marked, shown = map(statistics.median, zip(*times[1:], strict=True))
    print(
        f"{language.name:5}bare {bare:.2f} s, marking alone {marked:.2f} s ({marked / bare:.2f}x), "
        f"upload to result {shown:.2f} s: {shown / bare:.2f}x (target: 1.3x)"
    )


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
    if arguments.runs:
        with served_course(Criteria()) as course:
            for key in BARE:
                compare_times(sandbox, course, key, arguments.runs)
    if arguments.data:
        compare_verdicts(sandbox, arguments.data / "c-pack", arguments.sample)


if __name__ == "__main__":
    main()
