"""What the Python scripts share. Each is run as `SCRIPT JOB.json RESULT`, with the data on standard input.

The formats are described in src/bench/peers.rs. Every solver keeps its default tolerance.

None of these peers standardizes, so they get standardized columns, untimed, and in cross-validation they are
spared the rescaling within each fold. None divides the ridge term by s_y either. For one gaussian response
they solve for y / s_y at λ / s_y, which is the same problem with coefficients b / s_y.
"""

import importlib
import json
import sys
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from io import BufferedReader
from pathlib import Path
from typing import Any, cast

NOT_INSTALLED = 3

try:
    import numpy as np
    import scipy.sparse
    from numpy.typing import NDArray
except ModuleNotFoundError:
    sys.exit(NOT_INSTALLED)

Floats = NDArray[np.float64]
Rows = NDArray[np.intp]


def need(module: str) -> Any:
    """Imports a peer, or ends the script as one that is not installed."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError:
        sys.exit(NOT_INSTALLED)


@dataclass
class Job:
    """A standardized problem."""

    spec: dict[str, Any]
    family: str
    x: Any  # column-major or CSC: the layout that all four solvers work in
    y: Any  # with a column for each response, if there are several
    weights: Any  # None, or with a mean of 1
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
        losses = LOSSES[job.family](job.y[test, None], links)
        return losses.sum(axis=0) if job.weights is None else job.weights[test] @ losses

    with ThreadPoolExecutor(workers) as pool:
        pairs = zip(job.alphas, job.grids, strict=True)
        totals = np.array([sum(pool.map(partial(errors, *pair), job.splits)) for pair in pairs])
    row, best = divmod(int(totals.argmin()), totals.shape[1])
    path = solve(job.alphas[row], job.grids[row][: best + 1], None)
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
    """Centres and scales columns in place, and returns their means and deviations."""
    means = np.average(values, axis=0, weights=weights)
    values -= means
    deviations = np.sqrt(np.average(np.square(values), axis=0, weights=weights))
    values /= deviations
    return means, deviations


def read_job(spec: dict[str, Any]) -> tuple[Job, Units]:
    n, p, stored = spec["rows"], spec["columns"], spec["stored"]
    y = read(np.float64, n * spec["responses"]).reshape((n, -1), order="F").squeeze()
    weights = None
    if spec["weighted"]:
        weights = read(np.float64, n)
        weights /= weights.mean()
    folds = read(np.int32, n)
    if stored is None:
        x = read(np.float64, n * p).reshape((n, p), order="F")
    else:
        starts, rows, values = read(np.int32, p + 1), read(np.int32, stored), read(np.float64, stored)
        x = scipy.sparse.csc_matrix((values, rows, starts), shape=(n, p))

    units = Units(float(standardize(y.copy(), weights)[1]) if spec["family"] == "gaussian" else 1.0)
    if not spec["standardized"]:
        units.means, units.deviations = standardize(x, weights)
    dtype = np.float32 if spec["narrow"] else np.float64
    x, y = x.astype(dtype, copy=False), (y / units.response).astype(dtype)
    splits = [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in np.unique(folds)]
    grids = [np.array(grid) / units.response for grid in spec["grids"]]
    threads = 1 if spec["mode"] == "1 thread" else spec["threads"]
    return Job(spec, spec["family"], x, y, weights, splits, spec["alphas"], grids, threads), units


def serve(**solvers: Callable[[Job], Models]) -> None:
    """Times the solver that has the job's name, and writes the result."""
    spec = json.loads(Path(sys.argv[1]).read_text())
    warnings.simplefilter("ignore")  # the KKT column says how well each converged
    job, units = read_job(spec)

    times: list[float] = []
    while len(times) < spec["most_runs"] and sum(times) < spec["repeat_seconds"]:
        start = time.perf_counter()
        models = solvers[spec["job"]](job)
        times.append(time.perf_counter() - start)

    if spec["job"] == "predict":
        units = Units(1.0)
    np.concatenate([[min(times)], units.restore(models, spec["outputs"]).ravel()]).tofile(sys.argv[2])
