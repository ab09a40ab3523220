"""One predictor, which selects, calibrates and abstains on its own training students alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from lti_grader.assessment.arrays import Floats, group_mean
from lti_grader.assessment.calibration import (
    USUAL_CLASS_SPREAD,
    Calibration,
    beats_average,
    class_spread,
    rmse,
)
from lti_grader.assessment.evidence import Evidence, TrainingSet
from lti_grader.assessment.features import Use, feature_of, use_of
from lti_grader.assessment.index import ProgressIndex, fit_index
from lti_grader.assessment.options import Family, Kind, Options
from lti_grader.assessment.results import Record, Status
from lti_grader.assessment.rules import Predictor, learn_rules, weigh_rules
from lti_grader.assessment.sitting import AttendanceModel, fit_sitting
from lti_grader.assessment.targets import Scale
from lti_grader.fuzzy import FeatureRank
from lti_grader.messages import Message, msg

FEWEST_STUDENTS = 8
# A term with this many students keeps half of its difference from the others.
LEVEL_PRIOR = 4


class SubModel(Record):
    """One fold's predictor and calibration.

    It works on marks from 0 to 1. One that abstains may still have a predictor, for chances alone.
    """

    status: Status
    explanation: Message
    students: int
    scale: Scale
    predictor: Predictor | None = None
    levels: tuple[float, ...] = (0.0,)
    """What each term adds to the predictor's output."""
    calibration: Calibration | None = None
    sitting: AttendanceModel | None = None

    def predict(self, evidence: Evidence, term: int | None) -> Floats:
        """Predict marks for students of one of the model's terms, or of a new one.

        They may pass the ends of the scale.
        """
        assert self.predictor
        return self.predictor.predict(evidence) + (0 if term is None else self.levels[term])


@dataclass(frozen=True)
class _Fit:
    """An index, and the marks with each term's level taken out."""

    students: TrainingSet
    index: ProgressIndex
    levels: Floats
    marks: Floats

    @classmethod
    def of(cls, students: TrainingSet, use: Use) -> "_Fit":
        centres = students.marks.mean(axis=1)
        index = fit_index(students.evidence, centres, students.terms, use)
        residuals = centres - index(index.standardised(students.evidence))
        means = group_mean(students.terms, residuals, len(students.comparable))
        counts = np.bincount(students.terms, minlength=len(means))
        trust, anchors = counts / (counts + LEVEL_PRIOR), students.anchors
        shift = np.average(means[anchors], weights=trust[anchors])
        levels = trust * np.nan_to_num(means - shift)
        index = index.model_copy(update={"intercept": index.intercept + float(shift)})
        return cls(students, index, levels, students.marks - levels[students.terms, None])

    def plain(self, kind: Kind) -> Predictor:
        """A predictor with no rules but those on the index."""
        if kind is Kind.INDEX:
            return Predictor(index=self.index.keeping(()))
        return weigh_rules(self.index, self.students.evidence, self.marks.mean(axis=1))

    def searched(self, seed: int) -> tuple[Predictor, Sequence[FeatureRank]]:
        return learn_rules(self.index, self.students.evidence, self.marks, seed)


def fit_submodel(
    everyone: TrainingSet, scale: Scale, options: Options
) -> tuple[SubModel, Sequence[FeatureRank]]:
    kind, use, seed = options.kind, use_of(options), options.seed
    students = everyone.rows(everyone.sat & everyone.has_work)
    evidence, centres, terms = students.evidence.informative(), students.marks.mean(axis=1), students.terms
    if kind is Kind.PAPER:
        static = [name for name in evidence.names if feature_of(name).family is Family.STATIC]
        evidence = evidence.columns([name for name in static if not feature_of(name).prior])
    if obstacle := _obstacle(evidence, centres):
        return SubModel(status=Status.ABSTAINS, explanation=obstacle, students=len(centres), scale=scale), ()

    students = replace(students, evidence=evidence)
    whole, folds = _Fit.of(students, use), students.inner_folds(seed)
    inner = [_Fit.of(students.rows(~held), use) for held in folds]

    def held_out(predictors: Sequence[Predictor]) -> Floats:
        predicted = np.empty(len(centres))
        for held, fit, predictor in zip(folds, inner, predictors, strict=True):
            predicted[held] = predictor.predict(evidence.rows(held)) + fit.levels[terms[held]]
        return predicted.clip(0, 1)

    predictor, predicted = whole.plain(kind), held_out([fit.plain(kind) for fit in inner])
    ranks: Sequence[FeatureRank] = ()
    if kind is not Kind.INDEX:
        richer, ranks = whole.searched(seed)
        # Rules on other features stay only if searching for them afresh predicts the inner folds better.
        if richer.rules and richer.rules.feature_names[1:]:
            trial = held_out([fit.searched(seed)[0] for fit in inner])
            if rmse(trial - centres) < rmse(predicted - centres):
                predictor, predicted = richer, trial
        predictor = predictor.without_cliffs()

    by_term = group_mean(terms, centres, len(students.comparable))[terms]
    status = Status.LEARNED
    why = msg("Learned from the work and marks of %(count)s students.", count=len(centres))
    if not beats_average(predicted - by_term, 0 * by_term, centres - by_term, seed):
        status = Status.ABSTAINS
        why = msg("No grade is given: the work predicts these marks no better than the class's average does.")
    tested = predicted, students.marks, predictor.imprecision(evidence)
    pass_share = 0.5 if options.pass_mark is None else float(scale.share(options.pass_mark))
    calibration = Calibration.fit(*tested).with_pass_curve(*tested, pass_share)
    between = (centres - predicted + whole.levels[terms]) / calibration.error
    spread = class_spread(between, students.classes, len(set(terms)), USUAL_CLASS_SPREAD)
    submodel = SubModel(
        status=status,
        explanation=why,
        students=len(centres),
        scale=scale,
        predictor=predictor,
        levels=whole.levels.tolist(),
        calibration=calibration.model_copy(update={"class_spread": spread}),
        sitting=fit_sitting(everyone, use, seed),
    )
    return submodel, ranks


def _obstacle(evidence: Evidence, marks: Floats) -> Message | None:
    if len(marks) < FEWEST_STUDENTS:
        return msg(
            "No grade is given: learning needs at least %(needed)s students with both work and a mark, "
            "and there are %(count)s.",
            needed=FEWEST_STUDENTS,
            count=len(marks),
        )
    if np.ptp(marks) < 1e-9:
        return msg("No grade is given: everyone has the same mark, so there is nothing to learn from.")
    if not evidence.names:
        return msg("No grade is given: the evidence that is switched on does not tell the students apart.")
    return None
