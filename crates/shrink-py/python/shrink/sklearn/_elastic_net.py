"""The elastic net and the lasso, at one alpha or along a path."""

import numbers
from typing import Any, ClassVar, Self

import numpy as np
from sklearn import linear_model
from sklearn.utils import check_X_y

from .. import _arrays
from .._arrays import Floats, Rows
from . import _checks, _solve
from ._solve import OUR_CONSTRAINTS, Paths, Penalty

# scikit-learn's alpha for a path on which every coefficient is zero throughout.
NO_ALPHA = float(np.finfo(np.float64).resolution)

SOLVER_PARAMETERS = {"tol", "max_iter", "random_state", "selection", "do_screening"}


def grid(alphas: Any, eps: float, l1_ratios: list[float]) -> dict[str, Any]:
    """The fields of a `Penalty` for `alphas`, which is a list or the length of an automatic grid."""
    if not isinstance(alphas, numbers.Integral):
        return {"l1_ratios": l1_ratios, "alphas": _checks.check_alphas(alphas)}
    if 0 in l1_ratios:
        raise ValueError("No grid of alphas can be made for l1_ratio=0. Give one, as in alphas=[0.1, 1, 10].")
    # A grid of one has no use for `eps`, which may then be anything.
    return {"l1_ratios": l1_ratios, "length": alphas} | ({} if alphas == 1 else {"eps": eps})


def to_length(values: Floats, penalty: Penalty) -> Floats:
    """Repeats the single entry that an automatic grid has if no coefficient ever leaves zero."""
    short = penalty.alphas is None and len(values) < penalty.length
    return np.repeat(values, penalty.length, axis=0) if short else values


def reported(alphas: Floats, penalty: Penalty) -> Floats:
    """A grid as scikit-learn reports it."""
    return np.full(penalty.length, NO_ALPHA) if penalty.alphas is None and alphas[0] == 0 else alphas


def enet_path(
    X: Any,
    y: Any,
    *,
    l1_ratio: float = 0.5,
    eps: float = 1e-3,
    n_alphas: int = 100,
    alphas: Any = None,
    precompute: Any = "auto",
    Xy: Any = None,
    copy_X: bool = True,
    coef_init: Any = None,
    verbose: int = False,
    return_n_iter: bool = False,
    positive: bool = False,
    check_input: bool = True,
    standardize: bool = False,
    backend: str = "auto",
    **params: Any,
) -> tuple[Any, ...]:
    """The elastic net without an intercept at each alpha, as `sklearn.linear_model.enet_path` gives it.

    `alphas` is a list, or the length of an automatic grid. Several columns of `y` share one support. Returns
    the alphas, largest first; the coefficients, with alpha as their last axis; the dual gaps; and, if
    `return_n_iter`, a 1 for each alpha.
    """
    sample_weight = params.pop("sample_weight", None)
    if unknown := params.keys() - SOLVER_PARAMETERS:
        raise ValueError(f"Unexpected parameters in params: {sorted(unknown)}")
    alphas = n_alphas if alphas is None else alphas
    given = {
        "l1_ratio": l1_ratio,
        "eps": eps,
        "alphas": alphas,
        "positive": positive,
        "precompute": precompute,
    }
    given |= {"standardize": standardize, "backend": backend}
    _checks.check_values(_PATH_CONSTRAINTS, given, "enet_path")
    y = y.toarray() if _arrays.is_sparse(y) else y
    X, y = check_X_y(X, y, multi_output=True, y_numeric=True, **_checks.X_RULES)
    if positive and y.ndim > 1:
        raise ValueError("positive=True is not allowed for multi-output (y.ndim != 1)")
    tolerance = _solve.tolerance(params.get("tol", _solve.TOLERANCE))
    penalty = Penalty(False, standardize, backend, tolerance, positive, **grid(alphas, eps, [l1_ratio]))
    rows = Rows(_arrays.matrix(X), _arrays.response(y), _checks.check_weights(sample_weight, X))
    paths = _solve.solve(rows, penalty)
    coefs = np.moveaxis(to_length(paths.coefs, penalty), 0, -1).astype(X.dtype, copy=False)
    gaps = to_length(_solve.dual_gaps(rows, penalty, paths), penalty)
    found = (reported(paths.alphas, penalty), coefs[0] if y.ndim == 1 else coefs, gaps)
    return (*found, [1] * len(gaps)) if return_n_iter else found


def lasso_path(X: Any, y: Any, **params: Any) -> tuple[Any, ...]:
    """`enet_path` with `l1_ratio=1`, as `sklearn.linear_model.lasso_path` gives it."""
    return enet_path(X, y, l1_ratio=1.0, **params)


_PATH_CONSTRAINTS = {
    **linear_model.LassoCV._parameter_constraints,
    "l1_ratio": linear_model.ElasticNet._parameter_constraints["l1_ratio"],
    **OUR_CONSTRAINTS,
}


def set_solution(estimator: Any, each: list[tuple[Rows, Paths]], penalty: Penalty, X: Any, y: Any) -> None:
    """Sets the fitted attributes from a path of one alpha for each target."""
    gaps = [_solve.dual_gaps(rows, penalty, paths)[0] for rows, paths in each]
    estimator.dual_gap_, estimator.n_iter_ = (
        (gaps[0], 1) if len(gaps) == 1 else (np.array(gaps), [1] * len(gaps))
    )
    _solve.set_coefficients(estimator, *_solve.stacked([paths for _, paths in each]), X, y)


class _AtOneAlpha:
    alpha: float
    l1_ratio: float
    path = staticmethod(enet_path)

    def fit(self, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True) -> Self:
        """Fits each column of `y` by itself. `X` is dense or sparse, and is neither copied nor changed."""
        _checks.check_parameters(self)
        X, y = _checks.check_regression(self, X, y)
        penalty = _solve.penalty_of(self, l1_ratios=(self.l1_ratio,), alphas=(self.alpha,))
        targets = _solve.targets(X, y, _checks.check_weights(sample_weight, X))
        set_solution(self, [(rows, _solve.solve(rows, penalty)) for rows in targets], penalty, X, y)
        return self


class ElasticNet(_AtOneAlpha, linear_model.ElasticNet):
    """Minimises ‖y − b − Xw‖² / 2n + alpha · l1_ratio · ‖w‖₁ + alpha · (1 − l1_ratio) · ‖w‖² / 2, exactly.

    See `sklearn.linear_model.ElasticNet`, and `shrink.sklearn` for `standardize` and `backend`.
    """

    _parameter_constraints: ClassVar = {**linear_model.ElasticNet._parameter_constraints, **OUR_CONSTRAINTS}

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        l1_ratio: float = 0.5,
        fit_intercept: bool = True,
        precompute: Any = False,
        max_iter: int = 1000,
        copy_X: bool = True,
        tol: float = 1e-4,
        warm_start: bool = False,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
        standardize: bool = False,
        backend: str = "auto",
    ) -> None:
        _checks.keep_parameters(locals())


class Lasso(_AtOneAlpha, linear_model.Lasso):
    """Minimises ‖y − b − Xw‖² / 2n + alpha · ‖w‖₁, exactly.

    See `sklearn.linear_model.Lasso`, and `shrink.sklearn` for `standardize` and `backend`.
    """

    _parameter_constraints: ClassVar = {**linear_model.Lasso._parameter_constraints, **OUR_CONSTRAINTS}
    l1_ratio = 1.0

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        fit_intercept: bool = True,
        precompute: Any = False,
        copy_X: bool = True,
        max_iter: int = 1000,
        tol: float = 1e-4,
        warm_start: bool = False,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
        standardize: bool = False,
        backend: str = "auto",
    ) -> None:
        _checks.keep_parameters(locals())
