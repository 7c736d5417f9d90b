"""Gaussian paths, cross-validation and ridge on Dask arrays and data frames.

Each partition is reduced to its moments where it lies, a tree merges those, and this process solves. So no
rows travel, and the result is that of the same rows in memory, however they are partitioned. The work runs on
Dask's current scheduler, and every worker needs the same version of shrink.

`X` is a Dask array or data frame. `y`, `weights`, `offset` and `fold_ids` are Dask collections with the same
rows, NumPy arrays beside a Dask array, or the names of columns of a data frame. Partitions are computed once
for each pass, so `persist` those that are costly, and those that would come out differently a second time.
"""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import dask
import numpy as np

from . import _data, _frames, _native
from ._data import Names
from ._remote import Remote, Request
from ._results import CrossValidation, Path, RidgeAnalysis
from ._run import FOLDS, holds_out, run

__all__ = ["cv", "fit", "ridge"]

# How many replies one task merges.
FAN_IN = 8


def fit(X: Any, y: Any, **options: Any) -> Path:
    """`shrink.fit` on Dask collections."""
    return run(Path, "fit", _Partitions("fit", X, y, options), None, options)


def cv(X: Any, y: Any, **options: Any) -> CrossValidation:
    """`shrink.cv` on Dask collections, with up to 100 `folds`, or with `fold_ids`."""
    return run(CrossValidation, "cv", _Partitions("cv", X, y, options), None, options)


def ridge(X: Any, y: Any, **options: Any) -> RidgeAnalysis:
    """`shrink.ridge` on Dask collections."""
    return run(RidgeAnalysis, "ridge", _Partitions("ridge", X, y, options), None, options)


class _Layout(NamedTuple):
    """What a worker must know to read its partition as all the others do."""

    encoding: _frames.Encoding | None
    # The distinct fold ids, in order.
    folds: Any
    threads: int | None


class _Partitions(Remote):
    """Dask collections as remote rows. It takes the keywords that describe the data out of `options`."""

    def __init__(self, command: str, X: Any, y: Any, options: dict[str, Any]) -> None:
        given = {"y": y} | {role: options.pop(role, None) for role in ("weights", "offset", "fold_ids")}
        given = {role: value for role, value in given.items() if value is not None}
        choices = {choice: _data.listed(options.pop(choice, None)) for choice in _data.COLUMN_CHOICES}
        if y is None or not (dask.is_dask_collection(X) and getattr(X, "ndim", 0) == 2):
            raise TypeError("X must be a Dask data frame or a Dask array of two dimensions, beside a y")
        if options.pop("missing", "refuse") != "refuse":
            raise ValueError("`missing` needs the rows in memory; use dropna or fillna first")
        if "fold_ids" in given and (not holds_out(command, options) or "folds" in options):
            raise ValueError('`fold_ids` is for `cv` and for rule="cv", and takes the place of `folds`')
        dealt = holds_out(command, options) and "fold_ids" not in given

        lengths: Any
        if hasattr(X, "columns"):
            self._blocks, dtypes = _frame_blocks(X, given, choices)
            text = [name for name, dtype in dtypes.items() if not _frames.is_numeric(dtype)]
            text, lengths = text + choices["categorical"], [np.nan]
        elif any(choices.values()) or any(map(_data.is_name, given.values())):
            raise TypeError("columns have names only in a data frame, and X is an array")
        else:
            self._blocks, dtypes, text, lengths = _array_blocks(X, given), {}, [], X.chunks[0]

        # What no worker can know by itself takes a pass of its own.
        counts = dealt and ("weights" in given or bool(np.isnan(lengths).any()))
        if counts or text or "fold_ids" in given:
            surveys = dask.compute(*(dask.delayed(_survey)(block, text) for block in self._blocks))
            lengths, levels, ids = zip(*surveys, strict=True)
        self._starts: Any = [0, *itertools.accumulate(lengths)] if dealt else [None] * len(self._blocks)
        if dealt and isinstance(count := options.get("folds", FOLDS), int) and count > self._starts[-1] > 0:
            raise ValueError(f"{count} folds were asked for, but there are only {self._starts[-1]} rows")
        encoding = _encoding(list(dtypes), levels) if text else None
        folds = np.unique(np.concatenate(ids)) if "fold_ids" in given else None
        self._layout = _Layout(encoding, folds, options.get("threads"))

        super().__init__(
            _native.feature_names(encoding) if encoding else list(dtypes) or X.shape[1], self._pass
        )
        offsets = _data.offset_columns(given.get("offset"))
        self._names = Names(self._names.features, tuple(_data.listed(_name(y))), None, encoding, offsets)

    def _pass(self, request: Request) -> bytes:
        # As one task, the request is in the graph once.
        shared = dask.delayed((request, self._layout), traverse=False)
        each = enumerate(zip(self._blocks, self._starts, strict=False))
        replies = [dask.delayed(_answer)(block, shared, at, start) for at, (block, start) in each]
        while len(replies) > 1:
            groups = [replies[at : at + FAN_IN] for at in range(0, len(replies), FAN_IN)]
            replies = [dask.delayed(Request.merge)(group) for group in groups]
        reply: bytes = replies[0].compute()
        return reply


def _name(value: Any) -> str | None:
    """The name of a column or a series. That of a Dask array is only its key."""
    return value if isinstance(value, str) else _data.name_of(value) if hasattr(value, "divisions") else None


def _blocks(collections: dict[str, Any], *, optimise: bool) -> list[dict[str, Any]]:
    """The partitions side by side. Optimised one by one, collections would each read the source again."""
    each = [collection.to_delayed(optimize_graph=optimise) for collection in collections.values()]
    each = [list(blocks.ravel()) if isinstance(blocks, np.ndarray) else blocks for blocks in each]
    for role, blocks in zip(collections, each, strict=True):
        if len(blocks) != len(each[0]):
            raise ValueError(f"{role} has {len(blocks)} partitions, but X has {len(each[0])}")
    return [dict(zip(collections, blocks, strict=True)) for blocks in zip(*each, strict=True)]


def _frame_blocks(
    X: Any, given: dict[str, Any], choices: dict[str, list[str]]
) -> tuple[list[Any], dict[str, Any]]:
    """For each partition, the predictors and the other roles. Then the predictors' types by name."""

    def labels(names: Iterable[str]) -> list[Any]:
        return [X.columns[_frames.place(X, name)] for name in names]

    named = {role: labels([value])[0] for role, value in given.items() if _data.is_name(value)}
    others = [*named.values(), *labels(choices["drop"])]
    features = labels(choices["features"]) or [label for label in X.columns if label not in others]
    if both := [label for label in features if label in others]:
        raise ValueError(f"column {both[0]!r} cannot be a predictor and have another role")
    if idle := [label for label in labels(choices["categorical"]) if label not in features]:
        raise ValueError(f"column {idle[0]!r} is named in `categorical`, but is not a predictor")
    apart = {role: value for role, value in given.items() if role not in named}
    for role, value in apart.items():
        if not (dask.is_dask_collection(value) and value.ndim == 1):
            raise TypeError(f"{role} must name a column of X, or be a Dask series with the same partitions")
    table = X[list(dict.fromkeys([*features, *named.values()]))]
    blocks = _blocks({"X": table, **apart}, optimise=not apart)
    dtypes = {str(label): dtype for label, dtype in X[features].dtypes.items()}
    return [dask.delayed(_take_roles)(block, features, named) for block in blocks], dtypes


def _take_roles(block: dict[str, Any], features: list[Any], named: dict[str, Any]) -> dict[str, Any]:
    return block | {"X": block["X"][features]} | {role: block["X"][label] for role, label in named.items()}


def _array_blocks(X: Any, given: dict[str, Any]) -> list[Any]:
    """Blocks of whole rows of `X`, with the other arrays in the same blocks where their lengths are known."""
    import dask.array

    def align(role: str, value: Any) -> Any:
        if np.isnan(X.shape[0]) and not dask.is_dask_collection(value):
            raise ValueError(f"{role} is in memory, so X's chunks must be known: see compute_chunk_sizes")
        value = value.to_dask_array() if hasattr(value, "to_dask_array") else dask.array.asarray(value)
        if value.ndim != 1 and value.shape[1:] != (1,):
            raise ValueError(f"{role} has shape {value.shape}, but needs one value for each row")
        value = value if value.ndim == 1 else value[:, 0]
        if np.isnan([X.shape[0], value.shape[0]]).any():
            return value
        if len(value) != len(X):
            raise ValueError(f"{role} has length {len(value)}, but {len(X)} values are needed")
        return value.rechunk((X.chunks[0],))

    aligned = {role: align(role, value) for role, value in given.items()}
    return _blocks({"X": X.rechunk({1: -1}), **aligned}, optimise=False)


def _present(block: dict[str, Any]) -> Any:
    """Which rows of a partition count. One whose weight is unsound does, so that it is refused."""
    rows = block["X"].shape[0]
    for role, values in block.items():
        if values.shape[0] != rows:
            raise ValueError(f"{role} has {len(values)} rows where X has {rows}; partition them alike")
    return np.asarray(_frames.numbers(block["weights"])) != 0 if "weights" in block else np.ones(rows, bool)


def _survey(block: dict[str, Any], text: list[str]) -> tuple[int, dict[str, set[str]], Any]:
    """A partition's number of rows, the levels of its `text` columns, and its fold ids."""
    present = _present(block)
    columns = {name: _frames.series(block["X"], _frames.place(block["X"], name)) for name in text}
    levels = {name: set(map(str, column[present].dropna().unique())) for name, column in columns.items()}
    ids = _frames.factorise(block["fold_ids"], "fold_ids")[0] if "fold_ids" in block else None
    return int(present.sum()), levels, ids


def _encoding(names: list[str], found: Sequence[dict[str, set[str]]]) -> _frames.Encoding:
    """Has the library order and name the levels of all partitions, from a small table of them."""
    levels = {name: sorted(set().union(*(each[name] for each in found))) for name in found[0]}
    rows = np.arange(max(2, *map(len, levels.values())), dtype=np.int32)

    def column(name: str) -> _frames.Column:
        if name not in levels:
            return name, rows.astype(np.float64)
        return name, levels[name], rows % len(levels[name]) if levels[name] else np.full_like(rows, -1)

    roles: dict[str, Any] = {role: [] for role in ("targets", "offsets", "features", "drop")}
    roles |= {"categorical": list(levels), "missing": "refuse"}
    encoding: _frames.Encoding = _native.read([column(name) for name in names], roles, None)["encoding"]
    return encoding


def _answer(
    block: dict[str, Any], shared: tuple[Request, _Layout], partition: int, start: int | None
) -> bytes:
    """One partition's reply."""
    request, layout = shared
    try:
        present = _present(block)
        if not present.any():
            return Request.merge([])
        if layout.encoding:
            # A row of weight 0 may hold a level that no other row has.
            block = block if present.all() else {role: values[present] for role, values in block.items()}
            block = block | {"X": _data.features_of(block["X"], layout.encoding)}
        if layout.folds is not None:
            found, codes = _frames.factorise(block["fold_ids"], "fold_ids")
            places = np.searchsorted(layout.folds, found)
            block = block | {"fold_ids": places[_data.complete_labels(codes, "fold_ids")]}
        return request.answer(**block, start=start, threads=layout.threads)
    except ValueError as error:
        raise ValueError(f"in partition {partition}: {error}") from None
