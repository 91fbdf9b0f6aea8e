"""Weka's ARFF: a list of attributes, then rows of text."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from pca_cli.core.errors import PcaError
from pca_cli.tables.source import Source
from pca_cli.tables.table import Context, Table, distinct
from pca_cli.tables.text.table import TextTable

_ATTRIBUTE = re.compile(rb"""(?im)^[ \t]*@attribute\s+(?:'((?:\\.|[^'])*)'|"([^"]*)"|([^\s{]+))\s*(\w*)""")
_KINDS = {b"": "text", b"string": "text", b"date": "dates"}


def open_table(source: Source, context: Context) -> Table:
    pieces = source.pieces()
    first = next(pieces)
    if (data := re.search(rb"(?im)^[ \t]*@data\b.*", first)) is None:
        raise PcaError(f"{source.name} has no @data line.", "Is the file cut short?")
    attributes, body = _ATTRIBUTE.findall(first, 0, data.start()), first[data.end() :]
    if re.search(rb"(?m)^\s*\{", body[:100_000]):
        raise PcaError(f"{source.name} is sparse ARFF, which pca does not read.", "Save it in the dense form.")
    quote = '"' if re.search(rb'(?m)(^|,)\s*"', body) else "'"
    names = [b"".join(parts).replace(b"\\'", b"'").decode(errors="replace") for *parts, _ in attributes]
    header = ",".join(f"c{j}" for j in range(len(names))).encode()

    def text() -> Iterator[bytes]:
        """With each row on the line where it was."""
        yield b"\n" * first.count(b"\n", 0, data.end()) + header
        for piece in chain([body], pieces):
            piece = re.sub(rb"(?m)^[ \t]*%.*", b"", piece) if b"%" in piece else piece
            yield piece.replace(b"\\" + quote.encode(), 2 * quote.encode())

    reading = replace(
        source.reading, delimiter=",", decimal=".", header_rows=1, header=None, quote=quote, totals="keep", skip=0
    )
    table = TextTable(source.rewritten(text(), reading), context)
    table.columns, table.remarks = distinct(names)
    table.stated = {j: _KINDS[kind.lower()] for j, (*_, kind) in enumerate(attributes) if kind.lower() in _KINDS}
    return table
