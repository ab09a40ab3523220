"""A course's assignments and exercises, as the definitions that folders hold."""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session, selectinload

from lti_grader.db.tables.assignments import Assignment, Exercise
from lti_grader.db.tables.courses import Cohort, Member
from lti_grader.exercises.definitions import DATES, AssignmentDefinition, ExerciseDefinition
from lti_grader.exercises.trees import Tree
from lti_grader.exercises.writing import assignments_tree
from lti_grader.messages import msg
from lti_grader.services import audit
from lti_grader.services.assignments.images import image_files
from lti_grader.services.assignments.rules import draft_of, exam_rules_of, policy_of, zone_of


def whole_assignments(db: Session, cohort: Cohort) -> Sequence[Assignment]:
    """In teaching order, with all that a definition needs."""
    query = select(Assignment).filter_by(cohort_id=cohort.id).order_by(Assignment.position, Assignment.id)
    return db.scalars(query.options(selectinload(Assignment.exercises).undefer("*"))).all()


def folders(assignments: Sequence[Assignment], only: Exercise | None = None) -> Tree:
    """One exercise comes inside its assignment's folder, which says where it goes back to."""
    return assignments_tree([assignment_definition(one, only) for one in assignments])


def record_download(db: Session, cohort: Cohort, actor: Member | None) -> None:
    audit.record(db, cohort.course_id, actor, msg("Downloaded exercises, with their solutions and tests"))


def assignment_definition(assignment: Assignment, only: Exercise | None = None) -> AssignmentDefinition:
    zone = zone_of(assignment)
    return AssignmentDefinition(
        key=assignment.key,
        title=assignment.title,
        statement=assignment.statement,
        maximum=assignment.maximum,
        policy=policy_of(assignment),
        exam=exam_rules_of(assignment) if assignment.is_exam else None,
        exercises=[exercise_definition(one) for one in ([only] if only else assignment.exercises)],
        **{name: (moment := getattr(assignment, name)) and moment.astimezone(zone) for name in DATES},
    )


def exercise_definition(exercise: Exercise) -> ExerciseDefinition:
    """With the criteria as the teacher last left them, in effect or not."""
    criteria = draft_of(exercise)
    starter = {criteria.filename: exercise.starter} if exercise.starter else {}
    return ExerciseDefinition(
        key=exercise.key,
        title=exercise.title,
        statement=exercise.statement,
        images=image_files(exercise.images),
        starter=starter | exercise.other_starter_files,
        concepts=list(exercise.concepts),
        weight=exercise.weight,
        criteria=criteria,
    )
