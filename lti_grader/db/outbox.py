"""Work that is owed. A service records it in the transaction that causes it, so a crash cannot lose it."""

import secrets
from collections.abc import Collection, Sequence
from datetime import timedelta

from sqlalchemy import ColumnElement, Row, and_, bindparam, case, delete, event, or_, select, update
from sqlalchemy.orm import Session, SessionTransaction

from lti_grader.db.base import now
from lti_grader.db.database import upsert
from lti_grader.db.tables.operations import Job
from lti_grader.messages import Message

_OWED = "owed"


class TryLater(Exception):
    """Raised by a task that cannot finish yet, through no fault of the work."""

    def __init__(self, seconds: float, cause: Message | None = None) -> None:
        super().__init__(seconds, cause)
        self.seconds = seconds
        self.cause = cause


def owe(db: Session, kind: str, subject: int, *, after: float = 0, priority: int = 0) -> None:
    """Have a task run within ``after`` seconds. Repeats merge; one owed while it runs, runs again."""
    db.connection()  # Begins the transaction whose end writes or drops the note.
    due_at = now() + timedelta(seconds=after)
    owed = db.info.setdefault(_OWED, {})
    owed[kind, subject] = min(owed.get((kind, subject), (due_at, priority)), (due_at, priority))


@event.listens_for(Session, "before_commit")
def _write_owed(db: Session) -> None:
    """Many transactions owe the same rows. Taken last and in order, their locks are brief and never cross."""
    if owed := db.info.pop(_OWED, None):
        db.flush()
        rows = [
            {"kind": kind, "subject": subject, "due_at": due_at, "priority": priority}
            for (kind, subject), (due_at, priority) in sorted(owed.items())
        ]
        insert = upsert(db, Job)
        earliest = case((Job.due_at < insert.excluded.due_at, Job.due_at), else_=insert.excluded.due_at)
        merge = insert.on_conflict_do_update(index_elements=["kind", "subject"], set_={"due_at": earliest})
        db.connection().execute(merge, rows)


@event.listens_for(Session, "after_transaction_end")
def _forget_owed(db: Session, transaction: SessionTransaction) -> None:
    if transaction.parent is None:
        db.info.pop(_OWED, None)


def status(db: Session, kind: str, subject: int) -> Job | None:
    """The job's progress or failure, or None when nothing is owed."""
    query = select(Job).filter_by(kind=kind, subject=subject)
    return db.scalar(query.execution_options(populate_existing=True))


_CLAIMABLE = or_(
    and_(Job.lease.is_(None), Job.due_at <= bindparam("now")), Job.lease_until < bindparam("now")
)
# Built once: every worker asks this ten times a second.
_READY = (
    select(Job.id, Job.kind, Job.subject, Job.priority)
    .where(Job.kind.in_(bindparam("kinds")), _CLAIMABLE)
    .where(or_(Job.dispatched_at.is_(None), Job.dispatched_at <= bindparam("lost_before")))
    .order_by(Job.priority.desc(), Job.id)
    .limit(bindparam("limit"))
)


def ready(
    db: Session, kinds: Collection[str], *, dispatched_before: timedelta, limit: int
) -> Sequence[Row[int, str, int, int]]:
    """Jobs that are due or whose worker died, and that the queue does not have or seems to have lost."""
    values = {"kinds": list(kinds), "now": now(), "lost_before": now() - dispatched_before, "limit": limit}
    return db.connection().execute(_READY, values).all()


def mark_dispatched(db: Session, job_ids: Collection[int]) -> None:
    # Waiting for several rows could deadlock. One that is skipped is only queued twice.
    free = select(Job.id).where(Job.id.in_(job_ids)).with_for_update(skip_locked=True)
    db.execute(update(Job).where(Job.id.in_(free)).values(dispatched_at=now()))


def claim(db: Session, job_id: int, lease: timedelta) -> Job | None:
    """Take the job, unless another worker has it."""
    taken = update(Job).where(Job.id == job_id, _CLAIMABLE)
    return db.scalar(
        taken.values(
            lease=secrets.token_hex(8),
            lease_until=now() + lease,
            due_at=None,
            dispatched_at=None,
            done=0,
            total=0,
        ).returning(Job),
        {"now": now()},
        execution_options={"synchronize_session": False},
    )


def _held(job: Job) -> ColumnElement[bool]:
    return and_(Job.id == job.id, Job.lease == job.lease)


def renew(db: Session, job: Job, lease: timedelta) -> None:
    """Extend the lease, and publish the job's progress."""
    db.execute(
        update(Job).where(_held(job)).values(lease_until=now() + lease, done=job.done, total=job.total)
    )


def finish(db: Session, job: Job) -> None:
    db.execute(delete(Job).where(_held(job), Job.due_at.is_(None)))
    release(db, job)


def release(
    db: Session,
    job: Job,
    *,
    retry_after: float | None = None,
    cause: Message | None = None,
    failures: int = 0,
) -> None:
    """Give up the lease. With no retry, a job that was not owed again meanwhile stays as failed."""
    released = update(Job).where(_held(job))
    released = released.values(
        lease=None, lease_until=None, dispatched_at=None, cause=cause, failures=failures
    )
    if db.scalar(released.returning(Job.id)) and retry_after is not None:
        owe(db, job.kind, job.subject, after=retry_after)
