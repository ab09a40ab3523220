"""One predictor, which selects, calibrates and abstains on its own training students alone."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from lti_grader.assessment.arrays import Floats
from lti_grader.assessment.averaging import MOST_WORTH, fit_index
from lti_grader.assessment.baselines import out_of_fold_line
from lti_grader.assessment.calibration import Calibration, beats_class_mean, rmse
from lti_grader.assessment.evidence import Evidence
from lti_grader.assessment.features import CODE, EXAM, concept_of, label_of
from lti_grader.assessment.index import Index, fit_line
from lti_grader.assessment.options import Kind
from lti_grader.assessment.results import Record, Status
from lti_grader.assessment.rules import (
    FEATURE_COUNTS,
    MOST_STUDENTS,
    StoredRules,
    fit_rules,
    rule_imprecision,
    rule_output,
    shrunk,
)
from lti_grader.assessment.surface import Surface, fit_surface
from lti_grader.assessment.targets import Scale
from lti_grader.fuzzy import RuleBase
from lti_grader.messages import Message, msg

if TYPE_CHECKING:
    from lti_grader.fuzzy import FeatureRank

FEWEST_STUDENTS = 8
INNER_FOLDS = 5
# Fewer students cannot tell one setting of the rules from another.
FEWEST_TO_TUNE = 40
# The share of their fitted weight that rules keep until the inner folds show that they deserve more.
LEAST_RULE_SHARE = 0.15
# Two for each of its rules.
FEWEST_FOR_SURFACE = 50
# A surface goes to the inner folds only if it leaves less than this share of the error on its own students.
SURFACE_PROMISE = 0.95


class SubModel(Record):
    """It works on marks from 0 to 1."""

    status: Status
    explanation: Message
    students: int
    scale: Scale
    index: Index | None = None
    rules: StoredRules | None = None
    calibration: Calibration | None = None

    def predict(self, evidence: Evidence) -> Floats:
        assert self.index
        return np.clip(self.index.predict(evidence) + rule_output(self.rules, evidence), 0, 1)

    def imprecision(self, evidence: Evidence) -> Floats:
        assert self.index
        return np.hypot(self.index.imprecision(evidence), rule_imprecision(self.rules, evidence))


class Fitted(NamedTuple):
    submodel: SubModel
    ranks: Sequence["FeatureRank"] = ()


class _Trial(NamedTuple):
    """What the inner folds found."""

    predicted: Floats
    feature_count: int
    rule_share: float
    surface: RuleBase | None = None


class _Learner:
    def __init__(self, evidence: Evidence, marks: Floats, kind: Kind, seed: int) -> None:
        self.evidence, self.marks, self.kind, self.seed = evidence, marks, kind, seed
        self.centres = marks.mean(axis=1)
        self.fold = np.random.default_rng(seed).permutation(len(marks)) % INNER_FOLDS
        self.held_out = self.fold == np.arange(INNER_FOLDS)[:, None]

    @cached_property
    def inner_indexes(self) -> list[Index]:
        return [self.index(~held) for held in self.held_out]

    def index(self, rows: Any, surface: RuleBase | None = None) -> Index:
        """Of the marks, or of what a surface leaves of them."""
        part = self.evidence.rows(rows)
        if self.kind is Kind.PAPER:
            return fit_line(part, self.centres[rows], None)
        return fit_index(part, self.centres[rows] - rule_output(surface, part))

    def surface(self, rows: Any, index: Index) -> Surface:
        rows = np.arange(len(self.marks))[rows][:MOST_STUDENTS]
        return fit_surface(self.evidence.rows(rows), self.centres[rows], index)

    def rules(
        self, index: Index, rows: Any, counts: Sequence[int]
    ) -> tuple[list[RuleBase], list["FeatureRank"]]:
        part = self.evidence.rows(rows)
        residuals = self.marks[rows] - index.predict(part)[:, None]
        return fit_rules(part, residuals, counts, self.seed, alone=self.kind is Kind.PAPER)

    def line(self, feature: str | None) -> Floats:
        """A baseline's out-of-fold predictions."""
        inputs = self.evidence.columns([feature or ""]).values[:, 0]
        return np.clip(out_of_fold_line(inputs, self.centres, self.fold), 0, 1)

    def trial(self, counts: Sequence[int]) -> _Trial:
        """Predict each inner fold from the others, and keep the best of these numbers of features."""
        indexed = np.zeros(len(self.marks))
        ruled = np.zeros((len(counts), len(self.marks)))
        for held, index in zip(self.held_out, self.inner_indexes, strict=True):
            test = self.evidence.rows(held)
            indexed[held] = index.predict(test)
            if counts:
                ruled[:, held] = [rule_output(each, test) for each in self.rules(index, ~held, counts)[0]]
        trials = []
        for count, output in zip(counts, ruled, strict=True):
            share = _rule_share(output, self.centres - indexed)
            trials.append(_Trial(np.clip(indexed + share * output, 0, 1), count, share))
        untried = _Trial(indexed, FEATURE_COUNTS[0], LEAST_RULE_SHARE)
        return min(trials, key=lambda trial: rmse(trial.predicted - self.centres), default=untried)

    def with_surface(self, trial: _Trial) -> _Trial:
        """Put a surface in front of the index, if that predicts the inner folds better."""
        error = rmse(trial.predicted - self.centres)
        whole = self.surface(slice(None), self.inner_indexes[0])
        if whole.error > SURFACE_PROMISE * error:
            return trial
        predicted = np.zeros(len(self.marks))
        for held, index in zip(self.held_out, self.inner_indexes, strict=True):
            surface, test = self.surface(~held, index).rules, self.evidence.rows(held)
            shares = self.index(~held, surface).predict(test) + rule_output(surface, test)
            predicted[held] = np.clip(shares, 0, 1)
        proven = rmse(predicted - self.centres) < error
        return trial._replace(predicted=predicted, surface=whole.rules) if proven else trial


def fit_submodel(
    evidence: Evidence, marks: Floats, scale: Scale, kind: Kind, seed: int, *, tuned: bool
) -> Fitted:
    """``marks`` has a low and a high end for each student. Unless ``tuned``, rules get the usual settings."""
    size, centres = len(marks), marks.mean(axis=1)
    evidence = evidence.informative()
    if kind is Kind.PAPER:
        evidence = evidence.columns(
            [name for name in evidence.names if name.startswith(CODE) and concept_of(name)]
        )
    if obstacle := _obstacle(evidence, centres):
        return Fitted(SubModel(status=Status.ABSTAINS, explanation=obstacle, students=size, scale=scale))

    learner = _Learner(evidence, marks, kind, seed)
    tunes = kind is Kind.PAPER or (kind is Kind.FULL and tuned and size >= FEWEST_TO_TUNE)
    trial = learner.trial(FEATURE_COUNTS if tunes else ())
    if tunes and kind is Kind.FULL and size >= FEWEST_FOR_SURFACE:
        trial = learner.with_surface(trial)
    baselines, mean = _baselines(evidence), learner.line(None)
    candidates = np.array([*map(learner.line, baselines), trial.predicted])
    errors = [rmse(each - centres) for each in candidates]
    chosen = int(np.argmin(errors))
    predicted, rules = candidates[chosen], None
    ranks: Sequence[FeatureRank] = ()

    if not beats_class_mean(candidates, chosen, mean, centres, seed):
        status, index, predicted = Status.ABSTAINS, fit_line(evidence, centres, None), mean
        why = msg("No grade is given: the work predicts these marks no better than the class's average does.")
    elif chosen < len(baselines):
        status, index = Status.FALLBACK, fit_line(evidence, centres, baselines[chosen])
        why = msg(
            "The full model did no better than a line through one measure, so that is used: %(measure)s.",
            measure=label_of(baselines[chosen]),
        )
    else:
        status, index = Status.LEARNED, learner.index(slice(None))
        why = msg("Learned from the work and marks of %(count)s students.", count=size)
        if kind is not Kind.INDEX:
            bases, ranks = learner.rules(index, slice(None), [trial.feature_count])
            rules = shrunk(bases[0], trial.rule_share)
        if trial.surface:
            index, rules = learner.index(slice(None), trial.surface), trial.surface

    submodel = SubModel(status=status, explanation=why, students=size, scale=scale, index=index, rules=rules)
    calibration = Calibration.fit(predicted, marks, submodel.imprecision(evidence))
    return Fitted(submodel.model_copy(update={"calibration": calibration}), ranks)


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


def _baselines(evidence: Evidence) -> list[str]:
    """Simplest first: work solved, the average score and the last exam."""
    exams = [name for name in evidence.names if name.startswith(EXAM)]
    solved = "solved" if "solved" in evidence.position else "credit"
    return [name for name in (solved, "score", *exams[-1:]) if name in evidence.position]


def _rule_share(output: Floats, residuals: Floats) -> float:
    """The least-squares weight of the rules' out-of-fold output, less its standard error."""
    size = float(np.linalg.norm(output)) + 1e-9
    doubt = residuals.std() * np.sqrt(max(len(residuals) / MOST_WORTH, 1))
    return float(np.clip((output @ residuals / size - doubt) / size, LEAST_RULE_SHARE, 1))
