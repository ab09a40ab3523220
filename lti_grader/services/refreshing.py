"""What goes stale with no one's doing: as days pass, and when the metrics' definitions change."""

from collections.abc import Callable
from datetime import timedelta

from sqlalchemy import select

from lti_grader.db.base import now
from lti_grader.db.tables.assignments import Assignment
from lti_grader.db.tables.courses import Cohort, Member
from lti_grader.db.tables.estimates import ClassStanding
from lti_grader.services import changes
from lti_grader.services.marking import marks
from lti_grader.services.measurements import cohorts_waiting
from lti_grader.services.site import Site

REFRESH = "refresh"

STALE_AFTER = timedelta(days=1)
DORMANT_AFTER = timedelta(days=60)
"""A course that nobody has opened for this long is over."""


def refresh(site: Site, _: int, progress: Callable[[int, int], None]) -> None:
    """Assignments open, held marks are shown and silences grow, so each class is reassessed daily."""
    in_use = select(Member).where(Member.cohort_id == Cohort.id, Member.launched_at > now() - DORMANT_AFTER)
    stale = select(ClassStanding.cohort_id).where(ClassStanding.assessed_at < now() - STALE_AFTER)
    with site.database.read() as db:
        to_assess = db.scalars(
            select(Cohort).where(Cohort.archived_at.is_(None), Cohort.id.in_(stale), in_use.exists())
        ).all()
        to_measure = cohorts_waiting(db)
    with site.database.write_unlocked() as db:
        for cohort in to_assess:
            changes.class_changed(db, cohort)
        for cohort_id in to_measure:
            changes.files_added(db, cohort_id)


def rewrite_comments(site: Site, cohort_id: int, progress: Callable[[int, int], None]) -> None:
    """Put the gradebook's comments, and the estimates' column, in the course's language and time zone."""
    with site.database.write() as db:
        cohort = db.get(Cohort, cohort_id)
        if cohort is None or cohort.archived_at:
            return
        for assignment in db.scalars(select(Assignment).filter_by(cohort_id=cohort_id)):
            marks.refresh_all(db, assignment)
