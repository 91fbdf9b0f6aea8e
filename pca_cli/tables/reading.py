"""What the user has said about the input files. None of it is stored in a model."""

import codecs
from dataclasses import dataclass

from pca_cli.core.errors import UsageError, quoted

WHITESPACE = "whitespace"


@dataclass(frozen=True)
class Reading:
    """Each field is the flag of the same name; None leaves the choice to the reader."""

    delimiter: str | None = None
    decimal: str | None = None
    header: bool | None = None
    skip: int = 0
    rows: int | None = None
    na: tuple[str, ...] = ()
    encoding: str = "utf-8"
    transpose: bool = False
    annotate: str | None = None
    header_rows: int | None = None
    quote: str | None = None
    parse_numbers: bool = False
    totals: str | None = None
    sheet: str | int | None = None
    layer: str | None = None

    def __post_init__(self) -> None:
        mark = self.delimiter
        if mark not in (None, WHITESPACE) and not (len(mark) == 1 and mark.isascii() and mark not in '"\r\n'):
            raise UsageError(f"--delimiter takes one ASCII character, tab or whitespace, not {quoted(mark)}.")
        if self.decimal not in (None, ".", ","):
            raise UsageError(f"--decimal takes a point or a comma, not {quoted(self.decimal)}.")
        if self.quote not in (None, "none") and not (len(self.quote) == 1 and self.quote in "\"'`~^|$"):
            raise UsageError(f"--quote takes a quote character or none, not {quoted(self.quote)}.")
        if self.totals not in (None, "drop", "keep"):
            raise UsageError("--totals must be drop or keep.")
        if self.header_rows is not None and (self.header is False or self.header_rows < 1):
            raise UsageError("--header-rows counts from 1, and does not go with --no-header.")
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
