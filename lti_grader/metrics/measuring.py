"""Measure one file, or many on all cores."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator

from radon.metrics import mi_compute

from lti_grader.languages import PYTHON, Language, language_named
from lti_grader.metrics.collector import collector_paused
from lti_grader.metrics.concepts import concepts_used
from lti_grader.metrics.outline import fingerprint
from lti_grader.metrics.program import ParsedProgram, read_program
from lti_grader.metrics.record import Measurement
from lti_grader.metrics.tally import tally
from lti_grader.metrics.text import commented_percent, text_metrics
from lti_grader.metrics.trees import measuring as trees
from lti_grader.metrics.trees.program import read_program as read_tree
from lti_grader.metrics.working import as_live

_LONG_SOURCE = 10_000
_BATCH_CHARACTERS = 50_000
# Starting processes takes a CPU second, which would be a large share of the work of fewer batches.
_BATCHES_FOR_PROCESSES = 80

_File = tuple[str, str, str]  # its source, its starter code and the key of its language


def measure(source: str, starter: str = "", language: Language = PYTHON) -> Measurement:
    """Measure any text. The statements of `starter` are left out of everything but `metrics`.

    >>> measure("x = int(input())\\nif x > 0:\\n    print(x)\\n").metrics["mccabe"]
    2
    """
    if len(source) < _LONG_SOURCE:
        return _measure(source, starter, language)
    with collector_paused():
        return _measure(source, starter, language)


def measure_live(source: str, starter: str, language: Language, wanted: Collection[str]) -> dict[str, float]:
    """The live metrics alone, of a file whose `wanted` functions are used from outside."""
    if language.grammar:
        return trees.live_metrics(read_tree(source, language, starter, wanted))
    return _live_metrics(read_program(source, starter, wanted))


def _measure(source: str, starter: str, language: Language) -> Measurement:
    if language.grammar:
        return trees.measure(source, starter, language)
    program = read_program(source, starter)
    as_written = tally(program.statements, program.statements)
    live = _live_metrics(program, as_written)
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


def _live_metrics(program: ParsedProgram, as_written: dict[str, float] | None = None) -> dict[str, float]:
    """A tally of the whole file saves a second one when all of it is live."""
    if not as_written or len(program.live) < len(program.statements):
        as_written = tally(program.live, program.statements)
    return as_live(as_written, parses=program.problem is None)


def measure_many(
    sources: Collection[str],
    starters: Collection[str] | None = None,
    progress: Callable[[int, int], None] | None = None,
    languages: Collection[Language] | None = None,
) -> list[Measurement]:
    """Measure files in order, each with its own starter code and language. Any thread may call this."""
    keys = [PYTHON.key] * len(sources) if languages is None else [one.key for one in languages]
    files = list(zip(sources, [""] * len(sources) if starters is None else starters, keys, strict=True))
    # Students often hand in the same file again.
    copies = Counter(files)
    batches = list(_batches(copies))
    results: Iterable[list[Measurement]]
    if len(batches) < _BATCHES_FOR_PROCESSES:
        results = map(_measure_batch, batches)
    else:
        # Its processes start afresh, so they inherit no other thread's locks. It is slow to import.
        from joblib import Parallel, delayed

        results = Parallel(n_jobs=-1, return_as="generator")(map(delayed(_measure_batch), batches))
    measured: dict[_File, Measurement] = {}
    done = 0
    for batch, result in zip(batches, results, strict=True):
        measured.update(zip(batch, result, strict=True))
        done += sum(copies[file] for file in batch)
        if progress:
            progress(done, len(files))
    return [measured[file] for file in files]


def _batches(files: Iterable[_File]) -> Iterator[list[_File]]:
    batch, size = [], 0
    for file in files:
        batch.append(file)
        size += len(file[0])
        if size >= _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _measure_batch(batch: list[_File]) -> list[Measurement]:
    return [measure(source, starter, language_named(key)) for source, starter, key in batch]
