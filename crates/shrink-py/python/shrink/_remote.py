"""Fits whose rows never sit in one place, on any engine that can run a function on each chunk."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from . import _arrays, _data, _frames, _native
from ._arrays import Rows
from ._data import Names


def _rows(X: Any, y: Any, weights: Any, offset: Any) -> Rows:
    x = X if isinstance(X, _native.Encoded) else _arrays.matrix(_frames.numbers(X))
    return Rows(x, _arrays.vector(_frames.numbers(y), "y"), *_data.vectors(weights, offset))


def _is_empty(rows: Rows) -> bool:
    """Whether a chunk has no row that counts, which is no fault in a chunk."""
    return rows.x.shape[0] == len(rows.y) and not (
        len(rows.y) if rows.weights is None else rows.weights.any()
    )


class Moments:
    """The means and covariances of some rows, which is all that a gaussian path needs of them.

    They take p² numbers, however many rows there are. Add those of several chunks with `+` or `sum`, move
    them by pickle or as bytes, and pass the total to `shrink.fit` in place of `X` and `y`.
    """

    def __init__(self, X: Any, y: Any, *, weights: Any = None, threads: int | None = None) -> None:
        rows = _rows(X, y, weights, None)
        self._native = (
            _native.Moments.empty(rows.x.shape[1]) if _is_empty(rows) else _native.Moments(rows, threads)
        )

    @classmethod
    def _of(cls, native: _native.Moments) -> Self:
        moments = cls.__new__(cls)
        moments._native = native
        return moments

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Reads what `to_bytes` wrote in the same version of shrink."""
        return cls._of(_native.Moments.from_bytes(bytes(data)))

    def to_bytes(self) -> bytes:
        """The moments, exactly."""
        return self._native.to_bytes()

    @property
    def rows(self) -> int:
        """The number of rows with a weight above 0."""
        return self._native.rows

    @property
    def predictors(self) -> int:
        """The number of columns of `X`."""
        return self._native.predictors

    def __add__(self, other: "Moments") -> Self:
        return self._of(self._native.merged(other._native)) if isinstance(other, Moments) else NotImplemented

    def __radd__(self, other: int) -> Self:
        return self if other == 0 else NotImplemented

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).from_bytes, (self.to_bytes(),)

    def __repr__(self) -> str:
        return f"<shrink.Moments: {self.rows} rows, {self.predictors} predictors>"


@dataclass(frozen=True)
class Request:
    """What one pass over the data asks of every chunk. It pickles, to be sent to the workers."""

    _question: bytes
    # The number of folds and their seed, if rows are held out.
    _folds: tuple[int, int] | None

    @property
    def has_folds(self) -> bool:
        """Whether `answer` needs `start` or `fold_ids`."""
        return self._folds is not None

    def answer(
        self,
        X: Any,
        y: Any,
        *,
        start: int | None = None,
        fold_ids: Any = None,
        weights: Any = None,
        offset: Any = None,
        threads: int | None = None,
    ) -> bytes:
        """The reply of one chunk, which may be empty.

        For cross-validation give `start`, the number of rows with a weight above 0 in the chunks before
        this one. The folds are then those of the same rows in memory. Or give each row's fold as a whole
        number of 0 or more, in `fold_ids`.
        """
        rows = _rows(X, y, weights, offset)
        if _is_empty(rows):
            return self.merge([])
        dealing: _arrays.Indices | tuple[int, int, int] | None = None
        if self._folds is not None and fold_ids is not None:
            labels = np.asarray(_frames.numbers(fold_ids))
            if labels.size and (labels.dtype.kind not in "iub" or labels.min() < 0):
                raise ValueError("a chunk's fold_ids must be whole numbers of 0 or more")
            dealing = labels.astype(np.uintp)
        elif self._folds is not None:
            if start is None:
                raise TypeError("to cross-validate, each chunk needs `start` or `fold_ids`")
            dealing = (*self._folds, start)
        return _native.answer(self._question, rows, dealing, threads)

    @staticmethod
    def merge(replies: Iterable[bytes]) -> bytes:
        """The reply of all the chunks that gave these. Merged replies can be merged again, as in a tree."""
        return _native.merge_replies(list(replies))


class Remote:
    """Rows that others hold. Pass it to `fit`, `cv` or `ridge` in place of `X` and `y`.

    Args:
        features: The number of columns of each chunk's `X`, or their names.
        ask: Has every chunk `answer` a `Request`, and returns the `merge` of the replies. It is called
            once for each pass over the data, on the calling thread.
    """

    def __init__(self, features: int | Sequence[str], ask: Callable[[Request], bytes]) -> None:
        self._names = Names(() if isinstance(features, int) else tuple(_data.listed(features)))
        self._predictors = features if isinstance(features, int) else len(features)
        self._ask = ask
