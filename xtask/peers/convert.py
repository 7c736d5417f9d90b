"""Rewrites a CSV file in place, as polars writes another format: `convert.py FILE parquet|xlsx`."""

import io
import sys
from pathlib import Path

path, wanted = Path(sys.argv[1]), sys.argv[2]
content = io.BytesIO()
try:
    import polars

    table = polars.read_csv(path.read_bytes())
    (table.write_parquet if wanted == "parquet" else table.write_excel)(content)
except ModuleNotFoundError:
    sys.exit(3)
path.write_bytes(content.getvalue())
