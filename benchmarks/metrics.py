"""Measuring files: speed beside radon, growth with length, start-up, storage, and agreement with radon."""

import argparse
import gzip
import json
import resource
import subprocess
import sys
import tempfile
import time
import tracemalloc
import warnings
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

from radon.complexity import cc_visit
from radon.metrics import h_visit, mi_visit
from radon.raw import analyze

from lti_grader.metrics import Measurement, measure, measure_many
from tests.support.programs import LONG_PROGRAMS, PROGRAMS, differences_from_radon

STORED_FILES = 700_000


def cpu_seconds(work: Callable[[], object], repeats: int = 3) -> float:
    best = float("inf")
    for _ in range(repeats):
        start = time.process_time()
        work()
        best = min(best, time.process_time() - start)
    return best


def command_seconds(*command: str) -> float:
    best = float("inf")
    for _ in range(7):
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run(command, check=True, capture_output=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        best = min(best, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)
    return best


def read_sources(path: Path) -> list[str]:
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line)["source"] for line in lines]


def beside_radon(name: str, sources: list[str]) -> None:
    valid = [source for source in sources if measure(source).parses][:1500]
    theirs = cpu_seconds(lambda: [(analyze(s), cc_visit(s), h_visit(s), mi_visit(s, True)) for s in valid])
    ours = cpu_seconds(lambda: [measure(source) for source in valid])
    print(f"{name}: {theirs / ours:.1f}x radon's four analyses per CPU second (target: at least 2x)")


def agreement(sources: list[str]) -> None:
    measured = measure_many(sources)
    valid = [source for source, file in zip(sources, measured, strict=True) if file.parses]
    different = Counter(metric for source in valid for metric in differences_from_radon(source))
    print(f"{len(measured)} of {len(sources)} files have a record, and {len(valid)} parse")
    print(f"Files on which a metric differs from radon's: {dict(different)}")


def growth() -> None:
    for name, program in LONG_PROGRAMS.items():
        runs = [partial(measure, program(size)) for size in (100, 1000, 10_000)]
        # The sizes take turns, so that a busy spell on the machine slows them alike.
        rounds = [[cpu_seconds(run, 1) for run in runs] for _ in range(7)]
        times = [min(column) for column in zip(*rounds, strict=True)]
        ratios = f"{times[1] / times[0]:.1f}x, then {times[2] / times[1]:.1f}x"
        print(f"Ten times the length, {name}: {ratios} (target: at most 12x)")


def start_up() -> None:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "program.py")
        file.write_text(PROGRAMS[0])
        ours = command_seconds(sys.executable, "-m", "lti_grader", "measure", str(file), "--json")
    click = command_seconds(sys.executable, "-c", "import click")
    print(f"measure on one file: {ours / click:.1f}x `import click` (target: at most 10x)")


def storage(sources: list[str]) -> None:
    rows = [bytearray(measure(source).to_bytes()) for source in sources[:2000]]
    seconds = cpu_seconds(lambda: [Measurement.from_bytes(row) for row in rows])
    tracemalloc.start()
    loaded = [Measurement.from_bytes(row) for row in rows]
    size = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    scale = STORED_FILES / len(loaded)
    print(
        f"Scaled to {STORED_FILES:,} records: {seconds * scale:.1f} s to load, {size * scale / 2**20:.0f} MB"
    )


def cores(sources: list[str]) -> None:
    start = time.perf_counter()
    for source in sources:
        measure(source)
    middle = time.perf_counter()
    measure_many(sources)
    print(f"All cores: {(middle - start) / (time.perf_counter() - middle):.1f}x one core, by the clock")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder with codebench/ and novice-python/")
    data = parser.parse_args().data
    warnings.simplefilter("ignore")
    if data:
        course = read_sources(data / "codebench/submissions.jsonl.gz")
        novices = read_sources(data / "novice-python/files.jsonl.gz")
        beside_radon("novice-python", novices)
        agreement(novices)
    else:
        course = PROGRAMS * 2000
    beside_radon("codebench" if data else "Sample programs", course)
    growth()
    start_up()
    storage(course)
    cores(course)


if __name__ == "__main__":
    main()
