"""A class's levels on each concept."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from lti_grader.db.course_settings import CourseSettings
from lti_grader.messages import Message
from lti_grader.services.courses import concepts
from lti_grader.services.dashboards.class_list import StudentForecast

SECURE, DEVELOPING = 0.8, 0.5


class ConceptSummary(NamedTuple):
    """One concept's levels in a class. Students who never started the course are left out."""

    key: str
    label: Message
    mean: float
    struggling: int
    developing: int
    secure: int

    @property
    def students(self) -> int:
        return self.struggling + self.developing + self.secure


def band(level: float) -> str:
    return "secure" if level >= SECURE else "developing" if level >= DEVELOPING else "struggling"


def summaries(settings: CourseSettings, students: Sequence[StudentForecast]) -> list[ConceptSummary]:
    """A summary of each concept on which work has been set, in teaching order."""
    levels = defaultdict(list)
    for student in students:
        if student.handed_in and student.concepts:
            for key, level in student.concepts.items():
                if level is not None:
                    levels[key].append(level)
    found = []
    for key in concepts.in_teaching_order(settings, levels):
        bands = list(map(band, levels[key]))
        counts = map(bands.count, ("struggling", "developing", "secure"))
        found.append(ConceptSummary(key, concepts.label(settings, key), fmean(levels[key]), *counts))
    return found
