"""Arrays in the forms that the native module borrows. Those that have such a form already are not copied."""

import sys
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _native

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.uintp]
Splits: TypeAlias = list[tuple[Indices, Indices]]

# A sparse matrix can claim any width for nothing, but each column takes memory in a fit.
MAX_COLUMNS = 100_000_000


class Compressed(NamedTuple):
    """The parts of a CSC or CSR matrix."""

    by_column: bool
    shape: tuple[int, int]
    starts: NDArray[Any]
    indices: NDArray[Any]
    values: NDArray[Any]


Matrix: TypeAlias = "NDArray[Any] | Compressed | _native.Encoded"


class Rows(NamedTuple):
    """The arrays of one regression."""

    x: Matrix
    y: Floats
    weights: Floats | None = None
    offset: Floats | None = None


def is_sparse(value: Any) -> bool:
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and bool(sparse.issparse(value))


def floats(value: Any, name: str, *, narrow: bool = False) -> NDArray[Any]:
    """`value` in `float64` or, if `narrow` and nothing is lost by it, in `float32`, and contiguous."""
    if type(value) is not np.ndarray and np.ma.is_masked(value):
        value = value.astype(np.float64).filled(np.nan)
    try:
        array = np.asarray(value)
        if array.dtype.kind not in "fiubO":
            raise TypeError(f"its type is {array.dtype}")
        dtype = np.float32 if narrow and np.can_cast(array.dtype, np.float32) else np.float64
        array = array.astype(dtype, copy=False)
    except (TypeError, ValueError, OverflowError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"{name} must be an array of real numbers: {error}") from None
    flags = array.flags
    return array if flags.aligned and (flags.c_contiguous or flags.f_contiguous) else array.copy("K")


def matrix(x: Any) -> Matrix:
    """Predictors, from an array, nested lists or a SciPy sparse matrix."""
    sparse = type(x) is not np.ndarray and is_sparse(x)
    if not sparse:
        x = floats(x, "X", narrow=True)
    if x.ndim != 2:
        raise ValueError(
            f"X has shape {x.shape}, but needs a row for each observation and a column for each predictor; "
            "for a single predictor, use X.reshape(-1, 1)"
        )
    if not sparse:
        dense: NDArray[Any] = x
        return dense
    if x.shape[1] > MAX_COLUMNS:
        raise ValueError(
            f"X has {x.shape[1]} columns, but at most {MAX_COLUMNS} are allowed; drop the empty ones"
        )
    if x.format not in ("csc", "csr"):
        x = x.tocsc()
    # A negative index becomes a huge one, which the library refuses.
    starts, indices = (np.ascontiguousarray(part).view(f"u{part.itemsize}") for part in (x.indptr, x.indices))
    return Compressed(x.format == "csc", x.shape, starts, indices, floats(x.data, "X", narrow=True))


def vector(value: Any, name: str) -> Floats:
    """One number for each row. A single column will do."""
    array = floats(value, name)
    if array.ndim == 1 or array.shape[1:] == (1,):
        return array.reshape(-1)
    raise ValueError(f"{name} has shape {array.shape}, but needs one number for each row")


def optional_vector(value: Any, name: str) -> Floats | None:
    return None if value is None else vector(value, name)


def response(y: Any, name: str = "y") -> Floats:
    """A vector, or a matrix with a column for each of several responses or classes."""
    array = floats(y, name)
    return array if array.ndim == 2 and array.shape[1] > 1 else vector(array, name)


def splits(pairs: Any) -> Splits:
    """Pairs of (training rows, test rows), each given by positions or by a mask."""

    def positions(rows: Any) -> Indices:
        rows = np.asarray(rows)
        if rows.dtype == bool:
            rows = np.flatnonzero(rows)
        if rows.ndim != 1 or (rows.size and (rows.dtype.kind not in "iu" or rows.min() < 0)):
            raise ValueError("a split must be two lists of row numbers, which count from 0")
        return np.ascontiguousarray(rows, np.intp).view(np.uintp)

    return [(positions(train), positions(test)) for train, test in pairs]
