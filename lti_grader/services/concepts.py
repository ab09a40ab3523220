"""A course's concepts, and the names by which pages show them."""

from collections.abc import Iterable

from lti_grader.assessment.results import ConceptLevel
from lti_grader.db.course_settings import CourseSettings
from lti_grader.messages import Message, msg
from lti_grader.metrics import DEFAULT_CONCEPTS


def labels(settings: CourseSettings) -> dict[str, Message]:
    """By key, in teaching order."""
    return {key: label(settings, key) for key in settings.concepts or DEFAULT_CONCEPTS}


def label(settings: CourseSettings, key: str) -> Message:
    """A default concept that was not renamed stays translatable. An imported tag need not be on the list."""
    own = settings.concepts.get(key)
    if key in DEFAULT_CONCEPTS and own in (None, key, str(DEFAULT_CONCEPTS[key])):
        return DEFAULT_CONCEPTS[key]
    return msg("%(name)s", name=own or key[:1].upper() + key[1:].replace("_", " "))


def in_teaching_order(settings: CourseSettings, keys: Iterable[str]) -> list[str]:
    places = {key: place for place, key in enumerate(settings.concepts or DEFAULT_CONCEPTS)}
    return sorted(dict.fromkeys(keys), key=lambda key: places.get(key, len(places)))


def ordered_levels(settings: CourseSettings, levels: Iterable[ConceptLevel]) -> list[ConceptLevel]:
    """A student's levels in teaching order, without the concepts on which nothing has been set."""
    known = {level.concept: level for level in levels if level.level is not None}
    return [known[key] for key in in_teaching_order(settings, known)]


def key_for(name: str) -> str:
    """A new concept's key. A default concept that is added back gets its own, and so its tagging."""
    defaults = {str(text).casefold(): key for key, text in DEFAULT_CONCEPTS.items()}
    return defaults.get(name.casefold(), "_".join(name.casefold().split()))
