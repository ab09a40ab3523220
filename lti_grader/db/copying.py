"""Copying every row from one database to another, of the same kind or not."""

from collections.abc import Callable

from sqlalchemy import Connection, func, select, text

from lti_grader.db.database import Database
from lti_grader.db.tables import Base

ROWS_AT_ONCE = 200
"""Few, since a row may be a notebook or a model."""


def copy_rows(source: Database, target: Database, progress: Callable[[int, int], None]) -> int:
    """Replace the target's rows with one snapshot of the source's, all or nothing. Returns their number."""
    tables = list(Base.metadata.tables.values())
    snapshot = {} if source.is_sqlite else {"isolation_level": "REPEATABLE READ"}
    with source.engine.connect().execution_options(**snapshot) as reader, target.writer.begin() as writer:
        writer.execute(
            text("PRAGMA defer_foreign_keys = ON" if target.is_sqlite else "SET CONSTRAINTS ALL DEFERRED")
        )
        total = sum(reader.scalar(select(func.count()).select_from(table)) or 0 for table in tables)
        done = 0
        for table in tables:
            writer.execute(table.delete())
        for table in tables:
            rows = reader.execute(table.select().execution_options(yield_per=ROWS_AT_ONCE))
            for batch in rows.mappings().partitions():
                writer.execute(table.insert(), [dict(row) for row in batch])
                done += len(batch)
                progress(done, total)
        if not target.is_sqlite:
            _advance_sequences(writer)
    return done


def _advance_sequences(connection: Connection) -> None:
    for table in Base.metadata.tables.values():
        if (column := table.autoincrement_column) is not None:
            sequence = func.pg_get_serial_sequence(table.name, column.name)
            connection.execute(select(func.setval(sequence, func.coalesce(func.max(column), 0) + 1, False)))
