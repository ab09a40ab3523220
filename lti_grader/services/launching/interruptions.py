"""Keeping the forms that arrive after a session has ended, until the same person launches again."""

import json
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from lti_grader.db.base import Json, now
from lti_grader.db.tables.courses import Member
from lti_grader.db.tables.grants import InterruptedFile, Interruption
from lti_grader.errors import NotFound
from lti_grader.services.site import Site

FORM_KEPT_FOR = timedelta(days=7)
PAGE_KEPT_FOR = timedelta(hours=1)
MAX_FORMS = 10


class KeptFile(NamedTuple):
    field: str
    name: str
    content: bytes


class KeptForm(NamedTuple):
    fields: Json
    files: Sequence[KeptFile]
    arrived_at: datetime


def keep_page(db: Session, member: Member, browser: str, path: str) -> None:
    db.execute(delete(Interruption).filter_by(member_id=member.id, fields=None))
    db.add(Interruption(member_id=member.id, browser=browser, path=path))


def keep_form(db: Session, site: Site, member: Member, browser: str, path: str, form: KeptForm) -> bool:
    """Keep a form, and return whether there was room.

    None is displaced: an earlier one may be the one that was on time.
    """
    forget_old(db)
    earlier = [one for one in waiting(db, member, browser) if one.fields]
    same_place = (_opened(site, one) for one in earlier if one.path == path)
    if any((one.fields, one.files) == (form.fields, form.files) for one in same_place):
        return True
    forms = select(func.count(Interruption.fields)).filter_by(member_id=member.id)
    if db.scalars(forms).one() >= MAX_FORMS:
        return False
    kept = Interruption(member_id=member.id, browser=browser, path=path, at=form.arrived_at)
    kept.fields = site.vault.encrypt(json.dumps(form.fields).encode())
    kept.files = [InterruptedFile(**file._asdict()) for file in form.files]
    db.add(kept)
    return True


def waiting(db: Session, member: Member, browser: str) -> list[Interruption]:
    """What was kept for this person.

    Only the browser that sent a form gets it back: on a shared computer it may be someone else's.
    """
    own = select(Interruption).filter_by(member_id=member.id, browser=browser).order_by(Interruption.id)
    return [
        one
        for one in db.scalars(own)
        if now() - one.at < (PAGE_KEPT_FOR if one.fields is None else FORM_KEPT_FOR)
    ]


def worth_offering(db: Session, member: Member, browser: str, destination: str) -> bool:
    """Whether a launch should offer them back. A page is offered once, unless the launch opens it."""
    kept = waiting(db, member, browser)
    pages = [one for one in kept if one.fields is None]
    for page in pages:
        if page.offered or page.path == destination:
            db.delete(page)
            kept.remove(page)
        page.offered = True
    return bool(kept)


def kept_form(db: Session, site: Site, member: Member, browser: str, kept_id: int, path: str) -> KeptForm:
    """A kept form, for the address that it was sent to."""
    for kept in waiting(db, member, browser):
        if kept.id == kept_id and kept.fields and kept.path.partition("?")[0] == path:
            return _opened(site, kept)
    raise NotFound("That has been sent or discarded already.")


def _opened(site: Site, kept: Interruption) -> KeptForm:
    assert kept.fields
    files = [KeptFile(file.field, file.name, file.content) for file in kept.files]
    return KeptForm(json.loads(site.vault.decrypt(kept.fields)), files, kept.at)


def forget(db: Session, kept_id: int) -> None:
    db.execute(delete(Interruption).filter_by(id=kept_id))


def discard(db: Session, member: Member, browser: str) -> bool:
    """Delete what was kept, and return whether a form was among it."""
    kept = waiting(db, member, browser)
    for one in kept:
        db.delete(one)
    return any(one.fields for one in kept)


def forget_old(db: Session) -> None:
    db.execute(delete(Interruption).where(Interruption.at < now() - FORM_KEPT_FOR))
