"""A chart of rows in 80 × 24 characters. Each group has its own sign, so colour is only an aid."""

from collections.abc import Iterator, Sequence

import numpy as np
from rich.cells import cell_len
from rich.text import Text

from pca_cli.core.errors import shortened
from pca_cli.report.charts.chart import Chart
from pca_cli.report.charts.keys import Key, Looks
from pca_cli.report.terminal import WIDTH

HEIGHT, MARGIN = 23, 10  # the prompt takes the last line
SIGNS, DENSITY = "ox+#*@%&=^v<>~$?.", "oO@"
STYLES = ("blue", "yellow", "green", "magenta", "cyan", "red", "bright_blue", "bright_green")


def drawn(chart: Chart, looks: Looks) -> Iterator[Text]:
    assert chart.rows is not None
    key = _signs(looks, len(chart.rows[0]))
    entries = [Text(f"{key.title}:")] if key else [Text("rows in a cell:  o 1  O 2-4  @ more")]
    for code, group in enumerate(key.groups if key else ()):
        entries.append(Text.assemble((SIGNS[code], _style(code)), " ", shortened(group, 28 if code < 8 else 16)))
    lines = [mark for mark in chart.marks if mark.kind == "line"]
    entries += [Text(f"· {mark.labels[0]}") for mark in lines]
    legend = [*_wrapped(entries), *[Text(chart.note, "dim")] * bool(chart.note)]
    size = np.array([WIDTH - MARGIN - 1, max(HEIGHT - 4 - len(legend), 5)])
    logs = [axis.scale == "log" for axis in (chart.x, chart.y)]

    def flat(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.column_stack([np.log10(each) if log else each for each, log in zip((x, y), logs, strict=True)])

    points, paths = flat(*chart.rows), [flat(mark.x, mark.y) for mark in lines]
    low, high = np.vstack([points, *paths]).min(axis=0), np.vstack([points, *paths]).max(axis=0)
    step = np.where(high > low, high - low, 0 if chart.equal and (high > low).any() else 1) / (size - 1)
    if chart.equal:  # a character is twice as tall as wide; a round cloud may widen to use the screen
        step[1] = max(step[1], 2 * step[0])
        step[0] = max(step[0], step[1] / 4)
    low = (low + high - step * (size - 1)) / 2 - np.where(size % 2, 0, step / 2) * (high - low < step * (size - 2))

    def cells(at: np.ndarray) -> list[list[int]]:
        return np.clip(np.rint((at - low) / step), 0, size - 1).astype(int).tolist()

    screen = [[Text(" ") for _ in range(size[0])] for _ in range(size[1])]
    for path in paths:
        for x, y in cells(np.linspace(path[:-1], path[1:], WIDTH).reshape(-1, 2)):
            screen[y][x] = Text("·", "dim")
    counts = np.zeros(size, int)
    for i, (x, y) in enumerate(cells(points)):
        counts[x, y] += 1
        crowd = DENSITY[min(int(counts[x, y] + 4) // 3 - 1, 2)]
        screen[y][x] = Text(SIGNS[key.values[i]], _style(key.values[i])) if key else Text(crowd)
    for mark in (mark for mark in chart.marks if mark.kind == "text"):
        for label, (x, y) in zip(mark.labels, cells(flat(mark.x, mark.y)), strict=True):
            _write(screen[y], x, label)

    def tick(side: int, cell: int) -> str:
        value = low[side] + step[side] * cell
        return f"{10**value if logs[side] else value * (abs(value) > step[side] / 1e6):.3g}"

    yield Text(chart.title, "bold")
    yield Text(f"↑ {chart.y.title}")
    for y in reversed(range(size[1])):
        edge = f"{tick(1, y)} ┤" if y in (0, size[1] // 2, size[1] - 1) else "│"
        yield Text(edge.rjust(MARGIN + 1)) + Text().join(screen[y])
    left, right = f"└ {tick(0, 0)} ", f" {tick(0, size[0] - 1)}"
    yield Text(" " * MARGIN + left.ljust(size[0] + 1 - len(right), "─") + right)
    yield Text(" " * (WIDTH - 2 - cell_len(chart.x.title)) + f"{chart.x.title} →")
    yield from legend


def _signs(looks: Looks, count: int) -> Key | None:
    """A sign must say it all, so a scale is cut in five, and two groupings are crossed."""
    color, shape = looks.color, looks.shape
    if color is not None and not color.groups:
        edges = np.unique(np.nanquantile(color.values, np.linspace(0, 1, 6)))
        names = [f"to {edge:.4g}" for edge in edges[1:]] + ["(empty)"] * bool(np.isnan(color.values).any())
        color = Key(color.title, np.searchsorted(edges[1:], color.values), names)
    if color is None or shape is None or color is shape:
        return color or shape
    both = [f"{color.groups[color.values[i]]}/{shape.groups[shape.values[i]]}" for i in range(count)]
    return Key.of(f"{color.title}/{shape.title}", both)


def _write(line: list[Text], x: int, label: str) -> None:
    """Beside its point, if either side is clear."""
    width = cell_len(label)
    for start in (x + 2, x - 1 - width):
        room = line[max(start - 1, 0) : start + width + 1]
        if start > 0 and len(room) > width and sum(cell.plain != " " for cell in room) == 0:
            line[start : start + width] = [Text(label, "italic"), *[Text()] * (width - 1)]
            return


def _wrapped(entries: Sequence[Text]) -> list[Text]:
    lines = [entries[0]]
    for entry in entries[1:]:
        if lines[-1].cell_len + 2 + entry.cell_len > WIDTH:
            lines.append(entry)
        else:
            lines[-1] = Text.assemble(lines[-1], "  ", entry)
    return lines


def _style(code: int) -> str:
    return STYLES[code % len(STYLES)]
