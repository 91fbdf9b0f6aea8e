"""The k columns from which least squares best rebuilds them all.

Column j is the vector a_j = √Λ v_j, from the principal variances Λ and axes V. A set of columns with the orthonormal
basis Q then explains the variance tr(QᵀΛQ). Columns are added greedily, and then swapped while that helps.
"""

from dataclasses import dataclass, replace

import numpy as np

from pca_cli.core.errors import PcaError
from pca_cli.core.methods import Method
from pca_cli.core.model import Model
from pca_cli.core.problem import Problem
from pca_cli.core.solvers import choose, spectrum
from pca_cli.core.solvers.principal import CHEAP, principal_components

STARTS, SWAPS = 3e8, 1e11  # the multiplications that may go into other starts, and into the swaps of one


def fit(problem: Problem) -> Model:
    recipe, (values, axes, floor) = problem.recipe, _principal(problem)
    problem.reserve(8 * axes.nbytes, f"choosing among {axes.shape[1]:,} columns")
    space = Space(values, np.sqrt(values)[:, None] * axes, floor)
    if recipe.share is None:
        k = choose.wanted(values, problem.total, problem.free_shape, recipe)
        chosen = space.best(space.grown([], k))
        if isinstance(recipe.components, int) and len(chosen) < k:
            raise PcaError(
                f"-k {k} is more than the rank of the data, {len(chosen)}.", f"Use -k {len(chosen)} or less."
            )
    else:
        chosen = space.fewest((recipe.share - choose.TIE) * problem.total)
    order = np.array(chosen)[replace(space, columns=space.columns[:, chosen], floor=0.0).grown([], len(chosen))]
    basis = np.linalg.qr(space.columns[:, order], "complete")[0]
    inside, outside = basis[:, : len(order)], basis[:, len(order) :]
    residual = np.linalg.eigvalsh(outside.T * values @ outside)[::-1]
    components = np.zeros((len(order), axes.shape[1]))
    components[np.arange(len(order)), order] = 1
    return replace(
        problem.model(values, components),
        explained_variance=values @ np.square(inside),
        covariances=space.columns[:, order].T @ space.columns,
        selected=order,
        residual_spectrum=residual[residual > spectrum.NEGLIGIBLE * residual.max(initial=0)],
    )


def _principal(problem: Problem) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """All the positive variances, their axes, and for each column the variance below which it has nothing new."""
    precision = spectrum.precision(problem.moments.slips[problem.varying]) if problem.moments else 0
    floor = problem.column_variance * (1e-10 + 100 * precision)
    if problem.moments is None:
        model = principal_components(replace(problem, recipe=replace(problem.recipe, components="all")))
        return model.explained_variance, model.components, floor
    covariance = problem.covariance[np.ix_(problem.varying, problem.varying)]
    found = spectrum.plain(covariance)
    found = (not found.final and len(covariance) <= CHEAP and spectrum.graded(covariance)) or found
    rank = np.count_nonzero(found.values)
    floor += 0 if found.final else 1e-12 * found.values[0]
    return found.values[:rank], problem.widened(found.vectors[:rank]), floor


@dataclass(frozen=True, eq=False)
class Space:
    values: np.ndarray  # (r,)
    columns: np.ndarray  # (r, m)
    floor: np.ndarray | float

    def explained(self, chosen: list[int]) -> float:
        return float(self.values @ np.square(np.linalg.qr(self.columns[:, chosen])[0]).sum(axis=1))

    def grown(self, start: list[int], k: int, enough: float = np.inf) -> list[int]:
        """Add the column that explains most of what is left, until there are k or they explain `enough`."""
        chosen, left, explained = list[int](), self.columns.copy(), 0.0
        while len(chosen) < k and explained < enough:
            squares = np.square(left)
            gains = self._gains(self.values @ squares, squares.sum(axis=0), chosen)
            if gains[best := start[len(chosen)] if len(chosen) < len(start) else _first_best(gains)] < 0:
                break
            direction = left[:, best] / np.linalg.norm(left[:, best])
            left -= np.multiply(direction[:, None], direction @ left, out=squares)
            chosen, explained = [*chosen, best], explained + gains[best]
        return chosen

    def swapped(self, chosen: list[int]) -> list[int]:
        """Make the best exchange of one column for another, for as long as one helps."""
        chosen = list(chosen)
        for _ in range(int(np.clip(SWAPS / self.columns.size / len(chosen), 5, 1000))):
            basis, freed = self._freed(chosen)
            left = self.columns - basis @ (basis.T @ self.columns)
            squares, along, losses = np.square(left), freed @ self.columns, np.square(freed) @ self.values
            held = self.values @ squares + along * (2 * (freed * self.values) @ left + along * losses[:, None])
            gains = self._gains(held, squares.sum(axis=0) + np.square(along), chosen) - losses[:, None]
            out, new = divmod(int(gains.argmax()), gains.shape[1])
            if gains[out, new] < 1e-11 * self.values.sum():
                break
            chosen[out] = new
        return chosen

    def best(self, chosen: list[int]) -> list[int]:
        """As many columns. A small table is also searched from each other column as the first."""
        k, count = len(chosen), int(STARTS / (self.columns.size + 50_000) / len(chosen) ** 1.5)
        firsts = np.argsort(-(self.values @ np.square(self.columns)), kind="stable")[:count].tolist()
        starts = {frozenset(each): each for each in (chosen, *(self.grown([first], k) for first in firsts))}
        found = [self.swapped(each) for each in starts.values() if len(each) == k]
        return found[_first_best(np.array([self.explained(each) for each in found]))]

    def fewest(self, enough: float) -> list[int]:
        chosen = self.grown([], len(self.values), enough)
        while len(chosen) > 1:
            least = (np.square(self._freed(chosen)[1]) @ self.values).argmin()
            fewer = [j for i, j in enumerate(chosen) if i != least]
            if self.explained(fewer) < enough and self.explained(fewer := self.best(fewer)) < enough:
                break
            chosen = fewer
        return self.best(chosen)

    def _freed(self, chosen: list[int]) -> tuple[np.ndarray, np.ndarray]:
        """A basis (r, k) of the chosen, and for each the unit direction (k, r) that it alone adds."""
        basis, triangle = np.linalg.qr(self.columns[:, chosen])
        freed = np.linalg.solve(triangle, basis.T)
        return basis, freed / np.linalg.norm(freed, axis=1, keepdims=True)

    def _gains(self, held: np.ndarray, lengths: np.ndarray, chosen: list[int]) -> np.ndarray:
        """-1 for a column that has nothing to add."""
        new = lengths > self.floor
        new[..., chosen] = False
        return np.where(new, held / np.where(new, lengths, 1), -1)


def _first_best(gains: np.ndarray) -> int:
    """Rounding must not decide between equals."""
    return int((gains >= gains.max() - 1e-11 * abs(gains.max())).argmax())


_UNCHANGED = "the columns are written as they are"
METHOD = Method(
    "Selection",
    "",
    fit,
    loadings="covariances",
    selects=True,
    refuses={
        **dict.fromkeys(("whiten", "unit", "bins"), _UNCHANGED),
        "normalize": "a row's size depends on the columns that would be left out",
        "categories": "it would choose single levels, which are not columns of the table",
    },
)
