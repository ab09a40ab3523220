"""A file's measurements, held in the same few hundred bytes that the database stores."""

import json
import struct
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from operator import itemgetter
from typing import Self

from lti_grader.messages import Message
from lti_grader.metrics.concepts import DEFAULT_CONCEPTS
from lti_grader.metrics.names import LIVE_METRICS, METRICS

METRICS_VERSION = 2

# Version, concept bits and fingerprint size; both sets of metrics; the fingerprint; the problem as JSON.
_HEADER = struct.Struct("<HHI")
_WRITTEN = struct.Struct(f"<{len(METRICS)}f")
_LIVE = struct.Struct(f"<{len(LIVE_METRICS)}f")
_LIVE_START = _HEADER.size + _WRITTEN.size
_FINGERPRINT_START = _LIVE_START + _LIVE.size
_WRITTEN_JSON, _LIVE_JSON = (
    "{" + ", ".join(f'"{name}": %.7g' for name in names) + "}" for names in (METRICS, LIVE_METRICS)
)
_WRITTEN_VALUES, _LIVE_VALUES = itemgetter(*METRICS), itemgetter(*LIVE_METRICS)
_BITS = {key: 1 << bit for bit, key in enumerate(DEFAULT_CONCEPTS)}
_CONCEPTS_BY_BITS = [
    tuple(key for bit, key in enumerate(DEFAULT_CONCEPTS) if bits >> bit & 1)
    for bits in range(1 << len(DEFAULT_CONCEPTS))
]


@dataclass(frozen=True, slots=True, repr=False)
class Measurement:
    """What one file measures. Each property is decoded when it is asked for."""

    _packed: bytes

    @classmethod
    def pack(
        cls,
        metrics: Mapping[str, float],
        live: Mapping[str, float],
        concepts: Collection[str],
        fingerprint: Collection[int],
        problem: Message | None,
    ) -> Self:
        bits = sum([bit for key, bit in _BITS.items() if key in concepts])
        return cls(
            _HEADER.pack(METRICS_VERSION, bits, len(fingerprint))
            + _WRITTEN.pack(*_WRITTEN_VALUES(metrics))
            + _LIVE.pack(*_LIVE_VALUES(live))
            + struct.pack(f"<{len(fingerprint)}I", *sorted(fingerprint))
            + (json.dumps(problem).encode() if problem else b"")
        )

    @classmethod
    def from_bytes(cls, packed: bytes) -> Self:
        """Read what `to_bytes` wrote. A file stored under another METRICS_VERSION is measured again."""
        version = _HEADER.unpack_from(packed)[0]
        if version != METRICS_VERSION:
            raise ValueError(f"Measured with definitions of version {version}, not {METRICS_VERSION}")
        return cls(bytes(packed))

    def to_bytes(self) -> bytes:
        return self._packed

    @property
    def metrics(self) -> dict[str, float]:
        """Every metric of the file as it was written, for people to read."""
        return _readable(METRICS, _WRITTEN.unpack_from(self._packed, _HEADER.size))

    @property
    def live(self) -> dict[str, float]:
        """The metrics of the student's own working code, which padding and starter code cannot move."""
        return _readable(LIVE_METRICS, _LIVE.unpack_from(self._packed, _LIVE_START))

    def as_json(self) -> tuple[str, str]:
        """`metrics` and `live` as JSON objects, several times as fast as through `json.dumps`."""
        return (
            _WRITTEN_JSON % _WRITTEN.unpack_from(self._packed, _HEADER.size),
            _LIVE_JSON % _LIVE.unpack_from(self._packed, _LIVE_START),
        )

    @property
    def live_bytes(self) -> bytes:
        """`live` as little-endian float32 in the order of LIVE_METRICS, for `numpy.frombuffer`."""
        return self._packed[_LIVE_START:_FINGERPRINT_START]

    @property
    def concepts(self) -> tuple[str, ...]:
        """The keys of the default concepts that the live code uses."""
        return _CONCEPTS_BY_BITS[_HEADER.unpack_from(self._packed)[1]]

    @property
    def fingerprint(self) -> tuple[int, ...]:
        """Sorted 32-bit hashes of the live statements, with strings and the file's own names blanked."""
        return struct.unpack_from(f"<{self._fingerprint_size}I", self._packed, _FINGERPRINT_START)

    @property
    def has_work(self) -> bool:
        """Whether there is any live code: not in an empty file, bare padding or untouched starter code."""
        return self._fingerprint_size > 0

    @property
    def parses(self) -> bool:
        return len(self._packed) == self._problem_start

    @property
    def problem(self) -> Message | None:
        """Why the file does not parse. Its values hold the `line`."""
        return None if self.parses else Message(*json.loads(self._packed[self._problem_start :]))

    @property
    def _fingerprint_size(self) -> int:
        return _HEADER.unpack_from(self._packed)[2]

    @property
    def _problem_start(self) -> int:
        return _FINGERPRINT_START + 4 * self._fingerprint_size

    def __repr__(self) -> str:
        return f"<Measurement sloc={self.metrics['sloc']} parses={self.parses}>"


def _readable(names: tuple[str, ...], values: tuple[float, ...]) -> dict[str, float]:
    """Whole numbers as integers, and the rest without the noise of single precision."""
    return {
        name: int(value) if value.is_integer() else float(f"{value:.7g}")
        for name, value in zip(names, values, strict=True)
    }
