"""A model's card: its out-of-fold record beside the baselines, and what it learned."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from lti_grader.assessment.arrays import Floats, Ints
from lti_grader.assessment.baselines import LABELS, out_of_fold_line
from lti_grader.assessment.calibration import rmse
from lti_grader.assessment.evidence import Evidence
from lti_grader.assessment.features import label_of
from lti_grader.assessment.reasons import rule_features, rule_sentence
from lti_grader.assessment.results import (
    Card,
    FuzzyRank,
    Membership,
    Point,
    RuleSummary,
    Score,
    Weight,
)
from lti_grader.assessment.submodel import SubModel
from lti_grader.messages import msg

if TYPE_CHECKING:
    from lti_grader.fuzzy import FeatureRank

MOST_POINTS = 1000
MOST_WEIGHTS = MOST_RULES = 12


def pass_mark_of(submodel: SubModel, stated: float | None) -> float:
    return sum(submodel.scale) / 2 if stated is None else stated


def card_of(
    everyone: SubModel,
    folds: Sequence[SubModel],
    ranks: Sequence["FeatureRank"],
    pass_mark: float | None,
    record: dict[str, Any],
) -> Card:
    bases = [each.rules for each in (everyone, *folds) if each.rules]
    # The class's own students are assessed by the folds, whose rules can differ from everyone's.
    found: list[RuleSummary] = []
    for base in bases:
        covered = {frozenset(each.features) for each in found}
        for rule in base.rules:
            features, marks = rule_features(base, rule), rule.weight * everyone.scale.span
            if frozenset(features) not in covered:
                found.append(RuleSummary(sentence=rule_sentence(base, rule), marks=marks, features=features))
    rules = tuple(found[:MOST_RULES])
    peaks = {
        name: each for base in bases[::-1] for name, each in zip(base.feature_names, base.peaks, strict=True)
    }
    ranked = [rank.name for rank in ranks[:3] if rank.name in peaks]
    shown = [*(name for rule in rules for name in rule.features), *ranked]
    return Card(
        status=everyone.status,
        summary=everyone.explanation,
        students=everyone.students,
        scale=everyone.scale,
        pass_mark=pass_mark_of(everyone, pass_mark),
        weights=_weights(everyone),
        rules=rules,
        ranks=tuple(map(fuzzy_rank, ranks)),
        memberships=tuple(
            Membership(feature=name, label=label_of(name), peaks=peaks[name]) for name in dict.fromkeys(shown)
        ),
        **record,
    )


def out_of_fold_record(
    submodels: Sequence[SubModel],
    folds: Ints,
    evidence: Evidence,
    marks: Floats,
    baselines: dict[str, Floats],
) -> dict[str, Any]:
    """The card's scores, coverage and points. A sub-model that abstains is scored as the class's average."""
    predicted, low, high = estimates = np.full((3, len(marks)), np.nan)
    for fold, submodel in enumerate(submodels):
        held = folds == fold
        if held.any() and submodel.calibration:
            part = evidence.rows(held)
            share = submodel.predict(part)
            half = submodel.calibration.half_width(share, submodel.imprecision(part))
            estimates[:, held] = submodel.scale.mark(np.clip([share, share - half, share + half], 0, 1))
    scored = ~np.isnan(predicted)
    if not scored.any():
        return {}
    forecasts = {"model": predicted} | {
        key: out_of_fold_line(each, marks, folds) for key, each in baselines.items()
    }
    # In order of the prediction, so that the order names nobody.
    table = np.column_stack([predicted, marks, low, high])[scored].round(3)
    table = table[np.lexsort(table.T[::-1])][:: -(-len(table) // MOST_POINTS)]
    return {
        "scores": [
            Score(key=key, label=LABELS[key], rmse=rmse((each - marks)[scored]))
            for key, each in forecasts.items()
        ],
        "coverage": ((low <= marks) & (marks <= high))[scored].mean(),
        "points": [Point(**dict(zip(Point.model_fields, row, strict=True))) for row in table.tolist()],
    }


def _weights(submodel: SubModel) -> tuple[Weight, ...]:
    if not (index := submodel.index):
        return ()
    worth = submodel.scale.span * float(index.link.slope(np.array(index.intercept)))
    weights = []
    for features, weight in sorted(index.terms, key=lambda term: -abs(term.weight))[:MOST_WEIGHTS]:
        first, *second = map(label_of, features)
        label = (
            msg("%(first)s, together with: %(second)s", first=first, second=second[0]) if second else first
        )
        if abs(weight) >= 0.002:
            weights.append(Weight(feature=" * ".join(features), label=label, marks=weight * worth))
    return tuple(weights)


def fuzzy_rank(rank: "FeatureRank") -> FuzzyRank:
    return FuzzyRank(
        feature=rank.name,
        label=label_of(rank.name),
        cut_99=(round(rank.cut_99[0]), round(rank.cut_99[1])),
        cut_80=(round(rank.cut_80[0]), round(rank.cut_80[1])),
        mode=round(rank.mode),
        crisp=rank.crisp_rank,
    )
