"""Options that several commands share."""

from typing import Annotated

from typer import Option

ColumnsOption = Annotated[
    list[str] | None, Option("--columns", "--column", "-c", metavar="COL,...", help="Use only these columns.")
]
ExcludeOption = Annotated[list[str] | None, Option(metavar="COL,...", help="Leave these columns out.")]
_TARGET = Option("--target", "-t", metavar="COL", help="The column to explain.")
TargetOption = Annotated[str | None, _TARGET]
RequiredTarget = Annotated[str, _TARGET]
AgainstOption = Annotated[str | None, Option(metavar="COL", help="Pair each column with this one only.")]
MissingOption = Annotated[str, Option(metavar="HOW", help="For missing values: pairwise, complete or raise.")]
ByOption = Annotated[str | None, Option(metavar="COL", help="Give a result for each level of this column.")]
WeightsOption = Annotated[str | None, Option(metavar="COL", help="A column of weights.")]
WeightKindOption = Annotated[
    str | None, Option(metavar="NAME", help="What the weights are: frequency, precision or sampling.")
]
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
