"""Registered platforms, our signing keys, and logins under way."""

from datetime import datetime

from sqlalchemy import UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from lti_grader.db.base import Base, Json, Numbered, now, owned_by
from lti_grader.messages import Message


class Platform(Numbered):
    """One client id at one issuer. Every hosted Canvas school has the same issuer."""

    __tablename__ = "platforms"
    __table_args__ = (UniqueConstraint("issuer", "client_id"),)

    name: Mapped[str] = mapped_column(default="")
    product: Mapped[str] = mapped_column(default="")
    issuer: Mapped[str]
    client_id: Mapped[str]
    auth_url: Mapped[str]
    token_url: Mapped[str]
    jwks_url: Mapped[str]
    token_audience: Mapped[str | None]
    origins: Mapped[list[str]] = mapped_column(default=list)
    """Further addresses of the platform, which may frame the tool and receive its tokens."""
    enabled: Mapped[bool] = mapped_column(default=True)
    any_deployment: Mapped[bool] = mapped_column(default=False)
    """Whether launches may bring new deployments, as when Canvas installs a client in another account."""
    created_at: Mapped[datetime] = mapped_column(default=now)
    last_launch_at: Mapped[datetime | None]
    last_problem: Mapped[Message | None]
    """Why the latest signed launch was refused, until one succeeds."""

    deployments: Mapped[list["Deployment"]] = relationship(cascade="all, delete-orphan", passive_deletes=True)


class Deployment(Base):
    __tablename__ = "deployments"

    platform_id: Mapped[int] = owned_by("platforms", primary_key=True)
    deployment_id: Mapped[str] = mapped_column(primary_key=True)


class Invitation(Base):
    """Permission to register one platform."""

    __tablename__ = "invitations"

    token_hash: Mapped[str] = mapped_column(primary_key=True)
    expires_at: Mapped[datetime]


class SigningKey(Base):
    __tablename__ = "signing_keys"

    kid: Mapped[str] = mapped_column(primary_key=True)
    public_jwk: Mapped[Json]
    encrypted_private_key: Mapped[bytes]
    signs_from: Mapped[datetime] = mapped_column(default=now)
    retires_at: Mapped[datetime | None]


class Login(Base):
    """An OIDC login that one launch, from the same browser, may consume."""

    __tablename__ = "logins"

    state: Mapped[str] = mapped_column(primary_key=True)
    nonce: Mapped[str]
    platform_id: Mapped[int] = owned_by("platforms")
    browser: Mapped[str]
    parameters: Mapped[Json]
    """The platform's request, for starting again in a window."""
    expires_at: Mapped[datetime] = mapped_column(index=True)
