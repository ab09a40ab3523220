"""How often our verdict on a beginner's program is the one recorded in the Refactory data set."""

import argparse
import gzip
import json
import random
import sys
from pathlib import Path

from lti_grader.marking.cases import run_cases
from lti_grader.marking.criteria import Case, Criteria
from lti_grader.marking.program import arrange
from lti_grader.marking.results import CaseResult
from lti_grader.marking.sandbox import Sandbox


def first_failure(sandbox: Sandbox, source: str, task: dict) -> CaseResult | None:
    """The data set puts each task's setup in front of the program."""
    program = arrange({"main.py": f"{task['setup']}\n{source}"}, "main.py")
    for test in task["tests"]:
        case = Case(name=test["name"], kind="call", code=test["call"], returns=test["expected"])
        [result] = run_cases(sandbox, program, Criteria(cases=[case]))
        if not result.passed:
            return result
    return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder that holds refactory/")
    parser.add_argument("--sample", type=int, help="run this many programs, drawn with a fixed seed")
    arguments, sandbox = parser.parse_args(), Sandbox()
    if not arguments.data:
        print("Skipped: this needs --data.")
        return
    if problem := sandbox.problem():
        sys.exit(str(problem))
    folder = arguments.data / "refactory"
    tasks = {path.stem: json.loads(path.read_text()) for path in folder.glob("question_*.json")}
    with gzip.open(folder / "programs.jsonl.gz", "rt") as file:
        programs = list(map(json.loads, file))
    random.Random(0).shuffle(programs)
    chosen, agreed = programs[: arguments.sample], 0
    for done, program in enumerate(chosen, 1):
        failure = first_failure(sandbox, program["source"], tasks[program["task"]])
        if (failure is None) == (program["label"] == "correct"):
            agreed += 1
        elif failure and failure.problem:
            shown = [line.text for line in failure.diff] or failure.problem.detail
            print(f"{program['id']}: {failure.call}: {failure.problem.message} {shown}", flush=True)
        else:
            print(f"{program['id']}: passes every test", flush=True)
        if done % 100 == 0:
            print(f"{agreed} of {done} agree", file=sys.stderr)
    print(f"{agreed} of {len(chosen)} agree: {agreed / len(chosen):.2%} (target: 99%)")


if __name__ == "__main__":
    main()
