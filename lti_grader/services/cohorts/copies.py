"""A course that the LMS copied starts with the original's settings and assignments, and nothing else."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

from sqlalchemy import ColumnElement, select, true
from sqlalchemy.orm import Session

from lti_grader.db.base import now
from lti_grader.db.locks import lock_course
from lti_grader.db.tables.assignments import Assignment
from lti_grader.db.tables.courses import Cohort, Course, Member, Role
from lti_grader.db.tables.gradebook import GradeColumn
from lti_grader.db.tables.platforms import Platform
from lti_grader.db.tables.resource_links import ResourceLink
from lti_grader.errors import NotFound
from lti_grader.lti.claims import Launch
from lti_grader.lti.failures import PlatformError
from lti_grader.lti.gradebook import Gradebook, LineItem
from lti_grader.lti.transport import PATIENCE_SECONDS
from lti_grader.messages import msg
from lti_grader.services import audit, changes
from lti_grader.services.cohorts import cloning, terms
from lti_grader.services.forecasting import models
from lti_grader.services.platforms import registrations
from lti_grader.services.site import Site


def with_true_history(site: Site, platform: Platform, launch: Launch) -> Launch:
    """The launch, naming as ancestors only the courses that this one is a copy of.

    Canvas names every course that supplied any content, even one page. A copy has most of the activities.
    """
    history = launch.custom_list("context_history")
    if not history or (launch.family.lower() or platform.product) != "canvas":
        return launch
    with site.database.read() as db:
        course = db.scalar(select(Course).filter_by(platform_id=platform.id, context_id=launch.context_id))
        if course and not _could_become_a_copy(db, course):
            return launch
        activities = _graded_activities(db, platform, history)
        connector = registrations.connector(db, site, db.get_one(Platform, platform.id), PATIENCE_SECONDS)
    columns: list[LineItem] = []
    # With no answer it is no copy yet. The next launch asks again.
    with suppress(PlatformError):
        columns = (
            Gradebook(connector, launch.lineitems_url, launch.grade_scopes).line_items() if activities else []
        )
    here = {name for column in columns for name in (column.resource_id, column.label) if name}
    copied = [
        context
        for context in history
        if 2 * sum(bool(names & here) for names in activities[context].values()) > len(activities[context])
    ]
    return launch.model_copy(update={"parameters": launch.parameters | {"context_history": ",".join(copied)}})


def _graded_activities(
    db: Session, platform: Platform, contexts: Sequence[str]
) -> defaultdict[str, dict[str, set[str]]]:
    """For each course's columns, by key, the names that a copy of that column would go by."""
    query = (
        select(Course.context_id, GradeColumn.key, ResourceLink.title).select_from(Course).join(ResourceLink)
    )
    query = query.join(GradeColumn, GradeColumn.assignment_id == ResourceLink.assignment_id).where(
        ~GradeColumn.gone
    )
    found: defaultdict[str, dict[str, set[str]]] = defaultdict(dict)
    for context, key, title in db.execute(
        query.where(Course.platform_id == platform.id, Course.context_id.in_(contexts))
    ):
        found[context].setdefault(key, {key}).add(title)
    return found


def original_of(db: Session, course: Course, launch: Launch) -> int | None:
    """The nearest ancestor on this platform that the launch names."""
    history = [context for context in launch.custom_list("context_history") if context != course.context_id]
    known = select(Course.context_id, Course.id).filter_by(
        platform_id=course.platform_id, deployment_id=course.deployment_id, awaiting_copy_of_id=None
    )
    ids = dict(db.execute(known.where(Course.context_id.in_(history))).all())
    return next((ids[context] for context in history if context in ids), None)


def take_if_entitled(db: Session, course: Course, teacher: Member, launch: Launch) -> bool:
    """Copy the original course if the person who launches may.

    Naming it gives no right: a teacher can type any history into a link's parameters.
    """
    original_id = course.awaiting_copy_of_id
    # Canvas can copy content into a course that has been opened before.
    if launch.custom("context_history") and _could_become_a_copy(db, course):
        original_id = original_of(db, course, launch)
    if original_id is None:
        return False
    entitled = bool(db.scalar(select(Course.id).where(Course.id == original_id, _open_to(launch))))
    if entitled:
        _take(db, course, db.get_one(Course, original_id), teacher)
    return entitled


def _open_to(launch: Launch) -> ColumnElement[bool]:
    """The courses that this person may copy from."""
    return true() if launch.is_administrator else _taught_by(launch.user_id)


def _taught_by(user_id: str | None) -> ColumnElement[bool]:
    return Course.id.in_(select(Cohort.course_id).join(Member).filter_by(user_id=user_id, role=Role.TEACHER))


def on_offer(db: Session, course: Course, teacher: Member) -> Sequence[Course]:
    """The teacher's other courses, for a copy that the LMS did not announce."""
    if course.copied_from_id or teacher.user_id is None:
        return []
    others = select(Course).filter_by(platform_id=course.platform_id, deployment_id=course.deployment_id)
    others = others.where(Course.id != course.id, _taught_by(teacher.user_id))
    return db.scalars(others.order_by(Course.id.desc())).all()


def take_chosen(db: Session, course: Course, original_id: int, teacher: Member) -> None:
    original = next((one for one in on_offer(db, course, teacher) if one.id == original_id), None)
    if original is None:
        raise NotFound("That course is not one that you can copy here.")
    _take(db, course, original, teacher)


def elsewhere(db: Session, course: Course, key: str, open_to: Launch | None = None) -> Assignment | None:
    """The newest assignment with this key in another course of the platform."""
    query = select(Assignment).filter_by(key=key).join(Cohort).join(Course)
    query = query.where(Course.platform_id == course.platform_id, Course.id != course.id)
    if open_to:
        query = query.where(_open_to(open_to))
    return db.scalar(query.order_by(Assignment.id.desc()).limit(1))


def bring_in(db: Session, course: Course, original: Assignment, teacher: Member) -> Assignment:
    """Copy the assignment behind an activity that was imported from another course."""
    starts = terms.start_of(db, original.cohort), terms.start_of(db, course.cohort)
    copy = cloning.clone_assignment(db, original, course.cohort, terms.days_between(course, *starts))
    event = msg("Copied the assignment %(title)s from another course", title=copy.title)
    audit.record(db, course.id, teacher, event)
    changes.class_changed(db, course.cohort)
    return copy


def waiting_for(db: Session, original: Course) -> Sequence[Course]:
    return db.scalars(select(Course).filter_by(awaiting_copy_of_id=original.id).order_by(Course.id)).all()


def allow(db: Session, original: Course, copy_id: int, actor: Member) -> None:
    """Let someone else's copy have the original's assignments. A teacher of the original does this."""
    waiting = select(Course).filter_by(id=copy_id, awaiting_copy_of_id=original.id)
    if db.scalar(waiting.with_only_columns(Course.id)):
        lock_course(db, copy_id)
    if (copy := db.scalar(waiting)) is None:
        raise NotFound("That course is not waiting for this one's assignments.")
    _take(db, copy, original, None)
    audit.record(db, original.id, actor, msg("Let the course %(title)s copy this one", title=copy.title))


def source_of(db: Session, course: Course) -> Course | None:
    return db.get(Course, course.copied_from_id) if course.copied_from_id else None


def model_on_offer(db: Session, course: Course) -> bool:
    original = source_of(db, course)
    return original is not None and not models.in_use(db, course) and bool(models.in_use(db, original))


def reuse_model(db: Session, course: Course, actor: Member) -> None:
    original = source_of(db, course)
    if original is None or not models.reuse(db, original, course, actor):
        raise NotFound("The original course has no model to use.")


def start_empty(db: Session, course: Course) -> None:
    course.awaiting_copy_of_id = None


def _could_become_a_copy(db: Session, course: Course) -> bool:
    if course.awaiting_copy_of_id or course.copied_from_id:
        return False
    return db.scalar(select(Assignment.id).filter_by(cohort_id=course.cohort.id).limit(1)) is None


def _take(db: Session, course: Course, original: Course, actor: Member | None) -> None:
    course.copied_from_id, course.awaiting_copy_of_id = original.id, None
    course.settings = original.settings.model_copy(update={"automatic_release": False})
    old_start = terms.start_of(db, original.cohort)
    course.cohort.starts_at = course.cohort.starts_at or max(now(), old_start)
    shift = terms.days_between(course, old_start, course.cohort.starts_at)
    cloning.clone_plan(db, original.cohort, course.cohort, shift)
    audit.record(
        db, course.id, actor, msg("Copied the course %(title)s", title=original.title), days=shift.days
    )
    changes.class_changed(db, course.cohort)
