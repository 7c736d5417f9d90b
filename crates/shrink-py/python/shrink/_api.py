"""The fitting functions."""

from typing import Any, Literal, Unpack

from numpy.typing import ArrayLike

from ._options import (
    BootstrapOptions,
    CompareOptions,
    CvOptions,
    FitOptions,
    PcrOptions,
    RidgeOptions,
    SubsetOptions,
)
from ._results import Bootstrap, Comparison, Components, CrossValidation, Path, RidgeAnalysis, Subsets
from ._run import FOLDS, run


def fit(
    X: Any,
    y: Any = None,
    *,
    alpha: float = 1.0,
    lambdas: ArrayLike | None = None,
    **options: Unpack[FitOptions],
) -> Path:
    """Fits the elastic net exactly at each λ of a path. A λ from glmnet gives the same model here.

    Args:
        X: An array, a SciPy sparse matrix, or a pandas or polars frame, with a row for each observation.
        y: The targets, with a column for each if there are several, or the name of their column in `X`.
        alpha: The mix of the penalty, from 0 (ridge) to 1 (the lasso).
        lambdas: The strengths of the penalty. By default there are `n_lambda` (100), from where every
            coefficient is zero down to `lambda_min_ratio` times that.
        family: "gaussian" (the default), "binomial", "poisson" or "multinomial".
        standardize, intercept, scale_response: All true by default.
        penalty_factor, lower, upper: One number, one for each predictor, or a dict by name.
        gamma, adaptive: The blend of a relaxed fit, and the power of the adaptive lasso.
        lambda_scale: "textbook" gives λ the meaning that it has in RSS + λ‖b‖².
        tolerance: The largest violation of the optimality conditions, `kkt`, to accept: 1e-7.
        criteria: Whether to add `df`, `aic` and `bic`.
        weights, offset: A number for each row, or the name of a column.
        features, drop, categorical: Columns to use, to leave out, and to treat as categories.
        missing: "refuse" (the default), "drop" or "mean".
        backend, device, gpu_precision, threads, memory_budget: Where it runs, and within how many MB.
    """
    return run(Path, "fit", X, y, {"alpha": alpha, "lambdas": lambdas, **options})


def cv(
    X: Any,
    y: Any = None,
    *,
    alpha: ArrayLike = 1.0,
    lambdas: ArrayLike | None = None,
    folds: Any = FOLDS,
    fold_ids: ArrayLike | str | None = None,
    **options: Unpack[CvOptions],
) -> CrossValidation:
    """Chooses α and λ by cross-validation, and fits the choice on all rows.

    It takes the data and the options of `fit`, and these.

    Args:
        alpha: One mix of the penalty, or several to choose among.
        folds: A number of random folds, a scikit-learn splitter, or a list of (training rows, test rows).
        fold_ids: Each row's fold, or the name of their column.
        groups, strata: Labels whose rows stay in one fold, or are spread over all.
        stratify, time_ordered, holdout, leave_one_out: Other ways to hold out rows.
        seed, repeats: The seed of random folds, 0 by default, and how often they are drawn.
        measure: "mse", "rmse", "mae", "deviance", "class" or "auc". By default it is mse or deviance.
        relax: Whether to choose `gamma` too.
        nested, inner_folds: Whether to estimate the tuned model's error by tuning again in each fold.
        out_of_fold, fold_scores: Whether to keep each row's held-out prediction, and each fold's scores.
    """
    given = {"alpha": alpha, "lambdas": lambdas, "folds": folds, "fold_ids": fold_ids}
    return run(CrossValidation, "cv", X, y, {**given, **options})


def ridge(
    X: Any, y: Any = None, *, k: ArrayLike | None = None, **options: Unpack[RidgeOptions]
) -> RidgeAnalysis:
    """Fits ridge regression with its standard errors, tests, variance and bias.

    It takes the data of `fit`, the folds of `cv`, and these.

    Args:
        k: The penalties, on columns of length 1; 0 is least squares. By default GCV chooses one.
        lambdas, df: The penalties as λ, or the effective degrees of freedom that are wanted.
        rule: How k is chosen, such as "gcv", "loo" or "cv": among the penalties, if any are given.
        convention: "lmridge" follows that R package where it differs from `lm`.
        covariance, press: Whether to give the covariance matrices, and PRESS.
    """
    return run(RidgeAnalysis, "ridge", X, y, {"k": k, **options})


def pcr(
    X: Any, y: Any = None, *, components: ArrayLike | None = None, **options: Unpack[PcrOptions]
) -> Components:
    """Regresses on the leading principal components of the standardized columns.

    It takes the data of `fit`, the folds of `cv`, and these.

    Args:
        components: The numbers of components. By default cross-validation chooses one.
        cv: Whether to cross-validate the numbers that are given.
    """
    return run(Components, "pcr", X, y, {"components": components, **options})


def subset(
    X: Any,
    y: Any = None,
    *,
    method: Literal["best", "forward", "backward"] = "best",
    max_size: int | None = None,
    **options: Unpack[SubsetOptions],
) -> Subsets:
    """Selects the predictors of least squares, for each size.

    It takes the data of `fit`, the folds of `cv`, and these.

    Args:
        method: An exact search, or a stepwise one.
        max_size: The most predictors in a subset.
        cv: Whether to choose the size by cross-validation.
        effort: Multiplies the work after which an exact search is refused.
    """
    return run(Subsets, "subset", X, y, {"method": method, "max_size": max_size, **options})


def bootstrap(
    X: Any,
    y: Any = None,
    *,
    alpha: float = 1.0,
    lambdas: ArrayLike | None = None,
    resample: Literal["rows", "residuals"] = "rows",
    replicates: int = 1000,
    level: float = 0.95,
    **options: Unpack[BootstrapOptions],
) -> Bootstrap:
    """Shows how one model's coefficients and error vary under resampling.

    It takes the data and the options of `fit`, the folds and the `seed` of `cv`, and these.

    Args:
        lambdas: The one λ of the model. By default cross-validation chooses it.
        resample: What each replicate draws with replacement.
        replicates: How many are drawn.
        level: The share of them that the intervals `lower` to `upper` hold.
    """
    given = {
        "alpha": alpha,
        "lambdas": lambdas,
        "resample": resample,
        "replicates": replicates,
        "level": level,
    }
    return run(Bootstrap, "bootstrap", X, y, {**given, **options})


def compare(
    X: Any, y: Any = None, *, alpha: ArrayLike | None = None, **options: Unpack[CompareOptions]
) -> Comparison:
    """Scores least squares, ridge, the lasso, the elastic net, PCR and subset selection on the same folds.

    It takes the data of `fit`, the folds of `cv`, and these.

    Args:
        alpha: The mixes that the elastic net chooses among.
        inner_folds: The number of folds that tune each method within an outer fold.
    """
    return run(Comparison, "compare", X, y, {"alpha": alpha, **options})
