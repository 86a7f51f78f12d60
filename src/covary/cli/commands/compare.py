"""The command that compares groups."""

from typing import Annotated

from typer import Option

import covary
from covary.cli import options as shared
from covary.cli.application import command
from covary.cli.input_file import InputFile
from covary.cli.output import OutputOptions, check_destinations, save


@command
def compare(
    file: InputFile,
    out: OutputOptions,
    target: shared.RequiredTarget,
    by: Annotated[str, Option(metavar="COL", help="The column of groups.")],
    given: Annotated[list[str] | None, Option(metavar="COL,...", help="Hold these columns fixed.")] = None,
    absorb: Annotated[
        list[str] | None,
        Option(metavar="COL,...", help="Hold these columns' levels fixed too, however many."),
    ] = None,
    cluster: Annotated[
        list[str] | None, Option(metavar="COL,...", help="Cluster the errors by one or two columns.")
    ] = None,
    weights: shared.WeightsOption = None,
    weight_kind: shared.WeightKindOption = None,
    reference: Annotated[
        str | None, Option(metavar="LEVEL", help="The group that the others are compared with.")
    ] = None,
    curves: Annotated[bool, Option(help="Hold numbers fixed by curves, and not by lines.")] = True,
    se: Annotated[str | None, Option(metavar="NAME", help="Standard errors: classical, hc1 or hc3.")] = None,
    positive: shared.PositiveOption = None,
    confidence: shared.ConfidenceOption = 0.95,
    exclude: Annotated[
        list[str] | None, Option(metavar="COL,...", help="Never offer these columns as candidates.")
    ] = None,
    document: Annotated[
        str | None,
        Option("--save", metavar="FILE", help="Write a page (.html), or .docx, .xlsx, .md or .tex."),
    ] = None,
    explain: shared.ExplainOption = False,
) -> None:
    """Ask whether the target differs between groups, and why."""
    from covary.comparison.result import is_page_name
    from covary.export.saving import check_document_name

    if document is not None and not is_page_name(document):
        check_document_name(document)
    check_destinations(inputs=[file.path], tables=[out.output], documents=[document])
    result = covary.compare(
        file.source,
        target,
        by,
        file.columns(given),
        absorb=file.columns(absorb),
        cluster=file.columns(cluster),
        weights=weights,
        weight_kind=weight_kind,
        reference=reference,
        curves=curves,
        se=se,
        positive=positive,
        confidence=confidence,
        exclude=file.columns(exclude),
    )
    if document is not None:
        save(result, document)
    out.show(result, result.explain() if explain else None)
