"""Measure one file, or many on all cores."""

from collections.abc import Callable, Collection, Iterable, Iterator

from radon.metrics import mi_compute

from lti_grader.metrics.collector import collector_paused
from lti_grader.metrics.concepts import concepts_used
from lti_grader.metrics.outline import fingerprint
from lti_grader.metrics.program import Program, read_program
from lti_grader.metrics.record import Measurement
from lti_grader.metrics.tally import tally
from lti_grader.metrics.text import commented_percent, text_metrics

_LONG_SOURCE = 10_000
_BATCH_CHARACTERS = 50_000
# With fewer batches, starting processes costs more than it saves.
_BATCHES_FOR_PROCESSES = 16


def measure(source: str, starter: str = "") -> Measurement:
    """Measure any text as Python. The statements of `starter` are left out of everything but `metrics`.

    >>> measure("x = int(input())\\nif x > 0:\\n    print(x)\\n").metrics["mccabe"]
    2
    """
    if len(source) < _LONG_SOURCE:
        return _measure(source, starter)
    with collector_paused():
        return _measure(source, starter)


def _measure(source: str, starter: str) -> Measurement:
    program = read_program(source, starter)
    as_written = tally(program.statements, program.statements)
    live = live_metrics(program, as_written)
    metrics = text_metrics(program.lexed) | as_written
    metrics["parses"] = program.problem is None
    metrics["maintainability"] = mi_compute(
        metrics["halstead_volume"],
        metrics["mccabe"],
        metrics["logical_lines"],
        commented_percent(program.lexed, metrics["sloc"]),
    )
    hashes = fingerprint(program.live, program.statements)
    for statement in program.statements:
        # With no cycles left, the tree is freed at once and the collector never has to scan it.
        statement.branches.clear()
    return Measurement.pack(metrics, live, concepts_used(program.live), hashes, program.problem)


def live_metrics(program: Program, as_written: dict[str, float] | None = None) -> dict[str, float]:
    """The metrics of the live code. A tally of the whole file saves a second one when all of it is live."""
    if as_written and len(program.live) == len(program.statements):
        live = dict(as_written)
    else:
        live = tally(program.live, program.statements)
    # An empty file is valid Python and perfectly maintainable, and must earn nothing by that.
    live["parses"] = bool(program.live) and program.problem is None
    index = mi_compute(live["halstead_volume"], live["mccabe"], live["statements"], 0)
    live["maintainability"] = index if program.live else 0
    return live


def measure_many(
    sources: Collection[str],
    starters: Collection[str] | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> list[Measurement]:
    """Measure files in order, each with its own starter code. Any thread may call this."""
    files = zip(sources, [""] * len(sources) if starters is None else starters, strict=True)
    batches = list(_batches(files))
    results: Iterable[list[Measurement]]
    if len(batches) < _BATCHES_FOR_PROCESSES:
        results = map(_measure_batch, batches)
    else:
        # Its processes start afresh, so they inherit no other thread's locks. It is slow to import.
        from joblib import Parallel, delayed

        results = Parallel(n_jobs=-1, return_as="generator")(map(delayed(_measure_batch), batches))
    measurements: list[Measurement] = []
    for result in results:
        measurements += result
        if progress:
            progress(len(measurements), len(sources))
    return measurements


def _batches(files: Iterable[tuple[str, str]]) -> Iterator[list[tuple[str, str]]]:
    batch, size = [], 0
    for file in files:
        batch.append(file)
        size += len(file[0])
        if size >= _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _measure_batch(batch: list[tuple[str, str]]) -> list[Measurement]:
    return [measure(source, starter) for source, starter in batch]
