"""Commands that relate columns to one another, or a series to its past."""

from typing import Annotated

from typer import Argument, Option

import covary
from covary.cli import options as shared
from covary.cli import parsing
from covary.cli.application import command
from covary.cli.input_file import InputFile
from covary.cli.output import OutputOptions
from covary.errors import CovaryError

BinsOption = Annotated[
    list[str] | None,
    Option(metavar="[COL=]N", help="How many bins to cut numbers into. Repeatable by column."),
]


@command
def associate(
    file: InputFile,
    out: OutputOptions,
    columns: shared.ColumnsOption = None,
    exclude: shared.ExcludeOption = None,
    against: shared.AgainstOption = None,
) -> None:
    """Measure how strongly columns of any kinds are related."""
    out.show(
        covary.associate(
            file.source, columns=file.columns(columns), exclude=file.columns(exclude), against=against
        )
    )


@command
def correlate(
    file: InputFile,
    out: OutputOptions,
    columns: shared.ColumnsOption = None,
    exclude: shared.ExcludeOption = None,
    method: Annotated[str, Option(metavar="NAME", help="pearson, spearman or kendall.")] = "pearson",
    against: shared.AgainstOption = None,
    given: Annotated[list[str] | None, Option(metavar="COL,...", help="Hold these columns fixed.")] = None,
    by: shared.ByOption = None,
    missing: shared.MissingOption = "pairwise",
    adjust: Annotated[
        str, Option(metavar="HOW", help="For p-values: holm, fdr, bonferroni or none.")
    ] = "holm",
    confidence: shared.ConfidenceOption = 0.95,
    weights: shared.WeightsOption = None,
    weight_kind: shared.WeightKindOption = None,
    positive: shared.PositiveOption = None,
    explain: shared.ExplainOption = False,
) -> None:
    """Correlate numeric columns, with p-values and intervals."""
    result = covary.correlate(
        file.source,
        columns=file.columns(columns),
        exclude=file.columns(exclude),
        method=method,
        against=against,
        given=file.columns(given),
        by=by,
        missing=missing,
        adjust=adjust,
        confidence=confidence,
        weights=weights,
        weight_kind=weight_kind,
        positive=positive,
    )
    out.show(result, result.explain() if explain else None)


@command
def information(
    file: InputFile,
    out: OutputOptions,
    columns: shared.ColumnsOption = None,
    exclude: shared.ExcludeOption = None,
    bins: BinsOption = None,
    strategy: shared.StrategyOption = "frequency",
    base: Annotated[float, Option(metavar="X", help="The base of the logarithm.")] = 2,
    against: shared.AgainstOption = None,
    weights: shared.WeightsOption = None,
    weight_kind: shared.WeightKindOption = None,
    explain: shared.ExplainOption = False,
) -> None:
    """Measure entropy and mutual information."""
    result = covary.information(
        file.source,
        columns=file.columns(columns),
        exclude=file.columns(exclude),
        bins=parsing.bins(bins),
        strategy=strategy,
        base=base,
        against=against,
        weights=weights,
        weight_kind=weight_kind,
    )
    out.show(result, result.explain() if explain else None)


@command
def rank(
    file: InputFile,
    out: OutputOptions,
    target: shared.RequiredTarget,
    by: Annotated[
        str, Option(metavar="NAME", help="strength, added, pearson, spearman, kendall, mi or nmi.")
    ] = "strength",
    columns: shared.ColumnsOption = None,
    exclude: shared.ExcludeOption = None,
    bins: BinsOption = None,
    positive: shared.PositiveOption = None,
) -> None:
    """Rank columns by how strongly each goes with a target."""
    result = covary.rank(
        file.source,
        target,
        by=by,
        columns=file.columns(columns),
        exclude=file.columns(exclude),
        bins=parsing.bins(bins),
        positive=positive,
    )
    out.show(result)


@command
def autocorrelate(
    file: InputFile,
    out: OutputOptions,
    series: Annotated[str | None, Argument(metavar="COL", help="The same as --column.")] = None,
    column: Annotated[str | None, Option("--column", "-c", metavar="COL", help="The series.")] = None,
    max_lag: Annotated[int | None, Option(metavar="N", help="The longest lag, in steps.")] = None,
    time: Annotated[str | None, Option(metavar="COL", help="Each row's date or time.")] = None,
    step: Annotated[
        str | None, Option(metavar="SIZE", help="Average within steps: a number, or day, week, month...")
    ] = None,
    confidence: shared.ConfidenceOption = 0.95,
    explain: shared.ExplainOption = False,
) -> None:
    """Correlate a series with its past, and find its periods."""
    if series is not None and column is not None:
        raise CovaryError(
            "Both {series!r} and {column!r} are given as the series. Name one.",
            code="conflicting_options",
            series=series,
            column=column,
        )
    result = covary.autocorrelate(
        file.source,
        series if column is None else column,
        max_lag=max_lag,
        time=time,
        step=parsing.number_or_word(step),
        confidence=confidence,
    )
    out.show(result, result.explain() if explain else None)
