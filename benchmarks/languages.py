"""`lti-grader measure` beside lizard on C and Java, and beside radon on Python: speed, and agreement."""

import argparse
import gzip
import json
import resource
import subprocess
import sys
import tempfile
from itertools import islice
from pathlib import Path

import lizard

PYTHON_FILES = 7000
RADON = """
import pathlib, sys, warnings
from radon.complexity import cc_visit
from radon.metrics import h_visit, mi_visit
from radon.raw import analyze
warnings.simplefilter("ignore")
for path in sorted(pathlib.Path(sys.argv[1]).iterdir()):
    text = path.read_text()
    try:
        print(analyze(text), cc_visit(text), h_visit(text), mi_visit(text, True))
    except SyntaxError as error:
        print(error)
"""


def run(*arguments: object) -> tuple[float, str]:
    """The CPU seconds and the output of Python with these arguments."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    output = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True).stdout
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, output


def race(name: str, folder: Path, rival: tuple[str, ...], target: str, rounds: int) -> list[dict]:
    # They take turns, so that a busy spell on the machine slows them alike.
    runs = [
        (run("-m", "lti_grader", "measure", folder, "--json"), run(*rival, folder)) for _ in range(rounds)
    ]
    ours, theirs = (min(seconds for seconds, _ in side) for side in zip(*runs, strict=True))
    files = [json.loads(line) for line in runs[0][0][1].splitlines()]
    print(
        f"{name}, {len(files)} files: {theirs / ours:.2f}x ({ours:.2f} s, {theirs:.2f} s; target: {target})"
    )
    return files


def agreement(files: list[dict]) -> None:
    """lizard counts from 1 in each function, and `mccabe` from 1 in the file."""
    valid = [file for file in files if not file["problem"]]
    different = []
    for file in valid:
        functions = lizard.analyze_file(file["file"]).function_list
        theirs = (1 + sum(function.cyclomatic_complexity - 1 for function in functions), len(functions))
        if theirs != (file["metrics"]["mccabe"], file["metrics"]["functions"]):
            different.append(Path(file["file"]).name)
    print(f"  {len(valid)} parse. Complexity or functions differ on {len(different)}: {different[:10]}")


def unpack(archive: Path, folder: Path, suffix: str, count: int | None = None) -> Path:
    folder.mkdir()
    with gzip.open(archive, "rt", encoding="utf-8") as lines:
        for number, line in enumerate(islice(lines, count)):
            (folder / f"{number}{suffix}").write_text(json.loads(line)["source"], encoding="utf-8")
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder with c-pack/, ir-plag/ and codebench/")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    if not (data := options.data):
        print("This needs --data.")
        return
    with tempfile.TemporaryDirectory() as scratch:
        c = unpack(data / "c-pack/programs.jsonl.gz", Path(scratch, "c"), ".c")
        python = unpack(data / "codebench/submissions.jsonl.gz", Path(scratch, "py"), ".py", PYTHON_FILES)
        agreement(race("C beside lizard", c, ("-m", "lizard"), "2x", options.rounds))
        agreement(race("Java beside lizard", data / "ir-plag", ("-m", "lizard"), "2x", options.rounds))
        race("Python beside radon's four analyses", python, ("-c", RADON), "3x", options.rounds)


if __name__ == "__main__":
    main()
