"""People as the LMS describes them: who they are here, and in which role."""

import hashlib
from collections.abc import Iterable
from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError
from sqlalchemy import func, or_, select, update
from sqlalchemy.orm import Session

from lti_grader.db.base import now
from lti_grader.db.tables.assignments import Assignment, Exercise
from lti_grader.db.tables.attempts import Attempt, Credit, Mark
from lti_grader.db.tables.courses import Cohort, Member, Role
from lti_grader.db.tables.grants import Grant
from lti_grader.lti.claims import Person
from lti_grader.services import changes
from lti_grader.services.assignments import marks

STAFF = (Role.TEACHER, Role.ASSISTANT)
_NAMES = TypeAdapter(list[str])


class Identity(NamedTuple):
    """A person as the LMS names them. Only ``user_id`` is certain to be there."""

    user_id: str
    name: str = ""
    email: str = ""
    id_number: str = ""
    username: str = ""
    lms_id: str = ""


class MemberIndex:
    """A cohort's members, for finding each one that the LMS names. The caller holds the course's lock."""

    def __init__(self, db: Session, cohort: Cohort, only: Identity | None = None) -> None:
        """With ``only``, load just the members who could be that person, or hold the key they would get."""
        self._db = db
        self._cohort = cohort
        query = select(Member).filter_by(cohort_id=cohort.id)
        if only:
            clues = [
                func.lower(getattr(Member, field)) == func.lower(value)
                for field, value in self._clues_to(only)
            ]
            query = query.where(or_(*clues))
        self.members = list(db.scalars(query))
        self._by_user = {member.user_id: member for member in self.members}
        self._keys = {member.key for member in self.members}
        self._imported: dict[tuple[str, str], list[Member]] = {}
        for member in self.members:
            if member.user_id is None:
                for field, value in _clues(member, member.key):
                    self._imported.setdefault((field, value.lower()), []).append(member)
        self._joining_is_late = cohort.course.roster_synced_at is not None and _term_is_under_way(db, cohort)

    def find(self, user_id: str) -> Member | None:
        return self._by_user.get(user_id)

    def admit(self, who: Identity, role: str) -> Member:
        """The member with this identity, else the imported student who must be them, else a new one."""
        member = self.find(who.user_id) or self._imported_as(who) or self._new(who, role)
        self._by_user[who.user_id] = member
        describe(member, who)
        return member

    def _imported_as(self, who: Identity) -> Member | None:
        # Never by name: namesakes would get each other's work.
        for field, value in self._clues_to(who):
            matches = [
                one
                for one in self._imported.get((field, value.lower()), [])
                if one.user_id is None and _agree(one, who)
            ]
            if len(matches) == 1:
                return matches[0]
        return None

    def _clues_to(self, who: Identity) -> Iterable[tuple[str, str]]:
        return _clues(who, who.id_number, who.username, who.email, self._pseudonym(who))

    def _new(self, who: Identity, role: str) -> Member:
        key = who.id_number if who.id_number and who.id_number not in self._keys else self._pseudonym(who)
        self._keys.add(key)
        late = role == Role.STUDENT and self._joining_is_late
        member = Member(cohort=self._cohort, key=key, role=role, name="", joined_at=now() if late else None)
        self._db.add(member)
        self.members.append(member)
        return member

    def _pseudonym(self, who: Identity) -> str:
        issuer = self._cohort.course.platform.issuer
        return "u" + hashlib.sha256(f"{issuer} {who.user_id}".encode()).hexdigest()[:12]


def find(db: Session, cohort: Cohort, user_id: str | None) -> Member | None:
    return db.scalar(select(Member).filter_by(cohort_id=cohort.id, user_id=user_id)) if user_id else None


def describe(member: Member, who: Identity) -> None:
    """Update a member from what the LMS says, and keep what it leaves out."""
    for field, value in who._asdict().items():
        if value:
            setattr(member, field, value)


def describe_groups(member: Member, person: Person) -> None:
    """Update a member's sections or groups from our custom parameters, if the LMS filled those in."""
    names = section_names(person)
    if ids := person.custom_list("section_ids") or person.custom_list("groups"):
        member.lms_groups = ids
    elif names or person.parameters.get("groups") == "":
        member.lms_groups = names
    if limited := person.custom("section_restricted"):
        member.limited_in_lms = limited.lower() != "false"


def section_names(person: Person) -> list[str]:
    try:
        return sorted(_NAMES.validate_json(person.custom("section_names")))
    except ValidationError:
        return []


def set_role(db: Session, member: Member, role: str) -> None:
    """Change a role, also in the sessions that are open."""
    if member.role != role and member.id is not None:
        db.execute(update(Grant).filter_by(member_id=member.id, role=member.role).values(role=role))
    member.role = role


def refresh_marks(db: Session, member: Member) -> None:
    """Work out a student's marks again, after a change to their deadlines or their work."""
    db.flush()
    worked_on = select(Exercise.assignment_id).join(Attempt).join(Credit).where(Credit.member_id == member.id)
    marked = select(Mark.assignment_id).filter_by(member_id=member.id)
    affected = select(Assignment).where(Assignment.id.in_(worked_on.union(marked)))
    for assignment in db.scalars(affected.order_by(Assignment.id)).all():
        marks.refresh(db, assignment, [member.id])
    changes.students_changed(db, member.cohort, [member.id])


def studies(member: Member | None) -> bool:
    return member is not None and member.role == Role.STUDENT and member.left_at is None


def _clues(who: Member | Identity, *keys: str) -> Iterable[tuple[str, str]]:
    fields = [(field, getattr(who, field)) for field in ("lms_id", "id_number", "username", "email")]
    return [(field, value) for field, value in fields + [("key", key) for key in keys] if value]


def _agree(member: Member, who: Identity) -> bool:
    """An email address that two people share, or that one took over, does not outweigh their ids."""
    pairs = ((member.lms_id, who.lms_id), (member.id_number, who.id_number))
    return all(
        ours.casefold().lstrip("0") == theirs.casefold().lstrip("0")
        for ours, theirs in pairs
        if ours and theirs
    )


def _term_is_under_way(db: Session, cohort: Cohort) -> bool:
    past_work = select(Attempt).join(Exercise).join(Assignment)
    return bool(
        db.scalar(
            select(past_work.where(Assignment.cohort_id == cohort.id, Assignment.due_at < now()).exists())
        )
    )
