"""The delivery job. There is one for each platform, so a slow one delays no other."""

import time
from collections.abc import Callable
from datetime import timedelta

from lti_grader.db import outbox
from lti_grader.db.base import now
from lti_grader.db.tables.gradebook import DeliveryPause, GradeColumn
from lti_grader.lti.gradebook import SCOPES, Gradebook
from lti_grader.services import platforms
from lti_grader.services.delivery import columns, owed, retries, sending
from lti_grader.services.delivery.line import Line
from lti_grader.services.gradebook import DELIVER
from lti_grader.services.site import Site

SWEEP = "sweep_grades"
#: After this long, a large column makes way for the platform's other courses.
TURN_SECONDS = 15


def deliver(site: Site, platform_id: int, progress: Callable[[int, int], None]) -> None:
    """Give each column with work due one turn, and ask to run again when more is."""
    with site.database.read() as db:
        pause = db.get(DeliveryPause, platform_id)
        due = [column_id for moment, column_id in owed.schedule(db, platform_id) if moment <= now()]
    if due and pause and pause.until > now():
        raise outbox.TryLater((pause.until - now()).total_seconds())

    for column_id in dict.fromkeys(due):
        line = _take_turn(site, column_id)
        if line and line.broken and (seconds := retries.pause_seconds(line.broken)):
            with site.database.write_unlocked() as db:
                db.merge(DeliveryPause(platform_id=platform_id, until=now() + timedelta(seconds=seconds)))
            raise outbox.TryLater(seconds, line.broken.message)

    with site.database.read() as db:
        remaining = owed.schedule(db, platform_id)
    if remaining:
        raise outbox.TryLater(max((remaining[0][0] - now()).total_seconds(), 0))


def _take_turn(site: Site, column_id: int) -> Line | None:
    with site.database.read() as db:
        column = db.get(GradeColumn, column_id)
        if column is None:
            return None
        course = column.cohort.course
        site = site.for_course(course.id)
        connector = platforms.connector(db, site, course.platform)
        grades = owed.due_grades(db, column_id)
    line = Line(connector, Gradebook(connector, course.lineitems_url, course.grade_scopes or SCOPES))
    if column.setup_at and column.setup_at <= now():
        columns.set_up(site, line, column)
    elif column.url and grades:
        sending.send(site, line, column_id, column.url, grades, time.monotonic() + TURN_SECONDS)
    elif column.url and column.check_at and column.check_at <= now():
        columns.check(site, line, column, column.url)
    return line


def sweep(site: Site, subject: int, progress: Callable[[int, int], None]) -> None:
    """Pick up grades that were held back: a student has since launched, or a platform was enabled again."""
    with site.database.read() as db:
        platform_ids = owed.platforms_with_work(db)
    with site.database.write_unlocked() as db:
        for platform_id in platform_ids:
            outbox.owe(db, DELIVER, platform_id)
