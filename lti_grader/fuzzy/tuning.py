"""Place the labels: at quantiles, then wherever the fitted rules show that the target bends."""

from collections.abc import Sequence

import numpy as np

from lti_grader.fuzzy import partition
from lti_grader.fuzzy.membership import Floats
from lti_grader.fuzzy.rules import Condition
from lti_grader.fuzzy.validation import column_quantiles
from lti_grader.fuzzy.weighting import EXACT

# Where a peak may move to, as shares of the values between its neighbours. The close ones make steps.
_STOPS = np.array([0.02, 0.06, 0.12, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.88, 0.94, 0.98])


def quantile_peaks(centres: Floats, n_labels: int) -> Floats:
    """A row of label peaks for each feature: at its quantiles, or evenly spaced where those coincide."""
    shares = np.linspace(0, 1, n_labels)
    quantiles = column_quantiles(centres, shares).T
    even = quantiles[:, :1] + (quantiles[:, -1:] - quantiles[:, :1]) * shares
    return np.where((np.diff(quantiles) > 0).all(axis=1, keepdims=True), quantiles, even)


def tuned_peaks(
    centres: Floats,
    target: Floats,
    peaks: Floats,
    antecedents: Sequence[Sequence[Condition]],
    *,
    ridge: float,
    cost: float,
) -> Floats:
    """Move each inner peak of each feature in use, where that gains ``cost`` in log-likelihood."""
    peaks = peaks.copy()
    n_rows, n_labels = len(target), peaks.shape[1]
    spans = np.tile([0, n_labels - 1], (len(peaks), len(antecedents), 1))
    for rule, conditions in enumerate(antecedents):
        for feature, first, last in conditions:
            spans[feature, rule] = first, last

    def held(feature: int, options: Floats) -> Floats:
        """``[option, rule, row]``: how far each rule's condition on the feature holds, with those peaks."""
        placed = partition.positions(np.tile(centres[:, [feature]], len(options)), options).T
        return partition.membership(placed[:, None], spans[feature, :, :1], spans[feature, :, 1:])

    used = sorted({condition.feature for conditions in antecedents for condition in conditions})
    factors = {feature: held(feature, peaks[[feature]])[0] for feature in used}
    for feature in used:
        others = np.prod([factors[other] for other in used if other != feature], axis=0)
        values = centres[:, feature]
        for label in range(1, n_labels - 1):
            between = values[(values > peaks[feature, label - 1]) & (values < peaks[feature, label + 1])]
            if not between.size:
                continue
            options = np.tile(peaks[feature], (1 + len(_STOPS), 1))
            options[1:, label] = np.sort(between)[(_STOPS * len(between)).astype(int)]
            trials = held(feature, options)
            losses = n_rows * np.log(_errors(trials * others, target, ridge))
            losses[0] -= cost
            best = losses.argmin()
            peaks[feature], factors[feature] = options[best], trials[best]
    return peaks


def _errors(fired: Floats, target: Floats, ridge: float) -> Floats:
    """The penalised squared error of each option, with its weights fitted again."""
    floor = EXACT * len(target)
    centred = fired - fired.mean(axis=2, keepdims=True)
    grams = centred @ centred.mT + (ridge + floor) * np.eye(fired.shape[1])
    moments = centred @ target
    explained = np.vecdot(moments, np.linalg.solve(grams, moments[..., None])[..., 0])
    return np.maximum(target @ target - explained, 0) + floor
