"""A folder, zip or tar archive as a tree of files in memory. Its paths are only ever labels."""

import io
import tarfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path

from lti_grader.errors import UserError
from lti_grader.formats import limits
from lti_grader.formats.hand_ins import without_tool_files
from lti_grader.formats.text import clean_path, decode, normalise
from lti_grader.formats.zips import ZipEntry, is_zip, zip_entries

Tree = Mapping[str, bytes]
_GZIP = b"\x1f\x8b"


def tree_of_path(path: Path) -> Tree:
    if path.is_file():
        _check_size(path.stat().st_size, limits.ARCHIVE_BYTES)
        return tree_of_upload(path.name, path.read_bytes())
    files = sorted(file for file in path.rglob("*") if file.is_file())
    return _read(
        ZipEntry(clean_path(file.relative_to(path).as_posix()), file.stat().st_size, file.read_bytes)
        for file in files
    )


def tree_of_upload(name: str, data: bytes) -> Tree:
    """What an archive holds, or else the one file. Of a Moodle backup, only its activities' settings."""
    if is_zip(data):
        entries = zip_entries(data)
        is_backup = any(entry.path == "moodle_backup.xml" for entry in entries)
        return _read(entry for entry in entries if not (is_backup and _is_bulk(entry.path)))
    if data.startswith(_GZIP):
        return _read(_tar_entries(data))
    return _read([ZipEntry.of(name, data)])


def under(tree: Tree, folder: str) -> Tree:
    """The files inside a folder, by their paths from it."""
    start = f"{folder}/" if folder else ""
    return {path.removeprefix(start): data for path, data in tree.items() if path.startswith(start)}


def folders_with(tree: Tree, name: str) -> list[str]:
    return [path.rpartition("/")[0] for path in tree if path.rpartition("/")[2].lower() == name]


def text_of(tree: Tree, path: str) -> str:
    """A file's text, which is empty if the file is not there."""
    text = decode(tree.get(path, b""))
    if text is None:
        raise UserError("%(name)s is not a text file.", name=path)
    return normalise(text)


def write_tree(tree: Tree, folder: Path) -> None:
    for path, data in tree.items():
        file = folder / clean_path(path)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(data)


def _read(entries: Iterable[ZipEntry]) -> Tree:
    own = without_tool_files(list(entries))
    _check_size(sum(entry.size for entry in own), limits.EXERCISES_BYTES)
    if len(own) > limits.EXERCISES_FILES:
        raise UserError("This holds more than %(limit)s files.", limit=limits.EXERCISES_FILES)
    return {entry.path: entry.read() for entry in own}


def _is_bulk(path: str) -> bool:
    """A backup keeps every document and video of the course here."""
    return path.startswith("files/")


def _tar_entries(data: bytes) -> Iterator[ZipEntry]:
    passed = kept = 0
    try:
        with tarfile.open(fileobj=io.BytesIO(data), mode="r|gz") as archive:
            for member in archive:
                passed += member.size + 10_000
                _check_size(passed, limits.ARCHIVE_UNPACKED_BYTES)
                path = clean_path(member.name)
                if member.isfile() and not _is_bulk(path) and (file := archive.extractfile(member)):
                    _check_size(kept := kept + member.size, limits.EXERCISES_BYTES)
                    read: Callable[[], bytes] = partial(bytes, file.read())
                    yield ZipEntry(path, member.size, read)
    except (tarfile.TarError, zlib.error, EOFError, OSError) as error:
        raise UserError("This archive is damaged or incomplete. Make or download it again.") from error


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise UserError("This unpacks to more than %(limit)s MB.", limit=limit // limits.MB)
