"""Input checks that the estimators share: scikit-learn's own, extended to fuzzy arrays."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from lti_grader.fuzzy.array import FuzzyArray
from lti_grader.fuzzy.rules import default_names


def training_data(estimator: BaseEstimator, X: Any, y: Any) -> tuple[FuzzyArray, FuzzyArray]:
    """Check the data and record its columns. Rows whose fuzzy target is wholly unknown are left out."""
    fuzzy_target = isinstance(y, FuzzyArray)
    table, target = validate_data(
        estimator,
        X.centres if isinstance(X, FuzzyArray) else X,
        np.nan_to_num(y.centres) if fuzzy_target else y,
        dtype=np.float64,
        ensure_all_finite="allow-nan",
        y_numeric=True,
    )
    if not isinstance(X, FuzzyArray):
        X = FuzzyArray.from_crisp(table)
    elif X.columns is not None:
        estimator.feature_names_in_ = np.array(X.columns, dtype=object)
    if not fuzzy_target:
        return X, FuzzyArray.from_crisp(target)
    y = y.reshape(-1)
    known = ~np.isnan(y.centres)
    if not known.any():
        raise ValueError("Every target is unknown, so there is nothing to learn from.")
    return X[known], y[known]


def new_data(estimator: BaseEstimator, X: Any) -> FuzzyArray:
    """Check that the data has the columns that the estimator was fitted on."""
    if not isinstance(X, FuzzyArray):
        table = validate_data(estimator, X, reset=False, dtype=np.float64, ensure_all_finite="allow-nan")
        return FuzzyArray.from_crisp(table)
    if X.shape[1:] != (estimator.n_features_in_,):
        raise ValueError(
            f"X has shape {X.shape}, but {type(estimator).__name__} is expecting "
            f"{estimator.n_features_in_} features as input."
        )
    fitted_names = getattr(estimator, "feature_names_in_", None)
    if X.columns is not None and fitted_names is not None and X.columns != tuple(fitted_names):
        raise ValueError("The feature names should match those that were passed during fit.")
    return X


def feature_names(estimator: BaseEstimator) -> list[str]:
    """The names seen in ``fit``, or scikit-learn's ``x0``, ``x1`` and so on."""
    return list(getattr(estimator, "feature_names_in_", default_names(estimator.n_features_in_)))
