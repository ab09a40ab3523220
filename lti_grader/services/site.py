"""An opened installation: its settings, its database and its secret."""

import base64
import hmac
import secrets
from dataclasses import dataclass
from functools import cached_property

from cryptography.fernet import Fernet
from filelock import FileLock

from lti_grader.config import Settings, load_settings
from lti_grader.db.database import Database, upsert
from lti_grader.db.migrate import migrate
from lti_grader.db.tables.operations import Installation
from lti_grader.errors import UserError

SECRET_FILE = "secret"


@dataclass(frozen=True)
class Site:
    settings: Settings
    database: Database
    secret: str

    def key_for(self, purpose: str) -> bytes:
        """A key of its own for each use of the secret."""
        return hmac.digest(self.secret.encode(), purpose.encode(), "sha256")

    @cached_property
    def vault(self) -> Fernet:
        """Encrypts what must not be readable from the database alone: private keys and API tokens."""
        return Fernet(base64.urlsafe_b64encode(self.key_for("vault")))

    def __repr__(self) -> str:
        return f"Site({self.settings.url!r})"


def open_site(settings: Settings | None = None) -> Site:
    """Open the installation, and create or migrate it as needed."""
    settings = settings or load_settings()
    settings.data.mkdir(mode=0o700, parents=True, exist_ok=True)
    database = Database(settings.database)
    migrate(database)
    site = Site(settings, database, _secret(settings))
    _check_secret(site)
    return site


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
    proof = site.key_for("proof").hex()
    with site.database.read() as db:
        stored = db.get(Installation, "secret_proof")
    if stored is None:
        with site.database.write() as db:
            db.execute(
                upsert(db, Installation).values(name="secret_proof", value=proof).on_conflict_do_nothing()
            )
            stored = db.get_one(Installation, "secret_proof")
    if stored.value != proof:
        raise UserError(
            "This database was set up with another secret. Set LTI_GRADER_SECRET to it: "
            "it is in the file named secret in the first node's data folder."
        )
