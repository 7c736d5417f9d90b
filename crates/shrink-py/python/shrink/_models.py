"""Models that predict, and their files."""

from functools import cached_property
from os import PathLike
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _data, _frames, _native
from ._arrays import Floats

FilePath: TypeAlias = str | PathLike[str]
At: TypeAlias = Literal["best", "one_se"] | float | None
Scale: TypeAlias = Literal["mean", "link", "class"]


class Models:
    """The models of a result or of a model file, with all that they need to predict.

    Attributes:
        family: "gaussian", "binomial", "poisson" or "multinomial".
        features: The names of the coefficients.
        classes: The classes in order, or None. A file holds them as text.
        parameter: What tells the models apart: "lambda", "k", "components" or "size".
        at: Each model's value of that.
        intercept: By model, and by class or response if there are several.
        best, one_se: The places of the models that validation chose, or None.
    """

    def __init__(self, native: _native.Models, classes: NDArray[Any] | None = None) -> None:
        self._native = native
        about = native.describe()
        self._encoding: _frames.Encoding = about["encoding"]
        self._offsets: list[str] = about["offset_columns"]
        self.family: str = about["family"]
        self.features: NDArray[np.object_] = np.array(about["features"], object)
        self.classes = np.array(about["classes"], object) if classes is None and about["classes"] else classes
        self.parameter: str = about["parameter"]
        self.at: Floats = about["at"]
        self.intercept: Floats = about["intercept"]
        self.best: int | None = about["best"]
        self.one_se: int | None = about["one_se"]

    @cached_property
    def coefficients(self) -> Floats:
        """By model, by class or response if there are several, and by feature."""
        return self._native.coefficients()

    def predict(self, X: Any, at: At = None, *, offset: Any = None, scale: Scale = "mean") -> NDArray[Any]:
        """Predicts each row of `X`.

        Args:
            X: A data frame, whose columns are found by name, or an array with a column for each feature.
            at: "best", "one_se", or a model's λ, k, number of components or size. By default it is the best
                model or, where none was chosen, all of them.
            offset: Needed if the fit had one, unless that was a column of the frame and `X` has it too.
            scale: "mean" for the target's own units or probabilities, "link", or "class".

        Returns:
            An array by row, by model if there are several, and by class or response if there are several.
        """
        if offset is None and self._offsets:
            if not (_frames.is_frame(X) and set(self._offsets) <= set(_frames.names(X))):
                raise ValueError("the model was fitted with an offset; give that of the new rows as `offset`")
            offset = self._offsets
        X, given = _data.take_columns(X, {"offset": offset})
        _, offsets = _data.vectors(None, given["offset"])
        chosen = at if at is None or isinstance(at, str) else repr(float(at))
        values = self._native.predict(_data.features_of(X, self._encoding), chosen, offsets, scale)
        return values if scale != "class" or self.classes is None else self.classes[values.astype(np.intp)]

    def save(self, path: FilePath) -> None:
        """Writes a model file, which `shrink.load` and the program's `shrink predict` read."""
        self._native.save(path)

    def __repr__(self) -> str:
        return f"<shrink.Models: {len(self.at)} by {self.parameter}, on {len(self.features)} features>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_json, (self._native.to_json(), self.classes)


def _from_json(text: str, classes: NDArray[Any] | None) -> Models:
    return Models(_native.Models.from_json(text), classes)


def load(path: FilePath) -> Models:
    """Reads a model file, as written by a result's `save` or by the program's `--save`."""
    return Models(_native.Models.load(path))
