"""What the assessment of one student needs to know about the rest of the class. It can be stored."""

from collections.abc import Iterator
from datetime import datetime

import numpy as np

from lti_grader.assessment.arrays import days, moment_of, ratio
from lti_grader.assessment.calibration import CORRECTED_SHIFT, NEW_CLASS_SHIFT, rmse
from lti_grader.assessment.evidence import Portfolio, portfolio_of
from lti_grader.assessment.ledger import Cut, Ledger
from lti_grader.assessment.model import Model, Stage
from lti_grader.assessment.norms import Norms
from lti_grader.assessment.options import FAMILY_LABELS, SUSPICION, Family
from lti_grader.assessment.records import Course, Exam, Exercise
from lti_grader.assessment.results import Record, Status
from lti_grader.assessment.schedule import Schedule
from lti_grader.assessment.targets import held_marks, marks_of, scale_of
from lti_grader.messages import Message, msg

# With fewer students than this, a group is measured against the model's own class.
SMALL_GROUP = 10
# From this many students, the latest file shows how far the course has got. Fewer may simply have left.
SHOWS_THE_DATE = 3
QUIET_DAYS = 14
RARELY_DONE = 0.1
# Work this many days from its usual time belongs to another term.
ANOTHER_TERM = 60
# How much of an exam's surprise carries over to the target: when last year's gap between the two is known,
# and when that exam may simply be easier or harder.
CARRIED_OVER, CARRIED_OVER_BLIND = 0.8, 0.5
# A table of norms that is empty when a class has no such evidence.
SHOWN_BY = {Family.SCORES: "usual_score", Family.TIMELINESS: "days_taken", Family.STATIC: "parses"}


class ClassStatistics(Record):
    version: int = 1
    model_id: str | None = None
    schedule: Schedule
    norms: Norms
    stage: int = -1
    same_class: bool = False
    shift: float = 0.0
    """How far this class sits from the model's, as a share of the scale."""
    shift_from: str | None = None
    warnings: tuple[Message, ...] = ()

    @property
    def allowance(self) -> float:
        return CORRECTED_SHIFT if self.shift_from else NEW_CLASS_SHIFT


def class_statistics(model: Model | None, course: Course, as_of: datetime | None = None) -> ClassStatistics:
    return survey(model, course, as_of)[0]


def survey(model: Model | None, course: Course, as_of: datetime | None) -> tuple[ClassStatistics, Portfolio]:
    if model is None:
        ledger = Ledger(course, SUSPICION)
        own = portfolio_of(ledger, cut_for(None, ledger, as_of))
        return ClassStatistics(schedule=own.schedule, norms=own.norms), own

    ledger = Ledger(course, model.options.without, _unseen_exercises(model, course))
    cut = cut_for(model, ledger, as_of)
    own, same_class = portfolio_of(ledger, cut), model.taught(ledger)
    held = {exam.name for exam in course.exams if not np.isnan(held_marks(exam, ledger, cut)).all()}
    stages = [at for at, stage in enumerate(model.stages) if held >= set(stage.known)] or [
        len(model.stages) - 1
    ]
    schedule = own.schedule
    warnings: list[Message] = []
    if _needs_a_timetable(model, course):
        at, schedule = _borrow_timetable(model, stages, own, same_class=same_class)
        warnings += _small_group_warnings(model, own, schedule)
    else:
        at = min(reversed(stages), key=lambda each: _distance(model.stages[each].schedule, schedule))
        if not model.stand_in and schedule.reached > 1.5 * model.stages[-1].schedule.reached + 1:
            warnings.append(
                msg("This class is much further into the term than the work that the model learned from.")
            )

        if not same_class and not _states_dates(course):
            schedule = _without_extras(schedule, own, model.stages[at].schedule)
        if (
            len(course.students) < SMALL_GROUP
            and course.cohort is None
            and not (same_class or _states_dates(course))
        ):
            warnings.append(
                msg(
                    "This group is small and the model does not know its exercises, so work that nobody "
                    "handed in does not count as missing."
                )
            )

    stage, large = model.stages[at], own.has_work.sum() >= SMALL_GROUP
    if large and not same_class:
        warnings += _missing_evidence_warnings(model, stage.norms, own.norms)
    norms = own.norms.against(stage.norms, large=bool(large))
    if not large:
        # A few files compared among themselves would all look original.
        verdicts = ("compared", "repeated", "compared_until")
        norms = norms.model_copy(update={name: getattr(stage.norms, name) for name in verdicts})
        norms = norms if same_class else norms.without_verdicts()
    statistics = ClassStatistics(
        model_id=model.id,
        schedule=schedule,
        norms=norms,
        stage=at,
        same_class=same_class,
        warnings=tuple(warnings),
    )
    portfolio = Portfolio(ledger, ledger.latest(cut), schedule, norms, cut)
    if not same_class and stage.everyone.status is not Status.ABSTAINS:
        statistics = _corrected(statistics, model, stage, portfolio)
    return statistics, portfolio


def cut_for(model: Model | None, ledger: Ledger, as_of: datetime | None) -> Cut:
    names = model.options.target if model else ()
    return ledger.cut(days(as_of, np.inf), [ledger.course.exam(name) or Exam(name) for name in names])


def _states_dates(course: Course) -> bool:
    return any(any(each.window) or each.section_windows for each in course.exercises)


def _needs_a_timetable(model: Model, course: Course) -> bool:
    """A few students' files do not show what was set, but the model knows it if the exercises are its own."""
    keys = set(model.stages[-1].schedule.keys)
    if len(course.students) >= SMALL_GROUP or _states_dates(course) or not keys:
        return False
    return 2 * sum((each.assignment, each.exercise) in keys for each in course.work) >= len(course.work)


def _unseen_exercises(model: Model, course: Course) -> list[Exercise]:
    """Where only files show what was set, the model's class supplies the exercises that nobody did."""
    theirs = model.stages[-1].schedule
    if _needs_a_timetable(model, course):
        return [exercise for stage in model.stages for exercise in stage.schedule.exercises]
    if _states_dates(course) or course.cohort is not None:
        return []
    changed = {
        name for name, _ in {(each.assignment, each.exercise) for each in course.work} - set(theirs.keys)
    }
    return [each for each in theirs.exercises if each.assignment not in changed]


def _without_extras(schedule: Schedule, own: Portfolio, theirs: Schedule) -> Schedule:
    """A larger class uncovers rare exercises that the model's never tried. They only earn credit."""
    known, done = set(theirs.keys), own.norms.rows("credit", schedule.keys)
    extra = np.array([key not in known for key in schedule.keys], dtype=bool) & ~(done >= RARELY_DONE)
    return schedule.model_copy(update={"weight": schedule.weight * ~extra[:, None]})


def _distance(stage: Schedule, own: Schedule) -> float:
    exercises = (stage.reached + 1) / (own.reached + 1)
    weeks = (stage.elapsed / 7 + 1) / (own.elapsed / 7 + 1)
    return float(np.abs(np.log([exercises, weeks])).sum())


def _borrow_timetable(
    model: Model, stages: list[int], own: Portfolio, *, same_class: bool
) -> tuple[int, Schedule]:
    last, files = model.stages[-1].schedule, own.files
    usual = dict(zip(last.keys, last.done_at, strict=True))
    delays = files.time - np.array([usual.get(key, np.nan) for key in own.ledger.keys])[files.exercise]
    delays = delays[~np.isnan(delays)]
    offset = float(np.median(delays)) if delays.size and abs(np.median(delays)) > ANOTHER_TERM else 0.0
    now = own.cut.by_section.max(initial=-np.inf)
    shows_the_date = offset or (not same_class and own.has_work.sum() >= SHOWS_THE_DATE)
    if np.isinf(now) and delays.size and shows_the_date:
        now = np.nanmax(files.time)
    now = min(now - offset, last.end or 0)
    at = min(reversed(stages), key=lambda each: abs((model.stages[each].schedule.end or 0) - now))
    return at, last.as_of(now).moved(offset)


def _small_group_warnings(model: Model, own: Portfolio, borrowed: Schedule) -> Iterator[Message]:
    yield msg("This group is small, so it is measured against the class that the model learned from.")
    if borrowed.end is None or own.schedule.end is None or np.isfinite(own.cut.by_section).any():
        return
    to_come = model.stages[-1].schedule.elapsed - borrowed.elapsed
    if max(to_come, borrowed.end - own.schedule.end) > QUIET_DAYS:
        yield msg(
            "So few files do not show how far the course has got, so the date is taken to be %(date)s. "
            "If that is wrong, give the date with --until.",
            date=f"{moment_of(borrowed.end):%Y-%m-%d}",
        )


def _missing_evidence_warnings(model: Model, theirs: Norms, own: Norms) -> Iterator[Message]:
    for family, table in SHOWN_BY.items():
        if family not in model.options.without and theirs.shows(table) and not own.shows(table):
            yield msg(
                "The model learned from evidence that this class lacks, so its estimates are less sure "
                "than they look: %(evidence)s.",
                evidence=FAMILY_LABELS[family],
            )


def _corrected(
    statistics: ClassStatistics, model: Model, stage: Stage, portfolio: Portfolio
) -> ClassStatistics:
    """Move a new class by the surprise in its latest exam, and warn if the model missed that exam."""
    ledger, submodel = portfolio.ledger, stage.everyone
    sat = [
        (exam, marks)
        for exam in ledger.course.exams
        if exam.name not in model.options.target
        and (
            ~np.isnan(marks := np.where(portfolio.has_work, held_marks(exam, ledger, portfolio.cut), np.nan))
        ).sum()
        >= SMALL_GROUP
    ]
    if not sat or not submodel.calibration:
        return statistics
    exam, marks = max(reversed(sat), key=lambda each: days(each[0].date_for(ledger.sections[0]), 0))
    rows, error = ~np.isnan(marks), submodel.calibration.error
    evidence = model.evidence(portfolio, stage).rows(rows)
    shares = scale_of(exam, marks_of(exam, ledger)).share(marks[rows]) - model.exam_gaps.get(exam.name, 0)
    surprises = shares - submodel.predict(evidence)
    trust = CARRIED_OVER if exam.name in model.exam_gaps else CARRIED_OVER_BLIND
    prior = (NEW_CLASS_SHIFT * error) ** 2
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
