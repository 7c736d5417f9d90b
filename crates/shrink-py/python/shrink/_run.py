"""The one way from a public function to the library."""

import difflib
import functools
import sys
import warnings
from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np

from . import _data, _native
from ._data import Names
from ._options import FLAGS
from ._remote import Moments, Remote, Request
from ._results import Result, ShrinkWarning

R = TypeVar("R", bound=Result)

FOLDS = 10

# The ways to hold out rows that need all of them at hand.
IN_MEMORY = ("stratify", "time_ordered", "holdout", "leave_one_out")


@functools.cache
def known_keywords(command: str) -> frozenset[str]:
    options = _native.keywords(command)
    return frozenset(
        [*options, *(key for key in _data.KEYWORDS if "folds" in options or key not in _data.LABELS)]
    )


def plain(value: Any) -> Any:
    """An option in Python's own types."""
    if hasattr(value, "items") and hasattr(value, "keys"):
        by_name = isinstance(value, Mapping) or all(isinstance(key, str) for key in value.keys())  # noqa: SIM118
        if by_name:
            return {str(name): plain(each) for name, each in value.items()}
    if isinstance(value, range):
        return list(value)
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    return np.asarray(value).tolist() if hasattr(value, "__array__") else value


def run(kind: type[R], command: str, X: Any, y: Any, given: Mapping[str, Any]) -> R:
    known = known_keywords(command)
    for keyword in given.keys() - known:
        hint = "".join(f"; did you mean {near!r}?" for near in difflib.get_close_matches(keyword, known, 1))
        raise TypeError(f"{command}() got an unexpected keyword argument {keyword!r}{hint}")
    options = {keyword: value for keyword, value in given.items() if value is not None}
    for flag in FLAGS.intersection(options):
        if plain(options[flag]) not in (True, False):
            raise TypeError(f"`{flag}` is {options[flag]!r}, but must be True or False")
    keywords = {keyword: options.pop(keyword) for keyword in _data.KEYWORDS if keyword in options}

    remarks: list[tuple[bool, str]] = []
    if isinstance(X, Moments | Remote):
        for keyword in [*(["y"] if y is not None else []), *keywords]:
            raise TypeError(f"`{keyword}` has no use beside {type(X).__name__}: give it with each chunk")
        source, names, labels = (
            (X._native, Names(), None) if isinstance(X, Moments) else remote(X, command, options)
        )
    else:
        if "dask.base" in sys.modules and sys.modules["dask.base"].is_dask_collection(X):
            raise TypeError("X is a Dask collection; use shrink.dask, or compute it first")
        source, names, labels, remarks = _data.prepare(X, y, keywords, options)

    outcome = _native.run(
        command, {key: plain(value) for key, value in options.items()}, source, names, labels
    )
    for is_warning, text in remarks + outcome.remarks():
        if is_warning:
            warnings.warn(text, ShrinkWarning, stacklevel=3)
    return kind(outcome, names, [text for _, text in remarks])


def holds_out(command: str, options: dict[str, Any]) -> bool:
    return command == "cv" or options.get("rule") == "cv"


def remote(rows: Remote, command: str, options: dict[str, Any]) -> tuple[Any, Names, Any]:
    """The source, names and labels of remote rows. Their folds move from `options` to the requests."""
    folds = None
    if holds_out(command, options):
        folds = plain(options.pop("folds", FOLDS)), plain(options.get("seed", 0))
        needy = [keyword for keyword in IN_MEMORY if options.get(keyword)]
        needy += ["repeats"] * (options.get("repeats", 1) != 1) + ["folds"] * (not isinstance(folds[0], int))
        if needy:
            raise ValueError(
                f"that `{needy[0]}` needs the rows in memory; give a number of folds, or fold_ids"
            )
        if folds[0] < 2:
            raise ValueError(f"`folds` is {folds[0]}, but must be at least 2")
    return (
        (rows._predictors, lambda question: rows._ask(Request(question, folds))),
        rows._names,
        folds is not None,
    )
