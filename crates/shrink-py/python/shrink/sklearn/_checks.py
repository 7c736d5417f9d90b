"""scikit-learn's checks of parameters and data, less those that would outlast a small fit for nothing."""

import functools
import inspect
import numbers
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.utils import Bunch
from sklearn.utils._param_validation import validate_parameter_constraints
from sklearn.utils.metadata_routing import process_routing
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import _check_sample_weight, validate_data

from .. import _arrays
from .._arrays import Floats

FLOATS = (np.dtype(np.float64), np.dtype(np.float32))

# The library finds the cells that are not finite, on its one pass over them.
X_RULES: dict[str, Any] = {"accept_sparse": ["csc", "csr"], "dtype": FLOATS, "ensure_all_finite": False}


@functools.cache
def _defaults(kind: type) -> dict[str, Any]:
    return {name: parameter.default for name, parameter in inspect.signature(kind).parameters.items()}


def check_values(constraints: dict[str, Any], values: dict[str, Any], owner: str) -> None:
    """Every fit passes here, which is how `tools/sklearn_suite.py` knows the tests that reach us."""
    validate_parameter_constraints(constraints, values, owner)


def check_parameters(estimator: Any) -> None:
    """Checks the parameters that are not at their defaults."""
    kind: type = type(estimator)
    defaults = _defaults(kind)
    given = {name: value for name, value in vars(estimator).items() if defaults.get(name, value) is not value}
    check_values(estimator._parameter_constraints, given, kind.__name__)


def _takes_as_it_is(estimator: Any, X: Any, y: Any, kinds: str) -> bool:
    """Whether the data is plain arrays with `y` of one of these `kinds`. If so, its columns are recorded."""
    if not (
        type(X) is type(y) is np.ndarray
        and X.ndim == 2
        and y.shape == X.shape[:1]
        and X.size
        and X.dtype in FLOATS
        and y.dtype.kind in kinds
    ):
        return False
    estimator.n_features_in_ = X.shape[1]
    vars(estimator).pop("feature_names_in_", None)
    return True


def check_classification(
    estimator: Any, X: Any, y: Any
) -> tuple[Any, NDArray[Any], NDArray[Any], NDArray[Any]]:
    """Checks the data as `check_regression` does, and adds the classes and each row's place among them."""
    if _takes_as_it_is(estimator, X, y, "fiub"):
        classes, codes = np.unique(y, return_inverse=True)
        # scikit-learn refuses fractions, and warns of labels that mostly differ.
        if np.isfinite(classes).all() and (classes % 1 == 0).all() and 2 * len(classes) < len(y):
            return X, y, classes, codes
    X, y = validate_data(estimator, X, y, **X_RULES)
    check_classification_targets(y)
    return X, y, *np.unique(y, return_inverse=True)


def check_regression(estimator: Any, X: Any, y: Any) -> tuple[Any, NDArray[Any]]:
    """Checks the data, and records the number and the names of its columns."""
    if _takes_as_it_is(estimator, X, y, "fiu"):
        return X, y
    X, y = validate_data(estimator, X, y, multi_output=True, y_numeric=True, **X_RULES)
    return X, y.toarray() if _arrays.is_sparse(y) else y


def check_weights(sample_weight: Any, X: Any) -> Floats | None:
    if sample_weight is None:
        return None
    return _arrays.vector(_check_sample_weight(sample_weight, X, dtype=np.float64), "sample_weight")


def check_alphas(alphas: Any, *, zero: bool = True) -> list[float]:
    """A list of penalties, each of which is above 0 or, if allowed, `zero`."""
    values = np.atleast_1d(np.asarray(alphas, dtype=object))
    for index, alpha in enumerate(values):
        if not isinstance(alpha, numbers.Real):
            raise TypeError(f"alphas[{index}] must be an instance of float, not {type(alpha).__name__}.")
        if alpha < 0 or (alpha == 0 and not zero):
            raise ValueError(f"alphas[{index}] == {alpha}, must be {'>=' if zero else '>'} 0.0.")
    return [float(alpha) for alpha in values]


def route(estimator: Any, sample_weight: Any, params: dict[str, Any]) -> Any:
    """What the splitter and the scorer are to be passed."""
    if get_config()["enable_metadata_routing"]:
        return process_routing(estimator, "fit", sample_weight=sample_weight, **params)
    if params:
        raise ValueError(
            f"Passing extra keyword arguments to {type(estimator).__name__}.fit is only supported if "
            f"enable_metadata_routing=True, which `sklearn.set_config` sets. Got {sorted(params)}."
        )
    weights = {} if sample_weight is None else {"sample_weight": sample_weight}
    return Bunch(splitter=Bunch(split={}), scorer=Bunch(score=weights))


def keep_parameters(arguments: dict[str, Any]) -> None:
    """Stores the arguments of an `__init__` as they are, which is all that scikit-learn allows it to do."""
    estimator = arguments.pop("self")
    for name, value in arguments.items():
        setattr(estimator, name, value)
