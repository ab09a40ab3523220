"""Refreshing assessments as days pass, and when an upgrade changes the metrics or the model."""

from datetime import timedelta

from sqlalchemy import select
from sqlalchemy.orm import joinedload

from lti_grader.db import outbox
from lti_grader.db.base import now
from lti_grader.db.outbox import Progress
from lti_grader.db.tables.assignments import Assignment
from lti_grader.db.tables.courses import Cohort, Member
from lti_grader.db.tables.estimates import Purpose, StoredClassAssessment
from lti_grader.services import changes
from lti_grader.services.assignments import marks
from lti_grader.services.assignments.measurements import cohorts_waiting
from lti_grader.services.forecasting import models, releases
from lti_grader.services.site import Site
from lti_grader.services.workspace import runs

REFRESH = "refresh"

STALE_AFTER = timedelta(days=1)
DORMANT_AFTER = timedelta(days=60)
"""A course that nobody has opened for this long is over."""


def refresh(site: Site, _: int, progress: Progress) -> None:
    """Reassess each class daily, or as seldom as it asks, and read its released estimates back.

    Assignments open, held marks are shown and silences grow, and teachers edit the gradebook.
    """
    in_use = select(Member).where(Member.cohort_id == Cohort.id, Member.launched_at > now() - DORMANT_AFTER)
    classes = (
        select(Cohort, StoredClassAssessment.assessed_at)
        .join(StoredClassAssessment)
        .options(joinedload(Cohort.course))
    )
    classes = classes.where(
        StoredClassAssessment.purpose == Purpose.FORECAST, Cohort.archived_at.is_(None), in_use.exists()
    )
    with site.database.read() as db:
        live = db.execute(classes).all()
        released = [cohort for cohort, _ in live if releases.history(db, cohort, limit=1)]
        to_measure = cohorts_waiting(db)
        with_runs_to_measure = runs.cohorts_waiting(db)
        # Under automatic release, a new model would change the grades of a course that is over.
        opened = {cohort.course_id for cohort, _ in live}
        to_train = [
            one.cohort
            for one in models.outdated(db)
            if one.id in opened or not one.settings.automatic_release
        ]
    with site.database.write_unlocked() as db:
        for cohort, assessed_at in live:
            if now() - assessed_at > max(STALE_AFTER, timedelta(hours=cohort.course.settings.reassess_hours)):
                changes.class_changed(db, cohort)
        for cohort in to_train:
            changes.marks_changed(db, cohort)
        for cohort_id in to_measure:
            changes.files_added(db, cohort_id)
        for cohort_id in with_runs_to_measure:
            outbox.owe(db, runs.MEASURE, cohort_id)
    for cohort in released:
        with site.database.write(cohort.course_id) as db:
            releases.look_for_edits(db, cohort)


def rewrite_comments(site: Site, cohort_id: int, progress: Progress) -> None:
    """Put the gradebook's comments, and the estimates' column, in the course's language and time zone."""
    with site.database.write() as db:
        cohort = db.get(Cohort, cohort_id)
        if cohort is None or cohort.archived_at:
            return
        releases.rewrite_column(db, cohort)
        for assignment in db.scalars(select(Assignment).filter_by(cohort_id=cohort_id)):
            marks.refresh_all(db, assignment)
