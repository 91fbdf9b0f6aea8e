"""The formats of tables, and what a file's name says."""

import os
import re
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from pca_cli.core.errors import PcaError
from pca_cli.tables.compression import CODECS


@dataclass(frozen=True)
class Format:
    """`reader` is a module with `open_table(source, context)`, and `writer` one with an `Encoder`. They load on use."""

    name: str
    suffixes: tuple[str, ...]
    reader: str
    writer: str | None = None
    signature: bytes | None = None  # a pattern for the first bytes
    binary: bool = True
    lists: bool = False  # it has columns of them

    def load(self, module: str | None) -> Any:
        return import_module(f"pca_cli.tables.{module}")


_ARROW = rb"ARROW1\0|FEA1|\xff{4}...\0"
_RECORD = rb'(\xef\xbb\xbf)?(\s*\{\s*("[^\n]*"\s*:|\})|\[[^\n\],]*,[^\n\]]*\]\r?\n\[)'
_FLOAT = rb" -?\d+\.?\d*(e[-+]?\d+)?"
_WORD_VECTORS = rb'(\d+ \d+ ?\r?\n\S+(F){3,}|(?![-+.]?\d|"\S)\S+(?= -?\d+\.)(F){20,}) ?\r?\n'.replace(b"F", _FLOAT)

TEXT = Format("csv", (".csv",), "text.table", "write.text", binary=False)
FORMATS = (
    TEXT,
    Format("tsv", (".tsv", ".tab"), "text.table", "write.text", binary=False),
    Format("parquet", (".parquet", ".pq"), "readers.parquet", "write.parquet", rb"PAR1[\x15\x19]", lists=True),
    Format("arrow", (".arrow", ".feather", ".ipc", ".arrows"), "readers.arrow", "write.arrow", _ARROW, lists=True),
    Format("jsonl", (".jsonl", ".ndjson"), "readers.jsonl", "write.jsonl", _RECORD, binary=False, lists=True),
    Format("npy", (".npy",), "readers.npy", "write.npy", rb"\x93NUMPY"),
    Format("xlsx", (".xlsx", ".xlsm"), "readers.workbook", "write.xlsx", rb"PK\x03\x04"),
    Format("xls", (".xls", ".xlsb", ".ods"), "readers.workbook", None, rb"\xd0\xcf\x11\xe0"),
    Format("stata", (".dta",), "readers.statistics", None, rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01[\0-\x02]"),
    Format("sas", (".sas7bdat", ".xpt"), "readers.statistics", None, rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}LIB"),
    Format("spss", (".sav", ".zsav"), "readers.statistics", None, rb"\$FL[23]"),
    Format("arff", (".arff",), "readers.arff", None, rb"(?i)(\xef\xbb\xbf)?(\s*+%[^\n]*+\n)*+\s*+@relation\s", False),
    Format("matrix market", (".mtx",), "sparse.market", None, rb"(?i)%%MatrixMarket", False),
    Format("hdf5", (".h5ad", ".h5"), "sparse.cells", None, rb"\x89HDF"),
    Format("word vectors", (".vec",), "readers.words", None, _WORD_VECTORS, False),
)
WRITTEN = {format.name: format for format in FORMATS if format.writer}

_RESAVE = "Save the table as CSV or Parquet."
_NO_TABLES = {
    "a PDF": rb"%PDF-",
    "a picture": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a",
    "an SQLite database": rb"SQLite format 3",
    "R's own data format": rb"RD[ABX][23]\n|X\n\0\0\0",
    "a Python pickle": rb"\x80[\x02-\x05][\x95c(}\]]",
    "a web page or XML": rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|html|\?xml|table)[ >]",
    "one JSON document, not a record on each line": (
        rb'\s*(\[\s*\{\s*"|\{\s*\n\s*"|\[\s*\[[^\]]*,|\{"(columns":\["|schema":\{"fields"|[^"]*":\{"0":).*\s*\Z)'
    ),
}


def recognised(head: bytes, name: str, utf8: bool) -> Format:
    """By its content. The name counts only for a binary file that is too damaged to tell."""
    for what, signature in _NO_TABLES.items():
        if re.match(signature, head):
            raise PcaError(f"{name} is {what}, which pca does not read.", _RESAVE)
    for format in FORMATS:
        if format.signature and re.match(format.signature, head, re.S):
            return format
    start = head[:512]
    wide = start[:2] in (b"\xff\xfe", b"\xfe\xff") or bytes(4) in (start[:8:2], start[1:8:2])  # as UTF-16 is
    if utf8 and not wide and len(re.findall(rb"[\0-\x08\x0e-\x19]", start)) > max(2, len(start) / 50):
        if (format := named_format(name) or TEXT).binary:
            return format
        raise PcaError(f"{name} is a binary file of a kind that pca does not read.", _RESAVE)
    return TEXT


def suffixes(path: str) -> tuple[str, str]:
    """The lower-case suffixes for format and for compression: (".csv", ".gz"). Either may be empty."""
    stem, last = os.path.splitext(shown(path).lower())
    return (os.path.splitext(stem)[1], last) if last in CODECS else (last, "")


def named_format(path: str) -> Format | None:
    return next((format for format in FORMATS if suffixes(path)[0] in format.suffixes), None)


def is_model(path: str) -> bool:
    return shown(path).lower().endswith(".npz")


def is_address(path: str) -> bool:
    return bool(re.match(r"(\w+::)*[A-Za-z][\w+]+://", path))


def is_web(path: str) -> bool:
    return path.startswith(("http://", "https://"))


def shown(path: str) -> str:
    """An address without its user, password and query, which may be secret. A password may hold a slash."""
    if not is_address(path):
        return path
    path = re.sub(r"(?<=://)([^/?]*|[^/:@\[]*:(?!:|\d+/)[^@]*)@", "", path)
    return re.sub(r"(?s)[?#].*" if re.search(r"(?i)https?://", path) else r"(?s)\?[\w-]+=.*", "", path)
