"""The three ways to the principal components. Each gives the answer of a full SVD of the centred rows."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from pca_cli.core.errors import RankError
from pca_cli.core.model import Model
from pca_cli.core.problem import Problem, matrix_bytes
from pca_cli.core.solvers import choose, krylov, spectrum
from pca_cli.core.solvers.lanczos import basis_limit
from pca_cli.core.solvers.panels import Panels
from pca_cli.core.solvers.spectrum import NEGLIGIBLE, Spectrum

CHEAP = 256  # up to this size, solving once more for the sake of the unkept variances takes no time


class UnresolvedError(RankError):
    """The moments alone cannot give a wanted component."""


def principal_components(problem: Problem) -> Model:
    """From the moments if there are any, else by iteration, else from the smaller of the rows' two squares."""
    panels = Panels(problem, turned=problem.moments is None and problem.shape[0] < problem.shape[1])
    if problem.moments is not None:
        matrix = problem.covariance
        matrix = matrix if problem.varying.all() else matrix[np.ix_(problem.varying, problem.varying)]
    elif problem.iterate and (model := _iterated(problem, panels.turned)):
        return model
    else:
        side = panels.side
        problem.matrix.reserve(matrix_bytes(side), f"finding this many components from a {side:,} × {side:,} matrix")
        matrix = panels.cross()
    found, k = _decomposed(problem, matrix, panels)
    return problem.model(found.values, panels.axes(found.values[:k], found.vectors[:k]), rank=found.resolved)


def _decomposed(problem: Problem, matrix: np.ndarray, panels: Panels) -> tuple[Spectrum, int]:
    """The spectrum of a covariance or Gram `matrix` from the first solver that will do, and k."""
    most = min(problem.shape[0] - 1, problem.shape[1])
    for found in _attempts(problem, matrix, panels):
        found = replace(found, resolved=min(found.resolved, most), final=found.final or found.resolved >= most)
        if (granted := choose.granted(found, _wanted(problem, matrix, found.values), problem.recipe)) is not None:
            return found, granted
    # What looks like zero may only have been drowned by a huge row. A component that was there before still is.
    vanished = found.values[found.resolved] < NEGLIGIBLE * found.values[0] and found.resolved >= problem.rank
    if vanished and not isinstance(problem.recipe.components, int):
        return found, found.resolved
    raise UnresolvedError(
        f"the moments cannot resolve component {found.resolved + 1}: its variance is zero or tiny beside the first.",
        f"Use -k {max(found.resolved, 1)} or less, or fit on the tables themselves, as files.",
    )


def _wanted(problem: Problem, matrix: np.ndarray, values: np.ndarray) -> int:
    scatter = matrix if problem.recipe.components == "auto" and problem.lasting_moments else None
    k = choose.wanted(values, problem.total, problem.free_shape, problem.recipe, scatter)
    return min(k, problem.sketch or k)


def _attempts(problem: Problem, matrix: np.ndarray, panels: Panels) -> Iterator[Spectrum]:
    wanted = partial(_wanted, problem, matrix)
    if problem.moments is not None and (slips := problem.moments.slips[problem.varying]).any() and not problem.sketch:
        yield (rough := spectrum.plain(matrix, slips, wanted))
        if problem.rows is None:
            return
        k = min(wanted(rough.values), len(matrix))
        if 3 * k < len(matrix) and (sharp := spectrum.sharpened(rough, k, matrix, slips, panels.cross)):
            yield sharp
        matrix = panels.cross()
    plain = spectrum.plain(matrix, wanted=wanted)
    if plain.final or len(matrix) > CHEAP:
        yield plain
    yield spectrum.graded(matrix) or plain
    if problem.rows is not None:
        yield spectrum.refined(matrix, panels.cross, problem.noise)


def _iterated(problem: Problem, wide: bool) -> Model | None:
    """None if so many components are wanted that the direct way is quicker."""
    recipe, total, panels = problem.recipe, problem.total, Panels(problem, wide and not problem.matrix.by_rows)

    def wanted(estimates: np.ndarray) -> int | None:
        k = recipe.components if isinstance(recipe.components, int) else problem.sketch or None
        if recipe.share is not None:
            k = choose.foreseen(estimates, recipe.share, problem.iterate)
        if k is None or k > problem.iterate:
            return None
        problem.matrix.reserve(3 * 8 * panels.side * basis_limit(k), f"finding {k:,} components")
        return k

    # In shares of the total, so that the squares of tiny or huge variances stay within range.
    least, noise = (recipe.share or 0) - choose.TIE, problem.noise / total
    roughly = None if problem.matrix.by_rows else panels.rough
    operator = krylov.Operator(
        panels.side, lambda basis: panels.apply(basis.T).T / total, roughly, problem.matrix.sparse
    )
    found = krylov.leading(operator, wanted, least, noise)
    if found is None:
        return None
    values = found.values * total
    k = problem.sketch or choose.wanted(values, total, problem.free_shape, recipe)
    granted = choose.granted(Spectrum(values, found.vectors, len(values), final=True), k, recipe)
    axes = panels.axes(values[:granted], found.vectors[:granted])
    return problem.model(values, axes, np.append(values[len(axes) :], found.rest(1) * total))
