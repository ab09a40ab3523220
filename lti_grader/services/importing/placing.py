"""Where each person in an import goes: to a member, to a new student, or nowhere."""

from enum import StrEnum
from typing import NamedTuple

from lti_grader.db.tables.imports import ImportKind
from lti_grader.errors import NotFound, UserError
from lti_grader.formats.marks import Mark
from lti_grader.formats.matching import Basis, Match, match_people
from lti_grader.formats.people import Person
from lti_grader.services.importing.incoming import Incoming
from lti_grader.services.importing.known import Known
from lti_grader.services.importing.options import NEW_STUDENT, Options


class Fate(StrEnum):
    MATCHED = "matched"
    NEW = "new"
    UNMATCHED = "unmatched"
    AMBIGUOUS = "ambiguous"
    LEFT_OUT = "left_out"
    """By the teacher's choice."""


class Placement(NamedTuple):
    key: str
    person: Person
    match: Match
    fate: Fate


def adds_unmatched(kind: str, known: Known, options: Options) -> bool:
    if kind in (ImportKind.SECTIONS, ImportKind.PULL):
        return False
    if options.add_unmatched is not None:
        return options.add_unmatched
    has_accounts = any(member.user_id for member in known.members.values())
    return known.is_past or (kind == ImportKind.COURSE and not has_accounts)


def place_people(kind: str, incoming: Incoming, known: Known, options: Options) -> list[Placement]:
    chosen = {key: () if choice == NEW_STUDENT else tuple(choice) for key, choice in options.choices.items()}
    if any(member not in known.members for members in chosen.values() for member in members):
        raise NotFound("One of the chosen students is no longer in this class. Check the preview again.")
    matches = match_people(incoming.people, known.roster, known.remembered | chosen)
    adding = adds_unmatched(kind, known, options)

    def fate(key: str, match: Match) -> Fate:
        if match.students:
            return Fate.MATCHED
        if match.basis is Basis.CHOICE:
            return Fate.NEW if options.choices.get(key) == NEW_STUDENT else Fate.LEFT_OUT
        if match.ambiguous:
            return Fate.AMBIGUOUS
        return Fate.NEW if adding else Fate.UNMATCHED

    placements = [
        Placement(key, incoming.people[key], match, fate(key, match)) for key, match in matches.items()
    ]
    _refuse_two_marks(incoming, placements, known)
    return placements


def _refuse_two_marks(incoming: Incoming, placements: list[Placement], known: Known) -> None:
    for marks in incoming.marks.values():
        given: dict[int, Mark | None] = {}
        for placement in placements:
            for member in placement.match.students if marks.get(placement.key) else ():
                if given.setdefault(member, marks[placement.key]) != marks[placement.key]:
                    raise UserError(
                        "Two rows with different marks are both given to %(student)s. Leave one of them out.",
                        student=known.members[member].label,
                    )
