"""What may be passed as data, what is borrowed, and what is refused."""

import decimal
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from conftest import close, regression
from scipy import sparse
from sklearn.model_selection import GroupKFold, TimeSeriesSplit

import shrink
import shrink.sklearn


def least_squares(X, y):
    return np.linalg.lstsq(np.column_stack([X, np.ones(len(y))]), y, rcond=None)[0][:-1]


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


def unaligned(X):
    moved = np.zeros(X.nbytes + 1, np.uint8)[1:].view(X.dtype).reshape(X.shape)
    moved[:] = X
    return moved


def wide_indices(X):
    X = sparse.csc_array(X)
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


LAYOUTS = {
    "fortran": np.asfortranarray,
    "single": np.float32,
    "half": np.float16,
    "integer": np.int64,
    "boolean": np.bool_,
    "objects": lambda X: X.astype(object),
    "big-endian": lambda X: X.astype(">f8"),
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "reversed": lambda X: X[::-1].copy()[::-1],
    "read-only": read_only,
    "unaligned": unaligned,
    "masked": np.ma.masked_invalid,
    "lists": np.ndarray.tolist,
    "csc": sparse.csc_matrix,
    "csc of 64 bits": wide_indices,
    "csr of integers": lambda X: sparse.csr_array(X.astype(int)),
    "coo": sparse.coo_array,
    "lil": sparse.lil_array,
    "pandas": pd.DataFrame,
    "pandas nullable": lambda X: pd.DataFrame(X).astype({0: "Int64", 1: "boolean", 2: "float32"}),
    "pandas sparse": lambda X: pd.DataFrame(X).astype(pd.SparseDtype(float, 0)),
    "pandas objects": lambda X: pd.DataFrame(X).map(decimal.Decimal),
    "polars": lambda X: pl.DataFrame(X).cast(
        {"column_0": pl.Boolean, "column_1": pl.Int8, "column_2": pl.Decimal(5, 2)}
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_least_squares(layout):
    X, y, _ = regression()
    X = (np.median(X, axis=0) < X).astype(float)
    path = shrink.fit(LAYOUTS[layout](X), y.tolist(), lambdas=0)
    close(path.coefficients[0], least_squares(X, y))
    close(path.predict(LAYOUTS[layout](X)), X @ path.coefficients[0] + path.intercept[0])


@pytest.mark.parametrize("layout", ["c", "fortran", "single", "mapped", "csc", "csr", "pandas"])
def test_large_data_is_not_copied_in_python(layout, tmp_path):
    X, y, _ = regression(4000, 100)
    np.save(tmp_path / "x.npy", X)
    own = {
        "c": np.asarray,
        "csr": sparse.csr_array,
        "mapped": lambda _: np.load(tmp_path / "x.npy", mmap_mode="r"),
    }
    given = (LAYOUTS | own)[layout](X)
    # A first fit imports modules.
    shrink.sklearn.Lasso().fit(given, y)
    tracemalloc.start()
    shrink.fit(given, y, lambdas=0.1)
    shrink.sklearn.Lasso().fit(given, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 10


@pytest.mark.parametrize("library", ["pandas", "pandas categories", "polars", "polars enum"])
def test_frames_keep_names_and_categories(credit, library):
    dummies = pd.get_dummies(credit.drop(columns="Balance"), prefix_sep="=", drop_first=True, dtype=float)
    levels = ["Caucasian", "Martian", "Asian", "African American"]
    frame = {
        "pandas": lambda: credit,
        "pandas categories": lambda: credit.astype(
            {"Ethnicity": pd.CategoricalDtype(levels), "Gender": object}
        ),
        "polars": lambda: pl.DataFrame(credit.to_dict("list")),
        "polars enum": lambda: pl.DataFrame(credit.to_dict("list")).cast({"Ethnicity": pl.Enum(levels)}),
    }[library]()
    path = shrink.fit(frame, "Balance", lambdas=0)
    assert path.features.tolist() == dummies.columns.tolist()
    close(path.coefficients[0], least_squares(dummies, credit.Balance))
    expected = dummies.to_numpy() @ path.coefficients[0] + path.intercept[0]
    close(path.predict(frame[list(frame.columns)[::-1]][:2]), expected[:2])
    assert path.predict(frame[:0]).shape == (0,)
    close(path.predict(dummies.to_numpy()), expected)


def test_a_category_of_numbers_stays_a_category(credit):
    frame = (
        credit[["Cards", "Income"]].clip(upper=3).astype({"Cards": "category"}).assign(Income=credit.Income)
    )
    path = shrink.fit(frame, credit.Balance, lambdas=0)
    assert path.features.tolist() == ["Cards=2", "Cards=3", "Income"]
    close(path.predict(frame.astype({"Cards": float})), path.predict(frame))


def test_levels_are_taken_as_they_are_spelt():
    frame = pd.DataFrame({"region": pd.Categorical(["NA", "EU", "None", "null"] * 3), "y": [1, 2, 4, 8] * 3})
    path = shrink.fit(frame, "y", lambdas=0)
    close(path.predict(frame), frame.y)


def test_missing_cells_are_refused_dropped_or_filled():
    X, y, _ = regression()
    X[5, 2] = np.nan
    frame = pd.DataFrame(X, columns=list("abcdefg"))
    with pytest.raises(ValueError, match="row 5, column 'c'"):
        shrink.fit(frame, y)
    with pytest.raises(ValueError, match=r'row 5, column "c".*missing="drop"'):
        shrink.fit(frame, y, drop="a")
    kept = np.arange(80) != 5
    close(shrink.fit(frame, y, lambdas=0, missing="drop").coefficients[0], least_squares(X[kept], y[kept]))
    filled = np.where(np.isnan(X), np.nanmean(X[:, 2]), X)
    path = shrink.fit(X, y, lambdas=0, missing="mean")
    close(path.coefficients[0], least_squares(filled, y))
    close(path.predict(X), filled @ path.coefficients[0] + path.intercept[0])


def test_a_column_that_is_left_out_is_announced(credit):
    with pytest.warns(shrink.ShrinkWarning, match='"name" as row labels'):
        shrink.fit(credit.assign(name=[f"person {row}" for row in range(400)]), "Balance")


def test_folds_may_be_labels_a_splitter_or_splits():
    X, y, _ = regression()
    groups = np.arange(80) // 7

    def errors(splits):
        splits = list(splits)
        design = np.column_stack([X, np.ones(80)])
        fits = [np.linalg.lstsq(design[train], y[train], rcond=None)[0] for train, _ in splits]
        each = [design[test] @ fit - y[test] for fit, (_, test) in zip(fits, splits, strict=True)]
        return [[np.mean(np.concatenate(each) ** 2)]]

    expected = errors(GroupKFold(3).split(X, y, groups))
    close(shrink.cv(X, y, lambdas=0, folds=GroupKFold(3), groups=groups).mean, expected)
    names = np.empty(80, object)
    for name, (_, test) in zip("cab", GroupKFold(3).split(X, y, groups), strict=True):
        names[test] = name
    close(shrink.cv(X, y, lambdas=0, fold_ids=names).mean, expected)
    in_time = list(TimeSeriesSplit(3, gap=1).split(X))
    close(shrink.cv(X, y, lambdas=0, folds=in_time).mean, errors(in_time))


X, Y, _ = regression(20, 3)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: shrink.fit(X, Y, alpha=1.5), ValueError, "alpha is 1.5"),
        (lambda: shrink.fit(X, Y, lambdas=[1, -1]), ValueError, "lambda is -1"),
        (lambda: shrink.fit(X, Y, standardise=False), TypeError, "did you mean 'standardize'"),
        (lambda: shrink.fit(X, Y, folds=3), TypeError, "unexpected keyword argument 'folds'"),
        (lambda: shrink.fit(X, Y, family="normal"), ValueError, "`family`.*gaussian"),
        (lambda: shrink.fit(X, Y, tolerance="low"), TypeError, "`tolerance`"),
        (lambda: shrink.fit(X, Y, n_lambda=-1), ValueError, "`n_lambda`"),
        (lambda: shrink.fit(X, Y, standardize="no"), TypeError, "`standardize` is 'no', but must be True"),
        (lambda: shrink.fit(X, [10**400] * 20), ValueError, "y must be"),
        (lambda: shrink.fit(pd.DataFrame({"a": Y + 1j}), Y), TypeError, "column 'a' must be"),
        (lambda: shrink.fit(sparse.csr_array((20, 2**31 - 2)), Y), ValueError, "at most 100000000"),
        (
            lambda: shrink.fit(X, Y, n_lambda=1000).predict(sparse.csc_array((2**31, 3))),
            MemoryError,
            "fewer rows",
        ),
        (lambda: shrink.fit(X, Y, threads=0), ValueError, "threads is 0"),
        (lambda: shrink.fit(X, Y[1:]), ValueError, "y has length 19, but 20"),
        (lambda: shrink.fit(X, Y, weights=-Y), ValueError, "weights must be 0 or more"),
        (lambda: shrink.fit(X, Y, offset=np.tile(Y, 2)), ValueError, "offset has length 40"),
        (lambda: shrink.fit(X), TypeError, "y is missing"),
        (lambda: shrink.fit(X, "y"), TypeError, "must be a data frame"),
        (lambda: shrink.fit(pd.DataFrame({"a": Y}), "b"), ValueError, "no columns named 'b'"),
        (lambda: shrink.fit(pd.DataFrame(X, columns=list("aba")), Y), ValueError, "2 columns are named 'a'"),
        (lambda: shrink.fit(X[:, 0], Y), ValueError, "reshape"),
        (lambda: shrink.fit(X[:0], Y[:0]), ValueError, "no rows"),
        (lambda: shrink.fit(X + 1j, Y), TypeError, "real numbers"),
        (lambda: shrink.fit(X.astype(str), Y), TypeError, "real numbers"),
        (lambda: shrink.fit([[1, 2], [3]], [1, 2]), ValueError, "X must be"),
        (lambda: shrink.fit(np.ma.masked_equal(X, X[4, 1]), Y), ValueError, "row 4, column 1"),
        (lambda: shrink.fit(X, Y, family="binomial"), ValueError, "20 classes"),
        (lambda: shrink.cv(X, Y, folds=21), ValueError, "21 folds"),
        (lambda: shrink.cv(X, Y, folds=np.arange(20) % 2), TypeError, "fold_ids"),
        (lambda: shrink.cv(X, Y, folds=[([0, 1], [20])]), ValueError, "row"),
        (lambda: shrink.cv(X, Y, fold_ids=[0, 1] * 9 + [None, 0]), ValueError, "missing in row 18"),
        (lambda: shrink.fit(X, Y).predict(X[:, :2]), ValueError, "length 2, but 3"),
    ],
)
def test_refusals(call, error, words):
    with pytest.raises(error, match=words):
        call()


def test_a_corrupt_sparse_matrix_is_refused():
    corrupt = sparse.csc_array(X)
    corrupt.indices[3] = -1
    with pytest.raises(ValueError, match="malformed"):
        shrink.fit(corrupt, Y)
