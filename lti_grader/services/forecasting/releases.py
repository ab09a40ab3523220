"""Releasing the continuous assessment to students and the gradebook, and withdrawing it."""

from collections.abc import Collection, Sequence

from sqlalchemy import insert, select, update
from sqlalchemy.orm import Session, joinedload

from lti_grader.db.base import Json, now
from lti_grader.db.tables.courses import Cohort, Member
from lti_grader.db.tables.estimates import Purpose, StoredAssessment
from lti_grader.db.tables.gradebook import GradeColumn
from lti_grader.db.tables.releases import Release, ReleasedGrade
from lti_grader.errors import UserError
from lti_grader.messages import Message, msg
from lti_grader.services import audit
from lti_grader.services.courses.settings import configure
from lti_grader.services.forecasting import snapshots
from lti_grader.services.forecasting.release_preview import ProposedEstimate, ReleasePreview, preview
from lti_grader.services.forecasting.snapshots import Snapshot
from lti_grader.services.gradebook import postings
from lti_grader.services.translation import in_course_language

COLUMN_LABEL = msg("Continuous assessment")


def create_column(db: Session, cohort: Cohort, maximum: float) -> GradeColumn:
    """Have the LMS create the column, empty. It counts toward the course total until its weight is set."""
    column = postings.find_column(db, cohort)
    label = column.label if column else in_course_language(cohort.course, COLUMN_LABEL)
    return postings.ensure_column(db, cohort, None, label=label, maximum=maximum)


def confirm_weight(db: Session, cohort: Cohort, actor: Member) -> Release | None:
    """Let grades into the column. Where release is automatic, the first one follows at once."""
    column = postings.find_column(db, cohort)
    if column is None or column.url is None:
        raise UserError("The column is not in the gradebook yet. Create it, then set its weight there.")
    if column.weight_confirmed_at is None:
        column.weight_confirmed_at = now()
        postings.schedule_delivery(db, column)
        audit.record(db, cohort.course_id, actor, msg("Confirmed the weight of the continuous assessment"))
    return release_if_automatic(db, cohort)


def weight_is_confirmed(db: Session, cohort: Cohort) -> bool:
    column = postings.find_column(db, cohort)
    return column is not None and column.weight_confirmed_at is not None


def release(db: Session, cohort: Cohort, actor: Member, token: str) -> Release:
    """Release the snapshots of the preview that ``token`` names."""
    proposed = preview(db, cohort)
    if not weight_is_confirmed(db, cohort):
        raise UserError("Confirm the column's weight in the gradebook before the first release.")
    if not proposed.changes:
        raise UserError("There is nothing to release: no estimate differs from what students have.")
    if token != proposed.token:
        raise UserError("Some estimates changed after this preview, so nothing was released. Look again.")
    made = _publish(db, cohort, actor, proposed)
    look_for_edits(db, cohort)
    return made


def release_if_automatic(
    db: Session, cohort: Cohort, member_ids: Collection[int] | None = None
) -> Release | None:
    if not (cohort.course.settings.automatic_release and weight_is_confirmed(db, cohort)):
        return None
    proposed = preview(db, cohort, member_ids)
    return _publish(db, cohort, None, proposed) if proposed.changes else None


def withdraw(db: Session, cohort: Cohort, actor: Member) -> None:
    """Hide the estimates from students and clear the column. Releases are manual again afterwards."""
    if not is_out(db, cohort):
        raise UserError("There is nothing to withdraw: no estimates are out.")
    configure(db, cohort.course, actor, automatic_release=False)
    own = select(Release.id).filter_by(cohort_id=cohort.id)
    current = update(ReleasedGrade).where(ReleasedGrade.release_id.in_(own), ReleasedGrade.is_current)
    member_ids = db.scalars(current.values(is_current=False).returning(ReleasedGrade.member_id)).all()
    db.execute(update(Release).filter_by(cohort_id=cohort.id, withdrawn_at=None).values(withdrawn_at=now()))
    if column := postings.find_column(db, cohort):
        postings.owe_grades(db, column, [postings.OwedGrade(member_id, None) for member_id in member_ids])
    audit.record(db, cohort.course_id, actor, msg("Withdrew the continuous assessment"))


def is_out(db: Session, cohort: Cohort) -> bool:
    return bool(db.scalar(select(select(Release).filter_by(cohort_id=cohort.id, withdrawn_at=None).exists())))


def history(db: Session, cohort: Cohort, limit: int = 200) -> Sequence[Release]:
    """A cohort's releases, newest first."""
    query = select(Release).filter_by(cohort_id=cohort.id).options(joinedload(Release.released_by))
    return db.scalars(query.order_by(Release.id.desc()).limit(limit)).all()


def look_for_edits(db: Session, cohort: Cohort) -> None:
    """Have the column read back. The LMS does not tell us when a teacher edits a cell."""
    column = postings.find_column(db, cohort)
    if column and column.url and not column.gone:
        column.check_at = now()
        postings.schedule_delivery(db, column)


def rewrite_column(db: Session, cohort: Cohort) -> None:
    """Put the column's name and comments in the course's present language and time zone."""
    if column := postings.find_column(db, cohort):
        label = in_course_language(cohort.course, COLUMN_LABEL)
        postings.ensure_column(db, cohort, None, label=label, maximum=column.maximum)
        out = select(ReleasedGrade.member_id).join(Release).where(Release.cohort_id == cohort.id)
        _owe_cells(db, cohort, column, db.scalars(out.where(ReleasedGrade.is_current)).all())


def _publish(db: Session, cohort: Cohort, actor: Member | None, proposed: ReleasePreview) -> Release:
    model, scale, changes = proposed.model, proposed.scale, proposed.changes
    assert model
    assert scale
    made = Release(
        cohort_id=cohort.id,
        released_by_id=actor.id if actor else None,
        model_id=model.id,
        exam_title=model.exam_title,
        changes=len(changes),
        **scale._asdict(),
    )
    db.add(made)
    db.flush()
    _store_snapshots(db, made, changes)
    _owe_cells(db, cohort, create_column(db, cohort, scale.maximum), [one.member_id for one in changes])
    event = msg("Released %(count)d estimates of the model %(name)s", count=len(changes), name=model.name)
    audit.record(db, cohort.course_id, actor, event)
    return made


def _store_snapshots(db: Session, made: Release, changes: list[ProposedEstimate]) -> None:
    member_ids = [one.member_id for one in changes]
    assessed = select(StoredAssessment.member_id, StoredAssessment.record).filter_by(
        purpose=Purpose.RELEASABLE
    )
    records = dict(db.execute(assessed.where(StoredAssessment.member_id.in_(member_ids))).all())
    replaced = update(ReleasedGrade).where(ReleasedGrade.member_id.in_(member_ids), ReleasedGrade.is_current)
    db.execute(replaced.values(is_current=False))
    cleared: Json = {"grade": None, "low": None, "high": None, "overridden": False, "reasons": []}
    rows = [
        {name: getattr(one.after.snapshot, name, empty) for name, empty in cleared.items()}
        | {
            "release_id": made.id,
            "member_id": one.member_id,
            "as_of": one.as_of,
            "record": records[one.member_id],
        }
        for one in changes
    ]
    db.execute(insert(ReleasedGrade), rows)


def _owe_cells(db: Session, cohort: Cohort, column: GradeColumn, member_ids: Collection[int]) -> None:
    """Owe the gradebook what these students' stored snapshots say, so that the two cannot differ."""
    current, owed = snapshots.current(db, cohort, member_ids), []
    for member_id in member_ids:
        snapshot = current.get(member_id)
        # An exam's scale may go below zero, and a gradebook's does not.
        score = max(snapshot.grade, 0) * (column.maximum / snapshot.scale.maximum) if snapshot else None
        owed.append(
            postings.OwedGrade(
                member_id, score, in_course_language(cohort.course, _comment(cohort, snapshot))
            )
        )
    postings.owe_grades(db, column, owed)


def _comment(cohort: Cohort, snapshot: Snapshot | None) -> Message:
    if snapshot is None:
        return msg("There is no estimate at present.")
    if snapshot.low is None or snapshot.high is None:
        return msg("Set by your teacher.")
    day = snapshot.as_of.astimezone(cohort.course.settings.zone).date().isoformat()
    if cohort.course.platform.product == "canvas":
        # Canvas never removes a comment, so a range in it would outlive a withdrawal.
        return msg(
            "An estimate of your mark in %(exam)s, from your work up to %(date)s.",
            exam=snapshot.exam_title,
            date=day,
        )
    return msg(
        "An estimate of your mark in %(exam)s, from your work up to %(date)s. "
        "Its likely range is %(low).1f to %(high).1f.",
        exam=snapshot.exam_title,
        date=day,
        low=snapshot.low,
        high=snapshot.high,
    )
