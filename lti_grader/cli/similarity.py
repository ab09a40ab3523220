"""`lti-grader similarity`."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lti_grader.cli.root import cli
from lti_grader.errors import UserError

if TYPE_CHECKING:
    from lti_grader.similarity import Fingerprint, SimilarityIndex

MOST_STUDENTS = 5000
_LINES_AT_ONCE = 20_000
_SCALE = 10_000


@cli.command()
@click.argument("folder", metavar="DIR", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print a JSON line a pair.")
@click.option(
    "--limit", type=click.IntRange(min=0), default=50, show_default=True, help="How many pairs. 0 gives all."
)
@click.option("--starter", type=click.Path(exists=True, path_type=Path), help="Starter code, to discount.")
def similarity(folder: Path, as_json: bool, limit: int, starter: Path | None) -> None:
    """Rank pairs of programs by how alike they are. Each file or folder in DIR is one student's."""
    import gc
    import json
    import os

    # Starting threads for the matrices would cost more than comparing a class.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.disable()
    click.get_current_context().call_on_close(gc.enable)
    from lti_grader.formats.on_disk import hand_ins_in
    from lti_grader.similarity import SimilarityIndex

    paths = hand_ins_in(folder)
    if len(paths) > MOST_STUDENTS:
        raise UserError("At most %(limit)s programs can be compared at once.", limit=MOST_STUDENTS)
    programs = {name: found for name, path in paths.items() if (found := _fingerprint(path))}
    if len(programs) < 2:
        raise UserError(
            "%(folder)s holds fewer than two programs. Give each student a file or a folder in it.",
            folder=str(folder),
        )
    if starter and (given := _fingerprint(starter)):
        programs = {name: one.without(given) for name, one in programs.items()}
    index = SimilarityIndex(list(programs.values()))
    if short := index.too_short.sum():
        click.echo(f"{short} of {len(programs)} programs are too short or too usual to tell.", err=True)
    if as_json:
        names = [json.dumps(name) for name in programs]
        scores = [f"{score / _SCALE}}}\n" for score in range(_SCALE + 1)]
        pieces = [f'{{"a": {name}' for name in names], [f', "b": {name}, "score": ' for name in names], scores
    else:
        scores = [f"  {score / _SCALE:4.0%}\n" for score in range(_SCALE + 1)]
        width = max(map(len, programs))
        padded = [name.ljust(width) for name in programs]
        pieces = padded, [f"  {name}" for name in padded], scores
    for lines in _ranked(index, len(programs), limit, pieces):
        click.echo(lines, nl=False, color=as_json or None)


def _fingerprint(path: Path) -> "Fingerprint | None":
    """None if it holds no program that can be read."""
    from lti_grader.formats.on_disk import programs_in
    from lti_grader.formats.text import DEFAULT_LEGACY_ENCODING
    from lti_grader.similarity import fingerprint, sources

    found = list(programs_in(path, DEFAULT_LEGACY_ENCODING))
    if not found:
        click.echo(f"Left out {path}: It holds no source file.", err=True)
    files = []
    for name, text in found:
        if isinstance(text, str):
            files.append((name, text))
        else:
            click.echo(f"Left out {name}: {text}", err=True)
    return fingerprint(sources(files)) if files else None


def _ranked(index: "SimilarityIndex", count: int, limit: int, pieces: Sequence[list[str]]) -> Iterator[str]:
    """The pairs, most alike first. `pieces` has the text for each first name, second name and score."""
    import numpy as np

    rows = [row[one + 1 :] for one, row in index.rows(range(count))]
    scores = np.rint(np.concatenate(rows) * _SCALE).astype(np.int16)
    row_starts = np.concatenate([[0], np.arange(count - 1, 0, -1).cumsum()])
    firsts = np.repeat(np.arange(count, dtype=np.int32), list(map(len, rows)))
    order = np.argsort(-scores, kind="stable")[: limit or None]
    texts = [np.array(one, object) for one in pieces]
    for start in range(0, len(order), _LINES_AT_ONCE):
        places = order[start : start + _LINES_AT_ONCE]
        first = firsts[places]
        columns = np.stack([first, places - row_starts[first] + first + 1, scores[places]])
        lines = np.column_stack([text[column] for text, column in zip(texts, columns, strict=True)])
        yield "".join(lines.ravel().tolist())
