"""Forms that have been acted on, so that one sent twice acts once."""

from datetime import timedelta

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from lti_grader.db.base import now
from lti_grader.db.database import upsert
from lti_grader.db.tables.grants import SentForm

REMEMBERED_FOR = timedelta(days=1)


def destination(db: Session, digest: str) -> str | None:
    """Where the form led, or None if it has not been acted on."""
    return db.scalar(select(SentForm.destination).filter_by(digest=digest))


def record(db: Session, digest: str, leads_to: str) -> bool:
    """Note that the form is acted on in this transaction. False if another got there first."""
    insert = upsert(db, SentForm).values(digest=digest, destination=leads_to).on_conflict_do_nothing()
    return db.scalar(insert.returning(SentForm.digest)) is not None


def forget_old(db: Session) -> None:
    db.execute(delete(SentForm).where(SentForm.at < now() - REMEMBERED_FOR))
