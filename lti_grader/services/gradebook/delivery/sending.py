"""Sending a column's grades: read the cells, note what is about to be sent, post, and record the outcome."""

import time
from collections.abc import Iterator, Sequence
from datetime import timedelta
from functools import partial

from sqlalchemy import select
from sqlalchemy.orm import Session

from lti_grader.db.base import now
from lti_grader.db.tables.gradebook import Delivery, Grade, GradeColumn
from lti_grader.lti.failures import Gone, Misconfigured, PlatformError, Stale, Throttled
from lti_grader.lti.gradebook import Result, Score
from lti_grader.services.gradebook.delivery import cells, retries
from lti_grader.services.gradebook.delivery.client import GradebookClient, ResultsReply
from lti_grader.services.gradebook.postings import lose_line_item
from lti_grader.services.site import Site

#: Grades to a transaction.
BATCH = 100
#: Up to this many cells are read one by one, rather than with their whole column.
FEW = 4
#: A post can be accepted and not stored, as under an override in Moodle, so the column is read back.
CHECK_AFTER = timedelta(minutes=10)


def send(
    site: Site, client: GradebookClient, column_id: int, url: str, grades: Sequence[Grade], deadline: float
) -> None:
    """Send these grades, or as many as the deadline allows. The rest stay due."""
    whole = client.call(lambda: client.read(url)) if client.takes_bulk and len(grades) > FEW else None
    while grades:
        # A cell that is read alone is written at once, so that even a tight rate limit lets grades through.
        size = BATCH if whole or client.broken else 1
        batch, grades = grades[:size], grades[size:]
        user_id = batch[0].member.user_id
        reading = whole or client.broken or client.call(partial(client.read, url, user_id))
        _send_batch(site, client, url, batch, reading)
        if time.monotonic() > deadline or (client.broken and retries.pause_seconds(client.broken)):
            break
    with site.database.write() as db:
        if (column := db.get(GradeColumn, column_id)) and column.url == url:
            column.gone, column.check_at = False, column.check_at or now() + CHECK_AFTER
            if isinstance(client.broken, Gone):
                lose_line_item(db, column)


def _send_batch(
    site: Site,
    client: GradebookClient,
    url: str,
    batch: Sequence[Grade],
    reading: ResultsReply | PlatformError,
) -> None:
    before = {grade.id: grade for grade in batch}
    posts: dict[Grade, Score] = {}
    with site.database.write() as db:
        for grade in _unchanged(db, batch):
            if isinstance(reading, PlatformError):
                _record_failure(grade, reading)
            elif client.broken:
                _record_failure(grade, client.broken)
            elif score := _prepare(client, grade, str(before[grade.id].member.user_id), reading):
                posts[grade] = score
    if not posts:
        return

    replies = client.each(lambda score: client.gradebook.post(url, score), posts.values())
    errors = {grade.id: error for grade, error in zip(posts, replies, strict=True)}
    with site.database.write() as db:
        for grade in _unchanged(db, list(posts)):
            if error := errors[grade.id]:
                _record_failure(grade, error)
                if isinstance(error, Throttled | Stale | Misconfigured):
                    # The LMS surely did nothing, so the submission is still news to it.
                    grade.sent_submission = before[grade.id].sent_submission
            else:
                _record_delivery(grade)


def _unchanged(db: Session, grades: Sequence[Grade]) -> Iterator[Grade]:
    """The rows that nobody has changed meanwhile. The others are due again, or another worker's."""
    seen = {grade.id: (grade.revision, grade.sent_timestamp) for grade in grades}
    rows = db.scalars(select(Grade).where(Grade.id.in_(seen))).all()
    return (row for row in rows if (row.revision, row.sent_timestamp) == seen[row.id])


def _prepare(client: GradebookClient, grade: Grade, user_id: str, reading: ResultsReply) -> Score | None:
    """The score to post, noted on the grade as sent. None if there is nothing to post now."""
    result = (reading.results or {}).get(user_id)
    if result and cells.is_teachers(result, grade, client.empty_may_be_excused):
        record_teachers_grade(grade, result)
        return None
    nothing_to_clear = grade.score is None and not grade.sent_shares
    if nothing_to_clear or (reading.results is not None and cells.has_arrived(result, grade)):
        _record_delivery(grade)
        return None
    if reading.results is None and grade.delivered_at:
        # A teacher may have edited the cell since our last post, and nothing would show it.
        grade.state, grade.cause, grade.send_at = Delivery.HELD, None, None
        return None

    # Dated from before the reading, a post is refused if a teacher has edited the cell since.
    earliest = cells.earliest_timestamp(result, grade) or reading.began_at
    if timedelta() < (wait := earliest - reading.began_at) <= cells.WORTH_WAITING:
        grade.send_at = now() + wait
        return None
    timestamp = max(earliest, reading.began_at)
    submitted_at, is_new = cells.submission(grade)
    if is_new:
        grade.sent_submission = submitted_at
    if grade.share is not None and grade.share not in grade.sent_shares:
        grade.sent_shares = [*grade.sent_shares, grade.share]
    grade.sent_revision, grade.sent_timestamp, grade.delivered_at = grade.revision, timestamp, None
    return Score(user_id, grade.score, grade.maximum, timestamp, grade.comment, submitted_at, is_new)


def _record_delivery(grade: Grade) -> None:
    grade.state, grade.cause, grade.send_at, grade.delivered_at = Delivery.DELIVERED, None, None, now()
    grade.sent_shares = [] if grade.share is None else [grade.share]
    if grade.lms_share is not None:
        # A teacher's override in Moodle outlives our post, which only a reading shows.
        grade.lms_share, grade.column.check_at = None, now()


def record_teachers_grade(grade: Grade, result: Result) -> None:
    both_empty = result.fraction is None and grade.share is None
    grade.state = Delivery.DELIVERED if both_empty else Delivery.KEPT
    grade.cause, grade.send_at, grade.lms_share = None, None, result.fraction


def _record_failure(grade: Grade, error: PlatformError) -> None:
    grade.cause = error.message
    if isinstance(error, Throttled):
        # No fault of this grade's. The platform's pause holds it back.
        return
    grade.tries += 1
    grade.state = Delivery.FAILED if retries.has_failed(error, grade.tries) else Delivery.WAITING
    grade.send_at = retries.next_try(error, grade.tries)
