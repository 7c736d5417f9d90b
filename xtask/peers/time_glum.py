"""Times glum on one job; see job.py. Its loss is half the mean deviance, as ours is."""

from functools import partial

from harness import need
from job import Job, Models, search_each_alpha, serve

glum = need("glum")


def path(job: Job) -> Models:
    alpha, grid = job.alphas[0], job.grids[0]
    fit = glum.GeneralizedLinearRegressor(
        family=job.family, l1_ratio=alpha, alpha=grid.tolist(), alpha_search=True
    ).fit(job.x, job.y, sample_weight=job.weights)
    return Models(alpha, grid, fit.intercept_path_, fit.coef_path_)


def cv(job: Job) -> Models:
    estimator = partial(glum.GeneralizedLinearRegressorCV, family=job.family)
    return search_each_alpha(job, estimator, lambda search: float(search.deviance_path_.mean(axis=0).min()))


serve(path=path, cv=cv)
