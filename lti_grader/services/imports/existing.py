"""What a course already holds, as far as reading and matching an import need it."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from zoneinfo import ZoneInfo

from sqlalchemy import select
from sqlalchemy.orm import Session

from lti_grader.db.tables.assignments import Assignment, Exercise
from lti_grader.db.tables.courses import Cohort, Course, Member, Role
from lti_grader.db.tables.exams import Exam
from lti_grader.db.tables.imports import RememberedMatch
from lti_grader.formats.people import ListedPerson, name_key, title_key
from lti_grader.languages import PYTHON
from lti_grader.services.exams import sittings


@dataclass
class ExistingData:
    zone: ZoneInfo
    is_past: bool
    exams: list[Exam]
    """Of every term, so that keys stay the same from year to year. This cohort's come first."""
    assignments: list[Assignment]
    cohort_id: int | None
    """None for a past cohort that the import will create."""
    members: dict[int, Member] = field(default_factory=dict)
    remembered: dict[str, tuple[int, ...]] = field(default_factory=dict)
    languages: dict[tuple[str, str], str] = field(default_factory=dict)
    """Of this cohort's exercises that have criteria, by the keys of the assignment and the exercise."""

    @cached_property
    def roster(self) -> dict[int, ListedPerson]:
        return {member.id: as_person(member) for member in self.members.values()}

    @cached_property
    def shared_names(self) -> set[str]:
        counts = Counter(name_key(member.name) for member in self.members.values() if member.name)
        return {name for name, count in counts.items() if count > 1}

    def exam(self, title: str) -> Exam | None:
        return sittings.called(title, self.exams)

    def assignment(self, title: str) -> Assignment | None:
        return next((each for each in self.assignments if title_key(each.title) == title_key(title)), None)

    @property
    def exams_sat_here(self) -> set[str]:
        """The keys of this cohort's exams that are sat in the tool."""
        return {exam.key for exam in self.exams if exam.cohort_id == self.cohort_id and exam.assignment_id}

    def exam_key(self, title: str) -> str:
        return sittings.key_for(title, self.exams, self.cohort_id)

    def assignment_key(self, title: str) -> str:
        return assignment.key if (assignment := self.assignment(title)) else title_key(title)


def as_person(member: Member) -> ListedPerson:
    # In Moodle, the LTI id is the user's own number.
    lms_id = member.lms_id or member.user_id or ""
    return ListedPerson(
        member.name,
        member.email or "",
        member.id_number or "",
        member.key,
        lms_id,
        alias=member.username or "",
    )


def load_existing(db: Session, course: Course, cohort: Cohort | None) -> ExistingData:
    cohort_id = cohort.id if cohort else None
    order = ((Cohort.id == cohort_id).desc(), Cohort.archived_at.is_not(None), Cohort.id.desc())
    known = ExistingData(
        zone=course.settings.zone,
        is_past=cohort is None or cohort.archived_at is not None,
        exams=sittings.of_every_term(db, course.id, cohort_id),
        assignments=list(
            db.scalars(
                select(Assignment)
                .join(Cohort)
                .filter_by(course_id=course.id)
                .order_by(*order, Assignment.position)
            )
        ),
        cohort_id=cohort_id,
    )
    marked = select(Assignment.key, Exercise.key, Exercise.criteria["language"].as_string()).join(Exercise)
    marked = marked.where(Assignment.cohort_id == cohort_id, Exercise.criteria.is_not(None))
    known.languages = {(row[0], row[1]): row[2] or PYTHON.key for row in db.execute(marked)}
    students = (
        select(Member).filter_by(cohort_id=cohort_id, role=Role.STUDENT).order_by(Member.name, Member.key)
    )
    known.members = {member.id: member for member in db.scalars(students)}
    latest: dict[str, tuple[int, list[int]]] = {}
    matches = select(RememberedMatch.person, RememberedMatch.import_id, RememberedMatch.member_id)
    for person, import_id, member_id in db.execute(
        matches.filter_by(cohort_id=cohort_id).order_by(RememberedMatch.id.desc())
    ):
        said_in, members = latest.setdefault(person, (import_id, []))
        if said_in == import_id and member_id in known.members:
            members.insert(0, member_id)
    known.remembered = {person: tuple(members) for person, (_, members) in latest.items()}
    return known
