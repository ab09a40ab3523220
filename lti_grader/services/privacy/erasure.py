"""Erasing one student on request, and past terms once a course's retention has run out."""

from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import delete, select
from sqlalchemy.orm import Session, aliased, joinedload

from lti_grader.db.base import now
from lti_grader.db.outbox import Progress
from lti_grader.db.tables.attempts import Attempt, Credit
from lti_grader.db.tables.courses import Cohort, Course, Member
from lti_grader.db.tables.estimates import Backtest
from lti_grader.db.tables.imports import ApiConnection
from lti_grader.db.tables.operations import AuditEntry
from lti_grader.formats.text import DEFAULT_LEGACY_ENCODING
from lti_grader.messages import msg
from lti_grader.services import audit, changes
from lti_grader.services.cohorts import exclusions
from lti_grader.services.forecasting import models
from lti_grader.services.imports import api_connections
from lti_grader.services.imports.erasing import erase_from_imports
from lti_grader.services.privacy import export, subjects
from lti_grader.services.site import Site

ENFORCE_RETENTION = "enforce_retention"


def erase_student(
    db: Session,
    course: Course,
    actor: Member | None,
    enrolments: Sequence[Member],
    legacy_encoding: str = DEFAULT_LEGACY_ENCODING,
) -> None:
    """Erase one student's data.

    Work shared with a partner stays theirs. Models that learned from the class are trained anew.
    """
    member_ids = [member.id for member in enrolments]
    reference = subjects.reference(enrolments)
    erase_from_imports(db, course, enrolments, legacy_encoding)
    partner = aliased(Credit)
    shared = select(partner).where(
        partner.attempt_id == Credit.attempt_id, partner.member_id.not_in(member_ids)
    )
    alone = select(Credit.attempt_id).where(Credit.member_id.in_(member_ids), ~shared.exists())
    db.execute(delete(Attempt).where(Attempt.id.in_(alone)))
    models.drop_trained_on(db, course, {member.cohort_id for member in enrolments})
    _keep_trail(db, member_ids, reference)
    exclusions.add(db, course, enrolments)
    db.execute(delete(Member).where(Member.id.in_(member_ids)))
    _drop_reports(db, course)
    audit.record(db, course.id, actor, msg("Erased a student"), reference=reference)
    changes.marks_changed(db, course.cohort)
    changes.class_changed(db, course.cohort)


def enforce_retention(site: Site, _: int, progress: Progress) -> None:
    """Drop past terms' API tokens, and erase terms older than their course keeps. Their models stay."""
    with site.database.read() as db:
        past = db.scalars(
            select(Cohort).where(Cohort.archived_at.is_not(None)).options(joinedload(Cohort.course))
        )
        expired = [(cohort.course_id, cohort.id) for cohort in past if _has_expired(cohort)]
        linked = db.scalars(select(Cohort).join(ApiConnection).where(Cohort.archived_at.is_not(None))).all()
    for ended in linked:
        with site.database.write(ended.course_id) as db:
            if link := db.get(ApiConnection, ended.id):
                api_connections.disconnect(db, link.cohort, None)
    for done, (course_id, cohort_id) in enumerate(expired):
        progress(done, len(expired))
        with site.database.write(course_id) as db:
            cohort = db.get(Cohort, cohort_id)
            if cohort and _has_expired(cohort):
                event = msg("Erased the term %(name)s, as its retention had run out", name=cohort.name)
                audit.record(db, cohort.course_id, None, event)
                _drop_reports(db, cohort.course)
                _keep_authorship(db, cohort)
                db.execute(delete(Cohort).filter_by(id=cohort_id))


def _keep_trail(db: Session, member_ids: Sequence[int], reference: str) -> None:
    """That their data left the tool, and what they did to a partner's, stay on record under the reference."""
    for entry in db.scalars(select(AuditEntry).where(AuditEntry.member_id.in_(member_ids))).all():
        if entry.event == export.EXPORTED:
            entry.member_id, entry.detail = None, {"reference": reference}
    for entry in db.scalars(select(AuditEntry).where(AuditEntry.actor_id.in_(member_ids))).all():
        entry.detail = entry.detail | {audit.ACTOR_ERASED: reference}
    db.flush()


def _keep_authorship(db: Session, cohort: Cohort) -> None:
    """The trail outlives a term, and an entry with no actor reads as the tool's own doing."""
    query = select(Member.user_id, Member.id).filter_by(cohort_id=cohort.course.cohort.id)
    successors = dict(db.execute(query.where(Member.user_id.is_not(None))).all())
    entries = select(AuditEntry, Member.user_id).join(AuditEntry.actor).where(Member.cohort_id == cohort.id)
    for entry, user_id in db.execute(entries.where(AuditEntry.member_id.is_(None))).all():
        entry.actor_id = successors.get(user_id)
        if entry.actor_id is None:
            entry.detail = entry.detail | {audit.ACTOR_ERASED: True}
    db.flush()


def _has_expired(cohort: Cohort) -> bool:
    days = cohort.course.settings.retention_days
    return (
        days is not None and cohort.archived_at is not None and now() - cohort.archived_at > timedelta(days)
    )


def _drop_reports(db: Session, course: Course) -> None:
    """Reports hold whole classes, so one student cannot be taken out of them."""
    cohorts = select(Cohort.id).filter_by(course_id=course.id)
    db.execute(delete(Backtest).where(Backtest.cohort_id.in_(cohorts)))
