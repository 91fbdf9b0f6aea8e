"""What a path stands for."""

import os
from pathlib import Path

from pca_cli.core.errors import PcaError

COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".xz": "xz", ".zst": "zstd"}
FORMATS = {".csv": "csv", ".tsv": "tsv", ".tab": "tsv", ".parquet": "parquet", ".pq": "parquet"}


def is_model(path: str) -> bool:
    return path.lower().endswith(".npz")


def is_pipe(path: str) -> bool:
    return path == "-" or (os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path))


def suffixes(path: str) -> tuple[str, str]:
    """The lower-case suffixes for format and for compression: (".csv", ".gz"). Either may be empty."""
    stem, last = os.path.splitext(path.lower())
    return (os.path.splitext(stem)[1], last) if last in COMPRESSIONS else (last, "")


def folder_tables(folder: str) -> tuple[list[str], list[str]]:
    """The files below `folder` that are named like tables, and the others. Hidden files are neither."""
    tables: list[str] = []
    others: list[str] = []
    for path in sorted(Path(folder).rglob("*")):
        if not path.is_dir() and not any(part.startswith((".", "_")) for part in path.relative_to(folder).parts):
            known = suffixes(path.name)[0] in (*FORMATS, ".txt", ".dat", ".data", "")
            (tables if known and not path.name.lower().startswith("readme") else others).append(str(path))
    if not tables:
        raise PcaError(f"the folder {folder} holds no CSV or Parquet files.")
    return tables, others
