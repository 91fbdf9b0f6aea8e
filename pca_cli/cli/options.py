"""Every option that subcommands share, declared once.

A group is a function from options to a value. A command asks for one by annotating a parameter with
it, and `with_groups` spreads the group's options into the signature that Typer sees.
"""

import inspect
import re
from collections.abc import Callable
from functools import partial, wraps
from typing import Annotated, Any, Literal, get_args

import typer

from pca_cli.cli.messages import Running
from pca_cli.core.errors import UsageError, quoted
from pca_cli.core.methods import METHODS
from pca_cli.core.steps import NORMALIZATIONS
from pca_cli.pipeline.settings import MB, Judging, Resources
from pca_cli.tables.reading import Reading

option = partial(typer.Option, show_default=False, metavar="")
_PANELS = (None, "Fit", "Preparing", "Outliers", "Methods", "Sampling", "Reading", "Running")
_fit = partial(option, rich_help_panel="Fit")
_prepare = partial(option, rich_help_panel="Preparing")
_method = partial(option, rich_help_panel="Methods")
_judge = partial(option, rich_help_panel="Outliers")
_sampling = partial(option, rich_help_panel="Sampling")
_reading = partial(option, rich_help_panel="Reading")
_running = partial(option, rich_help_panel="Running")

Paths = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="INPUT",
        show_default=False,
        help="Tables, folders of tables, models (.npz), or - for standard input.",
    ),
]
Format = Annotated[
    Literal["table", "json", "csv"],
    option("--format", metavar="NAME", help="table (the default), or json or csv at full precision."),
]
Plot = Annotated[str | None, option("--plot", metavar="FILE", help="Also draw it: .png, .svg, .pdf or .html.")]


def whole_number(least: int, text: str | int) -> int:
    if not str(text).isdecimal() or int(text) < least:
        raise typer.BadParameter(f"{quoted(str(text))} is not a whole number from {least} up.")
    return int(text)


def _measuring(
    columns: Annotated[
        list[str] | None,
        _fit("-c", "--columns", metavar="COLS", help="The measurements: names, positions, ranges (2:13), globs (px*)."),
    ] = None,
    exclude: Annotated[
        list[str] | None, _fit("-x", "--exclude", metavar="COLS", help="Columns to carry, not measure.")
    ] = None,
    include: Annotated[
        list[str] | None, _fit(metavar="COLS", help="Also measure these, which are carried by default.")
    ] = None,
    scale: Annotated[bool, _fit("--scale", help="Divide each column by its standard deviation.")] = False,
    whiten: Annotated[bool, _fit("--whiten", help="Give the scores variance 1.")] = False,
    unit: Annotated[bool, _fit("--unit", help="Rescale each row of scores to length 1, for cosine search.")] = False,
    categories: Annotated[
        list[str] | None, _prepare(metavar="COLS", help="Measure these by their levels; auto: text with up to 50.")
    ] = None,
    weights: Annotated[str | None, _prepare(metavar="COL", help="Weigh the rows by this column.")] = None,
    missing: Annotated[
        str | None, _prepare(metavar="POLICY", help="For gaps: drop (the default), mean, estimate or error.")
    ] = None,
    max_missing: Annotated[
        float | None, _prepare(metavar="F", help="Leave out the columns with a larger share of gaps.")
    ] = None,
    normalize: Annotated[
        str | None, _prepare(metavar="HOW", help=f"Rescale each row: {', '.join(NORMALIZATIONS)}.")
    ] = None,
    total: Annotated[float | None, _prepare(metavar="N", help="The row sum for total. Default one million.")] = None,
    log: Annotated[bool, _prepare("--log", help="Then take ln(1 + x), for counts.")] = False,
    pseudocount: Annotated[float | None, _prepare(metavar="C", help="What --log and clr add. Default 1.")] = None,
    top: Annotated[int | None, _prepare(metavar="N", help="Then keep the N columns that vary most.")] = None,
    pareto: Annotated[bool, _prepare("--pareto", help="Divide each column by √ of its standard deviation.")] = False,
    sample: Annotated[int | None, _sampling(metavar="N", help="Work on N rows drawn at random.")] = None,
    stratify: Annotated[
        str | None, _sampling(metavar="COL", help="Draw in proportion to this column's groups.")
    ] = None,
    seed: Annotated[int | None, _sampling(metavar="S", help="Seed for all that is random. Default 0.")] = None,
) -> dict[str, Any]:
    return locals()


def _reducing(
    components: Annotated[
        str | None,
        _fit("-k", "--components", metavar="N", help="Keep N components; auto: those above the noise; all: the rank."),
    ] = None,
    variance: Annotated[
        float | None, _fit(metavar="F", help="Keep the fewest that hold this share. Default 0.9.")
    ] = None,
    method: Annotated[str | None, _method(metavar="NAME", help=f"{', '.join(METHODS)}. Default pca.")] = None,
    against: Annotated[list[str] | None, _method(metavar="COLS", help="The second block of columns, for cca.")] = None,
    gamma: Annotated[
        float | None, _method(metavar="G", help="The kernel is exp(-G·d²). Default 1 / median d².")
    ] = None,
    landmarks: Annotated[
        int | None, _method(metavar="N", help="Rows that the kernel is built on. Default 1000.")
    ] = None,
    bins: Annotated[int | None, _method(metavar="N", help="Turn scores into codes 0…N-1 of equal frequency.")] = None,
) -> dict[str, Any]:
    return locals()


def _reading_options(
    delimiter: Annotated[str | None, _reading(metavar="C", help="One character, tab or whitespace.")] = None,
    decimal: Annotated[str | None, _reading(metavar="C", help="The decimal mark: . or ,")] = None,
    header: Annotated[bool | None, _reading("--header/--no-header", help="Whether a row names the columns.")] = None,
    skip: Annotated[
        int | None, _reading(metavar="N", parser=partial(whole_number, 0), help="Lines above the header.")
    ] = None,
    rows: Annotated[
        int | None,
        _reading(metavar="N", parser=partial(whole_number, 1), help="Read only the first N rows of each table."),
    ] = None,
    na: Annotated[list[str] | None, _reading(metavar="TEXT", help="Also count this as missing. Repeatable.")] = None,
    encoding: Annotated[str, _reading(metavar="NAME", help="Default UTF-8.")] = "utf-8",
    transpose: Annotated[bool, _reading("--transpose", help="The samples are in columns.")] = False,
    annotate: Annotated[str | None, _reading(metavar="FILE", help="Join a sample sheet to the rows.")] = None,
    header_rows: Annotated[
        int | None, _reading(metavar="N", parser=partial(whole_number, 1), help="How many rows the header has.")
    ] = None,
    sheet: Annotated[str | None, _reading(metavar="NAME", help="A workbook's sheet, by name or number.")] = None,
    layer: Annotated[str | None, _reading(metavar="NAME", help="An AnnData layer, in place of X.")] = None,
    quote: Annotated[str | None, _reading(metavar="C", help="The quote character, or none.")] = None,
    parse_numbers: Annotated[
        bool, _reading("--parse-numbers", help="Read 125 b, <0.01, 185 cm and 68.18K as numbers.")
    ] = False,
    totals: Annotated[str | None, _reading(metavar="WHAT", help="drop or keep the rows labelled as totals.")] = None,
) -> Reading:
    delimiter = "\t" if delimiter in ("tab", r"\t") else delimiter
    given: dict[str, Any] = locals() | {"skip": skip or 0, "na": tuple(na or ())}
    return Reading(**given)


def _running_options(
    jobs: Annotated[
        int | None, _running(metavar="N", parser=partial(whole_number, 1), help="Threads. Default: the usable cores.")
    ] = None,
    memory: Annotated[
        str | None, _running(metavar="SIZE", help="For rows that must be revisited. Default 1GB.")
    ] = None,
    cluster: Annotated[
        str | None, _running(metavar="ADDRESS", help="A Dask scheduler whose workers see the same paths.")
    ] = None,
    quiet: Annotated[bool, _running("-q", "--quiet", help="No notes and no progress.")] = False,
) -> Running:
    return Running(Resources(jobs, None if memory is None else _size(memory), cluster), quiet)


def _size(text: str) -> int:
    size = re.fullmatch(r"(\d{1,15}\.?\d*|\.\d+) ?([kmgt])(i?)b?", text.strip().lower())
    limit = 0 if size is None else float(size[1]) * (1024 if size[3] else 1000) ** ("kmgt".index(size[2]) + 1)
    if not MB / 1000 <= limit < 1e30:
        raise UsageError(f"--memory takes a size such as 500MB or 4GB, not {quoted(text)}.")
    return int(limit)


def _judging(
    alpha: Annotated[
        float | None, _judge(metavar="A", help="The share of clean rows outside the limits. Default 0.01.")
    ] = None,
    max_outliers: Annotated[
        float | None, _judge(metavar="F", help="Exit with status 3 if a table has a larger share outside the limits.")
    ] = None,
) -> Judging:
    return Judging(alpha, max_outliers)


JudgingOptions = Annotated[Judging, _judging]
Measuring = Annotated[dict[str, Any], _measuring]
Reducing = Annotated[dict[str, Any], _reducing]
ReadingOptions = Annotated[Reading, _reading_options]
RunningOptions = Annotated[Running, _running_options]


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    groups = {}
    parameters: list[inspect.Parameter] = []
    for name, parameter in inspect.signature(command).parameters.items():
        if inspect.isfunction(group := get_args(parameter.annotation)[-1]):
            groups[name] = group
            parameters += inspect.signature(group).parameters.values()
        else:
            parameters.append(parameter)

    parameters.sort(key=lambda each: _PANELS.index(get_args(each.annotation)[-1].rich_help_panel))

    @wraps(command)
    def spread(**options: Any) -> None:
        for name, group in groups.items():
            options[name] = group(**{key: options.pop(key) for key in inspect.signature(group).parameters})
        try:
            command(**options)
        except BrokenPipeError:  # Typer would make this status 1
            raise typer.Exit(141) from None

    spread.__signature__ = inspect.Signature([each.replace(kind=each.KEYWORD_ONLY) for each in parameters])  # type: ignore[attr-defined]
    spread.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return spread
