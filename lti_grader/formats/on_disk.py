"""The programs in a file or a folder that a command names."""

# pathlib takes longer over a small file than reading it does.
# ruff: noqa: PTH116, PTH118, PTH119, PTH123

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from lti_grader.formats.hand_ins import read_entries, without_tool_files
from lti_grader.formats.zips import ZipEntry
from lti_grader.languages import PYTHON, is_source_name
from lti_grader.messages import Message


def programs_in(path: Path, legacy_encoding: str) -> Iterator[tuple[str, str | Message]]:
    """Each program's name, and its text or why it cannot be read. A folder's are sorted by name."""
    if not path.is_dir():
        # A script or a pipe that is named outright needs no suffix.
        yield from _read(str(path), "" if path.suffix else PYTHON.suffixes[0], legacy_encoding)
        return
    entries = [ZipEntry(name, 0, bytes) for name in _files_under(str(path))]
    folder = "" if path == Path() else os.path.join(path, "")
    for name in sorted(entry.path for entry in without_tool_files(entries)):
        if is_source_name(name) or name.lower().endswith(".zip"):
            yield from _read(folder + name, "", legacy_encoding)


def hand_ins_in(folder: Path) -> dict[str, Path]:
    """A folder's own programs, zips and folders, by name and in that order."""
    entries = without_tool_files([ZipEntry(name, 0, bytes) for name in sorted(os.listdir(folder))])  # noqa: PTH208
    return {
        name.encode(errors="surrogateescape").decode(errors="replace"): folder / name
        for name in (entry.path for entry in entries)
        if is_source_name(name) or name.lower().endswith(".zip") or (folder / name).is_dir()
    }


def _files_under(root: str) -> Iterator[str]:
    pending = [""]
    while pending:
        folder = pending.pop()
        with os.scandir(os.path.join(root, folder)) as found:
            for one in found:
                if one.is_file():
                    yield folder + one.name
                elif one.is_dir(follow_symlinks=False) and os.access(one, os.R_OK):
                    pending.append(f"{folder}{one.name}/")


def _read(path: str, suffix: str, legacy_encoding: str) -> Iterator[tuple[str, str | Message]]:
    shown = path.encode(errors="surrogateescape").decode(errors="replace")
    name = os.path.basename(shown) + suffix
    try:
        entry = ZipEntry(name, os.stat(path).st_size, partial(_content, path))
        hand_in = read_entries([entry], legacy_encoding, as_one_program=False)
    except OSError as error:
        yield shown, Message("%(reason)s", {"reason": str(error.strerror)})
        return
    found: list[tuple[str, str | Message]] = [(file.name, file.text) for file in hand_in.files]
    for inner, text in [*found, *hand_in.skipped]:
        yield (shown if inner == name else f"{shown}/{inner}"), text


def _content(path: str) -> bytes:
    with open(path, "rb", buffering=0) as file:
        return file.read()
