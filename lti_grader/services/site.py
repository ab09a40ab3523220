"""An opened installation: its settings, its database and its secret."""

import base64
import hmac
import secrets
from dataclasses import dataclass, replace
from functools import cached_property

from cryptography.fernet import Fernet
from filelock import FileLock

from lti_grader.config import Settings, load_settings
from lti_grader.db.database import Database, upsert
from lti_grader.db.migrate import migrate
from lti_grader.db.tables.operations import Installation
from lti_grader.errors import UserError

SECRET_FILE = "secret"
SECRET_PROOF = "secret_proof"


@dataclass(frozen=True)
class Site:
    settings: Settings
    database: Database
    secret: str

    def for_course(self, course_id: int) -> "Site":
        """The installation as one course's request or job sees it: each write locks that course."""
        return replace(self, database=self.database.for_course(course_id))

    def key_for(self, purpose: str) -> bytes:
        """A key of its own for each use of the secret."""
        return hmac.digest(self.secret.encode(), purpose.encode(), "sha256")

    @property
    def secret_proof(self) -> str:
        """Stored in the database, to tell whether a node has the secret that it was set up with."""
        return self.key_for("proof").hex()

    @cached_property
    def vault(self) -> Fernet:
        """Encrypts what must not be readable from the database alone: private keys and API tokens."""
        return Fernet(base64.urlsafe_b64encode(self.key_for("vault")))

    def __repr__(self) -> str:
        return f"Site({self.settings.url!r})"


def open_site(settings: Settings | None = None) -> Site:
    """Open the installation, and create or migrate it as needed."""
    site = open_unchecked(settings or load_settings())
    _check_secret(site)
    return site


def open_existing(settings: Settings | None = None) -> Site:
    """Open the installation, and refuse to create one: a command run from the wrong folder would mislead."""
    settings = settings or load_settings()
    if not settings.database_url and not settings.data.is_dir():
        raise UserError(
            "There is no installation in %(folder)s. Set LTI_GRADER_DATA, or run lti-grader serve.",
            folder=str(settings.data),
        )
    return open_site(settings)


def open_unchecked(settings: Settings) -> Site:
    """Open it whatever its secret, which only restoring and replacing a lost secret may do."""
    settings.data.mkdir(mode=0o700, parents=True, exist_ok=True)
    database = Database(settings.database)
    migrate(database)
    return Site(settings, database, _secret(settings))


def _secret(settings: Settings) -> str:
    if settings.secret:
        return settings.secret.get_secret_value()
    path = settings.data / SECRET_FILE
    with FileLock(path.with_suffix(".lock")):
        path.touch(mode=0o600)
        if not path.stat().st_size:
            path.write_text(secrets.token_urlsafe(48))
        return path.read_text().strip()


def _check_secret(site: Site) -> None:
    """A node with another secret could read neither sessions nor keys, so it must not start."""
    proof = site.secret_proof
    with site.database.read() as db:
        stored = db.get(Installation, SECRET_PROOF)
    if stored is None:
        with site.database.write() as db:
            db.execute(
                upsert(db, Installation).values(name=SECRET_PROOF, value=proof).on_conflict_do_nothing()
            )
            stored = db.get_one(Installation, SECRET_PROOF)
    if stored.value != proof:
        raise UserError(
            "This database was set up with another secret. Set LTI_GRADER_SECRET to it: "
            "it is in the file named secret in the first node's data folder. "
            "If it is lost, run lti-grader replace-secret."
        )
