"""Links that open a message to many people in the reader's own mail program (RFC 6068)."""

from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import quote

# Windows passes about 2,000 characters of a link on to the mail program, and drops the rest.
LONGEST_LINK = 1900
_ROOM_FOR_ADDRESSES = 400


class MailLink(NamedTuple):
    url: str
    addresses: list[str]


def fits(subject: str, body: str) -> bool:
    """Whether a link can carry the text and still have room for its recipients."""
    return len(_start(subject, body)) + _ROOM_FOR_ADDRESSES <= LONGEST_LINK


def links(addresses: Sequence[str], subject: str, body: str) -> list[MailLink]:
    """As few links as hold everyone in Bcc. They leave out a body that does not fit."""
    start, found = _start(subject, body if fits(subject, body) else ""), list[MailLink]()
    for address in addresses:
        encoded = quote(address, safe="@")
        if found and len(longer := f"{found[-1].url},{encoded}") <= LONGEST_LINK:
            found[-1] = MailLink(longer, [*found[-1].addresses, address])
        else:
            found.append(MailLink(start + encoded, [address]))
    return found


def _start(subject: str, body: str) -> str:
    subject, body = " ".join(subject.split()), "\r\n".join(body.splitlines())
    return f"mailto:?subject={quote(subject, safe='')}&body={quote(body, safe='')}&bcc="
