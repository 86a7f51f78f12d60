"""Commands that relate columns to one another."""

from typing import Annotated, Any

from typer import Option

import covary
from covary.cli import options as shared
from covary.cli.application import command
from covary.cli.input_file import InputFile
from covary.cli.output import show
from covary.errors import CovaryError

BinsOption = Annotated[list[str] | None, Option(metavar="N|COL=N", help="How many bins to cut numbers into.")]


@command
def correlate(
    file: InputFile,
    columns: shared.ColumnsOption = None,
    method: Annotated[str, Option(help="pearson, spearman or kendall.")] = "pearson",
    against: shared.AgainstOption = None,
    given: Annotated[list[str] | None, Option(metavar="COL,...", help="Hold these columns fixed.")] = None,
    by: shared.ByOption = None,
    missing: shared.MissingOption = "pairwise",
    adjust: Annotated[str, Option(help="holm, fdr, bonferroni or none.")] = "holm",
    confidence: Annotated[float, Option(help="The coverage of the intervals.")] = 0.95,
    weights: shared.WeightsOption = None,
    positive: shared.PositiveOption = None,
    explain: shared.ExplainOption = False,
    as_json: shared.JsonOption = False,
    output: shared.TableOutput = None,
) -> None:
    """Correlate numeric columns, with p-values and intervals."""
    source = file.open()
    result = covary.correlate(
        source,
        columns=shared.column_names(source, columns),
        method=method,
        against=against,
        given=shared.column_names(source, given),
        by=by,
        missing=missing,
        adjust=adjust,
        confidence=confidence,
        weights=weights,
        positive=positive,
    )
    show(result, as_json=as_json, explain=explain, output=output, inputs=[file.path])


@command
def associate(
    file: InputFile,
    columns: shared.ColumnsOption = None,
    against: shared.AgainstOption = None,
    as_json: shared.JsonOption = False,
    output: shared.TableOutput = None,
) -> None:
    """Measure how strongly each pair of columns is related, whatever their kinds."""
    source = file.open()
    result = covary.associate(source, columns=shared.column_names(source, columns), against=against)
    show(result, as_json=as_json, output=output, inputs=[file.path])


@command
def information(
    file: InputFile,
    columns: shared.ColumnsOption = None,
    bins: BinsOption = None,
    strategy: Annotated[str, Option(help="frequency or width.")] = "frequency",
    base: Annotated[float, Option(help="The base of the logarithm.")] = 2,
    against: shared.AgainstOption = None,
    weights: shared.WeightsOption = None,
    explain: shared.ExplainOption = False,
    as_json: shared.JsonOption = False,
    output: shared.TableOutput = None,
) -> None:
    """Measure entropy and mutual information."""
    source = file.open()
    names = shared.column_names(source, columns)
    result = covary.information(
        source,
        columns=names,
        bins=_bins(bins),
        strategy=strategy,
        base=base,
        against=against,
        weights=weights,
    )
    show(result, as_json=as_json, explain=explain, output=output, inputs=[file.path])


@command
def rank(
    file: InputFile,
    target: shared.RequiredTarget,
    by: Annotated[str, Option(help="strength, pearson, spearman, kendall, mi or nmi.")] = "strength",
    columns: shared.ColumnsOption = None,
    exclude: shared.ExcludeOption = None,
    bins: BinsOption = None,
    positive: shared.PositiveOption = None,
    as_json: shared.JsonOption = False,
    output: shared.TableOutput = None,
) -> None:
    """Rank the columns by how strongly each goes with a target."""
    source = file.open()
    names, left_out = shared.column_names(source, columns), shared.column_names(source, exclude)
    result = covary.rank(
        source, target, by=by, columns=names, exclude=left_out, bins=_bins(bins), positive=positive
    )
    show(result, as_json=as_json, output=output, inputs=[file.path])


def _bins(given: list[str] | None) -> Any:
    if not given:
        return None
    try:
        if len(given) == 1 and "=" not in given[0]:
            return int(given[0])
        return {name: int(count) for name, count in shared.pairs("--bins", given).items()}
    except ValueError:
        raise CovaryError(
            f"--bins takes a count, or COLUMN=COUNT for each column, not {' '.join(given)!r}."
        ) from None
