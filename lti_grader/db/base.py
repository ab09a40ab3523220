"""The declarative base, and column types that behave alike on SQLite and PostgreSQL."""

from datetime import UTC, datetime
from typing import Any, ClassVar

from pydantic import BaseModel
from sqlalchemy import JSON, DateTime, Dialect, Double, ForeignKey, MetaData, Text, TypeDecorator
from sqlalchemy.orm import DeclarativeBase, Mapped, MappedColumn, mapped_column

from lti_grader.messages import Message

Json = dict[str, Any]


def now() -> datetime:
    return datetime.now(UTC)


class UtcDateTime(TypeDecorator[datetime]):
    """An aware datetime. It is stored as UTC, because SQLite drops time zones."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        if value is None:
            return None
        if value.tzinfo is None:
            raise ValueError("a stored datetime needs a time zone")
        return value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class CleanText(TypeDecorator[str]):
    """Text without NUL, which PostgreSQL rejects, or lone surrogates, which UTF-8 cannot hold."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and value.replace("\0", "").encode(errors="replace").decode()


class MessageJson(TypeDecorator[Message]):
    impl = JSON(none_as_null=True)
    cache_ok = True

    def process_result_value(self, value: Any, dialect: Dialect) -> Message | None:
        return Message(*value) if value else None


class RecordJson(TypeDecorator[BaseModel]):
    """A pydantic model as JSON. Only assignment is noticed, so keep the model frozen."""

    impl = JSON(none_as_null=True)
    cache_ok = True

    def __init__(self, model: type[BaseModel]) -> None:
        super().__init__()
        self.model = model

    def process_bind_param(self, value: BaseModel | None, dialect: Dialect) -> Json | None:
        return None if value is None else value.model_dump(mode="json")

    def process_result_value(self, value: Any, dialect: Dialect) -> BaseModel | None:
        return None if value is None else self.model.model_validate(value)


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "pk": "pk_%(table_name)s",
        }
    )
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        datetime: UtcDateTime,
        float: Double,
        str: CleanText,
        Message: MessageJson,
        Json: JSON(none_as_null=True),
        list[str]: JSON(none_as_null=True),
    }


class Numbered(Base):
    """The base of tables whose rows have a serial id."""

    __abstract__ = True

    id: Mapped[int] = mapped_column(primary_key=True, sort_order=-1)


def owned_by(table: str, **options: Any) -> MappedColumn[Any]:
    """A foreign key whose row goes when its parent does."""
    options.setdefault("index", not options.get("primary_key"))
    return mapped_column(ForeignKey(f"{table}.id", ondelete="CASCADE", deferrable=True), **options)


def refers_to(table: str) -> MappedColumn[Any]:
    """A foreign key that is cleared when its parent goes."""
    return mapped_column(ForeignKey(f"{table}.id", ondelete="SET NULL", deferrable=True), index=True)
