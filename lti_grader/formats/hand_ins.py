"""What a student hands in, reduced to the source files inside it and what goes with them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from lti_grader.errors import UserError
from lti_grader.formats import limits
from lti_grader.formats.notebooks import notebook_source
from lti_grader.formats.text import DEFAULT_LEGACY_ENCODING, declared_encoding, decode, normalise
from lti_grader.formats.zips import ZipEntry, is_zip, zip_entries
from lti_grader.languages import (
    Language,
    all_languages,
    clean_name,
    is_source_name,
    language_of_files,
)
from lti_grader.messages import Message, msg

TOOL_FOLDERS = {"__macosx", "__pycache__", "site-packages", "dist-packages", "node_modules", "venv"}
TOOL_FILES = {"thumbs.db", "desktop.ini"}
PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".bmp", ".webp", ".heic", ".tif", ".tiff")
DOCUMENTS = (".pdf", ".doc", ".docx", ".odt", ".rtf", ".pages", ".pptx", ".html", ".htm")
OTHER_ARCHIVES = (".rar", ".7z", ".tar", ".gz", ".tgz", ".bz2", ".xz")
# These would run as code that nobody can read or measure.
COMPILED = (".pyc", ".pyo", ".pyd", ".so", ".dll", ".exe", ".o", ".class", ".jar")
_TOKEN = re.compile(r"\w+|\S|\n")


class SourceFile(NamedTuple):
    name: str
    """Its path inside the hand-in, as the student spelled it."""
    data: bytes
    """The original bytes."""
    text: str
    """The program, with LF line ends. For a notebook, its code cells without magics."""

    @property
    def clean_name(self) -> str:
        """The name to run it under: ``Main.PY``, ``Main.py.txt`` and ``Main.ipynb`` give ``Main.py``."""
        return clean_name(self.name)


class AttachedFile(NamedTuple):
    """A data file, report or picture that comes with a program."""

    name: str
    data: bytes


class Skipped(NamedTuple):
    name: str
    reason: Message


@dataclass
class HandIn:
    files: list[SourceFile] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    attachments: list[AttachedFile] = field(default_factory=list)


def read_hand_in(name: str, data: bytes, legacy_encoding: str = DEFAULT_LEGACY_ENCODING) -> HandIn:
    """Read one uploaded file. It never raises: with no source file, ``skipped`` says why."""
    return read_project([ZipEntry.of(name, data)], legacy_encoding)


def read_project(
    entries: Iterable[ZipEntry],
    legacy_encoding: str = DEFAULT_LEGACY_ENCODING,
    language: Language | None = None,
    *,
    with_reports: bool = True,
) -> HandIn:
    """Read the code as `read_entries` does and, if there is any, keep the other files too.

    With a `language`, only its files are code. Reports are documents, pictures and archives: the bulk of a
    class's work, which an import leaves unread.
    """
    reader = _Reader(legacy_encoding, language=language)
    for entry in entries:
        reader.add_whole(entry)
    if reader.hand_in.files:
        reader.attach_the_rest(with_reports)
    return reader.hand_in


def require_whole_program(hand_in: HandIn, language: Language | None) -> None:
    """Refuse a hand-in with no program, or with an unreadable part: half would be marked as the whole."""
    for name, reason in hand_in.skipped:
        if not hand_in.files or is_source_name(name, language) or name.lower().endswith(".zip"):
            raise UserError("Nothing was stored. %(name)s: %(reason)s", name=name, reason=reason)
    if not any(file.text.strip() for file in hand_in.files):
        raise UserError("Nothing was stored, because the file is empty. Save your work and choose it again.")


def read_entries(
    entries: Iterable[ZipEntry],
    legacy_encoding: str = DEFAULT_LEGACY_ENCODING,
    *,
    as_one_program: bool = True,
) -> HandIn:
    """Read the code among several files that were handed in together. The names of the result are unique."""
    reader = _Reader(legacy_encoding, as_one_program)
    for entry in entries:
        reader.add_whole(entry)
    return reader.hand_in


def source_text(name: str, data: bytes, legacy_encoding: str = DEFAULT_LEGACY_ENCODING) -> str:
    """The program in one source file or notebook. Raises UserError if it holds none."""
    if data.startswith((b"%PDF-", b"{\\rtf")):
        raise _not_source(".pdf")
    if data.startswith((b"\x89PNG", b"\xff\xd8\xff")):
        raise _not_source(".png")
    text = decode(data, declared_encoding(data) or legacy_encoding)
    if text is None:
        raise UserError("This file is not text. Save your program as UTF-8 and hand it in again.")
    # A notebook that was renamed to .py is still a notebook.
    looks_like_notebook = text.startswith("{") and '"nbformat"' in text and '"cell_type"' in text
    if looks_like_notebook or (_is_notebook(name) and text.lstrip().startswith("{")):
        text = notebook_source(text)
        _check_size(len(text), limits.SOURCE_BYTES)
    else:
        _check_size(len(data), limits.SOURCE_BYTES)
    return normalise(text)


def without_tool_files(entries: list[ZipEntry]) -> list[ZipEntry]:
    """Leave out what editors, systems and virtual environments put beside a student's own files."""
    environments = {
        entry.path.removesuffix(marker)
        for entry in entries
        for marker in ("pyvenv.cfg", "conda-meta/history")
        if entry.path.endswith(f"/{marker}")
    }
    # An environment made in the project's own folder has the student's files beside its folders.
    libraries = {f"{root}{folder}" for root in environments for folder in ("bin", "scripts", "lib", "share")}
    libraries = {path.lower() for path in libraries}

    folders = TOOL_FOLDERS.union(*(language.generated_folders for language in all_languages().values()))

    def is_own(path: str) -> bool:
        parts = path.lower().split("/", 64)
        if parts[-1] in TOOL_FILES or parts[-1] == "pyvenv.cfg":
            return False
        if any(part.startswith(".") or part in folders for part in parts):
            return False
        return not libraries or not any("/".join(parts[:end]) in libraries for end in range(2, len(parts)))

    return [entry for entry in entries if is_own(entry.path)]


class _TooMuch(UserError):
    """A limit on the whole hand-in, so the rest of a zip is not worth reading."""


class _Reader:
    def __init__(
        self, legacy_encoding: str, as_one_program: bool = True, language: Language | None = None
    ) -> None:
        self.language = language
        self.as_one_program, self.tokens = as_one_program, 0
        self.others: dict[int, ZipEntry] = {}
        """The entries that are not code, by their place among the skipped."""
        self.hand_in = HandIn()
        self.legacy_encoding = legacy_encoding
        self.bytes_left = limits.HAND_IN_BYTES
        self.entries_left = limits.ARCHIVE_ENTRIES
        self.names: set[str] = set()

    def add_whole(self, entry: ZipEntry) -> None:
        files, skipped = self.hand_in.files, self.hand_in.skipped
        files_before, skipped_before = len(files), len(skipped)
        try:
            self._add(entry, depth=0)
        except _TooMuch as error:
            # Half a project would be marked as if it were all of it.
            del files[files_before:], skipped[skipped_before:]
            self.others = {at: other for at, other in self.others.items() if at < skipped_before}
            skipped.append(Skipped(entry.path, error.message))

    def _add(self, entry: ZipEntry, depth: int) -> None:
        try:
            if entry.path.lower().endswith(".zip"):
                self._add_zip(entry, depth)
            elif is_source_name(entry.path, self.language):
                self._add_source(entry)
            else:
                self.others[len(self.hand_in.skipped)] = entry
                raise _not_source(entry.path, self.language)
        except _TooMuch:
            raise
        except UserError as error:
            self.hand_in.skipped.append(Skipped(entry.path, error.message))

    def _add_source(self, entry: ZipEntry) -> None:
        if len(self.hand_in.files) >= limits.HAND_IN_FILES:
            raise _TooMuch(
                "This holds more than %(limit)s source files. Hand in only your own.",
                limit=limits.HAND_IN_FILES,
            )
        _check_size(entry.size, limits.NOTEBOOK_BYTES if _is_notebook(entry.path) else limits.SOURCE_BYTES)
        data = self._read(entry)
        text = source_text(entry.path, data, self.legacy_encoding)
        self._count_tokens(text)
        self.hand_in.files.append(SourceFile(self._unique(entry.path), data, text))

    def _count_tokens(self, text: str) -> None:
        """A parser's time and memory follow the number of tokens, which few bytes can make huge."""
        if not self.as_one_program and len(text) <= limits.CODE_TOKENS:
            return
        tokens = sum(1 for _ in islice(_TOKEN.finditer(text), limits.CODE_TOKENS + 1))
        if self.tokens + tokens > limits.CODE_TOKENS:
            raise (_TooMuch if self.as_one_program else UserError)(
                "This holds more code than can be marked: over %(limit)s words, symbols and lines. "
                "Move pasted data to a file of its own, such as data.txt, and hand that in too.",
                limit=limits.CODE_TOKENS,
            )
        self.tokens += tokens * self.as_one_program

    def attach_the_rest(self, with_reports: bool) -> None:
        """Attach the files that are not code.

        The smallest go first, so that a video does not crowd out the data that the program reads.
        """
        attachments, skipped = self.hand_in.attachments, dict(enumerate(self.hand_in.skipped))
        room = limits.ATTACHED_BYTES
        language = language_of_files(file.name for file in self.hand_in.files)
        for at, entry in sorted(self.others.items(), key=lambda pair: pair[1].size):
            if language and language.is_build_output(entry.path):
                del skipped[at]
                continue
            if not with_reports and entry.path.lower().endswith(PICTURES + DOCUMENTS + OTHER_ARCHIVES):
                continue
            try:
                if entry.path.lower().endswith(COMPILED):
                    raise UserError("A compiled file is not kept. Hand in its source code.")
                if entry.size > room or len(attachments) >= limits.HAND_IN_FILES:
                    raise UserError(
                        "Beside the code, only %(files)s files and %(size)s MB are kept.",
                        files=limits.HAND_IN_FILES,
                        size=limits.ATTACHED_BYTES // limits.MB,
                    )
                room -= entry.size
                attachments.append(AttachedFile(self._unique(entry.path), entry.read()))
                del skipped[at]
            except UserError as error:
                skipped[at] = Skipped(entry.path, error.message)
        self.hand_in.skipped = list(skipped.values())

    def _add_zip(self, entry: ZipEntry, depth: int) -> None:
        if depth >= limits.ZIP_NESTING:
            raise UserError("Zips inside zips are opened only %(limit)s deep.", limit=limits.ZIP_NESTING)
        data = self._read(entry)
        if not is_zip(data):
            raise _not_source(".rar")
        entries = zip_entries(data)
        self.entries_left -= len(entries)
        if self.entries_left < 0:
            raise _TooMuch("This zip holds more than %(limit)s files.", limit=limits.ARCHIVE_ENTRIES)
        files_before = len(self.hand_in.files)
        folder = f"{entry.path[:-4]}/" if depth else ""
        for inner in without_tool_files(entries):
            self._add(inner.at(folder + inner.path), depth + 1)
        if len(self.hand_in.files) == files_before:
            reason = msg(
                "This zip holds no source file. Hand in your %(suffixes)s files.",
                suffixes=_suffixes(self.language),
            )
            self.hand_in.skipped.append(Skipped(entry.path, reason))

    def _read(self, entry: ZipEntry) -> bytes:
        if entry.size > self.bytes_left:
            raise _TooMuch("This unpacks to more than %(limit)s MB.", limit=limits.HAND_IN_BYTES // limits.MB)
        self.bytes_left -= entry.size
        return entry.read()

    def _unique(self, path: str) -> str:
        name, copy = path, 1
        while name in self.names:
            copy += 1
            name = f"copy {copy}/{path}"
        self.names.add(name)
        return name


def _is_notebook(name: str) -> bool:
    return ".ipynb" in name[-24:].lower()


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise UserError(
            "This file is larger than %(limit)s MB. Remove pasted data or outputs, and hand it in again.",
            limit=limit // limits.MB,
        )


def _suffixes(language: Language | None) -> str:
    return ", ".join(one.suffixes[0] for one in ([language] if language else all_languages().values()))


def _not_source(name: str, language: Language | None = None) -> UserError:
    name = name.lower()
    if name.endswith(PICTURES):
        return UserError("A picture of a program cannot be run. Hand in the source file itself.")
    if name.endswith(DOCUMENTS):
        return UserError("A PDF or a document cannot be run. Hand in the source file itself.")
    if name.endswith(OTHER_ARCHIVES):
        return UserError("Only zip archives can be opened. Hand in a .zip, or the source files themselves.")
    if language:
        return UserError(
            "This is not a %(language)s file. Hand in your %(suffixes)s files, or a .zip of them.",
            language=language.name,
            suffixes=_suffixes(language),
        )
    return UserError(
        "This is not a source file. Hand in your %(suffixes)s files, or a .zip of them.",
        suffixes=_suffixes(None),
    )
