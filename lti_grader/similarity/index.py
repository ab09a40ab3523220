"""Scores programs against each other, counting what they share by how rare it is among the rest."""

from collections.abc import Hashable, Iterable, Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from lti_grader.similarity.fingerprints import Fingerprint, Hashes

ALIKE = 0.75
"""The score from which a pair is worth a look."""
ENOUGH = 30
"""A program must hold this many hashes that are rare, or their weight in commoner ones, to score in full."""
_COMMON_SHARE = 1 / 40
"""Hashes that more of the programs hold are quicker to count by multiplying matrices."""
_MOST_CELLS = 20_000_000
_SCORES_AT_ONCE = 100_000

Floats = NDArray[np.float32]
Places = NDArray[np.intp]
Node = TypeVar("Node", bound=Hashable)


class SimilarityIndex:
    """The programs for one exercise. Those with the same author count as one towards what is common."""

    def __init__(
        self, programs: Sequence[Fingerprint], authors: Sequence[int] | None = None, enough: float = ENOUGH
    ) -> None:
        self._authors = np.arange(len(programs)) if authors is None else np.array(authors, np.intp)
        self._structure = _Postings([one.structure for one in programs], self._authors, enough)
        self._wording = _Postings([one.wording for one in programs], self._authors, enough)
        self.too_short = self._structure.sizes < enough
        """Whether each has so little of its own that a copy would look like an honest answer."""

    def scores(self, programs: Sequence[int]) -> Floats:
        """A row for each of these against every program, from 0 to 1."""
        chosen = np.array(programs, np.intp)
        structure, wording = self._structure.overlap(chosen), self._wording.overlap(chosen)
        # Wording can only add, since it is so easily changed.
        return np.minimum(structure + (1 - structure) * structure * wording, 1)

    def rows(self, programs: Sequence[int]) -> Iterable[tuple[int, Floats]]:
        """Each of these with its scores, in bounded memory."""
        step = max(_SCORES_AT_ONCE // max(len(self._authors), 1), 1)
        for start in range(0, len(programs), step):
            chosen = programs[start : start + step]
            yield from zip(chosen, self.scores(chosen), strict=True)

    def alike(self, programs: Sequence[int]) -> Iterable[tuple[int, int, float]]:
        """The pairs that are worth a look: one of these, another author's program, and their score."""
        for own, scores in self.rows([one for one in programs if not self.too_short[one]]):
            worth = (scores >= ALIKE) & ~self.too_short & (self._authors != self._authors[own])
            for other in np.flatnonzero(worth).tolist():
                yield own, other, float(scores[other])


class _Postings:
    """Which programs hold each hash."""

    def __init__(self, programs: list[Hashes], authors: Places, enough: float) -> None:
        count, self._enough = len(programs), enough
        by_author = np.argsort(authors, kind="stable")
        lengths = np.array(list(map(len, programs)), np.intp)
        ranks = np.repeat(by_author.argsort().astype(np.uint64), lengths)
        entries = np.sort(np.concatenate([np.empty(0, np.uint64), *programs]) << np.uint64(32) | ranks)
        holders = by_author[entries.astype(np.uint32)]
        is_new = _changes(entries >> np.uint64(32))
        hashes = is_new.cumsum() - 1
        holder_counts = np.bincount(hashes)
        author_counts = np.bincount(hashes, is_new | _changes(authors[holders]))
        # What only two authors hold weighs 1, and what everybody holds next to nothing.
        among = max(len(set(authors.tolist())), 2) + 1
        weights = np.log(among / np.maximum(author_counts, 2)) / np.log(among / 2)
        self.sizes = np.bincount(holders, weights[hashes], count).astype(np.float32)

        commonest = np.argsort(-holder_counts)[: _MOST_CELLS // max(count, 1)]
        common = commonest[holder_counts[commonest] > count * _COMMON_SHARE]
        columns = np.full(len(weights), -1)
        columns[common] = np.arange(len(common))
        is_common = columns[hashes] >= 0
        self._common = np.zeros((count, len(common)), np.float32)
        self._common[holders[is_common], columns[hashes[is_common]]] = np.sqrt(weights)[hashes[is_common]]

        self._holders, self._weights = holders, weights.astype(np.float32)
        self._holder_counts, self._starts = holder_counts, np.flatnonzero(is_new)
        self._rare_holders, self._rare_hashes = holders[~is_common], hashes[~is_common]

    def overlap(self, programs: Places) -> Floats:
        count = len(self.sizes)
        row_of = np.full(count, -1)
        row_of[programs] = np.arange(len(programs))
        rows = row_of[self._rare_holders]
        rows, hashes = rows[rows >= 0], self._rare_hashes[rows >= 0]
        counts = self._holder_counts[hashes]
        places = np.repeat(self._starts[hashes] - counts.cumsum() + counts, counts)
        cells = np.repeat(rows * count, counts) + self._holders[places + np.arange(len(places))]
        rare = np.bincount(cells, np.repeat(self._weights[hashes], counts), len(programs) * count)
        shared = self._common[programs] @ self._common.T + rare.reshape(-1, count).astype(np.float32)
        own = self.sizes[programs, None]
        smaller = np.minimum(own, self.sizes)
        # A cosine would divide by the geometric mean, which padding raises. This leans to the smaller size.
        return shared / np.maximum(np.sqrt(smaller * np.sqrt(own * self.sizes)), self._enough)


def _changes(values: NDArray[np.integer]) -> NDArray[np.bool_]:
    """Whether each differs from the one before."""
    result = np.ones(len(values), bool)
    result[1:] = values[1:] != values[:-1]
    return result


def clusters(pairs: Iterable[tuple[Node, Node]]) -> list[list[Node]]:
    """The groups of three or more that pairs link, the largest first."""
    group_of: dict[Node, list[Node]] = {}
    for first, second in pairs:
        groups = group_of.setdefault(first, [first]), group_of.setdefault(second, [second])
        smaller, larger = sorted(groups, key=len)
        if smaller is not larger:
            larger += smaller
            group_of.update(dict.fromkeys(smaller, larger))
    distinct = {id(group): group for group in group_of.values() if len(group) > 2}
    return sorted(distinct.values(), key=len, reverse=True)
