"""Who is who: the people in a file against a class. By id, then email, then name. Never a guess."""

import difflib
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from enum import StrEnum
from typing import NamedTuple

from lti_grader.formats.headers import fold, words
from lti_grader.formats.people import ListedPerson, name_key

# Looking for near misses compares every pair, so it is skipped past this many.
NEAR_MISS_PAIRS = 250_000


class Basis(StrEnum):
    """What a match rests on, strongest first."""

    CHOICE = "choice"
    ID = "id"
    EMAIL = "email"
    NAME = "name"


class Match(NamedTuple):
    students: tuple[int, ...] = ()
    """One student; several for a group; none when unmatched or ambiguous, or left out by choice."""
    basis: Basis | None = None
    candidates: tuple[int, ...] = ()
    """Who it might be, for the teacher to decide."""
    ambiguous: bool = False


def match_people(
    people: Mapping[str, ListedPerson],
    roster: Mapping[int, ListedPerson],
    choices: Mapping[str, tuple[int, ...]] | None = None,
) -> dict[str, Match]:
    """Match each row to a student.

    ``choices`` are the teacher's own, by row, and stand whatever the rows say.
    """
    index = _Index(roster)
    choices = choices or {}
    matches = {
        key: Match(choices[key], Basis.CHOICE) if key in choices else index.match(person)
        for key, person in people.items()
    }
    _doubt_double_claims(matches)
    _suggest_near_misses(matches, people, roster)
    return matches


def could_be_same_name(first: str, second: str) -> bool:
    """Whether they share a word, or one is the other run together, as in Canvas's archives."""
    first_words, second_words = words(first), words(second)
    if not first_words or not second_words or set(first_words) & set(second_words):
        return True
    return fold(first) in _run_together(second) or fold(second) in _run_together(first)


def _run_together(name: str) -> set[str]:
    parts = words(name)[:12]
    return {"".join(parts[start:] + parts[:start]) for start in range(len(parts))}


def _plain_id(text: str) -> str:
    """A spreadsheet drops leading zeros, and people add dots and dashes."""
    return fold(text).lstrip("0")


class _Index:
    def __init__(self, roster: Mapping[int, ListedPerson]) -> None:
        self.roster = roster
        self.lms_ids = self._by(lambda student: [student.lms_id])
        self.numbers = self._by(lambda student: [student.number.casefold()])
        self.plain_numbers = self._by(lambda student: [_plain_id(student.number)])
        self.logins = self._by(lambda student: {student.login, student.alias})
        self.emails = self._by(lambda student: [student.email.casefold()])
        self.mailboxes = self._by(lambda student: [student.email.casefold().partition("@")[0]])
        self.names = self._by(lambda student: [name_key(student.name)])
        self.joined_names = self._by(lambda student: _run_together(student.name))

    def _by(self, keys: Callable[[ListedPerson], Iterable[str]]) -> dict[str, list[int]]:
        found = defaultdict(list)
        for student_id, student in self.roster.items():
            for key in filter(None, keys(student)):
                found[key].append(student_id)
        return dict(found)

    def match(self, person: ListedPerson) -> Match:
        by_id = (
            self.lms_ids.get(person.lms_id)
            or self.numbers.get(person.number.casefold())
            or self.logins.get(person.login)
            or self.plain_numbers.get(_plain_id(person.number or person.login))
            or [each for each in self.logins.get(person.number, []) if self._agrees(person, each)]
        )
        # A folder or a column may hold a login, which is commonly the first half of the address.
        logins = [text.casefold() for text in (person.login, person.number) if text]
        by_email = self.emails.get((person.email or person.login).casefold()) or [
            each for login in logins if not person.email for each in self.mailboxes.get(login, [])
        ]
        by_name = self.names.get(name_key(person.name)) or [
            each for name in _run_together(person.name) for each in self.joined_names.get(name, [])
        ]
        candidates = tuple(dict.fromkeys([*by_id, *by_email, *by_name]))
        basis, found = next(
            (pair for pair in ((Basis.ID, by_id), (Basis.EMAIL, by_email)) if pair[1]), (Basis.NAME, by_name)
        )
        if len(set(found)) == 1 and self._is_safe(person, found[0], basis, by_email, by_name):
            return Match((found[0],), basis)
        return Match(candidates=candidates, ambiguous=bool(candidates or person.namesake_at))

    def _agrees(self, person: ListedPerson, student_id: int) -> bool:
        return could_be_same_name(person.name, self.roster[student_id].name)

    def _is_safe(
        self, person: ListedPerson, student_id: int, basis: Basis, by_email: list[int], by_name: list[int]
    ) -> bool:
        student = self.roster[student_id]
        if basis is Basis.NAME:
            ids = [(person.email, student.email), (person.number, student.number)]
            differs = any(ours and theirs and _plain_id(ours) != _plain_id(theirs) for ours, theirs in ids)
            return not differs and not person.namesake_at
        if person.email and by_email:
            return student_id in by_email
        # A mistyped id, or a column that only counts rows, points at someone else.
        return student_id in by_name if by_name else self._agrees(person, student_id)


def _doubt_double_claims(matches: dict[str, Match]) -> None:
    """Two rows cannot both be one student. Only a claim stronger than all the others stands.

    A choice displaces no row: the caller must see that both claim the student.
    """
    strength = {basis: rank for rank, basis in enumerate(Basis)}
    claims = defaultdict(list)
    for key, match in matches.items():
        if match.basis and match.basis is not Basis.CHOICE:
            claims[match.students].append((strength[match.basis], key))
    for student, rows in claims.items():
        rows.sort()
        stands = len(rows) == 1 or rows[0][0] < rows[1][0]
        for _, key in rows[stands:]:
            matches[key] = Match(candidates=student, ambiguous=True)


def _suggest_near_misses(
    matches: dict[str, Match], people: Mapping[str, ListedPerson], roster: Mapping[int, ListedPerson]
) -> None:
    """A dropped second surname or a typing slip is put to the teacher, so that nobody is entered twice."""
    taken = {student for match in matches.values() for student in match.students}
    free = {
        each: key for each, student in roster.items() if each not in taken and (key := name_key(student.name))
    }
    open_rows = [key for key, match in matches.items() if match == Match() and people[key].name]
    if not 0 < len(free) * len(open_rows) <= NEAR_MISS_PAIRS:
        return
    for key in open_rows:
        name = name_key(people[key].name)[:100]
        close = set(difflib.get_close_matches(name, free.values(), n=3, cutoff=0.9))
        if near := tuple(each for each, other in free.items() if other in close or _nested(name, other)):
            matches[key] = Match(candidates=near, ambiguous=True)


def _nested(first: str, second: str) -> bool:
    shorter, longer = sorted((set(first.split()), set(second.split())), key=len)
    return len(shorter) > 1 and shorter <= longer
