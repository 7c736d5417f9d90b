"""Ridge regression, at one alpha or tuned."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn import get_config, linear_model
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV, check_cv

from .. import _arrays, _native
from .._arrays import Floats, Rows
from . import _checks, _solve
from ._solve import OUR_CONSTRAINTS

# The scores that follow from a fold's mean squared error and the variance of its targets.
FROM_ERRORS: dict[Any, Any] = {
    None: lambda mse, variance: 1 - mse / variance,
    "r2": lambda mse, variance: 1 - mse / variance,
    "neg_mean_squared_error": lambda mse, _: -mse,
    "neg_root_mean_squared_error": lambda mse, _: -np.sqrt(mse),
}


def fit_ridge(estimator: Any, alpha: Any, X: Any, y: Any, weights: Floats | None) -> None:
    """Sets the coefficients at `alpha`, which is one number or one for each target."""
    count = 1 if y.ndim == 1 else y.shape[1]
    alphas = np.ravel(alpha).tolist()
    if len(alphas) not in (1, count):
        raise ValueError(
            f"Number of targets and number of penalties do not correspond: {len(alphas)} != {count}"
        )
    penalty = _solve.penalty_of(estimator, summed=True, alphas=alphas * (count // len(alphas)))
    if not penalty.positive and min(alphas) > 0 and shares_a_decomposition(X, count):
        fits = _native.ridge_each(Rows(_arrays.matrix(X), _arrays.response(y), weights), penalty)
        coefs, intercepts = fits[:, :-1].copy(), fits[:, -1].copy()
    else:
        each = zip(_solve.targets(X, y, weights), penalty.alphas or (), strict=True)
        solved = [_solve.solve(rows, penalty._replace(alphas=[value])) for rows, value in each]
        coefs, intercepts = _solve.stacked(solved)
    _solve.set_coefficients(estimator, coefs, intercepts, X, y)


def shares_a_decomposition(X: Any, targets: int) -> bool:
    """Whether that is quicker than a fit for each target. A dense wide fit takes one anyway."""
    rows, columns = X.shape
    if _arrays.is_sparse(X) and min(rows, columns) > 2000:
        return False
    return bool(targets > (1 if rows <= columns else 4 + 40 * columns / rows))


class Ridge(linear_model.Ridge):
    """Minimises ‖y − b − Xw‖² + alpha · ‖w‖², exactly.

    See `sklearn.linear_model.Ridge`, and `shrink.sklearn` for `standardize` and `backend`. Every `solver`
    gives the same answer, also with `positive` and for sparse data.
    """

    _parameter_constraints: ClassVar = {**linear_model.Ridge._parameter_constraints, **OUR_CONSTRAINTS}

    def __init__(
        self,
        alpha: Any = 1.0,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        max_iter: int | None = None,
        tol: float = 1e-4,
        solver: str = "auto",
        positive: bool = False,
        random_state: Any = None,
        standardize: bool = False,
        backend: str = "auto",
    ) -> None:
        _checks.keep_parameters(locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fits each column of `y`. `X` is dense or sparse, and is neither copied nor changed."""
        _checks.check_parameters(self)
        X, y = _checks.check_regression(self, X, y)
        fit_ridge(self, self.alpha, X, y, _checks.check_weights(sample_weight, X))
        self.n_iter_, self.solver_ = (
            np.ones(y.size // len(y), np.int32),
            self.solver.replace("auto", "cholesky"),
        )
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.array_api_support, tags.input_tags.sparse = False, True
        return tags


class _Given(RegressorMixin, BaseEstimator):
    """Predicts what it is given, so that a scorer can judge predictions that exist already."""

    def predict(self, predictions: Floats) -> Floats:
        return predictions

    decision_function = predict


class RidgeCV(linear_model.RidgeCV):
    """`Ridge` with `alpha` chosen by exact leave-one-out, or on the folds of `cv`.

    See `sklearn.linear_model.RidgeCV`, and `shrink.sklearn` for `standardize` and `backend`. Leave-one-out
    standardizes once, by all rows.
    """

    _parameter_constraints: ClassVar = {**linear_model.RidgeCV._parameter_constraints, **OUR_CONSTRAINTS}

    def __init__(
        self,
        alphas: Any = (0.1, 1.0, 10.0),
        *,
        fit_intercept: bool = True,
        scoring: Any = None,
        cv: Any = None,
        gcv_mode: str | None = None,
        store_cv_results: bool = False,
        alpha_per_target: bool = False,
        standardize: bool = False,
        backend: str = "auto",
    ) -> None:
        _checks.keep_parameters(locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        """Chooses the alpha with the best score, and fits it on all rows.

        With metadata routing enabled, `params` go to the splitter and the scorer.
        """
        _checks.check_parameters(self)
        alphas = _checks.check_alphas(self.alphas, zero=self.cv is not None)
        X, y = _checks.check_regression(self, X, y)
        weights = _checks.check_weights(sample_weight, X)
        if self.cv is None:
            scores = self._leave_one_out(alphas, X, y, weights, _checks.route(self, sample_weight, params))
        elif self.store_cv_results or self.alpha_per_target:
            option = "store_cv_results" if self.store_cv_results else "alpha_per_target"
            raise ValueError(f"cv!=None and {option}=True are incompatible")
        else:
            scores = self._on_folds(alphas, X, y, weights, params)
        best = np.nan_to_num(scores, nan=-np.inf).argmax(axis=-1)
        self.alpha_ = np.array(alphas)[best] if scores.ndim > 1 else alphas[best]
        self.best_score_ = scores[np.arange(len(scores)), best] if scores.ndim > 1 else scores[best]
        fit_ridge(self, self.alpha_, X, y, weights)
        return self

    def _leave_one_out(
        self, alphas: list[float], X: Any, y: Any, weights: Floats | None, routed: Any
    ) -> Floats:
        """The score at each alpha: for each target, if each is to have an alpha of its own."""
        rows = Rows(_arrays.matrix(X), _arrays.response(y), weights)
        penalty = _solve.penalty_of(self, summed=True, alphas=alphas)
        keep = self.store_cv_results or self.scoring is not None
        errors, residuals = _native.leave_one_out(rows, penalty, keep)
        errors = errors.T
        apart = self.alpha_per_target and len(errors) > 1
        if residuals is not None:
            residuals = residuals.T.reshape(*y.shape, len(alphas))
            results = y[..., None] - residuals if self.scoring is not None else residuals**2
            if self.scoring is None and weights is not None:
                results = (results.T * weights).T
            if self.store_cv_results:
                self.cv_results_ = results.astype(X.dtype, copy=False)
        if self.scoring is None:
            return np.asarray(-(errors if apart else errors.mean(axis=0)) / len(y))

        def scores(predictions: Floats, truth: Floats) -> list[float]:
            scorer, each = get_scorer(self.scoring), np.moveaxis(predictions, -1, 0)
            return [scorer(_Given(), predicted, truth, **routed.scorer.score) for predicted in each]

        return np.array(
            [scores(results[:, k], y[:, k]) for k in range(len(errors))] if apart else scores(results, y)
        )

    def _on_folds(self, alphas: list[float], X: Any, y: Any, weights: Floats | None, params: Any) -> Floats:
        """The mean score over the folds at each alpha."""
        cv, routing = check_cv(self.cv), get_config()["enable_metadata_routing"]
        if (
            not routing
            and (self.scoring is None or isinstance(self.scoring, str))
            and self.scoring in FROM_ERRORS
        ):
            folds = _solve.folds_of(cv, X, y, _checks.route(self, weights, params).splitter.split)
            scores = [self._from_errors(alphas, rows, folds) for rows in _solve.targets(X, y, weights)]
            # A fold whose targets are all the same has no R², and scikit-learn has rules for that.
            if np.isfinite(scores).all():
                return np.asarray(np.mean(scores, axis=0))
        ridge = Ridge(fit_intercept=self.fit_intercept, standardize=self.standardize, backend=self.backend)
        if routing:
            ridge.set_fit_request(sample_weight=True)
        search = GridSearchCV(ridge, {"alpha": alphas}, cv=cv, scoring=self._get_scorer(), refit=False)
        search.fit(X, y, **params, **({} if weights is None else {"sample_weight": weights}))
        return np.asarray(search.cv_results_["mean_test_score"])

    def _from_errors(self, alphas: list[float], rows: Rows, folds: Any) -> Floats:
        _, (errors,), _ = _solve.search(rows, _solve.penalty_of(self, summed=True, alphas=alphas), folds)
        tests = [test for _, test in folds] if isinstance(folds, list) else _solve.members(folds)
        weights = np.ones(len(rows.y)) if rows.weights is None else rows.weights
        variances = np.array([_native.spread(rows.y[test], weights[test], True) for test in tests])
        scores = np.full(len(alphas), np.nan)
        if errors.shape[1] == len(tests):
            with np.errstate(all="ignore"):
                scores[np.argsort(alphas)[::-1]] = FROM_ERRORS[self.scoring](errors, variances).mean(axis=1)
        return scores

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.array_api_support = False
        return tags
