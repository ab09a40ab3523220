"""Alembic's entry point. ``db.migrate`` supplies the connection and its transaction."""

from typing import Any, Literal

from alembic import context
from sqlalchemy import TypeDecorator

from lti_grader.db.tables import Base


def render_stored_type(kind: str, item: Any, _: Any) -> str | Literal[False]:
    """A revision names the stored type, so that it outlives the classes that wrap it."""
    if kind == "type" and isinstance(item, TypeDecorator):
        return f"sa.{item.impl_instance!r}"
    return False


context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=Base.metadata,
    render_as_batch=True,
    render_item=render_stored_type,
)
context.run_migrations()
