"""Reads the preprocessor's lines in C and C++."""

import re
from collections.abc import Mapping
from functools import lru_cache
from posixpath import basename

from lti_grader.languages.lexicon import QUOTED

_STRING_OR_COMMENT = re.compile(rf"({QUOTED}) | //[^\n]* | /\*.*?(?:\*/|\Z)", re.VERBOSE | re.DOTALL)
# It may be a macro that a later `#include` names.
_PATH = re.compile(r'^[ \t]*#.*?["<]([^"<>\n]+)[">]', re.MULTILINE)


def without_comments(source: str) -> str:
    """With continued lines joined."""
    return _STRING_OR_COMMENT.sub(lambda found: found[1] or " ", re.sub(r"\\[ \t\r]*\n", "", source))


@lru_cache(maxsize=256)
def included_paths(source: str) -> tuple[str, ...]:
    return tuple(_PATH.findall(without_comments(source).replace("\\", "/")))


def in_sight_of(name: str, files: Mapping[str, str]) -> set[str]:
    """The file, and all that it includes."""
    seen, pending = set(), {name}
    while pending:
        seen |= pending
        wanted = {basename(path).lower() for one in pending for path in included_paths(files[one])}
        pending = {other for other in files if basename(other).lower() in wanted} - seen
    return seen
