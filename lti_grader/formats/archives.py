"""A class's submissions as an LMS or a teacher packs them, by assignment, student and attempt."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta, tzinfo
from enum import StrEnum

from lti_grader.errors import UserError
from lti_grader.formats import limits
from lti_grader.formats.canvas_names import original_names
from lti_grader.formats.downloads import Layout, OwnedFile, layout_of, read_download
from lti_grader.formats.hand_ins import Skipped, without_tool_files
from lti_grader.formats.headers import EMAIL
from lti_grader.formats.people import ListedPerson
from lti_grader.formats.stamps import stamp_time
from lti_grader.formats.zips import ZipEntry, is_zip, zip_entries
from lti_grader.languages import clean_name, is_source_name
from lti_grader.messages import Message, msg

# Moodle names its download "short name-assignment-module id", and Brightspace "assignment Download time".
DOWNLOAD_NAMES = {
    Layout.MOODLE: re.compile(r"[^-]+-(.+)-\d+"),
    Layout.BRIGHTSPACE: re.compile(r"(.+) Download .*\d{4}.*"),
}
# Times closer together than this are when the archive was made, which is all that older Moodles record.
PACKING_TIME = timedelta(minutes=10)
LONGEST_PATH = 1000


class Nesting(StrEnum):
    """What the folders of a teacher's own archive stand for, outermost first."""

    STUDENT = "student"
    STUDENT_ASSIGNMENT = "student/assignment"
    ASSIGNMENT_STUDENT = "assignment/student"


@dataclass
class PackedAttempt:
    """Files that were handed in together, not yet read."""

    stamp: str
    entries: list[ZipEntry] = field(default_factory=list)

    def submitted_at(self, zone: tzinfo) -> datetime | None:
        """The time in its name or, for a layout that has none, when its files were last changed."""
        try:
            if self.stamp:
                return stamp_time(self.stamp).replace(tzinfo=zone)
            latest = max(entry.modified for entry in self.entries if entry.modified)
            return datetime(*latest, tzinfo=zone) if latest[0] > 1980 else None
        except (UserError, ValueError):
            return None


@dataclass
class Bundle:
    """One student's or one group's work for one assignment."""

    person: ListedPerson
    number: str
    """Tells namesakes apart within this assignment."""
    attempts: list[PackedAttempt]
    """The earliest first."""

    @property
    def entries(self) -> list[ZipEntry]:
        return [entry for attempt in self.attempts for entry in attempt.entries]


@dataclass
class PackedAssignment:
    place: str
    """Its archive and folder, which stay the same when the teacher renames it."""
    title: str
    layout: Layout
    bundles: list[Bundle]

    @property
    def has_submission_times(self) -> bool:
        """Whether the files' times say when they were handed in.

        Canvas stamps files as it packs them, and a folder's times are those of the last copy.
        """
        attempts = [attempt for bundle in self.bundles for attempt in bundle.attempts]
        times = [time for attempt in attempts if (time := attempt.submitted_at(UTC))]
        if self.layout is Layout.MOODLE:
            return bool(times) and max(times) - min(times) > PACKING_TIME
        return bool(times) and all(attempt.stamp for attempt in attempts)

    def unread_times(self) -> list[Message]:
        """Why each time in a name that cannot be read was not."""
        causes = []
        for attempt in (each for bundle in self.bundles for each in bundle.attempts if each.stamp):
            try:
                stamp_time(attempt.stamp)
            except UserError as error:
                causes.append(error.message)
        return causes


@dataclass
class Archive:
    assignments: list[PackedAssignment] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)


def read_archive(name: str, data: bytes, nesting: Nesting = Nesting.STUDENT) -> Archive:
    """List who handed in what. No student's file is unpacked until its entry is read."""
    if len(data) > limits.ARCHIVE_BYTES:
        raise UserError(
            "%(file)s is larger than %(limit)s MB.", file=name, limit=limits.ARCHIVE_BYTES // limits.MB
        )
    if not is_zip(data):
        raise UserError("%(file)s is not a zip archive. Upload the zip as the LMS gave it to you.", file=name)
    entries = [entry for entry in zip_entries(data) if len(entry.path) <= LONGEST_PATH]
    entries = list(_with_downloads_opened(without_tool_files(entries)))
    if sum(entry.size for entry in entries) > limits.ARCHIVE_UNPACKED_BYTES:
        raise UserError(
            "This unpacks to more than %(limit)s MB.", limit=limits.ARCHIVE_UNPACKED_BYTES // limits.MB
        )

    layout = layout_of(entries)
    owned, others = (
        _in_folders(entries, nesting) if layout is Layout.FOLDERS else read_download(entries, layout)
    )
    if not owned:
        raise UserError("%(file)s holds no student's work.", file=name)
    archive = Archive(
        skipped=[Skipped(entry.path, msg("This file is in no student's folder.")) for entry in others]
    )
    places: dict[str, list[OwnedFile]] = defaultdict(list)
    for file in owned:
        places[f"{file.folder}{file.title}".rstrip("/")].append(file)
    for place in sorted(places, key=natural_order):
        own_name = place.rpartition("/")[2] if len(places) > 1 else ""
        title = places[place][0].title or _title(own_name or re.sub(r"(?i)\.zip$", "", name), layout)
        packed = PackedAssignment(f"{name}/{place}".rstrip("/"), title, layout, _bundles(places[place]))
        if layout is Layout.CANVAS:
            _restore_names([attempt for bundle in packed.bundles for attempt in bundle.attempts])
        archive.assignments.append(packed)
    return archive


def _bundles(files: list[OwnedFile]) -> list[Bundle]:
    bundles: dict[tuple[str, str], Bundle] = {}
    attempts: dict[tuple[str, str, str], PackedAttempt] = {}
    for file in files:
        owner = (file.person.key, file.number)
        bundle = bundles.setdefault(owner, Bundle(file.person, file.number, []))
        if (*owner, file.stamp) not in attempts:
            bundle.attempts.append(attempts.setdefault((*owner, file.stamp), PackedAttempt(file.stamp)))
        attempts[*owner, file.stamp].entries.append(file.entry)
    for bundle in bundles.values():
        bundle.attempts.sort(
            key=lambda attempt: attempt.submitted_at(UTC) or datetime.min.replace(tzinfo=UTC)
        )
    return list(bundles.values())


def _restore_names(attempts: Collection[PackedAttempt]) -> None:
    hand_ins = original_names([[entry.path for entry in attempt.entries] for attempt in attempts])
    for attempt, names in zip(attempts, hand_ins, strict=True):
        attempt.entries[:] = [entry.at(name) for entry, name in zip(attempt.entries, names, strict=True)]


def natural_order(text: str) -> list[tuple[int, str]]:
    """Lab 2 comes before Lab 10."""
    parts = re.split(r"([0-9]{1,9})", text.casefold())
    return [(int(part), "") if index % 2 else (0, part) for index, part in enumerate(parts)]


def _with_downloads_opened(entries: list[ZipEntry]) -> Iterator[ZipEntry]:
    """A zip of several of the LMS's downloads is read as if they had been uploaded one by one."""
    zips = [entry for entry in entries if entry.path.lower().endswith(".zip")]
    inner: dict[str, list[ZipEntry]] = {}
    if layout_of(entries) is Layout.FOLDERS and sum(entry.size for entry in zips) <= limits.ARCHIVE_BYTES:
        for entry in zips:
            try:
                files = without_tool_files(zip_entries(entry.read()))
            except UserError:
                continue  # It is reported when it is read as a student's own.
            if layout_of(files) is Layout.FOLDERS:
                break
            inner[entry.path] = [file.at(f"{entry.path[:-4]}/{file.path}") for file in files]
            if sum(map(len, inner.values())) > limits.ARCHIVE_ENTRIES:
                raise UserError("This zip holds more than %(limit)s files.", limit=limits.ARCHIVE_ENTRIES)
    for entry in entries:
        yield from inner.get(entry.path, [entry])


def _in_folders(entries: list[ZipEntry], nesting: Nesting) -> tuple[list[OwnedFile], list[ZipEntry]]:
    levels = nesting.split("/")
    paths = [entry.path.split("/") for entry in entries]
    work = [parts for parts in paths if is_source_name(parts[-1]) or parts[-1].lower().endswith(".zip")]
    # Zipping a folder wraps everything in that folder.
    root: list[str] = []
    while work and all(len(parts) > len(root) + len(levels) for parts in work):
        inside = [parts for parts in paths if len(parts) > len(root) + 1 and parts[: len(root)] == root]
        if len(outermost := {parts[len(root)] for parts in inside}) > 1:
            break
        root += outermost

    has_folders = any(len(parts) > len(root) + len(levels) for parts in work)
    owned, others = [], []
    for entry, whole in zip(entries, paths, strict=True):
        parts = whole[len(root) :] if whole[: len(root)] == root else []
        if len(parts) == len(levels):
            # The file itself bears the name, as in ana.py. Beside folders, a loose .py is the teacher's.
            if parts[-1].lower().endswith(".zip"):
                parts = [*parts[:-1], parts[-1][:-4], parts[-1]]
            elif is_source_name(parts[-1]) and not has_folders:
                parts = [*parts[:-1], clean_name(parts[-1]).rpartition(".")[0], parts[-1]]
        if len(parts) <= len(levels):
            others.append(entry)
            continue
        named = dict(zip(levels, parts, strict=False))
        own, student = entry.at("/".join(parts[len(levels) :])), named["student"]
        owned.append(OwnedFile(own, _folder_owner(student), student, named.get("assignment", "")))
    return owned, others


def _folder_owner(folder: str) -> ListedPerson:
    """A folder is named by an address, an id, a login, a name, or a name and an id."""
    parts = re.split(r"[\s_(),]+|(?<=\d)-(?=\D)|(?<=\D)-(?=\d{4})", folder)
    if EMAIL.fullmatch(folder) or len(parts) == 1:
        if "@" in folder:
            return ListedPerson(email=folder)
        return (
            ListedPerson(number=folder)
            if re.search(r"\d", folder)
            else ListedPerson(name=folder, login=folder)
        )
    email = next((part for part in parts if EMAIL.fullmatch(part)), "")
    number = next((part for part in parts if re.search(r"\d{3}", part) and part != email), "")
    name = " ".join(part for part in parts if part not in ("", "-", email, number))
    return ListedPerson(name=name, email=email, number=number)


def _title(name: str, layout: Layout) -> str:
    pattern = DOWNLOAD_NAMES.get(layout)
    download = pattern and pattern.fullmatch(re.sub(r" ?\(\d+\)$", "", name[:200]))
    return download[1] if download else name
