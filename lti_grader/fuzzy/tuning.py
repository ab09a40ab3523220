"""Move the labels to wherever the fitted rules show that the target bends."""

from collections.abc import Sequence

import numpy as np

from lti_grader.fuzzy import partition
from lti_grader.fuzzy.membership import Floats
from lti_grader.fuzzy.rules import Condition
from lti_grader.fuzzy.weighting import EXACT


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
        for label in range(1, n_labels - 1):
            options = partition.moves(centres[:, feature], peaks[feature], label)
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
