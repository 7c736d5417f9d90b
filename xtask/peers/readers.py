"""The job's file, by each of the common readers."""

from typing import Any

from harness import SPEC, need


def polars() -> Any:
    library = need("polars")
    if SPEC["format"] == "xlsx":
        need("fastexcel")
        return library.read_excel(SPEC["file"])
    return (library.read_parquet if SPEC["format"] == "parquet" else library.read_csv)(SPEC["file"])


def pyarrow() -> Any:
    if SPEC["format"] == "parquet":
        return need("pyarrow.parquet").read_table(SPEC["file"])
    compression = "gzip" if SPEC["format"] == "gzip" else None
    return need("pyarrow.csv").read_csv(need("pyarrow").input_stream(SPEC["file"], compression=compression))


def svmlight() -> tuple[Any, Any]:
    x, y = need("sklearn.datasets").load_svmlight_file(SPEC["file"])
    return x, y


def predictors(table: Any) -> Any:
    """X from a polars frame, as the column-major array that a solver takes. Text becomes indicators."""
    library = need("polars")
    x = table.drop("y", "fold", strict=False)
    if library.String in x.dtypes:
        x = x.to_dummies().select(library.exclude("^.*_amber$").cast(float))
    return x.to_numpy(order="fortran", writable=True)
