"""Settings of an installation, read from ``LTI_GRADER_*`` environment variables."""

import codecs
import ipaddress
import os
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from lti_grader.errors import UserError

_PACKAGE = Path(__file__).parent
# A wheel carries the templates inside the package; a checkout keeps them beside it.
TEMPLATES = _PACKAGE / "templates" if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent / "templates"


def is_loopback(host: str | None) -> bool:
    try:
        return ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return host == "localhost"


DEFAULT_SANDBOX_PACKAGES = ("numpy", "matplotlib")


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="LTI_GRADER_", env_ignore_empty=True)

    url: str = "http://localhost:8000"
    data: Path = Path("lti-grader-data")
    database_url: SecretStr | None = None
    queue_url: SecretStr | None = None
    secret: SecretStr | None = None
    metrics_token: SecretStr | None = None
    proxies: int = Field(default=1, ge=0)
    log_level: Literal["DEBUG", "INFO", "WARNING", "ERROR"] = "INFO"
    legacy_encoding: str = "cp1252"
    allow_lms_api: bool = False
    lms_file_hosts: str = ""
    sandbox_python: Path | None = None
    sandbox_packages: str = ",".join(DEFAULT_SANDBOX_PACKAGES)
    session_hours: float = Field(default=12, gt=0)
    lease_seconds: float = Field(default=30, gt=0)

    @field_validator("url")
    @classmethod
    def _is_an_origin(cls, url: str) -> str:
        parts = urlsplit(url.strip().rstrip("/"))
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.path or parts.query:
            raise ValueError("must be an address with no path, such as https://grader.example.edu")
        if parts.port == 0:  # Reading it also refuses a port that is no number.
            raise ValueError("must not have port 0")
        return parts.geturl()

    @field_validator("data")
    @classmethod
    def _is_absolute(cls, folder: Path) -> Path:
        return folder.expanduser().absolute()

    @field_validator("legacy_encoding")
    @classmethod
    def _is_a_codec(cls, name: str) -> str:
        try:
            return codecs.lookup(name).name
        except LookupError:
            raise ValueError("must name a code page, such as cp1252") from None

    @property
    def database(self) -> str:
        if self.database_url:
            return self.database_url.get_secret_value()
        return f"sqlite:///{self.data / 'lti-grader.sqlite'}"

    @property
    def sandbox_package_names(self) -> list[str]:
        return self.sandbox_packages.replace(",", " ").split()

    def environment(self) -> dict[str, str]:
        """These settings as variables, for a child process."""
        return {
            f"LTI_GRADER_{name.upper()}": value.get_secret_value()
            if isinstance(value, SecretStr)
            else str(value)
            for name, value in self
            if value is not None
        }


def unknown_variables() -> list[str]:
    """Variables that look like settings and name none, as a misspelt one does."""
    prefix = Settings.model_config["env_prefix"]
    known = {prefix + name.upper() for name in Settings.model_fields}
    return sorted(
        name for name in map(str.upper, os.environ) if name.startswith(prefix) and name not in known
    )


def load_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        first = error.errors()[0]
        raise UserError(
            "LTI_GRADER_%(name)s: %(cause)s",
            name=str(first["loc"][0]).upper(),
            cause=first["msg"].removeprefix("Value error, "),
        ) from error
