"""Each student's dates for an assignment, and how late their work is."""

from datetime import UTC, datetime, timedelta, tzinfo
from typing import Literal, NamedTuple

State = Literal["upcoming", "open", "late", "closed"]


def deadline(shown: datetime) -> datetime:
    """The first instant that is too late. Work due at 23:59 is on time while the clock shows 23:59."""
    return shown.astimezone(UTC).replace(second=0, microsecond=0) + timedelta(minutes=1)


def days_begun(start: datetime, moment: datetime, zone: tzinfo) -> int:
    """How many days have begun from ``start`` to ``moment``, by the clocks of a time zone."""
    if moment < start.astimezone(UTC):
        return 0
    # Within one zone Python subtracts clock readings, so a day of 23 or 25 hours is one day.
    return max((moment.astimezone(zone) - start.astimezone(zone)).days, 0) + 1


class Dates(NamedTuple):
    opens_at: datetime | None = None
    due_at: datetime | None = None
    closes_at: datetime | None = None

    def for_student(
        self,
        section: "Dates | None" = None,
        in_lms: "Dates | None" = None,
        extension: datetime | None = None,
    ) -> "Dates":
        """The class's dates, replaced by the section's, then by the student's in the LMS, then extended.

        ``in_lms`` has only a due date. Without one, the LMS sets this student no deadline.
        """
        dates = self._replaced_by(section) if section else self
        dates = dates._replace(due_at=None)._replaced_by(in_lms) if in_lms else dates
        return dates._extended_to(extension) if extension else dates

    def _replaced_by(self, other: "Dates") -> "Dates":
        """A later due date keeps the assignment open until then."""
        opens_at, due_at, closes_at = (theirs or ours for ours, theirs in zip(self, other, strict=True))
        return Dates(opens_at, due_at, max(closes_at, due_at) if closes_at and due_at else closes_at)

    def _extended_to(self, extension: datetime) -> "Dates":
        """An extension only gives time: it never brings a date forward, or sets one where there is none."""
        due_at, closes_at = (date and max(date, extension) for date in (self.due_at, self.closes_at))
        return Dates(self.opens_at, due_at, closes_at)

    @property
    def expected_by(self) -> datetime | None:
        """After this, work that is not in is missing."""
        return self.due_at or self.closes_at

    def state(self, now: datetime) -> State:
        if self.opens_at and now < self.opens_at:
            return "upcoming"
        if self.closes_at and now >= deadline(self.closes_at):
            return "closed"
        return "late" if self.due_at and now >= deadline(self.due_at) else "open"
