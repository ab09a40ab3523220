"""Deciding what a course's model learns: which exam, from which class, knowing which earlier exams."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from lti_grader.assessment.options import SUSPICION, Family, Kind, Options
from lti_grader.assessment.submodel import FEWEST_STUDENTS
from lti_grader.db.course_settings import CourseSettings
from lti_grader.db.tables.courses import Cohort, Course
from lti_grader.db.tables.estimates import Purpose, TrainedModel
from lti_grader.db.tables.exams import Exam, ExamMark
from lti_grader.services.forecasting import models, scales
from lti_grader.services.forecasting.scales import GradeScale

AMPLE_MARKS = 30
"""With this many marks, a newer term is a better teacher than a larger one."""

_UNDATED = datetime.min.replace(tzinfo=UTC)
# Where dates and marks cannot tell which exam is the course's own, its name can.
_FINAL = re.compile(r"\bfinal", re.IGNORECASE)
_RESIT = re.compile(r"\b(re-?sit|re-?take|make[- ]?up|recupera|extraordinari)", re.IGNORECASE)


class Sitting(NamedTuple):
    exam: Exam
    marks: int

    @property
    def date(self) -> datetime:
        by_section = map(datetime.fromisoformat, self.exam.held_at_by_section.values())
        return self.exam.held_at or min(by_section, default=_UNDATED)


Sittings = dict[str, Sitting]


@dataclass(frozen=True)
class Plan:
    cohort: Cohort
    """The newest class to learn from."""
    earlier: Sequence[Cohort]
    """The other classes that have marks for the target, newest first."""
    target: dict[str, float]
    exam_title: str
    scale: GradeScale
    known: Sequence[Exam]
    """This term's exams that count as evidence."""
    settings: CourseSettings

    @property
    def cohorts(self) -> list[Cohort]:
        return [self.cohort, *self.earlier]

    def options(self, purpose: Purpose) -> Options:
        settings, for_staff = self.settings, purpose == Purpose.FORECAST
        without = frozenset(map(Family, settings.families_off))
        return Options(
            target=self.target,
            known=tuple(exam.key for exam in self.known if for_staff or exam.shown),
            without=without if for_staff or settings.release_all_evidence else without | SUSPICION,
            kind=Kind(settings.model_kind or Kind.FULL),
            pass_mark=self.scale.pass_mark,
            released=not for_staff,
        )


def plan(db: Session, course: Course) -> Plan | None:
    """Learn from every term that has marks for the target, led by the latest that has enough, else from
    this term's earlier exams. None with nothing to learn from, or nothing better than a borrowed model."""
    cohorts = db.scalars(select(Cohort).filter_by(course_id=course.id).order_by(*scales.NEWEST_TERM_FIRST))
    terms = [(cohort, _sittings(db, cohort)) for cohort in cohorts]
    current = terms[0][1]
    borrowed = model if (model := models.in_use(db, course)) and model.cohort_id is None else None
    target = course.settings.target or _default_target([sittings for _, sittings in terms], borrowed)
    if not target:
        return None
    # A few early marks must not displace what a whole class taught.
    most = max(_marks_in(sittings, target) for _, sittings in terms)
    enough = max(min(0.75 * most, AMPLE_MARKS), FEWEST_STUDENTS if borrowed or most >= FEWEST_STUDENTS else 1)
    marked = [(cohort, sittings) for cohort, sittings in terms if _marks_in(sittings, target) >= enough]
    if not marked and borrowed and borrowed.target.keys() == target.keys():
        return None
    cohort, sittings = marked[0] if marked else terms[0]
    known = [exam for exam in _held_before(current, target) if _marks_in(sittings, [exam.key])]
    if not target.keys() <= sittings.keys() or not (marked or known):
        return None
    exams = [(current.get(key) or sittings[key]).exam for key in target]
    earlier = [one for one, held in terms[1:] if one is not cohort and _marks_in(held, target)]
    title, scale = " + ".join(exam.title for exam in exams), scales.for_exam(course.settings, exams[0])
    return Plan(cohort, earlier, dict(target), title, scale, known, course.settings)


def _sittings(db: Session, cohort: Cohort) -> Sittings:
    """Oldest first."""
    marks = select(func.count()).where(ExamMark.exam_id == Exam.id).scalar_subquery()
    sittings = [Sitting(*row) for row in db.execute(select(Exam, marks).filter_by(cohort_id=cohort.id))]
    return {one.exam.key: one for one in sorted(sittings, key=lambda one: (one.date, one.exam.id))}


def _marks_in(sittings: Sittings, keys: Iterable[str]) -> int:
    """How many marks the least sat of these exams has."""
    return min(sittings[key].marks if key in sittings else 0 for key in keys)


def _default_target(terms: list[Sittings], borrowed: TrainedModel | None) -> dict[str, float]:
    """The last exam: an earlier term's where there is one, since this term may only have had its midterm."""
    if borrowed:
        return borrowed.target
    for sittings in [*terms[1:], terms[0]]:
        most = max((one.marks for one in sittings.values()), default=0)
        # Few sit a resit, so it is nobody's idea of the course's exam. This term's may yet get its marks.
        main = [
            one
            for one in sittings.values()
            if 2 * one.marks >= most or (sittings is terms[0] and not one.marks)
        ]
        if most:
            return {_last(main).exam.key: 1.0}
    return {}


def _last(sittings: list[Sitting]) -> Sitting:
    sittings = [one for one in sittings if not _RESIT.search(one.exam.title)] or sittings
    if sittings[0].date == _UNDATED:
        sittings = [one for one in sittings if _FINAL.search(one.exam.title)] or sittings
    return sittings[-1]


def _held_before(sittings: Sittings, target: dict[str, float]) -> list[Exam]:
    """Once the target has marks, only dates can show that a column is earlier and does not give it away."""
    sat = [sittings[key].date for key in target if key in sittings and sittings[key].marks]
    return [
        one.exam
        for key, one in sittings.items()
        if one.marks and key not in target and (not sat or _UNDATED < one.date < min(sat))
    ]
