"""The fuzzy selector with its own forest, against the same procedure over scikit-learn's."""

import argparse
import time

import numpy as np
from sklearn.ensemble import RandomForestRegressor

from lti_grader.fuzzy import FuzzyRankSelector, aggregate

N_FEATURES = 161
PLANTED = [5, 60, 120]
TARGETS = {46: 10, 244: 5}


def timed(selector, X, y):
    start = time.process_time()
    selector.fit(X, y)
    return time.process_time() - start, len(set(selector.get_support(indices=True)) & set(PLANTED))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="not used: the data is generated")
    parser.parse_args()
    rng = np.random.default_rng(0)
    forest = RandomForestRegressor(50, max_features=1 / 3, min_samples_leaf=3)
    FuzzyRankSelector().fit(rng.random((9, 2)), rng.random(9))  # loads the compiled code
    for n_rows, target in TARGETS.items():
        truth = rng.normal(size=(n_rows, N_FEATURES))
        groups = np.repeat(np.arange(n_rows), rng.integers(1, 6, n_rows))
        X = aggregate(rng.normal(truth[groups], 0.3), groups)
        y = rng.normal(truth[:, PLANTED].sum(axis=1), 0.3)
        ours, found = timed(FuzzyRankSelector(random_state=0), X, y)
        theirs, found_by_them = timed(FuzzyRankSelector(ranker=forest, random_state=0), X, y)
        print(
            f"{n_rows} x {N_FEATURES}: {theirs / ours:.1f}x as fast (target {target}x), "
            f"{ours:.3f} s against {theirs:.2f} s; "
            f"found {found} and {found_by_them} of {len(PLANTED)} planted features"
        )


if __name__ == "__main__":
    main()
