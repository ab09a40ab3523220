"""Training a course's two models: the staff's forecast, and the one behind released grades."""

import hashlib
import json
from collections.abc import Callable

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from lti_grader.assessment.model import Model
from lti_grader.assessment.training import train
from lti_grader.db.base import now
from lti_grader.db.packing import pack
from lti_grader.db.tables.courses import Cohort, Course
from lti_grader.db.tables.estimates import METHOD_VERSION, Purpose, TrainedModel
from lti_grader.messages import msg
from lti_grader.services import audit, changes, training_plan
from lti_grader.services.cohort_records import CohortRecords
from lti_grader.services.measurements import measure_waiting
from lti_grader.services.site import Site
from lti_grader.services.training_plan import Plan

Progress = Callable[[int, int], None]


def prepare(site: Site, course_id: int, progress: Progress) -> tuple[Plan, CohortRecords] | None:
    """What the course's model should learn, and the measured work to learn it from."""
    with site.database.read() as db:
        course = db.get(Course, course_id)
        plan = training_plan.plan(db, course) if course else None
    if plan is None:
        return None
    measure_waiting(site, plan.cohort.id, progress)
    with site.database.read() as db:
        records = CohortRecords(db, plan.cohort, leavers=True)
        records.aim_at(db, plan.target, plan.scale.ends)
    return plan, records


def train_course(site: Site, course_id: int, progress: Progress) -> None:
    started = now()
    prepared = prepare(site, course_id, progress)
    trained = _train(*prepared, progress) if prepared else None
    with site.database.write() as db:
        course = db.get(Course, course_id)
        if course is None:
            return
        if prepared and trained:
            changes.restart_if_erased(db, prepared[1].member_ids.values())
            trained.created_at = started
            _adopt(db, trained)
        else:
            # The marks that its own models learned from are gone, as when their import was undone.
            own = select(Cohort.id).filter_by(course_id=course_id)
            db.execute(update(TrainedModel).where(TrainedModel.cohort_id.in_(own)).values(chosen_at=None))
        changes.class_changed(db, course.cohort)


def _train(plan: Plan, records: CohortRecords, progress: Progress) -> TrainedModel:
    forecast = train(
        records.course, plan.options(Purpose.FORECAST), lambda done, total: progress(done, 2 * total)
    )
    releasable = train(
        records.as_shown(plan.target),
        plan.options(Purpose.RELEASABLE),
        lambda done, total: progress(total + done, 2 * total),
    )
    pair: dict[str, Model] = {Purpose.FORECAST: forecast, Purpose.RELEASABLE: releasable}
    return TrainedModel(
        course_id=plan.cohort.course_id,
        cohort_id=plan.cohort.id,
        name=hashlib.sha256(f"{forecast.id} {releasable.id}".encode()).hexdigest()[:12],
        target=plan.target,
        exam_title=plan.exam_title,
        minimum=plan.scale.minimum,
        maximum=plan.scale.maximum,
        all_evidence=plan.settings.release_all_evidence,
        cards={purpose: model.card.model_dump(mode="json") for purpose, model in pair.items()},
        documents=pack({purpose: json.loads(model.to_json()) for purpose, model in pair.items()}),
        chosen_at=now(),
    )


def _adopt(db: Session, trained: TrainedModel) -> None:
    latest = db.scalar(
        select(TrainedModel).filter_by(course_id=trained.course_id).order_by(TrainedModel.id.desc()).limit(1)
    )
    # Nothing new was learned, so an instructor's choice of an earlier model stands.
    if (
        latest
        and latest.chosen_at
        and (latest.name, latest.all_evidence, latest.method_version)
        == (trained.name, trained.all_evidence, METHOD_VERSION)
    ):
        latest.exam_title = trained.exam_title
        return
    db.add(trained)
    audit.record(db, trained.course_id, None, msg("Trained the model %(name)s", name=trained.name))
