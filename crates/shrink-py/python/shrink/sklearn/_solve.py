"""The calls into the library that all estimators share."""

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GroupKFold, KFold, LeaveOneOut, StratifiedKFold
from sklearn.utils._param_validation import StrOptions

from .. import _arrays, _native
from .._arrays import Floats, Indices, Rows, Splits

# The largest relative violation of the optimality conditions that any fit settles for.
TOLERANCE = 1e-7

# Asking for less than this would only have the solver chase rounding.
TIGHTEST = 1e-11

OUR_CONSTRAINTS = {"standardize": ["boolean"], "backend": [StrOptions({"auto", "cpu", "gpu"})]}


class Penalty(NamedTuple):
    """What to solve, in scikit-learn's terms."""

    intercept: bool
    standardize: bool
    backend: str
    tolerance: float = TOLERANCE
    positive: bool = False
    l1_ratios: Sequence[float] = (0.0,)
    # Without alphas, there are `length` of them, from where the path starts down to `eps` times that.
    alphas: Sequence[float] | None = None
    length: int = 100
    eps: float = 1e-3
    # Whether the squared errors are summed, as by `Ridge`, rather than averaged and halved.
    summed: bool = False
    family: str = "gaussian"
    threads: int | None = None


class Paths(NamedTuple):
    """Solutions, with an entry for each alpha, largest first."""

    alphas: Floats
    # By alpha, output and feature.
    coefs: Floats
    intercepts: Floats
    kkt: Floats


def tolerance(tol: float) -> float:
    return min(max(tol, TIGHTEST), TOLERANCE)


def penalty_of(estimator: Any, **more: Any) -> Penalty:
    """The penalty that an estimator's common parameters describe."""
    jobs = getattr(estimator, "n_jobs", None)
    return Penalty(
        estimator.fit_intercept,
        estimator.standardize,
        estimator.backend,
        tolerance(getattr(estimator, "tol", TOLERANCE)),
        getattr(estimator, "positive", False),
        threads=jobs if jobs is not None and jobs > 0 else None,
        **more,
    )


def _paths(arrays: tuple[Floats, Floats, Floats, Floats], worst: float) -> Paths:
    if worst > TOLERANCE:
        message = f"A fit meets the optimality conditions only to {worst:.1e}. A stronger penalty would help."
        warnings.warn(message, ConvergenceWarning, stacklevel=4)
    alphas, coefs, intercepts, kkt = arrays
    return Paths(alphas, coefs[:, None], intercepts[:, None], kkt) if coefs.ndim == 2 else Paths(*arrays)


def solve(rows: Rows, penalty: Penalty) -> Paths:
    """The path at the one l1 ratio of `penalty`."""
    return _paths(*_native.paths(rows, penalty))


def search(rows: Rows, penalty: Penalty, folds: Indices | Splits) -> tuple[list[Floats], list[Floats], Any]:
    """For each l1 ratio its alphas, and its errors by alpha and fold. Then the path at one of the ratios."""
    alphas, errors, ratio, solved = _native.search(rows, penalty, folds)
    return alphas, errors, {ratio: _paths(*solved)}


def folds_of(cv: Any, X: Any, y: Any, params: dict[str, Any]) -> Indices | Splits:
    """The splits of `cv` or, where those are known to be a partition, just the fold of each row."""
    count = X.shape[0]
    if type(cv) is KFold and not cv.shuffle and cv.n_splits <= count:
        sizes = count // cv.n_splits + (np.arange(cv.n_splits) < count % cv.n_splits)
        return np.repeat(np.arange(cv.n_splits, dtype=np.uintp), sizes)
    pairs = cv.split(X, y, **params)
    if type(cv) not in (KFold, StratifiedKFold, GroupKFold, LeaveOneOut):
        return _arrays.splits(pairs)
    labels = np.empty(count, np.uintp)
    for fold, (_, test) in enumerate(pairs):
        labels[test] = fold
    return labels


def members(labels: Indices) -> list[Any]:
    """The rows of each fold."""
    return np.split(labels.argsort(kind="stable"), np.bincount(labels.view(np.intp)).cumsum()[:-1])


def dual_gaps(rows: Rows, penalty: Penalty, paths: Paths) -> Floats:
    """The certificates in the objective's units, as scikit-learn scales its own tolerance."""
    return paths.kkt * _native.spread(rows.y, rows.weights, penalty.intercept)


def targets(X: Any, y: Any, weights: Floats | None) -> list[Rows]:
    """A regression for each column of `y`."""
    x = _arrays.matrix(X)
    return [Rows(x, _arrays.floats(column, "y"), weights) for column in ((y,) if y.ndim == 1 else y.T)]


def stacked(solved: list[Paths]) -> tuple[Floats, Floats]:
    """The coefficients and the intercepts by target, from a path of one alpha for each."""
    coefs = np.concatenate([paths.coefs[0] for paths in solved])
    return coefs, np.concatenate([paths.intercepts[0] for paths in solved])


def set_coefficients(estimator: Any, coefs: Floats, intercepts: Floats, X: Any, y: Any) -> None:
    """Sets `coef_` and `intercept_`, in scikit-learn's shapes, from an entry for each target."""
    coefs, intercepts = coefs.astype(X.dtype, copy=False), intercepts.astype(X.dtype, copy=False)
    estimator.coef_ = coefs[0] if len(coefs) == 1 else coefs
    estimator.intercept_ = (
        0.0 if not estimator.fit_intercept else intercepts[0] if y.ndim == 1 else intercepts
    )
