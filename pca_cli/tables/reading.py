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

    def __post_init__(self) -> None:
        mark = self.delimiter
        if mark not in (None, WHITESPACE) and not (len(mark) == 1 and mark.isascii() and mark not in '"\r\n'):
            raise UsageError(f"--delimiter takes one ASCII character, tab or whitespace, not {quoted(mark)}.")
        if self.decimal not in (None, ".", ","):
            raise UsageError(f"--decimal takes a point or a comma, not {quoted(self.decimal)}.")
        try:
            "".encode(self.encoding)
        except LookupError:
            raise UsageError(f"--encoding {quoted(self.encoding)} is unknown.", "Try cp1252 or utf-16.") from None

    @property
    def is_utf8(self) -> bool:
        return codecs.lookup(self.encoding).name in ("utf-8", "utf-8-sig")
