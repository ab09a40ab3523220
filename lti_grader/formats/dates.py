"""Dates as people and programs write them. The result always has a time zone."""

import re
from datetime import UTC, datetime, time, tzinfo

from lti_grader.errors import UserError

MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
WRITTEN = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(?P<a>\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?[-/. ]+(?P<b>\d{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?[-/., ]+"
    r"(?P<c>\d{1,4})(?:[t, ]+(?P<hour>\d{1,2})(?P<rest>:\d\d(?::\d\d(?:\.\d+)?)?) ?(?P<half>[ap]m)?)?"
    r" ?(?P<zone>z|utc|gmt|[-+]\d\d:?\d\d)?"
)
END_OF_DAY = time(23, 59)
YEARS = range(1970, 3000)
TIME = re.compile(r":|\d[Tt]\d|^\d{4}-\d\d-\d\d \d")


class AmbiguousDate(UserError):
    pass


def parse_date(text: str, zone: tzinfo = UTC) -> datetime:
    """Read a date, in ``zone`` unless it names its own. 01/02/2024 is refused: it has two meanings."""
    try:
        try:
            moment = datetime.fromisoformat(text)
        except ValueError:
            moment = datetime.fromisoformat(_as_iso(" ".join(text[:100].lower().split())))
        if moment.year not in YEARS:
            raise ValueError(text)
    except ValueError:
        raise UserError(
            "“%(text)s” is not a date. Write it as 2025-01-31 or 2025-01-31T09:00+01:00.", text=text[:60]
        ) from None
    return moment if moment.tzinfo else moment.replace(tzinfo=zone)


def parse_deadline(text: str, zone: tzinfo = UTC) -> datetime:
    """Work that is due on a day, with no time, is due when that day ends."""
    moment = parse_date(text, zone)
    return moment if TIME.search(text) else datetime.combine(moment.date(), END_OF_DAY, moment.tzinfo)


def _as_iso(text: str) -> str:
    if not (found := WRITTEN.fullmatch(text)):
        raise ValueError(text)
    year, month, day = _year_month_day(found["a"], found["b"], found["c"], text)
    hour = int(found["hour"] or 0)
    if found["half"]:
        hour = hour % 12 + (12 if found["half"] == "pm" else 0)
    zone = "Z" if found["zone"] in ("z", "utc", "gmt") else found["zone"] or ""
    return f"{year:04}-{month:02}-{day:02}T{hour:02}{found['rest'] or ':00'}{zone}"


def _year_month_day(first: str, second: str, third: str, text: str) -> tuple[int, int, int]:
    def month(part: str) -> int:
        return int(part) if part.isdigit() else MONTHS.index(part[:3]) + 1

    if first.isdigit() and len(first) == 4:
        return int(first), month(second), int(third)
    year = int(third) + (2000 if len(third) == 2 else 0)
    if not first.isdigit() or (second.isdigit() and int(second) > 12):
        return year, month(first), int(second)
    dotted = f"{first}.{second}." in text  # Nobody writes the month first with dots.
    if not second.isdigit() or int(first) > 12 or int(first) == int(second) or dotted:
        return year, month(second), int(first)
    raise AmbiguousDate(
        "“%(text)s” could start with the day or the month. Write it as year-month-day.", text=text
    )
