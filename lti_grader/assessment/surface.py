"""A full table of fuzzy rules on one or two features, for marks that follow a shape the index cannot draw.

Neighbouring rules are believed to be alike, so the table is a ridge regression and its evidence has a closed
form. That picks the features, the labels' peaks and the smoothness.
"""

from itertools import product
from typing import NamedTuple

import numpy as np

from lti_grader.assessment.arrays import Floats
from lti_grader.assessment.averaging import Pick, prior_for
from lti_grader.assessment.evidence import Evidence
from lti_grader.assessment.index import Index, Scaler
from lti_grader.assessment.phrases import LEVEL_NAMES
from lti_grader.fuzzy import Condition, Rule, RuleBase, partition

LABELS = np.arange(len(LEVEL_NAMES))
# How many features get their best partner sought among all the others.
MOST_ANCHORS = 4
TUNING_ROUNDS = 3
# The log evidence that moving a peak must gain.
MOVE_COST = 1.0


def _root(reach: float, deviation: float) -> Floats:
    """The square root of a Matérn prior: labels within ``reach`` are alike. The roughest shape is first."""
    apart = np.abs(LABELS[:, None] - LABELS) / reach
    variances, shapes = np.linalg.eigh((1 + apart) * np.exp(-apart))
    return shapes * np.sqrt(variances) * deviation


# Deviations are in units of the noise. The roughest shape is not needed to compare features.
PRIORS = np.array([_root(reach, deviation) for reach in (0.9, 1.5, 2.3) for deviation in (1.5, 2.2)])
SCREEN = _root(1.2, 1.75)[:, 1:]


class Surface(NamedTuple):
    rules: RuleBase
    """They add nothing on average."""
    error: float
    """On its own students, raised by what the choice of features and peaks may have flattered it."""


class _Fits(NamedTuple):
    log_evidence: Floats
    weights: Floats
    error: Floats


class _Search:
    """Each table is fitted beside overall progress, so that it need not spend a feature on that."""

    def __init__(self, evidence: Evidence, marks: Floats) -> None:
        self.values, self.marks = evidence.values, marks - marks.mean()
        prior = prior_for(evidence.names)
        progress = Scaler.fit(evidence)(evidence) @ prior.direction
        self.progress = progress / (progress.std() or 1)
        self.log_chance = np.log(prior.chance / prior.chance.sum())
        self.peaks = partition.quantile_peaks(self.values, len(LABELS))

    def fit(self, *sides: Floats) -> _Fits:
        """Several tables at once. Each side is ``[table, student, shape]``."""
        cells = _crossed(*sides)
        design = np.dstack([cells, np.broadcast_to(self.progress, cells.shape[:2])])
        design -= design.mean(axis=1, keepdims=True)
        gram, moments = design.mT @ design + np.eye(design.shape[2]), self.marks @ design
        weights = np.linalg.solve(gram, moments[..., None])[..., 0]
        degrees = len(self.marks) - 1
        variance = np.maximum(self.marks @ self.marks - np.vecdot(weights, moments), 1e-9) / degrees
        log_evidence = -(np.linalg.slogdet(gram)[1] + degrees * np.log(variance)) / 2
        return _Fits(log_evidence, weights[:, :-1], np.sqrt(variance))

    def features(self, hint: Pick) -> list[int]:
        """From the best single feature and the hint, go from each feature to its best partner."""
        shapes = _memberships(self.values, self.peaks) @ SCREEN
        alone = self.fit(shapes).log_evidence + self.log_chance
        anchors = [int(alone.argmax()), *hint]
        found: dict[Pick, float] = {(anchors[0],): alone.max()}
        tried: set[int] = set()
        for anchor in anchors:
            if anchor not in tried and len(tried) < MOST_ANCHORS:
                tried.add(anchor)
                paired = self.fit(shapes[anchor], shapes).log_evidence + self.log_chance
                paired[anchor] = -np.inf
                anchors.append(int(paired.argmax()))
                found[anchor, anchors[-1]] = paired.max() + self.log_chance[anchor]
        return list(max(found, key=found.__getitem__))

    def tune(self, features: list[int]) -> tuple[Floats, Floats]:
        """The features' peaks, moved to where the marks bend, and each one's memberships."""
        values, peaks = self.values[:, features], self.peaks[features]
        held = _memberships(values, peaks)
        for _ in range(TUNING_ROUNDS):
            prior = PRIORS[self.fit(*held[:, None] @ PRIORS).log_evidence.argmax()]
            for side, label in product(range(len(features)), LABELS[1:-1]):
                options = partition.moves(values[:, side], peaks[side], label)
                trials = _memberships(np.tile(values[:, [side]], len(options)), options)
                logs = self.fit(trials @ prior, *np.delete(held, side, axis=0) @ prior).log_evidence
                logs[0] += MOVE_COST
                peaks[side], held[side] = options[logs.argmax()], trials[logs.argmax()]
        return peaks, held


def fit_surface(evidence: Evidence, marks: Floats, index: Index) -> Surface:
    """The ``index`` of the same marks suggests where to look: its main term may be a poor copy of a shape."""
    search = _Search(evidence, marks)
    main = sorted(index.terms, key=lambda term: -abs(term.weight) * len(term.features))[:1]
    features = search.features(tuple(evidence.position[term.features[0]] for term in main))
    peaks, held = search.tune(features)
    fits = search.fit(*held[:, None] @ PRIORS)
    best = fits.log_evidence.argmax()
    root = PRIORS[best] if len(features) == 1 else np.kron(PRIORS[best], PRIORS[best])
    weights, support = root @ fits.weights[best], _crossed(*held).mean(axis=0)
    weights -= weights @ support
    cells = product(*([Condition(side, at, at) for at in LABELS.tolist()] for side in range(len(features))))
    rules = sorted(
        map(Rule, cells, weights.round(6).tolist(), support.round(4).tolist()),
        key=lambda rule: -abs(rule.weight) * rule.support,
    )
    names = tuple(evidence.names[feature] for feature in features)
    choices = MOVE_COST * (peaks != search.peaks[features]).sum() - search.log_chance[features].sum()
    error = fits.error[best] * np.exp(choices / len(marks))
    return Surface(RuleBase(names, tuple(map(tuple, peaks.tolist())), 0.0, tuple(rules)), error)


def _memberships(values: Floats, peaks: Floats) -> Floats:
    """``[feature, student, label]``."""
    return partition.membership(partition.positions(values, peaks).T[..., None], LABELS, LABELS)


def _crossed(first: Floats, second: Floats | None = None) -> Floats:
    if second is None:
        return first
    cells = first[..., None] * second[..., None, :]
    return cells.reshape(*cells.shape[:-2], -1)
