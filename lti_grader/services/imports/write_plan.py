"""Writing an import's assignments, exercises, dates and settings."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import count

from pydantic import ValidationError
from sqlalchemy import select
from sqlalchemy.orm import Session, selectinload

from lti_grader.db.base import Json
from lti_grader.db.course_settings import CourseSettings
from lti_grader.db.tables.assignments import Accommodation, Assignment, Exercise, SectionDates
from lti_grader.db.tables.attempts import Mark
from lti_grader.db.tables.courses import Cohort
from lti_grader.errors import UserError
from lti_grader.formats.archives import natural_order
from lti_grader.formats.course_plan import POLICY_KEYS, AssignmentPlan, CoursePlan, Dates, ExercisePlan
from lti_grader.formats.people import ListedPerson
from lti_grader.services.imports.incoming import Work
from lti_grader.services.imports.statements import PORTABLE_SETTINGS, Statements

FIRST_EXERCISE = "1"

ExerciseIds = dict[tuple[str, str | None], int]


def complete_plan(plan: CoursePlan, work: Sequence[Work], people: Mapping[str, ListedPerson]) -> None:
    """Add the assignments, exercises and deadlines that only the work itself names.

    An assignment that never opened is left out, since an imported one counts as set.
    """
    by_assignment = defaultdict(list)
    for each in work:
        by_assignment[each.assignment].append(each)
    plan.assignments = [each for each in plan.assignments if each.opened or each.id in by_assignment]
    listed = {assignment.id for assignment in plan.assignments}
    unlisted = sorted(
        by_assignment.keys() - listed, key=lambda key: (_earliest(by_assignment[key]), natural_order(key))
    )
    plan.assignments += [AssignmentPlan(id=key) for key in unlisted]
    for assignment in plan.assignments:
        exercises = {exercise.id: exercise for exercise in assignment.exercises}
        planned = len(exercises)
        for each in by_assignment[assignment.id]:
            if each.exercise is not None:
                if each.exercise not in exercises:
                    exercises[each.exercise] = ExercisePlan(id=each.exercise)
                if each.concepts and not exercises[each.exercise].concepts and not assignment.concepts:
                    exercises[each.exercise].concepts = list(each.concepts)
        assignment.exercises += sorted(
            list(exercises.values())[planned:], key=lambda new: natural_order(new.id)
        )
        if assignment.due_at is None and not assignment.sections:
            _add_deadlines(assignment, by_assignment[assignment.id], people)


def _earliest(work: Iterable[Work]) -> float:
    return min(
        (at.timestamp() for each in work if (at := each.due_at or each.submitted_at)), default=float("inf")
    )


def _add_deadlines(
    assignment: AssignmentPlan, work: Sequence[Work], people: Mapping[str, ListedPerson]
) -> None:
    """The commonest deadline is the class's, or a section's. Any other is that student's own."""
    deadlines = {
        person: each.due_at
        for each in work
        for person in each.people
        if each.due_at and person not in assignment.own_due_at
    }
    by_section: dict[str, Counter[datetime]] = defaultdict(Counter)
    for person, due_at in deadlines.items():
        by_section[people[person].section][due_at] += 1
    if deadlines:
        assignment.due_at = Counter(deadlines.values()).most_common(1)[0][0]
    usual = {section: counts.most_common(1)[0][0] for section, counts in by_section.items() if section}
    assignment.sections = {
        section: Dates(due_at=at) for section, at in usual.items() if at != assignment.due_at
    }
    for person, due_at in deadlines.items():
        if due_at != usual.get(people[person].section, assignment.due_at):
            assignment.extensions.setdefault(person, due_at)


def write_assignments(
    db: Session,
    statements: Statements,
    cohort: Cohort,
    plan: CoursePlan,
    members: Mapping[str, tuple[int, ...]],
) -> ExerciseIds:
    query = select(Assignment).filter_by(cohort_id=cohort.id)
    query = query.options(selectinload(Assignment.exercises), selectinload(Assignment.section_dates))
    existing = {assignment.key: assignment for assignment in db.scalars(query)}
    positions = count(statements.next_position(existing.values()))
    stated: list[tuple[Assignment | Exercise, Json, Json]] = []
    for planned in plan.assignments:
        values = {"opens_at": planned.opens_at, "due_at": planned.due_at}
        policy = planned.model_dump(include=set(POLICY_KEYS), exclude_unset=True)
        defaults = {"title": planned.title or planned.id, "position": next(positions)}
        if planned.id not in existing:
            # Giving section_dates saves a query for each.
            new = Assignment(
                cohort_id=cohort.id,
                key=planned.id,
                policy=policy,
                section_dates=[],
                **values,
                **defaults,
            )
            statements.add(existing.setdefault(planned.id, new))
        stated.append((existing[planned.id], values | policy, defaults))
        stated += _exercises(statements, existing[planned.id], planned)
    db.flush()
    for row, values, defaults in stated:
        statements.state(row, values, defaults)

    ids: ExerciseIds = {}
    for planned in plan.assignments:
        assignment = existing[planned.id]
        _write_dates(db, statements, assignment, planned, members)
        _write_overrides(db, statements, assignment, planned, members)
        ids |= {(planned.id, exercise.key): exercise.id for exercise in assignment.exercises}
        ids[planned.id, None] = assignment.exercises[0].id
    return ids


def _exercises(
    statements: Statements, assignment: Assignment, planned: AssignmentPlan
) -> Iterator[tuple[Exercise, Json, Json]]:
    """Each planned exercise, added if need be, with what is stated of it."""
    existing = {exercise.key: exercise for exercise in assignment.exercises}
    for wanted in planned.exercises or [ExercisePlan(id=next(iter(existing), FIRST_EXERCISE))]:
        values = {
            "title": wanted.title,
            "starter": wanted.starter,
            "concepts": wanted.concepts or planned.concepts,
        }
        if (exercise := existing.get(wanted.id)) is None:
            exercise = Exercise(key=wanted.id, position=len(assignment.exercises), **values)
            assignment.exercises.append(exercise)
            statements.add(exercise)
        yield exercise, values, {}


def _write_dates(
    db: Session,
    statements: Statements,
    assignment: Assignment,
    planned: AssignmentPlan,
    members: Mapping[str, tuple[int, ...]],
) -> None:
    sections = {dates.section: dates for dates in assignment.section_dates}
    for section, dates in planned.sections.items():
        statements.put(SectionDates, (assignment.id, section), sections.get(section), dates.model_dump())
    wanted = {
        member: person
        for person in (*planned.extensions, *planned.own_due_at, *planned.excused)
        for member in members.get(person, ())
    }
    query = select(Accommodation).filter_by(assignment_id=assignment.id)
    existing = {row.member_id: row for row in db.scalars(query)} if wanted else {}
    for member, person in wanted.items():
        stated: Json = {"due_at": planned.extensions.get(person), "excused": person in planned.excused}
        values = {name: value for name, value in stated.items() if value}
        if person in planned.own_due_at:
            values |= {"has_lms_due_at": True, "lms_due_at": planned.own_due_at[person]}
        statements.put(Accommodation, (assignment.id, member), existing.get(member), values)


def _write_overrides(
    db: Session,
    statements: Statements,
    assignment: Assignment,
    planned: AssignmentPlan,
    members: Mapping[str, tuple[int, ...]],
) -> None:
    query = select(Mark).filter_by(assignment_id=assignment.id)
    existing = {row.member_id: row for row in db.scalars(query)} if planned.overrides else {}
    wanted = {
        member: mark for person, mark in planned.overrides.items() for member in members.get(person, ())
    }
    for member, override in wanted.items():
        row = existing.get(member)
        if row is None or not statements.is_set_by_hand(row, "override"):
            statements.put(Mark, (assignment.id, member), row, {"override": override})


def folder_settings(plan: CoursePlan) -> dict[str, object]:
    """The course's settings that a folder states."""
    wanted = {name: plan.settings[name] for name in PORTABLE_SETTINGS if name in plan.settings}
    if plan.concepts and "concepts" not in wanted:
        wanted["concepts"] = {key: key for key in plan.concepts}
    if plan.target:
        wanted["target"] = plan.target
    if "time_zone" in plan.model_fields_set:
        wanted["time_zone"] = plan.time_zone
    try:
        return CourseSettings.model_validate(wanted).model_dump(mode="json", include=set(wanted))
    except ValidationError as error:
        first = error.errors()[0]
        raise UserError(
            "course.json, at %(place)s: %(cause)s", place=f"settings.{first['loc'][0]}", cause=first["msg"]
        ) from error
