"""Measure randomly damaged programs, and report any crash and the slowest input."""

import argparse
import random
import time
from pathlib import Path

from benchmarks.metrics import read_sources
from lti_grader.metrics import measure
from tests.support.programs import PADDING, PROGRAMS, mutate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder with novice-python/")
    parser.add_argument("--files", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    real = read_sources(options.data / "novice-python/files.jsonl.gz") if options.data else PROGRAMS
    generator = random.Random(options.seed)
    crashes, slowest = 0, 0.0
    for _ in range(options.files):
        source = mutate(generator.choice(generator.choice([real, PROGRAMS, PADDING])), generator)
        start = time.process_time()
        try:
            measure(source)
        except Exception as error:
            crashes += 1
            print(f"{error!r} on {source!r}")
        slowest = max(slowest, time.process_time() - start)
    print(
        f"{crashes} crashes in {options.files:,} damaged files (target: 0); slowest {slowest * 1000:.0f} ms"
    )


if __name__ == "__main__":
    main()
