"""Whether new rows still look like those that a model was fitted on.

Real rows have heavier tails than Gaussian ones, so a model keeps the distances of a sample of its training rows,
and the share of those outside the limits is the share to expect.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pca_cli.core.model import Model
from pca_cli.core.verdicts.outliers import ALPHA, Distances, Limits, constants_bind

SAMPLE_ROWS, SAMPLE_CELLS = 2000, 1_000_000
BEYOND = 1e300  # any limit


@dataclass(frozen=True, eq=False)
class Share:
    """Of a table's usable rows, how many lie outside the limits."""

    name: str
    rows: int
    outside: int

    @classmethod
    def of_all(cls, shares: Sequence["Share"]) -> "Share":
        return cls("", sum(share.rows for share in shares), sum(share.outside for share in shares))

    @property
    def flagged(self) -> float:
        return self.outside / max(self.rows, 1)


@dataclass(frozen=True, eq=False)
class Drift:
    """The arrays are (m,). `shift` and `spread` are in the model's standard deviations; NaN for a constant column."""

    tables: Sequence[Share]
    expected: float | None  # None if the model has no limits
    shift: np.ndarray
    spread: np.ndarray
    departures: np.ndarray  # rows that leave each constant column
    retained: float | None

    def is_excess(self, share: Share, sampled: int) -> bool:
        """Whether more are outside than luck explains, in these rows and in the `sampled` ones of the training."""
        expected = self.expected or 0
        luck = (expected * (1 - expected) * (1 / max(share.rows, 1) + 1 / sampled)) ** 0.5
        return share.outside > 1 and share.flagged > min(1.5 * expected + 3 * luck, (1 + expected) / 2)


def expected_share(model: Model, alpha: float) -> float:
    """Never under `alpha`, which is also the answer for a model without a sample."""
    if model.sample_distances is None:
        return alpha
    limits, (t2, q) = Limits.of(model, alpha, new=False), model.sample_distances
    return max(alpha, float(np.mean((t2 > limits.t2) | (q > limits.q))))


def with_sample(model: Model, rows: np.ndarray | None, earlier: Sequence[Model] = ()) -> Model:
    """`model` with the distances of `rows`, a sample of those that the `earlier` models had not seen."""
    if not model.method.has_limits:
        return model
    parts = [(old.n_samples, _carried_over(old, model)) for old in earlier]
    parts.append((model.n_samples - sum(count for count, _ in parts), None if rows is None else _measured(model, rows)))
    known = [(count, distances) for count, distances in parts if distances is not None]
    if 2 * (whole := sum(count for count, _ in known)) < model.n_samples:
        return model
    size = min(SAMPLE_ROWS, sum(distances.shape[1] for _, distances in known))
    shares = [_evenly(distances, round(size * count / whole)) for count, distances in known]
    return replace(model, sample_distances=np.hstack(shares))


def _measured(model: Model, rows: np.ndarray) -> np.ndarray:
    standardised = model.preparation.standardise(rows)
    distances = Distances.of(model, standardised, model.project(standardised), model.provenance.rounding)
    t2, q, n = distances.t2, distances.q, model.n_samples
    if model.recipe.scale and model.effective_rows is None and n > 5:
        t2, q = np.array([t2, q]) * _unscaled_growth(standardised[:, : model.coding.kept], n, len(model.columns))
    if constants_bind(model) and model.effective_rows is None:
        # Had a row been new, a column that it alone uses would have been constant (Good, 1953).
        alone = np.square(standardised) > (1 - 1e-9) * (n - 1) ** 2 / n * model.column_variance
        t2 = np.where(alone[:, model.column_variance > 0].any(axis=1), BEYOND, t2)
    return np.array([t2, q])


def _unscaled_growth(standardised: np.ndarray, n: int, columns: int) -> np.ndarray:
    """How much further than a Gaussian one each row would lie, had it had no hand in the columns' scales."""
    squares = np.square(standardised)
    others = (n - 1 - squares * n / (n - 1)) / (n - 2)  # the variance without the row
    apart = np.where(others > 1e-9, squares / np.maximum(others, 1e-9), squares) * (n - 4) / (n - 2)
    return np.maximum(1 + (apart - squares).sum(axis=1) / (squares.sum(axis=1) + columns - squares.shape[1] + 1e-9), 1)


def _carried_over(old: Model, new: Model) -> np.ndarray | None:
    """The rows are gone, so each keeps its place relative to the limits."""
    before, after = (Limits.if_any(model, ALPHA, new=False) for model in (old, new))
    if old.sample_distances is None or before is None or after is None:
        return None
    t2, q = old.sample_distances / [[before.t2], [before.q]]
    scaled = [np.maximum(t2, q) * after.t2, 0 * q] if np.isinf(after.q) else [t2 * after.t2, q * after.q]
    return np.minimum(scaled, BEYOND)


def _evenly(distances: np.ndarray, count: int) -> np.ndarray:
    """So many of them, at even steps from the nearest to the farthest, which also hides the order of the rows."""
    typical = np.maximum(np.sort(distances)[:, [9 * distances.shape[1] // 10]], 1 / BEYOND)
    order = np.argsort((distances / typical).max(axis=0), kind="stable")
    return distances[:, order[((np.arange(count) + 0.5) * len(order) / max(count, 1)).astype(int)]]
