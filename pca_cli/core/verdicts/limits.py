"""How far clean Gaussian rows get from a model: limits for Hotelling's T² and for the squared residual Q.

The axes lean towards the rows that they were fitted on, so formulas on the sample's variances fail for new rows
once k is a large part of the rank. Cross-validation does not fail, and it needs no rows: given their spectrum,
Gaussian rows are those of a random frame. So rows are simulated, and each is scored on the fit of all the others.
"""

import numpy as np

DRAWS, CELLS = 20_000, 4_000_000  # so many rows are simulated, or for a long spectrum a fifth as many


def gaussian_limits(values: np.ndarray, k: int, rows: int, alpha: float, new: bool, scaled: bool) -> np.ndarray:
    """(T², Q) that together flag `alpha` of the `new` or the fitted rows, given all the positive variances.

    If nothing is discarded, T² takes all of `alpha` and Q's limit is zero.
    """
    unit, rng = values[min(k, len(values) - 1)], np.random.default_rng(0)
    count = int(np.clip(CELLS / len(values), DRAWS / 5, DRAWS))
    step = max(1, 500_000 // max(len(values), 100))
    frames = (_frame_squares(rng, min(step, count - done), len(values), rows) for done in range(0, count, step))
    score = _left_out if new else _fitted
    t2, q = np.hstack([score(squares, values / unit, k, rows) for squares in frames])
    if new and scaled:  # a fitted row has had a hand in its own scale, and a new one has not
        outside = min(q.mean() * unit / values.sum(), 1)
        t2, q = (each * (1 + 2 * share / max(rows - 3, 1)) for each, share in ((t2, 1 - outside), (q, outside)))
    if k == len(values):
        return np.array([_upper_quantile(t2, alpha), 0])
    return np.array([_upper_quantile(t2, alpha / 2), _upper_quantile(q, alpha / 2) * unit])


def wide_t2_limit(
    simulated: float, values: np.ndarray, k: int, shape: tuple[int, int], tail: float, scaled: bool
) -> float:
    """For new rows, where few rows make the simulated limit a matter of luck.

    A leading axis has at least the variance of the average direction, and if no component stands above Marchenko and
    Pastur's edge for equal noise, just that.
    """
    rows, columns = shape
    average = (values[k:].sum() + k * values[k]) / columns
    flat = values[0] < 1.01 * values.sum() / columns * (1 + np.sqrt(columns / (rows - 1))) ** 2
    weights = (values.sum() / columns if flat else average) / values[:k] * (1 + (1 + 2 * scaled) / rows)
    draws = np.random.default_rng(0).chisquare(1, (int(np.clip(CELLS / k, DRAWS / 5, DRAWS)), k)) @ weights
    return max(_upper_quantile(draws, tail), 0 if flat else simulated)


def stand_in(total: float, squares: float, count: int, length: int) -> np.ndarray:
    """`count` falling variances below 1 with this sum and sum of squares, for a spectrum that is not known whole.

    They follow a beta distribution, no narrower than that of equal noise in a table whose longer side is `length`.
    """
    mean = min(total / count, 0.99)
    size = max(mean * (1 - mean) / max(squares / count - mean**2, mean**2 * count / length) - 1, 0.01)
    draws = np.sort(np.random.default_rng(0).beta(mean * size, (1 - mean) * size, 32 * count))
    values = draws.reshape(count, 32).mean(axis=1)[::-1] + 1e-12 * mean
    return np.minimum(values * (total / values.sum()), 1)


def _frame_squares(rng: "np.random.Generator", count: int, rank: int, rows: int) -> np.ndarray:
    """(count, rank) squared coordinates of random unit vectors in the rows - 1 dimensions of centred data."""
    squares = np.square(rng.standard_normal((count, rank)))
    return squares / (squares.sum(axis=1) + 2 * rng.standard_gamma((rows - 1 - rank) / 2, count))[:, None]


def _fitted(squares: np.ndarray, values: np.ndarray, k: int, rows: int) -> np.ndarray:
    return (rows - 1) ** 2 / rows * np.array([squares[:, :k].sum(axis=1), squares[:, k:] @ values[k:]])


def _left_out(squares: np.ndarray, values: np.ndarray, k: int, rows: int) -> np.ndarray:
    """(2, n) T² and Q of each row on the fit of the others. The first discarded variance is 1.

    Leaving out the row z turns the variances Λ into Λ - zzᵀ, whose eigenvalues interlace with Λ, so the unit
    circle parts the kept ones from the rest. With g(ζ) = Σ z² / (ζ - λ), the resolvent at z is g / (1 + g), and by
    Cauchy's formula both statistics are its means over that circle. No eigenvalue has to be found.
    """
    if k == len(values):
        leverage = squares.sum(axis=1)
        t2, q = leverage / (1 - leverage), 0 * leverage
    else:
        steps = np.arange(-16, 16.1, 0.64)  # the nodes crowd towards ζ = 1, as the poles do
        circle, weights = np.exp(2j * np.arctan(np.exp(steps))), 1 / np.cosh(steps)
        g = (squares @ (values[:, None] / (circle - values[:, None])).view(np.float64)).view(np.complex128)
        t2, q = (g / (1 + g) @ np.column_stack([-weights, circle * weights])).real.T / weights.sum()
    return (1 + 1 / rows) * (rows - 1) * np.array([t2, q])


def _upper_quantile(draws: np.ndarray, tail: float) -> float:
    """Read from the draws where they reach, and beyond that along an exponential tail through their last tenth."""
    reach = max(tail, 20 / len(draws))
    near, far = np.quantile(draws, [1 - min(10 * reach, 0.5), 1 - reach])
    return float(far + (far - near) * np.log10(reach / tail))
