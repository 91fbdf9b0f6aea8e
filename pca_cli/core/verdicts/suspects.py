"""Columns that are measured, yet look like something else: codes, an axis, a stand-in for gaps."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from pca_cli.core.errors import listed, to_paste

MOST_COLUMNS = 2000


def cautions(rows: np.ndarray, places: np.ndarray, names: Sequence[str], chosen: bool) -> Iterator[str]:
    """From a sample of the raw rows, in order. Nothing is said of the roles of columns that the user has `chosen`."""
    count, width = rows.shape
    if count == width > 2 and np.allclose(rows, rows.T, atol=0.011 * np.abs(rows).max()):
        yield "the table is symmetric, like a correlation or distance matrix; PCA needs the rows that it was made from"
    if count < 8 or width > MOST_COLUMNS:
        return
    ordered = np.sort(rows, axis=0)
    distinct = 1 + (ordered[1:] > ordered[:-1]).sum(axis=0)
    whole = ~(np.floor(rows) < rows).any(axis=0)
    if not chosen:
        if axes := [names[j] for j in np.flatnonzero(distinct == count).tolist() if _is_even(rows[:, j], places)]:
            yield f"evenly stepped, like an axis: {listed(axes)}; to carry them, use {to_paste('-x', *axes[:20])}"
        if codes := [names[j] for j in np.flatnonzero(_coded(distinct, whole, count)).tolist()]:
            yield f"a few whole numbers, like codes: {listed(codes)}; to carry them, use {to_paste('-x', *codes)}"
    found: dict[float, list[str]] = {}
    for j in np.flatnonzero(distinct >= 7).tolist():
        for value in _stand_ins(ordered[~np.isnan(ordered[:, j]), j]):
            found.setdefault(value, []).append(names[j])
    for value, where in list(found.items())[:3]:
        text = f"{value:.10g}"
        yield f"{text} lies far from the rest in {listed(where)}; if it marks a gap, use {to_paste('--na', text)}"


def summaries(rows: np.ndarray) -> Iterator[str]:
    """From all the rows of a small table, in order: those that no label gave away as made from the others."""
    rows = rows[:, ~np.isnan(rows).any(axis=0) & (np.ptp(rows, axis=0) > 0)][:, :32]
    count, width = rows.shape
    if count < 8 or width < 3 or np.count_nonzero(np.diff(np.sort(rows, None))) + 1 < np.clip(rows.size / 3, 20, 100):
        return
    closeness = 1e-3 ** (3 / max(width, 4)) / 2
    for cut in range(max(count - 8, 6), count):
        alike = all(_sums_up(some[cut], some[:cut], closeness) for some in (rows[:, :1], rows))  # one clears most
        if alike and not (rows[cut] == rows[:cut]).all(axis=1).any():
            yield f"row {cut + 1:,} is a summary of those above, such as their mean; to stop there, use --rows {cut}"
            return
    for row in _totals(rows).tolist() if (rows[:, 0] >= 0).all() else ():
        if len(set(rows[row])) > 2:
            yield f"row {row + 1:,} is the sum of other rows; if it is a total, delete it"
            return


def _sums_up(row: np.ndarray, above: np.ndarray, closeness: float) -> bool:
    ordered, spread, half = np.sort(above, axis=0), above.std(axis=0, ddof=1), len(above) // 2
    figures = [ordered[0], ordered[-1], above.mean(axis=0), (ordered[half] + ordered[~half]) / 2, spread]
    return bool((np.abs(row - figures) <= closeness * spread.clip(max=np.abs(figures) + 1e-300)).all(axis=1).any())


def _totals(rows: np.ndarray) -> np.ndarray:
    """The rows that are the sum of all the others, or of a run just above or below. The first column finds its end."""
    sums, numbers = np.cumsum(np.vstack([0 * rows[0], rows]), axis=0), np.arange(len(rows))
    found = (np.abs(2 * rows - sums[-1]) < 1e-6 * rows).all(axis=1)
    for edges, sign in ((numbers, -1), (numbers + 1, 1)):
        reach = sums[edges, 0] + sign * rows[:, 0] - 1e-9 * rows[:, 0].max()
        ends = np.minimum(np.searchsorted(sums[:, 0], reach), len(rows))
        found |= (np.abs(rows - sign * (sums[ends] - sums[edges])) < 1e-6 * rows).all(axis=1) & (abs(ends - edges) > 1)
    return np.flatnonzero(found)


def is_axis(values: np.ndarray) -> bool:
    """Whether they rise or fall throughout in steps that are nearly even, as wavelengths do."""
    steps = np.diff(values)
    return len(steps) > 5 and bool(
        (steps[1:] * steps[:-1] > 0).all() and np.abs(np.diff(steps) / steps[1:]).max() < 0.2
    )


def _is_even(values: np.ndarray, places: np.ndarray) -> bool:
    if not (values[1] - values[0]) * (values[-1] - values[1]) > 0:
        return False
    steps = (np.diff(values), np.diff(values) / np.diff(places))  # the sample may have all the rows, or some
    return any(np.ptp(each) < 0.01 * abs(each[0]) for each in steps)


def _coded(distinct: np.ndarray, whole: np.ndarray, count: int) -> np.ndarray:
    """Ratings and counts have few values too, but then so have the columns around them."""
    few = whole & (distinct > 1) & (distinct <= min(8 if not whole.all() else 5, count / 4))
    fine = ~whole | (distinct > np.clip(count / 2, 14, 50))
    enough = (
        fine.sum() >= few.sum() if (~whole).sum() >= whole.sum() else (fine | few).all() and fine.sum() > 2 * few.sum()
    )
    return few & (enough and few.sum() <= 20)


def _stand_ins(ordered: np.ndarray) -> Iterator[float]:
    """A least or greatest value that is round, well apart from the rest, and repeated or all nines."""
    for value in (float(ordered[0]), float(ordered[-1])):
        nines = re.fullmatch(r"-?99+(\.9+)?", f"{value:.7g}")
        if not (nines or (value <= 0 and value % 1 == 0)):
            continue
        rest = ordered[ordered != value]
        repeats, gaps = len(ordered) - len(rest), np.sort(np.abs(rest - value))
        fourth = gaps[min(3, len(gaps) - 1)]
        apart = gaps[0] > (2.5 if repeats > 2 else 5) * rest.std() and gaps[0] > 3 * (fourth - gaps[0])
        if apart and (repeats > 1 or nines):
            yield float(f"{value:.7g}")
