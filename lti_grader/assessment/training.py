"""Train a model on a course: a sub-model for each fold, at each stage of the term."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import count

import numpy as np
from threadpoolctl import threadpool_limits

from lti_grader.assessment.arrays import Bools, days
from lti_grader.assessment.baselines import baseline_inputs
from lti_grader.assessment.card import card_of, out_of_fold_record
from lti_grader.assessment.evidence import Evidence, Portfolio, portfolio_of
from lti_grader.assessment.ledger import Cut, Ledger
from lti_grader.assessment.model import Model, Stage, folds_of, signatures, student_key
from lti_grader.assessment.options import Family, Options
from lti_grader.assessment.records import Course, Exam
from lti_grader.assessment.results import Status
from lti_grader.assessment.schedule import Schedule
from lti_grader.assessment.submodel import FEWEST_STUDENTS, Fitted, fit_submodel
from lti_grader.assessment.targets import Scale, Target, evidence_of, held_marks, marks_of, scale_of
from lti_grader.errors import UserError
from lti_grader.messages import msg

# Earlier stages end where the class had reached these shares of the exercises, and have fewer folds.
STAGE_SHARES = (0.0, 0.15, 0.3, 0.5, 0.75)
STAGE_FOLDS = 4
# Beyond this many students a sub-model gains nothing that matters, and training time stays bounded.
MOST_STUDENTS = 2000
# In a larger class, the list of files that repeat would be most of the model's size.
MOST_VERDICTS = 500


def gather(
    course: Course, as_of: datetime | None = None, without: Collection[Family] = (), known: Sequence[str] = ()
) -> tuple[Portfolio, Evidence]:
    """A class's work and its table of features, with a row for everyone on the roster."""
    ledger = Ledger(course, without)
    portfolio = portfolio_of(ledger, ledger.cut(days(as_of, np.inf)))
    return portfolio, evidence_of(portfolio, dict.fromkeys(known))


def train(
    course: Course,
    options: Options,
    progress: Callable[[int, int], None] | None = None,
    *,
    earlier: Sequence[Course] = (),
) -> Model:
    """A class that cannot be learned from gives a model that abstains, and says why."""
    if both := set(options.known) & set(options.target):
        raise UserError("%(exam)s cannot be both the exam to estimate and one already known.", exam=min(both))
    ledger = Ledger(
        replace(course, students=sorted(course.students, key=lambda each: student_key(each.id))),
        options.without,
    )
    exams = [course.exam(name) or Exam(name) for name in options.target]
    target = Target(exams, list(options.target.values()), ledger)
    until = days(options.until, np.inf)
    stand_in = (
        None
        if target.marked.sum() >= FEWEST_STUDENTS
        else _stand_in(ledger, options, ledger.cut(until, exams))
    )
    if stand_in:
        target = Target([stand_in], [1], ledger)
    known = [
        exam
        for name in options.known
        if (exam := course.exam(name)) and exam is not stand_in and Family.EXAMS not in options.without
    ]
    known.sort(key=lambda exam: max(days(exam.date_for(each), np.inf) for each in ("", *ledger.sections)))

    cut = ledger.cut(until, target.exams)
    last = portfolio_of(ledger, cut)
    cuts = (
        [ledger.cut(day, target.exams) for day in _stage_ends(last.schedule)]
        if options.earlier_stages
        else []
    )
    # A class may reach the last stage before it has the marks that the model was given.
    spare = options.earlier_stages and bool(known)
    total = (len(cuts) + spare) * (min(options.folds, STAGE_FOLDS) + 1) + options.folds + 1
    steps, report = count(1), progress or (lambda done, total: None)
    trainer = _Trainer(
        target, options, exams[0].scale if stand_in else None, lambda: report(next(steps), total)
    )

    # The matrices are small: more threads only contend, and could change the last digits.
    with threadpool_limits(1):
        dated = [exam for exam in known if exam.is_dated]
        stages = [trainer.stage(portfolio_of(ledger, each), dated, final=False) for each in cuts]
        stages += [trainer.stage(last, [], final=False)] if spare else []
        stages.append(trainer.stage(last, known, final=True))
    if stand_in:
        stages = [_unvalidated(stage, stand_in.name, options.target_name) for stage in stages]
    return Model(
        options=options,
        cohort=course.cohort,
        roster=signatures(ledger, ledger.before(cut)),
        stages=tuple(stages),
        stand_in=stand_in.name if stand_in else None,
        stand_in_scale=target.shares(target.marked)[1] if stand_in else None,
        exam_gaps=_exam_gaps(ledger, target, cut),
    )


class _Trainer:
    def __init__(
        self, target: Target, options: Options, scale: tuple[float, float] | None, step: Callable[[], None]
    ) -> None:
        """``scale`` is that of the grades, where it is not that of the marks learned from."""
        self.target, self.options, self.step = target, options, step
        self.scale = Scale(*scale) if scale else None

    def stage(self, portfolio: Portfolio, exams: Sequence[Exam], *, final: bool) -> Stage:
        options, ledger = self.options, portfolio.ledger
        known = {
            each.name: each.scale
            for each in exams
            if not np.isnan(held_marks(each, ledger, portfolio.cut)).all()
        }
        evidence = evidence_of(portfolio, known)
        usable = self.target.marked & portfolio.has_work
        n_folds = options.folds if final else min(options.folds, STAGE_FOLDS)
        folds = folds_of((each.id for each in ledger.students), n_folds, options.seed)

        def fit(among: Bools) -> Fitted:
            rows = np.flatnonzero(among)[:MOST_STUDENTS]
            shares, scale = self.target.shares(rows)
            fitted = fit_submodel(
                evidence.rows(rows),
                shares[rows],
                self.scale or scale,
                options.kind,
                options.seed,
                tuned=final,
            )
            self.step()
            return fitted

        submodels = [fit(usable & (folds != fold)).submodel for fold in range(n_folds)]
        everyone, ranks = fit(usable)
        marks = everyone.scale.mark(self.target.shares(usable)[0][usable].mean(axis=1))
        baselines = {key: each[usable] for key, each in baseline_inputs(portfolio, evidence).items()}
        record = out_of_fold_record(submodels, folds[usable], evidence.rows(usable), marks, baselines)
        return Stage(
            schedule=portfolio.schedule,
            norms=portfolio.norms if portfolio.size <= MOST_VERDICTS else portfolio.norms.without_verdicts(),
            known=known,
            folds=tuple(submodels),
            everyone=everyone,
            card=card_of(everyone, submodels, ranks, options.pass_mark, record),
        )


def _stage_ends(schedule: Schedule) -> list[float]:
    """Each stage ends midway between the class's reaching one exercise and the next."""
    reached = np.sort(schedule.reached_at[~np.isnan(schedule.reached_at)])
    if not reached.size:
        return []
    # Even the first stage needs a week of work to learn from.
    after = np.maximum(
        reached[(np.array(STAGE_SHARES) * len(reached)).astype(int)], (schedule.start or 0) + 6
    )
    following = np.unique(np.searchsorted(reached, after + 1, side="right"))
    return [float(reached[at - 1] + reached[at]) / 2 for at in following if 0 < at < len(reached)]


def _stand_in(ledger: Ledger, options: Options, cut: Cut) -> Exam | None:
    """The latest exam with marks, for a first year in which the target has not been sat."""
    candidates = [
        exam
        for exam in ledger.course.exams
        if exam.name not in options.target
        and (exam.name in options.known if options.known else exam.is_dated)
        and (~np.isnan(held_marks(exam, ledger, cut))).sum() >= FEWEST_STUDENTS
    ]
    return max(
        reversed(candidates), key=lambda exam: days(exam.date_for(ledger.sections[0]), 0), default=None
    )


def _unvalidated(stage: Stage, stand_in: str, target: str) -> Stage:
    if stage.everyone.calibration is None:
        return stage
    summary = msg(
        "Unvalidated: nobody has sat %(target)s yet, so this forecast rests on %(exam)s and the work since. "
        "The errors shown are those for %(exam)s.",
        target=target,
        exam=stand_in,
    )
    card = stage.card.model_copy(update={"status": Status.UNVALIDATED, "summary": summary})
    return stage.model_copy(update={"card": card})


def _exam_gaps(ledger: Ledger, target: Target, cut: Cut) -> dict[str, float]:
    shares = target.shares(target.marked)[0].mean(axis=1)
    gaps = {}
    for exam in ledger.course.exams:
        differences = scale_of(exam, marks_of(exam, ledger)).share(held_marks(exam, ledger, cut)) - shares
        if (~np.isnan(differences)).sum() >= FEWEST_STUDENTS:
            gaps[exam.name] = round(float(np.nanmean(differences)), 4)
    return gaps
