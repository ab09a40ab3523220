"""Erasing one student on request, and past terms once a course's retention has run out."""

from collections.abc import Callable, Sequence
from datetime import timedelta

from sqlalchemy import delete, select
from sqlalchemy.orm import Session, aliased, joinedload

from lti_grader.db.base import now
from lti_grader.db.tables.attempts import Attempt, Credit
from lti_grader.db.tables.courses import Cohort, Course, Member
from lti_grader.db.tables.estimates import Backtest, TrainedModel
from lti_grader.db.tables.imports import Import, ImportState
from lti_grader.messages import msg
from lti_grader.services import audit, changes
from lti_grader.services.site import Site

ENFORCE_RETENTION = "enforce_retention"


def erase_student(db: Session, course: Course, actor: Member | None, enrolments: Sequence[Member]) -> None:
    """Work shared with a partner stays theirs. Models that learned from the class are trained anew."""
    member_ids = [member.id for member in enrolments]
    partner = aliased(Credit)
    shared = select(partner).where(
        partner.attempt_id == Credit.attempt_id, partner.member_id.not_in(member_ids)
    )
    alone = select(Credit.attempt_id).where(Credit.member_id.in_(member_ids), ~shared.exists())
    db.execute(delete(Attempt).where(Attempt.id.in_(alone)))
    db.execute(
        delete(TrainedModel).where(TrainedModel.cohort_id.in_([member.cohort_id for member in enrolments]))
    )
    db.execute(delete(Member).where(Member.id.in_(member_ids)))
    _drop_copies(db, course)
    audit.record(db, course.id, actor, msg("Erased a student"))
    changes.marks_changed(db, course.cohort)
    changes.class_changed(db, course.cohort)


def enforce_retention(site: Site, _: int, progress: Callable[[int, int], None]) -> None:
    """Erase each past term that is older than its course keeps them. Its model stays, for later terms."""
    with site.database.read() as db:
        past = db.scalars(
            select(Cohort).where(Cohort.archived_at.is_not(None)).options(joinedload(Cohort.course))
        )
        expired = [cohort.id for cohort in past if _has_expired(cohort)]
    for done, cohort_id in enumerate(expired):
        progress(done, len(expired))
        with site.database.write() as db:
            cohort = db.get(Cohort, cohort_id)
            if cohort and _has_expired(cohort):
                event = msg("Erased the term %(name)s, as its retention had run out", name=cohort.name)
                audit.record(db, cohort.course_id, None, event)
                _drop_copies(db, cohort.course)
                db.execute(delete(Cohort).filter_by(id=cohort_id))


def _has_expired(cohort: Cohort) -> bool:
    days = cohort.course.settings.retention_days
    return (
        days is not None and cohort.archived_at is not None and now() - cohort.archived_at > timedelta(days)
    )


def _drop_copies(db: Session, course: Course) -> None:
    """Reports and unconfirmed uploads hold whole classes, so one student cannot be taken out of them."""
    cohorts = select(Cohort.id).filter_by(course_id=course.id)
    db.execute(delete(Backtest).where(Backtest.cohort_id.in_(cohorts)))
    db.execute(delete(Import).where(Import.cohort_id.in_(cohorts), Import.state == ImportState.DRAFT))
