"""The stronger forecasts that a model has to beat: random forests, and a rubric of reference solutions."""

from collections import defaultdict

import numpy as np
from sklearn.ensemble import RandomForestRegressor

from lti_grader.assessment.arrays import Floats
from lti_grader.assessment.backtest.sample import Sample
from lti_grader.assessment.coursework import Coursework
from lti_grader.assessment.features import CODE
from lti_grader.fuzzy import FuzzyArray, aggregate
from lti_grader.fuzzy.partition import column_quantiles
from lti_grader.marking.rubric import judge
from lti_grader.metrics import METRICS

# A tree samples no more students than this, so that a large class's back-test stays short.
MOST_SAMPLED = 1000


def forest(seed: int, n_students: int) -> RandomForestRegressor:
    """A random forest as is usual for regression: a third of the features a split, small leaves."""
    sampled = MOST_SAMPLED if n_students > MOST_SAMPLED else None
    return RandomForestRegressor(
        max_features=1 / 3, min_samples_leaf=3, max_samples=sampled, random_state=seed
    )


def forest_forecast(sample: Sample, table: Floats, seed: int) -> Floats:
    """A random forest's out-of-fold forecasts. ``table`` has a row for each student in the sample."""
    return sample.out_of_fold(
        lambda train, test: (
            forest(seed, train.sum()).fit(table[train], sample.marks[train]).predict(table[test])
        )
    )


def static_table(sample: Sample) -> FuzzyArray | None:
    """The paper's features: each metric of the files as written, merged by student and concept.

    A student with no file for a concept gets the class's whole range. No mark is involved.
    """
    work = sample.work
    files = work.gains[work.best]
    coded = ~np.isnan(files.parses)
    metrics = np.array([list(each.code.metrics.values()) for each in files.work[coded]], dtype=float)
    concepts = {
        name: shown[work.best][coded]
        for name, (shown, _) in work.concepts.items()
        if shown[work.best][coded].any()
    }
    if not concepts:
        return None
    table = FuzzyArray.hstack(
        [
            aggregate(
                metrics[shown],
                files.student[coded][shown],
                work.size,
                columns=[f"{CODE}{metric}@{concept}" for metric in METRICS],
            )[sample.rows]
            for concept, shown in concepts.items()
        ]
    )
    lowest, highest = column_quantiles(table.centres, [0, 1])
    varies = highest > lowest
    return table.bounded(lowest, highest)[:, varies] if varies.any() else None


def rubric_totals(work: Coursework) -> Floats:
    """Each student's total by the rubric. A course's record has no model solutions, so each exercise's
    is the one of middling length among the files that earned most credit."""
    files = work.gains[work.best]
    by_exercise = defaultdict(list)
    for row in np.flatnonzero((files.parses == 1) & ~files.draft):
        by_exercise[files.exercise[row]].append(row)
    scores, credit = np.zeros(len(files)), work.credit[work.best]
    for rows in map(np.array, by_exercise.values()):
        best = rows[credit[rows] == credit[rows].max()]
        reference = files.work[best[np.argsort(files.size[best], kind="stable")[len(best) // 2]]].code.live
        scores[rows] = [judge(each.code.live, [reference]).score for each in files.work[rows]]
    return np.bincount(files.student, scores, work.size).astype(float)
