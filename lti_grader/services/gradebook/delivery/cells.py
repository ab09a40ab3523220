"""What to do about one cell of the gradebook, given what it holds."""

from datetime import datetime, timedelta

from lti_grader.db.tables.gradebook import Grade
from lti_grader.lti.gradebook import Result

#: In points. Moodle keeps five decimals, and some platforms only two.
ROUNDING = 0.00501
SECOND = timedelta(seconds=1)
#: A stored time no further ahead than this is waited out, so that our own never run ahead of the clock.
WORTH_WAITING = timedelta(seconds=5)


def holds(result: Result | None, share: float | None) -> bool:
    if result is None or result.fraction is None:
        return share is None
    return share is not None and abs(result.fraction - share) * (result.maximum or 1) <= ROUNDING


def is_teachers(result: Result, grade: Grade, empty_may_be_excused: bool) -> bool:
    """Whether the cell holds a grade that we did not send, or what may be an excusal in place of ours."""
    if result.fraction is None:
        return empty_may_be_excused and bool(grade.delivered_at and grade.sent_shares)
    return not any(holds(result, share) for share in grade.sent_shares)


def has_arrived(result: Result | None, grade: Grade) -> bool:
    """Whether this very grade is there already, by a post whose reply was lost or whose worker died."""
    feedback = result.comment if result else ""
    return grade.sent_revision == grade.revision and holds(result, grade.share) and feedback == grade.comment


def submission(grade: Grade) -> tuple[datetime | None, bool]:
    """The time to report the work at, and whether it is to replace the one that the LMS has.

    Canvas's late policy deducts from the whole score of any submission that is dated late. Marks carry the
    assignment's own penalty already, so none is dated after the earliest date that Canvas lists.
    """
    if grade.submitted_at is None:
        return None, False
    due_at = min(filter(None, grade.column.due_dates), default=None)
    at, sent = min(grade.submitted_at, due_at or grade.submitted_at), grade.sent_submission
    return at, sent is None or at > sent or (due_at is not None and sent > due_at)


def earliest_timestamp(result: Result | None, grade: Grade) -> datetime | None:
    """The earliest timestamp that a cell's next score may have.

    Moodle takes a score only if it is later, in whole seconds, than the one that it holds.
    """
    known = [moment for moment in (result and result.timestamp, grade.sent_timestamp) if moment]
    return max(known).replace(microsecond=0) + SECOND if known else None
