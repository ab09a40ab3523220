"""Train a model on one term or several: a sub-model for each fold, at each stage of the term."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import count

import numpy as np
from threadpoolctl import threadpool_limits

from lti_grader.assessment.arrays import Bools, days
from lti_grader.assessment.attempts import CourseTable, Cut
from lti_grader.assessment.baselines import baseline_inputs
from lti_grader.assessment.card import card_of, out_of_fold_record
from lti_grader.assessment.coursework import Coursework
from lti_grader.assessment.evidence import Evidence, TrainingSet, candidates, evidence_of
from lti_grader.assessment.features import use_of
from lti_grader.assessment.likeness import Repeats
from lti_grader.assessment.model import Model, Stage, TrainingTerm, folds_of, signatures, student_key
from lti_grader.assessment.options import Family, Options, check_exams
from lti_grader.assessment.records import Course, Exam
from lti_grader.assessment.results import Status
from lti_grader.assessment.submodel import FEWEST_STUDENTS, SubModel, fit_submodel
from lti_grader.assessment.targets import (
    Scale,
    Target,
    count_held,
    held_marks,
    last_date,
    marks_of,
    rescaled,
    scale_of,
)
from lti_grader.fuzzy import FeatureRank
from lti_grader.messages import msg

# Earlier stages end once these shares of the exercises count, and have fewer folds.
STAGE_SHARES = (0.0, 0.15, 0.3, 0.5, 0.75)
STAGE_FOLDS = 4
# Deadlines this many days apart, or fewer, belong to one stage.
SAME_STAGE_DAYS = 2
# Beyond this many students a sub-model gains nothing that matters, and training time stays bounded.
MOST_STUDENTS = 2000
# In a larger class, the list of files that repeat would be most of the model's size.
MOST_COMPARED = 500


class _Class:
    """One term's students, in an order that does not depend on the roster's."""

    def __init__(self, course: Course, options: Options) -> None:
        students = sorted(course.students, key=lambda each: student_key(each.id))
        self.table = CourseTable(replace(course, students=students), options.without)
        self.until = days(options.until, np.inf)
        self.aim([course.exam(name) or Exam(name) for name in options.target], list(options.target.values()))

    def aim(self, exams: Sequence[Exam], weights: Sequence[float]) -> None:
        self.target = Target(exams, weights, self.table)
        self.cut = self.table.cut(self.until, exams)
        self.whole = Coursework(self.table, self.cut)

    def stage_end(self, share: float) -> float | None:
        """When a stage of the term ends: midway between one deadline and the next."""
        dates = self.whole.schedule.dates
        dates = dates[dates <= self.whole.moment]
        if not dates.size:
            return None
        following = dates.searchsorted(dates[int(share * len(dates))] + SAME_STAGE_DAYS, side="right")
        return float(dates[following - 1 : following + 1].mean()) if following < len(dates) else None

    def at(self, share: float | None) -> Coursework | None:
        """The work at an earlier stage, if there is one, or at the last."""
        if share is None:
            return self.whole
        end = self.stage_end(share)
        cut = end and self.table.cut(end, self.target.exams)
        return Coursework(self.table, cut, self.whole.schedule) if cut else None


def train(
    course: Course,
    options: Options,
    progress: Callable[[int, int], None] | None = None,
    *,
    earlier: Sequence[Course] = (),
) -> Model:
    """Train a model.

    ``earlier`` holds past terms, newest first. What cannot be learned gives a model that says why.
    """
    check_exams(options.target, options.known)
    newest = _Class(course, options)
    others = [
        _Class(_like(each, course, options), options.model_copy(update={"until": None})) for each in earlier
    ]
    classes = [newest, *(each for each in others if each.target.marked.any())]
    marked = sum(each.target.marked.sum() for each in classes)
    stated_scale = newest.target.exams[0].scale
    if stand_in := marked < FEWEST_STUDENTS and _stand_in(newest.table, options, newest.cut):
        newest.aim([stand_in], [1])
        classes = [newest]
    elif options.until:
        for each in classes[1:]:
            _cut_alike(each, newest)
    known = [
        exam
        for name in options.known
        if (exam := course.exam(name)) and exam is not stand_in and Family.EXAMS not in options.without
    ]
    known.sort(key=lambda exam: last_date(exam, np.inf))

    ends = {newest.stage_end(share): share for share in STAGE_SHARES if options.earlier_stages}
    shares = [share for end, share in ends.items() if end]
    # A class may reach the last stage before it has the marks that the model was given.
    spare = options.earlier_stages and bool(known)
    total = (len(shares) + spare) * (min(options.folds, STAGE_FOLDS) + 1) + options.folds + 1
    steps, report = count(1), progress or (lambda done, total: None)
    scale = Scale(*stated_scale) if stand_in and stated_scale else None
    trainer = _Trainer(classes, options, scale, lambda: report(next(steps), total))

    # The matrices are small: more threads only contend, and could change the last digits.
    with threadpool_limits(1):
        dated = [exam for exam in known if exam.is_dated]
        stages = [trainer.stage(share, dated, STAGE_FOLDS) for share in shares]
        stages += [trainer.stage(None, [], STAGE_FOLDS)] if spare else []
        stages.append(trainer.stage(None, known, options.folds))
    if stand_in:
        stages = [_unvalidated(stage, stand_in.name, options.target_name) for stage in stages]
    return Model(
        options=options,
        terms=[
            TrainingTerm(
                cohort=each.table.course.cohort, roster=signatures(each.table, each.table.before(each.cut))
            )
            for each in classes
        ],
        schedule=newest.whole.schedule,
        lacking=sorted(newest.table.lacking(newest.cut)),
        has_runs=any(days(run.ran_at) <= newest.whole.moment for run in course.runs),
        stages=tuple(stages),
        stand_in=stand_in.name if stand_in else None,
        stand_in_scale=newest.target.shares(newest.target.marked)[1] if stand_in else None,
        exam_gaps=_exam_gaps(newest),
    )


def _like(course: Course, newest: Course, options: Options) -> Course:
    """A past term, with its known exams on the newest one's scales."""
    scales = {exam.name: exam.scale for exam in newest.exams if exam.name in options.known}
    return replace(course, exams=[rescaled(exam, scales.get(exam.name)) for exam in course.exams])


def _cut_alike(past: _Class, newest: _Class) -> None:
    """Cut a past term as many days after its first deadline as the newest one is."""
    theirs, ours = past.whole.schedule.dates, newest.whole.schedule.dates
    if theirs.size and ours.size:
        past.cut = past.table.cut(newest.until - ours[0] + theirs[0], past.target.exams)
        past.whole = Coursework(past.table, past.cut)


class _Trainer:
    def __init__(
        self, classes: Sequence[_Class], options: Options, scale: Scale | None, step: Callable[[], None]
    ) -> None:
        """``scale`` is that of the grades, where it is not that of the marks learned from."""
        self.classes, self.options, self.scale, self.step = classes, options, scale, step
        kinds = [(each.table.lacking(each.cut), bool(each.table.course.runs)) for each in classes]
        self.comparable = np.array([each == kinds[0] for each in kinds])

    def stage(self, share: float | None, exams: Sequence[Exam], n_folds: int) -> Stage:
        options, use, n_folds = self.options, use_of(self.options), min(n_folds, self.options.folds)
        works = {at: work for at, each in enumerate(self.classes) if (work := each.at(share))}
        first, targets = works[0], [self.classes[at].target for at in works]
        known = {each.name: each.scale for each in exams if count_held(each, first.table, first.cut)}
        terms = np.concatenate([np.full(work.size, at) for at, work in works.items()])
        sections = np.concatenate([work.table.section for work in works.values()])
        everyone = TrainingSet(
            Evidence.stacked(
                [evidence_of(work, use, candidates(work, use, known)) for work in works.values()]
            ),
            np.full((len(terms), 2), np.nan),
            np.concatenate([work.has_work for work in works.values()]),
            terms,
            np.unique(sections * len(self.classes) + terms, return_inverse=True)[1],
            self.comparable,
        )
        usable = np.concatenate([(each.marked | each.absent) for each in targets])
        usable &= np.concatenate([work.has_due for work in works.values()])
        ids = (each.id for work in works.values() for each in work.table.students)
        folds = folds_of(ids, n_folds, options.seed)

        def marked(among: Bools) -> tuple[TrainingSet, Scale]:
            parts = [each.shares(among[terms == at]) for at, each in zip(works, targets, strict=True)]
            return replace(everyone, marks=np.vstack([shares for shares, _ in parts])), parts[0][1]

        def fit(among: Bools) -> tuple[SubModel, Sequence[FeatureRank]]:
            students, scale = marked(among)
            students = students.rows(np.flatnonzero(among)[:MOST_STUDENTS])
            fitted = fit_submodel(students, self.scale or scale, options)
            self.step()
            return fitted

        submodels = [fit(usable & (folds != fold))[0] for fold in range(n_folds)]
        whole, ranks = fit(usable)
        students = marked(usable)[0]
        scored = usable & students.sat & students.has_work
        inputs = [baseline_inputs(work, list(known)) for work in works.values()]
        baselines = {
            key: np.concatenate([each.get(key, each["mean"] * np.nan) for each in inputs])[scored]
            for key in inputs[0]
        }
        record = out_of_fold_record(submodels, whole.scale, folds[scored], students.rows(scored), baselines)
        record["terms"] = [name for work in works.values() if (name := work.table.course.name)]
        record["absent"] = (usable & ~students.sat).sum()
        reached, elapsed = first.schedule.reached(first.moment)
        norms = first.norms
        return Stage(
            reached=reached,
            elapsed=elapsed,
            end=first.moment if np.isfinite(first.moment) else None,
            norms=norms if first.size <= MOST_COMPARED else norms.model_copy(update={"repeats": Repeats()}),
            known=known,
            folds=tuple(submodels),
            everyone=whole,
            card=card_of(whole, submodels, ranks, options.pass_mark, record),
        )


def _stand_in(table: CourseTable, options: Options, cut: Cut) -> Exam | None:
    """The latest exam with marks, for a first year in which the target has not been sat."""
    held = [
        exam
        for exam in table.course.exams
        if exam.name not in options.target
        and (exam.name in options.known if options.known else exam.is_dated)
        and count_held(exam, table, cut) >= FEWEST_STUDENTS
    ]
    return max(reversed(held), key=lambda exam: last_date(exam, 0), default=None)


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


def _exam_gaps(newest: _Class) -> dict[str, float]:
    table, shares = newest.table, newest.target.shares(newest.target.marked)[0].mean(axis=1)
    gaps = {}
    for exam in table.course.exams:
        marks = held_marks(exam, table, newest.cut).mean(axis=1)
        differences = scale_of(exam, marks_of(exam, table)).share(marks) - shares
        if (~np.isnan(differences)).sum() >= FEWEST_STUDENTS:
            gaps[exam.name] = round(float(np.nanmean(differences)), 4)
    return gaps
