"""Writing an import's attempts in bulk, leaving out those that are there already."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from itertools import groupby
from typing import NamedTuple

from sqlalchemy import insert, select
from sqlalchemy.orm import Session

from lti_grader.db.base import now
from lti_grader.db.tables.attempts import Attempt, Credit, File
from lti_grader.services.importing.incoming import Work
from lti_grader.services.importing.journal import Journal
from lti_grader.services.importing.write_plan import ExerciseIds
from lti_grader.services.submissions import file_columns

BATCH = 2000


class _Stored(NamedTuple):
    id: int
    submitted_at: datetime | None
    score: float | None
    imported: bool


def write_work(
    db: Session,
    journal: Journal,
    work: Sequence[Work],
    exercises: ExerciseIds,
    members: Mapping[str, tuple[int, ...]],
    *,
    exact_times: bool,
) -> Counter[str]:
    """The same files from the same student are the same attempt. With ``exact_times``, only at the same time.

    An archive's times are to the nearest two seconds, in a zone that it does not state, so they cannot
    tell two attempts apart.
    """
    stored = _stored(db, {exercises[each.assignment, each.exercise] for each in work})
    counts: Counter[str] = Counter()
    new: list[tuple[Work, int, list[int]]] = []
    seen = set()
    for each in work:
        exercise = exercises[each.assignment, each.exercise]
        content = _content(file.text.encode() for file in each.files)
        lacking = []
        for member in dict.fromkeys(member for person in each.people for member in members.get(person, ())):
            identity = (exercise, member, content)
            same = _same(stored.get(identity, []), each.submitted_at, exact_times)
            line = (identity, each.submitted_at, each.score, each.tries)
            if same is None and line not in seen:
                lacking.append(member)
            elif same and same.imported and _adds_to(same, each):
                attempt = db.get_one(Attempt, same.id)
                journal.update(
                    attempt, known_score=each.score, submitted_at=same.submitted_at or each.submitted_at
                )
                counts["attempts_updated"] += 1
            else:
                counts["attempts_known"] += 1
            seen.add(line)
        if lacking:
            new.append((each, exercise, lacking))
    last_id = 0
    for start in range(0, len(new), BATCH):
        last_id = _insert(db, journal.record.id, new[start : start + BATCH], last_id)
    counts.update(attempts=len(new), files=sum(len(each.files) for each, _, _ in new))
    return counts


def _content(sources: Iterable[bytes]) -> int:
    """File names are left out, since Moodle's two layouts spell them differently."""
    return hash(tuple(sorted(sources)))


def _same(stored: list[_Stored], submitted_at: datetime | None, exact_times: bool) -> _Stored | None:
    """Each stored attempt answers for one incoming attempt."""
    alike = [each for each in stored if each.submitted_at == submitted_at] or [
        each for each in reversed(stored) if not exact_times or None in (each.submitted_at, submitted_at)
    ]
    if not alike:
        return None
    stored.remove(alike[0])
    return alike[0]


def _adds_to(stored: _Stored, work: Work) -> bool:
    return work.score not in (None, stored.score) or (
        stored.submitted_at is None and work.submitted_at is not None
    )


def _stored(db: Session, exercise_ids: set[int]) -> dict[tuple[int, int, int], list[_Stored]]:
    found = defaultdict(list)
    with_work = select(Attempt.exercise_id).where(Attempt.exercise_id.in_(exercise_ids)).distinct()
    for exercise in db.scalars(with_work).all():
        attempts = select(
            Attempt.id,
            Credit.member_id,
            Attempt.submitted_at,
            Attempt.known_score,
            Attempt.import_id,
            File.source,
        )
        query = attempts.join(Credit).outerjoin(File).where(Attempt.exercise_id == exercise)
        rows = db.connection().execute(query.order_by(Attempt.id, Credit.member_id))
        for (attempt, member, at, score, import_id), files in groupby(rows, key=lambda row: row[:5]):
            content = _content(file.source for file in files if file.source is not None)
            found[exercise, member, content].append(_Stored(attempt, at, score, import_id is not None))
    return found


def _insert(db: Session, import_id: int, batch: list[tuple[Work, int, list[int]]], last_id: int) -> int:
    connection, received_at = db.connection(), now()
    attempts = [
        {
            "exercise_id": exercise,
            "submitted_at": work.submitted_at,
            "received_at": received_at,
            "known_score": work.score,
            "known_tries": work.tries,
            "import_id": import_id,
        }
        for work, exercise, _ in batch
    ]
    connection.execute(insert(Attempt), attempts)
    # Ids rise in the order of insertion. Asking for them row by row would take several times as long.
    added = (
        select(Attempt.id).where(Attempt.import_id == import_id, Attempt.id > last_id).order_by(Attempt.id)
    )
    ids = connection.scalars(added).all()
    credits, files = [], []
    for attempt_id, (work, _, members) in zip(ids, batch, strict=True):
        credits += [{"attempt_id": attempt_id, "member_id": member} for member in members]
        files += [{"attempt_id": attempt_id, **file_columns(file)} for file in work.files]
    connection.execute(insert(Credit), credits)
    if files:
        connection.execute(insert(File), files)
    return ids[-1]
