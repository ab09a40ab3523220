"""A fitted rule base. It predicts, explains itself and round-trips through JSON, with NumPy alone."""

import json
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from lti_grader.fuzzy import partition
from lti_grader.fuzzy.array import FuzzyArray, as_fuzzy
from lti_grader.fuzzy.extension import Summand, highest_sum
from lti_grader.fuzzy.membership import Floats

FORMAT_VERSION = 1
_ROWS_AT_ONCE = 1024


class Condition(NamedTuple):
    """Column ``feature`` has any of the labels from ``first`` to ``last``."""

    feature: int
    first: int
    last: int


class Rule(NamedTuple):
    """Add ``weight`` to the output, as far as all the conditions hold.

    ``support`` is the mean degree to which they held in the training data.
    """

    conditions: tuple[Condition, ...]
    weight: float
    support: float


@dataclass(frozen=True)
class RuleBase:
    """The model ``intercept + sum(rule.weight * membership)``.

    ``peaks`` holds, for each feature, the value at which each of its labels applies in full.
    """

    feature_names: tuple[str, ...]
    peaks: tuple[tuple[float, ...], ...]
    intercept: float
    rules: tuple[Rule, ...]

    @property
    def labels(self) -> tuple[str, ...]:
        return partition.LABELS[len(self.peaks[0])]

    def memberships(self, X: FuzzyArray | ArrayLike) -> Floats:
        """How far each rule (a column) fires for each row's centre point."""
        positions = partition.positions(self._table(X).centres, np.array(self.peaks))
        fired = np.ones((len(positions), len(self.rules)))
        for column, rule in enumerate(self.rules):
            for feature, first, last in rule.conditions:
                fired[:, column] *= partition.membership(positions[:, feature], first, last)
        return fired

    def contributions(self, X: FuzzyArray | ArrayLike) -> Floats:
        """What each rule (a column) adds. A row's sum plus the intercept is its prediction."""
        return self.memberships(X) * [rule.weight for rule in self.rules]

    def predict(self, X: FuzzyArray | ArrayLike) -> Floats:
        """The output at each row's centre point."""
        return self.intercept + self.contributions(X).sum(axis=1)

    def predict_fuzzy(self, X: FuzzyArray | ArrayLike) -> FuzzyArray:
        """The fuzzy output: each cut is the range of the model over the same cut of the inputs."""
        X = self._table(X)
        peaks = np.array(self.peaks)
        starts, ends = (
            partition.positions(bounds, peaks).reshape(-1, len(peaks)) for bounds in (X.low, X.high)
        )
        offsets = np.zeros((2, len(starts)))
        for first_row in range(0, len(starts), _ROWS_AT_ONCE):
            rows = slice(first_row, first_row + _ROWS_AT_ONCE)
            offsets[:, rows] = self._range(starts[rows], ends[rows])
        low, high = self.intercept + offsets.reshape(2, len(X.levels), len(X))
        # Rounding must leave the prediction inside the core, and the cuts nested.
        centres = self.predict(X)
        low = np.minimum.accumulate(np.minimum(low, centres)[::-1])[::-1]
        high = np.maximum.accumulate(np.maximum(high, centres)[::-1])[::-1]
        return FuzzyArray(low, high, X.levels)

    def _range(self, starts: Floats, ends: Floats) -> tuple[Floats, Floats]:
        n_labels = len(self.labels)
        terms = [Summand((), np.zeros(len(starts)))]
        for rule in self.rules:
            conditions = sorted(rule.conditions)
            values = np.full(len(starts), rule.weight)
            for feature, first, last in conditions:
                candidates = np.clip(np.arange(n_labels)[:, None], starts[:, feature], ends[:, feature])
                values = values[..., None, :] * partition.membership(candidates, first, last)
            terms.append(Summand(tuple(condition.feature for condition in conditions), values))
        negated = [Summand(features, -values) for features, values in terms]
        return -highest_sum(negated, n_labels), highest_sum(terms, n_labels)

    def _table(self, X: FuzzyArray | ArrayLike) -> FuzzyArray:
        table = as_fuzzy(X)
        if table.shape[1:] != (len(self.peaks),):
            raise ValueError(
                f"The rules need {len(self.peaks)} columns, but the data has shape {table.shape}."
            )
        names = self.feature_names
        if table.columns not in (None, names) and names != default_names(len(names)):
            raise ValueError(f"The rules need these columns, in this order: {', '.join(names)}.")
        return table

    def label_words(self, condition: Condition) -> str:
        """A condition's labels in words, such as "high" or "at most medium"."""
        labels, (_, first, last) = self.labels, condition
        if last - first <= 1:
            return " or ".join(labels[first : last + 1])
        if first == 0:
            return f"at most {labels[last]}"
        return (
            f"at least {labels[first]}" if last == len(labels) - 1 else f"{labels[first]} to {labels[last]}"
        )

    def describe(self, rule: Rule) -> str:
        """A rule in words, such as "if size is high and age is low then add 1.5"."""
        conditions = " and ".join(
            f"{self.feature_names[condition.feature]} is {self.label_words(condition)}"
            for condition in rule.conditions
        )
        return f"if {conditions} then {'add' if rule.weight >= 0 else 'subtract'} {abs(rule.weight):.4g}"

    def __str__(self) -> str:
        return "\n".join([f"start from {self.intercept:.4g}", *map(self.describe, self.rules)])

    def to_dict(self) -> dict[str, Any]:
        """Plain lists and numbers, to be stored inside a larger JSON document."""
        return {
            "version": FORMAT_VERSION,
            "feature_names": list(self.feature_names),
            "peaks": [list(peaks) for peaks in self.peaks],
            "intercept": self.intercept,
            "rules": [
                {**rule._asdict(), "conditions": [list(condition) for condition in rule.conditions]}
                for rule in self.rules
            ],
        }

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        if stored.get("version") != FORMAT_VERSION:
            raise ValueError(
                f"This release reads rule bases of version {FORMAT_VERSION}, not {stored.get('version')}."
            )
        rules = tuple(
            Rule(
                tuple(Condition(*condition) for condition in rule["conditions"]),
                rule["weight"],
                rule["support"],
            )
            for rule in stored["rules"]
        )
        return cls(
            tuple(stored["feature_names"]), tuple(map(tuple, stored["peaks"])), stored["intercept"], rules
        )

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), allow_nan=False)

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        return cls.from_dict(json.loads(text))


def default_names(n_features: int) -> tuple[str, ...]:
    """scikit-learn's names for columns that have none."""
    return tuple(f"x{column}" for column in range(n_features))
