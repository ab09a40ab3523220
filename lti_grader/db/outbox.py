"""The outbox of background jobs.

A service adds one in the transaction that causes it, so no crash loses it.
"""

import secrets
from collections.abc import Callable, Collection, Sequence
from datetime import timedelta

from sqlalchemy import ColumnElement, Row, and_, bindparam, case, delete, event, or_, select, update
from sqlalchemy.orm import Session, SessionTransaction

from lti_grader.db.base import now
from lti_grader.db.database import upsert
from lti_grader.db.tables.operations import Job
from lti_grader.messages import Message, msg

Progress = Callable[[int, int], None]
"""How a job reports that it has done so many steps, of so many."""

PAUSES_AFTER_DEATHS = [timedelta(minutes=minutes) for minutes in (0, 1, 5, 60)]
"""One death may be a reboot. At the last the job fails, and runs after its pause only if it is owed anew."""

_OWED = "owed"
_FREE = {"lease": None, "lease_until": None, "dispatched_at": None}


class TryLater(Exception):
    """Raised by a task that cannot finish yet, through no fault of the work."""

    def __init__(self, seconds: float, cause: Message | None = None) -> None:
        super().__init__(seconds, cause)
        self.seconds = seconds
        self.cause = cause


def owe(db: Session, kind: str, subject: int, *, after: float = 0, priority: int = 0) -> None:
    """Queue a job to run within ``after`` seconds. Repeats merge; one queued while it runs, runs again."""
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
            {"kind": kind, "subject": subject, "due_at": at, "priority": priority}
            for (kind, subject), (at, priority) in sorted(owed.items())
        ]
        insert = upsert(db, Job)
        earliest = case((Job.due_at < insert.excluded.due_at, Job.due_at), else_=insert.excluded.due_at)
        due_at = case((Job.not_before > earliest, Job.not_before), else_=earliest)
        merge = insert.on_conflict_do_update(index_elements=["kind", "subject"], set_={"due_at": due_at})
        db.connection().execute(merge, rows)


@event.listens_for(Session, "after_transaction_end")
def _forget_owed(db: Session, transaction: SessionTransaction) -> None:
    if transaction.parent is None:
        db.info.pop(_OWED, None)


def status(db: Session, kind: str, subject: int) -> Job | None:
    """The job's progress or failure, or None when nothing is owed."""
    query = select(Job).filter_by(kind=kind, subject=subject)
    return db.scalar(query.execution_options(populate_existing=True))


_DUE = and_(Job.lease.is_(None), Job.due_at <= bindparam("now"))
_ABANDONED = Job.lease_until < bindparam("now")
# Built once: every worker asks this ten times a second.
_READY = (
    select(Job.id, Job.kind, Job.subject, Job.priority)
    .where(Job.kind.in_(bindparam("kinds")), _DUE | _ABANDONED)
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
    """Take the job if it is due. One whose worker died is due again only after a pause."""
    abandoned = select(Job.deaths).where(Job.id == job_id, _ABANDONED).with_for_update()
    if (deaths := db.scalar(abandoned, {"now": now()})) is not None:
        _record_death(db, job_id, deaths + 1)
    taken = update(Job).where(Job.id == job_id, _DUE)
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


def _record_death(db: Session, job_id: int, deaths: int) -> None:
    pause_ends = now() + PAUSES_AFTER_DEATHS[min(deaths, len(PAUSES_AFTER_DEATHS)) - 1]
    given_up = deaths >= len(PAUSES_AFTER_DEATHS)
    if given_up:
        cause = msg(
            "The server stopped each time it tried this, probably for lack of memory. "
            "Nothing is lost: ask the tool's administrator to look into it."
        )
    else:
        cause = msg("The server stopped while doing this. It will be tried again, and nothing is lost.")
    db.execute(
        update(Job)
        .filter_by(id=job_id)
        .values(_FREE)
        .values(deaths=deaths, not_before=pause_ends, due_at=None if given_up else pause_ends, cause=cause)
    )


def retry_fatal(db: Session) -> int:
    """Make due at once every job that waits, or has failed, because its workers died. Returns how many."""
    fatal = update(Job).where(Job.deaths > 0, Job.lease.is_(None)).values(due_at=now(), not_before=None)
    return len(db.scalars(fatal.returning(Job.id)).all())


def _held(job: Job) -> ColumnElement[bool]:
    return and_(Job.id == job.id, Job.lease == job.lease)


def renew(db: Session, job: Job, lease: timedelta) -> None:
    """Extend the lease, and publish the job's progress."""
    db.execute(
        update(Job).where(_held(job)).values(lease_until=now() + lease, done=job.done, total=job.total)
    )


def put_back(db: Session, job: Job) -> None:
    """Give up a job that was claimed and not started."""
    db.execute(update(Job).where(_held(job)).values(_FREE).values(due_at=now()))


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
    released = update(Job).where(_held(job)).values(_FREE)
    released = released.values(cause=cause, failures=failures, deaths=0, not_before=None)
    if db.scalar(released.returning(Job.id)) and retry_after is not None:
        owe(db, job.kind, job.subject, after=retry_after)
