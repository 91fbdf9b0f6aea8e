"""Charts as one web page that needs no network. `page.js` hands them to plotly."""

import base64
import json
from collections.abc import Sequence
from dataclasses import dataclass, is_dataclass
from html import escape
from importlib.resources import files
from string import Template
from typing import Any

import numpy as np
from rich.console import RenderableType
from rich.table import Table

from pca_cli.core.errors import printable, shortened
from pca_cli.core.verdicts.explanation import Scatter, largest
from pca_cli.core.view import View
from pca_cli.report.charts.chart import COLOURS, GREY, Chart
from pca_cli.report.charts.keys import OTHERS, Key, Looks, row_names
from pca_cli.report.charts.rows import sampling
from pca_cli.report.finding import Finding

# Plotly takes half of a page's 10 MB.
TEXT_BYTES, MOST_COLUMNS = 1_500_000, 8000


@dataclass(frozen=True, eq=False)
class Choices:
    """What a reader can change and search. `turned` has some charts again for each "i,j" of the view's axes."""

    view: View
    scatter: Scatter | None
    turned: dict[str, dict[str, Chart]]


def written(
    finding: Finding, cautions: Sequence[str], charts: dict[str, Chart], choices: Choices | None = None
) -> bytes:
    from plotly.offline import get_plotlyjs

    data: dict[str, Any] = {"charts": charts, "colours": [*COLOURS, GREY], "turned": {}}
    notices = []
    if choices is not None:
        view, scatter = choices.view, choices.scatter
        data |= {"turned": choices.turned, "axes": [shortened(name, 30) for name in view.names], "pair": view.pair}
        data["columns"] = _columns(view)
        if scatter is not None and any(chart.rows is not None for chart in charts.values()):
            data["rows"] = _rows(view, scatter)
            notices = [sampling(scatter), "This file holds the labels and some values of the rows that it shows."]
        elif scatter is not None and scatter.judged is not None and scatter.judged.worst:
            notices = ["This file holds the labels of the worst outliers."]
    warnings = "".join(f"<li>{escape(printable(text))}</li>" for text in cautions)
    assets = files(__package__)
    return (
        Template((assets / "page.html").read_text("utf-8"))
        .substitute(
            headline=escape(finding.headline),
            cautions=f'<section id="cautions"><h2>Cautions</h2><ul>{warnings}</ul></section>' * bool(cautions),
            lead="".join(map(_html, finding.lead)),
            notice=escape(" ".join(notices)),
            details="".join(f"<h2>{heading}</h2>{_html(part)}" for heading, part in finding.details.items()),
            data=_json(data),
            plotly=get_plotlyjs(),
            script=(assets / "page.js").read_text("utf-8"),
        )
        .encode(errors="backslashreplace")
    )


def _rows(view: View, scatter: Scatter) -> dict[str, Any]:
    """The columns that were asked for come first, and the others while there is room."""
    names = row_names(scatter, range(len(scatter.ids)), 60)
    texts, room, looks = {}, TEXT_BYTES - _size(names), Looks.of(scatter)
    for name, cells in scatter.texts.items():
        short = [shortened(cell) for cell in cells]
        if (size := _size(short)) <= room or name in (scatter.color, scatter.label, scatter.shape):
            texts[name], room = short, room - size
    keys = {name: Key.of(name, scatter.texts[name]) for name in texts}
    keys = {name: key for name, key in keys.items() if name == scatter.color or np.mean(key.values == OTHERS) < 0.5}
    if scatter.judged is not None:
        keys.setdefault("outlier", Key("outlier", (scatter.judged.culprits >= 0).astype(int), ["no", "yes"]))
    for name, values in zip(view.model.columns, scatter.measured.T, strict=False):
        keys.setdefault(name, Key(shortened(name, 40), values))
    return {
        "count": scatter.rows,
        "names": names,
        "places": [shortened(scatter.place(number), 40) for number in scatter.ids.tolist()],
        "texts": [(shortened(name, 40), cells) for name, cells in texts.items()],
        "keys": list(keys.values()),
        "color": -1 if scatter.color is None else list(keys).index(scatter.color),
        "shape": None if looks.shape is looks.color else looks.shape,
    }


def _size(cells: list[str]) -> int:
    return len(_json(cells).encode(errors="replace"))


def _columns(view: View) -> dict[str, Any]:
    labels = view.model.coding.labels
    best = largest(np.abs(view.correlations).max(axis=0), MOST_COLUMNS)
    correlations = np.rint(100 * view.correlations[:, best]).astype(int).tolist()
    return {"count": len(labels), "names": [shortened(labels[j]) for j in best], "percents": correlations}


def _json(data: Any) -> str:
    """Safe in a script element. Arrays are stored once, as Base64, since many charts share them."""
    arrays: dict[bytes, int] = {}

    def plain(value: Any) -> Any:
        if is_dataclass(value):
            return vars(value)
        if value.dtype.kind == "i":  # codes and places are shorter as digits
            return value.tolist()
        return {"array": arrays.setdefault(value.astype("<f8").tobytes(), len(arrays))}

    body = json.dumps(data, default=plain, ensure_ascii=False, separators=(",", ":"))
    return f"[{json.dumps([base64.b64encode(each).decode() for each in arrays])},{body}]".replace("<", "\\u003c")


def _html(part: RenderableType) -> str:
    if not isinstance(part, Table):
        tag = "pre" if "\n" in str(part) else "p"
        return f"<{tag}{' tabindex=0' * (tag == 'pre')}>{escape(str(part))}</{tag}>" * bool(part)
    head = "".join(f"<th>{escape(str(column.header))}</th>" for column in part.columns)
    rows = zip(*(column.cells for column in part.columns), strict=True)
    body = "".join("<tr>" + "".join(f"<td>{escape(str(cell))}</td>" for cell in row) + "</tr>" for row in rows)
    return f'<div class="wide" tabindex="0"><table><tr>{head}</tr>{body}</table></div>'
