"""Times adelie on one job; see job.py."""

from functools import partial
from typing import Any

from harness import SPEC, need
from job import Floats, Job, Models, Rows, loop_over_folds, serve

np, adelie = need("numpy"), need("adelie")


class Ungrouped:
    """A group for each coefficient of a model with several outputs.

    adelie's solver takes any groups, but `grpnet` multiplies their starts by the number of outputs, so that
    no array of integers can ask for the ungrouped multinomial.
    """

    def __init__(self, predictors: int) -> None:
        self.predictors = predictors

    def __mul__(self, outputs: int) -> Any:
        return np.arange(self.predictors * outputs)


def solve(job: Job, alpha: float, grid: Floats, train: Rows | None = None) -> Models:
    (n, p), outputs = job.x.shape, SPEC["outputs"]
    weights = job.weights
    if train is not None:
        weights = np.bincount(train, minlength=n) * (1.0 if weights is None else weights)
    y, penalty = job.y, {}
    if job.family == "multinomial":
        y = np.eye(outputs)[y.astype(int)]
        penalty = {"groups": Ungrouped(p), "penalty": np.ones(p * outputs)}
    elif job.family == "mgaussian":
        y, penalty = np.ascontiguousarray(y), {"penalty": np.ones(p)}
    elif SPEC["factors"]:
        penalty = {"penalty": np.array(SPEC["factors"])}
    family = getattr(adelie.glm, job.family.replace("mgaussian", "multigaussian"))
    wrap = adelie.matrix.dense if SPEC["stored"] is None else adelie.matrix.sparse
    state = adelie.grpnet(
        wrap(job.x, n_threads=job.threads),
        family(y, weights=None if weights is None else weights / weights.sum()),
        alpha=alpha,
        offsets=job.offset,
        lmda_path=grid / outputs,  # its loss is a mean over the outputs
        early_exit=False,
        n_threads=job.threads,
        progress_bar=False,
        **penalty,
    )
    if len(state.lmdas) != len(grid):
        raise RuntimeError(f"the path stopped after {len(state.lmdas)} of {len(grid)} values")
    return Models(alpha, grid, state.intercepts, state.betas, interleaved=True)


def cv(job: Job) -> Models:
    """`cv_grpnet` takes no folds or grid. As there, folds run in turn and held-out rows get weight 0."""
    return loop_over_folds(job, partial(solve, job), workers=1)


serve(path=lambda job: solve(job, job.alphas[0], job.grids[0]), cv=cv)
