"""Times one Python peer on one job: `peer.py JOB.json RESULT`, with the data on standard input.

The formats are described in src/bench/peers.rs. Every solver keeps its default tolerance.

None of these peers standardizes, and the columns arrive standardized, so in cross-validation they are spared
the rescaling within each fold. None divides the ridge term by s_y either. They solve for y / s_y at λ / s_y,
which is the same problem with coefficients b / s_y.
"""

import importlib
import json
import sys
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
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


@dataclass
class Job:
    """A problem whose response has unit deviation."""

    x: Any  # column-major or CSC: the layout that all four solvers work in
    y: Floats
    splits: list[tuple[Rows, Rows]]
    alphas: list[float]
    grids: list[Floats]
    threads: int
    replicates: int


@dataclass
class Models:
    """Models at one α, with a row of coefficients per λ."""

    alpha: float
    lambdas: Any
    intercepts: Any
    coefficients: Any


def without_intercept(solve: Callable[..., Any], x: Any, y: Floats, alpha: float, grid: Floats) -> Models:
    """Runs a path function that fits no intercept. Dense columns must come centred; sparse ones cannot."""
    means = np.zeros(x.shape[1])
    centring = {}
    if scipy.sparse.issparse(x):
        means = np.asarray(x.mean(axis=0)).ravel()
        centring = {"X_offset": means, "X_scale": np.ones_like(means)}
    lambdas, slopes, _ = solve(x, y - y.mean(), l1_ratio=alpha, alphas=grid, **centring)
    return Models(alpha, lambdas, y.mean() - means @ slopes, slopes.T)


def loop_over_folds(job: Job, solve: Callable[[float, Floats, Rows | None], Models], workers: int) -> Models:
    """Cross-validates a peer whose own search cannot be used. `solve` fits the given rows, or all of them."""

    def errors(alpha: float, grid: Floats, split: tuple[Rows, Rows]) -> Any:
        train, test = split
        path = solve(alpha, grid, train)
        slopes = scipy.sparse.csr_matrix(path.coefficients)
        used = np.unique(slopes.indices)
        fitted = job.x[np.ix_(test, used)] @ slopes[:, used].toarray().T + path.intercepts
        return np.square(fitted - job.y[test, None]).sum(axis=0)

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
        estimator(l1_ratio=alpha, alphas=grid, cv=job.splits, n_jobs=job.threads).fit(job.x, job.y)
        for alpha, grid in zip(job.alphas, job.grids, strict=True)
    )
    return selected(min(searches, key=least_error))


def sklearn_path(job: Job) -> Models:
    from sklearn.linear_model import enet_path

    return without_intercept(partial(enet_path, copy_X=False), job.x, job.y, job.alphas[0], job.grids[0])


def sklearn_cv(job: Job) -> Models:
    from sklearn.linear_model import ElasticNetCV

    if len(job.alphas) == 1 or min(job.alphas) < 1e-3:
        return search_each_alpha(job, ElasticNetCV, lambda search: search.mse_path_.mean(axis=-1).min())
    # Its automatic grids are ours here, and one search over all α refits once rather than once per α.
    grid = job.grids[0]
    search = ElasticNetCV(
        l1_ratio=job.alphas, alphas=len(grid), eps=grid[-1] / grid[0], cv=job.splits, n_jobs=job.threads
    ).fit(job.x, job.y)
    np.testing.assert_allclose(search.alphas_, job.grids, rtol=1e-9)
    return selected(search)


def sklearn_bootstrap(job: Job) -> Models:
    """The lasso at the last λ, and then the standard errors from a plain loop over resampled rows."""
    from sklearn.linear_model import Lasso

    lam, n, rng = job.grids[0][-1], len(job.y), np.random.default_rng(0)

    def fit(rows: Rows) -> Any:
        x = job.x.T.take(rows, axis=1).T  # column-major, so that the solver needs no second copy
        return Lasso(alpha=lam, copy_X=False).fit(x, job.y[rows])

    model = fit(np.arange(n))
    replicates = [fit(np.sort(rng.integers(n, size=n))).coef_ for _ in range(job.replicates)]
    errors = np.std(replicates, axis=0, ddof=1)
    return Models(1.0, [lam, lam], [model.intercept_, 0.0], np.array([model.coef_, errors]))


def sklearn_ridge_loo(job: Job) -> Models:
    """Its penalty is on the sum of squares and not their mean, so it is n times ours."""
    from sklearn.linear_model import RidgeCV

    n = len(job.y)
    search = RidgeCV(alphas=n * job.grids[0]).fit(job.x, job.y)
    return Models(0.0, [search.alpha_ / n], [search.intercept_], search.coef_[None, :])


def adelie_solve(job: Job, alpha: float, grid: Floats, train: Rows | None = None) -> Models:
    import adelie

    weights = None if train is None else np.bincount(train, minlength=len(job.y)) / len(train)
    wrap = adelie.matrix.sparse if scipy.sparse.issparse(job.x) else adelie.matrix.dense
    state = adelie.grpnet(
        wrap(job.x, n_threads=job.threads),
        adelie.glm.gaussian(job.y, weights=weights),
        alpha=alpha,
        lmda_path=grid,
        early_exit=False,
        n_threads=job.threads,
        progress_bar=False,
    )
    if len(state.lmdas) != len(grid):
        raise RuntimeError(f"the path stopped after {len(state.lmdas)} of {len(grid)} values")
    return Models(alpha, state.lmdas, state.intercepts, state.betas)


def adelie_path(job: Job) -> Models:
    return adelie_solve(job, job.alphas[0], job.grids[0])


def adelie_cv(job: Job) -> Models:
    """`cv_grpnet` takes no folds or grid. As there, folds run in turn and held-out rows get weight 0."""
    return loop_over_folds(job, partial(adelie_solve, job), workers=1)


def celer_path(job: Job) -> Models:
    import celer

    return without_intercept(partial(celer.celer_path, pb="lasso"), job.x, job.y, job.alphas[0], job.grids[0])


def celer_cv(job: Job) -> Models:
    """Its `ElasticNetCV` (0.7.4) fails with scikit-learn 1.9, so this loops with that class's defaults."""
    import celer

    lasso = partial(celer.celer_path, pb="lasso", tol=1e-4, max_iter=100, prune=True)

    def solve(alpha: float, grid: Floats, train: Rows | None) -> Models:
        if train is None:
            return without_intercept(lasso, job.x, job.y, alpha, grid)
        x = job.x[train]
        means = x.mean(axis=0)
        path = without_intercept(lasso, np.subtract(x, means, order="F"), job.y[train], alpha, grid)
        return replace(path, intercepts=path.intercepts - path.coefficients @ means)

    return loop_over_folds(job, solve, job.threads)


def glum_path(job: Job) -> Models:
    import glum

    alpha, grid = job.alphas[0], job.grids[0]
    fit = glum.GeneralizedLinearRegressor(l1_ratio=alpha, alpha=grid.tolist(), alpha_search=True).fit(
        job.x, job.y
    )
    return Models(alpha, grid, fit.intercept_path_, fit.coef_path_)


def glum_cv(job: Job) -> Models:
    import glum

    return search_each_alpha(
        job, glum.GeneralizedLinearRegressorCV, lambda search: float(search.deviance_path_.mean(axis=0).min())
    )


SOLVERS: dict[str, dict[str, Callable[[Job], Models]]] = {
    "sklearn.linear_model": {
        "path": sklearn_path,
        "cv": sklearn_cv,
        "bootstrap": sklearn_bootstrap,
        "ridge_loo": sklearn_ridge_loo,
    },
    "adelie": {"path": adelie_path, "cv": adelie_cv},
    "celer": {"path": celer_path, "cv": celer_cv},
    "glum": {"path": glum_path, "cv": glum_cv},
}


def read(dtype: type, count: int) -> NDArray[Any]:
    values: NDArray[Any] = np.empty(count, dtype)
    if cast(BufferedReader, sys.stdin.buffer).readinto(values.data) != values.nbytes:
        raise EOFError("the data ended early")
    return values


def read_job(spec: dict[str, Any]) -> tuple[Job, float]:
    """The job on the scale of y / s_y, and s_y."""
    n, p, stored = spec["rows"], spec["columns"], spec["stored"]
    y, folds = read(np.float64, n), read(np.int32, n)
    if stored is None:
        x = read(np.float64, n * p).reshape((n, p), order="F")
    else:
        starts, rows, values = read(np.int32, p + 1), read(np.int32, stored), read(np.float64, stored)
        x = scipy.sparse.csc_matrix((values, rows, starts), shape=(n, p))
    splits = [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in np.unique(folds)]
    scale = float(y.std())
    grids = [np.array(grid) / scale for grid in spec["grids"]]
    threads = 1 if spec["mode"] == "1 thread" else spec["threads"]
    return Job(x, y / scale, splits, spec["alphas"], grids, threads, spec["replicates"]), scale


def main() -> None:
    spec = json.loads(Path(sys.argv[1]).read_text())
    try:
        importlib.import_module(spec["package"])
    except ModuleNotFoundError:
        sys.exit(NOT_INSTALLED)
    warnings.simplefilter("ignore")  # the KKT column says how well each converged
    solve = SOLVERS[spec["package"]][spec["job"]]
    job, scale = read_job(spec)

    times: list[float] = []
    while len(times) < spec["most_runs"] and sum(times) < spec["repeat_seconds"]:
        start = time.perf_counter()
        models = solve(job)
        times.append(time.perf_counter() - start)

    slopes = models.coefficients
    slopes = slopes.toarray() if scipy.sparse.issparse(slopes) else slopes
    scaled = scale * np.column_stack([models.lambdas, models.intercepts, slopes])
    table = np.insert(scaled, 0, models.alpha, axis=1)
    np.concatenate([[min(times)], table.ravel()]).tofile(sys.argv[2])


if __name__ == "__main__":
    main()
