"""What an import brings, whatever its source. People are named by keys until they are matched."""

import hashlib
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from lti_grader.db.outbox import Progress
from lti_grader.formats.course_plan import CoursePlan
from lti_grader.formats.hand_ins import AttachedFile, HandIn, SourceFile
from lti_grader.formats.marks import MarkInterval
from lti_grader.formats.people import ListedPerson
from lti_grader.formats.submissions import Submission
from lti_grader.messages import Message, msg

NOTES_PER_HAND_IN = 20


class Note(NamedTuple):
    """Something that is left out or changed, and why."""

    place: str
    cause: Message
    person: str | None = None


class Work(NamedTuple):
    people: tuple[str, ...]
    assignment: str
    exercise: str | None
    """None for the assignment's only one."""
    files: Sequence[SourceFile]
    submitted_at: datetime | None = None
    score: float | None = None
    tries: int | None = None
    due_at: datetime | None = None
    concepts: tuple[str, ...] = ()
    attachments: Sequence[AttachedFile] = ()


@dataclass
class Incoming:
    people: dict[str, ListedPerson] = field(default_factory=dict)
    plan: CoursePlan = field(default_factory=CoursePlan)
    marks: dict[str, dict[str, MarkInterval | None]] = field(default_factory=dict)
    """By exam, then person. None says that they have none, which removes an earlier mark."""
    absent: dict[str, set[str]] = field(default_factory=dict)
    """By exam, those who are said not to have sat it."""
    notes: list[Note] = field(default_factory=list)
    proposed_scales: set[str] = field(default_factory=set)
    """The exams whose full marks nobody has stated yet."""
    above_top: list[Note] = field(default_factory=list)
    """Marks above full marks, about which the teacher has not decided."""
    converted: dict[str, float] = field(default_factory=dict)
    """The file's own full marks, for the exams whose marks were put on another scale."""
    hand_ins: dict[str, list[str]] = field(default_factory=dict)
    """The assignment of each hand-in that a person has, where that is known without reading them."""
    runs: list[Submission] = field(default_factory=list)
    """Trial runs, with people's keys for students. They are read with the work."""
    read_work: Callable[[Progress], list[Work]] = lambda progress: []
    """The slow part, which a preview leaves out."""

    def leave_out_exams(self, sat_here: Container[str]) -> None:
        """Leave out the exams, by key, that are sat in the tool. They follow their assignments."""
        for exam in [one for one in self.plan.exams if one.id in sat_here]:
            self.plan.exams.remove(exam)
            self.marks.pop(exam.id, None)
            self.absent.pop(exam.id, None)
            cause = msg(
                "This exam is sat in the tool, and takes no imported marks. Set them in its assignment."
            )
            self.notes.append(Note(exam.title or exam.id, cause))

    def note_skipped(self, hand_in: HandIn, assignment_title: str, person: str) -> None:
        for name, reason in hand_in.skipped[:NOTES_PER_HAND_IN]:
            self.notes.append(Note(f"{assignment_title}: {name}", reason, person))


@lru_cache(maxsize=8192)
def person_key(person: ListedPerson, *occasion: str) -> str:
    """The key that stands for a person in an import.

    A namesake's key includes the occasion, so that a choice made for one file never settles another.
    """
    return hashlib.sha256("\n".join([person.key, *occasion]).encode(errors="replace")).hexdigest()[:20]
