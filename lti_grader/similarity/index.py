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
_PADDING_SHARE = 0.25
"""How much the longer program's size counts. At a half the score would be a cosine, which padding dilutes."""

Floats = NDArray[np.float64]
Node = TypeVar("Node", bound=Hashable)


class Index:
    """The programs for one exercise. Scoring one of them takes time in proportion to their number."""

    def __init__(self, programs: Sequence[Fingerprint]) -> None:
        self._structure = _Postings([one.structure for one in programs])
        self._wording = _Postings([one.wording for one in programs])

    def scores(self, program: int) -> Floats:
        """From 0 to 1, against each program. Wording can only add to it, since it is so easily changed."""
        structure, wording = self._structure.overlap(program), self._wording.overlap(program)
        return np.minimum(structure + (1 - structure) * wording * np.sqrt(structure), 1)

    @property
    def too_short(self) -> NDArray[np.bool_]:
        """Whether each has so little of its own that a copy would look like an honest answer."""
        return self._structure.sizes < ENOUGH * ALIKE


class _Postings:
    """Which programs hold each hash."""

    def __init__(self, programs: list[Hashes]) -> None:
        self._count = len(programs)
        lengths = np.array(list(map(len, programs)), np.intp)
        hashes = np.concatenate([np.empty(0, np.uint64), *programs])
        owners = np.repeat(np.arange(self._count, dtype=np.int32), lengths)
        order = np.argsort(hashes)
        hashes = hashes[order]
        is_new = np.ones(len(hashes), bool)
        is_new[1:] = hashes[1:] != hashes[:-1]
        self._holders = owners[order]
        self._starts = np.flatnonzero(is_new)
        self._holder_counts = np.diff(self._starts, append=len(hashes))
        self._numbers = np.empty(len(hashes), np.int32)
        self._numbers[order] = is_new.cumsum() - 1
        self._bounds = np.concatenate([[0], lengths.cumsum()])
        # What only a pair holds weighs 1, and what everybody holds next to nothing.
        among = max(self._count, 2) + 1
        self._weights = np.log(among / np.maximum(self._holder_counts, 2)) / np.log(among / 2)
        self.sizes = np.bincount(owners, self._weights[self._numbers], self._count)

    def overlap(self, program: int) -> Floats:
        own = self._numbers[self._bounds[program] : self._bounds[program + 1]]
        counts = self._holder_counts[own]
        places = np.repeat(self._starts[own] - counts.cumsum() + counts, counts)
        places += np.arange(len(places))
        shared = np.bincount(self._holders[places], np.repeat(self._weights[own], counts), self._count)
        size = self.sizes[program]
        smaller, larger = np.minimum(self.sizes, size), np.maximum(self.sizes, size)
        return shared / np.maximum(smaller ** (1 - _PADDING_SHARE) * larger**_PADDING_SHARE, ENOUGH)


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
