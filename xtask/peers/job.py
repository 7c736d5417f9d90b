"""What the scripts of Python's solvers share. Every solver keeps its default tolerance.

None of these peers standardizes, so they get standardized columns, which only a whole process pays for, and
are spared the rescaling within each fold. None divides the ridge term by s_y either. For one gaussian
response they solve for y / s_y at λ / s_y, which is the same problem with coefficients b / s_y.
"""

import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from io import BufferedReader
from typing import Any, cast

import readers
from harness import NOT_INSTALLED, SPEC, best, write

try:
    import numpy as np
    import scipy.sparse
    from numpy.typing import NDArray
except ModuleNotFoundError:
    sys.exit(NOT_INSTALLED)

Floats = NDArray[np.float64]
Rows = NDArray[np.intp]


@dataclass
class Job:
    """A standardized problem."""

    family: str
    x: Any  # column-major or CSC, which all four solvers work in, unless the job asks for rows
    y: Any  # with a column for each response, if there are several
    weights: Any  # None, or with a mean of 1
    offset: Any
    folds: Any
    splits: list[tuple[Rows, Rows]]
    alphas: list[float]
    grids: list[Floats]
    threads: int


@dataclass
class Models:
    """Models at one α, with a row of intercepts and of coefficients per λ."""

    alpha: float
    lambdas: Any
    intercepts: Any
    coefficients: Any
    interleaved: bool = False  # whether a predictor's outputs lie side by side


def without_intercept(solve: Callable[..., Any], x: Any, y: Any, alpha: float, grid: Floats) -> Models:
    """Runs a path function that fits no intercept. Dense columns must come centred; sparse ones cannot."""
    means = np.zeros(x.shape[1])
    centring = {}
    if scipy.sparse.issparse(x):
        means = np.asarray(x.mean(axis=0)).ravel()
        centring = {"X_offset": means, "X_scale": np.ones_like(means)}
    lambdas, slopes, _ = solve(x, y - y.mean(axis=0), l1_ratio=alpha, alphas=grid, **centring)
    return Models(alpha, lambdas, y.mean(axis=0) - (means @ slopes).T, slopes.reshape(-1, len(grid)).T)


# The part of a row's deviance that depends on its link.
LOSSES: dict[str, Callable[[Any, Any], Any]] = {
    "gaussian": lambda y, link: np.square(link - y),
    "binomial": lambda y, link: np.logaddexp(0, link) - y * link,
    "poisson": lambda y, link: np.exp(link) - y * link,
}


def loop_over_folds(job: Job, solve: Callable[[float, Floats, Rows | None], Models], workers: int) -> Models:
    """Cross-validates a peer whose own search cannot be used. `solve` fits the given rows, or all of them."""

    def errors(alpha: float, grid: Floats, split: tuple[Rows, Rows]) -> Any:
        train, test = split
        path = solve(alpha, grid, train)
        slopes = scipy.sparse.csr_matrix(path.coefficients)
        used = np.unique(slopes.indices)
        links = job.x[np.ix_(test, used)] @ slopes[:, used].toarray().T + np.ravel(path.intercepts)
        losses = LOSSES[job.family](
            job.y[test, None], links + (0 if job.offset is None else job.offset[test, None])
        )
        return losses.sum(axis=0) if job.weights is None else job.weights[test] @ losses

    with ThreadPoolExecutor(workers) as pool:
        pairs = zip(job.alphas, job.grids, strict=True)
        totals = np.array([sum(pool.map(partial(errors, *pair), job.splits)) for pair in pairs])
    row, at = divmod(int(totals.argmin()), totals.shape[1])
    path = solve(job.alphas[row], job.grids[row][: at + 1], None)
    return Models(path.alpha, path.lambdas[-1:], path.intercepts[-1:], path.coefficients[-1:])


def selected(search: Any) -> Models:
    """The model that a fitted search with scikit-learn's interface chose."""
    return Models(search.l1_ratio_, [search.alpha_], [search.intercept_], search.coef_[None, :])


def search_each_alpha(job: Job, estimator: Any, least_error: Callable[[Any], float]) -> Models:
    """One search per α, since these estimators would share a given grid between all α."""
    searches = (
        estimator(l1_ratio=alpha, alphas=grid, cv=job.splits, n_jobs=job.threads).fit(
            job.x, job.y, sample_weight=job.weights
        )
        for alpha, grid in zip(job.alphas, job.grids, strict=True)
    )
    return selected(min(searches, key=least_error))


@dataclass
class Units:
    """What standardizing did to the data."""

    response: float
    means: Any = None
    deviations: Any = None

    def restore(self, models: Models, outputs: int) -> Any:
        """A row for each model, in the data's units and the result's format."""
        count, slopes = len(models.lambdas), models.coefficients
        slopes = slopes.toarray() if scipy.sparse.issparse(slopes) else np.asarray(slopes)
        if models.interleaved:
            slopes = slopes.reshape(count, -1, outputs).transpose(0, 2, 1)
        slopes = slopes.reshape(count, outputs, -1).astype(np.float64)
        intercepts = np.reshape(models.intercepts, (count, outputs))
        if self.means is not None:
            slopes /= self.deviations
            intercepts = intercepts - slopes @ self.means
        scaled = self.response * np.column_stack([models.lambdas, intercepts, slopes.reshape(count, -1)])
        return np.insert(scaled, 0, models.alpha, axis=1)


def read(dtype: type, count: int) -> NDArray[Any]:
    values: NDArray[Any] = np.empty(count, dtype)
    if cast(BufferedReader, sys.stdin.buffer).readinto(values.data) != values.nbytes:
        raise EOFError("the data ended early")
    return values


def standardize(values: Any, weights: Any) -> tuple[Any, Any]:
    """Scales columns in place and centres dense ones. Returns what was subtracted, and the deviations."""
    if scipy.sparse.issparse(values):
        deviations = np.sqrt(np.ravel(values.power(2).mean(axis=0)) - np.ravel(values.mean(axis=0)) ** 2)
        values.data /= np.repeat(deviations, np.diff(values.indptr))
        return np.zeros_like(deviations), deviations
    means = np.average(values, axis=0, weights=weights)
    values -= means
    terms = (
        ("i...,i...->...", values, values)
        if weights is None
        else ("i,i...,i...->...", weights, values, values)
    )
    deviations = np.sqrt(np.einsum(*terms) / len(values))
    values /= deviations
    return means, deviations


def read_input() -> tuple[Any, ...]:
    """X, y, the weights, the offset and the folds, from standard input."""
    n, p, stored = SPEC["rows"], SPEC["columns"], SPEC["stored"]
    y = read(np.float64, n * SPEC["responses"]).reshape((n, -1), order="F").squeeze()
    weights = None
    if SPEC["weighted"]:
        weights = read(np.float64, n)
        weights /= weights.mean()
    offset = read(np.float64, n) if SPEC["exposed"] else None
    folds = read(np.int32, n)
    if stored is None:
        x = read(np.float64, n * p).reshape((n, p), order="F")
    else:
        starts, rows, values = read(np.int32, p + 1), read(np.int32, stored), read(np.float64, stored)
        x = scipy.sparse.csc_matrix((values, rows, starts), shape=(n, p))
    return x, y, weights, offset, folds


def read_file() -> tuple[Any, ...]:
    """The same from a file, by the fastest reader."""
    if SPEC["format"] == "svmlight":
        x, y = readers.svmlight()
        return x.tocsc(), y, None, None, None
    table = readers.polars()
    folds = table["fold"].to_numpy() if SPEC["job"] == "cv" else None
    return readers.predictors(table), table["y"].cast(float).to_numpy(), None, None, folds


def read_job() -> tuple[Job, Units]:
    x, y, weights, offset, folds = read_file() if SPEC["file"] else read_input()
    units = Units(float(standardize(y.copy(), weights)[1]) if SPEC["family"] == "gaussian" else 1.0)
    if not SPEC["standardized"] and SPEC["job"] != "predict":
        units.means, units.deviations = standardize(x, weights)
    dtype = np.float32 if SPEC["narrow"] else np.float64
    x, y = x.astype(dtype, copy=False), (y / units.response).astype(dtype)
    if SPEC["row_major"]:
        x = x.tocsr() if scipy.sparse.issparse(x) else np.ascontiguousarray(x)
    labels: Any = np.unique(folds) if SPEC["job"] == "cv" else []
    splits = [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in labels]
    grids = [np.array(grid) / units.response for grid in SPEC["grids"]]
    threads = 1 if SPEC["mode"] == "1 thread" else SPEC["threads"]
    return Job(SPEC["family"], x, y, weights, offset, folds, splits, SPEC["alphas"], grids, threads), units


def serve(**solvers: Callable[[Job], Models]) -> None:
    """Times the solver that has the job's name, and writes the result."""
    job, units = read_job()
    seconds, models = best(lambda: solvers[SPEC["job"]](job))
    write(seconds, (Units(1.0) if SPEC["job"] == "predict" else units).restore(models, SPEC["outputs"]))
