"""Connections and transactions."""

import json
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from copy import copy
from functools import partial
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError
from sqlalchemy.orm import Session, sessionmaker

from lti_grader.db.base import Base
from lti_grader.db.locks import LOCK, WAIT_SECONDS, Lock
from lti_grader.errors import UserError


class Database:
    """The store. ``read()`` never blocks; ``write()`` holds a lock (see ``locks``), so keep it short."""

    def __init__(self, url: str) -> None:
        self.engine = _create_engine(url)
        self.writer = self.engine.execution_options(writes=True)
        self._hasty_writer = self.writer.execution_options(durable=False)
        # A reader sees the database as of its first statement, as it always does on SQLite.
        snapshot = {} if self.is_sqlite else {"isolation_level": "REPEATABLE READ"}
        reader = self.engine.execution_options(postgresql_readonly=True, **snapshot)
        event.listen(reader, "rollback", _keep_prepared_statements)
        self.reading = sessionmaker(reader, expire_on_commit=False, info={"read_only": True})
        self.writers = sessionmaker(self.writer, expire_on_commit=False)
        self._course_id: int | None = None
        event.listen(self.reading, "before_flush", _refuse_to_write)

    @property
    def is_sqlite(self) -> bool:
        return self.engine.dialect.name == "sqlite"

    def read(self) -> Session:
        return self.reading()

    def for_course(self, course_id: int) -> "Database":
        """The same store, whose writers lock this course unless they name another."""
        scoped = copy(self)
        scoped._course_id = course_id
        return scoped

    def writing(self, course_id: int | None = None, *, shared: bool = False) -> Session:
        """A session whose every transaction locks the course or, with no course, the installation."""
        return self.writers(info={LOCK: Lock(course_id or self._course_id, shared)})

    def write(self, course_id: int | None = None, *, shared: bool = False) -> AbstractContextManager[Session]:
        """A locked session that commits on leaving, or rolls back on an error."""
        return _committing(self.writing(course_id, shared=shared))

    def write_unlocked(self, *, durable: bool = True) -> AbstractContextManager[Session]:
        """As ``write``, for rows that no course owns, such as the outbox's.

        Unless ``durable``, SQLite frees its lock without waiting for the disk, so a power cut may undo it.
        """
        return _committing(self.writers(bind=self.writer if durable else self._hasty_writer))


@contextmanager
def _committing(db: Session) -> Iterator[Session]:
    with db:
        yield db
        db.commit()


def upsert(db: Session, table: type[Base]) -> postgresql.Insert | sqlite.Insert:
    """An INSERT that offers ``on_conflict_do_update`` and ``on_conflict_do_nothing``."""
    return sqlite.insert(table) if db.get_bind().dialect.name == "sqlite" else postgresql.insert(table)


def postgres_url(address: str | URL, driver: str = "postgresql") -> URL:
    """A PostgreSQL URL with the encoding stated: a server in the C locale would otherwise answer in bytes."""
    return make_url(address).set(drivername=driver).update_query_dict({"client_encoding": "utf8"})


def _refuse_to_write(*_: Any) -> None:
    raise RuntimeError("this session only reads")


def _keep_prepared_statements(connection: Connection) -> None:
    """psycopg forgets them at each rollback. A transaction that cannot write may as well commit."""
    if connection.dialect.name == "postgresql" and not connection.invalidated:
        # On a broken connection the rollback that follows fails too, and SQLAlchemy deals with that.
        with suppress(connection.dialect.loaded_dbapi.Error):
            connection.connection.commit()


def _create_engine(address: str) -> Engine:
    try:
        url = make_url(address)
    except (ArgumentError, ValueError) as error:
        raise UserError(
            "The database URL is not valid. It looks like postgresql://user@host/name."
        ) from error
    # PostgreSQL rejects NaN in JSON; fail the same way on SQLite.
    create = partial(
        create_engine,
        json_serializer=partial(json.dumps, allow_nan=False),
        hide_parameters=True,
        # One for each thread, since a connection beyond the pool is closed after each use.
        pool_size=16,
        max_overflow=24,
    )
    if url.get_backend_name() in ("postgres", "postgresql"):
        try:
            return create(postgres_url(url, "postgresql+psycopg"), pool_pre_ping=True)
        except ImportError as error:
            raise UserError(
                "PostgreSQL needs its driver: install lti-grader with the postgres extra."
            ) from error
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise UserError("The database must be a SQLite file or PostgreSQL.")
    engine = create(url, connect_args={"timeout": WAIT_SECONDS, "isolation_level": None})
    event.listen(engine, "connect", _configure_sqlite)
    event.listen(engine, "begin", _begin_sqlite)
    return engine


def _configure_sqlite(connection: Any, _: Any) -> None:
    # secure_delete: erased work leaves no trace.
    for pragma in ("foreign_keys = ON", "secure_delete = ON"):
        connection.execute(f"PRAGMA {pragma}")


def _begin_sqlite(connection: Connection) -> None:
    options = connection.get_execution_options()
    if not options.get("writes"):
        connection.exec_driver_sql("BEGIN")
        return
    # FULL: an acknowledged upload survives a power cut.
    connection.exec_driver_sql(f"PRAGMA synchronous = {'FULL' if options.get('durable', True) else 'NORMAL'}")
    # A deferred transaction that later writes fails at once if another writer got in between.
    connection.exec_driver_sql("BEGIN IMMEDIATE")
