"""Charts as PNG, SVG or PDF. Needs no display."""

import io
import warnings
from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.markers import MarkerStyle
from matplotlib.ticker import MaxNLocator, PercentFormatter

from pca_cli.core.errors import counted
from pca_cli.report.charts.chart import BLUE, COLOURS, GREY, INK, Chart, Mark
from pca_cli.report.charts.keys import OTHERS, Looks
from pca_cli.report.draw.labels import place

MARKERS, DASHES = "os^DvPX*" * 2 + ".", ("-", "--", ":", "-.")  # the second eight are hollow
_STYLE: Any = {
    "text.parse_math": False,  # a column may be called $x_{$
    "text.usetex": False,
    "figure.autolayout": False,  # either of these would lay it out again once the labels are placed
    "figure.constrained_layout.use": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "pca",
    "pdf.fonttype": 42,  # journals refuse Type 3
}
_NO_DATES: dict[str, Any] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


def drawn(charts: Sequence[Chart], looks: Looks, kind: str, title: str = "") -> bytes:
    file = io.BytesIO()
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(layout="constrained", dpi=110 if len(charts) > 1 else 200)
        FigureCanvasAgg(figure)
        panels = list(zip(charts, _arranged(figure, len(charts)), strict=True))
        for number, (chart, axes) in enumerate(panels, 1):
            axes.set_gid(f"panel-{number}")  # for whoever edits the SVG
            _chart(axes, chart, looks)
        if with_rows := [axes for chart, axes in panels if chart.rows is not None]:
            _legend(figure, with_rows[0], looks)
        if title:
            figure.suptitle(title)
        # Labels are placed by the room that they have, so the layout is settled first.
        figure.get_layout_engine().execute(figure)  # type: ignore[union-attr]
        figure.set_layout_engine(None)
        for chart, axes in panels:
            axes.apply_aspect()
            missed = place(axes, chart)
            note = chart.note + f" No room for {counted(missed, 'name')}." * bool(missed)
            axes.annotate(note.strip(), (0, 1), (0, 4), "axes fraction", "offset points", size=8, color="#555555")
        figure.savefig(file, format=kind, metadata=_NO_DATES.get(kind))
    return file.getvalue()


def _arranged(figure: Figure, count: int) -> list[Axes]:
    """In two rows. The first of an odd number takes a whole column."""
    if count <= 2:
        figure.set_size_inches((7, 5.6) if count == 1 else (11, 4.4))
        return list(figure.subplots(1, count, squeeze=False)[0])
    odd, across = count % 2, (count + 1) // 2
    figure.set_size_inches(4.5 + 4 * across, 7.4 if odd else 9.6)
    grid = figure.add_gridspec(2, across, width_ratios=[1 + 0.75 * odd] + [1] * (across - 1))
    cells = [grid[:, 0]] * odd + [grid[i, j] for i in range(2) for j in range(odd, across)]
    return [figure.add_subplot(cell) for cell in cells]


def _chart(axes: Axes, chart: Chart, looks: Looks) -> None:
    axes.set_title(chart.title, pad=15)
    axes.set(xlabel=chart.x.title, ylabel=chart.y.title)
    if chart.origin is not None:
        axes.axvline(chart.origin[0], color=GREY, linewidth=0.6, zorder=0)
        axes.axhline(chart.origin[1], color=GREY, linewidth=0.6, zorder=0)
    if chart.rows is not None:
        _rows(axes, *chart.rows, looks)
    if chart.grid is not None:
        most = np.abs(chart.grid).max()
        image = axes.imshow(chart.grid, cmap="RdBu_r", vmin=-most, vmax=most, aspect="auto")
        axes.figure.colorbar(image, cax=axes.inset_axes((1.03, 0.1, 0.035, 0.8)))
        axes.spines[:].set_visible(False)
        for (i, j), value in np.ndenumerate(chart.grid) if chart.grid.size <= 16 else ():
            axes.text(j, i, f"{value:.2g}", ha="center", va="center", color="white" if abs(value) > most / 2 else INK)
    for mark in chart.marks:
        _mark(axes, mark, chart.origin or (0, 0))
    if any(mark.labels for mark in chart.marks):
        axes.margins(0.09)
    for name, axis, ruler in (("x", chart.x, axes.xaxis), ("y", chart.y, axes.yaxis)):
        if axis.ticks:
            slanted = name == "x" and max(map(len, axis.ticks)) * len(axis.ticks) > 45
            slant: Any = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
            ruler.set_ticks(range(len(axis.ticks)), axis.ticks, fontsize=8, **slant)
        if axis.scale == "percent":
            axes.set(**{f"{name}lim": (0, 1.03)})
            ruler.set_major_formatter(PercentFormatter(1))
        elif axis.scale == "count":
            ruler.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        elif axis.scale == "log":
            axes.set(**{f"{name}scale": "log"})
            ruler.set_major_formatter("{x:g}")
            ruler.set_minor_formatter("" if np.ptp(np.log10(ruler.get_view_interval())) > 1 else "{x:g}")
    if chart.y.ticks:
        axes.set_ylim(len(chart.y.ticks) - 0.5, -0.5)
    if chart.equal:
        axes.set_aspect("equal", "datalim")
    if any(mark.name for mark in chart.marks):
        axes.legend(loc="best", fontsize=8)


def _mark(axes: Axes, mark: Mark, origin: tuple[float, float]) -> None:
    style: dict[str, Any] = {"color": mark.colour, "label": mark.name}
    if mark.kind in ("line", "trend"):
        marker = "os"[mark.dash % 2] * (mark.kind == "trend")
        axes.plot(mark.x, mark.y, linestyle=DASHES[mark.dash], linewidth=1.3, marker=marker, markersize=3.5, **style)
    elif mark.kind == "bars":
        axes.bar(mark.x, mark.y, **style)
    elif mark.kind == "across":
        axes.barh(mark.y, mark.x, **style)
    elif mark.kind == "dots":
        axes.plot(mark.x, mark.y, "d", markersize=6.5, markeredgecolor="white", markeredgewidth=0.6, **style)
    elif mark.kind == "arrows":
        arrow = {"arrowstyle": "->", "color": mark.colour, "shrinkA": 0, "shrinkB": 0}
        for tip in zip(mark.x.tolist(), mark.y.tolist(), strict=True):
            axes.annotate("", tip, origin, arrowprops=arrow).set_in_layout(False)
        axes.update_datalim(np.column_stack([mark.x + 0.25 * (mark.x - origin[0]), mark.y]))  # room for the labels


def _rows(axes: Axes, x: np.ndarray, y: np.ndarray, looks: Looks) -> None:
    """One collection, so that the groups keep their mixed order and none paints over another."""
    count, color = len(x), looks.color
    if color is None:
        colours = to_rgba_array([BLUE]).repeat(count, axis=0)
    elif color.groups:
        colours = to_rgba_array([*COLOURS, GREY])[color.values]
    else:
        colours = _scale(color.values).to_rgba(color.values)
    colours[:, 3] = np.clip(3000 / count, 0.35, 0.85)
    shapes = np.zeros(count, int) if looks.shape is None else looks.shape.values
    there = np.isfinite(x + y)
    colours, shapes, hollow = colours[there], shapes[there], (shapes[there] // 8 == 1)[:, None]
    size = np.clip(7000 / count, 4, 42)
    points = axes.scatter(x[there], y[there], size, linewidths=0, rasterized=count > 2000, gid=f"{axes.get_gid()}-rows")
    points.set_facecolor(colours * np.where(hollow, [1, 1, 1, 0], 1))
    if hollow.any():
        points.set(edgecolor=colours, linewidth=min(size / 15, 1))
    paths = [style.get_path().transformed(style.get_transform()) for style in map(MarkerStyle, MARKERS)]
    points.set_paths([paths[shape] for shape in shapes.tolist()] if shapes.any() else paths[:1])


def _scale(values: np.ndarray) -> ScalarMappable:
    known = values[np.isfinite(values)]
    ends = Normalize(known.min(), known.max()) if len(known) else Normalize(0, 1)
    return ScalarMappable(ends, matplotlib.colormaps["viridis"].with_extremes(bad=GREY))


def _legend(figure: Figure, axes: Axes, looks: Looks) -> None:
    color, shape = looks.color, looks.shape
    if color is not None and not color.groups:
        figure.colorbar(_scale(color.values), ax=axes, label=color.title, fraction=0.04, pad=0.02)
    keys = [key for key in ((color,) if color is shape else (color, shape)) if key is not None and key.groups]
    for n, key in enumerate(keys):
        handles = [
            Line2D(
                [],
                [],
                linestyle="",
                color=(GREY if code == OTHERS else COLOURS[code]) if key is color else INK,
                marker=MARKERS[code * (key is shape)],
                fillstyle="none" if key is shape and code // 8 == 1 else "full",
            )
            for code in range(len(key.groups))
        ]
        across = int(figure.get_figwidth() * 11 / len(keys) / (max(map(len, key.groups)) + 7))
        where: Any = "outside lower " + ("center" if len(keys) == len(figure.axes) == 1 else ("left", "right")[n])
        figure.legend(handles, key.groups, title=key.title, loc=where, ncols=max(across, 1), columnspacing=1)
