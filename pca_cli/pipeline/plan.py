"""The route of a fit, as a pure function of what is known before it."""

from dataclasses import dataclass
from typing import Literal

from pca_cli.core.methods import method_of
from pca_cli.core.problem import DIRECT_LIMIT, RUN_CELLS, matrix_bytes
from pca_cli.core.recipe import Recipe
from pca_cli.pipeline.settings import Resources

PROBATION_CELLS = 2_000_000  # so much of a pipe is seen before judging whether the rest must be kept

Again = Literal["never", "slowly", "quickly"]  # how rows can be read again: a pipe, text, or typed columns
Keep = Literal["nothing", "while there is room", "everything"]


@dataclass(frozen=True, eq=False)
class Shape:
    width: int
    rows: int  # at least
    again: Again
    portable: bool = False  # other machines can read them
    sparse: bool = False
    singles: bool = False  # all its numbers are float32
    doubtful: bool = False  # the first rows have components that their moments cannot resolve

    def on_cluster(self, resources: Resources) -> bool:
        return bool(resources.cluster) and self.portable


@dataclass(frozen=True, eq=False)
class Plan:
    """What the first pass of a fit sums up, and which rows it keeps."""

    moments: bool
    keep: Keep
    single: bool = False  # float32 rows may be multiplied as they are, since a second pass can mend the result
    cells: int = 0  # in a run of blocks: so many that handling m × m matrices costs little


def rows_to_see(shape: Shape, recipe: Recipe, resources: Resources) -> int:
    """How many rows would settle the plan."""
    probation = PROBATION_CELLS // shape.width if shape.again == "never" else 0
    return max(_tall(shape.width, recipe, resources), probation)


def plan_fit(shape: Shape, recipe: Recipe, revisit: bool, resources: Resources) -> Plan:
    """`revisit` says that the caller will go through the rows after the fit."""
    method, width = method_of(recipe), shape.width
    affordable = resources.fits(matrix_bytes(width, recipe.fills))
    if method.start == "margins":
        return Plan(False, keeping(shape))
    tall = shape.rows > _tall(width, recipe, resources) and not (shape.sparse and width > 2 * DIRECT_LIMIT)
    spread = shape.on_cluster(resources) and width <= DIRECT_LIMIT  # its rows are not counted first
    if not (method.start == "moments" or spread or (affordable and tall)):
        return Plan(False, "everything")
    if recipe.missing == "estimate":  # many passes, for which even a temporary file beats parsing again
        return Plan(True, "everything", cells=run_cells(width, resources))
    short_pipe = shape.again == "never" and shape.rows <= rows_to_see(shape, recipe, resources)
    needed = revisit or method.revisits or recipe.bins is not None or shape.doubtful or short_pipe
    single = shape.again == "quickly" and width >= 128 and shape.rows >= 20_000 and recipe.weights is None
    light = single and shape.singles and not shape.sparse and width > DIRECT_LIMIT  # its runs take half the bytes
    cells = run_cells(width, resources) * (2 if light and resources.memory > 2.5 * matrix_bytes(width) else 1)
    return Plan(True, keeping(shape) if needed else "nothing", single, cells)


def plan_update(shape: Shape, resources: Resources) -> Plan:
    """Rows are added to a model through their moments alone."""
    return Plan(True, "nothing", cells=run_cells(shape.width, resources))


def needs_census(recipe: Recipe) -> bool:
    """Whether it takes a pass of its own to tell which columns are measured, and their levels."""
    return bool(recipe.categories) or recipe.max_missing is not None


def keeping(shape: Shape) -> Keep:
    """For a few passes in row order, a file that outgrows the memory is better read again than copied."""
    return "everything" if shape.again == "never" else "while there is room" if shape.again == "slowly" else "nothing"


def run_cells(width: int, resources: Resources) -> int:
    """Each run pays for an m × m matrix, so runs are long, as far as the memory that those leave allows."""
    return min(3 * width**2, max(RUN_CELLS, min((resources.memory - matrix_bytes(width)) // 80, 2500 * width)))


def most_to_iterate(rows: int, width: int, resources: Resources) -> int:
    """Up to which k iteration beats a direct solve, for rows that have been kept."""
    side = min(rows, width)
    return 0 if side <= DIRECT_LIMIT else side // (40 if resources.fits(matrix_bytes(side)) else 10)


def _tall(width: int, recipe: Recipe, resources: Resources) -> int:
    """Past the limit, m × m moments pay only for many times more rows than columns.

    For a few components, iterating is quicker as long as the rows fit in memory.
    """
    if width <= DIRECT_LIMIT:
        return width
    few = isinstance(recipe.components, int) and recipe.components <= most_to_iterate(width, width, resources)
    return max(4 * width, resources.memory // (12 * width) * few)
