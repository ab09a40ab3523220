"""Sessions: which browser may enter which course, as whom."""

from datetime import timedelta
from functools import cache

from sqlalchemy import Select, bindparam, delete, select
from sqlalchemy.orm import Session, contains_eager

from lti_grader.db.base import now
from lti_grader.db.database import upsert
from lti_grader.db.tables.courses import Cohort, Course, Member
from lti_grader.db.tables.grants import Grant
from lti_grader.db.tables.platforms import Platform

REMEMBERED_FOR = timedelta(days=7)
"""An ended grant opens nothing, but says whose form has just arrived."""


def grant(
    db: Session, browser: str, member: Member, *, role: str, locale: str | None, lasts: timedelta
) -> None:
    """Let the browser into the member's course. Whoever used it before on this platform is signed out."""
    course = member.cohort.course
    others = (
        select(Member.id)
        .join(Member.cohort)
        .join(Cohort.course)
        .where(Member.id == Grant.member_id, Course.platform_id == course.platform_id)
        .where(Member.user_id.is_distinct_from(member.user_id))
    )
    db.execute(delete(Grant).where(Grant.browser == browser, others.exists()))
    values = {"member_id": member.id, "role": role, "locale": locale, "expires_at": now() + lasts}
    insert = upsert(db, Grant).values(browser=browser, course_id=course.id, **values)
    db.execute(insert.on_conflict_do_update(index_elements=["browser", "course_id"], set_=values))


def lapsed(db: Session, browser: str, course_id: int) -> Member | None:
    """The member whose session in this browser and course has ended."""
    return db.scalar(select(Member).join(Grant).where(Grant.browser == browser, Grant.course_id == course_id))


def forget_old(db: Session) -> None:
    db.execute(delete(Grant).where(Grant.expires_at < now() - REMEMBERED_FOR))


def find(db: Session, browser: str, course_id: int) -> Grant | None:
    """The live grant, with its member, cohort, course and platform loaded."""
    return db.scalar(_live_grant(), {"browser": browser, "course_id": course_id, "now": now()})


@cache
def _live_grant() -> Select[Grant]:
    """Built once, since every request needs it."""
    chain = contains_eager(Grant.member).contains_eager(Member.cohort).contains_eager(Cohort.course)
    return (
        select(Grant)
        .join(Grant.member)
        .join(Member.cohort)
        .join(Cohort.course)
        .join(Course.platform)
        .where(Grant.browser == bindparam("browser"), Grant.course_id == bindparam("course_id"))
        .where(Grant.expires_at > bindparam("now"))
        .where(Member.left_at.is_(None), Cohort.archived_at.is_(None), Platform.enabled)
        .options(chain.contains_eager(Course.platform))
    )
