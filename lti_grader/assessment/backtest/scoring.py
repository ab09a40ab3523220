"""Turn out-of-fold forecasts into figures, and the figures into a verdict."""

from collections.abc import Mapping

import numpy as np
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from lti_grader.assessment import baselines
from lti_grader.assessment.arrays import Floats
from lti_grader.assessment.backtest.results import Accuracy, Section
from lti_grader.assessment.backtest.sample import Estimates, Sample
from lti_grader.assessment.calibration import rmse
from lti_grader.assessment.results import TIE
from lti_grader.messages import Message, msg

RESAMPLES = 1000
LABELS = baselines.LABELS | {
    "released": msg("This model without likeness, bursts and order"),
    "index": msg("The progress index without the rules"),
    "forest": msg("A random forest on the same evidence"),
    "static_forest": msg("A random forest on code measurements"),
    "rubric": msg("A line through the reference-solution rubric"),
    "paper": msg("Fuzzy rules on code measurements alone"),
}


def accuracies(
    forecasts: Mapping[str, Floats], marks: Floats, pass_mark: float, seed: int
) -> dict[str, Accuracy]:
    """Each forecast's figures, beside those of the one called "model"."""
    rng = np.random.default_rng(seed)
    squares = (np.array(list(forecasts.values())) - marks) ** 2
    resampled = [squares[:, rng.integers(len(marks), size=len(marks))].mean(axis=1) for _ in range(RESAMPLES)]
    errors = dict(zip(forecasts, np.sqrt(np.transpose(resampled)), strict=True))
    passed = marks >= pass_mark
    mixed = 0 < passed.sum() < len(passed)

    def accuracy(key: str, predicted: Floats) -> Accuracy:
        comparable = errors[key].min() > 1e-9
        # The class's average differs between folds, which would pass for a ranking of students.
        # A model that abstains is scored as that average too.
        ranked = np.where(predicted == forecasts["mean"], marks.mean(), predicted)
        return Accuracy(
            label=LABELS[key],
            rmse=rmse(predicted - marks),
            mae=np.abs(predicted - marks).mean(),
            model_ratio=rmse(forecasts["model"] - marks) / rmse(predicted - marks) if comparable else None,
            model_ratio_interval=tuple(np.quantile(errors["model"] / errors[key], [0.05, 0.95]))
            if comparable
            else None,
            balanced_accuracy=balanced_accuracy_score(passed, predicted >= pass_mark) if mixed else None,
            auc=roc_auc_score(passed, ranked) if mixed else None,
        )

    return {key: accuracy(key, predicted) for key, predicted in forecasts.items()}


def coverage(estimates: Estimates, marks: Floats) -> float | None:
    """The share of the intervals given that hold the mark."""
    inside = (estimates.low <= marks) & (marks <= estimates.high)
    return float(inside[estimates.given].mean()) if estimates.given.any() else None


def by_section(sample: Sample, estimates: Estimates) -> tuple[Section, ...]:
    table = sample.work.table
    sections, errors = table.section[sample.rows], estimates.grade - sample.marks
    return tuple(
        Section(
            name=name,
            students=among.sum(),
            rmse=rmse(errors[among]),
            bias=errors[among].mean(),
            coverage=coverage(Estimates(*np.array(estimates)[:, among]), sample.marks[among]),
        )
        for number, name in enumerate(table.sections)
        if (among := sections == number).any()
    )


def verdict(scores: Mapping[str, Accuracy], estimates: Estimates) -> Message:
    """The model against the best of the forecasts that a teacher could make in a spreadsheet."""
    if estimates.given.mean() < 0.5:
        return msg("Do not rely on estimates here: the model gave most students no grade.")
    rival = min(
        (scores[key] for key in baselines.LABELS if key != "model" and key in scores), key=lambda s: s.rmse
    )
    low, high = rival.model_ratio_interval or (np.inf, np.inf)
    errors = {"error": round(scores["model"].rmse, 2), "rival": round(rival.rmse, 2)}
    # A model that falls back to the rival's line differs from it by a hair, but in every resample.
    matters = abs((rival.model_ratio or np.inf) - 1) > TIE
    if matters and high < 1:
        return msg(
            "The model beats every simple forecast. Its typical error is %(error)s marks, against %(rival)s "
            "for the best of them.",
            **errors,
        )
    if matters and low > 1:
        return msg(
            "A simple forecast beats the model. Its typical error is %(rival)s marks, "
            "against the model's %(error)s.",
            **errors,
        )
    return msg(
        "The model is about as good as the best simple forecast. Its typical error is %(error)s marks "
        "against %(rival)s, a difference that could be chance.",
        **errors,
    )
