"""What every converter gives, and what they share."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

from lti_grader.errors import UserError
from lti_grader.exercises.definitions import ExerciseDefinition
from lti_grader.exercises.manifests import errors_in
from lti_grader.exercises.reading import validate_criteria
from lti_grader.marking.criteria import Case, Criteria
from lti_grader.marking.pairs import check_count
from lti_grader.messages import Message, msg


class NotConvertible(UserError):
    """This exercise has no equal here. The others in its file may."""


@dataclass
class Conversion:
    title: str
    exercise: ExerciseDefinition | None = None
    """None if it could not be converted."""
    notes: list[Message] = field(default_factory=list)
    """What was left out, or means something else here."""

    def note(self, message: Message) -> None:
        if message not in self.notes:
            self.notes.append(message)


class ForeignExercise(NamedTuple):
    """One exercise of another system, not yet converted."""

    title: str
    build: Callable[[Conversion, ExerciseDefinition], None]


def convert_one(source: ForeignExercise, key: str) -> Conversion:
    exercise = ExerciseDefinition(key=key, title=source.title[:200])
    conversion = Conversion(exercise.title, exercise)
    with errors_in(exercise.title):
        try:
            source.build(conversion, exercise)
            exercise.criteria = _usable(exercise.criteria, conversion)
        except NotConvertible as refusal:
            return Conversion(exercise.title, None, [refusal.message, *conversion.notes])
    if not exercise.criteria.references:
        conversion.note(msg("It came with no solution, so nothing has checked its tests."))
    return conversion


def _usable(criteria: Criteria, conversion: Conversion) -> Criteria:
    """Leave out the tests that the pages would refuse, and number those that share a name."""
    cases: dict[str, Case] = {}
    for place, case in enumerate(criteria.cases, 1):
        try:
            validate_criteria(criteria.model_copy(update={"cases": [case], "data_files": {}}))
        except UserError as error:
            conversion.note(msg("A test was left out. %(cause)s", cause=error.message))
            continue
        name = case.name
        while name in cases:
            name = f"{place}. {name}"[:200]
        cases[name] = case.model_copy(update={"name": name})
    require_tests(len(cases))
    usable = criteria.model_copy(update={"cases": list(cases.values())})
    try:
        validate_criteria(usable)
    except UserError as error:
        raise NotConvertible(error.message.template, **error.message.values) from error
    return usable


def require_tests(count: int) -> None:
    if not count:
        raise NotConvertible("It has no test that can be run here.")
    try:
        check_count(count)
    except UserError as error:
        raise NotConvertible(error.message.template, **error.message.values) from error


def parse_xml(name: str, data: bytes) -> Element:
    try:
        return ElementTree.fromstring(data.lstrip())
    except (ParseError, DefusedXmlException, LookupError, ValueError) as error:
        raise UserError(
            "%(file)s is damaged, or is not plain XML: %(cause)s.", file=name, cause=str(error)
        ) from error


def number(text: str | None, otherwise: float = 0) -> float:
    """Read a number. Moodle writes an absent number as nothing, or as $@NULL@$."""
    found = re.match(r"\s*-?\d{1,12}(\.\d+)?", text or "")
    return float(found[0]) if found else otherwise


def within(value: float, lowest: float, highest: float, conversion: Conversion) -> float:
    """A limit on time or memory, brought into the range that the sandbox allows."""
    if not lowest <= value <= highest:
        conversion.note(msg("Its limits on time or memory are outside the range here, and were brought in."))
    return min(max(value, lowest), highest)
