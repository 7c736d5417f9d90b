"""Times the functions of our own package on one job; see job.py. Making its results dense is timed too."""

from functools import cache
from typing import Any

from harness import SPEC, need
from job import Job, Models, serve

shrink = need("shrink")


def net(job: Job) -> dict[str, Any]:
    """It finds its own grid, as it would for a user."""
    grid = job.grids[0]
    shape = (
        {"n_lambda": len(grid), "lambda_min_ratio": grid[-1] / grid[0]}
        if len(grid) > 1
        else {"lambdas": grid}
    )
    return {"family": job.family, "weights": job.weights, **shape}


def path(job: Job) -> Models:
    found = shrink.fit(job.x, job.y, alpha=job.alphas[0], **net(job))
    return Models(found.alpha, found.lambdas, found.intercept, found.coefficients)


def cv(job: Job) -> Models:
    best = shrink.cv(job.x, job.y, alpha=job.alphas, fold_ids=job.folds, **net(job)).best
    return Models(best.alpha, [best.lambda_], [best.intercept], [best.coefficients])


def bootstrap(job: Job) -> Models:
    found = shrink.bootstrap(job.x, job.y, replicates=SPEC["replicates"], **net(job))
    return Models(1.0, [found.lambdas] * 2, [found.intercept, 0.0], [found.coefficients, found.se])


def ridge_loo(job: Job) -> Models:
    found = shrink.ridge(job.x, job.y, lambdas=job.grids[0], rule="loo")
    return Models(0.0, found.lambdas, found.intercept, found.coefficients)


def pcr(job: Job) -> Models:
    found = shrink.pcr(job.x, job.y, components=SPEC["components"])
    return Models(0.0, [0.0], found.intercept, found.coefficients)


@cache
def model() -> Any:
    return shrink.load(SPEC["model_file"])


def predict(job: Job) -> Models:
    return Models(0.0, [0.0], [0.0], [model().predict(job.x)])


serve(path=path, cv=cv, bootstrap=bootstrap, ridge_loo=ridge_loo, pcr=pcr, predict=predict)
