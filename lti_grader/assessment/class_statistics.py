"""What the assessment of one student needs to know about the rest of the class. It can be stored."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

import numpy as np

from lti_grader.assessment import likeness
from lti_grader.assessment.arrays import days, first_known, moment_of, ratio
from lti_grader.assessment.attempts import CourseTable, Cut
from lti_grader.assessment.calibration import rmse
from lti_grader.assessment.coursework import Coursework, Norms
from lti_grader.assessment.evidence import Evidence, evidence_of
from lti_grader.assessment.features import use_of
from lti_grader.assessment.likeness import Repeats
from lti_grader.assessment.model import Model
from lti_grader.assessment.options import FAMILY_LABELS, SUSPICION, Family
from lti_grader.assessment.records import Course, Exam, Exercise
from lti_grader.assessment.results import Record, Status
from lti_grader.assessment.schedule import DAYS_TO_DO, Schedule, schedule_of
from lti_grader.assessment.targets import count_held, held_marks, last_date, marks_of, scale_of
from lti_grader.messages import Message, msg

# With fewer students than this, a group is measured against the model's own class.
SMALL_GROUP = 10
# From this many students, the latest file shows how far the course has got. Fewer may simply have left.
SHOWS_THE_DATE = 3
QUIET_DAYS = 14
# The model's own class has got as far as it had in training, if its work stops this few days short.
SAME_DATE_DAYS = 7
# Work this many days from its usual time belongs to another term.
ANOTHER_TERM = 60
# How much of an exam's surprise carries over to the target: when last year's gap between the two is known,
# and when that exam may simply be easier or harder.
CARRIED_OVER, CARRIED_OVER_BLIND = 0.8, 0.5


class ClassStatistics(Record):
    version: int = 2
    model_id: str | None = None
    schedule: Schedule
    norms: Norms
    now: float | None = None
    """How far the course is taken to have got, where no date was given."""
    stage: int = -1
    term: int | None = None
    """Which of the model's terms this class is."""
    shift: float = 0.0
    """How far this class sits from the model's, as a share of the scale."""
    shift_from: str | None = None
    warnings: tuple[Message, ...] = ()


def class_statistics(model: Model | None, course: Course, as_of: datetime | None = None) -> ClassStatistics:
    return survey(model, course, as_of)[0]


def survey(model: Model | None, course: Course, as_of: datetime | None) -> tuple[ClassStatistics, Coursework]:
    if model is None:
        table = CourseTable(course, SUSPICION)
        work = Coursework(table, cut_for(None, table, as_of))
        return ClassStatistics(schedule=work.schedule, norms=work.norms, now=_finite(work.now)), work

    borrows = _needs_a_timetable(model, course)
    table = model.table_for(course, model.schedule.exercises if borrows else _unseen_exercises(model, course))
    cut, term = cut_for(model, table, as_of), model.term_of(table)
    known, now = (model.schedule if term == 0 else None), None
    if borrows:
        known, now = _borrowed_timetable(model, table, cut, term)
    own = Coursework(table, cut, schedule_of(table, table.before(cut), known), now=now)
    end = model.stages[-1].end
    if term == 0 and end and 0 < end - own.now <= SAME_DATE_DAYS:
        own = Coursework(table, cut, own.schedule, now=end)
    stage, work, _ = _at_its_stage(model, own, term)
    statistics = ClassStatistics(
        model_id=model.id,
        schedule=work.schedule,
        norms=work.norms,
        now=_finite(work.now),
        stage=stage,
        term=term,
        warnings=tuple(_warnings(model, work, term, borrows=borrows)),
    )
    return _corrected(statistics, model, work) if term is None else statistics, work


def cut_for(model: Model | None, table: CourseTable, as_of: datetime | None) -> Cut:
    names = model.options.target if model else ()
    return table.cut(days(as_of, np.inf), [table.course.exam(name) or Exam(name) for name in names])


def _finite(day: float) -> float | None:
    return day if np.isfinite(day) else None


def _at_its_stage(model: Model, own: Coursework, term: int | None) -> tuple[int, Coursework, Evidence]:
    """The stage nearest to a class, and the class's work as that stage reads it."""
    table, cut = own.table, own.cut
    held = {exam.name for exam in table.course.exams if count_held(exam, table, cut)}
    reached, elapsed = own.schedule.reached(own.moment)

    def distance(at: int) -> float:
        stage = model.stages[at]
        weeks = (stage.elapsed + 7) / (elapsed + 7) if own.schedule.dates.size else 1
        return float(np.abs(np.log([(stage.reached + 1) / (reached + 1), weeks])).sum())

    usable = [at for at, stage in enumerate(model.stages) if held >= set(stage.known)]
    at = min(reversed(usable), key=distance, default=len(model.stages) - 1)
    stage, work, large = model.stages[at], own, own.has_work.sum() >= SMALL_GROUP
    # The model's norms never change, so no classmate's upload can move a released grade.
    # They also say what a file usually earns, which a class without scores cannot.
    if model.options.for_release or not large or Family.SCORES in table.lacking(cut) - table.without:
        repeats = stage.norms.repeats if term == 0 else Repeats()
        if large and Family.LIKENESS not in table.without:
            repeats = likeness.find_repeats(table, own.gains[own.best])
        work = Coursework(
            table, cut, own.schedule, stage.norms.model_copy(update={"repeats": repeats}), own.now
        )
    return at, work, evidence_of(work, use_of(model.options), stage.features)


def _states_dates(course: Course) -> bool:
    return any(any(each.window) or each.section_windows for each in course.exercises)


def _needs_a_timetable(model: Model, course: Course) -> bool:
    """A few students' files do not show what was set, but the model knows it if the exercises are its own."""
    keys = set(model.schedule.keys)
    if len(course.students) >= SMALL_GROUP or _states_dates(course) or not keys:
        return False
    return 2 * sum((each.assignment, each.exercise) in keys for each in course.work) >= len(course.work)


def _unseen_exercises(model: Model, course: Course) -> list[Exercise]:
    """Where only files show what was set, the model's class supplies the exercises that few or none did."""
    if _states_dates(course) or course.cohort is not None:
        return []
    keys = set(model.schedule.keys)
    # An assignment is the model's if most of its files are for exercises that the model knows.
    votes: Counter[str] = Counter()
    for each in course.work:
        votes[each.assignment] += 1 if each[1:3] in keys else -1
    return [each for each in model.schedule.exercises if votes[each.assignment] > 0]


def _borrowed_timetable(
    model: Model, table: CourseTable, cut: Cut, term: int | None
) -> tuple[Schedule, float | None]:
    """The model's timetable, moved to this group's term, and the date to assume if its files cannot say."""
    theirs, attempts = model.schedule, table.before(cut)
    due, opens = (
        theirs.aligned(each, table)[attempts.exercise, table.section[attempts.student]]
        for each in (theirs.due, theirs.opens)
    )
    delays = first_known(attempts.due - due, attempts.time - opens - DAYS_TO_DO / 2)
    delay = np.median(delays[~np.isnan(delays)]) if not np.isnan(delays).all() else 0
    offset = float(delay) if abs(delay) > ANOTHER_TERM else 0.0
    shows_the_date = offset or (term is None and len(set(attempts.student)) >= SHOWS_THE_DATE)
    return theirs.moved(offset), None if cut.dated or shows_the_date else model.stages[-1].end


def _warnings(model: Model, work: Coursework, term: int | None, *, borrows: bool) -> Iterator[Message]:
    course, reached = work.table.course, work.schedule.reached(work.moment)[0]
    if borrows:
        yield msg("This group is small, so it is measured against the class that the model learned from.")
        latest = np.fmax.reduce(work.attempts.time, initial=np.nan)
        unsure = reached < model.stages[-1].reached or work.moment - latest > QUIET_DAYS
        if unsure and np.isfinite(work.now) and np.isinf(work.cut.by_section).all():
            yield msg(
                "So few files do not show how far the course has got, so the date is taken to be %(date)s. "
                "If that is wrong, give the date with --until.",
                date=f"{moment_of(work.now):%Y-%m-%d}",
            )
    elif not model.stand_in and reached > 1.5 * model.stages[-1].reached + 1:
        yield msg("This class is much further into the term than the work that the model learned from.")
    if term is not None or borrows:
        return
    if work.has_work.sum() >= SMALL_GROUP:
        for family in sorted(work.table.lacking(work.cut) - work.table.without):
            yield msg(
                "The model learned from evidence that this class lacks, so its estimates are less sure "
                "than they look: %(evidence)s.",
                evidence=FAMILY_LABELS[family],
            )
    elif course.cohort is None and not _states_dates(course):
        yield msg(
            "This group is small and the model does not know its exercises, so work that nobody "
            "handed in does not count as missing."
        )


def _corrected(statistics: ClassStatistics, model: Model, work: Coursework) -> ClassStatistics:
    """Move a new class by the surprise in its latest exam, and warn if the model missed that exam.

    The surprise is judged by the work as it stood at that exam, so no later upload moves it.
    """
    table = work.table
    sat = [
        exam
        for exam in table.course.exams
        if exam.name not in model.options.target and count_held(exam, table, work.cut) >= SMALL_GROUP
    ]
    if not sat:
        return statistics
    exam = max(reversed(sat), key=lambda each: last_date(each, 0))
    cut = replace(work.cut, by_section=np.minimum(work.cut.by_section, table.cut(np.inf, [exam]).by_section))
    stage, then, evidence = _at_its_stage(model, Coursework(table, cut, work.schedule, now=work.now), None)
    marks, submodel = held_marks(exam, table, work.cut).mean(axis=1), model.stages[stage].everyone
    rows = ~np.isnan(marks) & then.has_work & then.has_due
    if rows.sum() < SMALL_GROUP or submodel.status is Status.ABSTAINS or not submodel.calibration:
        return statistics
    error = submodel.calibration.error
    shares = scale_of(exam, marks_of(exam, table)).share(marks[rows]) - model.exam_gaps.get(exam.name, 0)
    surprises = shares - submodel.predict(evidence.rows(rows), None).clip(0, 1)
    trust = CARRIED_OVER if exam.name in model.exam_gaps else CARRIED_OVER_BLIND
    prior = (submodel.calibration.class_spread * error) ** 2
    shift = trust * surprises.mean() * float(ratio(prior, prior + surprises.var() / rows.sum()))

    warnings = list(statistics.warnings)
    if abs(surprises.mean()) > error or surprises.std() > max(1.05 * shares.std(), 1.3 * error):
        warnings.append(
            msg(
                "The model missed this class's %(exam)s by about %(error)s marks, where its usual error is "
                "%(usual)s. Check its estimates before you release them.",
                exam=exam.name,
                error=round(rmse(surprises) * submodel.scale.span, 1),
                usual=round(error * submodel.scale.span, 1),
            )
        )
    return statistics.model_copy(
        update={"shift": float(shift), "shift_from": exam.name, "warnings": tuple(warnings)}
    )
