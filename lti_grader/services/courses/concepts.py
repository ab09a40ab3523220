"""A course's concepts, and the names by which pages show them."""

from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session, load_only

from lti_grader.assessment.results import ConceptLevel, concept_label
from lti_grader.db.course_settings import CourseSettings
from lti_grader.db.tables.assignments import Assignment, Exercise
from lti_grader.db.tables.courses import Cohort
from lti_grader.messages import Message, msg
from lti_grader.metrics import DEFAULT_CONCEPTS


def labels(settings: CourseSettings) -> dict[str, Message]:
    """The course's concept labels by key, in teaching order."""
    return {key: label(settings, key) for key in settings.concepts or DEFAULT_CONCEPTS}


def label(settings: CourseSettings, key: str) -> Message:
    """One concept's label.

    A default concept that was not renamed stays translatable. An imported tag need not be on the list.
    """
    own = settings.concepts.get(key) or settings.removed_concepts.get(key)
    if key in DEFAULT_CONCEPTS and own in (None, key, str(DEFAULT_CONCEPTS[key])):
        return DEFAULT_CONCEPTS[key]
    return msg("%(name)s", name=own or key[:1].upper() + key[1:].replace("_", " "))


def renamed_in(settings: CourseSettings, message: Sequence[Any]) -> Message:
    """Put the course's present concept names into a model's sentence, which knows them by their keys."""
    template, values = message
    inner = {name: renamed_in(settings, one) for name, one in values.items() if isinstance(one, list | tuple)}
    if "concept" in inner:
        names = {str(concept_label(key)): own for key, own in labels(settings).items()}
        inner["concept"] = names.get(str(inner["concept"]), inner["concept"])
    return Message(template, values | inner)


def dropped(settings: CourseSettings) -> set[str]:
    """Concepts that are off the course's list, though exercises and files may still be tagged with them."""
    known = DEFAULT_CONCEPTS.keys() | settings.removed_concepts.keys()
    return known - settings.concepts.keys() if settings.concepts else set()


def in_teaching_order(settings: CourseSettings, keys: Iterable[str]) -> list[str]:
    """Sort concepts as the course teaches them.

    A course with tags of its own and no list keeps the order given, which is its exercises'.
    """
    gone = dropped(settings)
    shown = [key for key in keys if key not in gone]
    listed = settings.concepts or (DEFAULT_CONCEPTS if DEFAULT_CONCEPTS.keys() >= set(shown) else ())
    places = {key: place for place, key in enumerate(listed)}
    return sorted(shown, key=lambda key: places.get(key, len(places)))


def editable(db: Session, cohort: Cohort) -> dict[str, Message]:
    """The concepts that a teacher can edit: the course's list, then any other tag that an import added."""
    settings = cohort.course.settings
    gone = dropped(settings)
    tags = (tag for exercise in _exercises(db, cohort) for tag in exercise.concepts if tag not in gone)
    return labels(settings) | {tag: label(settings, tag) for tag in tags}


def _exercises(db: Session, cohort: Cohort) -> Iterable[Exercise]:
    query = select(Exercise).join(Exercise.assignment).where(Assignment.cohort_id == cohort.id)
    return db.scalars(
        query.order_by(Assignment.position, Exercise.position).options(load_only(Exercise.concepts))
    )


def ordered_levels(settings: CourseSettings, levels: Iterable[ConceptLevel]) -> list[ConceptLevel]:
    """A student's levels in teaching order, without the concepts on which nothing has been set."""
    known = {level.concept: level for level in levels if level.level is not None}
    return [known[key] for key in in_teaching_order(settings, known)]


def key_for(settings: CourseSettings, name: str) -> str:
    """A new concept's key. One that is added back gets its own, and so its exercises."""
    named = [*DEFAULT_CONCEPTS.items(), *settings.removed_concepts.items()]
    known = {str(text).casefold(): key for key, text in named}
    return known.get(name.casefold(), "_".join(name.casefold().split()))
