"""pandas and polars frames, column by column. Neither library is imported unless the user has done so."""

import sys
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _arrays
from ._arrays import Floats

Codes: TypeAlias = NDArray[np.int32]

# A name with numbers, or with levels and each row's code. NaN and −1 are missing.
Column: TypeAlias = tuple[str, Floats] | tuple[str, list[str], Codes]

# How columns become features, as in a model file.
Encoding: TypeAlias = dict[str, Any]

# What pandas calls a column of objects that are all numbers.
NUMBERS = {"floating", "integer", "mixed-integer-float", "decimal", "boolean", "empty"}

# With fewer rows, copying a column is quicker than having pandas hand it over by itself.
SHORT = 10_000


def _is(value: Any, library: str, kind: str) -> bool:
    module = sys.modules.get(library)
    return module is not None and isinstance(value, getattr(module, kind))


def is_frame(value: Any) -> bool:
    return _is(value, "pandas", "DataFrame") or _is(value, "polars", "DataFrame")


def names(frame: Any) -> list[str]:
    labels = frame.columns
    return [str(name) for name in (labels if isinstance(labels, list) else labels.tolist())]


def series(frame: Any, at: int) -> Any:
    return frame.iloc[:, at] if _is(frame, "pandas", "DataFrame") else frame.to_series(at)


def select(frame: Any, places: list[int]) -> Any:
    return frame.iloc[:, places] if _is(frame, "pandas", "DataFrame") else frame[:, places]


def place(frame: Any, name: str) -> int:
    known = names(frame)
    if known.count(name) != 1:
        shown = ", ".join(map(repr, known[:12])) + (", …" if len(known) > 12 else "")
        raise ValueError(f"X has {known.count(name) or 'no'} columns named {name!r}; its columns are {shown}")
    return known.index(name)


def is_numeric(dtype: Any) -> bool:
    if _is(dtype, "polars", "DataType"):
        return bool(dtype.is_numeric() or dtype == sys.modules["polars"].Boolean)
    return dtype.kind in "fiub"


def is_categorical(dtype: Any) -> bool:
    return _is(dtype, "pandas", "CategoricalDtype") or any(
        _is(dtype, "polars", k) for k in ("Categorical", "Enum")
    )


def is_plain(frame: Any) -> bool:
    """Whether every column holds numbers."""
    return all(map(is_numeric, set(frame.dtypes)))


def numbers(value: Any) -> Any:
    """A frame or a series of numbers as an array, with NaN for what is missing.

    Columns that are stored as one block of floats are not copied. Anything else is left as it is.
    """
    if _is(value, "polars", "DataFrame") or _is(value, "polars", "Series"):
        polars = sys.modules["polars"]
        dtypes = set(value.dtypes) if len(value.shape) == 2 else {value.dtype}
        mixed = len(dtypes) > 1 or any(dtype.is_decimal() for dtype in dtypes)
        return (value.cast(polars.Float64) if mixed and all(map(is_numeric, dtypes)) else value).to_numpy()
    if _is(value, "pandas", "DataFrame") or _is(value, "pandas", "Series"):
        dtypes = set(value.dtypes) if value.ndim == 2 else {value.dtype}
        if all(_is(dtype, "pandas", "SparseDtype") and dtype.fill_value == 0 for dtype in dtypes):
            return value.sparse.to_coo() if value.ndim == 2 and value.size else value.to_numpy()
        if all(map(is_numeric, dtypes)) and not (len(dtypes) == 1 and isinstance(dtypes.pop(), np.dtype)):
            return value.to_numpy(np.float64, na_value=np.nan)
        return value.to_numpy()
    return value


def factorise(values: Any, name: str) -> tuple[NDArray[Any], Codes]:
    """The distinct values in order, and the place of each row's among them, or −1 if it is missing."""
    if _is(values, "pandas", "Series"):
        codes, found = values.factorize()
        levels, places = factorise(np.asarray(found), name)
        return levels, np.append(places, np.int32(-1))[codes]
    array = np.asarray(numbers(values))
    if array.ndim != 1 and array.shape[1:] != (1,):
        raise ValueError(f"{name} has shape {array.shape}, but needs one value for each row")
    array = array.reshape(-1)
    try:
        present = (array == array) & (array.dtype != object or array != None)  # noqa: E711
        levels = np.unique(array[present])
    except TypeError as error:
        raise TypeError(f"the values of {name} must be of one kind: {error}") from None
    codes = np.full(len(array), -1, np.int32)
    codes[present] = np.searchsorted(levels, array[present])
    return levels, codes


def column(name: str, values: Any) -> Column:
    if is_numeric(values.dtype) or getattr(values.dtype, "kind", "") == "c":
        return name, _arrays.vector(numbers(values), f"column {name!r}")
    if _is(values, "polars", "Series"):
        polars = sys.modules["polars"]
        if values.dtype.is_nested() or values.dtype in (polars.Object, polars.Binary):
            return column(name, polars.Series([None if value is None else str(value) for value in values]))
        text = values.cast(polars.String)
        levels = text.drop_nulls().unique().to_list()
        return (
            name,
            levels,
            text.cast(polars.Enum(levels)).to_physical().cast(polars.Int32).fill_null(-1).to_numpy(),
        )
    if values.dtype == object and sys.modules["pandas"].api.types.infer_dtype(values) in NUMBERS:
        return name, values.to_numpy(np.float64, na_value=np.nan)
    codes, found = values.factorize()
    return name, [str(level) for level in found], codes.astype(np.int32)


def columns(frame: Any, wanted: Iterable[str] | None = None) -> list[Column]:
    """The columns of a frame or, if it has them all, only those that are `wanted`."""
    known = names(frame)
    taken = set(known if wanted is None else wanted)
    taken = taken if taken.issubset(known) else set(known)
    places = [at for at, name in enumerate(known) if name in taken]
    ready = {}
    if _is(frame, "pandas", "DataFrame") and len(frame) < SHORT:
        dtypes = frame.dtypes.tolist()
        plain = [at for at in places if isinstance(dtypes[at], np.dtype) and is_numeric(dtypes[at])]
        ready = dict(
            zip(plain, np.ascontiguousarray(select(frame, plain).to_numpy(np.float64).T), strict=True)
        )
    return [(known[at], ready[at]) if at in ready else column(known[at], series(frame, at)) for at in places]
