"""`lti-grader similarity`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lti_grader.cli.root import cli
from lti_grader.errors import UserError

if TYPE_CHECKING:
    from lti_grader.similarity import Fingerprint, Index

MOST_STUDENTS = 5000
_LINES_AT_ONCE = 20_000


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
    from lti_grader.similarity import Index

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
    index = Index(list(programs.values()))
    if short := index.too_short.sum():
        click.echo(f"{short} of {len(programs)} programs are too short or too usual to tell.", err=True)
    names = [json.dumps(name) if as_json else name for name in programs]
    for pairs in _ranked(index, len(names), limit):
        if as_json:
            lines = [f'{{"a": {names[a]}, "b": {names[b]}, "score": {score:.6f}}}' for a, b, score in pairs]
        else:
            lines = [f"{score:4.0%}  {names[a]}  {names[b]}" for a, b, score in pairs]
        click.echo("\n".join(lines), color=as_json or None)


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


def _ranked(index: "Index", count: int, limit: int) -> Iterator[Iterator[tuple[int, int, float]]]:
    """The pairs, most alike first, in batches."""
    import numpy as np

    scores = np.concatenate([row[one + 1 :] for one, row in index.rows(range(count))])
    row_starts = np.concatenate([[0], np.arange(count - 1, 0, -1).cumsum()])
    order = np.argsort(-scores, kind="stable")[: limit or None]
    for start in range(0, len(order), _LINES_AT_ONCE):
        places = order[start : start + _LINES_AT_ONCE]
        first = np.searchsorted(row_starts, places, side="right") - 1
        second = places - row_starts[first] + first + 1
        yield zip(first.tolist(), second.tolist(), scores[places].tolist(), strict=True)
