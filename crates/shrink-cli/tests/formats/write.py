"""Writes one random table in every input format, by other programs than shrink."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import dump_svmlight_file

folder = Path(__file__).parent
random = np.random.default_rng(6)
x = random.normal(size=(40, 3)).round(3) * (random.random((40, 3)) < 0.8) + 0.0
y = (2 + x @ [1.5, -2.0, 0.0] + random.normal(size=40)).round(3)
table = pd.DataFrame(x, columns=["a", "b", "c"]).assign(y=y)

table.to_csv(folder / "table.csv", index=False)
tabs = table.to_csv(sep="\t", index=False).encode()
(folder / "table.tsv.gz").write_bytes(gzip.compress(tabs, mtime=0))
table.to_parquet(folder / "table.parquet")
table.to_excel(folder / "table.xlsx", sheet_name="table", index=False)
dump_svmlight_file(x, y, str(folder / "table.svm"), zero_based=False)
