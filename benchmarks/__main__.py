"""Run the benchmarks one after another, each in a process of its own. Use an idle machine."""

import argparse
import subprocess
import sys

ON_GENERATED_DATA = (
    "startup",
    "selector",
    "launches",
    "scores",
    "sandbox",
    "marking",
    "workspace",
    "rush",
    "outages",
    "exam",
    "large_sheet",
    "scale",
)
ON_REAL_DATA = (
    "metrics",
    "languages",
    "similarity",
    "importing",
    "pages",
    "nmic",
    "criteria",
    "verdicts",
    "compiled",
    "accuracy",
    "laws",
)
ALL = (*ON_GENERATED_DATA, *ON_REAL_DATA)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"by default all: {', '.join(ALL)}")
    parser.add_argument("--data", help="a folder of data sets, as docs/speed.md describes")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(ALL):
        parser.error(f"there is no benchmark {min(unknown)}")
    failed = []
    for name in arguments.names or ALL:
        print(f"\n== {name}", flush=True)
        data = ["--data", arguments.data] if arguments.data and name in ON_REAL_DATA else []
        if subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *data]).returncode:
            failed.append(name)
    if failed:
        sys.exit(f"These did not finish: {', '.join(failed)}")


if __name__ == "__main__":
    main()
