"""Stata, SAS and SPSS files, which are read whole."""

import struct
import warnings
from typing import IO, Any

import pandas as pd

from pca_cli.core.errors import PcaError, failing_as
from pca_cli.tables.source import Source
from pca_cli.tables.table import Context, Table
from pca_cli.tables.typed.frame import FrameTable


def open_table(source: Source, context: Context) -> Table:
    read = {"stata": _stata, "sas": _sas, "spss": _spss}[source.format.name]
    encoding = None if source.reading.is_utf8 else source.reading.encoding
    failures = (ValueError, struct.error, LookupError, TypeError, StopIteration, ArithmeticError, AssertionError)
    with source.binary() as file, failing_as(f"cannot read {source.name}", *failures), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        frame = read(file, encoding)
    table = FrameTable(frame.set_axis(range(1, len(frame) + 1)), source.reading, context, source.name)
    table.loose = False
    return table


def _stata(file: IO[bytes], encoding: str | None) -> pd.DataFrame:
    reader: Any
    with pd.read_stata(file, iterator=True, convert_categoricals=False) as reader:
        frame, labels = reader.read(), reader.value_labels()
        # pandas shows which set of labels a column uses nowhere else.
        sets = dict(zip(frame.columns, reader._lbllist, strict=True))
    return _labelled(frame, {name: labels.get(sets[name], {}) for name in frame}, set())


def _sas(file: IO[bytes], encoding: str | None) -> pd.DataFrame:
    transport = (start := file.read(25)).startswith(b"HEADER")
    if transport and file.seek(0, 2) % 80:
        raise OSError("it is cut short")
    file.seek(0)
    if start.endswith(b"LIBV8"):  # pandas reads only version 5
        return _labelled(_by_readstat("read_xport", "SAS XPORT 8", file, encoding)[0], {}, set())
    frame: Any = pd.read_sas(
        file, format="xport" if transport else "sas7bdat", encoding=encoding or ("latin-1" if transport else "infer")
    )
    frame = frame.mask(frame == 2.0**-260, 0.0) if transport else frame  # which is how pandas reads its zero
    return _labelled(frame, {}, set())


def _spss(file: IO[bytes], encoding: str | None) -> pd.DataFrame:
    frame, facts = _by_readstat("read_sav", "SPSS", file, encoding)
    nominal = {name for name, how in facts.variable_measure.items() if how == "nominal"}
    return _labelled(frame, facts.variable_value_labels, nominal)


def _by_readstat(function: str, what: str, file: IO[bytes], encoding: str | None) -> tuple[pd.DataFrame, Any]:
    try:
        import pyreadstat
    except ImportError:
        raise PcaError(f"reading {what} files needs pyreadstat.", "Run: pip install pyreadstat") from None
    try:
        return getattr(pyreadstat, function)(file, encoding=encoding)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise OSError(str(error)) from error


def _labelled(frame: pd.DataFrame, labels: dict[Any, dict[Any, str]], nominal: set[str]) -> pd.DataFrame:
    """A nominal column, or one whose values all have labels, is text. One with a stray label is a number."""
    for name in frame.select_dtypes("number"):
        values, named = frame[name].dropna(), labels.get(name, {})
        whole = bool((values % 1 == 0).all())
        if len(values) and ((name in nominal and whole) or (named and values.isin(list(named)).all())):
            frame[name] = frame[name].map({value: named.get(value, f"{value:.15g}") for value in values.unique()})
        elif whole and len(values) == len(frame) and values.abs().max() < 2**53:  # these formats hold ids as floats
            frame[name] = frame[name].astype("int64")
    return frame
