"""scikit-learn's penalised linear models, solved exactly.

Each class extends its namesake in `sklearn.linear_model`, with the same parameters, defaults and fitted
attributes, and two more parameters:

- `standardize`: whether the penalty treats each column as if its standard deviation were 1. Folds are
  scaled by their own training rows, and `coef_` stays in the data's units. It is false by default.
- `backend`: "auto", "cpu" or "gpu".

Parameters that only steer scikit-learn's solvers, such as `max_iter`, `selection`, `precompute` and
`warm_start`, are accepted and change nothing. `tol` can tighten the certificate, but never loosens it.
"""

from ._elastic_net import ElasticNet, Lasso, enet_path, lasso_path
from ._elastic_net_cv import ElasticNetCV, LassoCV
from ._logistic import LogisticRegression, LogisticRegressionCV
from ._ridge import Ridge, RidgeCV

__all__ = [
    "ElasticNet",
    "ElasticNetCV",
    "Lasso",
    "LassoCV",
    "LogisticRegression",
    "LogisticRegressionCV",
    "Ridge",
    "RidgeCV",
    "enet_path",
    "lasso_path",
]
