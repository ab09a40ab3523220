"""NMIC's out-of-fold RMSE and time, as ratios to a default random forest's, on small tables."""

import argparse
import time
from pathlib import Path

import numpy as np
from sklearn import datasets
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import KFold, cross_val_predict

from lti_grader.fuzzy import NMICRegressor

TARGET = 1.05


def tables(data):
    for path in sorted(data.glob("regression/*.csv")) if data else []:
        table = np.loadtxt(path, delimiter=",", skiprows=1)
        yield path.stem, table[:, :-1], table[:, -1]
    yield "diabetes", *datasets.load_diabetes(return_X_y=True)
    yield "friedman1", *datasets.make_friedman1(200, noise=1, random_state=7)
    yield "friedman2", *datasets.make_friedman2(200, noise=125, random_state=7)
    yield "friedman3", *datasets.make_friedman3(200, noise=0.1, random_state=7)
    wine, iris = datasets.load_wine().data, datasets.load_iris().data
    yield "wine alcohol", wine[:, 1:], wine[:, 0]
    yield "wine proline", wine[:, :-1], wine[:, -1]
    yield "iris sepal length", iris[:, 1:], iris[:, 0]
    rng = np.random.default_rng(7)
    X = rng.random((300, 5))
    yield "steps", X, rng.normal(2.0 * (X[:, 0] > 0.3) + 2.0 * ((X[:, 1] > 0.6) & (X[:, 2] > 0.5)), 0.5)
    yield "wine cultivar 0/1", wine, 1.0 * (datasets.load_wine().target == 1)
    yield "breast cancer 0/1", *datasets.load_breast_cancer(return_X_y=True)
    X = rng.normal(size=(80, 40))
    yield "linear 80 x 40", X, rng.normal(X @ rng.normal(size=40), 3)


def error_and_time(build, X, y, seeds):
    start = time.process_time()
    predictions = [
        cross_val_predict(build(random_state=seed), X, y, cv=KFold(5, shuffle=True, random_state=seed))
        for seed in range(seeds)
    ]
    return np.array([np.sqrt(np.mean((predictions - y) ** 2, axis=1)).mean(), time.process_time() - start])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder with regression/*.csv, each with its target last")
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    for name, X, y in tables(arguments.data):
        forest, default, paper = (
            error_and_time(build, X, y, arguments.seeds)
            for build in (RandomForestRegressor, NMICRegressor, NMICRegressor.paper)
        )
        error, duration = default / forest
        print(
            f"{name:18} RMSE {error:.3f}x (target {TARGET}x), in {duration:.2f}x the time; "
            f"the paper's settings {paper[0] / forest[0]:.2f}x"
        )


if __name__ == "__main__":
    main()
