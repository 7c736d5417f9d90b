"""What all the Python scripts share. Each is run as `SCRIPT JOB.json RESULT`; see src/bench/peers.rs.

It imports nothing slow, since some scripts are timed as whole processes.
"""

import importlib
import json
import sys
import time
import warnings
from array import array
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")

NOT_INSTALLED = 3

SPEC: dict[str, Any] = json.loads(Path(sys.argv[1]).read_text())


def need(module: str) -> Any:
    """Imports a peer, or ends the script as one that is not installed."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError:
        sys.exit(NOT_INSTALLED)


def best(work: Callable[[], T]) -> tuple[float, T]:
    """The least time of several runs, and the last result."""
    warnings.simplefilter("ignore")  # the KKT column says how well each converged
    times: list[float] = []
    while True:
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
        if len(times) == SPEC["most_runs"] or sum(times) >= SPEC["repeat_seconds"]:
            return min(times), result
        del result


def write(seconds: float, *parts: Any) -> None:
    """Writes the result, whose parts are arrays of f64."""
    Path(sys.argv[2]).write_bytes(b"".join(part.tobytes() for part in (array("d", [seconds]), *parts)))
