"""Writes one made-up table in each format, with pandas, pyarrow, openpyxl and scikit-learn."""

import datetime
import decimal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from sklearn.datasets import dump_svmlight_file

HERE = Path(__file__).parent
ROWS = 24

random = np.random.default_rng(6)
table = pd.DataFrame(
    {
        "größe": random.normal(size=ROWS).round(11),
        "count": random.integers(-2, 4, ROWS),
        "price": random.integers(1001, 9999, ROWS) / 1000,
        "town": random.choice(["Aix, Sud", "Zürich", 'The "Hague"'], ROWS),
        "open": random.random(ROWS) < 0.5,
        "day": [datetime.date(2024, 2, 28) + datetime.timedelta(int(d)) for d in random.integers(0, 3, ROWS)],
        "y": random.normal(size=ROWS).round(9) * 100,
    }
)
table["y"] = table["y"].round(7)
table.loc[[3, 17], "größe"] = np.nan
table.loc[5, "town"] = None

table.to_csv(HERE / "table.csv", index=False)
table.to_csv(HERE / "table.tsv.gz", sep="\t", compression={"method": "gzip", "mtime": 0})
table.to_csv(
    HERE / "windows.csv", sep=";", decimal=",", encoding="cp1252", lineterminator="\r\n", index=False
)
table.set_axis([f"r{i}" for i in range(ROWS)]).to_parquet(HERE / "snappy.parquet", row_group_size=10)

typed = pa.Table.from_pandas(table, preserve_index=False).replace_schema_metadata()
for name, column in {
    "count": typed["count"].cast(pa.float16()),
    "price": pa.array([decimal.Decimal(str(price)) for price in table["price"]], pa.decimal128(22, 3)),
    "town": typed["town"].dictionary_encode(),
    "day": typed["day"].cast(pa.timestamp("ns")),
}.items():
    typed = typed.set_column(typed.column_names.index(name), name, column)
codecs = dict(zip(typed.column_names, ["zstd", "gzip", "lz4", "none", "zstd", "zstd", "zstd"], strict=True))
pq.write_table(typed, HERE / "typed.parquet", compression=codecs, data_page_version="2.0")

odd = {
    "big": pa.array([4_000_000_000, 1], pa.uint32()),
    "debt": pa.array([decimal.Decimal("-0.05"), decimal.Decimal("-1234.50")], pa.decimal128(9, 2)),
    "tags": pa.array([[1, 2], []]),
    "y": pa.array([0.5, 1.5], pa.float32()),
}
pq.write_table(pa.table(odd), HERE / "odd.parquet")

book = openpyxl.Workbook()
book.active.title = "Blank"
sheet = book.create_sheet("Shops")
sheet["B1"] = "Shops, as surveyed"
sheet.append([])
for row in [table.columns, *table.itertuples(index=False)]:
    sheet.append([None, *(None if pd.isna(cell) else cell for cell in row)])
notes = book.create_sheet("Notes")
for row in [["a", "y", "remark"], [1.234, 2], [], [5, "#DIV/0!", "see\nabove"]]:
    notes.append(row)
book.save(HERE / "table.xlsx")

numbers = table.dropna()
x = numbers[["größe", "count", "price"]].to_numpy()
dump_svmlight_file(x, numbers["y"], str(HERE / "table.svm"), comment="three of the columns")
