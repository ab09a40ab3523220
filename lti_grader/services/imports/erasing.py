"""Taking one person out of a course's imports, and leaving everyone else in."""

from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from lti_grader.db.tables.courses import Cohort, Course, Member
from lti_grader.db.tables.imports import Import, ImportNote, ImportState, ImportStatement, RememberedMatch
from lti_grader.errors import UserError
from lti_grader.formats.headers import fold, words
from lti_grader.formats.matching import match_people
from lti_grader.formats.people import ListedPerson
from lti_grader.services.imports import drafts, history
from lti_grader.services.imports.existing import as_person

MASK = "…"


def erase_from_imports(db: Session, course: Course, members: Sequence[Member], legacy_encoding: str) -> None:
    """Remove a person from a course's imports.

    Call this before deleting a person's members, which takes their statements and matches along.
    """
    for draft in drafts_naming(db, course, members, legacy_encoding):
        db.delete(draft)
    stated = select(ImportStatement.import_id).where(
        ImportStatement.member_id.in_([member.id for member in members])
    )
    about_them = set(db.scalars(stated.distinct()))
    for record in history.imports_of(db, course):
        _mask_file_names(db, record, members, loosely=record.id in about_them)
    # A row that matched nobody is noted by its label, which may be this person's in another spelling.
    unmatched = select(ImportNote.id, ImportNote.place).join(Import).join(Cohort)
    unmatched = unmatched.where(Cohort.course_id == course.id, ImportNote.member_id.is_(None))
    labels = {str(note): ListedPerson(place, login=place) for note, place in db.execute(unmatched)}
    db.execute(
        delete(ImportNote).where(ImportNote.id.in_([int(note) for note in _could_be(labels, members)]))
    )


def drafts_naming(
    db: Session, course: Course, members: Sequence[Member], legacy_encoding: str
) -> list[Import]:
    """The unfinished imports whose files name this person. One row cannot be cut out of an uploaded file."""
    ids = {member.id for member in members}
    remembered = set(db.scalars(select(RememberedMatch.person).where(RememberedMatch.member_id.in_(ids))))

    def names_them(draft: Import) -> bool:
        upload = drafts.upload_of(db, draft, legacy_encoding)
        chosen = {
            one for choice in upload.options.choices.values() if isinstance(choice, list) for one in choice
        }
        upload.options.assignments = {}  # What the teacher left out is in the files all the same.
        try:
            people = upload.incoming().people
        except UserError:
            return True
        return bool(ids & chosen or remembered & people.keys() or _could_be(people, members))

    unfinished = (ImportState.DRAFT, ImportState.CONFIRMED)
    return [each for each in history.imports_of(db, course) if each.state in unfinished and names_them(each)]


def _could_be(people: Mapping[str, ListedPerson], members: Sequence[Member]) -> set[str]:
    matches = match_people(people, {member.id: as_person(member) for member in members})
    found = {key for key, match in matches.items() if match.students or match.candidates}
    rest = {key: person for key, person in people.items() if key not in found} if found else {}
    # Near misses are looked for only among students who have no row yet.
    return found | _could_be(rest, members) if rest else found


def _mask_file_names(db: Session, record: Import, members: Sequence[Member], *, loosely: bool) -> None:
    names = record.title.split(", ")
    if not any(_mentions(record.title, member, loosely) for member in members):
        return
    # A name such as "Ruiz, Ana.zip" spans two parts of the list.
    masked = {
        name: MASK + PurePosixPath(name).suffix
        for name in names
        if any(_mentions(name, member, True) for member in members)
    }
    record.title = ", ".join(masked.get(name, name) for name in names)
    for note in db.scalars(select(ImportNote).filter_by(import_id=record.id)):
        for name, mask in masked.items():
            note.place = note.place.replace(name, mask)


def _mentions(text: str, member: Member, loosely: bool) -> bool:
    """Whether the text holds their id or their whole name or, ``loosely``, any one of their names."""
    ids = (member.id_number, member.username, (member.email or "").partition("@")[0])
    if any(len(fold(each)) > 3 and fold(each) in fold(text) for each in ids if each):
        return True
    present = [word in words(text) or (len(word) > 2 and word in fold(text)) for word in words(member.name)]
    return any(present) and (loosely or all(present))
