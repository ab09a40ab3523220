"""One predictor, which selects, calibrates and abstains on its own training students alone."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from lti_grader.assessment.arrays import Floats
from lti_grader.assessment.averaging import fit_index
from lti_grader.assessment.calibration import Calibration, beats_class_mean, rmse
from lti_grader.assessment.evidence import Evidence
from lti_grader.assessment.features import CODE, EXAM, label_of
from lti_grader.assessment.index import Index, fit_line
from lti_grader.assessment.options import Kind
from lti_grader.assessment.results import Record, Status
from lti_grader.assessment.rules import (
    FEATURE_COUNTS,
    StoredRules,
    fit_rules,
    rule_imprecision,
    rule_output,
    shrunk,
)
from lti_grader.assessment.targets import Scale
from lti_grader.messages import Message, msg

if TYPE_CHECKING:
    from lti_grader.fuzzy import FeatureRank

FEWEST_STUDENTS = 8
# Rules keep at least this share of their fitted weight, and are believed to deserve the second.
LEAST_RULE_SHARE, USUAL_RULE_SHARE = 0.1, 0.2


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


class Effort(NamedTuple):
    inner_folds: int
    feature_counts: tuple[int, ...]


THOROUGH, BRIEF = Effort(5, FEATURE_COUNTS), Effort(4, FEATURE_COUNTS[:1])


def fit_submodel(
    evidence: Evidence, marks: Floats, scale: Scale, kind: Kind, effort: Effort, seed: int
) -> tuple[SubModel, list["FeatureRank"]]:
    """``marks`` has a low and a high end for each student. Also returns the selector's ranks."""
    size, centres = len(marks), marks.mean(axis=1)
    everything = evidence = evidence.informative()
    if kind is Kind.PAPER:
        evidence = evidence.columns(
            [name for name in evidence.names if name.startswith(CODE) and "@" in name]
        )
    if obstacle := _obstacle(evidence, centres):
        return SubModel(status=Status.ABSTAINS, explanation=obstacle, students=size, scale=scale), []

    def base(rows: np.ndarray | slice) -> Index:
        if kind is Kind.PAPER:
            return fit_line(evidence.rows(rows), centres[rows], None)
        return fit_index(evidence.rows(rows), centres[rows])

    def rules_after(index: Index, rows: np.ndarray | slice, counts: tuple[int, ...]):  # type: ignore[no-untyped-def]
        part = evidence.rows(rows)
        return fit_rules(
            part, marks[rows] - index.predict(part)[:, None], counts, seed, alone=kind is Kind.PAPER
        )

    # The paper's pipeline is chosen to be seen as it is, so it falls back to nothing but abstention.
    lines = [None] if kind is Kind.PAPER else [None, *_baselines(everything)]
    counts = () if kind is Kind.INDEX else effort.feature_counts
    indexed, imprecision = np.zeros((2, size))
    ruled, simple = np.zeros((len(counts), size)), np.zeros((len(lines), size))
    fold = np.random.default_rng(seed).permutation(size) % effort.inner_folds
    for number in range(effort.inner_folds):
        held, test = fold == number, evidence.rows(fold == number)
        index = base(~held)
        indexed[held], imprecision[held] = index.predict(test), index.imprecision(test)
        if counts:
            ruled[:, held] = [rule_output(each, test) for each in rules_after(index, ~held, counts)[0]]
        for row, feature in enumerate(lines):
            simple[row, held] = fit_line(evidence.rows(~held), centres[~held], feature).predict(test)

    shares = [_rule_share(each, centres - indexed) for each in ruled]
    joined = [np.clip(indexed + share * each, 0, 1) for share, each in zip(shares, ruled, strict=True)] or [
        indexed
    ]
    best = int(np.argmin([rmse(each - centres) for each in joined]))
    candidates = np.array([*simple[1:], joined[best]])
    errors = np.array([rmse(each - centres) for each in candidates])
    chosen = int(errors.argmin())

    def outcome(status: Status, why: Message, index: Index, predicted: Floats, own: Floats) -> SubModel:
        calibration = Calibration.fit(predicted, marks, own)
        return SubModel(
            status=status, explanation=why, students=size, scale=scale, index=index, calibration=calibration
        )

    if not beats_class_mean(candidates, chosen, simple[0], centres, seed):
        why = msg(
            "No grade is given: the work does not predict these marks better than the class's average does."
        )
        return outcome(Status.ABSTAINS, why, fit_line(evidence, centres, None), simple[0], 0 * centres), []
    if chosen < len(lines) - 1:
        feature = lines[chosen + 1]
        assert feature
        line = fit_line(evidence, centres, feature)
        why = msg(
            "The full model did no better than a straight line through one measure, so the line is used: %(measure)s.",
            measure=label_of(feature),
        )
        return outcome(Status.FALLBACK, why, line, candidates[chosen], line.imprecision(evidence)), []

    index, rules, ranks = base(slice(None)), None, []
    if counts:
        bases, ranks = rules_after(index, slice(None), (counts[best],))
        rules = shrunk(bases[0], shares[best])
    why = msg("Learned from the work and marks of %(count)s students.", count=size)
    own = np.hypot(imprecision, rule_imprecision(rules, evidence))
    return outcome(Status.LEARNED, why, index, joined[best], own).model_copy(update={"rules": rules}), ranks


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
    """The least-squares weight of the rules' out-of-fold output, pulled toward the usual one."""
    pull = 16 * residuals.var() + 1e-12
    share = (output @ residuals + pull * USUAL_RULE_SHARE) / (output @ output + pull)
    return float(np.clip(share, LEAST_RULE_SHARE, 1))
