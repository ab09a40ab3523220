"""The course that a row belongs to."""

from functools import cache

from sqlalchemy import FromClause, Select, bindparam, select
from sqlalchemy.orm import Session

from lti_grader.db.base import Numbered
from lti_grader.db.tables.courses import Course


def course_of(db: Session, table: type[Numbered], row_id: int) -> int | None:
    """The id of the course that owns the row, or None if the row is gone."""
    return db.connection().scalar(_course_query(table.__table__), {"id": row_id})


@cache
def _course_query(table: FromClause) -> Select[int]:
    """Climbs the foreign keys by which a row goes when its parent does."""
    query = select(Course.id).where(table.c.id == bindparam("id"))
    while table is not Course.__table__:
        owners = (key for key in table.foreign_keys if key.ondelete == "CASCADE" and not key.parent.nullable)
        owner = min(owners, key=lambda key: key.parent.name)
        query, table = query.where(owner.parent == owner.column), owner.column.table
    return query
