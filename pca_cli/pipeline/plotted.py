"""The rows that a picture shows: an even sample, and the worst outliers of all."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pca_cli.core.model import Model
from pca_cli.core.verdicts.explanation import Judged, Scatter
from pca_cli.core.verdicts.outliers import Distances, Limits
from pca_cli.core.view import MOST_AXES, View
from pca_cli.pipeline.data.dataset import Dataset
from pca_cli.pipeline.data.sampling import Draw
from pca_cli.pipeline.passes.rows import Rows
from pca_cli.pipeline.plan import most_to_iterate
from pca_cli.pipeline.settings import Plotting
from pca_cli.tables import arrays
from pca_cli.tables.block import PLACE_BITS, Block

PLOTTED_ROWS, PLOTTED_CELLS, PAGE_ROWS, WORST_ROWS = 20_000, 2_500_000, 5000, 100
PAGE_COLUMNS = 20  # so many carried columns, categories and measurements each can colour a page


def view_of(model: Model, plotting: Plotting, rows: Rows | None = None) -> View:
    iterate = 0 if rows is None else most_to_iterate(model.n_samples, len(model.columns), rows.runtime.resources)
    return View.of(model, plotting.axes or (1, 2), MOST_AXES if plotting.page else 2, rows, iterate)


@dataclass(frozen=True, eq=False)
class Worst:
    """The rows whose last value is largest, from the largest down. `places` hold their ids."""

    block: Block

    @classmethod
    def of(cls, block: Block) -> Self:
        return cls(block.take(np.lexsort((block.places, -block.values[:, -1]))[:WORST_ROWS]))

    def merge(self, other: Self) -> Self:
        return self.of(Block.joined([self.block, other.block]))


@dataclass(frozen=True, eq=False)
class Picker:
    """Once scored, a row is its first few measurements, its scores, and if judged T², Q, culprit and excess."""

    plotting: Plotting
    texts: dict[str, Callable[[Block], pa.Array]]
    measured: int
    draw: Callable[[Block], Draw]
    early: Callable[[Block], Draw]  # for whole rows, of which fewer fit
    view: View | None = None
    limits: Limits | None = None

    @classmethod
    def of(cls, data: Dataset, plotting: Plotting) -> Self:
        flags = {"--label": plotting.label, "--color": plotting.color, "--shape": plotting.shape}
        texts = {name: data.column(name, flag) for flag, name in flags.items() if name is not None}
        most, coding = PAGE_COLUMNS if plotting.page else 0, data.coding
        others = [*data.schema.names[: most or 1], *(category.name for category in coding.categories[:most])]
        texts |= {name: data.column(name, "") for name in others}
        size, rows = PAGE_ROWS if plotting.page else PLOTTED_ROWS, 0 if data.recipe.sample else data.shape.rows
        sizes = size, min(size, max(PLOTTED_CELLS // len(data.names), 1000))
        draw, early = (partial(Draw.of, each, data.recipe.seed, rows) for each in sizes)
        return cls(plotting, texts, min(coding.kept, most or 3), draw, early)

    def seeing(self, model: Model, limits: Limits | None, rows: Rows | None = None) -> Self:
        return replace(self, view=view_of(model, self.plotting, rows), limits=limits)

    def unscored(self, block: Block) -> Draw:
        return self.early(replace(block, carried=self._texts(block)))

    def scored_late(self, drawn: Draw) -> Block:
        sample = drawn.rows()
        assert sample is not None and self.view is not None
        standardised = self.view.model.preparation.standardise(sample.values)
        return replace(sample, values=self._values(sample, standardised, self.view.model.project(standardised)))

    def scored(
        self,
        block: Block,
        standardised: np.ndarray,
        projections: np.ndarray,
        distances: Distances,
        culprits: np.ndarray | None,
    ) -> tuple[Draw, Worst | None]:
        rows = Block(self._values(block, standardised, projections), self._texts(block), block.ids)
        if self.limits is None or culprits is None:
            return self.draw(rows), None
        excess = np.maximum(distances.t2 / self.limits.t2, distances.q / self.limits.q)
        rows = replace(rows, values=np.column_stack([rows.values, distances.t2, distances.q, culprits, excess]))
        return self.draw(rows), Worst.of(rows.take(np.flatnonzero(culprits >= 0)))

    def scatter(self, data: Dataset, sample: Block, worst: Worst | None, rows: int, outside: int) -> Scatter:
        assert self.view is not None
        shown, judged, plotting = sample, None, self.plotting
        if worst is not None and self.limits is not None:
            ids = worst.block.places
            shown = Block.joined([sample, worst.block.take(np.flatnonzero(~np.isin(ids, sample.places)))])
            t2, q, culprits = shown.values[:, -4:-1].T
            ranked = [int((shown.places == each).argmax()) for each in ids]
            judged = Judged(self.limits, outside, t2, q, culprits.astype(int), ranked)
        cells = ([text.strip() for text in column.to_pylist()] for column in shown.carried)
        texts, color, names = dict(zip(self.texts, cells, strict=True)), plotting.color, _table_names(data)
        if len(data.parts) > 1 and "table" not in texts:
            texts["table"] = [names[source] for source in (shown.places >> PLACE_BITS).tolist()]
            color = "table" if color is None and data.scoring else color
        measured, scores, _ = np.split(shown.values, np.cumsum([self.measured, len(self.view.names)]), axis=1)
        place, looks = partial(_place, data, names), (color, plotting.label, plotting.shape)
        return Scatter(rows, len(sample.values), shown.places, place, scores, measured, texts, *looks, judged)

    def _values(self, block: Block, standardised: np.ndarray, projections: np.ndarray) -> np.ndarray:
        assert self.view is not None
        return np.hstack([block.values[:, : self.measured], self.view.scores(standardised, projections)])

    def _texts(self, block: Block) -> list[pa.Array]:
        return [pc.utf8_slice_codeunits(arrays.as_text(take(block)), 0, 200) for take in self.texts.values()]


def _table_names(data: Dataset) -> list[str]:
    """Without the folders that they share."""
    names = [part.table.name for part in data.parts]
    while all("/" in name for name in names) and len({name.partition("/")[0] for name in names}) == 1:
        names = [name.partition("/")[2] for name in names]
    return names


def _place(data: Dataset, names: list[str], number: int) -> str:
    source, place = divmod(number, 1 << PLACE_BITS)
    table = data.parts[source].table
    return f"{names[source]}, " * (len(data.parts) > 1) + table.place(place).removeprefix(f"{table.name}, ")
