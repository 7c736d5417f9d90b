"""Exact, fast ridge, lasso and elastic-net regression with cross-validation, on CPU and GPU.

    result = shrink.cv(X, y, alpha=[0.2, 0.5, 1.0])
    predictions = result.predict(X_new, at="one_se")

`shrink.sklearn` has scikit-learn's estimators, and `shrink.dask` fits data on a cluster.
"""

import importlib
from typing import TYPE_CHECKING

from ._api import bootstrap, compare, cv, fit, pcr, ridge, subset
from ._models import Models, load
from ._native import __version__
from ._remote import Moments, Remote, Request
from ._results import (
    Bootstrap,
    Comparison,
    Components,
    CrossValidation,
    Fields,
    Figure,
    Path,
    Result,
    RidgeAnalysis,
    ShrinkWarning,
    Subsets,
)

__all__ = [
    "Bootstrap",
    "Comparison",
    "Components",
    "CrossValidation",
    "Fields",
    "Figure",
    "Models",
    "Moments",
    "Path",
    "Remote",
    "Request",
    "Result",
    "RidgeAnalysis",
    "ShrinkWarning",
    "Subsets",
    "__version__",
    "bootstrap",
    "compare",
    "cv",
    "fit",
    "load",
    "pcr",
    "ridge",
    "subset",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Imports `shrink.sklearn` and `shrink.dask` when they are first used, since both are optional."""
        if name in ("sklearn", "dask"):
            return importlib.import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
