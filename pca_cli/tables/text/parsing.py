"""A chunk as rows of the table, or an error that names the line."""

from collections.abc import Callable

import numpy as np

from pca_cli.core.errors import PcaError, counted
from pca_cli.core.moments import column_sums
from pca_cli.tables import arrays
from pca_cli.tables.reading import WHITESPACE
from pca_cli.tables.text import engines
from pca_cli.tables.text.cells import Cells
from pca_cli.tables.text.chunks import Chunk
from pca_cli.tables.text.engines import Spelling
from pca_cli.tables.text.top.layout import Layout
from pca_cli.tables.text.values.numbers import Notation


class MisfitError(PcaError):
    """A record that is no row of the table, where a footer or a second table may begin."""

    line = 0


def parse(chunk: Chunk, layout: Layout, keep_empty: bool, place: Callable[[int], str]) -> tuple[Cells, np.ndarray]:
    """The (n, columns) cells, and the line on which each row begins. Blank rows are left out."""
    data, dialect, width = chunk.data, layout.dialect, len(layout.columns)
    cells = engines.by_arrow(chunk, dialect, layout.fields)
    repeats = layout.header_line and layout.header_line in data
    plain = not repeats and len(cells or ()) == chunk.lines
    if cells is not None and plain and _ends_empty(cells, width) and _is_filled(cells, width):
        return cells.columns(range(width)), chunk.line + np.arange(chunk.lines)

    masked = dialect.masked(data).splitlines(keepends=True)
    starts = np.cumsum([0, *map(len, masked)])
    lines = chunk.line + np.searchsorted(chunk.ends, starts)
    kept, records, spans = [], [], np.diff(lines).tolist()
    for i, (start, bare) in enumerate(zip(starts.tolist(), masked, strict=False)):
        record, count = data[start : start + len(bare.rstrip(b"\r\n"))], dialect.count(bare)
        if not ((filled := dialect.trimmed(bare)) or (keep_empty and count == width and record)):
            continue
        if spans[i] > 1 and not layout.trusted and _swallows_rows(record, bare, layout):
            raise PcaError(
                f"{place(lines[i])}: a quote opens here and swallows the rows below it, as far as the next quote.",
                "Read quotes as text with --quote none, or if it really is one cell, use --quote '\"'",
            )
        if count != width and (not width < count <= width + layout.spare or dialect.count(filled) > width):
            fence = record.lstrip().startswith((b"```", b"~~~"))
            problem = f"{counted(count, 'field')} where the table has {width:,}"
            problem = "a Markdown fence ends the table" if fence else problem
            raise misfit(f"{place(lines[i])}: {problem}.", int(lines[i]))
        if repeats and _repeats(record.strip(), layout.header_line):
            raise misfit(f"{place(lines[i])} repeats the header.", int(lines[i]))
        if cells is None and 0 in record:  # pandas would end the cell there
            raise PcaError(f"{place(lines[i])} has a zero byte, which is not text.", "Is the file damaged?")
        kept.append(i)
        records.append(record)
    rows = np.array(kept, int)
    cells = engines.by_pandas(records, dialect, width + layout.spare) if cells is None else cells.rows(rows)
    return cells.columns(range(width)), lines[rows]


def parse_bare(
    chunk: Chunk, layout: Layout, measured: np.ndarray, notation: Notation, gaps: bool
) -> tuple[np.ndarray, Cells] | None:
    """The measurements and the other cells in one step, if every line is a row and every number is bare."""
    if layout.header_line and layout.header_line in chunk.data:
        return None
    spelling = Spelling(notation.decimal or ".", notation.spellings * gaps)
    found = engines.numbers_by_arrow(chunk, layout.dialect, layout.fields, measured, spelling)
    if found is None or len(found[0]) != chunk.lines or not _ends_empty(found[1], len(layout.columns) - len(measured)):
        return None
    values = found[0]
    if not np.isfinite(column_sums(values)).all() and (np.isinf(values).any() or np.isnan(values).all(axis=1).any()):
        return None
    return notation.blanked(values), found[1]


def _repeats(record: bytes, header: bytes) -> bool:
    """A `header` that begins with a separator has lost its label."""
    return record.endswith(header) if header[:1] in b",;|\t " else record == header


def _ends_empty(cells: Cells, width: int) -> bool:
    return cells.shape[1] == width or not len(arrays.joined(cells.columns(range(width, cells.shape[1])).flat))


def _is_filled(cells: Cells, width: int) -> bool:
    """Whether no row can be blank."""
    hollow = np.ones(len(cells), bool)
    for column in dict.fromkeys((0, width // 2, width - 1)):
        offsets, codes = arrays.layout(cells.columns([column]).flat)
        ends = codes.take([offsets[:-1], offsets[1:] - 1], mode="clip")
        hollow &= (offsets[1:] == offsets[:-1]) | (ends <= ord(" ")).all(axis=0)
        if not hollow.any():
            return True
    return False


def misfit(message: str, line: int) -> MisfitError:
    error = MisfitError(message)
    error.line = line
    return error


def _swallows_rows(record: bytes, masked: bytes, layout: Layout) -> bool:
    """A stray quote takes in lines that look like rows, up to a quote that may not even end a field."""
    dialect, notation = layout.dialect, Notation(None)
    last = layout.sample[-1] if layout.sample else ()
    numeric = [j for j, cell in enumerate(last) if notation.kind(cell) == "n" and cell[0] != "["]

    def is_row(line: str) -> bool:
        cells = line.split(None if dialect.delimiter == WHITESPACE else dialect.delimiter)
        kinds = (notation.kind(cells[j].strip()) for j in numeric if j < len(cells))
        return len(cells) == layout.fields and "t" not in kinds

    rows = list(map(is_row, filter(None, record.decode().splitlines())))
    like_rows = bool(numeric) and len(rows) > 1 and ((rows[0] and rows[-1]) or sum(rows[1:-1]) > max(1, len(rows) / 2))
    return like_rows or bool(dialect.pattern(rb"xQ[^E Q]").search(masked))
