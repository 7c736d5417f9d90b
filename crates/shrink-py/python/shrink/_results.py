"""What the fitting functions return."""

import base64
import html
from functools import cached_property
from types import SimpleNamespace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from . import _arrays, _data, _frames, _native
from ._arrays import Floats, Rows
from ._data import Names
from ._models import At, FilePath, Models, Scale


class ShrinkWarning(UserWarning):
    """A result needs a second look: a model missed its tolerance, say, or a column was left out."""


class Fields(SimpleNamespace):
    """A part of a result, such as `best`, with its keys as attributes. Its λ is `lambdas`, or `lambda_`."""

    def __getitem__(self, key: str) -> Any:
        return vars(self)["lambdas" if key == "lambda" else key]

    @property
    def lambda_(self) -> float:
        value: float = self.lambdas
        return value


def _tidy(value: Any) -> Any:
    """Makes arrays of lists. One that is not rectangular becomes an array of objects."""
    if isinstance(value, dict):
        return Fields(**{_attribute(key): _tidy(each) for key, each in value.items()})
    if not isinstance(value, list):
        return value
    if any(isinstance(each, str) for each in value):
        return np.array(value, object)
    items = [_tidy(each) for each in value]
    if all(each is None or isinstance(each, int | float) for each in items):
        return np.array([np.nan if each is None else each for each in items])
    shapes = {each.shape if isinstance(each, np.ndarray) else None for each in items}
    return np.fromiter(items, object) if len(shapes) > 1 or None in shapes else np.stack(items)


def _attribute(key: str) -> str:
    return "lambdas" if key == "lambda" else key


class Figure:
    """A drawing, which a notebook shows."""

    def __init__(self, native: _native.Figure) -> None:
        self._native = native

    @property
    def caption(self) -> str:
        """How to read it."""
        return self._native.caption()

    def svg(self) -> str:
        """The text of an SVG file."""
        return self._native.svg()

    def png(self) -> bytes:
        """The bytes of a PNG file."""
        return self._native.png()

    def save(self, path: FilePath) -> None:
        """Writes a .svg or a .png file."""
        self._native.save(path)

    def _repr_svg_(self) -> str:
        return self.svg()

    def __repr__(self) -> str:
        return f"<shrink.Figure: {self.caption}>"


class Result:
    """A result, with the keys of the program's JSON as attributes and `lambdas` for `lambda`.

    Each becomes an array when it is first read, so a long path takes little room until then. A result
    prints as tables and pickles. It keeps none of the data.
    """

    features: NDArray[np.object_]

    def __init__(self, outcome: _native.Outcome, names: Names, notes: list[str]) -> None:
        self._outcome, self._names, self._notes = outcome, names, notes

    @cached_property
    def _keys(self) -> dict[str, str]:
        return {_attribute(key): key for key in self._outcome.keys()}  # noqa: SIM118

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._keys:
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}", name=name, obj=self)
        given = self._names.levels if name == "classes" else None
        value = _tidy(self._outcome.field(self._keys[name])) if given is None else given
        setattr(self, name, value)
        return value

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *self._keys})

    @property
    def notes(self) -> list[str]:
        """What there is to say about the data and the fit, warnings included."""
        return self._notes + [text for _, text in self._outcome.remarks()]

    @property
    def tables(self) -> list[str]:
        """The names that `to_frame` takes, the main one first."""
        return self._outcome.table_names()

    @property
    def figures(self) -> list[str]:
        """The names that `plot` takes, the main one first."""
        return self._outcome.figure_names()

    @cached_property
    def models(self) -> Models:
        """The models alone, as a model file holds them."""
        return Models(self._outcome.models(self._names.encoding, self._names.offsets), self._names.levels)

    def predict(self, X: Any, at: At = None, *, offset: Any = None, scale: Scale = "mean") -> NDArray[Any]:
        """Predicts each row by the best model or, where none was chosen, by all. See `Models.predict`."""
        return self.models.predict(X, at, offset=offset, scale=scale)

    def save(self, path: FilePath) -> None:
        """Writes a model file, which `shrink.load` and the program's `shrink predict` read."""
        self.models.save(path)

    def to_frame(self, table: str | None = None, *, library: Literal["pandas", "polars"] = "pandas") -> Any:
        """One of the result's `tables`, whole. With pandas, the columns that name the rows are the index."""
        header, labels, columns = self._outcome.table(table or self.tables[0])
        if library == "polars":
            import polars

            pairs = zip(header, columns, strict=True)
            return polars.DataFrame([polars.Series(name, cells, strict=False) for name, cells in pairs])
        if library != "pandas":
            raise ValueError(f'library is {library!r}, but must be "pandas" or "polars"')
        import pandas

        frame = pandas.DataFrame(dict(enumerate(columns)))
        if labels:
            frame = frame.set_index(list(range(labels))).rename_axis(header[:labels])
        return frame.set_axis(header[labels:], axis="columns")

    def plot(self, figure: str | None = None, X: Any = None, y: Any = None, **data: Any) -> Figure:
        """Draws one of the result's `figures`.

        Residuals, and a ridge trace around a single k, need the data again: `X`, `y`, and any `weights` and
        `offset`. With the data, paths are drawn in standardized units.
        """
        name = figure or next(iter(self.figures), "")
        return Figure(self._outcome.figure(name, self._rows(X, y, **data)))

    def report(self, path: FilePath, X: Any = None, y: Any = None, **data: Any) -> None:
        """Writes one HTML page with the tables and the figures. The data is as for `plot`."""
        self._outcome.save_report(path, self._notes, self._rows(X, y, **data))

    def _rows(self, X: Any, y: Any, weights: Any = None, offset: Any = None) -> Rows | None:
        if X is None:
            return None
        if y is None or (offset is None) == bool(self._names.offsets):
            raise ValueError("give y with X, and `offset` if and only if the fit had one")
        X, given = _data.take_columns(X, {"y": y, "weights": weights, "offset": offset})
        if self._names.levels is None:
            targets = _arrays.response(_frames.numbers(given["y"]))
        else:
            found, codes = _frames.factorise(given["y"], "y")
            known = {level: at for at, level in enumerate(self._names.levels.tolist())}
            targets = np.array([*(known.get(level, np.nan) for level in found.tolist()), np.nan])[codes]
        x = _data.features_of(X, self.models._encoding)
        return Rows(x, targets, *_data.vectors(given["weights"], given["offset"]))

    def __repr__(self) -> str:
        return "\n".join([self._outcome.text().rstrip(), *(f"Note: {note}." for note in self.notes)])

    def _repr_html_(self) -> str:
        page = f"<pre>{html.escape(repr(self))}</pre>"
        try:
            figure = self.plot()
        except ValueError:
            # The result has no figure, or none without its data.
            return page
        picture = base64.b64encode(figure.svg().encode()).decode()
        return f'{page}<img alt="{html.escape(figure.caption)}" src="data:image/svg+xml;base64,{picture}">'

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (type(self), self._outcome.to_bytes(), self._names, self._notes)


def _restore(kind: type[Result], outcome: bytes, names: Names, notes: list[str]) -> Result:
    return kind(_native.Outcome.from_bytes(outcome), names, notes)


class Path(Result):
    """The result of `fit`, with an entry for each λ, largest first."""

    alpha: float
    lambdas: Floats
    intercept: Floats
    coefficients: Floats
    nonzero: NDArray[np.intp]
    deviance_ratio: Floats
    kkt: Floats
    converged: NDArray[np.bool_]


class CrossValidation(Result):
    """The result of `cv`: the chosen models `best` and `one_se`, and a curve for each α.

    `lambdas`, `mean` and `se` have a row for each α. If the grids were carried on to different lengths, each
    row is an array of its own.
    """

    measure: str
    alpha: Floats
    lambdas: NDArray[Any]
    mean: NDArray[Any]
    se: NDArray[Any]
    best: Fields
    one_se: Fields
    kkt: float
    converged: bool


class RidgeAnalysis(Result):
    """The result of `ridge`, with an entry for each k. A figure that does not exist is NaN."""

    k: Floats
    lambdas: Floats
    intercept: Floats
    coefficients: Floats
    scaled: Floats
    se: Floats
    t: Floats
    p: Floats
    vif: Floats
    df: Floats
    rss: Floats
    press: Floats
    gcv: Floats


class Components(Result):
    """The result of `pcr`, with an entry for each number of components."""

    components: NDArray[np.intp]
    intercept: Floats
    coefficients: Floats
    rss: Floats


class Subsets(Result):
    """The result of `subset`, with an entry for each size from 1."""

    selected: NDArray[np.object_]
    intercept: Floats
    coefficients: Floats
    rss: Floats


class Bootstrap(Result):
    """The result of `bootstrap`, with an entry for each feature."""

    coefficients: Floats
    bias: Floats
    se: Floats
    lower: Floats
    upper: Floats
    selected_share: Floats


class Comparison(Result):
    """The result of `compare`, with an entry for each method."""

    method: NDArray[np.object_]
    mean: Floats
    se: Floats
    best: str
