"""The regressors against scikit-learn's own, run at a tight tolerance."""

import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from conftest import close, regression
from scipy import optimize, sparse
from sklearn import linear_model as theirs
from sklearn import model_selection
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import shrink.sklearn as ours

TIGHT = {"tol": 1e-13, "max_iter": 1_000_000}
ESTIMATORS = [name for name in ours.__all__ if not name.endswith("_path")]


def both(name, *data, tight=TIGHT, **params):
    return getattr(ours, name)(**params).fit(*data), getattr(theirs, name)(**params, **tight).fit(*data)


def same(found, expected, *attributes, tolerance=1e-7):
    for attribute in ("coef_", "intercept_", *attributes):
        close(getattr(found, attribute), getattr(expected, attribute), tolerance)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ESTIMATORS)
def test_every_check_passes(name):
    # One check has too few rows for the five folds of a classifier, scikit-learn's included.
    params = {"cv": 3, "Cs": 3} if name == "LogisticRegressionCV" else {}
    results = check_estimator(getattr(ours, name)(**params), on_fail=None, on_skip=None)
    assert [(each["check_name"], each["exception"]) for each in results if each["status"] == "failed"] == []
    assert sum(each["status"] == "passed" for each in results) > 45


@pytest.mark.parametrize("name", ESTIMATORS)
def test_parameters_and_defaults_are_theirs_and_two_more(name):
    def described(module):
        parameters = inspect.signature(getattr(module, name)).parameters.values()
        return [(each.name, each.default, each.kind) for each in parameters]

    assert described(ours)[:-2] == described(theirs)
    assert [each[:2] for each in described(ours)[-2:]] == [("standardize", False), ("backend", "auto")]


@pytest.mark.parametrize("shape", [(80, 7), (25, 60)])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("params", [{}, {"fit_intercept": False}, {"positive": True}])
@pytest.mark.parametrize("name", ["Lasso", "ElasticNet"])
def test_one_alpha(name, params, weighted, shape):
    X, y, weights = regression(*shape)
    found, expected = both(name, X, y, weights if weighted else None, alpha=0.2, **params)
    same(found, expected)
    assert vars(found).keys() >= {key for key in vars(expected) if key.endswith("_")}
    assert 0 <= found.dual_gap_ < 1e-9
    close(found.predict(X), expected.predict(X))


@pytest.mark.parametrize("shape", [(80, 7), (25, 60)])
@pytest.mark.parametrize("fit_intercept", [False, True])
@pytest.mark.parametrize("alphas", [[3.0], [3.0, 0.1, 40]])
@pytest.mark.parametrize("copies", [1, 4])
def test_ridge_on_several_targets(copies, alphas, fit_intercept, shape):
    X, y, weights = regression(*shape)
    X[:, 4], X[:, 5], weights[3] = X[:, 0] - 10 * X[:, 1], 7, 0
    Y = np.tile(np.column_stack([y, X[:, 3] * 1e9, np.sin(y) / 1e3]), copies)
    alpha = alphas * copies if len(alphas) > 1 else alphas[0]
    found, expected = both("Ridge", X, Y, weights, alpha=alpha, fit_intercept=fit_intercept, tight={})
    for target in range(3 * copies):
        close(found.coef_[target], expected.coef_[target])
        close(found.predict(X)[:, target], expected.predict(X)[:, target])


def test_positive_ridge():
    X, y, _ = regression()
    design = np.vstack([X - X.mean(axis=0), np.sqrt(30) * np.eye(7)])
    expected, _ = optimize.nnls(design, np.append(y - y.mean(), np.zeros(7)))
    assert (expected == 0).any()
    close(ours.Ridge(30, positive=True).fit(X, y).coef_, expected)


@pytest.mark.parametrize("name", ["Lasso", "Ridge", "RidgeCV"])
@pytest.mark.parametrize("targets", [1, 2])
def test_a_matrix_of_targets_gives_their_shapes(name, targets):
    X, y, _ = regression()
    same(*both(name, X, np.column_stack([y, -2 * y][:targets]), tight=TIGHT if name == "Lasso" else {}))


@pytest.mark.parametrize("name", ["Lasso", "Ridge", "RidgeCV", "LassoCV"])
@pytest.mark.parametrize("layout", [sparse.csr_array, sparse.csc_matrix, sparse.coo_array, np.float32])
def test_sparse_and_single_precision(name, layout):
    X, y, _ = regression()
    X = np.where(X > 3, X, 0).astype(np.float32).astype(float)
    expected = getattr(theirs, name)(**(TIGHT if "Lasso" in name else {})).fit(X, y)
    found = getattr(ours, name)().fit(layout(X), y)
    same(found, expected, tolerance=1e-6)
    assert found.coef_.dtype == layout(X).dtype


SPLITTERS = [
    None,
    7,
    model_selection.KFold(4, shuffle=True, random_state=1),
    model_selection.RepeatedKFold(n_splits=3, n_repeats=2, random_state=1),
    model_selection.ShuffleSplit(3, train_size=0.5, test_size=0.3, random_state=1),
    model_selection.TimeSeriesSplit(3, gap=2),
    model_selection.PredefinedSplit(np.arange(80) % 4 - 1),
    model_selection.PredefinedSplit(np.arange(80) ** 2 % 5),
    [(np.arange(60)[::-2], np.arange(60, 80)), (np.arange(80) >= 30, np.arange(80) < 30)],
]


@pytest.mark.parametrize("cv", SPLITTERS, ids=lambda cv: type(cv).__name__)
def test_any_splitter(cv):
    X, y, weights = regression()
    found, expected = both("ElasticNetCV", X, y, weights, cv=cv, l1_ratio=[0.2, 0.9, 1], alphas=12)
    same(found, expected, "alphas_", "mse_path_", "alpha_", "l1_ratio_")


@pytest.mark.parametrize(
    "params",
    [{}, {"alphas": [0.01, 1, 0.1]}, {"positive": True}, {"fit_intercept": False, "eps": 0.01, "alphas": 9}],
)
def test_grids_are_theirs(params):
    X, y, _ = regression()
    found, expected = both("LassoCV", X, -y, **params)
    same(found, expected, "alphas_", "mse_path_", "alpha_")
    assert not hasattr(found, "l1_ratio_")


def test_folds_count_alike_whatever_their_size():
    X, y, _ = regression(seed=10)
    cv = model_selection.PredefinedSplit(np.minimum(np.arange(80) // 3, 3))
    ratios = [1e-4, 0.3, 1]
    found, expected = both("ElasticNetCV", X, y, cv=cv, l1_ratio=ratios, alphas=30)
    same(found, expected, "alphas_", "alpha_", "l1_ratio_")
    by_size = np.average(expected.mse_path_, axis=2, weights=[3, 3, 3, 71])
    assert ratios[by_size.min(axis=1).argmin()] != expected.l1_ratio_


def test_a_constant_target_has_their_grid():
    X, _, _ = regression()
    found, expected = both("LassoCV", X, np.full(80, 5.0), alphas=4)
    same(found, expected, "alphas_", "mse_path_")


def test_groups_are_routed_to_the_splitter():
    X, y, _ = regression()
    cv, groups = model_selection.GroupKFold(3), np.arange(80) // 9
    with sklearn.config_context(enable_metadata_routing=True):
        found = ours.LassoCV(cv=cv).fit(X, y, groups=groups)
        same(found, theirs.LassoCV(cv=cv, **TIGHT).fit(X, y, groups=groups), "mse_path_")
    with pytest.raises(ValueError, match="enable_metadata_routing"):
        ours.LassoCV(cv=cv).fit(X, y, groups=groups)


@pytest.mark.parametrize("shape", [(80, 7), (25, 60), (8, 7), (1100, 3)])
@pytest.mark.parametrize("fit_intercept", [False, True])
@pytest.mark.parametrize("scoring", [None, "neg_mean_absolute_error"])
@pytest.mark.parametrize("targets", ["one", "shared", "apart"])
def test_ridge_by_leave_one_out(targets, scoring, fit_intercept, shape):
    X, y, weights = regression(*shape)
    y = y if targets == "one" else np.column_stack([y, np.cos(100 * y)])
    params = {"fit_intercept": fit_intercept, "scoring": scoring, "alpha_per_target": targets == "apart"}
    found, expected = both(
        "RidgeCV", X, y, weights, alphas=[5, 0.3, 900], store_cv_results=True, tight={}, **params
    )
    same(found, expected, "alpha_", "best_score_", "cv_results_")


@pytest.mark.parametrize("shape", [(30, 4), (12, 30)])
@pytest.mark.parametrize("fit_intercept", [False, True])
@pytest.mark.parametrize("standardize", [False, True])
def test_leave_one_out_is_exact_on_columns_of_any_scale(standardize, fit_intercept, shape):
    X, y, _ = regression(*shape)
    X[:, 2] *= 1e9 if shape[0] > shape[1] else 1e5
    X[:, 3] = X[:, 0] + X[:, 1]
    penalty = np.sqrt(0.5) * np.diag(X.std(axis=0) if standardize else np.ones(shape[1]))
    design = np.block([[X, np.full((len(y), 1), float(fit_intercept))], [penalty, np.zeros((shape[1], 1))]])
    design /= np.maximum(np.linalg.norm(design, axis=0), 1e-300)

    def residual(row):
        target = np.delete(np.concatenate([y, np.zeros(shape[1])]), row)
        return y[row] - design[row] @ np.linalg.lstsq(np.delete(design, row, 0), target, rcond=None)[0]

    found = ours.RidgeCV([0.5], fit_intercept=fit_intercept, standardize=standardize, store_cv_results=True)
    close(found.fit(X, y).cv_results_[:, 0], [residual(row) ** 2 for row in range(len(y))])


@pytest.mark.parametrize("scoring", [None, "neg_root_mean_squared_error", "neg_median_absolute_error"])
@pytest.mark.parametrize("cv", [4, SPLITTERS[4]])
def test_ridge_on_folds(cv, scoring):
    X, y, weights = regression()
    Y = np.column_stack([y, np.cos(100 * y)])
    found, expected = both("RidgeCV", X, Y, weights, alphas=[5, 0, 900, 60], cv=cv, scoring=scoring, tight={})
    same(found, expected, "alpha_", "best_score_")


@pytest.mark.parametrize(
    ("name", "params"), [("lasso_path", {"positive": True}), ("enet_path", {"alphas": [1, 3]})]
)
def test_paths(name, params):
    X, y, _ = regression()
    found, expected = getattr(ours, name)(X, y, **params), getattr(theirs, name)(X, y, **params, **TIGHT)
    close(found[0], expected[0])
    close(found[1], expected[1])
    assert found[2].shape == expected[2].shape


def test_a_path_of_several_targets_shares_its_support():
    X, y, _ = regression()
    Y = np.column_stack([y, X[:, 4] + y])
    found, expected = ours.enet_path(X, Y, alphas=8), theirs.enet_path(X, Y, alphas=8, **TIGHT)
    close(found[0], expected[0])
    close(found[1], expected[1], 1e-6)


def test_standardize_is_a_scaler_within_each_fold():
    X, y, _ = regression()
    grid = {"lasso__alpha": [1, 0.1, 0.01]}
    scaled = make_pipeline(StandardScaler(), theirs.Lasso(**TIGHT))
    search = model_selection.GridSearchCV(scaled, grid, scoring="neg_mean_squared_error").fit(X, y)
    found = ours.LassoCV(alphas=grid["lasso__alpha"], standardize=True).fit(X, y)
    close(found.mse_path_.mean(axis=1), -search.cv_results_["mean_test_score"])
    close(found.predict(X), search.predict(X))


def test_in_a_pipeline_in_a_grid_search():
    X, y, _ = regression()
    frame = pd.DataFrame(X).add_prefix("column ")
    grid = {"elasticnet__alpha": [0.01, 0.3], "elasticnet__l1_ratio": [0.2, 0.8]}
    found, expected = (
        model_selection.GridSearchCV(
            make_pipeline(StandardScaler().set_output(transform="pandas"), net), grid
        )
        for net in (ours.ElasticNet(), theirs.ElasticNet(**TIGHT))
    )
    found = pickle.loads(pickle.dumps(found.fit(frame, y)))
    close(found.cv_results_["mean_test_score"], expected.fit(frame, y).cv_results_["mean_test_score"])
    assert found.best_estimator_[-1].feature_names_in_.tolist() == frame.columns.tolist()


def test_the_defaults_are_exact_where_theirs_stop_early():
    X, y, _ = regression()
    X[:, 1] = X[:, 0] + 0.01 * X[:, 1]
    lasso = ours.Lasso(1e-3).fit(X, y)
    gradient = X.T @ (y - lasso.predict(X)) / len(y)
    assert lasso.coef_.all()
    close(gradient, 1e-3 * np.sign(lasso.coef_))


@pytest.mark.parametrize(
    ("estimator", "words"),
    [
        (ours.Lasso(alpha=-1), "'alpha' parameter of Lasso"),
        (ours.Ridge(backend="tpu"), "'backend' parameter"),
        (ours.Ridge(alpha=[1, 2]), "number of penalties"),
        (ours.ElasticNetCV(l1_ratio=0), "l1_ratio=0"),
        (ours.RidgeCV(alphas=[1, 0]), r"alphas\[1\] == 0"),
    ],
)
def test_bad_parameters_are_named(estimator, words):
    with pytest.raises(ValueError, match=words):
        estimator.fit(*regression()[:2])
