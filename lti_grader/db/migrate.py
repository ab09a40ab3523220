"""Bringing a database to this release's schema."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from filelock import FileLock
from sqlalchemy import Connection, func, select
from sqlalchemy.exc import DatabaseError

from lti_grader.db.database import Database
from lti_grader.errors import UserError

_MIGRATION_LOCK = 0x4C5449  # Any number that all nodes share.


def alembic_config(connection: Connection | None = None) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "lti_grader.db:migrations")
    return config


def is_current(database: Database) -> bool:
    scripts = ScriptDirectory.from_config(alembic_config())
    try:
        with database.engine.connect() as connection:
            revision = MigrationContext.configure(connection).get_current_revision()
    except DatabaseError as error:
        raise UserError(
            "Cannot open the database: %(cause)s", cause=str(error.orig).splitlines()[0]
        ) from error
    if revision and revision not in {script.revision for script in scripts.walk_revisions()}:
        raise UserError("The database was written by a later release. Upgrade lti-grader to open it.")
    return revision == scripts.get_current_head()


def migrate(database: Database) -> None:
    """Apply what is pending, in one transaction. Nodes that start together take turns."""
    if is_current(database):
        return
    if database.is_sqlite:
        # Switching to WAL fails, without waiting, while another process does the same.
        with FileLock(Path(f"{database.engine.url.database}.lock")):
            _migrate_sqlite(database)
        return
    with database.writer.begin() as connection:
        connection.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
        command.upgrade(alembic_config(connection), "head")


def _migrate_sqlite(database: Database) -> None:
    with database.writer.connect() as connection:
        connection.detach()  # Its foreign keys are off, so it must not go back to the pool.
        raw = connection.connection.cursor()
        raw.execute("PRAGMA journal_mode = WAL").fetchall()
        # Rebuilding a table with foreign keys on would silently delete its children.
        raw.execute("PRAGMA foreign_keys = OFF")
        with connection.begin():
            command.upgrade(alembic_config(connection), "head")
            if connection.exec_driver_sql("PRAGMA foreign_key_check").first():
                raise RuntimeError("a migration broke a foreign key, and was rolled back")
