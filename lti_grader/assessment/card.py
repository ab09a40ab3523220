"""A model's card: its out-of-fold record beside the baselines, and what it learned."""

from collections.abc import Iterator, Sequence
from functools import reduce
from typing import Any

import numpy as np

from lti_grader.assessment.arrays import Floats, Ints, group_mean
from lti_grader.assessment.baselines import LABELS, out_of_fold_line
from lti_grader.assessment.calibration import rmse
from lti_grader.assessment.evidence import TrainingSet
from lti_grader.assessment.features import label_of
from lti_grader.assessment.results import (
    LEVEL_NAMES,
    Card,
    ErrorSummary,
    FuzzyRank,
    Membership,
    Point,
    RuleSummary,
    Status,
    Weight,
)
from lti_grader.assessment.rules import INDEX, Predictor
from lti_grader.assessment.submodel import SubModel
from lti_grader.assessment.targets import Scale
from lti_grader.fuzzy import FeatureRank
from lti_grader.messages import Message, msg

MOST_POINTS = 1000
MOST_WEIGHTS = MOST_RULES = 12
SMALLEST_WEIGHT = 0.002


def pass_mark_of(submodel: SubModel, stated: float | None) -> float:
    return sum(submodel.scale) / 2 if stated is None else stated


def card_of(
    everyone: SubModel,
    folds: Sequence[SubModel],
    ranks: Sequence[FeatureRank],
    pass_mark: float | None,
    record: dict[str, Any],
) -> Card:
    scale = everyone.scale
    used = [each.predictor for each in (everyone, *folds) if each.predictor and each.status is Status.LEARNED]
    # The class's own students are assessed by the folds, whose rules can differ from everyone's.
    rules: list[RuleSummary] = []
    for predictor in used:
        covered = {each.features for each in rules}
        rules += [each for each in _rules(predictor, scale) if each.features not in covered]
    labels = {each.feature: each for predictor in used[::-1] for each in _memberships(predictor, scale)}
    shown = dict.fromkeys(name for rule in rules[:MOST_RULES] for name in rule.features)
    return Card(
        status=everyone.status,
        summary=everyone.explanation,
        students=everyone.students,
        scale=scale,
        pass_mark=pass_mark_of(everyone, pass_mark),
        weights=_weights(used[0], scale) if used else (),
        rules=rules[:MOST_RULES],
        ranks=tuple(map(fuzzy_rank, ranks)),
        memberships=[labels[name] for name in shown],
        forecasts_sitting=bool(everyone.sitting and everyone.sitting.beats_average),
        **record,
    )


def out_of_fold_record(
    submodels: Sequence[SubModel],
    scale: Scale,
    folds: Ints,
    students: TrainingSet,
    baselines: dict[str, Floats],
) -> dict[str, Any]:
    """The card's scores, coverage and points. A sub-model that abstains is scored as the class's average."""
    marks, terms = scale.mark(students.marks.mean(axis=1)), students.terms
    predicted, low, high = estimates = np.full((3, len(marks)), np.nan)
    for fold, submodel in enumerate(submodels):
        held = folds == fold
        if held.any() and submodel.predictor and submodel.calibration:
            part = students.evidence.rows(held)
            share = (submodel.predictor.predict(part) + np.array(submodel.levels)[terms[held]]).clip(0, 1)
            half = submodel.calibration.half_width(share, submodel.predictor.imprecision(part))
            estimates[:, held] = submodel.scale.mark(np.clip([share, share - half, share + half], 0, 1))
    scored = ~np.isnan(predicted)
    if not scored.any():
        return {}

    def within_terms(values: Floats) -> Floats:
        return values - group_mean(terms, values, len(students.comparable))[terms]

    # Each baseline is told each term's level too.
    level = marks - within_terms(marks)
    lines = {
        key: level + out_of_fold_line(within_terms(each), marks - level, folds)
        for key, each in baselines.items()
    }
    abstains = np.array([each.status is Status.ABSTAINS for each in submodels])[folds]
    predicted[abstains] = lines["mean"][abstains]
    # In order of the prediction, so that the order names nobody.
    table = np.column_stack([predicted, marks, low, high])[scored].round(3)
    table = table[np.lexsort(table.T[::-1])][:: -(-len(table) // MOST_POINTS)]
    return {
        "scores": [
            ErrorSummary(key=key, label=LABELS[key], rmse=rmse((each - marks)[scored]))
            for key, each in ({"model": predicted} | lines).items()
        ],
        "coverage": ((low <= marks) & (marks <= high))[scored].mean(),
        "points": [Point(**dict(zip(Point.model_fields, row, strict=True))) for row in table.tolist()],
    }


def _label(name: str) -> Message:
    return msg("Overall progress") if name == INDEX else label_of(name)


def _rules(predictor: Predictor, scale: Scale) -> Iterator[RuleSummary]:
    base, index = predictor.rules, predictor.index
    if base is None:
        return

    def condition(name: str, least: int) -> Message:
        """It starts to hold at the label before its least one, and holds fully from there on."""
        less_is_better = name != INDEX and index.deviations[index.names.index(name)] < 0
        levels = LEVEL_NAMES[::-1] if less_is_better else LEVEL_NAMES
        return msg(
            "“%(measure)s” goes from %(start)s to %(end)s",
            measure=_label(name),
            start=levels[least - 1],
            end=levels[least],
        )

    for rule in base.rules:
        names = [base.feature_names[each.feature] for each in rule.conditions]
        conditions = map(condition, names, [each.first for each in rule.conditions])
        joined = reduce(
            lambda first, second: msg("%(first)s and %(second)s", first=first, second=second), conditions
        )
        if rule.weight >= SMALLEST_WEIGHT:
            sentence = msg("Marks rise as %(condition)s", condition=joined)
            yield RuleSummary(sentence=sentence, marks=rule.weight * scale.span, features=names)


def _memberships(predictor: Predictor, scale: Scale) -> Iterator[Membership]:
    """In each feature's own units, and in marks for the index."""
    base, index = predictor.rules, predictor.index
    for name, peaks in zip(base.feature_names, np.array(base.peaks), strict=True) if base else ():
        at = None if name == INDEX else index.names.index(name)
        values = scale.mark(peaks) if at is None else index.means[at] + peaks * index.deviations[at]
        yield Membership(feature=name, label=_label(name), peaks=sorted(values))


def _weights(predictor: Predictor, scale: Scale) -> list[Weight]:
    index = predictor.index
    marks = index.weights * np.sign(index.deviations) * scale.span
    return [
        Weight(feature=index.names[at], label=label_of(index.names[at]), marks=marks[at])
        for at in np.argsort(-index.weights, kind="stable")[:MOST_WEIGHTS]
        if index.weights[at] >= SMALLEST_WEIGHT
    ]


def fuzzy_rank(rank: FeatureRank) -> FuzzyRank:
    return FuzzyRank(
        feature=rank.name,
        label=label_of(rank.name),
        cut_99=(round(rank.cut_99[0]), round(rank.cut_99[1])),
        cut_80=(round(rank.cut_80[0]), round(rank.cut_80[1])),
        mode=round(rank.mode),
        crisp=rank.crisp_rank,
    )
