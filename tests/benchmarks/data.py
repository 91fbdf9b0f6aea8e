"""Makes one benchmark input: data.py FOLDER/ROWSxCOLUMNS-STYLE.SUFFIX"""

import gzip
import re
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyreadstat
from scipy.io import mmwrite
from scipy.sparse import coo_array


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
    if style == "positive":
        return np.abs(values) + 0.1
    if style in ("gaps", "holes"):
        values[rng.random(values.shape) < (0.002 if style == "gaps" else 0.2)] = np.nan
    return values


def frame(rows, columns, style, seed=0):
    if style == "census":
        return census(rows)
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


def census(rows):
    """Six numbers, and eight categories with 100 levels between them that follow the same factors."""
    values, made = measurements(rows, 14, "plain"), frame(rows, 6, "plain")
    for j, count in enumerate((8, 16, 7, 14, 6, 5, 2, 42)):
        codes = np.searchsorted(np.quantile(values[:, 6 + j], np.sqrt(np.arange(1, count) / count)), values[:, 6 + j])
        made = made.with_columns((f"level-{j}-" + pl.Series(codes).cast(pl.String)).alias(f"c{j}"))
    return made


def write_cells(path, rows, columns):
    """Counts of thirty kinds of cell at varying depth, some 6% of them not zero, as AnnData saves them."""
    import h5py

    rng = np.random.default_rng(0)
    rates = np.exp(
        rng.normal(-3.85, 1.5, columns) + rng.normal(0, 1, (30, columns)) * (rng.random((30, columns)) < 0.1)
    )
    with h5py.File(path, "w") as file:
        data, indices = (
            file.create_dataset(f"X/{name}", 0, kind, maxshape=(None,), chunks=1 << 16)
            for name, kind in (("data", "f4"), ("indices", "i4"))
        )
        kinds, lengths = rng.integers(30, size=rows).astype(np.int8), [0]
        for some in np.array_split(kinds, -(-rows // 1000)):
            counts = rng.poisson(rates[some] * rng.lognormal(0, 0.3, (len(some), 1)))
            at, places = len(data), np.nonzero(counts)
            for dataset, more in ((data, counts[places]), (indices, places[1])):
                dataset.resize(at + len(more), 0)
                dataset[at:] = more
            lengths += np.count_nonzero(counts, axis=1).tolist()
        file["X/indptr"], file["obs/kind"] = np.cumsum(lengths).astype(np.int32), kinds
        file["X"].attrs.update({"encoding-type": "csr_matrix", "encoding-version": "0.1.0", "shape": (rows, columns)})
        for name, count, more in (("obs", rows, ["kind"]), ("var", columns, np.empty(0))):
            file[f"{name}/_index"] = [f"{name}{i}" for i in range(count)]
            file[name].attrs.update(
                {"encoding-type": "dataframe", "encoding-version": "0.2.0", "_index": "_index", "column-order": more}
            )


def write_arff(made, path):
    attributes = "".join(f"@attribute {name} numeric\n" for name in made.columns)
    Path(path).write_text(f"@relation made\n{attributes}@data\n{made.write_csv(include_header=False)}")


WRITERS = {
    "arrow": pl.DataFrame.write_ipc,
    "jsonl": pl.DataFrame.write_ndjson,
    "xlsx": pl.DataFrame.write_excel,
    "arff": write_arff,
    "ods": lambda made, path: made.to_pandas().to_excel(path, engine="odf", index=False),
    "dta": lambda made, path: made.to_pandas().to_stata(path, write_index=False),
    "sav": lambda made, path: pyreadstat.write_sav(made.to_pandas(), path),
    "xpt": lambda made, path: pyreadstat.write_xport(made.to_pandas(), path, file_format_version=5),
}


def write(path):
    rows, columns, style, suffix = re.fullmatch(r"(\d+)x(\d+)-(\w+)\.?(.*)", path.name).groups()
    rows, columns, partial = int(rows), int(columns), path.with_name(f"partial-{path.name}")
    if style == "parts":
        partial.mkdir()
        for day in range(200):
            frame(rows, columns, "text", day).write_csv(partial / f"day{day:03}.csv", float_precision=6)
    elif suffix == "h5ad":
        write_cells(partial, rows, columns)
    elif suffix == "mtx":
        counts = np.random.default_rng(0).poisson(np.exp(measurements(rows, columns, style) / 8 - 3))
        with open(partial, "wb") as file:
            mmwrite(file, coo_array(counts))
    elif suffix == "npy":
        with open(partial, "wb") as file:
            np.save(file, measurements(rows, columns, style).astype("f4" if style == "vectors" else "f8"))
    elif suffix in WRITERS:
        WRITERS[suffix](frame(rows, columns, style).select(pl.all().round(6)), str(partial))
    elif suffix == "parquet":
        frame(rows, columns, style).write_parquet(partial, compression="snappy")
    else:
        text = frame(rows, columns, style).write_csv(
            float_precision={"digits17": None, "decimals3": 3}.get(style, 6),
            separator={"comma": ";", "spaces": " "}.get(style, ","),
            decimal_comma=style == "comma",
            quote_style={"allquoted": "always", "inches": "never"}.get(style, "necessary"),
            null_value="NA",
        )
        pack = {"csv.gz": lambda data: gzip.compress(data, 6), "csv.zst": lambda data: pa.compress(data, "zstd")}
        partial.write_bytes(pack.get(suffix, bytes)(text.encode()))
    partial.rename(path)


if __name__ == "__main__":
    write(Path(sys.argv[1]))
