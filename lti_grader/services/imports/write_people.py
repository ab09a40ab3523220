"""Writing an import's students, and the teacher's choices of who is who."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from lti_grader.db.base import Json
from lti_grader.db.tables.courses import Member
from lti_grader.db.tables.imports import Import, ImportKind, RememberedMatch
from lti_grader.formats.course_plan import CoursePlan
from lti_grader.formats.people import ListedPerson
from lti_grader.services.imports.existing import ExistingData
from lti_grader.services.imports.options import THIS_TIME_NOBODY, ImportOptions
from lti_grader.services.imports.placing import Placement, PlacementKind
from lti_grader.services.imports.statements import Statements

Members = dict[str, tuple[int, ...]]
"""The members that each of an import's people stands for."""

SETS_SECTIONS = (ImportKind.SECTIONS, ImportKind.COURSE)
"""Other imports only fill in a section that is missing."""


def write_members(
    db: Session, statements: Statements, known: ExistingData, placements: list[Placement], plan: CoursePlan
) -> Members:
    record = statements.record
    taken = set(db.scalars(select(Member.key).filter_by(cohort_id=record.cohort_id)))
    found = {each.key: [known.members[one] for one in each.match.students] for each in placements}
    for key, person, _, fate in placements:
        if fate is PlacementKind.NEW:
            # A folder's ids are kept, since they decide the folds.
            member_key = person.login if record.kind == ImportKind.COURSE else key[:12]
            while member_key in taken:
                member_key += "+"
            taken.add(member_key)
            found[key] = [Member(cohort_id=record.cohort_id, key=member_key, **_details(record, person))]
            statements.add(found[key][0])
    db.flush()
    for key, person, _, _ in placements:
        values: Json = {}
        defaults: Json = {}
        if len(found[key]) == 1:
            defaults = _details(record, person) | {"left_at": plan.left.get(key)}
            if record.kind in SETS_SECTIONS:
                values = {"section": person.section, "joined_at": plan.started.get(key)}
        for member in found[key]:
            statements.state(member, values, defaults)
    return {key: tuple(member.id for member in members) for key, members in found.items() if members}


def _details(record: Import, person: ListedPerson) -> dict[str, str]:
    details = {
        "name": person.name,
        "email": person.email,
        "id_number": person.number,
        "lms_id": person.lms_id,
        "section": person.section,
    }
    if record.kind != ImportKind.COURSE:
        details |= {"username": person.login, "name": person.name or ("" if person.number else person.label)}
    return {column: value for column, value in details.items() if value}


def remember_choices(
    db: Session, record: Import, placements: list[Placement], members: Members, options: ImportOptions
) -> None:
    """Remember who each row was said to be. So are new students, whom the same file must find again."""
    db.add_all(
        RememberedMatch(cohort_id=record.cohort_id, import_id=record.id, person=key, member_id=member)
        for key, _, _, fate in placements
        if fate is PlacementKind.NEW or options.choices.get(key, THIS_TIME_NOBODY) != THIS_TIME_NOBODY
        for member in members.get(key, (None,))
    )
