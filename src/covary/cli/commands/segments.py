"""The command that finds where a target is unusual."""

from typing import Annotated

from typer import Option

import covary
from covary.cli import options as shared
from covary.cli.application import command
from covary.cli.input_file import InputFile
from covary.cli.output import OutputOptions


@command
def segments(
    file: InputFile,
    out: OutputOptions,
    target: shared.RequiredTarget,
    depth: Annotated[int, Option(metavar="N", help="The most conditions in a segment.")] = 3,
    k: Annotated[int, Option("--k", "-k", metavar="N", help="The most segments.")] = 5,
    min_share: Annotated[float, Option(metavar="SHARE", help="The least share of the rows in one.")] = 0.01,
    columns: shared.ColumnsOption = None,
    exclude: shared.ExcludeOption = None,
    positive: shared.PositiveOption = None,
    cluster: Annotated[str | None, Option(metavar="COL", help="Hold this column's groups out whole.")] = None,
    weights: shared.WeightsOption = None,
    weight_kind: shared.WeightKindOption = None,
    explain: shared.ExplainOption = False,
) -> None:
    """Find the groups in which a target is unusually high or low."""
    result = covary.segments(
        file.source,
        target,
        depth=depth,
        k=k,
        min_share=min_share,
        columns=file.columns(columns),
        exclude=file.columns(exclude),
        positive=positive,
        cluster=cluster,
        weights=weights,
        weight_kind=weight_kind,
    )
    out.show(result, result.explain() if explain else None)
