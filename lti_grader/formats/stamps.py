"""The times in downloaded files' names. Brightspace writes them in the teacher's language, with no colon."""

import re
from collections import defaultdict
from datetime import datetime
from functools import cache, lru_cache

from babel import Locale

from lti_grader.errors import UserError
from lti_grader.formats.dates import MONTHS, AmbiguousDate, parse_date
from lti_grader.formats.headers import fold

NUMERIC = r"\d{4}(?:-\d\d){5}"
BRIGHTSPACE = (
    r"(?:[^/-]{1,30}?\d{4}(?:\sг\.)?|\d{4}[年년][^/-]{1,12}?[日일]|\d{4}-\d\d-\d\d|\d\d?-\d\d?-\d{4})"
    r" (?:[^\W\d]{2}\s)?\d[^/-]{2,15}?"
)
_LANGUAGES = "en en_GB ar ca cy da de es es_MX fr fr_CA haw hi ja ko mi nl pl pt ru sv th tr zh"
_PARTS = re.compile(
    r"(?P<date>.+?) (?:(?P<before>[^\W\d]{2}) )?(?P<hour>\d\d?)(?:[:_.]| ?h ?)?(?P<minute>\d\d)(?P<after>\D*)"
)
_FILLERS = re.compile(r"\b(?:del?|г\.)(?!\w)|\bd['’]|[日일,]")


@lru_cache(maxsize=4096)
def stamp_time(stamp: str) -> datetime:
    """The time, which has no zone. Raises UserError if it has no meaning, or two."""
    try:
        if re.fullmatch(NUMERIC, stamp):
            return parse_date(re.sub(r"-(\d\d)-(\d\d)-(\d\d)$", r"T\1:\2:\3", stamp)).replace(tzinfo=None)
        return parse_date(_in_english(" ".join(stamp.split()))).replace(tzinfo=None)
    except AmbiguousDate:
        raise UserError("“%(text)s” could start with the day or the month.", text=stamp) from None
    except UserError:
        raise UserError("“%(text)s” is not a time in a language that is known here.", text=stamp) from None


def _in_english(stamp: str) -> str:
    if not (parts := _PARTS.fullmatch(stamp)):
        return stamp
    date = re.sub(r" ?[年月년월] ?", "-", _FILLERS.sub(" ", parts["date"]))
    words = " ".join(_english().get(fold(word), word) for word in date.split())
    half = fold(parts["before"] or parts["after"])
    return f"{words} {parts['hour']}:{parts['minute']} {_english().get(half, half)}"


@cache
def _english() -> dict[str, str]:
    """The months and the halves of the day in Brightspace's languages, but for words with two meanings."""
    meanings = defaultdict(set)
    for locale in map(Locale.parse, _LANGUAGES.split()):
        for context in ("format", "stand-alone"):
            for width in ("wide", "abbreviated"):
                for number, name in locale.months[context][width].items():
                    meanings[fold(name)].add(MONTHS[number - 1])
        for half in ("am", "pm"):
            meanings[fold(locale.day_periods["format"]["abbreviated"][half])].add(half)
    return {word: found.pop() for word, found in meanings.items() if len(found) == 1 and word.isalpha()}
