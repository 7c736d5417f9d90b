"""From what users pass to what the library fits."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeGuard

import numpy as np
from numpy.typing import NDArray

from . import _arrays, _frames, _native
from ._arrays import Floats, Indices, Matrix, Rows, Splits
from ._frames import Column, Encoding

LABELS = ("fold_ids", "groups", "strata")
COLUMN_CHOICES = ("features", "drop", "categorical")
CHOICES = (*COLUMN_CHOICES, "missing")

# The keywords that describe the data, where the others describe the job.
KEYWORDS = ("weights", "offset", *LABELS, *CHOICES)


class Names(NamedTuple):
    """What the columns are called. The library makes up the names that are not given."""

    features: tuple[str, ...] = ()
    targets: tuple[str, ...] = ()
    # The classes as the user has them, in the order of their numbers.
    levels: NDArray[Any] | None = None
    # Takes the place of `features`, where columns are more than plain numbers.
    encoding: Encoding | None = None
    # The columns in which new rows may have their offset.
    offsets: tuple[str, ...] = ()

    @property
    def classes(self) -> list[str]:
        """The classes as a table would spell them."""
        levels = [] if self.levels is None else self.levels.tolist()
        return [
            str(int(level) if isinstance(level, float) and level.is_integer() else level) for level in levels
        ]


class Data(NamedTuple):
    rows: Rows
    names: Names
    labels: tuple[str, Indices] | Splits | None
    # Whether each is a warning, and its text.
    remarks: list[tuple[bool, str]]


def listed(names: Any) -> list[str]:
    """One name, any number or None, as a list."""
    return [] if names is None else [str(name) for name in ([names] if np.isscalar(names) else list(names))]


def is_name(value: Any) -> bool:
    """Whether `value` is the name of a column."""
    return isinstance(value, str)


def are_names(value: Any) -> TypeGuard[Sequence[str]]:
    return isinstance(value, list | tuple) and bool(value) and all(map(is_name, value))


def take_columns(X: Any, given: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """Moves the columns that are given by name out of `X`."""
    wanted = {role: [value] for role, value in given.items() if is_name(value)}
    for role in ("y", "offset") if _frames.is_frame(X) else ():
        # A list of text could also be each row's class.
        if are_names(names := given.get(role)) and (
            len(names) != len(X) or set(names) <= set(_frames.names(X))
        ):
            wanted[role] = list(names)
    if not wanted:
        return X, given
    if not _frames.is_frame(X):
        raise TypeError(f"{next(iter(wanted))} is the name of a column, so X must be a data frame")
    given, taken = dict(given), set()
    for role, names in wanted.items():
        places = [_frames.place(X, name) for name in names]
        given[role] = _frames.select(X, places) if len(places) > 1 else _frames.series(X, places[0])
        taken.update(places)
    return _frames.select(X, [at for at in range(X.shape[1]) if at not in taken]), given


def name_of(values: Any) -> str | None:
    name = getattr(values, "name", None)
    return None if name is None or name == "" else str(name)


def offset_columns(offset: Any) -> tuple[str, ...]:
    """Where new rows may have their offset. A series' own name is no guide: log(X.days) is still "days"."""
    if offset is None or is_name(offset) or are_names(offset):
        return tuple(listed(offset))
    count = np.shape(offset)[1] if np.ndim(offset) > 1 else 1
    return ("offset",) if count == 1 else tuple(f"offset{at}" for at in range(count))


def target_names(y: Any) -> tuple[str, ...]:
    return tuple(_frames.names(y)) if _frames.is_frame(y) else tuple(listed(name_of(y)))


def numbered(codes: _frames.Codes) -> Floats:
    return np.where(codes < 0, np.nan, codes)


def response(y: Any, family: Any) -> tuple[Floats, NDArray[Any] | None]:
    """The numbers to fit and, if they stand for classes, those."""
    if family not in ("binomial", "multinomial"):
        return _arrays.response(_frames.numbers(y)), None
    levels, codes = _frames.factorise(y, "y")
    if family == "binomial" and len(levels) > 2:
        if levels.dtype.kind == "f" and levels[0] >= 0 and levels[-1] <= 1:
            return _arrays.response(_frames.numbers(y)), None
        raise ValueError(f'y has {len(levels)} classes, but "binomial" is for 2; use family="multinomial"')
    if len(levels) < 2:
        raise ValueError(f"y has {len(levels)} class(es), but a classification needs 2 or more")
    return numbered(codes), levels


def label_codes(values: Any, name: str) -> NDArray[Any]:
    """A whole number for each row's label, or −1 if it is missing."""
    array = np.asarray(_frames.numbers(values))
    if array.dtype.kind in "iu" and array.ndim == 1 and array.size and array.min() >= 0:
        return array
    return _frames.factorise(values, name)[1]


def complete_labels(codes: NDArray[Any], name: str) -> Indices:
    if codes.size and codes.min() < 0:
        raise ValueError(f"{name} is missing in row {codes.argmin()}; remove or fill in that value")
    return codes.astype(np.uintp)


def vectors(weights: Any, offset: Any) -> tuple[Floats | None, Floats | None]:
    return (
        _arrays.optional_vector(_frames.numbers(weights), "weights"),
        None if offset is None else np.asfortranarray(_arrays.response(_frames.numbers(offset), "offset")),
    )


def prepare(X: Any, y: Any, keywords: dict[str, Any], options: dict[str, Any]) -> Data:
    """The data of a job. A splitter or a list of splits is taken out of `options`."""
    if y is None:
        raise TypeError("y is missing: give the targets or, if X is a data frame, the name of their column")
    X, given = take_columns(
        X, {"y": y} | {role: keywords.get(role) for role in ("weights", "offset", *LABELS)}
    )
    splitter = None if np.isscalar(options.get("folds", 0)) else options.pop("folds")
    splits = None if splitter is None else split(splitter, X, given["y"], given.pop("groups"))
    kinds = [kind for kind in LABELS if given.get(kind) is not None]
    if len(kinds) + (splits is not None) > 1:
        raise ValueError(f"`{kinds[0]}` cannot be used with `{[*kinds, 'folds'][1]}`")
    codes = label_codes(given[kinds[0]], kinds[0]) if kinds else None

    targets, levels = response(given["y"], options.get("family"))
    parts = (targets, *vectors(given["weights"], given["offset"]))
    names = Names((), target_names(given["y"]), levels, None, offset_columns(keywords.get("offset")))
    choices = {choice: keywords[choice] for choice in CHOICES if choice in keywords}
    if choices.get("missing") == "refuse":
        del choices["missing"]

    if not choices and (not _frames.is_frame(X) or _frames.is_plain(X)):
        names = names._replace(features=tuple(_frames.names(X)) if _frames.is_frame(X) else ())
        for name, count in Counter(names.features).most_common(1):
            if count > 1:
                raise ValueError(f"{count} columns are named {name!r}; rename them")
        rows = Rows(_arrays.matrix(_frames.numbers(X)), *parts)
        return Data(
            rows, names, splits if codes is None else (kinds[0], complete_labels(codes, kinds[0])), []
        )

    read = read_table(X, *parts, codes, choices, options.get("threads"))
    rows = Rows(read["x"], read["y"].T, read["weights"], None if read["offset"] is None else read["offset"].T)
    if splits is not None and len(rows.y) != len(targets):
        raise ValueError("the splits of `folds` count rows that have been left out; remove those rows first")
    labels = splits if codes is None else (kinds[0], read["labels"])
    return Data(rows, names._replace(encoding=read["encoding"]), labels, read["remarks"])


def split(splitter: Any, X: Any, y: Any, groups: Any) -> Splits:
    """The splits of one of scikit-learn's splitters, or of a list."""
    if hasattr(splitter, "split"):
        return _arrays.splits(splitter.split(X, y, groups))
    if groups is not None:
        raise ValueError("`groups` cannot be used with a list of splits")
    try:
        return _arrays.splits(splitter)
    except TypeError:
        raise TypeError(
            "`folds` must be a number, a splitter, or a list of (training rows, test rows); "
            "give each row's fold as `fold_ids`"
        ) from None


def made_up_names(count: int) -> list[str]:
    """The names that the library gives to the columns of an array."""
    return [f"x{at}" for at in range(count)]


def array_columns(x: NDArray[Any], names: list[str]) -> list[Column]:
    return list(zip(names, np.ascontiguousarray(x.T, np.float64), strict=True))


def table_columns(X: Any, roles: dict[str, Any]) -> list[Column]:
    """The columns that `roles` may need. Those that a frame declares to be categories join it as such."""
    named = [*roles["features"], *roles["drop"], *roles["categorical"]]
    if not _frames.is_frame(X):
        x = _arrays.matrix(X)
        if named or not isinstance(x, np.ndarray):
            raise TypeError(
                "`features`, `drop` and `categorical` need a data frame, and `missing` dense data"
            )
        return array_columns(x, made_up_names(x.shape[1]))
    columns = _frames.columns(X, named if roles["features"] else None)
    dtypes = dict(zip(_frames.names(X), X.dtypes, strict=True))
    declared = [each[0] for each in columns if _frames.is_categorical(dtypes[each[0]])]
    roles["categorical"] += [name for name in declared if name not in roles["drop"]]
    return columns


def read_table(
    X: Any,
    y: Floats,
    weights: Floats | None,
    offset: Floats | None,
    labels: NDArray[Any] | None,
    choices: dict[str, Any],
    threads: int | None,
) -> dict[str, Any]:
    """Has the library encode categories and deal with missing cells, as it does for a file."""
    roles: dict[str, Any] = {choice: listed(choices.get(choice)) for choice in COLUMN_CHOICES}
    columns = table_columns(X, roles)
    taken, count = {each[0] for each in columns}, len(X)

    def add(name: str, values: Floats | None) -> str | None:
        if values is None:
            return None
        if len(values) != count:
            raise ValueError(f"{name} has length {len(values)}, but {count} values are needed")
        while name in taken:
            name += "_"
        taken.add(name)
        columns.append((name, np.ascontiguousarray(values)))
        return name

    roles["targets"] = [add("y", each) for each in np.atleast_2d(y.T)]
    roles["offsets"] = [] if offset is None else [add("offset", each) for each in np.atleast_2d(offset.T)]
    roles["weights"] = add("weights", weights)
    roles["label"] = add("labels", None if labels is None else numbered(labels))
    return _native.read(columns, roles | {"missing": choices.get("missing", "refuse")}, threads)


def features_of(X: Any, encoding: Encoding) -> Matrix:
    """New rows, laid out for a model. A frame's columns are found by name, and an array's by position."""
    wanted = [predictor["name"] for predictor in encoding["predictors"]]
    numeric = not any("levels" in predictor for predictor in encoding["predictors"])
    fills = encoding["missing"] == "mean"
    if _frames.is_frame(X):
        if len(X) == 0:
            return np.empty((0, len(_native.feature_names(encoding))))
        known = _frames.names(X)
        places = {name: at for at, name in enumerate(known)}
        if known != wanted and len(places) == len(known) and all(name in places for name in wanted):
            X, known = _frames.select(X, [places[name] for name in wanted]), wanted
        from_array = places.keys().isdisjoint(wanted) and wanted == made_up_names(len(wanted))
        if not (from_array or (numeric and known == wanted and _frames.is_plain(X))):
            return _native.encode(encoding, _frames.columns(X, wanted))
    x = _arrays.matrix(_frames.numbers(X))
    if fills and numeric and isinstance(x, np.ndarray) and x.shape[1] == len(wanted):
        return _native.encode(encoding, array_columns(x, wanted))
    return x
