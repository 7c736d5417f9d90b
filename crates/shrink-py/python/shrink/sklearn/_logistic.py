"""Penalised logistic and multinomial regression, at one C or tuned."""

import copy
import inspect
import numbers
import warnings
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn import linear_model
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import get_scorer
from sklearn.model_selection import check_cv
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.validation import _check_method_params

from .. import _arrays, _native
from .._arrays import Floats, Rows
from . import _checks, _solve
from ._solve import OUR_CONSTRAINTS, Penalty

# The l1 ratios that scikit-learn's older `penalty` stands for.
RATIOS = {"l1": 1.0, "l2": 0.0}

# The C that stands in for infinity where the classes can be separated.
WEAKEST = 1e6

# The log odds against a class that has no rows.
NEVER = 40.0


class Labelled(NamedTuple):
    """Checked data, and the same as the library takes it."""

    X: Any
    y: NDArray[Any]
    rows: Rows
    # The samples' weights times those of their classes.
    weights: Floats


def check_labelled(estimator: Any, X: Any, y: Any, sample_weight: Any) -> Labelled:
    """Checks the parameters and the data, and sets `classes_`."""
    _checks.check_parameters(estimator)
    X, y, classes, codes = _checks.check_classification(estimator, X, y)
    if len(classes) < 2:
        raise ValueError(
            "This solver needs samples of at least 2 classes in the data, but the data contains only one "
            f"class: {classes[0]!r}"
        )
    if estimator.solver == "liblinear" and len(classes) > 2:
        raise ValueError(
            "The 'liblinear' solver does not support multiclass classification; leave solver out"
        )
    estimator.classes_ = classes
    weights = _checks.check_weights(sample_weight, X)
    weights = np.ones(len(y)) if weights is None else weights
    if estimator.class_weight is not None:
        by_class = compute_class_weight(estimator.class_weight, classes=classes, y=y, sample_weight=weights)
        weights = weights * by_class[codes]
    x = X
    if penalises_intercept(estimator):
        constant = np.full((len(y), 1), estimator.intercept_scaling, X.dtype)
        x = sparse.hstack([X, constant]) if sparse.issparse(X) else np.hstack([X, constant])
    x = x.tocsc() if sparse.issparse(x) else x
    return Labelled(X, y, Rows(_arrays.matrix(x), codes.astype(np.float64)), weights)


def penalises_intercept(estimator: Any) -> bool:
    """With liblinear, scikit-learn's intercept is the coefficient of a constant column."""
    return bool(estimator.solver == "liblinear" and estimator.fit_intercept)


def path(estimator: Any, data: Labelled, weights: Floats, ratio: Any, cs: Any) -> Floats:
    """The coefficients by C, class and feature, followed by the intercept if there is one."""
    cs, count = np.asarray(cs, np.float64), len(estimator.classes_)
    family = "binomial" if count == 2 else "multinomial"
    alphas = (1 / (cs * weights.sum())).tolist()
    penalty = _solve.penalty_of(estimator, family=family, l1_ratios=[ratio], alphas=alphas)
    penalty = penalty._replace(intercept=penalty.intercept and not penalises_intercept(estimator))
    rows = data.rows._replace(weights=weights)
    try:
        coefs = solve_present(rows, penalty, count)
    except _native.SeparatedError:
        if np.isfinite(cs).all():
            raise
        message = (
            f"The classes can be separated, so no fit without a penalty exists. C={WEAKEST:g} stands in."
        )
        warnings.warn(message, ConvergenceWarning, stacklevel=3)
        return path(estimator, data, weights, ratio, np.where(np.isinf(cs), WEAKEST, cs))
    if penalises_intercept(estimator):
        coefs[..., -1] *= estimator.intercept_scaling
    return coefs[np.argsort(np.argsort(cs))]


def solve_present(rows: Rows, penalty: Penalty, count: int) -> Floats:
    """Solves for the classes that have rows. The intercept of any other would fall without limit."""
    codes = rows.y.astype(np.intp)
    present = np.bincount(codes, rows.weights, count) != 0
    if present.all() or not penalty.intercept:
        paths = _solve.solve(rows, penalty)
        return np.dstack([paths.coefs, paths.intercepts]) if penalty.intercept else paths.coefs
    coefs = np.zeros((len(penalty.alphas or ()), count, rows.x.shape[1] + 1))
    coefs[..., -1] = np.where(present, 0, -NEVER)
    if present.sum() > 1:
        renumbered = np.maximum(present.cumsum() - 1.0, 0)[codes]
        coefs[:, present] = solve_present(rows._replace(y=renumbered), penalty, present.sum())
    return coefs[:, 1:] - coefs[:, :1] if count == 2 else coefs


def set_coefficients(estimator: Any, coefs: NDArray[Any]) -> None:
    estimator.coef_ = coefs[:, :-1] if estimator.fit_intercept else coefs
    estimator.intercept_ = coefs[:, -1] if estimator.fit_intercept else np.zeros(len(coefs), coefs.dtype)


def accuracies(coefs: Floats, X: Any, codes: Floats, weights: Floats | None) -> Floats:
    """The accuracy by C and l1 ratio, all at once. A scorer's checks would outlast the fits."""
    slopes, intercepts = np.split(coefs, [X.shape[1]], axis=-1)
    links = (X @ slopes.reshape(-1, X.shape[1]).T).reshape(-1, *coefs.shape[:-1]) + intercepts.sum(axis=-1)
    predicted = links[..., 0] > 0 if links.shape[-1] == 1 else links.argmax(axis=-1)
    return np.asarray(np.average(predicted == codes[:, None, None], axis=0, weights=weights))


def knowing_classes(scorer: Any, classes: NDArray[Any]) -> Any:
    """A scorer whose metric is told all the classes, since a fold may lack some."""
    takes = inspect.signature(scorer._score_func).parameters if hasattr(scorer, "_score_func") else ()
    if "labels" in takes:
        event = {"pos_label": classes[1]} if "pos_label" in takes and len(classes) == 2 else {}
        scorer = copy.copy(scorer)
        scorer._kwargs = {"labels": classes, **event, **scorer._kwargs}
    return scorer


class LogisticRegression(linear_model.LogisticRegression):
    """Minimises C · Σ log loss + l1_ratio · ‖w‖₁ + (1 − l1_ratio) · ‖w‖² / 2, exactly.

    See `sklearn.linear_model.LogisticRegression`, and `shrink.sklearn` for `standardize` and `backend`. Any
    `l1_ratio` goes with any `solver`, which matters only in that "liblinear" penalises the intercept.
    """

    _parameter_constraints: ClassVar = {
        **linear_model.LogisticRegression._parameter_constraints,
        **OUR_CONSTRAINTS,
    }

    def __init__(
        self,
        penalty: str | None = "deprecated",
        *,
        C: float = 1.0,
        l1_ratio: float | None = 0.0,
        dual: bool = False,
        tol: float = 1e-4,
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: Any = None,
        random_state: Any = None,
        solver: str = "lbfgs",
        max_iter: int = 100,
        verbose: int = 0,
        warm_start: bool = False,
        n_jobs: int | None = None,
        standardize: bool = False,
        backend: str = "auto",
    ) -> None:
        _checks.keep_parameters(locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fits the logistic model for two classes, and the multinomial one for more."""
        data = check_labelled(self, X, y, sample_weight)
        if self.penalty == "elasticnet" and self.l1_ratio is None:
            raise ValueError("l1_ratio must be specified when penalty is elasticnet.")
        ratio, c = RATIOS.get(self.penalty, self.l1_ratio or 0.0), np.inf if self.penalty is None else self.C
        (coefs,) = path(self, data, data.weights, 0.0 if c == np.inf else ratio, [c])
        set_coefficients(self, coefs.astype(data.X.dtype, copy=False))
        self.n_iter_ = np.ones(1, np.int32)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.array_api_support = False
        return tags


class LogisticRegressionCV(linear_model.LogisticRegressionCV):
    """`LogisticRegression` with `C` and `l1_ratio` chosen by cross-validation.

    See `sklearn.linear_model.LogisticRegressionCV`, and `shrink.sklearn` for `standardize` and `backend`.
    """

    _parameter_constraints: ClassVar = {
        **linear_model.LogisticRegressionCV._parameter_constraints,
        **OUR_CONSTRAINTS,
    }
    # Their types depend on `use_legacy_attributes`.
    C_: Any
    l1_ratio_: Any
    coefs_paths_: Any
    scores_: Any

    def __init__(
        self,
        *,
        Cs: Any = 10,
        l1_ratios: Any = "warn",
        fit_intercept: bool = True,
        cv: Any = None,
        dual: bool = False,
        penalty: str = "deprecated",
        scoring: Any = "warn",
        solver: str = "lbfgs",
        tol: float = 1e-4,
        max_iter: int = 100,
        class_weight: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
        refit: bool = True,
        intercept_scaling: float = 1.0,
        random_state: Any = None,
        use_legacy_attributes: bool | str = "warn",
        standardize: bool = False,
        backend: str = "auto",
    ) -> None:
        _checks.keep_parameters(locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        """Chooses the penalty with the best mean score, by default the accuracy, and fits it on all rows.

        With metadata routing enabled, `params` go to the splitter and the scorer.
        """
        data = check_labelled(self, X, y, sample_weight)
        routed = _checks.route(self, _checks.check_weights(sample_weight, data.X), params)
        listed = self.l1_ratios is not None and not isinstance(self.l1_ratios, str)
        if (self.penalty == "elasticnet" and not listed) or (listed and len(self.l1_ratios) == 0):
            raise ValueError(
                f"l1_ratios must be an array-like of numbers between 0 and 1; got {self.l1_ratios!r}"
            )
        self.l1_ratios_ = np.asarray(self.l1_ratios if listed else [None])
        ratios = np.array([RATIOS.get(self.penalty, ratio or 0.0) for ratio in self.l1_ratios_], np.float64)
        self.Cs_ = (
            np.logspace(-4, 4, self.Cs) if isinstance(self.Cs, numbers.Integral) else np.asarray(self.Cs)
        )

        splitter = check_cv(self.cv, data.y, classifier=True)
        splits = _arrays.splits(splitter.split(data.X, data.y, **routed.splitter.split))
        each = [self._fold(data, ratios, train, test, routed.scorer.score) for train, test in splits]
        # Both are by fold, C and l1 ratio.
        coefs, scores = (np.array(part) for part in zip(*each, strict=True))
        if self.refit:
            c, ratio = np.unravel_index(scores.sum(axis=0).argmax(), scores.shape[1:])
            (best,) = path(self, data, data.weights, ratios[ratio], [self.Cs_[c]])
        else:
            c, ratio = np.unravel_index(scores.reshape(len(scores), -1).argmax(axis=1), scores.shape[1:])
            best = coefs[np.arange(len(coefs)), c, ratio].mean(axis=0)
        set_coefficients(self, best)
        self.C_, self.l1_ratio_ = float(self.Cs_[c].mean()), float(ratios[ratio].mean())
        if self.use_legacy_attributes:
            self._set_by_class(coefs, scores, listed)
        else:
            self.coefs_paths_, self.scores_ = coefs.swapaxes(1, 2), scores.swapaxes(1, 2)
            self.n_iter_ = np.ones(self.scores_.shape, np.int32)
        return self

    def _get_scorer(self) -> Any:
        return get_scorer("accuracy" if self.scoring in (None, "warn") else self.scoring)

    def _fold(
        self, data: Labelled, ratios: Floats, train: Any, test: Any, params: Any
    ) -> tuple[Floats, Floats]:
        """The coefficients on the training rows and their scores on the test rows, by C and l1 ratio."""
        weights = data.weights * np.bincount(train.view(np.intp), minlength=len(data.y))
        coefs = np.stack([path(self, data, weights, ratio, self.Cs_) for ratio in ratios], axis=1)
        X, y, params = data.X[test], data.y[test], _check_method_params(data.X, params, test)
        if self.scoring in (None, "warn", "accuracy") and params.keys() <= {"sample_weight"}:
            return coefs, accuracies(coefs, X, data.rows.y[test], params.get("sample_weight"))
        scorer = knowing_classes(self._get_scorer(), self.classes_)
        model = LogisticRegression(fit_intercept=self.fit_intercept)
        model.classes_ = self.classes_
        scores = np.empty(coefs.shape[:2])
        for at in np.ndindex(scores.shape):
            set_coefficients(model, coefs[at])
            scores[at] = scorer(model, X, y, **params)
        return coefs, scores

    def _set_by_class(self, coefs: Floats, scores: Floats, listed: bool) -> None:
        """The attributes in their older form, with an entry for each class that has coefficients."""
        classes = self.classes_[-len(self.coef_) :]
        if not listed:
            coefs, scores = coefs[:, :, 0], scores[:, :, 0]
        self.coefs_paths_ = dict(zip(classes, np.moveaxis(coefs, -2, 0), strict=True))
        self.scores_ = {label: scores.copy() for label in classes}
        self.n_iter_ = np.ones((1, *scores.shape), np.int32)
        self.C_ = np.full(len(classes), self.C_)
        self.l1_ratio_ = np.full(len(classes), self.l1_ratio_ if listed or not self.refit else None)
