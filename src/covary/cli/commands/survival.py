"""The command for times that may not have ended."""

from typing import Annotated

from typer import Option

import covary
from covary.cli import options as shared
from covary.cli import parsing
from covary.cli.application import command
from covary.cli.input_file import InputFile
from covary.cli.output import OutputOptions


@command
def survival(
    file: InputFile,
    out: OutputOptions,
    time: Annotated[str, Option(metavar="COL", help="How long each row was followed.")],
    event: Annotated[str, Option(metavar="COL", help="Whether the time ended then: 1, true or yes.")],
    by: Annotated[str | None, Option(metavar="COL", help="Compare the levels of this column.")] = None,
    weights: shared.WeightsOption = None,
    weight_kind: shared.WeightKindOption = None,
    positive: Annotated[
        str | None, Option(metavar="LEVEL", help="The value of --event that means ended.")
    ] = None,
    at: Annotated[
        str | None, Option(metavar="TIME,...", help="Also give the share that lasts beyond these times.")
    ] = None,
    quantile: Annotated[
        str | None, Option(metavar="SHARE,...", help="Also give the times by which these shares have ended.")
    ] = None,
    confidence: shared.ConfidenceOption = 0.95,
    explain: shared.ExplainOption = False,
) -> None:
    """Give Kaplan-Meier curves, medians and the log-rank test."""
    from covary._display.result import Working

    times = parsing.numbers("--at", at) if at else []
    shares = parsing.numbers("--quantile", quantile) if quantile else []
    result = covary.survival(
        file.source,
        time,
        event,
        by=by,
        weights=weights,
        weight_kind=weight_kind,
        positive=positive,
        confidence=confidence,
    )

    steps = result._readings(times, shares)
    if explain:
        steps += result.explain().steps
    out.show(result, Working(steps) if steps else None)
