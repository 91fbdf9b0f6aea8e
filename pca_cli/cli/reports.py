"""Handing results to the report package, whose parts are imported only as they are needed."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Annotated

from pca_cli.core.flags import Flag
from pca_cli.pipeline.settings import OF_ROWS
from pca_cli.tables.formats import suffixes

if TYPE_CHECKING:
    from pca_cli.core.verdicts.explanation import Explanation
    from pca_cli.core.verdicts.geometry import Cube
    from pca_cli.core.verdicts.neighbours import Survival

Format = Annotated[
    str, Flag("NAME", "table (the default), or json or csv at full precision.", choices=("table", "json", "csv"))
]


def explanation(
    result: "Explanation",
    cautions: Sequence[str],
    format: str,
    show: str | None,
    plot: str | None = None,
    most: int | None = None,
) -> None:
    """`show` None is the overview; `most` shortens the variance table."""
    if plot is not None or show in OF_ROWS:
        from pca_cli.report import pictures

        if plot is None:
            return _print(pictures.in_terminal(result, str(show)))
        _write(plot, [pictures.of_explanation(result, cautions, show, suffixes(plot)[0][1:])])
        show = None if show in OF_ROWS else show
    if format == "table":
        from pca_cli.report import explanation, terminal

        return _print(terminal.render(explanation.report(result, show, most)))
    from pca_cli.report import data

    return _print(data.explanation_json(result, cautions) if format == "json" else data.explanation_csv(result, show))


def curse(result: "Cube | Survival", cautions: Sequence[str], format: str, plot: str | None) -> None:
    from pca_cli.report import curse, data, terminal

    if plot is not None:
        from pca_cli.report import pictures

        _write(plot, [pictures.of_curse(result, cautions, suffixes(plot)[0][1:])])
    if format == "table":
        _print(terminal.render(curse.report(result)))
    else:
        _print(data.curse_json(result, cautions) if format == "json" else data.curse_csv(result))


def _print(pieces: Iterable[str]) -> None:
    _write("-", (piece.encode(errors="backslashreplace") for piece in pieces))


def _write(path: str, pieces: Iterable[bytes]) -> None:
    from pca_cli.tables.write.files import whole_file

    with whole_file(path) as file:
        file.writelines(pieces)
