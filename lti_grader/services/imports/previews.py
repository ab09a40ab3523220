"""What an import would do, worked out without writing anything."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from sqlalchemy.orm import Session

from lti_grader.db.tables.assignments import Assignment
from lti_grader.db.tables.courses import Member
from lti_grader.errors import UserError
from lti_grader.formats.course_plan import ExamPlan
from lti_grader.formats.marks import MarkInterval
from lti_grader.formats.matching import Basis
from lti_grader.formats.people import name_key
from lti_grader.services.assignments.grading import marks_of
from lti_grader.services.gradebook import postings
from lti_grader.services.imports.drafts import ImportUpload
from lti_grader.services.imports.existing import ExistingData
from lti_grader.services.imports.history import stored_marks
from lti_grader.services.imports.incoming import Incoming
from lti_grader.services.imports.placing import (
    Placement,
    PlacementKind,
    has_only_a_name,
    place_people,
    refuse_clashes,
)
from lti_grader.services.imports.scales import refuse_open_questions
from lti_grader.services.imports.statements import assignments_in_use
from lti_grader.services.imports.write_people import SETS_SECTIONS
from lti_grader.services.imports.write_plan import folder_settings
from lti_grader.services.imports.writing import marked_assignments


class ExamSummary(NamedTuple):
    exam: ExamPlan
    marks: int
    zeros: int
    mean: float | None
    untouched: int
    """Stored marks of which the import says nothing."""


class ChangedMark(NamedTuple):
    """A student's mark for an exam or an assignment, in its own points."""

    title: str
    student: Member
    before: float | None
    after: float | None
    awaits_marking: bool = False
    """There is work to mark, so ``after`` is not known yet."""


@dataclass(frozen=True)
class ImportPreview:
    incoming: Incoming
    known: ExistingData
    placements: list[Placement]
    exams: list[ExamSummary]
    replaced: list[ChangedMark]
    """Stored exam marks that would change or go."""
    posted: list[ChangedMark]
    """Assignment marks, in the LMS's gradebook, that would follow from imported work or sections."""
    fixed_dates: list[str]
    """Titles of assignments that keep their deadline, although the import gives another."""
    settings: list[str]
    """The course's settings that would be set."""

    @property
    def counts(self) -> Counter[str]:
        return Counter(placement.fate.value for placement in self.placements)

    @property
    def taken(self) -> dict[int, str]:
        """The label of the row that each matched member has."""
        return {member: each.person.label for each in self.placements for member in each.match.students}

    def having(self, *fates: str) -> list[Placement]:
        return [placement for fate in fates for placement in self.placements if placement.fate == fate]

    def groups(self) -> dict[str, list[Placement]]:
        """The rows by what the teacher has to check about them."""
        groups: dict[str, list[Placement]] = {
            name: [] for name in ("ambiguous", "chosen", "name_only", "strangers", "matched")
        }
        for placement in self.placements:
            groups[self._group(placement)].append(placement)
        return groups

    def _group(self, placement: Placement) -> str:
        key, person, match, fate = placement
        names = [name_key(self.known.members[member].label) for member in match.students]
        if match.basis is Basis.CHOICE and names != [name_key(person.label)]:
            return "chosen"
        if fate in (PlacementKind.MATCHED, PlacementKind.AMBIGUOUS):
            return fate.value
        return "name_only" if has_only_a_name(self.incoming, key) else "strangers"

    def refuse_faults(self) -> None:
        """Raise UserError for whatever the teacher must settle before this can be imported."""
        refuse_clashes(self.incoming, self.placements, self.known)
        refuse_open_questions(self.incoming)
        own = {exam.key: exam for exam in self.known.exams if exam.cohort_id == self.known.cohort_id}
        for summary in self.exams:
            planned, stored = summary.exam, own.get(summary.exam.id)
            if (
                stored
                and summary.untouched
                and (stored.minimum, stored.maximum) != (planned.minimum, planned.maximum)
            ):
                raise UserError(
                    "“%(exam)s” runs from %(minimum)s to %(maximum)s here, and has marks on that scale that "
                    "this file does not replace. Keep the scale, or change it first on the exam's own page.",
                    exam=stored.title,
                    minimum=stored.minimum,
                    maximum=stored.maximum,
                )


def preview(db: Session, upload: ImportUpload, incoming: Incoming) -> ImportPreview:
    known = upload.known
    placements = place_people(upload.kind, incoming, known, upload.options)
    going_in = [each for each in placements if each.fate in (PlacementKind.MATCHED, PlacementKind.NEW)]
    exams, replaced = [], list[ChangedMark]()
    for exam in incoming.plan.exams:
        marks, stored = incoming.marks[exam.id], stored_marks(db, known.cohort_id, exam.id)
        rows = [each for each in going_in if each.key in marks]
        values = [mark.value for row in rows if (mark := marks[row.key])]
        stated = {member: marks[row.key] for row in rows for member in row.match.students}
        mean, untouched = fmean(values) if values else None, len(stored.keys() - stated.keys())
        exams.append(ExamSummary(exam, len(values), values.count(0), mean, untouched))
        replaced += _replaced(exam.title or exam.id, stored, stated, known)

    fixed = assignments_in_use(db, known.cohort_id)
    deadlines = {planned.id: planned.due_at for planned in incoming.plan.assignments if planned.due_at}
    fixed_dates = [
        each.title
        for each in known.assignments
        if each.id in fixed and deadlines.get(each.key, each.due_at) != each.due_at
    ]
    if known.is_past or known.cohort_id is None:
        return ImportPreview(incoming, known, placements, exams, replaced, [], fixed_dates, [])
    posted = [
        change
        for assignment in marked_assignments(db, known.cohort_id)
        if not assignment.import_id or postings.find_column(db, assignment.cohort, assignment)
        for change in _posted(db, assignment, upload, incoming, going_in)
    ]
    settings = list(folder_settings(incoming.plan))
    return ImportPreview(incoming, known, placements, exams, replaced, posted, fixed_dates, settings)


def _replaced(
    title: str,
    stored: Mapping[int, MarkInterval],
    stated: Mapping[int, MarkInterval | None],
    known: ExistingData,
) -> Iterator[ChangedMark]:
    for member, mark in stated.items():
        if stored.get(member, mark) != mark:
            yield ChangedMark(
                title, known.members[member], stored[member].value, mark.value if mark else None
            )


def _posted(
    db: Session, assignment: Assignment, upload: ImportUpload, incoming: Incoming, placements: list[Placement]
) -> Iterator[ChangedMark]:
    """Work is marked anew, and a section has deadlines of its own."""
    members = upload.known.members
    with_work = {
        member
        for each in placements
        if assignment.key in incoming.hand_ins.get(each.key, ())
        for member in each.match.students
    }
    sections = {
        member: each.person.section
        for each in placements
        for member in each.match.students
        if len(each.match.students) == 1
        and each.person.section not in ("", members[member].section)
        and (upload.kind in SETS_SECTIONS or not members[member].section)
    }
    if not (concerned := with_work | sections.keys()):
        return
    before, after = (
        marks_of(db, assignment, concerned),
        marks_of(db, assignment, concerned, sections=sections),
    )
    for member in sorted(concerned, key=lambda each: members[each].label):
        old, new = (
            None if score is None else score * assignment.maximum
            for score in (before[member].score, after[member].score)
        )
        if member in with_work or old != new:
            yield ChangedMark(assignment.title, members[member], old, new, member in with_work)
