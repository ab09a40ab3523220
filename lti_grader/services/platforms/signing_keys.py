"""The tool's own keys: made at first use, encrypted at rest, and rotated without downtime."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from sqlalchemy import delete, or_, select
from sqlalchemy.orm import Session

from lti_grader.db.base import now
from lti_grader.db.tables.platforms import SigningKey
from lti_grader.lti import keys
from lti_grader.services.site import Site

NOTICE = timedelta(days=1)
"""A key is published this long before it signs, and after it stops, for platforms that cache our key set."""


def published(db: Session) -> Sequence[SigningKey]:
    live = or_(SigningKey.retires_at.is_(None), SigningKey.retires_at > now())
    return db.scalars(select(SigningKey).where(live).order_by(SigningKey.signs_from, SigningKey.kid)).all()


def signer(rows: Sequence[SigningKey]) -> SigningKey:
    return next((row for row in reversed(rows) if row.signs_from <= now()), rows[0])


def ensure(db: Session, site: Site) -> None:
    if not published(db):
        _add(db, site, timedelta())


def current(db: Session, site: Site) -> keys.SigningKey:
    """The key to sign with. There is one as soon as a platform is registered or invited."""
    return keys.unseal(signer(published(db)).encrypted_private_key, site.vault)


def key_set(site: Site) -> dict[str, Any]:
    with site.database.read() as db:
        rows = published(db)
    if not rows:
        with site.database.write() as db:
            ensure(db, site)
            rows = published(db)
    return {"keys": [row.public_jwk for row in rows]}


def rotate(db: Session, site: Site, *, at_once: bool = False) -> SigningKey:
    """Schedule a new key. ``at_once`` is for a key that has leaked: it withdraws all others now."""
    rows = published(db)
    kept = [] if at_once else [row for row in rows if row.signs_from <= now()]
    db.execute(delete(SigningKey).where(SigningKey.kid.not_in([row.kid for row in kept])))
    successor = _add(db, site, NOTICE if kept else timedelta())
    if kept:
        kept[-1].retires_at = successor.signs_from + NOTICE
    return successor


def _add(db: Session, site: Site, wait: timedelta) -> SigningKey:
    key = keys.SigningKey.generate()
    row = SigningKey(
        kid=key.kid, public_jwk=key.jwk, encrypted_private_key=key.seal(site.vault), signs_from=now() + wait
    )
    db.add(row)
    db.flush()
    return row
