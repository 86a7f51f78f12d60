"""Options that several commands share."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from covary.errors import CovaryError

if TYPE_CHECKING:
    from covary._engine.source import Source

ColumnsOption = Annotated[
    list[str] | None, Option("--columns", "--column", "-c", metavar="COL,...", help="Use only these columns.")
]
ExcludeOption = Annotated[
    list[str] | None, Option("--exclude", metavar="COL,...", help="Leave these columns out.")
]
TargetOption = Annotated[str | None, Option("--target", "-t", metavar="COL", help="The column to explain.")]
RequiredTarget = Annotated[str, Option("--target", "-t", metavar="COL", help="The column to explain.")]
AgainstOption = Annotated[str | None, Option(metavar="COL", help="Pair each column with this one only.")]
MissingOption = Annotated[str, Option(help="pairwise, complete or raise.")]
ByOption = Annotated[str | None, Option(metavar="COL", help="Give a result for each level of this column.")]
WeightsOption = Annotated[str | None, Option(metavar="COL", help="A column of counts or probabilities.")]
PositiveOption = Annotated[
    str | None, Option(metavar="LEVEL", help="The level of a two-valued target that counts as 1.")
]
JsonOption = Annotated[bool, Option("--json", help="Print the result as JSON.")]
ExplainOption = Annotated[bool, Option("--explain", help="Show the working.")]
TableOutput = Annotated[
    str | None,
    Option("--output", "-o", metavar="OUT", help="Also write the result as a .csv or .parquet table."),
]


def column_names(source: "Source", given: list[str] | None) -> list[str] | None:
    """Names given one to an option, or several with commas. A name that holds a comma stays whole."""
    if not given:
        return None
    return [
        name
        for text in given
        for name in ([text] if text in source.names else map(str.strip, text.split(",")))
    ]


def pairs(option: str, given: list[str] | None) -> dict[str, str]:
    """Parse COLUMN=VALUE settings."""
    parsed = {}
    for text in given or []:
        name, equals, value = text.partition("=")
        if not equals:
            raise CovaryError(f"{option} takes COLUMN=VALUE, not {text!r}.")
        parsed[name] = value
    return parsed
