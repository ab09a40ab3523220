"""Where each person in an import goes: to a member, to a new student, or nowhere."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from enum import StrEnum
from itertools import combinations
from typing import NamedTuple

from lti_grader.db.tables.imports import ImportKind
from lti_grader.errors import NotFound, UserError
from lti_grader.formats.matching import Basis, Match, match_people
from lti_grader.formats.people import ListedPerson
from lti_grader.services.imports.existing import ExistingData
from lti_grader.services.imports.incoming import Incoming
from lti_grader.services.imports.options import NEW_STUDENT, ImportOptions


class PlacementKind(StrEnum):
    MATCHED = "matched"
    NEW = "new"
    UNMATCHED = "unmatched"
    UNCONFIRMED = "unconfirmed"
    """Not in the class, with no id and no work: it may be a total or a remark, and no student."""
    AMBIGUOUS = "ambiguous"
    LEFT_OUT = "left_out"
    """By the teacher's choice."""


class Placement(NamedTuple):
    key: str
    person: ListedPerson
    match: Match
    fate: PlacementKind


def adds_unmatched(kind: str, known: ExistingData, options: ImportOptions) -> bool:
    if kind in (ImportKind.SECTIONS, ImportKind.PULL):
        return False
    if options.add_unmatched is not None:
        return options.add_unmatched
    has_accounts = any(member.user_id for member in known.members.values())
    return known.is_past or (kind == ImportKind.COURSE and not has_accounts)


def has_only_a_name(incoming: Incoming, key: str) -> bool:
    return not (incoming.people[key].has_id or key in incoming.hand_ins)


def place_people(
    kind: str, incoming: Incoming, known: ExistingData, options: ImportOptions
) -> list[Placement]:
    chosen = {
        key: () if isinstance(choice, str) else tuple(choice) for key, choice in options.choices.items()
    }
    if any(member not in known.members for members in chosen.values() for member in members):
        raise NotFound("One of the chosen students is no longer in this class. Check the preview again.")
    matches = match_people(incoming.people, known.roster, known.remembered | chosen)
    # An earlier choice is asked again where this file has another row for that student.
    for _, *rows in list(_clashes(incoming, matches)):
        if not chosen.keys() & rows:
            for key in known.remembered.keys() & rows:
                matches[key] = Match(candidates=known.remembered[key], ambiguous=True)
    adding = adds_unmatched(kind, known, options)

    def fate(key: str, match: Match) -> PlacementKind:
        if match.students:
            return PlacementKind.MATCHED
        if match.basis is Basis.CHOICE:
            return PlacementKind.NEW if options.choices.get(key) == NEW_STUDENT else PlacementKind.LEFT_OUT
        if match.ambiguous:
            return PlacementKind.AMBIGUOUS
        if kind == ImportKind.MARKS and has_only_a_name(incoming, key):
            if options.add_name_only:
                return PlacementKind.NEW
            return PlacementKind.UNCONFIRMED if adding else PlacementKind.UNMATCHED
        return PlacementKind.NEW if adding else PlacementKind.UNMATCHED

    return [Placement(key, incoming.people[key], match, fate(key, match)) for key, match in matches.items()]


def refuse_clashes(incoming: Incoming, placements: list[Placement], known: ExistingData) -> None:
    """Refuse to give one student two rows of a sheet, or two people's work for one assignment."""
    for member, first, second in _clashes(incoming, {each.key: each.match for each in placements}):
        raise UserError(
            "The rows “%(first)s” and “%(second)s” would both go to %(student)s. "
            "Give one of them to someone else, or leave it out.",
            first=incoming.people[first].label,
            second=incoming.people[second].label,
            student=known.members[member].label,
        )


def _clashes(incoming: Incoming, matches: Mapping[str, Match]) -> Iterator[tuple[int, str, str]]:
    """Each member with two rows. Archives may spell a name differently from one assignment to the next."""
    rows = defaultdict(list)
    for key, match in matches.items():
        for member in match.students:
            rows[member].append(key)
    for member, keys in rows.items():
        for first, second in combinations(keys, 2):
            work = [set(incoming.hand_ins.get(key, ())) for key in (first, second)]
            if incoming.marks or not all(work) or work[0] & work[1]:
                yield member, first, second
