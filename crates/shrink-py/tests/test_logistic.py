"""The classifiers against scikit-learn's own, run at a tight tolerance."""

import numpy as np
import pytest
from conftest import close, regression
from scipy import sparse
from sklearn import linear_model as theirs
from sklearn.exceptions import ConvergenceWarning

import shrink.sklearn as ours

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")

NEWTON = {"solver": "newton-cholesky", "tol": 1e-13}
SAGA = {"solver": "saga", "tol": 1e-11, "max_iter": 100_000, "random_state": 0}


def classes(count):
    X, y, weights = regression(90, 5)
    noisy = y + np.random.default_rng(1).normal(size=len(y))
    labels = np.array(["low", "high", "top"])[noisy.argsort().argsort() * count // 100]
    return (X - X.mean(axis=0)) / X.std(axis=0) + 0.3, labels, weights


@pytest.mark.parametrize("count", [2, 3])
@pytest.mark.parametrize(
    ("params", "solver"),
    [
        ({}, NEWTON),
        ({"C": np.inf}, NEWTON),
        ({"C": 0.1, "fit_intercept": False, "class_weight": "balanced"}, NEWTON),
        ({"C": 0.2, "l1_ratio": 0.6, "class_weight": {"low": 2}}, SAGA),
        ({"C": 0.1, "penalty": "l1", "l1_ratio": 1}, SAGA),
    ],
)
def test_one_c(params, solver, count):
    X, y, weights = classes(count)
    found = ours.LogisticRegression(**params).fit(X, y, weights)
    expected = theirs.LogisticRegression(**params, **solver).fit(X, y, weights)
    close(found.coef_, expected.coef_, 1e-6)
    close(found.intercept_, expected.intercept_, 1e-6)
    close(found.predict_proba(X), expected.predict_proba(X), 1e-6)
    assert found.predict(X).tolist() == expected.predict(X).tolist()


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_liblinear_penalises_the_intercept(layout):
    X, y, _ = classes(2)
    params = {"solver": "liblinear", "l1_ratio": 1, "C": 0.3, "intercept_scaling": 3}
    found = ours.LogisticRegression(**params).fit(layout(X + 1), y)
    expected = theirs.LogisticRegression(**params, tol=1e-10, max_iter=10_000, random_state=0).fit(X + 1, y)
    close(found.coef_, expected.coef_, 1e-6)
    close(found.intercept_, expected.intercept_, 1e-6)


@pytest.mark.parametrize("count", [2, 3])
@pytest.mark.parametrize("legacy", [False, True])
@pytest.mark.parametrize(
    ("params", "solver"),
    [
        ({"Cs": [1, 0.01, 10]}, NEWTON),
        ({"Cs": [1, 0.01, 10], "refit": False, "scoring": "neg_brier_score"}, NEWTON),
        ({"Cs": [0.1, 1], "l1_ratios": [0.2, 0.9], "scoring": "neg_log_loss"}, SAGA),
    ],
)
def test_cross_validation(params, solver, legacy, count):
    X, y, weights = classes(count)
    params = {**params, "cv": 3, "use_legacy_attributes": legacy}
    found = ours.LogisticRegressionCV(**params).fit(X, y, weights)
    expected = theirs.LogisticRegressionCV(**params, **solver).fit(X, y, weights)
    for name in ("coef_", "intercept_", "C_", "Cs_", "scores_", "coefs_paths_"):
        mine, other = getattr(found, name), getattr(expected, name)
        if isinstance(other, dict):
            assert list(mine) == list(other)
            mine, other = list(mine.values()), list(other.values())
        close(mine, other, 1e-6)
    assert np.array_equal(found.l1_ratio_, expected.l1_ratio_)
    assert found.n_iter_.shape == expected.n_iter_.shape


@pytest.mark.parametrize("count", [2, 3])
def test_a_class_without_weight_is_never_predicted(count):
    X, y, _ = classes(count)
    found = ours.LogisticRegression(class_weight={"high": 0}).fit(X, y)
    expected = theirs.LogisticRegression(class_weight={"high": 0}, tol=1e-12, max_iter=10_000).fit(X, y)
    close(found.predict_proba(X), expected.predict_proba(X), 1e-6)


def test_separable_classes_without_a_penalty_warn():
    X, _, _ = classes(2)
    with pytest.warns(ConvergenceWarning, match="can be separated"):
        assert ours.LogisticRegression(C=np.inf).fit(X, X[:, 0] > 0).score(X, X[:, 0] > 0) == 1
