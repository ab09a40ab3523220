"""The delivery job. There is one for each course, so a grade service that hangs delays no other."""

import time
from collections.abc import Callable
from datetime import timedelta

from lti_grader.db import outbox
from lti_grader.db.base import now
from lti_grader.db.database import upsert
from lti_grader.db.outbox import Progress
from lti_grader.db.tables.courses import Course
from lti_grader.db.tables.gradebook import DeliveryPause, GradeColumn
from lti_grader.services.gradebook import postings
from lti_grader.services.gradebook.delivery import columns, owed, places, retries, sending
from lti_grader.services.gradebook.delivery.client import GradebookClient
from lti_grader.services.platforms import registrations
from lti_grader.services.site import Site

SWEEP = "sweep_grades"
#: After this long, a large column makes way for the course's others.
TURN_SECONDS = 15


def deliver(site: Site, course_id: int, progress: Progress) -> None:
    """Give each column with work due one turn, and ask to run again when more is."""
    with site.database.read() as db:
        course = db.get(Course, course_id)
        due = [column_id for moment, column_id in owed.schedule(db, course_id) if moment <= now()]
    if course is None:
        return
    with places.place_for(course) as on_reply:
        for column_id in dict.fromkeys(due):
            _take_turn(site, course.platform_id, column_id, on_reply)

    with site.database.read() as db:
        remaining = owed.schedule(db, course_id)
    if remaining:
        raise outbox.TryLater(max((remaining[0][0] - now()).total_seconds(), 0))


def _take_turn(site: Site, platform_id: int, column_id: int, on_reply: Callable[[], None]) -> None:
    with site.database.read() as db:
        pause = db.get(DeliveryPause, platform_id)
        if pause and pause.until > now():
            raise outbox.TryLater((pause.until - now()).total_seconds())
        column = db.get(GradeColumn, column_id)
        if column is None:
            return
        course = column.cohort.course
        client = GradebookClient(registrations.connector(db, site, course.platform), course, on_reply)
        grades = owed.due_grades(db, column_id)
    is_current = column.cohort.archived_at is None
    if is_current and column.setup_at and column.setup_at <= now():
        columns.set_up(site, client, column)
    elif column.url and grades:
        sending.send(site, client, column_id, column.url, grades, time.monotonic() + TURN_SECONDS)
    elif is_current and column.url and column.check_at and column.check_at <= now():
        columns.check(site, client, column, column.url)
    if client.broken and (seconds := retries.pause_seconds(client.broken)):
        _pause(site, platform_id, seconds)
        raise outbox.TryLater(seconds, client.broken.message)


def _pause(site: Site, platform_id: int, seconds: float) -> None:
    """Hold back all of the platform's courses, since a rate limit counts them together."""
    until = now() + timedelta(seconds=seconds)
    with site.database.write_unlocked() as db:
        insert = upsert(db, DeliveryPause).values(platform_id=platform_id, until=until)
        db.execute(
            insert.on_conflict_do_update(
                index_elements=["platform_id"], set_={"until": until}, where=DeliveryPause.until < until
            )
        )


def sweep(site: Site, subject: int, progress: Progress) -> None:
    """Pick up due dates that changed here, and grades that were held back, as by a disabled platform."""
    with site.database.read() as db:
        redated, course_ids = owed.columns_with_new_due_date(db), owed.courses_with_work(db)
    for course_id, column_id in redated:
        with site.database.write(course_id) as db:
            if column := db.get(GradeColumn, column_id):
                column.setup_at = now()
                postings.schedule_delivery(db, column)
    with site.database.write_unlocked() as db:
        for course_id in course_ids:
            outbox.owe(db, postings.DELIVER, course_id)
