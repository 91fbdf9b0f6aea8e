"""The formats of tables, and what a file's name says."""

import os
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from pca_cli.tables.compression import CODECS


@dataclass(frozen=True)
class Format:
    """`reader` is a module with `open_table(source, context)`, and `writer` one with an `Encoder`. They load on use."""

    name: str
    suffixes: tuple[str, ...]
    reader: str
    writer: str | None = None
    signature: bytes | None = None  # a pattern for the first bytes; text has none

    def load(self, module: str | None) -> Any:
        return import_module(f"pca_cli.tables.{module}")


TEXT = Format("csv", (".csv",), "text.table", "write.text")
FORMATS = (
    TEXT,
    Format("tsv", (".tsv", ".tab"), "text.table", "write.text"),
    Format("parquet", (".parquet", ".pq"), "typed.parquet", "write.parquet", rb"PAR1\x15"),
)
WRITTEN = {format.name: format for format in FORMATS if format.writer}


def suffixes(path: str) -> tuple[str, str]:
    """The lower-case suffixes for format and for compression: (".csv", ".gz"). Either may be empty."""
    stem, last = os.path.splitext(path.lower())
    return (os.path.splitext(stem)[1], last) if last in CODECS else (last, "")


def named_format(path: str) -> Format | None:
    return next((format for format in FORMATS if suffixes(path)[0] in format.suffixes), None)


def is_model(path: str) -> bool:
    return path.lower().endswith(".npz")
