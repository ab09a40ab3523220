"""A course's trained models, and which one is in use."""

from collections.abc import Collection, Sequence

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session, undefer

from lti_grader.assessment.results import Card
from lti_grader.db import outbox
from lti_grader.db.base import now
from lti_grader.db.tables.courses import Course, Member
from lti_grader.db.tables.estimates import METHOD_VERSION, Purpose, StoredClassAssessment, TrainedModel
from lti_grader.db.tables.operations import Job
from lti_grader.errors import NotFound, UserError
from lti_grader.messages import msg
from lti_grader.services import audit, changes
from lti_grader.services.assignments import untested


def in_use(db: Session, course: Course) -> TrainedModel | None:
    query = select(TrainedModel).where(
        TrainedModel.course_id == course.id, TrainedModel.chosen_at.is_not(None)
    )
    if not course.settings.release_all_evidence:
        query = query.where(~TrainedModel.all_evidence)
    return db.scalar(query.order_by(TrainedModel.chosen_at.desc()).limit(1))


def history(db: Session, course: Course) -> Sequence[TrainedModel]:
    """A course's trained models, newest first."""
    query = select(TrainedModel).filter_by(course_id=course.id).options(undefer(TrainedModel.cards))
    return db.scalars(query.order_by(TrainedModel.id.desc())).all()


def card(model: TrainedModel, purpose: Purpose) -> Card:
    return Card.model_validate(model.cards[purpose])


def pending_work(db: Session, course: Course) -> Job | None:
    """The training, assessing or testing that is due, running or failed. None if estimates are current."""
    owed = [
        (changes.TRAIN, course.id),
        (changes.MEASURE, course.cohort.id),
        (changes.ASSESS_CLASS, course.cohort.id),
        (changes.ASSESS_STUDENTS, course.cohort.id),
    ]
    for kind, subject in owed:
        job = outbox.status(db, kind, subject)
        if job and (job.lease or job.cause or (job.due_at and job.due_at <= now())):
            return job
    return db.scalar(
        untested.attempts(course.cohort.id).with_only_columns(Job, maintain_column_froms=True).limit(1)
    )


def outdated(db: Session) -> Sequence[Course]:
    """The courses whose own models were all trained by an earlier method."""
    own = select(TrainedModel.course_id).where(
        TrainedModel.cohort_id.is_not(None), TrainedModel.chosen_at.is_not(None)
    )
    old = own.group_by(TrainedModel.course_id).having(func.max(TrainedModel.method_version) < METHOD_VERSION)
    return db.scalars(select(Course).where(Course.id.in_(old))).all()


def go_back_to(db: Session, course: Course, actor: Member, model_id: int) -> None:
    """Use an earlier model, until new marks or settings train another."""
    model = db.scalar(select(TrainedModel).filter_by(id=model_id, course_id=course.id))
    if model is None:
        raise NotFound("This course has no such model. Choose one from the list.")
    if model.all_evidence and not course.settings.release_all_evidence:
        raise UserError("That model uses evidence that the settings now keep from released grades.")
    model.chosen_at = now()
    audit.record(db, course.id, actor, msg("Went back to the model %(name)s", name=model.name))
    changes.class_changed(db, course.cohort)


def reuse(db: Session, original: Course, copy: Course, actor: Member | None) -> bool:
    """Give a copied course the original's model, if it has one."""
    model = in_use(db, original)
    if model is None:
        return False
    kept = (
        "name",
        "target",
        "exam_title",
        "minimum",
        "maximum",
        "all_evidence",
        "cards",
        "documents",
        "method_version",
    )
    db.add(TrainedModel(course_id=copy.id, chosen_at=now(), **{name: getattr(model, name) for name in kept}))
    audit.record(db, copy.id, actor, msg("Reused the model %(name)s of the original course", name=model.name))
    changes.class_changed(db, copy.cohort)
    return True


def drop_trained_on(db: Session, course: Course, cohort_ids: Collection[int]) -> None:
    """Delete the models that learned from these terms, and the class statistics. Both hold hashed ids."""
    own = db.scalars(select(TrainedModel).filter_by(course_id=course.id)).all()
    dropped = [model for model in own if {model.cohort_id, *model.earlier_cohort_ids} & set(cohort_ids)]
    if in_use(db, course) in dropped:
        # No earlier model of its own may step in meanwhile: automatic release would send its grades.
        for model in own:
            if model.cohort_id is not None:
                model.chosen_at = None
    db.execute(delete(TrainedModel).where(TrainedModel.id.in_([model.id for model in dropped])))
    db.execute(
        delete(StoredClassAssessment).where(
            StoredClassAssessment.cohort_id.in_([*cohort_ids, course.cohort.id])
        )
    )
