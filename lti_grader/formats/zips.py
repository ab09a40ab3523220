"""Zip files, read in memory and within limits. Their paths are only ever labels."""

import io
import lzma
import struct
import zipfile
import zlib
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from lti_grader.errors import UserError
from lti_grader.formats import limits
from lti_grader.formats.text import clean_path, decode

DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    struct.error,
    EOFError,
    OSError,
    ValueError,
    OverflowError,
    NotImplementedError,
)
ENCRYPTED_FLAG = 0x1
UTF8_FLAG = 0x800
CENTRAL_ENTRY = b"PK\x01\x02"


class ZipEntry(NamedTuple):
    """A file that has not been read yet."""

    path: str
    size: int
    read: Callable[[], bytes]
    modified: tuple[int, int, int, int, int, int] | None = None
    """As a zip records it: local time, with no zone."""

    @classmethod
    def of(cls, path: str, data: bytes) -> "ZipEntry":
        return cls(clean_path(path), len(data), lambda: data)

    def at(self, path: str) -> "ZipEntry":
        return ZipEntry(path, self.size, self.read, self.modified)


def is_zip(data: bytes) -> bool:
    return data.startswith((b"PK\x03\x04", b"PK\x05\x06"))


def zip_entries(data: bytes) -> list[ZipEntry]:
    # Counting signatures is far quicker than parsing a directory of millions.
    if data.count(CENTRAL_ENTRY) > limits.ARCHIVE_ENTRIES:
        raise UserError("This zip holds more than %(limit)s files.", limit=limits.ARCHIVE_ENTRIES)
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
    except DAMAGE as error:
        raise UserError("This zip is damaged or incomplete. Make or download it again.") from error
    return [
        ZipEntry(clean_path(_name(info)), info.file_size, partial(_read, archive, info), info.date_time)
        for info in archive.infolist()
        if not info.filename.endswith(("/", "\\"))
    ]


def _name(info: zipfile.ZipInfo) -> str:
    if info.flag_bits & UTF8_FLAG or info.filename.isascii():
        return info.filename
    # Without the flag, macOS writes UTF-8 and Windows its DOS code page.
    return decode(info.filename.encode("cp437", errors="replace"), "cp850") or info.filename


def _read(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> bytes:
    if info.flag_bits & ENCRYPTED_FLAG:
        raise UserError("This file is protected by a password. Zip it again without one.")
    # Only with these two methods does zipfile stop unpacking at the size asked for.
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise UserError("This file is packed in an unusual way. Zip it again with the standard settings.")
    try:
        with archive.open(info) as file:
            return file.read(info.file_size + 1)
    except DAMAGE as error:
        raise UserError("This zip is damaged or incomplete. Make or download it again.") from error
