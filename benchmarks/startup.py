"""How soon the command answers, beside importing Click alone."""

import argparse
import subprocess
import sys
import time
from pathlib import Path

COMMAND = str(Path(sys.executable).with_name("lti-grader"))
RUNS = 20


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    commands = {
        "python -c 'import click'": ([sys.executable, "-c", "import click"], None),
        "lti-grader --help": ([COMMAND, "--help"], 3),
        "lti-grader measure, one file": ([COMMAND, "measure", __file__], 10),
    }
    best = dict.fromkeys(commands, float("inf"))
    for _ in range(RUNS):
        for name, (command, _target) in commands.items():
            started = time.perf_counter()
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            best[name] = min(best[name], time.perf_counter() - started)
    baseline = next(iter(best.values()))
    for name, (_command, target) in commands.items():
        ratio = f"{best[name] / baseline:.1f}x (target: at most {target}x)" if target else ""
        print(f"{name:32}{1000 * best[name]:5.0f} ms  {ratio}")


if __name__ == "__main__":
    main()
