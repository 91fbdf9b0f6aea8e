"""A model in the terminal: its variance table, its components in words, and what it serves worst."""

import re
from collections.abc import Iterator
from itertools import islice

import numpy as np
from rich.console import RenderableType
from rich.text import Text

from pca_cli.core.errors import counted, percent, shortened
from pca_cli.core.steps import steps_of
from pca_cli.core.verdicts.explanation import Explanation, largest
from pca_cli.report import drift
from pca_cli.report.terminal import ACCENT, bar, fitted, table

MOST_LOADINGS, MOST_COLUMNS = 30, 200  # rows of the long tables; CSV and JSON have them all
_NUMBER = re.compile(r"[-+]?[\d.,]+")


def report(explanation: Explanation, show: str | None, most: int | None) -> Iterator[RenderableType]:
    """Any new rows first, then the overview or the one table to `show`."""
    views = {None: overview, "loadings": _loadings, "columns": _column_shares}
    yield from drift.summary(explanation)
    yield from _variance(explanation, most) if show == "variance" else views[show](explanation)


def overview(explanation: Explanation) -> Iterator[RenderableType]:
    """At most 24 lines of 80 columns, whatever the size of the table."""
    model, checking = explanation.model, explanation.drift is not None
    yield from _variance(explanation, most=4 if checking else 7)
    known = [f"{rule}: {k}" for rule, k in explanation.rules.items() if k is not None and not checking]
    if known:
        yield fitted("k to reach ", known).replace("auto:", "above the noise:")
    yield ""
    lines, most = (_formulas(explanation), 4) if model.selected is None else (_stand_ins(explanation), 6)
    yield from islice(lines, 2 if checking else most)
    yield ""
    shares, columns = explanation.variable_retained, model.coding.variables
    worst = [f"{shortened(columns[j], 30)} {shares[j]:.0%}" for j in largest(-shares, 8) if shares[j] < 0.995]
    if worst and model.kernel is None:
        yield fitted(f"Least kept{' in training' * checking}: ", worst)
    yield from islice(_groupings(explanation), 2 if checking else 3)


def _groupings(explanation: Explanation) -> Iterator[str]:
    """From the one that explains most beyond chance."""
    variances, where = explanation.model.explained_variance, " in the new rows" * (explanation.drift is not None)
    for column, each in sorted(explanation.groups.items(), key=lambda at: (at[1].chance - at[1].shares) @ variances):
        strongest = [i for i in largest(each.shares, 3) if each.shares[i] >= min(0.05, each.shares.max())]
        items = (f"{each.shares[i]:.0%} of {shortened(explanation.names[i], 26)}" for i in strongest)
        luck = f" ({each.chance:.0%} by chance)" if each.chance >= 0.05 else ""
        yield fitted(f"Groups of {shortened(column, 24) or 'column 1'}{luck}{where} explain ", items)


def _variance(explanation: Explanation, most: int | None) -> Iterator[RenderableType]:
    """With `most`, only the first components and those at the cut."""
    model, spectrum, kept = explanation.model, explanation.spectrum, len(explanation.names)
    recipe = model.recipe
    steps = [step.title for step in steps_of(recipe)]
    steps += ["scaled"] * recipe.scale + ["Pareto"] * recipe.pareto + ["weighted"] * (recipe.weights is not None)
    training = explanation.drift is not None
    shape = f"{counted(model.n_samples, 'row')} × {counted(len(model.coding.variables), 'column')}"
    shape += f" ({len(model.columns):,} with levels)" * bool(model.coding.categories)
    yield Text(", ".join([f"{'Training data: ' * training}{model.method.title} of {shape}", *steps]), "bold")
    if model.canonical_correlations is not None:
        yield _pairs(explanation, model.canonical_correlations[:most])
    else:
        shown = list(range(len(spectrum)))
        if most is not None and len(shown) > most:
            shown = shown[:most] if kept < most else [*shown[: most - 3], *shown[kept - 1 : kept + 1]]
        made = table("", "variance", "share", "cumulative", "")
        widest = max(component.ratio for component in spectrum)
        for before, i in zip([-1, *shown], shown, strict=False):
            row = spectrum[i]
            if i > before + 1:
                made.add_row("…", style="dim")
            if i == kept:
                made.add_row("─ cut", *("─" * width for width in (8, 6, 10, 24)), style="dim")
            figures = (_figure(row.variance), percent(row.ratio), percent(row.cumulative))
            made.add_row(
                shortened(row.component, 24), *figures, bar(row.ratio / widest), style=None if row.kept else "dim"
            )
        yield made
    retained = explanation.retained
    what = f"{kept:,} of {len(model.columns):,} dimensions" if model.kernel is None else counted(kept, "component")
    cost = f"{percent(retained)} of the {'training ' * training}variance, {percent(1 - retained)} lost"
    yield Text(f"Kept {what}: {cost}.", "bold")
    if model.selected is not None:
        yield f"As many principal components would keep {percent(explanation.pca_retained)}."
    if explanation.lost_to_bins is not None:
        yield f"Coding the scores in {recipe.bins:,} bins loses another {percent(explanation.lost_to_bins)}."


def _loadings(explanation: Explanation) -> Iterator[RenderableType]:
    columns, weights, shares = explanation.model.coding.labels, explanation.loadings, explanation.contributions
    heading = "weight" if explanation.loadings_give_scores else "loading"
    for i, name in enumerate(explanation.names[:MOST_LOADINGS]):
        correlations = explanation.correlations[i]
        sizes = np.square(correlations) if shares is None else shares[i]
        made = table(
            shortened(name, 30), *(["correlation"] if weights is None else [heading, "correlation", "contribution"]), ""
        )
        for j in largest(sizes, MOST_LOADINGS):
            figures = [f"{correlations[j]:.3f}"]
            if weights is not None:
                figures = [_weight(weights[i], j, 3), *figures, percent(sizes[j])]
            made.add_row(shortened(columns[j], 30), *figures, bar(sizes[j] / (sizes.max() or 1), 12))
        if i:
            yield ""
        yield made
        yield from _by_variable(explanation, i)
    if max(len(columns), len(explanation.names)) > MOST_LOADINGS:
        yield Text(f"The first {MOST_LOADINGS} are shown; --format csv has them all.", "dim")


def _column_shares(explanation: Explanation) -> Iterator[RenderableType]:
    model, shares = explanation.model, explanation.column_retained
    made = table("column", "variance", "kept in training" if explanation.drift else "kept", "")
    for j in largest(-shares, MOST_COLUMNS):
        made.add_row(
            shortened(model.coding.labels[j], 32), _figure(model.column_variance[j]), percent(shares[j]), bar(shares[j])
        )
    yield made
    if len(shares) > MOST_COLUMNS:
        yield Text(f"The {MOST_COLUMNS} least kept are shown; --format csv has them all.", "dim")


def _pairs(explanation: Explanation, correlations: np.ndarray) -> RenderableType:
    made, k = table("pair", "correlation", "share by CX", "share by CY", ""), explanation.model.k
    for i, correlation in enumerate(correlations):
        x, y = explanation.spectrum[i], explanation.spectrum[k + i]
        made.add_row(
            f"{x.component} {y.component}", f"{correlation:.4f}", percent(x.ratio), percent(y.ratio), bar(correlation)
        )
    if k > len(correlations):
        made.add_row("…", style="dim")
    return made


def _formulas(explanation: Explanation) -> Iterator[Text]:
    """The leading components by their largest weights, which get an "=" only if they compute the score."""
    model, k = explanation.model, explanation.model.k
    weights = explanation.correlations if explanation.loadings is None else explanation.loadings
    sizes = np.abs(weights) if explanation.contributions is None else explanation.contributions
    relation = (
        "=" if explanation.loadings_give_scores else "correlations:" if explanation.loadings is None else "loadings:"
    )
    leading = [i + side for i in range(min(k, 2)) for side in (0, k)] if model.method.paired else range(min(k, 4))
    for i in leading:
        order = [j for j in largest(np.round(sizes[i], 12), 20) if weights[i, j]]
        names = {j: shortened(model.coding.labels[j], 26) for j in order}
        # Without brackets, a level would read as an equation, and a wavelength as another weight.
        names |= {j: f"[{name}]" for j, name in names.items() if j >= model.coding.kept or _NUMBER.fullmatch(name)}
        terms = [f"{'-' if weights[i, j] < 0 else '+'} {_weight(np.abs(weights[i]), j, 2)} {names[j]}" for j in order]
        alone = 1 if relation == "=" else len(terms)  # a sum, or only a list
        terms[:alone] = [term.removeprefix("+ ").replace("- ", "-", term.startswith("-")) for term in terms[:alone]]
        line = Text(fitted(f"{explanation.names[i]} {relation} ", terms, " " if relation == "=" else ", "))
        line.stylize(f"bold {ACCENT}", 0, len(explanation.names[i]))
        yield line
        yield from _by_variable(explanation, i)


def _by_variable(explanation: Explanation, i: int) -> Iterator[Text]:
    if (shares := explanation.variable_contributions) is not None:
        names = explanation.model.coding.variables
        items = (f"{shortened(names[j], 26)} {shares[i, j]:.0%}" for j in largest(shares[i], 20))
        yield Text(fitted("  by column: ", items))


def _stand_ins(explanation: Explanation) -> Iterator[Text]:
    for name, others in explanation.stands_for.items():
        if others:
            yield Text(fitted(f"{shortened(name, 26)} stands for ", (shortened(other, 26) for other in others)))


def _weight(weights: np.ndarray, j: int, decimals: int) -> str:
    ordinary = 0.1 <= np.abs(weights).max() <= 1000 and not 0 < abs(weights[j]) < 10.0**-decimals / 2
    return f"{weights[j]:.{decimals}f}" if ordinary else f"{weights[j]:.{decimals}g}"


def _figure(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= value < 1e9 else f"{value:#.4g}" if value else "0"
