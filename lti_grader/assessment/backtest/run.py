"""Run a back-test: the product's own model and its rivals, on the same students and folds."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from math import ceil

import numpy as np
from threadpoolctl import threadpool_limits

from lti_grader.assessment.arrays import Floats, moment_of
from lti_grader.assessment.attempts import CourseTable
from lti_grader.assessment.backtest import rivals, scoring
from lti_grader.assessment.backtest.paper import experiment
from lti_grader.assessment.backtest.results import Backtest, Week
from lti_grader.assessment.backtest.sample import Sample
from lti_grader.assessment.calibration import rmse
from lti_grader.assessment.model import Model
from lti_grader.assessment.options import SUSPICION, Family, Kind, Options
from lti_grader.assessment.records import Course
from lti_grader.assessment.submodel import FEWEST_STUDENTS
from lti_grader.assessment.training import train
from lti_grader.errors import UserError
from lti_grader.fuzzy import FuzzyArray
from lti_grader.messages import Message, msg

Report = Callable[[int, int], None]

# A longer course is looked at every second or third week.
MOST_WEEKS = 26


def backtest(
    course: Course, options: Options, progress: Report | None = None, *, paper: bool = False
) -> Backtest:
    """Back-test the model on a course.

    ``options.earlier_stages`` adds the errors week by week, and ``paper`` the paper's experiment.
    """
    sample = Sample.of(CourseTable(course, options.without), options, options.until)
    counts = {
        "options": options,
        "students": len(sample.rows),
        "left_out": len(course.students) - len(sample.rows),
    }
    if not sample.is_testable:
        return Backtest(verdict=_why_untestable(sample), **counts)
    static = None if Family.STATIC in options.without else rivals.static_table(sample)
    if paper and static is None:
        raise UserError("The paper's experiment needs measurements of source code, and there are none.")

    bar = _ProgressCounter(progress, total=10 + 10 * paper)
    with threadpool_limits(1):
        model = train(course, options, bar.part(4))
        sample = sample.knowing(model)
        estimates = sample.estimates(model)
        weeks = tuple(_weeks(sample, model)) if options.earlier_stages else ()
        bar.part(1)(1, 1)
        forecasts = {"model": estimates.grade} | sample.baselines()
        others, report = _other_forecasts(sample, options, static), bar.part(5)
        for done, (key, forecast) in enumerate(others.items(), start=1):
            forecasts[key] = forecast()
            report(done, len(others))
        study = (
            experiment(sample, static, forecasts, options.seed, bar.part(10)) if paper and static else None
        )

    scores = scoring.accuracies(forecasts, sample.marks, model.card.pass_mark, options.seed)
    given = estimates.given
    return Backtest(
        verdict=scoring.verdict(scores, estimates),
        abstained=(~given).sum(),
        scores=scores,
        coverage=scoring.coverage(estimates, sample.marks),
        interval_width=(estimates.high - estimates.low)[given].mean() if given.any() else None,
        sections=scoring.by_section(sample, estimates),
        weeks=weeks,
        points=model.card.points if given.any() else (),
        # The card's own record would repeat these figures.
        card=model.card.model_copy(update={"scores": (), "points": (), "coverage": None}),
        paper=study,
        **counts,
    )


class _ProgressCounter:
    """One progress bar over several jobs, each of which counts its own steps."""

    def __init__(self, progress: Report | None, total: int) -> None:
        self.report, self.total, self.given_out = progress or (lambda done, total: None), total, 0

    def part(self, size: int) -> Report:
        start = self.given_out
        self.given_out += size
        return lambda done, total: self.report(100 * start + 100 * size * done // total, 100 * self.total)


def _why_untestable(sample: Sample) -> Message:
    if len(sample.rows) > FEWEST_STUDENTS and not np.ptp(sample.marks):
        return msg("There is nothing to test: everyone has the same mark.")
    return msg(
        "There is nothing to test: a back-test needs more than %(needed)s students with both work "
        "and a mark, and there are %(count)s.",
        needed=FEWEST_STUDENTS,
        count=len(sample.rows),
    )


def _other_forecasts(
    sample: Sample, options: Options, static: FuzzyArray | None
) -> dict[str, Callable[[], Floats]]:
    def variant(**changes: object) -> Floats:
        changed = options.model_copy(update={"earlier_stages": False, **changes})
        return sample.estimates(train(sample.work.table.course, changed)).grade

    others: dict[str, Callable[[], Floats]] = {}
    if options.kind is not Kind.PAPER and not options.without >= SUSPICION:
        others["released"] = partial(variant, without=options.without | SUSPICION)
    if options.kind is Kind.FULL:
        others["index"] = partial(variant, kind=Kind.INDEX)
    if (evidence := sample.evidence.rows(sample.rows).informative()).names:
        others["forest"] = partial(rivals.forest_forecast, sample, evidence.values, options.seed)
    if static is not None:
        others["static_forest"] = partial(rivals.forest_forecast, sample, static.centres, options.seed)
        others["rubric"] = lambda: sample.line(rivals.rubric_totals(sample.work))
        if options.kind is not Kind.PAPER:
            others["paper"] = partial(variant, kind=Kind.PAPER)
    return others


def _weeks(whole: Sample, model: Model) -> Iterator[Week]:
    """What the model would have said at the end of each week, beside baselines fitted for that week."""
    times = whole.work.gains.time[~np.isnan(whole.work.gains.time)]
    if not times.size:
        return
    start, end = np.quantile(times, [0.01, 0.99])
    course, options = whole.work.table.course, model.options
    # Nothing says that an undated exam had been sat by an earlier week.
    exams = [each for each in course.exams if each.name in options.target or each.is_dated]
    table = CourseTable(replace(course, exams=exams), options.without)
    n_weeks = int((end - start) // 7)
    for week in range(1, n_weeks + 1, ceil(n_weeks / MOST_WEEKS) or 1):
        until = moment_of(start + 7 * week)
        sample = Sample.of(table, options, until).knowing(model)
        if sample.is_testable:
            estimates = sample.estimates(model)
            forecasts = {"model": estimates.grade} | sample.baselines()
            yield Week(
                week=week,
                until=until,
                students=len(sample.rows),
                rmse={key: rmse(forecast - sample.marks) for key, forecast in forecasts.items()},
                coverage=scoring.coverage(estimates, sample.marks),
            )
