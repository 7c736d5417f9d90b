"""The elastic net and the lasso, tuned by cross-validation."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn import linear_model
from sklearn.model_selection import check_cv
from sklearn.utils import column_or_1d

from . import _checks, _solve
from ._elastic_net import enet_path, grid, lasso_path, reported, set_solution, to_length
from ._solve import OUR_CONSTRAINTS, Paths


class _Tuned:
    alphas: Any
    eps: float
    cv: Any

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        """Chooses the penalty with the least mean error over the folds, and fits it on all rows.

        With metadata routing enabled, `params` such as `groups` go to the splitter.
        """
        _checks.check_parameters(self)
        routed = _checks.route(self, sample_weight, params)
        X, y = _checks.check_regression(self, X, y)
        if y.ndim > 1 and y.shape[1] > 1:
            raise ValueError(f"For multi-task outputs, use MultiTask{type(self).__name__} or shrink.cv")
        if y.ndim > 1:
            y = column_or_1d(y, warn=True)
        (rows,) = _solve.targets(X, y, _checks.check_weights(sample_weight, X))
        ratios = np.atleast_1d(getattr(self, "l1_ratio", 1.0))
        penalty = _solve.penalty_of(self, **grid(self.alphas, self.eps, ratios.tolist()))
        folds = _solve.folds_of(check_cv(self.cv), X, y, routed.splitter.split)
        grids, curves, solved = _solve.search(rows, penalty, folds)

        errors = np.array([to_length(curve, penalty) for curve in curves])
        alphas = np.array([reported(each, penalty) for each in grids])
        which, at = np.unravel_index(errors.mean(axis=2).argmin(), alphas.shape)
        self.mse_path_ = errors.squeeze()
        self.alphas_ = alphas if penalty.alphas is None and len(ratios) > 1 else alphas[0]
        self.alpha_ = alphas[which, at]
        if hasattr(self, "l1_ratio"):
            self.l1_ratio_ = ratios[which]

        # The search has solved all rows at the ratio that wins when folds count by their size.
        if ratios[which] in solved:
            best = Paths(*(part[[at]] for part in solved[ratios[which]]))
        else:
            best = _solve.solve(
                rows, penalty._replace(l1_ratios=[ratios[which]], alphas=[float(self.alpha_)])
            )
        set_solution(self, [(rows, best)], penalty, X, y)
        return self


class ElasticNetCV(_Tuned, linear_model.ElasticNetCV):
    """`ElasticNet` with `alpha` and `l1_ratio` chosen by cross-validation, from one pass over the data.

    See `sklearn.linear_model.ElasticNetCV`, and `shrink.sklearn` for `standardize` and `backend`.
    """

    _parameter_constraints: ClassVar = {**linear_model.ElasticNetCV._parameter_constraints, **OUR_CONSTRAINTS}
    path = staticmethod(enet_path)

    def __init__(
        self,
        *,
        l1_ratio: Any = 0.5,
        eps: float = 1e-3,
        alphas: Any = 100,
        fit_intercept: bool = True,
        precompute: Any = "auto",
        max_iter: int = 1000,
        tol: float = 1e-4,
        cv: Any = None,
        copy_X: bool = True,
        verbose: int = 0,
        n_jobs: int | None = None,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
        standardize: bool = False,
        backend: str = "auto",
    ) -> None:
        _checks.keep_parameters(locals())


class LassoCV(_Tuned, linear_model.LassoCV):
    """`Lasso` with `alpha` chosen by cross-validation, from one pass over the data.

    See `sklearn.linear_model.LassoCV`, and `shrink.sklearn` for `standardize` and `backend`.
    """

    _parameter_constraints: ClassVar = {**linear_model.LassoCV._parameter_constraints, **OUR_CONSTRAINTS}
    path = staticmethod(lasso_path)

    def __init__(
        self,
        *,
        eps: float = 1e-3,
        alphas: Any = 100,
        fit_intercept: bool = True,
        precompute: Any = "auto",
        max_iter: int = 1000,
        tol: float = 1e-4,
        copy_X: bool = True,
        cv: Any = None,
        verbose: int = False,
        n_jobs: int | None = None,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
        standardize: bool = False,
        backend: str = "auto",
    ) -> None:
        _checks.keep_parameters(locals())
