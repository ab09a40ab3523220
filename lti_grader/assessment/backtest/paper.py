"""The experiment of Otero et al. (2014): five learners on static metrics, with crisp and fuzzy selection."""

import warnings
from collections.abc import Callable, Mapping
from itertools import count
from typing import Any

import numpy as np
from scipy.stats import friedmanchisquare, wilcoxon
from sklearn.compose import TransformedTargetRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor

from lti_grader.assessment.arrays import Bools, Floats
from lti_grader.assessment.backtest import rivals, scoring
from lti_grader.assessment.backtest.results import Experiment, FixedBaseline, PaperMethod
from lti_grader.assessment.backtest.sample import Sample
from lti_grader.assessment.calibration import rmse
from lti_grader.assessment.card import fuzzy_rank
from lti_grader.fuzzy import FuzzyArray, FuzzyRankSelector, NMICRegressor
from lti_grader.messages import msg

FEATURE_COUNTS = tuple(range(10, 21))
MOST_RANKS = 50
YARDSTICKS = {"unselected": msg("NMIC, regularised, with no selection")} | {
    key: scoring.LABELS[key] for key in ("rubric", "solved", "model")
}
LABELS = {
    "tree": msg("Regression tree"),
    "network": msg("Neural network"),
    "svm": msg("Support vector machine"),
    "forest": msg("Random forest"),
    "nmic": msg("NMIC as published"),
    "regularised_nmic": msg("NMIC, regularised"),
}


def experiment(
    sample: Sample,
    table: FuzzyArray,
    forecasts: Mapping[str, Floats],
    seed: int,
    progress: Callable[[int, int], None],
) -> Experiment:
    """Run the paper's experiment.

    The paper keeps the number of features with the lowest test error, which flatters every learner.

    Here the tests compare errors averaged over the whole sweep, so nothing is tuned on held-out marks.
    """
    counts = sorted({min(each, table.shape[1]) for each in FEATURE_COUNTS})
    folds, steps = np.unique(sample.folds), count(1)

    def sweep(train: Bools, test: Bools) -> Floats:
        """``[selection, count, learner, student]``. Crisp selection goes with centre points throughout."""
        marks = sample.marks[train]
        selector = FuzzyRankSelector(random_state=seed).fit(table[train], marks)
        learners = _learners(seed, len(marks)).values()
        chosen = [
            [data[:, ranking <= size] for size in counts]
            for data, ranking in ((table, selector.ranking_), (table.centres, selector.crisp_ranking_))
        ]
        predicted = [
            [[learner.fit(X[train], marks).predict(X[test]) for learner in learners] for X in tables]
            for tables in chosen
        ]
        progress(next(steps), len(folds))
        # Unregularised rules can forecast marks in the hundreds, which nobody would post.
        return np.clip(predicted, marks.min(), marks.max())

    def unselected(train: Bools, test: Bools) -> Floats:
        marks = sample.marks[train]
        rules = _learners(seed, len(marks))["regularised_nmic"].fit(table[train], marks)
        return np.clip(rules.predict(table[test]), marks.min(), marks.max())

    def by_fold(predicted: Floats) -> Floats:
        squares = (predicted - sample.marks) ** 2
        return np.sqrt(
            np.stack([squares[..., sample.folds == fold].mean(axis=-1) for fold in folds], axis=-1)
        )

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        predicted = sample.out_of_fold(sweep)
    forecasts = {**forecasts, "unselected": sample.out_of_fold(unselected)}
    fuzzy_errors, crisp_errors = np.sqrt(((predicted - sample.marks) ** 2).mean(axis=-1))
    fuzzy_folds, crisp_folds = by_fold(predicted).mean(axis=1)
    nmic = fuzzy_folds[list(LABELS).index("nmic")]
    everyone = FuzzyRankSelector(random_state=seed).fit(table, sample.marks)
    return Experiment(
        features=table.shape[1],
        feature_counts=counts,
        learners={
            key: PaperMethod(
                label=label,
                fuzzy_by_count=fuzzy_errors[:, at].tolist(),
                crisp_by_count=crisp_errors[:, at].tolist(),
                by_fold=fuzzy_folds[at].tolist(),
                selection_p=_paired_p(fuzzy_folds[at], crisp_folds[at]),
                nmic_p=_paired_p(fuzzy_folds[at], nmic),
            )
            for at, (key, label) in enumerate(LABELS.items())
        },
        yardsticks={
            key: FixedBaseline(
                label=label,
                rmse=rmse(forecasts[key] - sample.marks),
                by_fold=by_fold(forecasts[key]).tolist(),
                nmic_p=_paired_p(by_fold(forecasts[key]), nmic),
            )
            for key, label in YARDSTICKS.items()
        },
        friedman_p=friedmanchisquare(*fuzzy_folds).pvalue,
        ranks=tuple(map(fuzzy_rank, everyone.report()[:MOST_RANKS])),
    )


def _learners(seed: int, n_students: int) -> dict[str, Any]:
    """The paper states no settings, so each has common ones. All but NMIC see centre points."""

    def standardised(learner: Any) -> Any:
        return TransformedTargetRegressor(
            make_pipeline(StandardScaler(), learner), transformer=StandardScaler()
        )

    return {
        "tree": DecisionTreeRegressor(min_samples_leaf=7, random_state=seed),
        "network": standardised(
            MLPRegressor(hidden_layer_sizes=(5,), alpha=1, solver="lbfgs", random_state=seed)
        ),
        "svm": standardised(SVR()),
        "forest": rivals.forest(seed, n_students).set_params(n_estimators=50),
        "nmic": NMICRegressor.paper(seed),
        "regularised_nmic": NMICRegressor(seed, n_labels=3),
    }


def _paired_p(first: Floats, second: Floats) -> float:
    return 1.0 if np.allclose(first, second) else float(wilcoxon(first, second).pvalue)
