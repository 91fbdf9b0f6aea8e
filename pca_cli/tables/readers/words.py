"""Word vectors as word2vec and GloVe write them: a word, which may be a quote or "total", then its numbers."""

import re
from dataclasses import replace
from typing import Any

from pca_cli.core.errors import PcaError
from pca_cli.tables.source import Source
from pca_cli.tables.table import Context, Review
from pca_cli.tables.text.table import TextTable


class WordsTable(TextTable):
    def __init__(self, source: Source, context: Context) -> None:
        with source.open() as stream:
            counts = re.match(rb"(\d+) (\d+) ?\r?\n", stream.peek(40))
        self.promised = int(counts[1]) if counts and source.reading.rows is None else None
        reading = replace(
            source.reading,
            delimiter=" ",
            quote="none",
            decimal=".",
            totals="keep",
            header=False,
            header_rows=None,
            skip=int(bool(counts)),
        )
        super().__init__(replace(source, reading=reading), context)
        wordless = counts and int(counts[2]) == len(self.columns)  # a plain matrix under its shape
        self.stated = {} if wordless else {0: "text"}

    def review(self, ledger: Any, rows: int) -> Review:
        if self.promised not in (None, rows):
            raise PcaError(
                f"{self.name} has {rows:,} words, and its first line says {self.promised:,}.", "Is it cut short?"
            )
        return super().review(ledger, rows)


open_table = WordsTable
