"""The manual's examples run, and its conversions hold."""

import re
from pathlib import Path

import numpy as np
import pytest
from conftest import close, regression
from sklearn import linear_model

import shrink

ROOT = Path(__file__).parents[3]
X, Y, _ = regression()
TIGHT = {"tol": 1e-13, "max_iter": 1_000_000}
NEWTON = {"tol": 1e-13, "solver": "newton-cholesky"}


@pytest.mark.parametrize("page", ["docs/python.md", "crates/shrink-py/README.md"])
def test_examples(page, monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    exec("".join(re.findall(r"```python\n(.*?)```", Path(page).read_text(encoding="utf-8"), re.DOTALL)), {})
    assert "400 rows, 11 predictors" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("estimator", "y", "keywords"),
    [
        (linear_model.Lasso(0.3, **TIGHT), Y, {}),
        (linear_model.ElasticNet(0.3, l1_ratio=0.4, **TIGHT), Y, {"alpha": 0.4, "scale_response": False}),
        (linear_model.Ridge(0.3), Y, {"alpha": 0, "lambda_scale": "textbook"}),
        (linear_model.MultiTaskElasticNet(0.3, l1_ratio=0.4, **TIGHT), np.c_[Y, np.sin(Y)], {"alpha": 0.4}),
        (
            linear_model.LogisticRegression(C=1 / (0.3 * 80), **NEWTON),
            Y > 3,
            {"alpha": 0, "family": "binomial"},
        ),
        (
            linear_model.PoissonRegressor(alpha=0.3, **NEWTON),
            np.abs(Y).round(),
            {"alpha": 0, "family": "poisson"},
        ),
    ],
)
def test_conversions_from_scikit_learn(estimator, y, keywords):
    path = shrink.fit(X, y, lambdas=0.3, standardize=False, **keywords)
    close(path.coefficients.squeeze(), estimator.fit(X, y).coef_.squeeze(), 1e-6)
