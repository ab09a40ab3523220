"""Releasing the continuous assessment to students and the gradebook, and withdrawing it."""

from collections.abc import Collection, Sequence
from zoneinfo import ZoneInfo

from sqlalchemy import insert, select, update
from sqlalchemy.orm import Session, joinedload, undefer

from lti_grader.db.base import now
from lti_grader.db.database import lock
from lti_grader.db.tables.courses import Cohort, Member
from lti_grader.db.tables.estimates import Purpose, Standing, TrainedModel
from lti_grader.db.tables.gradebook import GradeColumn
from lti_grader.db.tables.releases import Release, ReleasedGrade
from lti_grader.errors import UserError
from lti_grader.messages import Message, msg
from lti_grader.services import audit, courses, gradebook
from lti_grader.services.release_preview import Line, Preview, preview
from lti_grader.services.translation import in_course_language

COLUMN_LABEL = msg("Continuous assessment")


def create_column(db: Session, cohort: Cohort, maximum: float) -> GradeColumn:
    """Have the LMS create the column, empty. It counts toward the course total until its weight is set."""
    column = gradebook.find_column(db, cohort)
    label = column.label if column else in_course_language(cohort.course, COLUMN_LABEL)
    return gradebook.ensure_column(db, cohort, None, label=label, maximum=maximum)


def confirm_weight(db: Session, cohort: Cohort, actor: Member) -> None:
    column = gradebook.find_column(db, cohort)
    if column is None or column.url is None:
        raise UserError("The column is not in the gradebook yet. Create it, then set its weight there.")
    column.weight_confirmed_at = now()
    gradebook.wake(db, column)
    audit.record(db, cohort.course_id, actor, msg("Confirmed the weight of the continuous assessment"))


def weight_is_confirmed(db: Session, cohort: Cohort) -> bool:
    column = gradebook.find_column(db, cohort)
    return column is not None and column.weight_confirmed_at is not None


def release(db: Session, cohort: Cohort, actor: Member, token: str) -> Release:
    """Release the grades of the preview that ``token`` names."""
    lock(db, cohort)
    proposed = preview(db, cohort)
    if not weight_is_confirmed(db, cohort):
        raise UserError("Confirm the column's weight in the gradebook before the first release.")
    if not proposed.changes:
        raise UserError("There is nothing to release: no estimate differs from what students have.")
    if token != proposed.token:
        raise UserError("Some estimates changed after this preview, so nothing was released. Look again.")
    return _publish(db, cohort, actor, proposed)


def release_if_automatic(db: Session, cohort: Cohort, member_ids: Collection[int] | None = None) -> None:
    """The caller holds the cohort's lock."""
    if cohort.course.settings.automatic_release and weight_is_confirmed(db, cohort):
        proposed = preview(db, cohort, member_ids)
        if proposed.changes:
            _publish(db, cohort, None, proposed)


def withdraw(db: Session, cohort: Cohort, actor: Member) -> None:
    """Hide the estimates from students and clear the column. Releases are manual again afterwards."""
    courses.configure(db, cohort.course, actor, automatic_release=False)
    lock(db, cohort)
    own = select(Release.id).filter_by(cohort_id=cohort.id)
    current = update(ReleasedGrade).where(ReleasedGrade.release_id.in_(own), ReleasedGrade.is_current)
    member_ids = db.scalars(current.values(is_current=False).returning(ReleasedGrade.member_id)).all()
    db.execute(update(Release).filter_by(cohort_id=cohort.id, withdrawn_at=None).values(withdrawn_at=now()))
    if column := gradebook.find_column(db, cohort):
        gradebook.owe_grades(db, column, [gradebook.Owed(member_id, None) for member_id in member_ids])
    audit.record(db, cohort.course_id, actor, msg("Withdrew the continuous assessment"))


def history(db: Session, cohort: Cohort, limit: int = 200) -> Sequence[Release]:
    """Newest first."""
    query = select(Release).filter_by(cohort_id=cohort.id).options(joinedload(Release.released_by))
    return db.scalars(query.order_by(Release.id.desc()).limit(limit)).all()


def released_to(db: Session, student: Member) -> ReleasedGrade | None:
    """All that a student may see of their estimate."""
    query = select(ReleasedGrade).where(
        ReleasedGrade.member_id == student.id, ReleasedGrade.is_current, ReleasedGrade.grade.is_not(None)
    )
    return db.scalar(query.options(undefer(ReleasedGrade.record), joinedload(ReleasedGrade.release)))


def _publish(db: Session, cohort: Cohort, actor: Member | None, proposed: Preview) -> Release:
    model, lines = proposed.model, proposed.changes
    assert model
    made = Release(
        cohort_id=cohort.id,
        released_by_id=actor.id if actor else None,
        model_id=model.id,
        exam_title=model.exam_title,
        maximum=model.maximum,
        changes=len(lines),
    )
    db.add(made)
    db.flush()
    _snapshot(db, made, lines)
    owed = [
        gradebook.Owed(
            line.member_id,
            # An exam's scale may go below zero, and a gradebook's does not.
            line.grade and max(line.grade, 0),
            in_course_language(cohort.course, _comment(cohort, model, line)),
        )
        for line in lines
    ]
    gradebook.owe_grades(db, create_column(db, cohort, model.maximum), owed)
    event = msg("Released %(count)d estimates of the model %(name)s", count=len(lines), name=model.name)
    audit.record(db, cohort.course_id, actor, event)
    return made


def _snapshot(db: Session, made: Release, lines: list[Line]) -> None:
    member_ids = [line.member_id for line in lines]
    standings = select(Standing.member_id, Standing.record).filter_by(purpose=Purpose.RELEASABLE)
    records = dict(db.execute(standings.where(Standing.member_id.in_(member_ids))).all())
    replaced = update(ReleasedGrade).where(ReleasedGrade.member_id.in_(member_ids), ReleasedGrade.is_current)
    db.execute(replaced.values(is_current=False))
    copied = ("member_id", "grade", "low", "high", "overridden", "as_of")
    rows = [
        {name: getattr(line, name) for name in copied}
        | {"release_id": made.id, "record": records[line.member_id]}
        for line in lines
    ]
    db.execute(insert(ReleasedGrade), rows)


def _comment(cohort: Cohort, model: TrainedModel, line: Line) -> Message:
    if line.overridden:
        return msg("Set by your teacher.")
    if line.low is None or line.high is None:
        return msg("There is no estimate at present.")
    return msg(
        "An estimate of your mark in %(exam)s, from your work up to %(date)s. "
        "Its likely range is %(low).1f to %(high).1f.",
        exam=model.exam_title,
        date=line.as_of.astimezone(ZoneInfo(cohort.course.settings.time_zone)).date().isoformat(),
        low=line.low,
        high=line.high,
    )
