"""Times scikit-learn on one job; see job.py."""

from dataclasses import replace
from functools import partial
from typing import Any

from harness import SPEC, need
from job import (
    Floats,
    Job,
    Models,
    Rows,
    loop_over_folds,
    search_each_alpha,
    selected,
    serve,
    without_intercept,
)
from time_estimators import ridge_loo, single

np, linear, decomposition = need("numpy"), need("sklearn.linear_model"), need("sklearn.decomposition")


def path(job: Job) -> Models:
    alpha, grid = job.alphas[0], job.grids[0]
    if job.family in ("binomial", "multinomial"):
        return logistic(job, alpha, grid, None)
    if job.weights is not None:
        # As its own estimators do, for the path function that takes no weights.
        roots, mean = np.sqrt(job.weights), np.average(job.y, weights=job.weights)
        slopes = linear.enet_path(
            job.x * roots[:, None], (job.y - mean) * roots, l1_ratio=alpha, alphas=grid, copy_X=False
        )[1]
        return Models(alpha, grid, np.full(len(grid), mean), slopes.T)
    if SPEC["variant"] == "adaptive":
        n, p = job.x.shape
        return with_factors(job, 1 / np.abs(ridge(job, np.array([p / n]))[0]))
    if SPEC["factors"]:
        return with_factors(job, np.array(SPEC["factors"]))
    if alpha == 0 and SPEC["stored"] and len(grid) == 1:
        return single(job)
    if alpha == 0 and job.family == "gaussian":
        return Models(0.0, grid, np.full(len(grid), job.y.mean()), ridge(job, grid))
    # A Gram matrix does not pay for a single λ, where `Lasso` does without one too.
    solve = partial(
        linear.enet_path,
        copy_X=False,
        positive=SPEC["variant"] == "nonnegative",
        precompute="auto" if len(grid) > 1 else False,
    )
    return without_intercept(solve, job.x, job.y, alpha, grid)


def ridge(job: Job, grid: Floats) -> Any:
    """A row of slopes for each λ, from one Gram matrix. Its penalty is n times ours."""
    copies = np.tile((job.y - job.y.mean())[:, None], len(grid))
    slopes = linear.ridge_regression(job.x, copies, len(job.y) * grid, solver="cholesky")
    return slopes.reshape(len(grid), -1)


def with_factors(job: Job, factors: Floats) -> Models:
    """It has no penalty factors, so the columns are divided by them."""
    solve = partial(linear.enet_path, copy_X=False)
    models = without_intercept(solve, job.x / factors, job.y, job.alphas[0], job.grids[0])
    return replace(models, coefficients=models.coefficients / factors)


def logistic(job: Job, alpha: float, grid: Floats, train: Rows | None) -> Models:
    """saga is its only solver that has the lasso penalty and leaves the intercept free."""
    rows = slice(None) if train is None else train
    x, y, weights = job.x[rows], job.y[rows], None if job.weights is None else job.weights[rows]
    x = np.ascontiguousarray(x) if SPEC["stored"] is None else x.tocsr()
    total = len(y) if weights is None else weights.sum()
    solver = "saga" if alpha else "lbfgs"
    model = linear.LogisticRegression(l1_ratio=alpha, solver=solver, warm_start=True, random_state=0)
    intercepts, slopes = [], []
    for lam in grid:
        model.set_params(C=1 / (total * lam)).fit(x, y, sample_weight=weights)
        intercepts.append(model.intercept_.copy())
        slopes.append(model.coef_.flatten())
    return Models(alpha, grid, np.array(intercepts), np.array(slopes))


def cv(job: Job) -> Models:
    if job.family == "binomial":
        return loop_over_folds(job, partial(logistic, job), job.threads)
    if len(job.alphas) == 1 or min(job.alphas) < 1e-3:
        return search_each_alpha(
            job, linear.ElasticNetCV, lambda search: search.mse_path_.mean(axis=-1).min()
        )
    # Its automatic grids are ours here, and one search over all α refits once rather than once per α.
    grid = job.grids[0]
    search = linear.ElasticNetCV(
        l1_ratio=job.alphas, alphas=len(grid), eps=grid[-1] / grid[0], cv=job.splits, n_jobs=job.threads
    ).fit(job.x, job.y, sample_weight=job.weights)
    np.testing.assert_allclose(search.alphas_, job.grids, rtol=1e-9)
    return selected(search)


def with_errors(job: Job, intercept: float, slopes: Any, replicates: list[Any]) -> Models:
    errors = np.std(replicates, axis=0, ddof=1)
    return Models(1.0, np.repeat(job.grids[0], 2), [intercept, 0.0], [slopes, errors])


def bootstrap(job: Job) -> Models:
    """A plain loop over resampled rows."""
    n, rng = len(job.y), np.random.default_rng(0)

    def fit(rows: Rows) -> Any:
        x = job.x.T.take(rows, axis=1).T  # column-major, so that the solver needs no second copy
        return linear.Lasso(alpha=job.grids[0][0], copy_X=False).fit(x, job.y[rows])

    model = fit(np.arange(n))
    replicates = [fit(np.sort(rng.integers(n, size=n))).coef_ for _ in range(SPEC["replicates"])]
    return with_errors(job, model.intercept_, model.coef_, replicates)


def residual_bootstrap(job: Job) -> Models:
    """A loop over resampled residuals, with one Gram matrix and no repeated checks."""
    n, rng, gram = len(job.y), np.random.default_rng(0), job.x.T @ job.x

    def fit(y: Floats) -> Any:
        y = y - y.mean()
        slopes = linear.lasso_path(
            job.x, y, alphas=job.grids[0], precompute=gram, Xy=y @ job.x, check_input=False
        )[1]
        return slopes[:, 0]

    slopes = fit(job.y)
    fitted = job.y.mean() + job.x @ slopes
    residuals = (job.y - fitted) * np.sqrt(n / (n - 1 - np.count_nonzero(slopes)))
    replicates = [fit(fitted + rng.choice(residuals, n)) for _ in range(SPEC["replicates"])]
    return with_errors(job, job.y.mean(), slopes, replicates)


def pcr(job: Job) -> Models:
    """The solver is named because the default for wide data, a randomized one, is far from exact."""
    n, p = job.x.shape
    pca = decomposition.PCA(SPEC["components"], svd_solver="covariance_eigh" if n > p else "arpack")
    model = linear.LinearRegression().fit(pca.fit_transform(job.x), job.y)
    slopes = model.coef_ @ pca.components_
    return Models(0.0, [0.0], [model.intercept_ - pca.mean_ @ slopes], [slopes])


def predict(job: Job) -> Models:
    model = linear.Lasso()
    model.coef_, model.intercept_ = np.array(SPEC["model"]), 0.0
    return Models(0.0, [0.0], [0.0], [model.predict(job.x)])


serve(
    path=path,
    cv=cv,
    bootstrap=bootstrap,
    residual_bootstrap=residual_bootstrap,
    ridge_loo=ridge_loo,
    pcr=pcr,
    predict=predict,
)
