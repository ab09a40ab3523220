"""Writing an import's attempts in bulk, leaving out those that are there already."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from itertools import groupby

from sqlalchemy import insert, select
from sqlalchemy.orm import Session

from lti_grader.db.base import Json, now
from lti_grader.db.tables.attempts import Attachment, Attempt, Credit, File
from lti_grader.services.assignments.submissions import file_columns
from lti_grader.services.imports.incoming import Work
from lti_grader.services.imports.statements import Statements
from lti_grader.services.imports.write_plan import ExerciseIds

BATCH = 2000


def write_work(
    db: Session,
    statements: Statements,
    work: Sequence[Work],
    exercises: ExerciseIds,
    members: Mapping[str, tuple[int, ...]],
    *,
    exact_times: bool,
) -> Counter[str]:
    """Insert the attempts that are new.

    The same files from the same student are the same attempt. With ``exact_times``, only at the same time.
    An attempt never changes, so a data file that the stored one lacks makes a new one.

    An archive's times are to the nearest two seconds, in a zone that it does not state, so they cannot
    tell two attempts apart.
    """
    stored = _stored(db, {exercises[each.assignment, each.exercise] for each in work})
    counts: Counter[str] = Counter()
    new: list[tuple[Work, int, list[int]]] = []
    latest: dict[tuple[int, int, datetime | None], object] = {}
    received_at = now()
    for each in work:
        exercise = exercises[each.assignment, each.exercise]
        content = _content(file.text.encode() for file in each.files)
        data, lacking = frozenset(file.data for file in each.attachments), []
        for member in dict.fromkeys(member for person in each.people for member in members.get(person, ())):
            with_code = stored.get((exercise, member, content), [])
            same = _same([one for one in with_code if _holds(db, one, data)], each.submitted_at, exact_times)
            if same:
                with_code.remove(same)  # Each stored attempt answers for one incoming attempt.
            # Going back to an earlier version is an attempt. Only saying the same twice running is not.
            occasion, line = (exercise, member, each.submitted_at), (content, data, each.score, each.tries)
            if same is None and latest.get(occasion) != line:
                lacking.append(member)
            elif (
                same
                and same.import_id
                and statements.state(same, *_columns(each, received_at), member_id=member)
            ):
                counts["attempts_updated"] += 1
            else:
                counts["attempts_known"] += 1
            latest[occasion] = line
        if lacking:
            new.append((each, exercise, lacking))
    last_id = 0
    for start in range(0, len(new), BATCH):
        last_id = _insert(db, statements, new[start : start + BATCH], last_id, received_at)
    counts.update(attempts=len(new), files=sum(len(each.files) for each, _, _ in new))
    return counts


def _columns(work: Work, received_at: datetime) -> tuple[Json, Json]:
    """What is stated of an attempt: a later import corrects its score, and only fills in the rest."""
    defaults = {"submitted_at": work.submitted_at, "known_tries": work.tries, "received_at": received_at}
    return {"known_score": work.score}, defaults


def _content(sources: Iterable[bytes]) -> int:
    """File names are left out, since Moodle's two layouts spell them differently."""
    return hash(tuple(sorted(sources)))


def _same(stored: list[Attempt], submitted_at: datetime | None, exact_times: bool) -> Attempt | None:
    alike = [each for each in stored if each.submitted_at == submitted_at] or [
        each for each in reversed(stored) if not exact_times or None in (each.submitted_at, submitted_at)
    ]
    return next(iter(alike), None)


def _holds(db: Session, attempt: Attempt, data: frozenset[bytes]) -> bool:
    """It may have more, since an archive's reports are left unread."""
    return not data or data <= set(db.scalars(select(Attachment.content).filter_by(attempt_id=attempt.id)))


def _stored(db: Session, exercise_ids: set[int]) -> dict[tuple[int, int, int], list[Attempt]]:
    found = defaultdict(list)
    with_work = select(Attempt.exercise_id).where(Attempt.exercise_id.in_(exercise_ids)).distinct()
    for exercise in db.scalars(with_work).all():
        query = (
            select(Attempt, Credit.member_id, File.source).select_from(Attempt).join(Credit).outerjoin(File)
        )
        rows = db.execute(query.where(Attempt.exercise_id == exercise).order_by(Attempt.id, Credit.member_id))
        for (attempt, member), files in groupby(rows, key=lambda row: row[:2]):
            content = _content(file.source for file in files if file.source is not None)
            found[exercise, member, content].append(attempt)
    return found


def _insert(
    db: Session,
    statements: Statements,
    batch: list[tuple[Work, int, list[int]]],
    last_id: int,
    received_at: datetime,
) -> int:
    connection, import_id = db.connection(), statements.record.id
    columns = [_columns(work, received_at) for work, _, _ in batch]
    attempts = [
        {"exercise_id": exercise, "import_id": import_id, **values, **defaults}
        for (_, exercise, _), (values, defaults) in zip(batch, columns, strict=True)
    ]
    connection.execute(insert(Attempt), attempts)
    # Ids rise in the order of insertion. Asking for them row by row would take several times as long.
    added = (
        select(Attempt.id).where(Attempt.import_id == import_id, Attempt.id > last_id).order_by(Attempt.id)
    )
    ids = connection.scalars(added).all()
    credits, files, attachments = [], [], []
    for attempt_id, (work, _, members), stated in zip(ids, batch, columns, strict=True):
        for member in members:
            statements.inserted(attempt_id, member, *stated)
        credits += [{"attempt_id": attempt_id, "member_id": member} for member in members]
        files += [{"attempt_id": attempt_id, **file_columns(file)} for file in work.files]
        attachments += [
            {"attempt_id": attempt_id, "name": name, "content": data} for name, data in work.attachments
        ]
    connection.execute(insert(Credit), credits)
    if files:
        connection.execute(insert(File), files)
    if attachments:
        connection.execute(insert(Attachment), attachments)
    statements.save()
    return ids[-1]
