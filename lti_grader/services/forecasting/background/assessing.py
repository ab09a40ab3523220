"""Keeping each student's assessment current: alone after their upload, and with the class now and then."""

import json
from datetime import datetime, timedelta
from functools import lru_cache

from sqlalchemy import select, update
from sqlalchemy.orm import Session, undefer

from lti_grader.assessment import records
from lti_grader.assessment.assessing import ClassStatistics, assess, class_statistics
from lti_grader.assessment.model import Model
from lti_grader.db import outbox
from lti_grader.db.base import now
from lti_grader.db.outbox import Progress
from lti_grader.db.packing import pack, unpack
from lti_grader.db.tables.assignments import Assignment, Exercise
from lti_grader.db.tables.attempts import Attempt, Result
from lti_grader.db.tables.courses import Cohort, Member
from lti_grader.db.tables.estimates import Purpose, StoredAssessment, StoredClassAssessment, TrainedModel
from lti_grader.services import changes
from lti_grader.services.assignments.measurements import measure_waiting
from lti_grader.services.forecasting import class_forecast, models, releases, scales
from lti_grader.services.forecasting.background import storing
from lti_grader.services.forecasting.cohort_records import CohortRecords
from lti_grader.services.forecasting.scales import GradeScale
from lti_grader.services.site import Site

TREND_WEEKS = 16
STUDENTS_AT_ONCE = 500


class Assessor:
    """The model in use, or none, and the evidence that each purpose may see."""

    def __init__(
        self,
        db: Session,
        cohort: Cohort,
        model: TrainedModel | None,
        scale: GradeScale | None,
        members: list[int] | None,
    ) -> None:
        self.started = now()
        self.model_id, self.scale = model.id if model else None, scale
        self.models = _parse_models(model.documents, scale) if model and scale else {}
        loaded = CohortRecords(db, cohort, members)
        if model:
            loaded.aim_at(db, model.target, (model.minimum, model.maximum))
            loaded.date_other_exams(model.target)
        self.member_ids = loaded.member_ids
        self.courses: dict[str, records.Course] = {
            Purpose.FORECAST: loaded.course,
            Purpose.RELEASABLE: loaded.as_shown(model.target if model else ()),
        }

    def run(
        self, purpose: str, as_of: datetime, statistics: ClassStatistics | None = None
    ) -> storing.PurposeAssessments:
        assessed = assess(self.models.get(purpose), self.courses[purpose], as_of, statistics)
        return storing.PurposeAssessments(purpose, assessed, self.member_ids, assessed.as_of or as_of)


def assess_class(site: Site, cohort_id: int, progress: Progress) -> None:
    """Refresh the class's statistics, and with them everyone's assessment."""
    measure_waiting(site, cohort_id, progress)
    with site.database.read() as db:
        cohort = db.get(Cohort, cohort_id)
        if cohort is None or cohort.archived_at:
            return
        pending = _changed_members(db, cohort_id)
        model = models.in_use(db, cohort.course)
        assessor = Assessor(
            db, cohort, model, scales.for_model(db, cohort.course, model) if model else None, None
        )
        before = class_forecast.latest(db, cohort)
        retrain = model and before and _has_more_to_learn(db, cohort, model, before.assessed_at, assessor)
        trend_is_stale = (
            before is None
            or (before.model, before.scale) != (model, assessor.scale)
            or not storing.has_trend(db, cohort_id)
        )
    classes, outcomes = [], []
    for done, purpose in enumerate(Purpose):
        progress(done, len(Purpose))
        statistics = class_statistics(
            assessor.models.get(purpose), assessor.courses[purpose], assessor.started
        )
        outcomes.append(assessor.run(purpose, assessor.started, statistics))
        classes.append(
            StoredClassAssessment(
                cohort_id=cohort_id,
                purpose=purpose,
                model_id=assessor.model_id,
                assessed_at=assessor.started,
                summary=outcomes[-1].assessed.model_dump(mode="json", exclude={"students"})
                | {"students": []},
                statistics=pack(statistics.model_dump(mode="json")),
            )
        )
    rows = storing.rows(outcomes, assessor.started)
    with site.database.write() as db:
        cohort = db.get_one(Cohort, cohort_id)
        changes.restart_if_erased(db, assessor.member_ids.values())
        if assessor.model_id and db.get(TrainedModel, assessor.model_id) is None:
            raise outbox.TryLater(0)
        # Those assessed alone since we read their work are about to be overwritten with less.
        newer = select(StoredAssessment.member_id).join(Member).where(Member.cohort_id == cohort_id)
        overtaken = db.scalars(newer.where(StoredAssessment.assessed_at > assessor.started).distinct()).all()
        for stored in classes:
            db.merge(stored)
        storing.store(db, rows)
        _settle(db, pending)
        if retrain:
            changes.marks_changed(db, cohort)
        if overtaken:
            changes.students_changed(db, cohort, overtaken)
        releases.release_if_automatic(db, cohort, set(assessor.member_ids.values()) - set(overtaken))
    if trend_is_stale:
        _redraw_trend(site, cohort_id, assessor, outcomes[0], progress)


def assess_students(site: Site, cohort_id: int, _: Progress) -> None:
    """Reassess those whose evidence changed, against the stored class statistics."""
    with site.database.read() as db:
        cohort = db.get(Cohort, cohort_id)
        pending = _changed_members(db, cohort_id, STUDENTS_AT_ONCE)
        if cohort is None or cohort.archived_at or not pending:
            return
        query = (
            select(StoredClassAssessment)
            .filter_by(cohort_id=cohort_id)
            .options(undefer(StoredClassAssessment.statistics))
        )
        classes = db.scalars(query).all()
        statistics = {one.purpose: parsed for one in classes if (parsed := _parse_statistics(one.statistics))}
        outlook = class_forecast.latest(db, cohort) if statistics else None
        assessor = Assessor(db, cohort, outlook.model, outlook.scale, list(pending)) if outlook else None
    if assessor is None:
        with site.database.write() as db:
            changes.class_changed(db, cohort)
        return
    outcomes = [assessor.run(purpose, assessor.started, each) for purpose, each in statistics.items()]
    rows = storing.rows(outcomes, assessor.started)
    worked_on = {(work.assignment, work.exercise) for work in assessor.courses[Purpose.FORECAST].work}
    with site.database.write() as db:
        cohort = db.get_one(Cohort, cohort_id)
        changes.restart_if_erased(db, assessor.member_ids.values())
        latest = db.get(StoredClassAssessment, (cohort_id, classes[0].purpose))
        if latest and latest.assessed_at == classes[0].assessed_at:
            storing.store(db, rows)
            _settle(db, pending)
            releases.release_if_automatic(db, cohort, list(pending))
        if _changed_members(db, cohort_id, 1):
            outbox.owe(db, changes.ASSESS_STUDENTS, cohort_id)
        # The first work on an exercise cannot count until the class's statistics know of it.
        if not worked_on <= set(statistics[Purpose.FORECAST].schedule.keys):
            outbox.owe(db, changes.ASSESS_CLASS, cohort_id)


def _has_more_to_learn(
    db: Session, cohort: Cohort, model: TrainedModel, assessed_at: datetime, assessor: Assessor
) -> bool:
    """Whether work from before the exam that taught the model has come in, or been tested, since."""
    if model.cohort_id != cohort.id:
        return False
    sat = [exam for exam in assessor.courses[Purpose.FORECAST].exams if exam.marks]
    taught = [exam for exam in sat if exam.name in model.target] or sat
    dates = [date for exam in taught for date in (exam.held_at, *exam.section_dates.values()) if date]
    since = max(model.created_at, assessed_at)
    query = select(Attempt.id).join(Exercise).join(Assignment).outerjoin(Result)
    query = query.where(
        Assignment.cohort_id == model.cohort_id,
        Attempt.submitted_at <= max(dates, default=model.created_at),
        (Attempt.received_at > since) | (Result.marked_at > since),
    )
    return db.scalar(query.limit(1)) is not None


def _changed_members(db: Session, cohort_id: int, limit: int | None = None) -> dict[int, datetime | None]:
    query = select(Member.id, Member.changed_at).where(
        Member.cohort_id == cohort_id, Member.changed_at.is_not(None)
    )
    return dict(db.execute(query.order_by(Member.changed_at).limit(limit)).all())


def _settle(db: Session, pending: dict[int, datetime | None]) -> None:
    """Mark as assessed those whose evidence has not changed again meanwhile."""
    query = select(Member.id, Member.changed_at).where(Member.id.in_(pending))
    same = [member_id for member_id, at in db.execute(query) if at == pending[member_id]]
    db.execute(update(Member).where(Member.id.in_(same)).values(changed_at=None))


def _redraw_trend(
    site: Site, cohort_id: int, assessor: Assessor, latest: storing.PurposeAssessments, progress: Progress
) -> None:
    """Assess earlier weeks anew, so that a trend shows the student and not a change of model."""
    dates = [work.submitted_at for work in assessor.courses[Purpose.FORECAST].work if work.submitted_at]
    if not dates:
        return
    first, last = min(dates), min(max(dates), latest.as_of)
    weeks = [day for week in range(TREND_WEEKS) if (day := last - timedelta(weeks=week)) > first]
    points = []
    for done, day in enumerate(weeks):
        progress(done, len(weeks))
        points += storing.trend_rows(assessor.run(Purpose.FORECAST, day))
    with site.database.write() as db:
        changes.restart_if_erased(db, assessor.member_ids.values())
        storing.replace_trend(db, cohort_id, points, before=latest.as_of.date())


@lru_cache(maxsize=16)
def _parse_models(documents: bytes, scale: GradeScale) -> dict[str, Model]:
    return {
        purpose: Model.from_json(json.dumps(document)).graded_on(scale.ends, scale.pass_mark)
        for purpose, document in unpack(documents).items()
    }


@lru_cache(maxsize=32)
def _parse_statistics(packed: bytes) -> ClassStatistics | None:
    """None for those of an earlier release, which are computed again."""
    stored = unpack(packed)
    is_current = stored["version"] == ClassStatistics.model_fields["version"].default
    return ClassStatistics.model_validate(stored) if is_current else None
