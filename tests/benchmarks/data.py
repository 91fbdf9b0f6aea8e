"""Makes one benchmark input: data.py FOLDER/ROWSxCOLUMNS-STYLE.SUFFIX"""

import gzip
import re
import sys
from pathlib import Path

import numpy as np
import polars as pl


def measurements(rows, columns, style, seed=0):
    """Twenty heavy-tailed factors of falling strength, plus noise; or noise alone, the hard case for iteration."""
    rng = np.random.default_rng(seed)
    values = rng.standard_normal((rows, columns))
    if style != "flat":
        rank = min(20, columns)
        mixing = np.random.default_rng(1).standard_normal((rank, columns)) * 0.85 ** np.arange(rank)[:, None]
        values += rng.laplace(size=(rows, rank)) @ mixing * 2
    if style == "pixels":
        return np.clip(values * 20, 0, 255).astype(np.int64)
    if style == "gaps":
        values[rng.random(values.shape) < 0.002] = np.nan
    return values


def frame(rows, columns, style, seed=0):
    values = measurements(rows, columns, style, seed)
    if style == "vectors":
        return pl.DataFrame({"id": np.arange(rows), "embedding": values.astype(np.float32)})
    made = pl.DataFrame(values, schema=[f"x{j}" for j in range(columns)]).fill_nan(None)
    number = pl.int_range(rows).cast(pl.String)
    if style == "inches":
        return made.select((number + '" pipe').alias("name"), pl.all())
    if style == "genes":
        return made.select(("gene" + number).alias("name"), pl.all())
    if style in ("text", "quoted"):
        group = "site " + (pl.int_range(rows) % 7).cast(pl.String)
        remark = ('a "note", number ' if style == "quoted" else "note ") + number
        return made.select(("row-" + number).alias("name"), group.alias("site"), pl.all(), remark.alias("remark"))
    return made


def write(path):
    rows, columns, style, suffix = re.fullmatch(r"(\d+)x(\d+)-(\w+)\.?(.*)", path.name).groups()
    rows, columns, partial = int(rows), int(columns), path.with_name("partial")
    if style == "parts":
        partial.mkdir()
        for day in range(200):
            frame(rows, columns, "text", day).write_csv(partial / f"day{day:03}.csv", float_precision=6)
    elif suffix == "parquet":
        frame(rows, columns, style).write_parquet(partial, compression="snappy")
    else:
        frame(rows, columns, style).write_csv(
            partial,
            float_precision={"digits17": None, "decimals3": 3}.get(style, 6),
            separator={"comma": ";", "spaces": " "}.get(style, ","),
            decimal_comma=style == "comma",
            quote_style={"allquoted": "always", "inches": "never"}.get(style, "necessary"),
            null_value="NA",
        )
        if suffix == "csv.gz":
            partial.write_bytes(gzip.compress(partial.read_bytes(), 6))
    partial.rename(path)


if __name__ == "__main__":
    write(Path(sys.argv[1]))
