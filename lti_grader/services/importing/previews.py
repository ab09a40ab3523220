"""What an import would do, worked out without writing anything."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from sqlalchemy.orm import Session

from lti_grader.formats.course_plan import ExamPlan
from lti_grader.formats.marks import Mark
from lti_grader.services.importing.drafts import Upload
from lti_grader.services.importing.history import stored_marks
from lti_grader.services.importing.incoming import Incoming
from lti_grader.services.importing.placing import Fate, Placement, place_people
from lti_grader.services.importing.write_plan import folder_settings
from lti_grader.services.importing.writing import marked_assignments


class ExamSummary(NamedTuple):
    exam: ExamPlan
    marks: int
    zeros: int
    mean: float | None
    replaced: int
    """Marks that are stored now, and would change or go."""


@dataclass(frozen=True)
class Preview:
    incoming: Incoming
    placements: list[Placement]
    exams: list[ExamSummary]
    settings: list[str]
    """The course's settings that would be set."""
    marked_here: list[str]
    """Titles of assignments whose marks, in the LMS's gradebook, would follow from the imported work."""

    @property
    def counts(self) -> Counter[str]:
        return Counter(placement.fate.value for placement in self.placements)

    def having(self, *fates: str) -> list[Placement]:
        return [placement for fate in fates for placement in self.placements if placement.fate == fate]


def preview(db: Session, upload: Upload, incoming: Incoming) -> Preview:
    known = upload.known
    placements = place_people(upload.kind, incoming, known, upload.options)
    stored = stored_marks(db, known.cohort_id)
    exams = [_summary(exam, incoming.marks[exam.id], placements, stored) for exam in incoming.plan.exams]
    if known.is_past or known.cohort_id is None:
        return Preview(incoming, placements, exams, [], [])
    keys = {assignment.id for assignment in incoming.plan.assignments}
    marked_here = [each.title for each in marked_assignments(db, known.cohort_id) if each.key in keys]
    return Preview(incoming, placements, exams, list(folder_settings(incoming.plan)), marked_here)


def _summary(
    exam: ExamPlan,
    marks: Mapping[str, Mark | None],
    placements: list[Placement],
    stored: Mapping[tuple[str, int], Mark],
) -> ExamSummary:
    rows = [each for each in placements if each.key in marks and each.fate in (Fate.MATCHED, Fate.NEW)]
    values = [mark.value for row in rows if (mark := marks[row.key])]
    replaced = sum(
        stored.get((exam.id, member), marks[row.key]) != marks[row.key]
        for row in rows
        for member in row.match.students
    )
    return ExamSummary(exam, len(values), values.count(0), fmean(values) if values else None, replaced)
