"""Single-cell counts in HDF5: AnnData in each of its layouts, and 10x Genomics' own."""

from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from pca_cli.core.errors import PcaError, failing_as, listed
from pca_cli.tables import arrays
from pca_cli.tables.source import Source
from pca_cli.tables.sparse import hdf5
from pca_cli.tables.sparse.table import Labels, SparseTable
from pca_cli.tables.table import Context


def open_table(source: Source, context: Context) -> SparseTable:
    file = hdf5.File(source)
    faults = (ValueError, KeyError, TypeError, IndexError, AttributeError, RuntimeError)
    with failing_as(f"cannot read {source.name} as HDF5", *faults):
        anndata, advice = file.get("obs") is not None, "Save the table as .h5ad, CSV or Parquet."
        genomes = [] if anndata else [name for name in file[""] if file.get(f"{name}/barcodes") is not None]
        if len(genomes) > 1:
            raise PcaError(f"{source.name} has several genomes: {listed(genomes)}.", advice)
        if not (anndata or genomes):
            raise PcaError(f"{source.name} is HDF5, but neither AnnData nor 10x's counts.", advice)
        table = _tenx(file, genomes[0], context) if genomes else _anndata(file, context)
    table.size = source.size
    table.location = source.location if source.is_plain_file and isinstance(table.matrix, hdf5.ByRows) else None
    return table


def _tenx(file: hdf5.File, group: str, context: Context) -> SparseTable:
    """Genes are stored as rows, by columns, which is cells by rows."""
    matrix = hdf5.compressed(file, group, file[f"{group}/shape"][:][::-1], by_rows=True)
    recent = file.get(f"{group}/features") is not None
    names = _texts(file[f"{group}/features/name" if recent else f"{group}/gene_names"][:])
    features = _texts(file[f"{group}/features/feature_type"][:]) if recent else []
    labels: dict[str, Labels] = {"barcode": partial(_column, file, f"{group}/barcodes", None, None)}
    return SparseTable(file.source.name, matrix, names, labels, file.source.reading, context, features)


def _anndata(file: hdf5.File, context: Context) -> SparseTable:
    name, layer = file.source.name, file.source.reading.layer
    layers = list(file["layers"]) if file.is_group("layers") else []
    path = "X" if layer is None else f"layers/{layer}"
    if layer not in (None, *layers) or file.get(path) is None:
        hint = f"Choose one of its layers with --layer: {listed(layers)}." if layers else "It has no layers."
        raise PcaError(f"{name} has no {'X' if layer is None else f'layer {layer}'}.", hint)
    if file.is_group(path):
        facts = file[path].attrs
        kind = _text(facts.get("encoding-type", facts.get("h5sparse_format")))[:3]
        if kind not in ("csr", "csc"):
            raise ValueError(f"{path} is not a CSR or CSC matrix")
        matrix = hdf5.compressed(file, path, facts.get("shape", facts.get("h5sparse_shape")), kind == "csr")
    else:
        matrix = hdf5.dense(file, path)
    labels, genes = _frame(file, "obs"), next(iter(_frame(file, "var").values()))
    names = arrays.as_text(genes(0, matrix.shape[1] + 1)).to_pylist()
    return SparseTable(name, matrix, names, labels, file.source.reading, context)


def _frame(file: hdf5.File, path: str) -> dict[str, Labels]:
    """The index, then the other columns. Before 0.7 a frame was one table of records, with its levels in uns."""
    node = file[path]
    if not file.is_group(path):
        levels = {name: f"uns/{name}_categories" for name in node.dtype.names}
        return _indexed({name: partial(_column, file, path, name, levels[name]) for name in node.dtype.names})
    columns: dict[str, Labels] = {}
    for name in dict.fromkeys([_text(node.attrs["_index"]), *_texts(node.attrs["column-order"])]):
        at = f"{path}/{name}"
        if not file.is_group(at):
            columns[name] = partial(_column, file, at, None, f"{path}/__categories/{name}")
        elif file.get(f"{at}/codes") is not None:
            columns[name] = partial(_column, file, f"{at}/codes", None, f"{at}/categories")
        else:
            columns[name] = partial(_column, file, at, None, None)
    return _indexed(columns)


def _column(file: hdf5.File, path: str, field: str | None, levels: str | None, start: int, stop: int) -> pa.Array:
    if file.is_group(path):  # values, with a mask of the gaps
        values, valid = file[f"{path}/values"][start:stop], ~file[f"{path}/mask"][start:stop]
    else:
        values, valid = file[path][start:stop], None
    values = values if field is None else values[field]
    values = values.astype(values.dtype.newbyteorder("="), copy=False)
    if values.ndim != 1 or (len(values) < stop - start and not path.startswith("var")):
        raise ValueError(f"{path} does not have one value for each row")
    if levels is not None and values.dtype.kind == "i" and file.get(levels) is not None:
        count = 0 if start == stop else len(file[f"{levels}/values" if file.is_group(levels) else levels])
        names = _column(file, levels, None, None, 0, count)
        return arrays.as_text(names).take(arrays.from_numpy(values, values >= 0))
    if values.dtype.kind in "biuf":
        return arrays.from_numpy(values, ~np.isnan(values) if valid is None and values.dtype.kind == "f" else valid)
    texts = arrays.strings(_texts(values))
    return texts if valid is None else texts.take(arrays.from_numpy(np.arange(len(texts)), valid))


def _indexed(columns: dict[str, Labels]) -> dict[str, Labels]:
    """With AnnData's word for an index that has no name."""
    (name, index), *others = columns.items()
    nameless = name in ("_index", "index") and "obs_names" not in columns
    return {"obs_names": index, **dict(others)} if nameless else columns


def _texts(values: Any) -> list[str]:
    return list(map(_text, np.asarray(values).tolist()))


def _text(value: Any) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)
