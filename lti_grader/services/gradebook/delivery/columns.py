"""Creating a column in the LMS, and reading it back."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from sqlalchemy import select
from sqlalchemy.orm import Session, joinedload

from lti_grader.db.base import now
from lti_grader.db.tables.assignments import Assignment
from lti_grader.db.tables.gradebook import Delivery, Grade, GradeColumn
from lti_grader.lti.failures import Gone, PlatformError
from lti_grader.lti.gradebook import Gradebook, LineItem, Result
from lti_grader.messages import msg
from lti_grader.services.gradebook.delivery import cells, retries
from lti_grader.services.gradebook.delivery.client import GradebookClient
from lti_grader.services.gradebook.delivery.sending import record_teachers_grade
from lti_grader.services.gradebook.postings import lose_line_item, note_due_dates, send_again
from lti_grader.services.site import Site

TAG = "lti-grader"


def set_up(site: Site, client: GradebookClient, column: GradeColumn) -> None:
    """Find or create the line item, empty, or bring it up to date."""
    with site.database.read() as db:
        taken = set(db.scalars(select(GradeColumn.url).filter_by(cohort_id=column.cohort_id)))
        due_at = db.scalar(select(Assignment.due_at).filter_by(id=column.assignment_id))
    url = column.url
    reply = client.call(
        lambda: (
            _update(client.gradebook, column, url, due_at)
            if url
            else _find_or_create(client.gradebook, column, taken)
        )
    )
    with _unmoved(site, column) as (db, row):
        if row is None:
            return
        if isinstance(reply, PlatformError):
            row.setup_at = retries.next_try(reply, row.tries + 1)
            _record_failure(db, row, reply)
            return
        if reply:
            row.url, row.standalone = reply.url, not reply.resource_link_id
        elif due_at != column.due_at:
            row.due_at = due_at
            if row.due_dates:
                note_due_dates(db, row, row.due_dates - {column.due_at} | {due_at})
        row.cause, row.tries, row.gone = None, 0, False
        if (row.label, row.maximum) == (column.label, column.maximum):
            row.setup_at = None


def _find_or_create(gradebook: Gradebook, column: GradeColumn, taken: set[str | None]) -> LineItem:
    # A lost reply, a deep link or a course copy may have made it already.
    ours = (item for item in gradebook.line_items() if item.resource_id == column.key)
    found = next((item for item in ours if item.url not in taken), None)
    if found is None:
        return gradebook.create_line_item(column.label, column.maximum, resource_id=column.key, tag=TAG)
    if column.holds_estimates and (found.label, found.maximum) != (column.label, column.maximum):
        gradebook.update_line_item(found.url, column.label, column.maximum)
    return found


def _update(gradebook: Gradebook, column: GradeColumn, url: str, due_at: datetime | None) -> None:
    """An assignment's column is the teacher's to rename or rescale, so only its due date is sent."""
    if column.holds_estimates:
        gradebook.update_line_item(url, column.label, column.maximum)
    elif due_at != column.due_at:
        gradebook.set_due_date(url, due_at)


def check(site: Site, client: GradebookClient, column: GradeColumn, url: str) -> None:
    """Compare the gradebook with the grades that we take to be settled."""
    reading = client.call(lambda: client.read(url))
    with _unmoved(site, column) as (db, row):
        if row is None:
            return
        if isinstance(reading, PlatformError):
            row.check_at = retries.next_try(reading, row.tries + 1)
            _record_failure(db, row, reading)
            return
        if reading.results is None:
            row.check_at = None
            return
        row.check_at, row.checked_at, row.cause, row.tries, row.gone = None, now(), None, 0, False
        settled = select(Grade).where(
            Grade.column_id == row.id, Grade.state.in_([Delivery.DELIVERED, Delivery.KEPT])
        )
        settled = settled.options(joinedload(Grade.member, innerjoin=True))
        for grade in db.scalars(settled):
            # The LMS hides the results of those who left.
            if grade.member.user_id and grade.member.left_at is None:
                _compare(client, grade, reading.results.get(grade.member.user_id))


def _compare(client: GradebookClient, grade: Grade, result: Result | None) -> None:
    if result and cells.is_teachers(result, grade, client.empty_may_be_excused):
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
        row = db.get(GradeColumn, column.id)
        yield db, row if row and row.url == column.url else None


def _record_failure(db: Session, column: GradeColumn, error: PlatformError) -> None:
    column.tries, column.cause, column.gone = column.tries + 1, error.message, False
    if isinstance(error, Gone) and column.url:
        lose_line_item(db, column)
