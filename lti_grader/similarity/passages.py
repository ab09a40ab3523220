"""The passages that two programs share, wherever each has them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from lti_grader.similarity.statements import TEXT, Source, shape, statements

SHORTEST = 8
"""In tokens."""
_MOST_STARTS = 20
"""How many places are tried for one statement, so that a file of equal lines takes linear time."""


class Span(NamedTuple):
    file: int
    """Its place among the program's files."""
    first: int
    last: int


class Passage(NamedTuple):
    a: Span
    b: Span


class _Statement(NamedTuple):
    shape: tuple[str, ...]
    words: tuple[str, ...]
    span: Span


def matching_passages(
    a: Sequence[Source], b: Sequence[Source], starter: Sequence[Source] = ()
) -> list[Passage]:
    """Runs of statements with the same shape, in the order of `a`. The longest are matched first."""
    left, right = _own_statements([a, b], starter)

    def strength(run: list[tuple[int, int]]) -> tuple[int, int]:
        return sum(len(left[i].shape) for i, _ in run), sum(left[i].words == right[j].words for i, j in run)

    taken_left: set[int] = set()
    taken_right: set[int] = set()
    passages = []
    for run in sorted(_runs(left, right), key=strength, reverse=True):
        parts = groupby(run, lambda pair: pair[0] not in taken_left and pair[1] not in taken_right)
        for part in [list(pairs) for is_free, pairs in parts if is_free]:
            if strength(part)[0] >= SHORTEST:
                taken_left.update(i for i, _ in part)
                taken_right.update(j for _, j in part)
                (i, j), (last_i, last_j) = part[0], part[-1]
                passages.append(Passage(_span(left[i], left[last_i]), _span(right[j], right[last_j])))
    return sorted(passages)


def earliest_with(
    spans: Sequence[Span], versions: Sequence[Sequence[Source]], starter: Sequence[Source] = ()
) -> list[int]:
    """For each span of a program's last version, the place of the first version that holds its statements."""
    read = _own_statements(versions, starter)
    outlines = list(map(_outline, read))
    places = []
    for file, first, last in spans:
        inside = (one for one in read[-1] if one.span.file == file and first <= one.span.first <= last)
        wanted = _outline(inside)
        places.append(next(place for place, outline in enumerate(outlines) if wanted in outline))
    return places


def _outline(found: Iterable[_Statement]) -> str:
    return "\n" + "".join(" ".join(one.shape) + "\n" for one in found)


def _own_statements(
    programs: Sequence[Sequence[Source]], starter: Sequence[Source]
) -> list[list[_Statement]]:
    given = {one.words for one in _read(starter)}
    return [[one for one in _read(files) if one.words not in given] for files in programs]


def _read(files: Sequence[Source]) -> Iterator[_Statement]:
    for number, file in enumerate(files):
        for tokens in statements(file):
            span = Span(number, tokens[0].line, tokens[-1].line + tokens[-1].text.count("\n"))
            yield _Statement(tuple(map(shape, tokens)), tuple(map(TEXT, tokens)), span)


def _runs(left: list[_Statement], right: list[_Statement]) -> list[list[tuple[int, int]]]:
    """Each longest run of matching statements within a file, as their places on both sides."""
    places = defaultdict(list)
    for j, statement in enumerate(right):
        places[statement.shape].append(j)
    runs: list[list[tuple[int, int]]] = []
    growing: dict[int, list[tuple[int, int]]] = {}
    for i, statement in enumerate(left):
        growing = {
            j + 1: run
            for j, run in growing.items()
            if j + 1 < len(right)
            and right[j + 1].shape == statement.shape
            and (left[i - 1].span.file, right[j].span.file) == (statement.span.file, right[j + 1].span.file)
        }
        for j in places[statement.shape][:_MOST_STARTS]:
            if j not in growing and len(growing) < 2 * _MOST_STARTS:
                runs.append(growing.setdefault(j, []))
        for j, run in growing.items():
            run.append((i, j))
    return runs


def _span(first: _Statement, last: _Statement) -> Span:
    return first.span._replace(last=last.span.last)
