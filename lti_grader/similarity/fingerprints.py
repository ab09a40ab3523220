"""A program as two sets of hashes: one of its structure, and one of its wording."""

from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple, Self
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from lti_grader.languages import Token
from lti_grader.similarity.statements import TEXT, Source, shape, statements

FINGERPRINT_VERSION = 1
"""Raise it when the hashes change. Stored fingerprints are then made again."""

Hashes = NDArray[np.uint32]
_Wide = NDArray[np.uint64]

_NONE: _Wide = np.empty(0, np.uint64)
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_SHIFT = np.uint64(29)
_NAME = crc32(b"name")


class Fingerprint(NamedTuple):
    structure: Hashes
    """Runs of tokens, and each variable's way from one use to the next. Renaming changes none of them."""
    wording: Hashes
    """Names, texts and comments as they were typed."""

    def without(self, starter: "Fingerprint") -> "Fingerprint":
        parts = zip(self, starter, strict=True)
        return Fingerprint(*(own[~np.isin(own, given, assume_unique=True)] for own, given in parts))

    def to_bytes(self) -> bytes:
        return np.concatenate([np.array([len(self.structure)], np.uint32), *self]).astype("<u4").tobytes()

    @classmethod
    def from_bytes(cls, packed: bytes) -> Self:
        hashes = np.frombuffer(packed, "<u4")
        return cls(*np.split(hashes[1:], [int(hashes[0])]))


def fingerprint(files: Iterable[Source]) -> Fingerprint:
    """Fingerprint one program. The names and the order of its files do not matter."""
    structure, wording = [_NONE], [_NONE]
    for file in files:
        if found := statements(file):
            of_structure, of_wording = _hashes(found)
            structure += of_structure
            wording += of_wording
        comments = file.language.lexicon.comments(file.text)
        lines = filter(None, ("".join(line.split()) for one in comments for line in one.splitlines()))
        wording.append(np.array(list(map(_hash, lines)), np.uint64))
    return Fingerprint(_distinct(structure), _distinct(wording))


def _hashes(found: list[list[Token]]) -> tuple[list[_Wide], list[_Wide]]:
    tokens = list(chain.from_iterable(found))
    words = list(map(TEXT, tokens))
    vocabulary = dict(zip(words, tokens, strict=True))
    numbers = {word: number for number, word in enumerate(vocabulary)}
    word = np.fromiter(map(numbers.__getitem__, words), np.intp, len(words))
    shapes = np.array([_hash(shape(token)) for token in vocabulary.values()], np.uint64)[word]
    typed = np.array(list(map(_hash, vocabulary)), np.uint64)[word]
    lengths = np.array(list(map(len, found)))
    statement = np.repeat(np.arange(len(found)), lengths)

    # Most runs stop at their statement's end, so moving statements, or putting others between, keeps them.
    follows = statement[1:] == statement[:-1]
    two = _joined(shapes, _next(shapes, follows))
    three = _joined(shapes, _next(two, follows))
    four = _joined(shapes, _next(three, follows))
    whole = np.add.reduceat(four, lengths.cumsum() - lengths)

    names = np.flatnonzero(shapes == _NAME)
    names = names[np.argsort(word[names], kind="stable")]
    same = word[names[1:]] == word[names[:-1]]
    use, next_use = names[:-1][same], names[1:][same]
    before = np.concatenate([np.zeros(1, np.uint64), shapes[:-1] * follows])
    near, wide = _joined(before, two), _joined(whole[statement], three)
    flow = [_joined(near[use], near[next_use]), _joined(wide[use], wide[next_use])]

    phrases = _joined(typed, _next(_joined(typed, _next(typed, follows)), follows))
    return [four, whole, _joined(whole[:-1], whole[1:]), *flow], [typed, phrases]


def _next(hashes: _Wide, follows: NDArray[np.bool_]) -> _Wide:
    """Each token's successor in its statement, or zero."""
    result = np.zeros(len(hashes), np.uint64)
    result[:-1] = hashes[1:] * follows
    return result


def _joined(first: _Wide, second: _Wide) -> _Wide:
    mixed = (first * _MULTIPLIER + second) * _MULTIPLIER
    return mixed ^ (mixed >> _SHIFT)


def _hash(text: str) -> int:
    return crc32(text.encode(errors="replace"))


def _distinct(parts: list[_Wide]) -> Hashes:
    hashes = np.sort(np.concatenate(parts).astype(np.uint32))
    return np.concatenate([hashes[:1], hashes[1:][hashes[1:] != hashes[:-1]]])
