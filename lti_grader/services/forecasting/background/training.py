"""Training a course's two models: the staff's forecast, and the one behind released grades."""

import hashlib
import json

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from lti_grader.assessment.model import Model
from lti_grader.assessment.training import train
from lti_grader.db.base import now
from lti_grader.db.outbox import Progress
from lti_grader.db.packing import pack
from lti_grader.db.tables.courses import Cohort, Course
from lti_grader.db.tables.estimates import METHOD_VERSION, Purpose, TrainedModel
from lti_grader.messages import msg
from lti_grader.services import audit, changes
from lti_grader.services.assignments.measurements import measure_waiting
from lti_grader.services.forecasting import training_plan
from lti_grader.services.forecasting.cohort_records import CohortRecords
from lti_grader.services.forecasting.training_plan import Plan
from lti_grader.services.site import Site


def plan_for(site: Site, course_id: int) -> Plan | None:
    with site.database.read() as db:
        course = db.get(Course, course_id)
        return training_plan.plan(db, course) if course else None


def records_of(site: Site, plan: Plan, cohort: Cohort, progress: Progress) -> CohortRecords:
    """One term's measured work, with the target's marks on the plan's scale."""
    measure_waiting(site, cohort.id, progress)
    with site.database.read() as db:
        records = CohortRecords(db, cohort, leavers=True)
        records.aim_at(db, plan.target, plan.scale.ends)
    return records


def train_course(site: Site, course_id: int, progress: Progress) -> None:
    started, plan = now(), plan_for(site, course_id)
    terms = [records_of(site, plan, cohort, progress) for cohort in plan.cohorts] if plan else []
    trained = _train(plan, terms, progress) if plan else None
    with site.database.write() as db:
        course = db.get(Course, course_id)
        if course is None:
            return
        if trained:
            changes.restart_if_erased(db, [one for term in terms for one in term.member_ids.values()])
            trained.created_at = started
            _adopt(db, trained)
        else:
            # The marks that its own models learned from are gone, as when their import was undone.
            own = select(Cohort.id).filter_by(course_id=course_id)
            db.execute(update(TrainedModel).where(TrainedModel.cohort_id.in_(own)).values(chosen_at=None))
        changes.class_changed(db, course.cohort)


def _train(plan: Plan, terms: list[CohortRecords], progress: Progress) -> TrainedModel:
    def fit(purpose: Purpose, step: int) -> Model:
        newest, *earlier = (
            term.course if purpose == Purpose.FORECAST else term.as_shown(plan.target) for term in terms
        )
        return train(
            newest,
            plan.options(purpose),
            lambda done, total: progress(step * total + done, len(Purpose) * total),
            earlier=earlier,
        )

    pair = {purpose: fit(purpose, step) for step, purpose in enumerate(Purpose)}
    return TrainedModel(
        course_id=plan.cohort.course_id,
        cohort_id=plan.cohort.id,
        earlier_cohort_ids=[cohort.id for cohort in plan.earlier],
        name=hashlib.sha256(" ".join(model.id for model in pair.values()).encode()).hexdigest()[:12],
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
