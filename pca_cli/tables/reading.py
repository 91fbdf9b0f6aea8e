"""What the user has said about the input files. None of it is stored in a model."""

import codecs
from dataclasses import dataclass
from functools import partial
from typing import Annotated

from pca_cli.core.errors import UsageError, quoted
from pca_cli.core.flags import Flag, check_fields

WHITESPACE = "whitespace"

_flag = partial(Flag, panel="Reading")


@dataclass(frozen=True)
class Reading:
    """None leaves the choice to the reader."""

    delimiter: Annotated[str | None, _flag("C", "One character, tab or whitespace.")] = None
    decimal: Annotated[str | None, _flag("C", "The decimal mark: . or ,")] = None
    quote: Annotated[str | None, _flag("C", "The quote character, or none.")] = None
    encoding: Annotated[str, _flag("NAME", "Default UTF-8.")] = "utf-8"
    header: Annotated[bool | None, _flag("", "Whether a row names the columns.", "--header/--no-header")] = None
    header_rows: Annotated[int | None, _flag("N", "How many rows the header has.", least=1)] = None
    skip: Annotated[int, _flag("N", "Lines above the header.", least=0)] = 0
    rows: Annotated[int | None, _flag("N", "Read only the first N rows of each table.", least=1)] = None
    na: Annotated[tuple[str, ...], _flag("TEXT", "Also count this as missing. Repeatable.")] = ()
    parse_numbers: Annotated[bool, _flag("", "Read 125 b, <0.01, 185 cm and 68.18K as numbers.")] = False
    totals: Annotated[
        str | None, _flag("WHAT", "drop or keep the rows labelled as totals.", choices=("drop", "keep"))
    ] = None
    sheet: Annotated[str | int | None, _flag("NAME", "A workbook's sheet, by name or number.")] = None
    layer: Annotated[str | None, _flag("NAME", "An AnnData layer, in place of X.")] = None
    transpose: Annotated[bool, _flag("", "The samples are in columns.")] = False
    annotate: Annotated[str | None, _flag("FILE", "Join a sample sheet to the rows.")] = None

    def __post_init__(self) -> None:
        check_fields(self)
        if self.delimiter in ("tab", r"\t"):
            object.__setattr__(self, "delimiter", "\t")
        mark = self.delimiter
        if mark not in (None, WHITESPACE) and not (len(mark) == 1 and mark.isascii() and mark not in '"\r\n'):
            raise UsageError(f"--delimiter takes one ASCII character, tab or whitespace, not {quoted(mark)}.")
        if self.decimal not in (None, ".", ","):
            raise UsageError(f"--decimal takes a point or a comma, not {quoted(self.decimal)}.")
        if self.quote not in (None, "none") and not (len(self.quote) == 1 and self.quote in "\"'`~^|$"):
            raise UsageError(f"--quote takes a quote character or none, not {quoted(self.quote)}.")
        if self.header_rows is not None and self.header is False:
            raise UsageError("--header-rows does not go with --no-header.")
        try:
            "".encode(self.encoding)
        except LookupError:
            raise UsageError(f"--encoding {quoted(self.encoding)} is unknown.", "Try cp1252 or utf-16.") from None

    @property
    def quote_mark(self) -> bytes:
        return b"" if self.quote == "none" else (self.quote or '"').encode()

    @property
    def encoding_hint(self) -> str:
        others = (name for name in ("cp1252", "utf-16") if name != codecs.lookup(self.encoding).name)
        return f"Name its encoding, such as {' or '.join(f'--encoding {name}' for name in others)}."

    @property
    def is_utf8(self) -> bool:
        return codecs.lookup(self.encoding).name in ("utf-8", "utf-8-sig")
