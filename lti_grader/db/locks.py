"""The one locking rule: a course has one writer at a time, from the start of each write transaction.

SQLite gives that by itself, having one writer in all. PostgreSQL gets it from advisory locks.

The exception serves the rush before a deadline. A writer of a few students' own rows may *share* the
course's lock with others of its kind, and then calls :func:`lock_students` before it reads those rows.
"""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import Connection, event, select, text
from sqlalchemy.orm import Session, SessionTransaction

from lti_grader.db.tables.courses import Member

WAIT_SECONDS = 60
LOCK = "lock"
"""The key in ``Session.info`` of the lock that each of the session's transactions starts by taking."""

_TIMEOUT = f"SELECT set_config('lock_timeout', '{WAIT_SECONDS}s', true)"
# Advisory locks queue fairly. With row locks, a stream of uploads could starve a teacher's edit.
_INSTALLATION = text(f"{_TIMEOUT}, pg_advisory_xact_lock(0, 0)")
_COURSE = text(f"{_TIMEOUT}, pg_advisory_xact_lock_shared(0, 0), pg_advisory_xact_lock(1, :id)")
_SHARED_COURSE = text(f"{_TIMEOUT}, pg_advisory_xact_lock_shared(0, 0), pg_advisory_xact_lock_shared(1, :id)")


class Lock(NamedTuple):
    course_id: int | None
    """With none, the writer has the whole installation to itself."""
    shared: bool = False


def lock_course(db: Session, course_id: int, *, shared: bool = False) -> None:
    """Take a course's lock in mid-transaction, before reading its rows. Never turn a shared one exclusive."""
    _take(db.connection(), Lock(course_id, shared))


def start_unlocked(db: Session) -> None:
    """Commit, and go on with no lock, for a writer that must look up its course before it can lock it."""
    db.commit()
    db.info.pop(LOCK, None)


def lock_students(db: Session, member_ids: Collection[int]) -> None:
    """Under a shared lock, wait for the other writers of these students' rows. Name them all at once."""
    if db.get_bind().dialect.name == "postgresql":
        # In id order, so that two groups cannot deadlock.
        students = select(Member).where(Member.id.in_(member_ids)).order_by(Member.id)
        db.scalars(students.with_for_update(key_share=True).execution_options(populate_existing=True)).all()


@event.listens_for(Session, "after_begin")
def _take_at_start(db: Session, _: SessionTransaction, connection: Connection) -> None:
    if LOCK in db.info:
        _take(connection, db.info[LOCK])


def _take(connection: Connection, lock: Lock) -> None:
    if connection.dialect.name != "postgresql":
        return
    if lock.course_id is None:
        connection.execute(_INSTALLATION)
    else:
        connection.execute(_SHARED_COURSE if lock.shared else _COURSE, {"id": lock.course_id})
