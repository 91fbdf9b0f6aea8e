"""New rows against a model, in the terminal."""

from collections.abc import Iterator

import numpy as np
from rich.console import RenderableType
from rich.text import Text

from pca_cli.core.errors import counted, percent, shortened
from pca_cli.core.verdicts.drift import Drift, Share
from pca_cli.core.verdicts.explanation import Explanation, largest
from pca_cli.report.terminal import fitted, table


def summary(explanation: Explanation) -> Iterator[RenderableType]:
    """Nothing, unless a model has been given tables."""
    if (drift := explanation.drift) is None:
        return
    model, whole = explanation.model, Share.of_all(drift.tables)
    sample = model.sample_distances
    sampled = model.n_samples if sample is None else sample.shape[1]
    if drift.expected is None:
        yield Text(f"New data: {counted(whole.rows, 'row')}. This model has no outlier limits.", "bold")
    else:
        found = f"{whole.outside:,} of {counted(whole.rows, 'row')} ({percent(whole.flagged)})"
        yield Text(f"New data: {found} outside the outlier limits", "bold")
        basis = "assuming Gaussian rows; real ones give more" if sample is None else "going by the training rows"
        drifted = any(drift.is_excess(share, sampled) for share in (whole, *drift.tables))
        verdict = Text("Drift", "bold red") if drifted else Text("No excess", "bold")
        yield Text.assemble(verdict, f": {percent(drift.expected)} are expected, {basis}.")
    yield from _columns(drift, model.coding.labels)
    if len(drift.tables) > 1:
        made = table("table", "rows", "outside", "")
        for share in drift.tables:
            outside = "-" if drift.expected is None or not share.rows else percent(share.flagged)
            mark = Text("drift" * drift.is_excess(share, sampled), "red")
            made.add_row(shortened(share.name, 50), f"{share.rows:,}", outside, mark)
        yield made
    yield ""


def _columns(drift: Drift, columns: list[str]) -> Iterator[str]:
    def leading(sizes: np.ndarray) -> list[tuple[int, str]]:
        return [(j, shortened(columns[j], 26)) for j in largest(sizes, 8).tolist() if sizes[j] > 0.005]

    if departed := leading(drift.departures):
        yield fitted(
            "No longer constant: ", (f"{name} ({counted(drift.departures[j], 'row')})" for j, name in departed)
        )
    if moved := leading(np.abs(drift.shift)):
        yield fitted("Means moved most: ", (f"{name} {drift.shift[j]:+.2f} sd" for j, name in moved))
    if changed := leading(np.abs(np.log(drift.spread + 1e-300))):
        yield fitted("Spreads changed most: ", (f"{name} ×{drift.spread[j]:.2f}" for j, name in changed))
