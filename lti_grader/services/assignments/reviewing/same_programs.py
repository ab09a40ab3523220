"""Marking once for all the attempts that are the same program."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session, selectinload

from lti_grader.db.tables.attempts import Attachment, Attempt, File
from lti_grader.db.tables.courses import Member
from lti_grader.services.assignments.reviewing import reviews
from lti_grader.services.assignments.reviewing.reviews import NO_REMARKS, Remarks


def followers(db: Session, attempt: Attempt, among: Collection[int]) -> list[Attempt]:
    """The other attempts that are this program, and that have no review or the same one.

    Names and comments in the code must agree, since a marker judges them and comments on lines. Line endings,
    spaces at the ends of lines and the name of a lone file need not.
    """
    same = _alike(_code(db, {attempt.id, *among}), attempt.id) if attempt.files else set()
    if len(same) < 2:
        return []
    same = _alike(_other_contents(db, same), attempt.id) - {attempt.id}
    loaded = (selectinload(one) for one in (Attempt.review, Attempt.result, Attempt.members, Attempt.files))
    others = db.scalars(select(Attempt).where(Attempt.id.in_(same)).options(*loaded).order_by(Attempt.id))
    own = Remarks.on(attempt)
    return [one for one in others if Remarks.on(one) in (NO_REMARKS, _carried(own, attempt, one))]


def save(
    db: Session, attempt: Attempt, others: Sequence[Attempt], reviewer: Member, remarks: Remarks
) -> None:
    """Give the same marks and comments to an attempt and its `followers`."""
    reviews.save_all(db, {one: _carried(remarks, attempt, one) for one in (attempt, *others)}, reviewer)


def _carried(remarks: Remarks, source: Attempt, target: Attempt) -> Remarks:
    names = dict(zip(*(sorted(file.name for file in one.files) for one in (source, target)), strict=True))
    return remarks._replace(
        line_comments={names[name]: lines for name, lines in remarks.line_comments.items()}
    )


def _alike(contents: dict[int, list[bytes]], attempt_id: int) -> set[int]:
    return {one for one, content in contents.items() if content == contents[attempt_id]}


def _code(db: Session, attempt_ids: Collection[int]) -> dict[int, list[bytes]]:
    files: dict[int, list[tuple[bytes, bytes]]] = defaultdict(list)
    query = select(File.attempt_id, File.name, File.source).where(File.attempt_id.in_(attempt_ids))
    for attempt_id, name, source in db.execute(query):
        code = b"\n".join(line.rstrip() for line in source.rstrip().splitlines())
        files[attempt_id].append((name.encode(), hashlib.sha256(code).digest()))
    return {
        attempt_id: [own[0][1]] if len(own) == 1 else sorted(name + digest for name, digest in own)
        for attempt_id, own in files.items()
    }


def _other_contents(db: Session, attempt_ids: Collection[int]) -> dict[int, list[bytes]]:
    """What a marker reads besides the code: attachments, and the prose and output of notebooks."""
    contents: dict[int, list[bytes]] = {attempt_id: [] for attempt_id in attempt_ids}
    attached = select(Attachment.attempt_id, Attachment.content).where(Attachment.attempt_id.in_(attempt_ids))
    notebooks = select(File.attempt_id, File.original).where(
        File.attempt_id.in_(attempt_ids), File.name.ilike("%.ipynb")
    )
    for attempt_id, content in db.execute(attached.union_all(notebooks)):
        contents[attempt_id].append(hashlib.sha256(content or b"").digest())
    return {attempt_id: sorted(own) for attempt_id, own in contents.items()}
