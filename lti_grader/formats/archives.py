"""A class's submissions as an LMS or a teacher packs them: Moodle's, Canvas's, or a folder per student."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta, tzinfo
from enum import StrEnum

from lti_grader.errors import UserError
from lti_grader.formats import limits
from lti_grader.formats.hand_ins import Skipped, is_source_name, python_name, without_tool_files
from lti_grader.formats.headers import EMAIL, fold
from lti_grader.formats.people import Person
from lti_grader.formats.row_labels import TEST_STUDENTS
from lti_grader.formats.zips import Entry, is_zip, zip_entries
from lti_grader.messages import msg

# Moodle's number is neither the user's id nor the same in two assignments. A default group has none.
MOODLE_ENTRY = re.compile(
    r"(?P<folder>(?:[^/]*+/)*?)(?P<name>[^/_]++)(?:_(?P<number>\d++))?"
    r"_assignsubmission_[a-z]++(?:_?/|_)(?P<path>.+)"
)
CANVAS_ENTRY = re.compile(
    r"(?P<folder>(?:[^/]*+/)*?)(?:(?P<name>[^/]{1,100}?)(?:_LATE|_late)?_(?P<user>\d++)"
    r"|(?:LATE_)?anon_(?P<number>[^/_]++))_(?:\d++_(?P<path>.+)|(?P<page>(?:text|link)\.html))"
)
# Moodle names its download "short name-assignment-module id".
MOODLE_DOWNLOAD = re.compile(r"[^-]+-(.+)-\d+")
# Times closer together than this are when the archive was made, which is all that older Moodles record.
PACKING_TIME = timedelta(minutes=10)
LONGEST_PATH = 1000


class Layout(StrEnum):
    MOODLE = "moodle"
    CANVAS = "canvas"
    FOLDERS = "folders"


class Nesting(StrEnum):
    """What the folders of a teacher's own archive stand for, outermost first."""

    STUDENT = "student"
    STUDENT_ASSIGNMENT = "student/assignment"
    ASSIGNMENT_STUDENT = "assignment/student"


@dataclass
class Bundle:
    """One student's or one group's files for one assignment, not yet read."""

    person: Person
    number: str
    """Tells namesakes apart within this assignment."""
    entries: list[Entry] = field(default_factory=list)

    def modified(self, zone: tzinfo) -> datetime | None:
        try:
            latest = max(entry.modified for entry in self.entries if entry.modified)
            return datetime(*latest, tzinfo=zone) if latest[0] > 1980 else None
        except ValueError:
            return None


@dataclass
class PackedAssignment:
    place: str
    """Its archive and folder, which stay the same when the teacher renames it."""
    title: str
    layout: Layout
    bundles: list[Bundle]

    @property
    def has_submission_times(self) -> bool:
        """Canvas stamps files as it packs them, and a folder's times are those of the last copy."""
        times = [time for bundle in self.bundles if (time := bundle.modified(UTC))]
        return self.layout is Layout.MOODLE and bool(times) and max(times) - min(times) > PACKING_TIME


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

    archive = Archive()
    layout = _layout(entries)
    placed = _in_folders(entries, nesting) if layout is Layout.FOLDERS else _from_lms(entries, layout)
    bundles: dict[str, dict[tuple[str, str], Bundle]] = defaultdict(dict)
    for folder, owner, entry in placed:
        if owner is None:
            archive.skipped.append(Skipped(entry.path, msg("This file is in no student's folder.")))
        else:
            bundles[folder].setdefault((owner.person.key, owner.number), owner).entries.append(entry)
    if not bundles:
        raise UserError("%(file)s holds no student's work.", file=name)
    for folder in sorted(bundles, key=natural_order):
        own_name = folder.rpartition("/")[2] if len(bundles) > 1 else ""
        title = _title(own_name or re.sub(r"(?i)\.zip$", "", name), layout)
        place = f"{name}/{folder}".rstrip("/")
        archive.assignments.append(PackedAssignment(place, title, layout, list(bundles[folder].values())))
    return archive


def natural_order(text: str) -> list[tuple[int, str]]:
    """Lab 2 comes before Lab 10."""
    parts = re.split(r"([0-9]{1,9})", text.casefold())
    return [(int(part), "") if index % 2 else (0, part) for index, part in enumerate(parts)]


def _layout(entries: list[Entry]) -> Layout:
    if any(MOODLE_ENTRY.fullmatch(entry.path) for entry in entries if "_assignsubmission_" in entry.path):
        return Layout.MOODLE
    found = [match for entry in entries if (match := CANVAS_ENTRY.fullmatch(entry.path))]
    # A student's own lab_1_2_final.py looks alike, but Canvas's ids vary within one folder.
    owners = {(match["folder"], match["user"] or match["number"]) for match in found}
    is_flat = len({folder for folder, _ in owners}) < max(2, len(owners))
    return Layout.CANVAS if len(found) > len(entries) / 2 and is_flat else Layout.FOLDERS


def _with_downloads_opened(entries: list[Entry]) -> Iterator[Entry]:
    """A zip of several of the LMS's downloads is read as if they had been uploaded one by one."""
    zips = [entry for entry in entries if entry.path.lower().endswith(".zip")]
    inner: dict[str, list[Entry]] = {}
    if _layout(entries) is Layout.FOLDERS and sum(entry.size for entry in zips) <= limits.ARCHIVE_BYTES:
        for entry in zips:
            try:
                files = without_tool_files(zip_entries(entry.read()))
            except UserError:
                continue  # It is reported when it is read as a student's own.
            if _layout(files) is Layout.FOLDERS:
                break
            inner[entry.path] = [file.at(f"{entry.path[:-4]}/{file.path}") for file in files]
            if sum(map(len, inner.values())) > limits.ARCHIVE_ENTRIES:
                raise UserError("This zip holds more than %(limit)s files.", limit=limits.ARCHIVE_ENTRIES)
    for entry in entries:
        yield from inner.get(entry.path, [entry])


Placed = Iterator[tuple[str, Bundle | None, Entry]]


def _from_lms(entries: list[Entry], layout: Layout) -> Placed:
    for entry in entries:
        found = (MOODLE_ENTRY if layout is Layout.MOODLE else CANVAS_ENTRY).fullmatch(entry.path)
        if found is None:
            yield "", None, entry
            continue
        parts = found.groupdict("")
        if layout is Layout.CANVAS and fold(parts["name"]) in TEST_STUDENTS:
            continue
        person = Person(name=parts["name"].strip() or "Anonymous", lms_id=parts.get("user", ""))
        own = entry.at(parts["path"] or parts["page"])
        yield parts["folder"].rstrip("/"), Bundle(person, parts["number"]), own


def _in_folders(entries: list[Entry], nesting: Nesting) -> Placed:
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
    for entry, whole in zip(entries, paths, strict=True):
        parts = whole[len(root) :] if whole[: len(root)] == root else []
        if len(parts) == len(levels):
            # The file itself bears the name, as in ana.py. Beside folders, a loose .py is the teacher's.
            if parts[-1].lower().endswith(".zip"):
                parts = [*parts[:-1], parts[-1][:-4], parts[-1]]
            elif is_source_name(parts[-1]) and not has_folders:
                parts = [*parts[:-1], python_name(parts[-1])[:-3], parts[-1]]
        if len(parts) <= len(levels):
            yield "", None, entry
            continue
        named = dict(zip(levels, parts, strict=False))
        owner = Bundle(_folder_owner(named["student"]), named["student"])
        yield named.get("assignment", ""), owner, entry.at("/".join(parts[len(levels) :]))


def _folder_owner(folder: str) -> Person:
    """A folder is named by an address, an id, a login, a name, or a name and an id."""
    parts = re.split(r"[\s_(),]+|(?<=\d)-(?=\D)|(?<=\D)-(?=\d{4})", folder)
    if EMAIL.fullmatch(folder) or len(parts) == 1:
        if "@" in folder:
            return Person(email=folder)
        return Person(number=folder) if re.search(r"\d", folder) else Person(name=folder, login=folder)
    email = next((part for part in parts if EMAIL.fullmatch(part)), "")
    number = next((part for part in parts if re.search(r"\d{3}", part) and part != email), "")
    name = " ".join(part for part in parts if part not in ("", "-", email, number))
    return Person(name=name, email=email, number=number)


def _title(name: str, layout: Layout) -> str:
    download = MOODLE_DOWNLOAD.fullmatch(re.sub(r" ?\(\d+\)$", "", name[:200]))
    return download[1] if download and layout is Layout.MOODLE else name
