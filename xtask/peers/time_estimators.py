"""Times scikit-learn's estimators or ours, with nothing changed but the import; see job.py."""

from harness import SPEC, need
from job import Job, Models, serve

linear = need("shrink.sklearn" if SPEC["tool"] == "shrink" else "sklearn.linear_model")


def single(job: Job) -> Models:
    (alpha,), (lam,), n = job.alphas, job.grids[0], len(job.y)
    if job.family != "gaussian":
        model = linear.LogisticRegression(
            C=1 / (n * lam), l1_ratio=alpha, solver="saga" if alpha else "lbfgs"
        )
    else:
        model = linear.ElasticNet(lam, l1_ratio=alpha) if alpha else linear.Ridge(n * lam)
    model.fit(job.x, job.y)
    return Models(alpha, [lam], [model.intercept_], [model.coef_])


def cv(job: Job) -> Models:
    (alpha,), (grid,), n = job.alphas, job.grids, len(job.y)
    common = {"cv": job.splits, "n_jobs": job.threads}
    if job.family == "gaussian":
        search = linear.ElasticNetCV(l1_ratio=alpha, alphas=grid, **common).fit(job.x, job.y)
        return Models(alpha, [search.alpha_], [search.intercept_], [search.coef_])
    search = linear.LogisticRegressionCV(
        Cs=1 / (n * grid), l1_ratios=[alpha], scoring="neg_log_loss", use_legacy_attributes=False, **common
    ).fit(job.x, job.y)
    return Models(alpha, [1 / (n * search.C_)], [search.intercept_], [search.coef_])


def ridge_loo(job: Job) -> Models:
    """Its penalty is on the sum of squares and not their mean, so it is n times ours."""
    n = len(job.y)
    search = linear.RidgeCV(alphas=n * job.grids[0]).fit(job.x, job.y)
    return Models(0.0, [search.alpha_ / n], [search.intercept_], [search.coef_])


if __name__ == "__main__":
    serve(path=single, cv=cv, ridge_loo=ridge_loo)
