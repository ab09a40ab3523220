"""Split a grade into parts that add up to it, and say each in words."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache, reduce
from typing import NamedTuple

import numpy as np

from lti_grader.assessment.arrays import Floats
from lti_grader.assessment.evidence import Evidence
from lti_grader.assessment.features import (
    CODE,
    EXAM,
    builds_on_credit,
    concept_label,
    concept_of,
    label_of,
    measure_of,
)
from lti_grader.assessment.options import SUSPICION, Family
from lti_grader.assessment.phrases import LEVEL_NAMES, LOW_AND_HIGH
from lti_grader.assessment.results import Assessment, Reason
from lti_grader.assessment.submodel import SubModel
from lti_grader.fuzzy import Rule, RuleBase
from lti_grader.messages import Message, msg

MOST_REASONS = 6
# As a share of the scale.
SMALLEST_REASON, SMALLEST_RULE = 0.004, 0.0005


def rule_features(rules: RuleBase, rule: Rule) -> tuple[str, ...]:
    return tuple(rules.feature_names[condition.feature] for condition in rule.conditions)


def _level(first: int, last: int) -> Message:
    if first == last:
        return LEVEL_NAMES[first]
    if first == 0:
        return msg("%(level)s or lower", level=LEVEL_NAMES[last])
    if last == len(LEVEL_NAMES) - 1:
        return msg("%(level)s or higher", level=LEVEL_NAMES[first])
    return msg("between %(first)s and %(last)s", first=LEVEL_NAMES[first], last=LEVEL_NAMES[last])


def rule_sentence(rules: RuleBase, rule: Rule) -> Message:
    conditions = [
        msg(
            "“%(measure)s” is %(level)s",
            measure=label_of(rules.feature_names[at]),
            level=_level(first, last),
        )
        for at, first, last in rule.conditions
    ]
    joined = reduce(
        lambda first, second: msg("%(first)s and %(second)s", first=first, second=second), conditions
    )
    if rule.weight > 0:
        return msg("Marks tend to be higher when %(condition)s", condition=joined)
    return msg("Marks tend to be lower when %(condition)s", condition=joined)


class Adjustment(NamedTuple):
    """A part of the grade that comes from outside the sub-model, for each student."""

    sentence: Message
    amounts: Floats
    families: tuple[Family, ...] = ()


class Explanation:
    """The parts of one sub-model's predictions for a group of students."""

    def __init__(self, submodel: SubModel, evidence: Evidence, adjustments: Sequence[Adjustment]) -> None:
        index, rules = submodel.index, submodel.rules
        assert index
        self.scale, self.adjustments, self.rules = submodel.scale, adjustments, rules
        self.terms = [term.features for term in index.terms]
        self.standard = dict(zip(index.scaler.names, index.scaler(evidence).T.copy(), strict=True))
        self.unknown = dict(
            zip(index.scaler.names, np.isnan(evidence.columns(index.scaler.names).values).T, strict=True)
        )
        parts = index.parts(evidence)
        total, typical = parts.sum(axis=1), float(index.link(np.array(index.intercept)))

        # Credit discounted for attempts, say, is mostly credit. Only the rest speaks of attempts.
        if slopes := {
            name: slope for name, slope in index.scaler.credit_slopes.items() if builds_on_credit(name)
        }:
            shared = np.outer(
                self.standard["credit"], [slopes.get(each[0], 0) * (len(each) == 1) for each in self.terms]
            )
            shared *= [term.weight for term in index.terms]
            parts = np.column_stack([parts - shared, shared.sum(axis=1)])
            self.terms.append(("credit",))
            for name, slope in slopes.items():
                self.standard[name] -= slope * self.standard["credit"]

        # The link bends the sum, and each part takes its share of the bend.
        moved = index.link(index.intercept + total) - typical
        self.parts = (
            parts * np.divide(moved, total, out=np.ones(len(total)), where=np.abs(total) > 1e-12)[:, None]
        )
        groups: dict[object, list[int]] = defaultdict(list)
        for column, features in enumerate(self.terms):
            groups[_topic(features)].append(column)
        self.groups = list(groups.values())
        self.sums = (
            np.array([self.parts[:, each].sum(axis=1) for each in self.groups]).reshape(-1, len(total)).T
        )
        self.fired = rules.contributions(evidence.columns(rules.feature_names).values) if rules else None
        self.start = typical + (rules.intercept if rules else 0)

    def reasons(self, row: int, grade: float, progress: Assessment) -> tuple[Reason, ...]:
        start = round(self.scale.low + self.start * self.scale.span, 4)
        parts = sorted(self._parts(row, progress), key=lambda reason: -abs(reason.amount))
        rest = round(grade - start - sum(reason.amount for reason in parts), 4)
        if abs(rest) < SMALLEST_RULE * self.scale.span:
            # It would be shown as a reason worth 0.00.
            start = round(start + rest, 4)
        else:
            parts.append(Reason(sentence=msg("Smaller effects, and the limits of the scale"), amount=rest))
        return Reason(sentence=msg("Starting point: a student whose work is typical"), amount=start), *parts

    def _parts(self, row: int, progress: Assessment) -> Iterator[Reason]:
        sums = self.sums[row]
        for group in np.argsort(-np.abs(sums), kind="stable")[:MOST_REASONS]:
            if abs(sums[group]) >= SMALLEST_REASON:
                columns = self.groups[group]
                features = self.terms[columns[int((self.parts[row, columns] * sums[group]).argmax())]]
                yield self._reason(
                    self._sentence(features, row, progress), sums[group], features, _families(features)
                )
        if self.rules and self.fired is not None:
            for rule, amount in zip(self.rules.rules, self.fired[row], strict=True):
                if abs(amount) >= SMALLEST_RULE:
                    features = rule_features(self.rules, rule)
                    sentence = msg("This work fits a pattern. %(rule)s", rule=rule_sentence(self.rules, rule))
                    yield self._reason(sentence, amount, features, _families(features))
        for sentence, amounts, families in self.adjustments:
            if amounts[row]:
                yield self._reason(sentence, amounts[row], (), families)

    def _reason(
        self, sentence: Message, share: float, features: tuple[str, ...], families: tuple[Family, ...]
    ) -> Reason:
        amount = round(float(share) * self.scale.span, 4)
        staff_only = not SUSPICION.isdisjoint(families)
        return Reason(
            sentence=sentence, amount=amount, features=features, families=families, staff_only=staff_only
        )

    def _sentence(self, features: tuple[str, ...], row: int, progress: Assessment) -> Message:
        if len(features) == 1 and _topic(features) == (Family.COMPLETION, ""):
            return msg(
                "Handed in %(handed_in)s of %(set)s exercises so far, and earned %(credit)s of the credit",
                handed_in=progress.handed_in,
                credit=f"{progress.progress or 0:.0%}",
                set=progress.set,
            )
        first, *second = (
            _comparison(name, bool(self.standard[name][row] > 0), bool(self.unknown[name][row]))
            for name in dict.fromkeys(features)
        )
        return (
            msg("Two things together. %(first)s. %(second)s", first=first, second=second[0])
            if second
            else first
        )


@lru_cache(maxsize=4096)
def _comparison(feature: str, above: bool, unknown: bool) -> Message:
    measure = label_of(feature)
    if unknown:
        return msg("%(measure)s: not known, so judged from the other work", measure=measure)
    name, concept = feature.partition("@")[0], concept_of(feature)
    if name in LOW_AND_HIGH:
        phrase = LOW_AND_HIGH[name][above]
        return (
            msg("%(measure)s, in %(concept)s", measure=phrase, concept=concept_label(concept))
            if concept
            else phrase
        )
    if above:
        return msg("%(measure)s: above the class's average", measure=measure)
    return msg("%(measure)s: below the class's average", measure=measure)


def _topic(features: tuple[str, ...]) -> object:
    """Overall measures of one family make one reason, and so do its measures within one concept."""
    name = features[0]
    if len(features) > 1 or name.startswith((CODE, EXAM)):
        return features
    return measure_of(name).families[0], concept_of(name)


@lru_cache(maxsize=4096)
def _families(features: tuple[str, ...]) -> tuple[Family, ...]:
    return tuple(dict.fromkeys(measure_of(name).families[0] for name in features))
