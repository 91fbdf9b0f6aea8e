"""The errors that users see, and the wording that messages share."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any


class PcaError(Exception):
    """Bad data, or a failed read or write. `hint` says what to do about it."""

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message, hint)
        self.message, self.hint = message, hint

    def __str__(self) -> str:
        return f"{self.message} {self.hint}".rstrip()


class UsageError(PcaError):
    """Options that make no sense, whatever the data."""


class RankError(PcaError):
    """More components are wanted than the data has, or than can be resolved."""


class PcaWarning(UserWarning):
    """A caution: something that can change a conclusion."""


class CellError(PcaError):
    """A bad value in an array, for whoever knows the names of its row and column to reword."""

    row = column = 0


def refuse_cells(wrong: Any, values: Any, problem: str, hint: str = "") -> None:
    """Raise for the first of the (n, m) `values` that is `wrong`, if any. `problem` has {} for the value."""
    if wrong.any():
        row, column = divmod(int(wrong.argmax()), wrong.shape[1])
        error = CellError(problem.format(f"{values[row, column]:g}") + ".", hint)
        error.row, error.column = row, column
        raise error


@contextmanager
def failing_as(what: str, *also: type[Exception]) -> Iterator[None]:
    """Turn an OSError, or one of `also`, into a PcaError that begins with `what`."""
    caught: tuple[type[Exception], ...] = (OSError, *also)
    try:
        yield
    except BrokenPipeError:
        raise
    except caught as error:
        reason = getattr(error, "strerror", None) or str(error).partition("\n")[0] or type(error).__name__
        raise PcaError(f"{what}: {reason.rstrip('.')}.") from error


def printable(text: str) -> str:
    """`text` with control characters spelled out, so that it cannot drive a terminal."""
    return "".join(c if c.isprintable() or c in "\xa0\u202f\u200d" else repr(c)[1:-1] for c in text)


def shortened(text: str, width: int = 60) -> str:
    """Printable and at most `width` long. Both ends stay, as names often differ only at one."""
    text = printable(text if len(text) <= 2 * width else text[:width] + text[-width:])
    return text if len(text) <= width else f"{text[: width // 2]}…{text[width // 2 + 1 - width :]}"


def quoted(text: str) -> str:
    return f'"{shortened(text)}"'


def to_paste(flag: str, *values: str) -> str:
    """The flag with these values, as a shell would take it."""
    value = ",".join(values)
    return f"{flag}{'=' if value.startswith('-') and flag.startswith('--') else ' '}{shlex.quote(value)}"


def listed(items: Sequence[str], most: int = 6) -> str:
    """'a, b and 7 more'."""
    shown = ", ".join(shortened(item) or '""' for item in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def percent(share: float) -> str:
    """To one decimal, but never 0% or 100% for a share that is not."""
    if 1e-14 < share < 0.0005:
        return "<0.1%"
    return ">99.9%" if 0.9995 <= share < 1 - 1e-14 else f"{share:.1%}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
