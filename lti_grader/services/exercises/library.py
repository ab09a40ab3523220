"""The exercises that a teacher can reuse: those of their own courses, and those that colleagues share."""

import secrets
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import ColumnElement, Select, false, func, select
from sqlalchemy.orm import Session

from lti_grader.db.tables.assignments import Assignment, Exercise
from lti_grader.db.tables.courses import Cohort, Course, Member, Role
from lti_grader.db.tables.difficulties import Difficulties
from lti_grader.errors import NotFound
from lti_grader.exercises.definitions import AssignmentDefinition, folder_name
from lti_grader.formats.headers import words
from lti_grader.languages import PYTHON, language_named
from lti_grader.messages import Message, msg
from lti_grader.services import audit
from lti_grader.services.assignments.rules import criteria_of
from lti_grader.services.courses import concepts
from lti_grader.services.exercises import updating
from lti_grader.services.exercises.downloading import exercise_definition

# With fewer, a share says little, and could tell a colleague of one student.
FEWEST_SCORED = 5


@dataclass
class LibraryEntry:
    """An exercise in its latest term, with how students fared in all of its terms."""

    exercise_id: int
    title: str
    course: str
    language: str
    concepts: list[Message]
    is_here: bool
    """It is in this term of this course."""
    is_own: bool
    is_shared: bool
    scored: int = 0
    solved: int = 0

    @property
    def solved_share(self) -> float | None:
        return self.solved / self.scored if self.scored >= FEWEST_SCORED else None

    def mentions(self, search: str, translate: Callable[[Message], str]) -> bool:
        text = " ".join(
            words(" ".join([self.title, self.course, self.language, *map(translate, self.concepts)]))
        )
        return all(word in text for word in words(search))


def entries(db: Session, teacher: Member) -> list[LibraryEntry]:
    columns: list[Any] = [
        *(Exercise.id, Exercise.key, Exercise.title, Exercise.concepts, Exercise.shared),
        func.coalesce(Exercise.criteria["language"].as_string(), PYTHON.key).label("language"),
        *(Assignment.key.label("assignment_key"), Assignment.title.label("assignment"), Assignment.cohort_id),
        *(Course.title.label("course"), _teaches(teacher).label("is_own")),
    ]
    newest_first = (Assignment.cohort_id != teacher.cohort_id, Exercise.id.desc())
    rows = db.execute(_offered_to(teacher, *columns).order_by(*newest_first)).all()

    settings = teacher.cohort.course.settings
    found: dict[tuple[object, ...], LibraryEntry] = {}
    by_id = {}
    for row in rows:
        entry = LibraryEntry(
            exercise_id=row.id,
            title=row.assignment if row.title in ("", row.assignment) else f"{row.assignment}: {row.title}",
            course=row.course,
            language=language_named(row.language).name,
            concepts=[concepts.label(settings, key) for key in row.concepts],
            is_here=row.cohort_id == teacher.cohort_id,
            is_own=row.is_own,
            is_shared=row.shared,
        )
        # A new term or a copied course repeats the keys.
        same = (row.assignment_key, row.key, entry.title, row.language, row.is_own)
        by_id[row.id] = found.setdefault(same, entry)
    counted = select(Difficulties.tallies).where(Difficulties.cohort_id.in_({row.cohort_id for row in rows}))
    for tally in (one for tallies in db.scalars(counted) for one in tallies.exercises):
        if tally.exercise_id in by_id:
            by_id[tally.exercise_id].scored += tally.scored
            by_id[tally.exercise_id].solved += tally.solved
    return list(found.values())


def find(db: Session, teacher: Member, exercise_ids: Collection[int]) -> Sequence[Exercise]:
    query = _offered_to(teacher, Exercise).where(Exercise.id.in_(exercise_ids))
    found = db.scalars(query.order_by(Assignment.id, Exercise.position, Exercise.id)).all()
    if len(found) < len(set(exercise_ids)):
        raise NotFound("One of those exercises has left the library. Search it again.")
    return found


def places(db: Session, cohort: Cohort) -> list[tuple[int, str]]:
    """The assignments that an exercise can be copied into, by id and title."""
    query = (
        select(Assignment.id, Assignment.title).filter_by(cohort_id=cohort.id).order_by(Assignment.position)
    )
    return [(assignment_id, title) for assignment_id, title in db.execute(query)]


def copy(
    db: Session, teacher: Member, exercise_ids: Collection[int], into: Assignment | None = None
) -> list[Assignment]:
    """Copy exercises into an assignment of this course, or each into a new one."""
    taken = [one.key for one in into.exercises] if into else []
    definitions = []
    for exercise in find(db, teacher, exercise_ids):
        title = exercise.title or exercise.assignment.title
        taken.append(key := folder_name(title, taken))
        own = replace(exercise_definition(exercise), key=key, title=title)
        # Only criteria that are in effect have been shared, and have proved themselves.
        own.criteria = criteria_of(exercise)
        place = (into.key, into.title) if into else (secrets.token_hex(6), title)
        definitions.append(AssignmentDefinition(key=place[0], title=place[1], exercises=[own]))
    return updating.apply(db, teacher.cohort, teacher, updating.plan(db, teacher.cohort, definitions))


def set_shared(db: Session, exercise: Exercise, actor: Member, shared: bool) -> None:
    """Sharing holds for the exercise in every term of its course."""
    assignment = exercise.assignment
    query = (
        select(Exercise).join(Assignment).join(Cohort).where(Cohort.course_id == assignment.cohort.course_id)
    )
    for same in db.scalars(query.where(Assignment.key == assignment.key, Exercise.key == exercise.key)):
        same.shared = shared
    title = exercise.title or assignment.title
    if shared:
        event = msg("Shared %(title)s with colleagues", title=title)
    else:
        event = msg("Stopped sharing %(title)s", title=title)
    audit.record(db, assignment.cohort.course_id, actor, event)


def _offered_to(teacher: Member, *columns: Any) -> Select[*tuple[Any, ...]]:
    """Whoever teaches one course may be a student of another, and sees nothing that it shares."""
    on_platform = Course.platform_id == teacher.cohort.course.platform_id
    # An assistant who may change this course's assignments is not one of the colleagues.
    is_colleague = ~_is_in(teacher, Member.role == Role.STUDENT) if teacher.role == Role.TEACHER else false()
    shared = Exercise.shared & is_colleague
    query = select(*columns).select_from(Exercise).join(Assignment).join(Cohort)
    query = query.join(Course, Course.id == Cohort.course_id)
    return query.where(on_platform, Exercise.criteria.is_not(None), _teaches(teacher) | shared)


def _teaches(teacher: Member) -> ColumnElement[bool]:
    of_whole_course = (Member.role == Role.TEACHER) & Member.limited_in_lms.is_not(True)
    return _is_in(teacher, of_whole_course) | (Course.id == teacher.cohort.course_id)


def _is_in(person: Member, place: ColumnElement[bool]) -> ColumnElement[bool]:
    """Whether they have such a place in the course's present term."""
    courses = (
        select(Cohort.course_id).join(Member).where(Cohort.archived_at.is_(None), Member.left_at.is_(None))
    )
    return Course.id.in_(courses.where(Member.user_id == person.user_id, place).correlate(None))
