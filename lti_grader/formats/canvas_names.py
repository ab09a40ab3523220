"""Undoing the names that Canvas gives to files that a student has uploaded before."""

import re
from collections import Counter
from collections.abc import Collection

# A second main.py becomes main-1.py, and from the ninth on the number is a UUID.
RENAMED = re.compile(r"(.+)-(?:[1-7]|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})((?:\.[A-Za-z]\w*)+)")


def original_names(hand_ins: Collection[Collection[str]]) -> list[list[str]]:
    """The names that a class's files were uploaded under, given each student's as Canvas lists them.

    A number is the students' own where someone has two of a series, and stays where two files would clash.

    >>> original_names([["main-1.py", "helper-2.py"], ["ex-1.py", "ex-2.py"], ["ex-2.py"]])
    [['main.py', 'helper.py'], ['ex-1.py', 'ex-2.py'], ['ex-2.py']]
    """
    series = set()
    for names in hand_ins:
        counts = Counter(_plain(name) for name in names)
        series |= {plain for plain, count in counts.items() if count > 1 and plain not in names}
    restored = []
    for names in hand_ins:
        counts = Counter(plains := [_plain(name) for name in names])
        restored.append(
            [
                name if counts[plain] > 1 or plain in series else plain
                for name, plain in zip(names, plains, strict=True)
            ]
        )
    return restored


def _plain(name: str) -> str:
    return "".join(found.groups()) if (found := RENAMED.fullmatch(name)) else name
