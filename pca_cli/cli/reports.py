"""Handing results to the report package, whose parts are imported only as they are needed."""

import os
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from pca_cli.core.errors import UsageError
from pca_cli.tables.formats import shown

if TYPE_CHECKING:
    from pca_cli.core.verdicts.explanation import Explanation
    from pca_cli.core.verdicts.geometry import Cube
    from pca_cli.core.verdicts.neighbours import Survival

OF_ROWS = ("scores", "outliers")  # the values of --show that are pictures alone


def check_plot(path: str | None) -> list[str]:
    """The files that a report with this --plot writes."""
    if path is not None and _suffix(path) not in ("png", "svg", "pdf", "html"):
        raise UsageError(f"--plot takes a name that ends in .png, .svg, .pdf or .html, not {shown(path)}.")
    return ["-"] if path is None else ["-", path]


def is_page(path: str | None) -> bool:
    return path is not None and _suffix(path) == "html"


def explanation(
    result: "Explanation",
    cautions: Sequence[str],
    format: str,
    show: str | None,
    plot: str | None = None,
    most: int | None = None,
) -> None:
    """`show` None is the overview; `most` shortens the variance table."""
    if plot is not None:
        from pca_cli.report import pictures

        _save(pictures.of_explanation(result, cautions, show, _suffix(plot)), plot)
        show = None if show in OF_ROWS else show
    if show in OF_ROWS:
        from pca_cli.report import pictures

        return _print(pictures.in_terminal(result, show))
    if format != "table":
        from pca_cli.report import data

        return _print(
            data.explanation_json(result, cautions) if format == "json" else data.explanation_csv(result, show)
        )
    from pca_cli.report import drift, explanation, terminal

    views: dict[str, Callable[[Explanation], Iterable[Any]]] = {
        "variance": partial(explanation.variance, most=most),
        "loadings": explanation.loadings,
        "columns": explanation.column_shares,
    }
    parts = explanation.overview(result) if show is None else views[show](result)
    return _print(terminal.render([*drift.summary(result), *parts]))


def curse(result: "Cube | Survival", cautions: Sequence[str], format: str, plot: str | None) -> None:
    from pca_cli.core.verdicts.geometry import Cube
    from pca_cli.report import curse, data, terminal

    if plot is not None:
        from pca_cli.report import pictures

        _save(pictures.of_curse(result, cautions, _suffix(plot)), plot)
    if format == "table":
        _print(terminal.render(curse.cube(result) if isinstance(result, Cube) else curse.survival(result)))
    else:
        _print(data.curse_json(result, cautions) if format == "json" else data.curse_csv(result))


def _print(pieces: Iterable[str]) -> None:
    from pca_cli.tables.write.files import whole_file

    with whole_file("-") as file:
        file.writelines(piece.encode(errors="backslashreplace") for piece in pieces)


def _save(picture: bytes, path: str) -> None:
    from pca_cli.tables.write.files import whole_file

    with whole_file(path) as file:
        file.write(picture)


def _suffix(path: str) -> str:
    return os.path.splitext(shown(path))[1][1:].lower()
