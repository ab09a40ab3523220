"""Typed reading of what platforms send, so that odd JSON stops here."""

import re
from datetime import UTC, datetime
from functools import cache
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, TypeAdapter, ValidationError

from lti_grader.lti.failures import Unavailable
from lti_grader.messages import msg

Shape = TypeVar("Shape")

#: A substitution variable that a platform has no value for arrives as its name, like ``$Person.sourcedId``.
UNEXPANDED = re.compile(r"\$\{?[A-Za-z]\w*(\.\w+)+(<[^<>]*>)?\}?")


def _text(value: object) -> str:
    """Optional text that any database can hold. Platforms send null, and numbers, for strings."""
    if not isinstance(value, str | int | float):
        return ""
    return str(value).replace("\0", "").encode(errors="replace").decode().strip()


def _name(value: object) -> str:
    text = _text(value)[:255]
    return "" if UNEXPANDED.fullmatch(text) else text


def moment(value: object) -> datetime | None:
    try:
        parsed = datetime.fromisoformat(str(value))
        return parsed.astimezone(UTC) if parsed.tzinfo else parsed.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None


Text = Annotated[str, BeforeValidator(_text)]
Name = Annotated[str, BeforeValidator(_name)]
#: LTI bounds every identifier at 255 characters.
Id = Annotated[str, Field(min_length=1, max_length=255, pattern=r"^[^\x00]+$")]
Moment = Annotated[datetime | None, BeforeValidator(moment)]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=True)


@cache
def _adapter(shape: Any) -> TypeAdapter[Any]:
    return TypeAdapter(shape)


def parse(shape: type[Shape], reply: object) -> Shape:
    """Read a service's reply."""
    try:
        return _adapter(shape).validate_python(reply)  # type: ignore[arg-type]
    except ValidationError as error:
        raise Unavailable(msg("The platform sent a reply that is not valid LTI.")) from error
