"""The keywords that several functions share, with their types."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypedDict

from numpy.typing import ArrayLike

# One value for all predictors, a value for each, or values by name.
ByColumn: TypeAlias = ArrayLike | Mapping[str, float] | None
ColumnNames: TypeAlias = str | Sequence[str] | None


class Common(TypedDict, total=False):
    """The data and the machine."""

    weights: ArrayLike | str | None
    offset: ArrayLike | ColumnNames
    features: ColumnNames
    drop: ColumnNames
    categorical: ColumnNames
    missing: Literal["refuse", "drop", "mean"]
    backend: Literal["auto", "cpu", "gpu"]
    device: str | None
    gpu_precision: Literal["auto", "f64", "f32"]
    threads: int | None
    memory_budget: int | None


class Penalised(Common, total=False):
    """The elastic net."""

    family: Literal["gaussian", "binomial", "poisson", "multinomial"]
    n_lambda: int | None
    lambda_min_ratio: float | None
    lambda_scale: Literal["glmnet", "textbook"]
    standardize: bool
    intercept: bool
    scale_response: bool
    penalty_factor: ByColumn
    lower: ByColumn
    upper: ByColumn
    gamma: ArrayLike | None
    adaptive: float | None
    tolerance: float | None


class Schemes(Common, total=False):
    """How rows are held out and scored, beside `folds` and `fold_ids`."""

    groups: ArrayLike | str | None
    strata: ArrayLike | str | None
    stratify: bool
    time_ordered: bool
    holdout: float | None
    leave_one_out: bool
    repeats: int
    seed: int
    measure: Literal["mse", "rmse", "mae", "deviance", "class", "auc"] | None


class Validated(Schemes, total=False):
    """How rows are held out and scored."""

    folds: Any
    fold_ids: ArrayLike | str | None


class FitOptions(Penalised, total=False):
    criteria: bool


class CvOptions(Penalised, Schemes, total=False):
    relax: bool
    nested: bool
    inner_folds: int | None
    out_of_fold: bool
    fold_scores: bool


class RidgeOptions(Validated, total=False):
    lambdas: ArrayLike | None
    lambda_scale: Literal["glmnet", "textbook"]
    df: float | None
    rule: str | None
    convention: Literal["standard", "lmridge"]
    covariance: bool
    spectrum: bool
    press: bool


class PcrOptions(Validated, total=False):
    cv: bool


class SubsetOptions(Validated, total=False):
    cv: bool
    effort: float


class BootstrapOptions(Penalised, Validated, total=False):
    pass


class CompareOptions(Validated, total=False):
    inner_folds: int | None


# The keywords that are true or false.
FLAGS = frozenset(
    keyword
    for options in (FitOptions, CvOptions, RidgeOptions, PcrOptions, SubsetOptions)
    for keyword, kind in options.__annotations__.items()
    if kind is bool
)
