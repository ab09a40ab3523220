"""Bytes to text, the same way for every file."""

import codecs
import re
import unicodedata
from contextlib import suppress

DEFAULT_LEGACY_ENCODING = "cp1252"
_CODING_LINE = re.compile(rb"(?:[ \t]*(?:#.*)?\r?\n)?[ \t]*#.*?coding[:=][ \t]*([-\w.]+)")


def decode(data: bytes, legacy_encoding: str = DEFAULT_LEGACY_ENCODING) -> str | None:
    """Read UTF-8, UTF-16 with a byte-order mark, or the legacy code page. None if it is not text."""
    # Nearly every file is UTF-8, and the library takes longer over one than measuring it does.
    if b"\0" not in data:
        with suppress(UnicodeDecodeError):
            return data.decode().removeprefix("\ufeff")
    from charset_normalizer import from_bytes

    # Code and tables look like noise to the library's checks for prose, so those are turned down to
    # nothing. UTF-8 wins over a declared encoding: editors keep the line when they save in another.
    match = from_bytes(
        data,
        cp_isolation=["utf_8", "utf_16", legacy_encoding],
        threshold=100.0,
        steps=1,
        chunk_size=1,
        preemptive_behaviour=False,
    ).best()
    if match is None or "\0" in (text := str(match)):
        return None
    return text


def declared_encoding(source: bytes) -> str | None:
    """The code page that a program's first lines name, if its bytes fit that."""
    if not (line := _CODING_LINE.match(source[:500])):
        return None
    try:
        name = codecs.lookup(line[1].decode()).name
        if not name.startswith(("cp", "iso8859", "mac", "koi8", "gb", "big5", "euc", "shift")):
            return None
        source.decode(name)
    except (LookupError, ValueError):
        return None
    # Windows calls its own code page Latin-1, and the two differ only where Latin-1 has no letters.
    return "cp1252" if name == "iso8859-1" else name


def normalise(text: str) -> str:
    """Use LF line ends, drop DOS's end-of-file mark, and replace what UTF-8 or a database cannot hold."""
    if not text.isascii():
        text = text.encode(errors="replace").decode().removeprefix("\ufeff")
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "\ufffd").removesuffix("\x1a")


def clean_path(path: str) -> str:
    """A relative path with forward slashes and composed accents. It is a label, never a place on disk."""
    path = unicodedata.normalize("NFC", path)
    # macOS puts a narrow no-break space into its screenshots' names.
    printable = path if path.isprintable() else "".join(filter(str.isprintable, " ".join(path.split())))
    return "/".join(part for part in printable.replace("\\", "/").split("/") if part not in ("", ".", ".."))
