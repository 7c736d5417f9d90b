"""Times PyTorch from a host array to its Gram matrix in f64: `torch_gram.py ROWS COLUMNS RESULT.json`.

The array lies in ordinary pageable memory, as a user's does. The result has the seconds of each stage.
"""

import json
import sys
import time
from pathlib import Path
from typing import Any

NOT_INSTALLED = 3
RUNS = 3

try:
    import torch
except ModuleNotFoundError:
    sys.exit(NOT_INSTALLED)


def now() -> float:
    """The time at which the card has done all that it was given."""
    torch.cuda.synchronize()
    return time.perf_counter()


def run(host: Any) -> dict[str, float]:
    start = now()
    x = host.cuda()
    uploaded = now()
    gram = x.T @ x
    multiplied = now()
    gram.cpu()
    return {"upload": uploaded - start, "kernel": multiplied - uploaded, "read_back": now() - multiplied}


def main() -> None:
    if not torch.cuda.is_available():
        sys.exit(NOT_INSTALLED)
    rows, columns = int(sys.argv[1]), int(sys.argv[2])
    host = torch.randn(rows, columns, dtype=torch.float64, device="cuda").cpu()
    best = min((run(host) for _ in range(RUNS)), key=lambda stages: sum(stages.values()))
    Path(sys.argv[3]).write_text(json.dumps(best))


if __name__ == "__main__":
    main()
