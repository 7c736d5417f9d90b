"""Times a reader on one file; see harness.py.

Reading ends at one matrix of numbers, which is what a solver takes and what shrink's reader gives.
"""

from array import array
from typing import Any

import readers
from harness import SPEC, best, need, write

# The α, λ and intercept that go before predictions.
BLANK = array("d", [0, 0, 0])


def read() -> Any:
    if SPEC["format"] == "svmlight":
        return readers.svmlight()[0]
    return readers.predictors(
        readers.polars()
        if SPEC["tool"] == "polars"
        else need("polars").from_arrow(readers.pyarrow(), rechunk=False)
    )


def predict() -> Any:
    """A query that streams, and parses only the columns in use."""
    polars = need("polars")
    terms = [polars.col(f"x{at}") * slope for at, slope in enumerate(SPEC["model"]) if slope]
    query = polars.scan_csv(SPEC["file"]).select(polars.sum_horizontal(terms))
    return query.collect(engine="streaming").to_series().to_numpy()


if SPEC["job"] == "predict":
    seconds, predictions = best(predict)
else:
    read()  # imports the reader
    seconds, x = best(read)
    predictions = x @ need("numpy").array(SPEC["model"])
write(seconds, BLANK, predictions)
