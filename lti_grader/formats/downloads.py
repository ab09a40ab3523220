"""How each system names the files in its download of a class's submissions."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from enum import StrEnum
from itertools import takewhile
from typing import NamedTuple

from lti_grader.errors import UserError
from lti_grader.formats import stamps
from lti_grader.formats.headers import fold
from lti_grader.formats.people import ListedPerson
from lti_grader.formats.row_labels import TEST_STUDENTS
from lti_grader.formats.text import decode
from lti_grader.formats.zips import ZipEntry


class Layout(StrEnum):
    MOODLE = "moodle"
    CANVAS = "canvas"
    BLACKBOARD = "blackboard"
    BRIGHTSPACE = "brightspace"
    VPL = "vpl"
    FOLDERS = "folders"


class OwnedFile(NamedTuple):
    """A student's file, under the path that they gave it."""

    entry: ZipEntry
    person: ListedPerson
    number: str
    """Tells namesakes apart within one assignment."""
    folder: str = ""
    """The assignment's folder in the archive."""
    title: str = ""
    """The assignment's title, where the file's name has it."""
    stamp: str = ""
    """When it was handed in, as the file's name spells it. It tells a student's attempts apart."""


Match = tuple[re.Match[str], ZipEntry]

_FOLDER = r"(?P<folder>(?:[^/]*+/)*?)"
_STAMP = rf"(?P<stamp>{stamps.NUMERIC})"
PATTERNS = {
    # Moodle's number is neither the user's id nor the same in two assignments. A default group has none.
    Layout.MOODLE: re.compile(
        rf"{_FOLDER}(?P<name>[^/_]++)(?:_(?P<number>\d++))?_assignsubmission_[a-z]++(?:_?/|_)(?P<path>.+)"
    ),
    # The word before the time is "attempt" in the teacher's language. A bare .txt is Blackboard's receipt.
    Layout.BLACKBOARD: re.compile(
        rf"{_FOLDER}(?P<owner>[^/_]++_[^/]{{1,200}}?)_[^\W\d_]++_{_STAMP}(?:_(?P<path>.+)|\.txt)"
    ),
    # The numbers are the user's and the assignment's. An attempt is a folder, or a prefix of its files.
    Layout.BRIGHTSPACE: re.compile(
        rf"{_FOLDER}(?P<number>\d++)-\d++ - (?P<name>[^/]{{1,200}}?) ?- "
        rf"(?P<stamp>{stamps.BRIGHTSPACE})(?: - |/)(?P<path>.+)"
    ),
    # A group has no login. The folder that ends in .ceg holds VPL's output and comments.
    Layout.VPL: re.compile(
        rf"{_FOLDER}(?P<name>[^/]{{1,200}}) (?P<number>\d++)(?: (?P<login>[^/ ]*+))?"
        rf"/{_STAMP}(?:/(?P<path>.+)|\.ceg/.+)"
    ),
    Layout.CANVAS: re.compile(
        rf"{_FOLDER}(?:(?P<name>[^/]{{1,100}}?)(?:_LATE|_late)?_(?P<user>\d++)"
        r"|(?:LATE_)?anon_(?P<number>[^/_]++))_(?:\d++_(?P<path>.+)|(?P<page>(?:text|link)\.html))"
    ),
}
# What a system adds to its download, beside the students' files.
INDEXES = {Layout.BRIGHTSPACE: "index.html", Layout.VPL: "Report.txt"}
RECEIPT_NAME = re.compile(r"[^:\n]{1,30}: (?P<name>[^\n]{1,200}) \((?P<login>[^()\n]{1,200})\)")
RECEIPT_BYTES = 100_000


def layout_of(entries: list[ZipEntry]) -> Layout:
    moodles = (entry.path for entry in entries if "_assignsubmission_" in entry.path)
    if any(map(PATTERNS[Layout.MOODLE].fullmatch, moodles)):
        return Layout.MOODLE
    for layout in (Layout.BLACKBOARD, Layout.BRIGHTSPACE, Layout.VPL):
        matches, others = _sorted_out(entries, layout)
        if len(matches) > len(others):
            return layout
    matches, others = _sorted_out(entries, Layout.CANVAS)
    # A student's own lab_1_2_final.py looks alike, but Canvas's ids vary within one folder.
    owners = {(match["folder"], match["user"] or match["number"]) for match, _ in matches}
    is_flat = len({folder for folder, _ in owners}) < max(2, len(owners))
    return Layout.CANVAS if len(matches) > len(others) and is_flat else Layout.FOLDERS


def read_download(entries: list[ZipEntry], layout: Layout) -> tuple[list[OwnedFile], list[ZipEntry]]:
    """The students' files, and those that belong to nobody."""
    matches, others = _sorted_out(entries, layout)
    return list(_READERS[layout](matches)), others


def _sorted_out(entries: list[ZipEntry], layout: Layout) -> tuple[list[Match], list[ZipEntry]]:
    matches, others = [], []
    for entry in entries:
        if match := PATTERNS[layout].fullmatch(entry.path):
            matches.append((match, entry))
        elif entry.path.rpartition("/")[2] != INDEXES.get(layout):
            others.append(entry)
    return matches, others


def _moodle(matches: list[Match]) -> Iterator[OwnedFile]:
    for match, entry in matches:
        person = ListedPerson(name=match["name"].strip() or "Anonymous")
        yield OwnedFile(entry.at(match["path"]), person, match["number"] or "", match["folder"])


def _canvas(matches: list[Match]) -> Iterator[OwnedFile]:
    for match, entry in matches:
        parts = match.groupdict("")
        if fold(parts["name"]) not in TEST_STUDENTS:
            person = ListedPerson(name=parts["name"].strip() or "Anonymous", lms_id=parts["user"])
            yield OwnedFile(
                entry.at(parts["path"] or parts["page"]), person, parts["number"], parts["folder"]
            )


def _blackboard(matches: list[Match]) -> Iterator[OwnedFile]:
    """Names start with "title_login", and either may hold an underscore. A receipt or the others tell."""
    owners: dict[str, set[str]] = defaultdict(set)
    named = {}
    for match, entry in matches:
        owners[match["folder"]].add(match["owner"])
        if not match["path"] and (person := _on_receipt(entry)) and match["owner"].endswith(person.login):
            named[match["owner"]] = person
    titles = {folder: _shared_start(own) for folder, own in owners.items()}
    for match, entry in matches:
        if match["path"]:
            owner, shared = match["owner"], titles[match["folder"]]
            login = owner.removeprefix(f"{shared}_") if shared else owner.rpartition("_")[2]
            person = named.get(owner) or ListedPerson(login=login)
            title = owner.removesuffix(f"_{person.login}")
            yield OwnedFile(entry.at(match["path"]), person, "", match["folder"], title, match["stamp"])


def _shared_start(owners: set[str]) -> str:
    places = zip(*(owner.split("_")[:-1] for owner in owners), strict=False)
    return "_".join(words[0] for words in takewhile(lambda words: len(set(words)) == 1, places))


def _on_receipt(receipt: ZipEntry) -> ListedPerson | None:
    try:
        found = receipt.size < RECEIPT_BYTES and RECEIPT_NAME.match(decode(receipt.read()) or "")
    except UserError:
        return None
    return ListedPerson(name=found["name"], login=found["login"]) if found else None


def _brightspace(matches: list[Match]) -> Iterator[OwnedFile]:
    for match, entry in matches:
        # An institution can have the login put before the name.
        login, _, name = match["name"].rpartition(" - ")
        person = ListedPerson(name=name.strip(), login=login)
        yield OwnedFile(entry.at(match["path"]), person, match["number"], match["folder"], "", match["stamp"])


def _vpl(matches: list[Match]) -> Iterator[OwnedFile]:
    for match, entry in matches:
        if match["path"]:
            # VPL writes a full stop as an underscore, so a login that has one may not be the real one.
            login = match["login"] or ""
            person = ListedPerson(name=match["name"], login="" if "_" in login else login)
            own = entry.at(match["path"])
            yield OwnedFile(own, person, match["number"], match["folder"], "", match["stamp"])


_READERS: dict[Layout, Callable[[list[Match]], Iterator[OwnedFile]]] = {
    Layout.MOODLE: _moodle,
    Layout.CANVAS: _canvas,
    Layout.BLACKBOARD: _blackboard,
    Layout.BRIGHTSPACE: _brightspace,
    Layout.VPL: _vpl,
}
