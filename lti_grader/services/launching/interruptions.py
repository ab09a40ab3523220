"""An ended session keeps what its user was doing, until the same person launches again."""

import json
from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from lti_grader.db.base import Json, now
from lti_grader.db.tables.courses import Member
from lti_grader.db.tables.grants import InterruptedFile, Interruption
from lti_grader.errors import NotFound
from lti_grader.services.site import Site

FORM_KEPT_FOR = timedelta(days=7)
PAGE_KEPT_FOR = timedelta(hours=1)
MAX_FORMS = 3


def keep(
    db: Session,
    site: Site,
    member: Member,
    browser: str,
    path: str,
    fields: Json | None,
    files: Sequence[InterruptedFile],
) -> None:
    """A page that was only being opened never displaces a form."""
    forget_old(db)
    own = select(Interruption).filter_by(member_id=member.id).order_by(Interruption.id.desc())
    earlier = db.scalars(own).all()
    forms = [one for one in earlier if one.fields is not None]
    if fields is not None:
        forms = [one for one in forms if one.path != path][: MAX_FORMS - 1]
    for one in earlier:
        if one not in forms:
            db.delete(one)
    sealed = None if fields is None else site.vault.encrypt(json.dumps(fields).encode())
    db.add(Interruption(member_id=member.id, browser=browser, path=path, fields=sealed, files=list(files)))


def waiting(db: Session, member: Member, browser: str) -> list[Interruption]:
    """Only the browser that sent a form gets it back: on a shared computer it may be someone else's."""
    own = select(Interruption).filter_by(member_id=member.id, browser=browser).order_by(Interruption.id)
    return [
        one
        for one in db.scalars(own)
        if now() - one.at < (PAGE_KEPT_FOR if one.fields is None else FORM_KEPT_FOR)
    ]


def matter(db: Session, member: Member, browser: str, destination: str) -> bool:
    """Whether a launch should offer them back. A page is offered once, unless the launch opens it."""
    kept = waiting(db, member, browser)
    pages = [one for one in kept if one.fields is None]
    for page in pages:
        if page.offered or page.path == destination:
            db.delete(page)
            kept.remove(page)
        page.offered = True
    return bool(kept)


def take(
    db: Session, site: Site, member: Member, browser: str, kept_id: str, path: str
) -> tuple[Json, list[tuple[str, str, bytes]]]:
    """Remove a kept form, and return its values and its files as (field, name, content)."""
    for kept in waiting(db, member, browser):
        if str(kept.id) == kept_id and kept.fields and kept.path.partition("?")[0] == path:
            files = [(file.field, file.name, file.content) for file in kept.files]
            db.delete(kept)
            return json.loads(site.vault.decrypt(kept.fields)), files
    raise NotFound("That has been sent or discarded already.")


def discard(db: Session, member: Member, browser: str) -> bool:
    """Whether a form was among what is now gone."""
    kept = waiting(db, member, browser)
    for one in kept:
        db.delete(one)
    return any(one.fields for one in kept)


def forget_old(db: Session) -> None:
    db.execute(delete(Interruption).where(Interruption.at < now() - FORM_KEPT_FOR))
