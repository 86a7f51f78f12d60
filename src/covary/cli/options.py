"""Options that several commands share, and the parsing of their values."""

import datetime
from typing import Annotated, Any

from typer import Option

from covary.errors import CovaryError

ColumnsOption = Annotated[
    list[str] | None, Option("--columns", "--column", "-c", metavar="COL,...", help="Use only these columns.")
]
ExcludeOption = Annotated[list[str] | None, Option(metavar="COL,...", help="Leave these columns out.")]
_TARGET = Option("--target", "-t", metavar="COL", help="The column to explain.")
TargetOption = Annotated[str | None, _TARGET]
RequiredTarget = Annotated[str, _TARGET]
AgainstOption = Annotated[str | None, Option(metavar="COL", help="Pair each column with this one only.")]
MissingOption = Annotated[str, Option(metavar="HOW", help="For gaps: pairwise, complete or raise.")]
ByOption = Annotated[str | None, Option(metavar="COL", help="Give a result for each level of this column.")]
WeightsOption = Annotated[str | None, Option(metavar="COL", help="A column of counts or probabilities.")]
PositiveOption = Annotated[
    str | None, Option(metavar="LEVEL", help="Of a column's two levels, the one that counts as 1.")
]
ConfidenceOption = Annotated[float, Option(metavar="SHARE", help="The coverage of the intervals.")]
StrategyOption = Annotated[str, Option(metavar="HOW", help="Bins of equal frequency or width.")]
DdofOption = Annotated[int, Option(metavar="N", help="1 for a sample's spread, 0 for a population's.")]
JsonOption = Annotated[bool, Option("--json", help="Print the result as JSON.")]
ExplainOption = Annotated[bool, Option("--explain", help="Show the working.")]
NewTable = Annotated[
    str, Option("--output", "-o", metavar="OUT", help="The .csv or .parquet table to write.")
]


def pairs(option: str, given: list[str] | None) -> dict[str, str]:
    """Parse COL=VALUE settings."""
    parsed = {}
    for text in given or []:
        name, equals, value = text.partition("=")
        if not equals:
            raise CovaryError(f"{option} takes COL=VALUE, not {text!r}.")
        parsed[name] = value
    return parsed


def parts(text: str) -> list[str]:
    return [part.strip() for part in text.split(",")]


def number_or_word(text: str | None) -> Any:
    """The function that gets it says which words it takes."""
    try:
        return text and (int(text) if text.strip().removeprefix("-").isdecimal() else float(text))
    except ValueError:
        return text


def points(option: str, text: str) -> list[Any]:
    for parse in (float, datetime.datetime.fromisoformat):
        try:
            return list(map(parse, parts(text.removesuffix(","))))
        except ValueError:
            continue
    raise CovaryError(f"{option} takes numbers or dates with commas between them, not {text!r}.")


def bins(given: list[str] | None) -> Any:
    """A count or cut points, for every column or by column."""

    def count_or_cuts(text: str) -> Any:
        return count if isinstance(count := number_or_word(text), int) else points("--bins", text)

    if given and len(given) == 1 and "=" not in given[0]:
        return count_or_cuts(given[0])
    return {name: count_or_cuts(text) for name, text in pairs("--bins", given).items()} or None
