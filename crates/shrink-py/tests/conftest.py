from pathlib import Path

import numpy as np
import pandas as pd
import pytest

PROGRAM = Path(__file__).parents[2] / "shrink-cli"


def regression(rows=80, columns=7, seed=0):
    """Correlated columns of unlike means and scales, a response, and weights."""
    rng = np.random.default_rng(seed)
    X = (rng.normal(size=(rows, columns)) + rng.normal(size=(rows, 1)) + np.arange(columns) % 5) * (
        1 + np.arange(columns) % 3
    )
    y = 4 + X[:, 0] - 0.7 * X[:, 1] + 0.2 * X[:, 2] + rng.normal(size=rows)
    return X, y, rng.uniform(0.2, 3, rows)


def close(actual, expected, tolerance=1e-7):
    """Agreement within `tolerance` times the largest magnitude that is expected."""
    expected = np.asarray(expected, float)
    assert np.shape(actual) == expected.shape
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * np.nanmax(np.abs(expected)))


@pytest.fixture
def credit():
    return pd.read_csv(PROGRAM / "data/credit.csv")
