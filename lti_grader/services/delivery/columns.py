"""Creating a column in the LMS, and reading it back."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import select
from sqlalchemy.orm import Session, joinedload

from lti_grader.db.base import now
from lti_grader.db.tables.gradebook import Delivery, Grade, GradeColumn
from lti_grader.lti.failures import Gone, PlatformError
from lti_grader.lti.gradebook import Gradebook, Result
from lti_grader.messages import msg
from lti_grader.services.delivery import cells, retries
from lti_grader.services.delivery.line import Line
from lti_grader.services.delivery.sending import record_teachers_grade
from lti_grader.services.gradebook import send_again
from lti_grader.services.site import Site

TAG = "lti-grader"


def set_up(site: Site, line: Line, column: GradeColumn) -> None:
    """Find or create the line item, empty, or bring its label and maximum up to date."""
    with site.database.read() as db:
        taken = set(db.scalars(select(GradeColumn.url).filter_by(cohort_id=column.cohort_id)))
    reply = line.call(lambda: _line_item(line.gradebook, column, taken))
    with _unmoved(site, column) as (_, row):
        if row is None:
            return
        if isinstance(reply, PlatformError):
            _record_failure(row, reply)
            row.setup_at = retries.next_try(reply, row.tries)
            return
        row.url, row.cause, row.tries, row.gone = reply, None, 0, False
        if (row.label, row.maximum) == (column.label, column.maximum):
            row.setup_at = None


def _line_item(gradebook: Gradebook, column: GradeColumn, taken: set[str | None]) -> str:
    url = column.url
    if url is None:
        # A lost reply, a deep link or a course copy may have made it already.
        ours = (item for item in gradebook.columns() if item.resource_id == column.key)
        found = next((item for item in ours if item.url not in taken), None)
        if found is None:
            return gradebook.create_column(column.label, column.maximum, resource_id=column.key, tag=TAG).url
        if column.assignment_id or (found.label, found.maximum) == (column.label, column.maximum):
            return found.url
        url = found.url
    gradebook.update_column(url, column.label, column.maximum)
    return url


def check(site: Site, line: Line, column: GradeColumn, url: str) -> None:
    """Compare the gradebook with the grades that we take to be settled."""
    reading = line.call(lambda: line.read(url))
    with _unmoved(site, column) as (db, row):
        if row is None:
            return
        if isinstance(reading, PlatformError):
            _record_failure(row, reading)
            row.check_at = None if row.gone else retries.next_try(reading, row.tries)
            return
        if reading.results is None:
            row.check_at = None
            return
        row.check_at, row.checked_at, row.cause, row.tries, row.gone = None, now(), None, 0, False
        settled = select(Grade).where(
            Grade.column_id == row.id, Grade.state.in_([Delivery.DELIVERED, Delivery.KEPT])
        )
        settled = settled.options(joinedload(Grade.member, innerjoin=True))
        for grade in db.scalars(settled.with_for_update(of=Grade, skip_locked=True)):
            # The LMS hides the results of those who left.
            if grade.member.user_id and grade.member.left_at is None:
                _compare(line, grade, reading.results.get(grade.member.user_id))


def _compare(line: Line, grade: Grade, result: Result | None) -> None:
    if result and cells.is_teachers(result, grade, line.empty_may_be_excused):
        record_teachers_grade(grade, result)
    elif grade.state == Delivery.KEPT:
        # The teacher has taken their own grade out.
        send_again(grade)
    elif not cells.holds(result, grade.share):
        # Someone may have emptied the cell on purpose, so the instructor decides.
        grade.state, grade.cause = Delivery.FAILED, msg("The grade was delivered, but its cell is now empty.")


@contextmanager
def _unmoved(site: Site, column: GradeColumn) -> Iterator[tuple[Session, GradeColumn | None]]:
    """The column's row, unless it was deleted or given another line item meanwhile."""
    with site.database.write() as db:
        row = db.get(GradeColumn, column.id, with_for_update={"key_share": True})
        yield db, row if row and row.url == column.url else None


def _record_failure(column: GradeColumn, error: PlatformError) -> None:
    column.tries, column.cause = column.tries + 1, error.message
    column.gone = isinstance(error, Gone) and column.url is not None
