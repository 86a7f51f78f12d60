"""Commands that prepare a table, and that repeat the preparation on new rows."""

import datetime
import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import covary
from covary.cli import options as shared
from covary.cli.application import command
from covary.cli.input_file import InputFile
from covary.cli.output import note, show
from covary.errors import CovaryError

if TYPE_CHECKING:
    from covary._engine.source import Source

Destination = Annotated[
    str | None,
    Option(
        "--output", "-o", metavar="OUT", help="Write the table as .csv or .parquet, or the recipe as .json."
    ),
]
RecipeOption = Annotated[str | None, Option(metavar="PATH", help="Also save the recipe, for covary apply.")]
SparedTarget = Annotated[
    str | None, Option("--target", "-t", metavar="COL", help="The target, which new rows may lack.")
]
SparedOption = Annotated[
    list[str] | None, Option("--exclude", metavar="COL,...", help="Leave these columns as they are.")
]
BoundsOption = Annotated[
    list[str] | None, Option(metavar="COL=LOW,HIGH", help="A column's bounds. Repeatable.")
]


@command
def normalize(
    file: InputFile,
    output: Destination = None,
    method: Annotated[
        str, Option(help="auto, zscore, minmax, robust, percentile, normal, log, unit or share.")
    ] = "auto",
    columns: shared.ColumnsOption = None,
    exclude: SparedOption = None,
    target: SparedTarget = None,
    axis: Annotated[str, Option(help="columns, or rows to normalise each row.")] = "columns",
    keep_stats: Annotated[
        bool, Option("--keep-stats", help="By row, add its mean, variance, min and max.")
    ] = False,
    ddof: Annotated[int, Option(help="1 for a sample's sd, 0 for a population's.")] = 1,
    bounds: BoundsOption = None,
    recipe: RecipeOption = None,
    explain: shared.ExplainOption = False,
    as_json: shared.JsonOption = False,
) -> None:
    """Rescale numeric columns, or each row."""

    def learn(source: "Source") -> Any:
        options = {"axis": axis, "keep_stats": keep_stats, "ddof": ddof, "bounds": _bounds(bounds)}
        return covary.normalize(
            source, method, **_roles(source, columns, exclude, target), **options, recipe=True
        )

    _learn_and_write(file, learn, output, recipe, explain, as_json)


@command
def discretize(
    file: InputFile,
    output: Destination = None,
    bins: Annotated[
        list[str] | None,
        Option(
            metavar="[COL=]N|CUT,...",
            help="A count, or cut points such as 18,65 or 18.0. Repeatable by column.",
        ),
    ] = None,
    columns: shared.ColumnsOption = None,
    exclude: SparedOption = None,
    target: SparedTarget = None,
    strategy: Annotated[str, Option(help="frequency or width.")] = "frequency",
    labels: Annotated[bool, Option("--labels", help="Write intervals in place of codes.")] = False,
    names: Annotated[
        str | None, Option(metavar="NAME,...", help="Write these names in place of codes.")
    ] = None,
    recipe: RecipeOption = None,
    explain: shared.ExplainOption = False,
    as_json: shared.JsonOption = False,
) -> None:
    """Cut numeric columns into bins."""
    if not bins:
        raise CovaryError("Say which bins to make: --bins 4, --bins 18,65 or --bins age=18,65.")
    if len(bins) == 1 and "=" not in bins[0]:
        wanted = _count_or_cuts(bins[0])
    else:
        wanted = {name: _count_or_cuts(text) for name, text in shared.pairs("--bins", bins).items()}

    def learn(source: "Source") -> Any:
        named = [name.strip() for name in names.split(",")] if names else labels
        roles = _roles(source, columns, exclude, target)
        return covary.discretize(source, wanted, **roles, strategy=strategy, labels=named, recipe=True)

    _learn_and_write(file, learn, output, recipe, explain, as_json)


@command
def prepare(
    file: InputFile,
    output: Destination = None,
    target: SparedTarget = None,
    steps: Annotated[
        list[str] | None,
        Option(
            "--steps", "--step", metavar="STEP,...", help='Names, or JSON: {"select": {"k": 5}}. Repeatable.'
        ),
    ] = None,
    exclude: SparedOption = None,
    bounds: BoundsOption = None,
    recipe: RecipeOption = None,
    explain: shared.ExplainOption = False,
    as_json: shared.JsonOption = False,
) -> None:
    """Learn a recipe that prepares a table for a model."""
    wanted = [step for text in steps for step in _steps(text)] if steps else None

    def learn(source: "Source") -> Any:
        left_out = shared.column_names(source, exclude)
        return covary.prepare(source, target=target, steps=wanted, exclude=left_out, bounds=_bounds(bounds))

    _learn_and_write(file, learn, output, recipe, explain, as_json)


@command
def apply(
    recipe: Annotated[str, Argument(metavar="RECIPE", help="A saved recipe.")],
    file: InputFile,
    output: Annotated[
        str, Option("--output", "-o", metavar="OUT", help="The .csv or .parquet table to write.")
    ],
    invert: Annotated[bool, Option("--invert", help="Undo the recipe's steps instead.")] = False,
) -> None:
    """Apply a saved recipe to new rows."""
    from covary._data.files import check_table_destination

    check_table_destination(output, [recipe, file.path])
    loaded, source = covary.Recipe.load(recipe), file.open()
    _write(loaded.invert(source) if invert else loaded.apply(source), output, file)


@command
def select(
    file: InputFile,
    target: shared.TargetOption = None,
    max_correlation: Annotated[float, Option(help="The most that two kept columns may share.")] = 0.9,
    min_variance: Annotated[float | None, Option(help="The least variance after min-max scaling.")] = None,
    max_vif: Annotated[float | None, Option(help="The highest variance inflation factor.")] = None,
    k: Annotated[int | None, Option("--k", "-k", help="Keep at most this many columns.")] = None,
    columns: shared.ColumnsOption = None,
    exclude: SparedOption = None,
    as_json: shared.JsonOption = False,
    output: Annotated[
        str | None,
        Option("--output", "-o", metavar="OUT", help="Write the table without the dropped columns."),
    ] = None,
) -> None:
    """Drop constant, copied and redundant columns, each with its reason."""
    from covary._data.files import check_table_destination

    if output is not None:
        check_table_destination(output, [file.path])
    source = file.open()
    limits: dict[str, Any] = {
        "max_correlation": max_correlation,
        "min_variance": min_variance,
        "max_vif": max_vif,
        "k": k,
    }
    selection = covary.select(source, **_roles(source, columns, exclude, target), **limits)
    if output is not None:
        _write(selection.apply(source), output, file)
    show(selection, as_json=as_json)


def _learn_and_write(
    file: InputFile,
    learn: Callable[["Source"], Any],
    output: str | None,
    saved: str | None,
    explain: bool,
    as_json: bool,
) -> None:
    from covary._data.atomic import check_writable
    from covary._data.files import check_table_destination

    table = None if output is None or Path(output).suffix.lower() == ".json" else output
    recipes = [path for path in (None if table else output, saved) if path is not None]
    if table:
        check_table_destination(table, [file.path])
    for path in recipes:
        if check_writable(path, inputs=[file.path]) == (table and check_writable(table)):
            raise CovaryError(f"The table and the recipe would both be {path!r}. Give each its own name.")
    source = file.open()
    recipe = learn(source)
    if table:
        _write(recipe.apply(source), table, file)
    for path in recipes:
        recipe.save(path)
        note(f"Wrote {path}.")
    show(recipe, as_json=as_json, explain=explain)
    if not table and not recipes:
        note("Nothing was written. Add -o OUT.csv for the table, or -o OUT.json for the recipe.")


def _write(table: Any, output: str, file: InputFile) -> None:
    from covary._data.files import write_table

    write_table(table, output, inputs=[file.path])
    note(f"Wrote {output}.")


def _roles(
    source: "Source", columns: list[str] | None, exclude: list[str] | None, target: str | None
) -> dict[str, Any]:
    return {
        "columns": shared.column_names(source, columns),
        "exclude": shared.column_names(source, exclude),
        "target": target,
    }


def _bounds(given: list[str] | None) -> Any:
    return {name: _points("--bounds", text) for name, text in shared.pairs("--bounds", given).items()} or None


def _count_or_cuts(text: str) -> Any:
    return int(text) if text.strip().removeprefix("-").isdecimal() else _points("--bins", text)


def _points(option: str, text: str) -> list[Any]:
    for parse in (float, datetime.datetime.fromisoformat):
        try:
            return [parse(part.strip()) for part in text.removesuffix(",").split(",")]
        except ValueError:
            continue
    raise CovaryError(f"{option} takes numbers or dates with commas between them, not {text!r}.")


def _steps(text: str) -> list[Any]:
    if not text.lstrip().startswith(("{", "[")):
        return [name.strip() for name in text.split(",")]
    try:
        steps = json.loads(text)
    except ValueError as error:
        raise CovaryError(
            f'--steps is not valid JSON: {error}. Write it as {{"select": {{"k": 5}}}}.'
        ) from None
    return steps if isinstance(steps, list) else [steps]
