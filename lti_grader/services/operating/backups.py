"""Backups. Each is one SQLite file, whatever the store, so restoring one also moves an installation."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import delete, inspect, select
from sqlalchemy.exc import DatabaseError

from lti_grader.db.copying import copy_rows
from lti_grader.db.database import Database
from lti_grader.db.migrate import migrate
from lti_grader.db.outbox import Progress
from lti_grader.db.tables.grants import Grant
from lti_grader.db.tables.imports import ApiConnection
from lti_grader.db.tables.operations import Installation
from lti_grader.db.tables.platforms import Platform, SigningKey
from lti_grader.errors import UserError
from lti_grader.services.site import SECRET_PROOF, Site


def back_up(site: Site, destination: Path, progress: Progress) -> int:
    """Write a consistent copy while the tool runs. The file appears only once it is whole."""
    if destination.exists():
        raise UserError("%(path)s exists already. Choose another name.", path=str(destination))
    if not destination.parent.is_dir():
        raise UserError("There is no folder %(path)s.", path=str(destination.parent))
    with TemporaryDirectory(dir=destination.parent) as folder:
        draft = Path(folder) / "backup.sqlite"
        draft.touch(mode=0o600)
        with _opened(draft) as copy:
            migrate(copy)
            rows = copy_rows(site.database, copy, progress)
        draft.rename(destination)
    return rows


def restore(site: Site, backup: Path, progress: Progress, *, replace: bool, new_secret: bool) -> int:
    """Fill the site's database from a backup of this release or an earlier one."""
    with site.database.read() as db:
        if not replace and db.scalar(select(Platform.id).limit(1)):
            raise UserError(
                "This database is in use. Restore into an empty one, or stop the tool and add --replace."
            )
    with TemporaryDirectory(dir=site.settings.data) as folder:
        # Migrating changes a file, and the backup must stay as it is.
        copy = shutil.copyfile(backup, Path(folder) / "backup.sqlite")
        with _opened(copy) as source:
            _require_backup(source, backup)
            migrate(source)
            with source.read() as db:
                proof = db.get_one(Installation, SECRET_PROOF).value
            if proof != site.secret_proof and not new_secret:
                raise UserError(
                    "This backup was made with another secret. Set LTI_GRADER_SECRET to that one "
                    "or, if it is lost, add --new-secret."
                )
            replace_secret(Site(site.settings, source, site.secret))
            return copy_rows(source, site.database, progress)


def replace_secret(site: Site) -> bool:
    """Adopt this node's secret. What the old one sealed goes: signing keys, API tokens and sessions."""
    with site.database.write() as db:
        stored = db.get(Installation, SECRET_PROOF)
        if stored is None or stored.value == site.secret_proof:
            return False
        stored.value = site.secret_proof
        for table in (SigningKey, ApiConnection, Grant):
            db.execute(delete(table))
    return True


def _require_backup(database: Database, path: Path) -> None:
    try:
        if inspect(database.engine).has_table(Installation.__tablename__):
            return
    except DatabaseError:
        pass
    raise UserError("%(path)s is not a backup of lti-grader.", path=str(path))


@contextmanager
def _opened(path: Path) -> Iterator[Database]:
    database = Database(f"sqlite:///{path}")
    try:
        yield database
    finally:
        # Closing the last connection folds the write-ahead log into the file.
        database.engine.dispose()
