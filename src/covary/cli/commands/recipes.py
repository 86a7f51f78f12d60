"""Commands that prepare a table, and that repeat the preparation on new rows."""

from typing import Annotated, NamedTuple

from typer import Argument, Option

import covary
from covary.cli import options as shared
from covary.cli import parsing
from covary.cli.application import command
from covary.cli.input_file import InputFile
from covary.cli.output import check_destinations, note, save, show, write
from covary.errors import CovaryError
from covary.messages import Message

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
PassedTarget = Annotated[
    str | None, Option("--target", "-t", metavar="COL", help="The target, which new rows may lack.")
]
UnchangedOption = Annotated[
    list[str] | None, Option(metavar="COL,...", help="Leave these columns as they are.")
]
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
    exclude: UnchangedOption = None,
    target: PassedTarget = None,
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
    destinations = _choose_destinations(file, output, recipe)
    file = file.rewritten_to(destinations.table)
    fitted = covary.normalize(
        file.source,
        method,
        columns=file.columns(columns),
        exclude=file.columns(exclude),
        target=target,
        axis=axis,
        keep_stats=keep_stats,
        ddof=ddof,
        bounds=parsing.bounds(bounds),
        recipe=True,
    )
    _deliver(fitted, file, destinations, explain=explain, as_json=as_json)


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
    exclude: UnchangedOption = None,
    target: PassedTarget = None,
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
    parsed_bins = parsing.bins(bins)
    if parsed_bins is None:
        raise CovaryError(
            "Say which bins to make: --bins 4, --bins 18,65 or --bins age=18,65.", code="option_needed"
        )

    destinations = _choose_destinations(file, output, recipe)
    file = file.rewritten_to(destinations.table)
    fitted = covary.discretize(
        file.source,
        parsed_bins,
        columns=file.columns(columns),
        exclude=file.columns(exclude),
        target=target,
        strategy=strategy,
        labels=parsing.comma_list(names) if names else labels,
        recipe=True,
    )
    _deliver(fitted, file, destinations, explain=explain, as_json=as_json)


@command
def select(
    file: InputFile,
    target: shared.TargetOption = None,
    max_correlation: Annotated[
        str,
        Option(
            metavar="X", help="The most that two kept columns may share. auto is 0.9, unless it costs fit."
        ),
    ] = "auto",
    min_variance: Annotated[
        float | None, Option(metavar="X", help="The least variance after min-max scaling.")
    ] = None,
    max_vif: Annotated[
        float | None, Option(metavar="X", help="The highest variance inflation factor.")
    ] = None,
    k: Annotated[
        int | None, Option("--k", "-k", metavar="N", help="Keep this many: those that add most.")
    ] = None,
    columns: shared.ColumnsOption = None,
    exclude: UnchangedOption = None,
    as_json: shared.JsonOption = False,
    output: Annotated[
        str | None,
        Option("--output", "-o", metavar="OUT", help="Write the table without the dropped columns."),
    ] = None,
) -> None:
    """Drop constant, copied and redundant columns, with reasons."""
    check_destinations(inputs=[file.path], tables=[output])
    file = file.rewritten_to(output)
    selection = covary.select(
        file.source,
        columns=file.columns(columns),
        exclude=file.columns(exclude),
        target=target,
        max_correlation=parsing.number_or_word(max_correlation),
        min_variance=min_variance,
        max_vif=max_vif,
        k=k,
    )
    if output is not None:
        write(selection.apply(file.new_rows), output)
    show(selection, as_json=as_json)


@command
def prepare(
    file: InputFile,
    target: PassedTarget = None,
    steps: Annotated[
        list[str] | None,
        Option(
            "--steps", "--step", metavar="STEP,...", help='Names, or JSON: {"select": {"k": 5}}. Repeatable.'
        ),
    ] = None,
    exclude: UnchangedOption = None,
    bounds: BoundsOption = None,
    recipe: RecipeOption = None,
    explain: shared.ExplainOption = False,
    as_json: shared.JsonOption = False,
    output: Destination = None,
) -> None:
    """Learn a recipe that prepares a table for a model."""
    parsed_steps = parsing.steps(steps)
    destinations = _choose_destinations(file, output, recipe)
    file = file.rewritten_to(destinations.table)
    fitted = covary.prepare(
        file.source,
        target=target,
        steps=parsed_steps,
        exclude=file.columns(exclude),
        bounds=parsing.bounds(bounds),
    )
    _deliver(fitted, file, destinations, explain=explain, as_json=as_json)


@command
def apply(
    recipe: Annotated[str, Argument(metavar="RECIPE", help="A saved recipe.")],
    file: InputFile,
    output: shared.NewTable,
    invert: Annotated[bool, Option("--invert", help="Undo the recipe's steps instead.")] = False,
) -> None:
    """Apply a saved recipe to new rows."""
    check_destinations(inputs=[recipe, file.path], tables=[output])
    loaded = covary.Recipe.load(recipe)
    write(loaded.invert(file.new_rows) if invert else loaded.apply(file.new_rows), output)


class _Destinations(NamedTuple):
    table: str | None
    recipes: list[str]


def _choose_destinations(file: InputFile, output: str | None, recipe: str | None) -> _Destinations:
    """--output names the recipe if it ends in .json, and otherwise the table."""
    table = output
    recipes = [] if recipe is None else [recipe]
    if output is not None and output.lower().endswith(".json"):
        table = None
        recipes.insert(0, output)
    check_destinations(inputs=[file.path], tables=[table], documents=recipes)
    return _Destinations(table, recipes)


def _deliver(
    recipe: "covary.Recipe", file: InputFile, destinations: _Destinations, *, explain: bool, as_json: bool
) -> None:
    """Write the prepared table and the recipe where asked, and print the recipe."""
    if destinations.table:
        write(recipe.apply(file.new_rows), destinations.table)
    for path in destinations.recipes:
        save(recipe, path)

    show(recipe, recipe.explain() if explain else None, as_json=as_json)
    if not destinations.table and not destinations.recipes:
        note(
            Message(
                "Nothing was written. Add -o OUT.csv for the table, or -o OUT.json for the recipe.",
                code="nothing_written",
            )
        )
