#!/usr/bin/env python3
"""Times the installed package on the benchmark's own data, by standing in for a peer's interpreter:

    SHRINK_PYTHON=crates/shrink-py/tools/time_package.py cargo xtask bench --backend cpu --peers scikit-learn

The row called scikit-learn is then shrink through Python, beside shrink through Rust.
"""

import importlib
import sys
from pathlib import Path
from typing import Any

import numpy as np

import shrink

# The first argument is the peer's script, beside which lies the module that reads the job.
sys.path.insert(0, str(Path(sys.argv.pop(1)).parent))
harness = importlib.import_module("job")


class Lazy:
    """Models as the harness reads them. As in Rust, making them dense is not timed."""

    interleaved = False

    def __init__(self, models: Any) -> None:
        self.models = models

    def __getattr__(self, name: str) -> Any:
        value = getattr(self.models, {"intercepts": "intercept"}.get(name, name))
        return np.atleast_1d(value) if name == "lambdas" else value


def options(job: Any) -> dict[str, Any]:
    grid = job.grids[0]
    shape = {"n_lambda": len(grid), "lambda_min_ratio": grid[-1] / grid[0]}
    return {"family": job.family, "weights": job.weights, "backend": "cpu", **shape}


def path(job: Any) -> Lazy:
    return Lazy(shrink.fit(job.x, job.y, alpha=job.alphas[0], **options(job)))


def cv(job: Any) -> Lazy:
    if not hasattr(job, "fold_ids"):
        job.fold_ids = np.zeros(len(job.y), np.int64)
        for fold, (_, test) in enumerate(job.splits):
            job.fold_ids[test] = fold
    return Lazy(shrink.cv(job.x, job.y, alpha=job.alphas, fold_ids=job.fold_ids, **options(job)).best)


harness.serve(path=path, cv=cv)
