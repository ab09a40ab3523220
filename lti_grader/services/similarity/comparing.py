"""Comparing each exercise's new attempts with the class's and with earlier terms'."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any, NamedTuple
from zlib import crc32

from sqlalchemy import Select, delete, func, select
from sqlalchemy.orm import Session

from lti_grader.db import outbox
from lti_grader.db.base import now
from lti_grader.db.tables.assignments import Assignment, Exercise, GroupMembership
from lti_grader.db.tables.attempts import Attempt, Credit, File
from lti_grader.db.tables.courses import Cohort, Course, Member, Role
from lti_grader.db.tables.similarity import ExerciseComparison, SimilarPair, StoredFingerprint
from lti_grader.languages import language_of_files
from lti_grader.services.assignments.rules import policy_of
from lti_grader.services.site import Site
from lti_grader.similarity import (
    FINGERPRINT_VERSION,
    Fingerprint,
    SimilarityIndex,
    Source,
    clusters,
    fingerprint,
    sources,
)

LATEST_ATTEMPTS = 20
"""How many of each author's attempts take part."""
MOST_ATTEMPTS = 15_000
"""Of one exercise. With very many authors, fewer of each one's take part."""
GROWTH = 1.25
"""What is rare changes as the class hands in, so all pairs are scored again once it has grown this much."""


class _Stamp(NamedTuple):
    """Changes whenever an exercise has something new to compare."""

    basis: str
    credits: int
    last_attempt: int
    group_places: int


class _Match(NamedTuple):
    score: float
    attempt_a_id: int
    attempt_b_id: int


def compare_course(site: Site, course_id: int, progress: Callable[[int, int], None]) -> None:
    with site.database.read() as db:
        course = db.get(Course, course_id)
        waiting = _waiting(db, course) if course else []
    for done, (exercise_id, stamp) in enumerate(waiting):
        progress(done, len(waiting))
        _compare(site, course_id, exercise_id, stamp)


def starter_of(exercise: Exercise, file_names: Collection[str]) -> list[Source]:
    """An exercise's starter code, in the language of the files that were handed in."""
    language = language_of_files(file_names)
    return sources([(language.filename if language else "", exercise.starter_text)])


def _work(course_id: int, *columns: Any) -> Select[*tuple[Any, ...]]:
    """A row for each student and attempt, in every term."""
    query = select(*columns).select_from(Cohort).join(Assignment).join(Exercise).join(Attempt).join(Credit)
    query = query.join(Member, Member.id == Credit.member_id)
    return query.where(Cohort.course_id == course_id, Member.role == Role.STUDENT)


def _has_groups(assignment: Assignment) -> bool:
    """Groups that were made before it became an exam, or work to be done alone, excuse no likeness."""
    return policy_of(assignment).group_size > 1


def _waiting(db: Session, course: Course) -> list[tuple[int, _Stamp]]:
    keys = (Assignment.key, Exercise.key)
    work = _work(course.id, *keys, func.count(), func.max(Attempt.id)).group_by(*keys)
    totals = {(assignment, exercise): rest for assignment, exercise, *rest in db.execute(work)}
    this_term = Assignment.cohort_id == course.cohort.id
    placed = select(Assignment, func.count()).join(GroupMembership).where(this_term).group_by(Assignment.id)
    places = {one.id: count for one, count in db.execute(placed) if _has_groups(one)}
    query = select(Exercise, Assignment.key, ExerciseComparison).join(Exercise.assignment)
    query = query.outerjoin(ExerciseComparison).where(
        this_term, select(Attempt).where(Attempt.exercise_id == Exercise.id).exists()
    )
    waiting = []
    for exercise, key, last in db.execute(query):
        if total := totals.get((key, exercise.key)):
            basis = f"{FINGERPRINT_VERSION}:{crc32(exercise.starter_text.encode())}"
            stamp = _Stamp(basis, total[0], total[1], places.get(exercise.assignment_id, 0))
            if last is None or stamp != tuple(getattr(last, name) for name in _Stamp._fields):
                waiting.append((exercise.id, stamp))
    return waiting


def _compare(site: Site, course_id: int, exercise_id: int, stamp: _Stamp) -> None:
    with site.database.read() as db:
        if (exercise := db.get(Exercise, exercise_id)) is None:
            return
        people = (Member.id.label("member_id"), Member.key, Member.user_id)
        work = _work(course_id, Attempt.id, Attempt.exercise_id, *people).where(
            Assignment.key == exercise.assignment.key,
            Exercise.key == exercise.key,
            Attempt.id <= stamp.last_attempt,
        )
        credits = db.execute(work.order_by(Attempt.id)).all()
        author_of = _authors(db, exercise, credits)
        attempt_ids = _latest(author_of)
        stored, made = _fingerprints(db, attempt_ids)
        names = db.scalars(select(File.name).where(File.attempt_id.in_(attempt_ids))).all()
        starter = fingerprint(starter_of(exercise, names))
        last = db.get(ExerciseComparison, exercise_id)
        compared_before = last.last_attempt if last else 0

    authors = len(set(author_of.values()))
    since = 0
    if last and last.basis == stamp.basis and authors < last.authors * GROWTH:
        only_grew = last.credits == sum(row.id <= last.last_attempt for row in credits)
        if only_grew and last.group_places <= stamp.group_places:
            since, authors = last.last_attempt, last.authors
    programs = [(stored.get(one) or made[one]).without(starter) for one in attempt_ids]
    index = SimilarityIndex(programs, [author_of[one] for one in attempt_ids])
    this_term = {row.id for row in credits if row.exercise_id == exercise_id}
    matches = _matches(index, attempt_ids, author_of, this_term, since)
    latest = {author_of[one]: place for place, one in enumerate(attempt_ids)}
    too_short = bool(2 * index.too_short[list(latest.values())].sum() > len(latest))

    with site.database.write() as db:
        present = db.scalar(select(func.count()).where(Attempt.id.in_(attempt_ids)))
        if present != len(attempt_ids) or not db.get(Exercise, exercise_id):
            raise outbox.TryLater(0)
        outdated = StoredFingerprint.attempt_id.in_(made)
        db.execute(delete(StoredFingerprint).where(outdated))
        db.add_all(
            StoredFingerprint(attempt_id=key, version=FINGERPRINT_VERSION, hashes=one.to_bytes())
            for key, one in made.items()
        )
        is_closer = partial(_is_closer, index, attempt_ids, compared_before)
        _store_pairs(db, exercise_id, matches, author_of, is_closer, afresh=not since)
        progress = {"authors": authors, "too_short": too_short, "compared_at": now()}
        db.merge(ExerciseComparison(exercise_id=exercise_id, **stamp._asdict(), **progress))


def _authors(db: Session, exercise: Exercise, credits: Sequence[Any]) -> dict[int, int]:
    """A number for each attempt, which partners share, and so does a student who repeats the course."""
    links: list[tuple[tuple[str, object], tuple[str, object]]] = []
    for row in credits:
        identity = ("user", row.user_id) if row.user_id else ("key", row.key)
        links += [(("member", row.member_id), one) for one in (("attempt", row.id), identity)]
    places = select(GroupMembership.member_id, GroupMembership.code).filter_by(
        assignment_id=exercise.assignment_id
    )
    if _has_groups(exercise.assignment):
        links += [(("member", member_id), ("group", code)) for member_id, code in db.execute(places)]
    number_of = {one: number for number, group in enumerate(clusters(links)) for one in group}
    return {row.id: number_of["attempt", row.id] for row in credits}


def _latest(author_of: dict[int, int]) -> list[int]:
    attempts = defaultdict(list)
    for attempt_id, author in author_of.items():
        attempts[author].append(attempt_id)
    each = max(min(LATEST_ATTEMPTS, MOST_ATTEMPTS // max(len(attempts), 1)), 1)
    return sorted(one for own in attempts.values() for one in own[-each:])


def _fingerprints(db: Session, ids: list[int]) -> tuple[dict[int, Fingerprint], dict[int, Fingerprint]]:
    """Those that were stored, and those that had to be made, by attempt."""
    query = select(StoredFingerprint.attempt_id, StoredFingerprint.hashes).where(
        StoredFingerprint.attempt_id.in_(ids), StoredFingerprint.version == FINGERPRINT_VERSION
    )
    stored = {attempt_id: Fingerprint.from_bytes(hashes) for attempt_id, hashes in db.execute(query)}
    files: dict[int, list[tuple[str, str]]] = {one: [] for one in ids if one not in stored}
    for row in db.execute(select(File.attempt_id, File.name, File.source).where(File.attempt_id.in_(files))):
        files[row.attempt_id].append((row.name, row.source.decode()))
    return stored, {attempt_id: fingerprint(sources(own)) for attempt_id, own in files.items()}


def _matches(
    index: SimilarityIndex, ids: list[int], author_of: dict[int, int], this_term: set[int], since: int
) -> dict[frozenset[int], _Match]:
    """The best match of each two authors, among the pairs with an attempt after `since`."""
    best: dict[frozenset[int], _Match] = {}
    wanted = [place for place, one in enumerate(ids) if (one > since if since else one in this_term)]
    for place, other_place, score in index.alike(wanted):
        own, other = ids[place], ids[other_place]
        if own in this_term or other in this_term:
            match = _Match(round(score, 3), min(own, other), max(own, other))
            authors = frozenset((author_of[own], author_of[other]))
            if authors not in best or match.score > best[authors].score:
                best[authors] = match
    return best


def _is_closer(
    index: SimilarityIndex, ids: list[int], compared_before: int, match: _Match, pair: SimilarPair
) -> bool:
    """Whether a match has new work, and a higher score than the pair's own attempts.

    Those are scored again, since every score drifts as the class hands in.
    """
    if match.attempt_b_id <= compared_before:
        return False
    score = pair.score
    if pair.attempt_a_id in ids and pair.attempt_b_id in ids:
        score = round(float(index.scores([ids.index(pair.attempt_a_id)])[0, ids.index(pair.attempt_b_id)]), 3)
    return match.score > score


def _store_pairs(
    db: Session,
    exercise_id: int,
    matches: dict[frozenset[int], _Match],
    author_of: dict[int, int],
    is_closer: Callable[[_Match, SimilarPair], bool],
    *,
    afresh: bool,
) -> None:
    """Two authors keep their row, and so its address. A dismissed one keeps the attempts that staff read."""
    for pair in db.scalars(select(SimilarPair).filter_by(exercise_id=exercise_id).order_by(SimilarPair.id)):
        attempts = (pair.attempt_a_id, pair.attempt_b_id)
        authors = frozenset(author_of[one] for one in attempts if one in author_of)
        match = matches.pop(authors, None)
        if pair.dismissed_at and len(authors) == 2:
            if match and is_closer(match, pair):
                pair.score, pair.attempt_a_id, pair.attempt_b_id = match
                pair.dismissed_at, pair.dismissed_by_id, pair.returned_at = None, None, now()
        elif match and (afresh or match.score > pair.score):
            pair.score, pair.attempt_a_id, pair.attempt_b_id = match
        elif len(authors) < 2 or afresh:
            db.delete(pair)
    db.add_all(SimilarPair(exercise_id=exercise_id, **match._asdict()) for match in matches.values())
