"""Times celer on one job; see job.py."""

from dataclasses import replace
from functools import partial
from typing import Any

from harness import need
from job import Floats, Job, Models, Rows, loop_over_folds, serve, without_intercept

np, celer = need("numpy"), need("celer")

# The defaults of its estimators, which are looser than those of its path function.
AS_ESTIMATOR = {"tol": 1e-4, "max_iter": 100, "prune": True}


def several_responses(x: Any, y: Any, l1_ratio: float, alphas: Floats) -> Any:
    assert l1_ratio == 1
    return celer.homotopy.mtl_path(x, y, alphas=alphas, **AS_ESTIMATOR)


def path(job: Job) -> Models:
    grid = job.grids[0]
    lasso = partial(celer.celer_path, pb="lasso", **(AS_ESTIMATOR if len(grid) == 1 else {}))
    solve = several_responses if job.family == "mgaussian" else lasso
    return without_intercept(solve, job.x, job.y, job.alphas[0], grid)


def cv(job: Job) -> Models:
    """Its `ElasticNetCV` (0.7.4) fails with scikit-learn 1.9, so this loops with that class's defaults."""
    lasso = partial(celer.celer_path, pb="lasso", **AS_ESTIMATOR)

    def solve(alpha: float, grid: Floats, train: Rows | None) -> Models:
        if train is None:
            return without_intercept(lasso, job.x, job.y, alpha, grid)
        x = job.x[train]
        means = x.mean(axis=0)
        models = without_intercept(lasso, np.subtract(x, means, order="F"), job.y[train], alpha, grid)
        return replace(models, intercepts=models.intercepts - models.coefficients @ means)

    return loop_over_folds(job, solve, job.threads)


serve(path=path, cv=cv)
