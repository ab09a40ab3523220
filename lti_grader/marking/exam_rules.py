"""The rules of an assignment that is an exam: its length, who is let in, and which exercises each gets."""

import hashlib
import hmac
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from ipaddress import IPv6Address, ip_address
from typing import Annotated, Literal, Self

from pydantic import Field, IPvAnyNetwork, PlainSerializer

from lti_grader.marking.criteria import Record

MAX_MINUTES = 24 * 60
MAX_EXTRA_PERCENT = 300
_CODE_CHARACTERS = "acdefhjkmnprtwxy347"


def readable_code(random_bytes: bytes) -> str:
    """An access code of characters that nobody mistakes for each other on a board."""
    return "".join(_CODE_CHARACTERS[byte % len(_CODE_CHARACTERS)] for byte in random_bytes[:8])


class ExamRules(Record):
    """An exam's rules. It is stored as JSON, with a version. The window is the assignment's own dates."""

    version: Literal[1] = 1
    minutes: Annotated[int, Field(ge=1, le=MAX_MINUTES)] = 60
    minutes_held: Annotated[int, Field(ge=0, le=MAX_MINUTES)] = 30
    """How long marks wait after the end, so that time can be given back before anyone has seen a result."""
    access_code: str = ""
    networks: list[Annotated[IPvAnyNetwork, PlainSerializer(str)]] = Field(default_factory=list)
    browser_keys: list[Annotated[str, Field(pattern="^[0-9a-f]{64}$")]] = Field(default_factory=list)
    """Safe Exam Browser's Config Keys or Browser Exam Keys. Any one of them admits."""
    pools: dict[str, str] = Field(default_factory=dict)
    """A pool's name by exercise key. Everyone gets the exercises that are in none."""
    drawn_from_each: Annotated[int, Field(ge=1)] = 1

    def ends_at(
        self, started_at: datetime, closes_at: datetime | None, extra_minutes: int, extra_percent: int
    ) -> datetime:
        """When a student's time ends.

        The window's end cuts a late starter short. Extra time comes on top, also past that end.
        """
        usual = started_at + timedelta(minutes=self.minutes)
        return min(usual, closes_at or usual) + timedelta(
            minutes=self.extra_minutes(extra_minutes, extra_percent)
        )

    def extra_minutes(self, granted: int, standing_percent: int) -> float:
        return granted + self.minutes * standing_percent / 100

    def draw(self, keys: Sequence[str], preferred: Iterable[str] = ()) -> list[str]:
        """Draw one student's exercise keys from an exam's.

        Each pool gives its first, with ``preferred`` ahead.
        """
        pools = defaultdict(list)
        for key in dict.fromkeys([*preferred, *keys]):
            if key in self.pools and key in keys:
                pools[self.pools[key]].append(key)
        drawn = {key for pool in pools.values() for key in pool[: self.drawn_from_each]}
        return [key for key in keys if key in drawn or key not in self.pools]

    def without(self, key: str) -> Self:
        """The rules once an exercise is deleted. A pool that then leaves no choice is none."""
        pools = {other: pool for other, pool in self.pools.items() if other != key}
        sizes = Counter(pools.values())
        kept = {other: pool for other, pool in pools.items() if sizes[pool] > self.drawn_from_each}
        return self.model_copy(update={"pools": kept})

    def admits_code(self, typed: str) -> bool:
        return not self.access_code or _same(typed.strip().casefold(), self.access_code.casefold())

    def admits_address(self, address: str | None) -> bool:
        if not self.networks:
            return True
        try:
            visitor = ip_address(address or "")
        except ValueError:
            return False
        if isinstance(visitor, IPv6Address):
            visitor = visitor.ipv4_mapped or visitor
        return any(visitor in network for network in self.networks)

    def admits_browser(self, url: str, hashes: Sequence[str]) -> bool:
        """Whether a request comes from an allowed browser.

        Safe Exam Browser sends the SHA-256 of each request's absolute URL followed by its key.
        """
        expected = [hashlib.sha256((url + key).encode()).hexdigest() for key in self.browser_keys]
        return not expected or any(_same(sent.lower(), one) for sent in hashes for one in expected)


def _same(one: str, other: str) -> bool:
    return hmac.compare_digest(one.encode(errors="replace"), other.encode(errors="replace"))
