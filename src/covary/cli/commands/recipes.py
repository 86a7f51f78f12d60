"""Commands that prepare a table, and that repeat the preparation on new rows."""

import json
from collections.abc import Callable
from typing import Annotated, Any

from typer import Argument, Option

import covary
from covary.cli import options as shared
from covary.cli.application import command
from covary.cli.input_file import InputFile
from covary.cli.output import check_destinations, note, save, show, write
from covary.errors import CovaryError

Destination = Annotated[
    str | None,
    Option(
        "--output", "-o", metavar="OUT", help="Write the table as .csv or .parquet, or the recipe as .json."
    ),
]
RecipeOption = Annotated[
    str | None,
    Option("--recipe", "--save", metavar="RECIPE", help="Save the recipe as JSON, for covary apply."),
]
SparedTarget = Annotated[
    str | None, Option("--target", "-t", metavar="COL", help="The target, which new rows may lack.")
]
SparedOption = Annotated[list[str] | None, Option(metavar="COL,...", help="Leave these columns as they are.")]
BoundsOption = Annotated[
    list[str] | None, Option(metavar="COL=LOW,HIGH", help="A column's bounds. Repeatable.")
]


@command
def normalize(
    file: InputFile,
    method: Annotated[
        str,
        Option(metavar="NAME", help="auto, zscore, minmax, robust, percentile, normal, log, unit or share."),
    ] = "auto",
    columns: shared.ColumnsOption = None,
    exclude: SparedOption = None,
    target: SparedTarget = None,
    axis: Annotated[str, Option(metavar="NAME", help="Normalise columns, or rows.")] = "columns",
    keep_stats: Annotated[
        bool, Option("--keep-stats", help="By row, add its mean, variance, min and max.")
    ] = False,
    ddof: shared.DdofOption = 1,
    bounds: BoundsOption = None,
    recipe: RecipeOption = None,
    explain: shared.ExplainOption = False,
    as_json: shared.JsonOption = False,
    output: Destination = None,
) -> None:
    """Rescale numeric columns, or each row."""

    def learn() -> Any:
        options = {"axis": axis, "keep_stats": keep_stats, "ddof": ddof, "bounds": _bounds(bounds)}
        return covary.normalize(
            file.source, method, **_roles(file, columns, exclude, target), **options, recipe=True
        )

    _learn_and_write(file, learn, output, recipe, explain, as_json)


@command
def discretize(
    file: InputFile,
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
    strategy: shared.StrategyOption = "frequency",
    labels: Annotated[bool, Option("--labels", help="Write intervals in place of codes.")] = False,
    names: Annotated[
        str | None, Option(metavar="NAME,...", help="Write these names in place of codes.")
    ] = None,
    recipe: RecipeOption = None,
    explain: shared.ExplainOption = False,
    as_json: shared.JsonOption = False,
    output: Destination = None,
) -> None:
    """Cut numeric columns into bins."""
    if (wanted := shared.bins(bins)) is None:
        raise CovaryError("Say which bins to make: --bins 4, --bins 18,65 or --bins age=18,65.")

    def learn() -> Any:
        roles, named = _roles(file, columns, exclude, target), shared.parts(names) if names else labels
        return covary.discretize(file.source, wanted, **roles, strategy=strategy, labels=named, recipe=True)

    _learn_and_write(file, learn, output, recipe, explain, as_json)


@command
def select(
    file: InputFile,
    target: shared.TargetOption = None,
    max_correlation: Annotated[
        float, Option(metavar="X", help="The most that two kept columns may share.")
    ] = 0.9,
    min_variance: Annotated[
        float | None, Option(metavar="X", help="The least variance after min-max scaling.")
    ] = None,
    max_vif: Annotated[
        float | None, Option(metavar="X", help="The highest variance inflation factor.")
    ] = None,
    k: Annotated[int | None, Option("--k", "-k", metavar="N", help="Keep at most this many columns.")] = None,
    columns: shared.ColumnsOption = None,
    exclude: SparedOption = None,
    as_json: shared.JsonOption = False,
    output: Annotated[
        str | None,
        Option("--output", "-o", metavar="OUT", help="Write the table without the dropped columns."),
    ] = None,
) -> None:
    """Drop constant, copied and redundant columns, with reasons."""
    check_destinations([file.path], [output])
    selection = covary.select(
        file.source,
        **_roles(file, columns, exclude, target),
        max_correlation=max_correlation,
        min_variance=min_variance,
        max_vif=max_vif,
        k=k,
    )
    if output is not None:
        write(selection.apply(file.source), output)
    show(selection, as_json=as_json)


@command
def prepare(
    file: InputFile,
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
    output: Destination = None,
) -> None:
    """Learn a recipe that prepares a table for a model."""
    wanted = [step for text in steps for step in _steps(text)] if steps else None

    def learn() -> Any:
        spared = file.columns(exclude)
        return covary.prepare(
            file.source, target=target, steps=wanted, exclude=spared, bounds=_bounds(bounds)
        )

    _learn_and_write(file, learn, output, recipe, explain, as_json)


@command
def apply(
    recipe: Annotated[str, Argument(metavar="RECIPE", help="A saved recipe.")],
    file: InputFile,
    output: shared.NewTable,
    invert: Annotated[bool, Option("--invert", help="Undo the recipe's steps instead.")] = False,
) -> None:
    """Apply a saved recipe to new rows."""
    check_destinations([recipe, file.path], [output])
    loaded = covary.Recipe.load(recipe)
    write(loaded.invert(file.source) if invert else loaded.apply(file.source), output)


def _learn_and_write(
    file: InputFile,
    learn: Callable[[], Any],
    output: str | None,
    saved: str | None,
    explain: bool,
    as_json: bool,
) -> None:
    table = None if output is None or output.lower().endswith(".json") else output
    recipes = [path for path in (None if table else output, saved) if path is not None]
    check_destinations([file.path], [table], recipes)
    recipe = learn()
    if table:
        write(recipe.apply(file.source), table)
    for path in recipes:
        save(recipe, path)
    show(recipe, explain and recipe.explain(), as_json=as_json)
    if not table and not recipes:
        note("Nothing was written. Add -o OUT.csv for the table, or -o OUT.json for the recipe.")


def _roles(
    file: InputFile, columns: list[str] | None, exclude: list[str] | None, target: str | None
) -> dict[str, Any]:
    return {"columns": file.columns(columns), "exclude": file.columns(exclude), "target": target}


def _bounds(given: list[str] | None) -> Any:
    return {
        name: shared.points("--bounds", text) for name, text in shared.pairs("--bounds", given).items()
    } or None


def _steps(text: str) -> list[Any]:
    if not text.lstrip().startswith(("{", "[")):
        return shared.parts(text)
    try:
        steps = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise CovaryError(
            f'--steps is not valid JSON: {error}. Write it as {{"select": {{"k": 5}}}}.'
        ) from None
    return steps if isinstance(steps, list) else [steps]
