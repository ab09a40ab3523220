"""Where a program uses a construct."""

from typing import NamedTuple

CALL = "call:"


class Occurrence(NamedTuple):
    line: int
    is_certain: bool = True
