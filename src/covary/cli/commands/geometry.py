"""Commands for covariance and the geometry around it."""

from dataclasses import replace
from functools import partial
from typing import Annotated

from typer import Option

import covary
from covary.cli import options as shared
from covary.cli import parsing
from covary.cli.application import command
from covary.cli.input_file import InputFile
from covary.cli.output import OutputOptions, check_destinations, note, write
from covary.errors import CovaryError
from covary.messages import Message


@command
def covariance(
    file: InputFile,
    out: OutputOptions,
    columns: shared.ColumnsOption = None,
    exclude: shared.ExcludeOption = None,
    missing: shared.MissingOption = "pairwise",
    ddof: shared.DdofOption = 1,
    shrink: Annotated[str | None, Option(metavar="HOW", help="ledoit-wolf, diagonal, or 0 to 1.")] = None,
    repair: Annotated[bool, Option("--repair", help="Mend a matrix that is indefinite.")] = False,
    against: shared.AgainstOption = None,
    by: shared.ByOption = None,
    weights: shared.WeightsOption = None,
    weight_kind: shared.WeightKindOption = None,
    positive: shared.PositiveOption = None,
    explain: shared.ExplainOption = False,
) -> None:
    """Find the covariances of numeric columns."""
    result = covary.covariance(
        file.source,
        columns=file.columns(columns),
        exclude=file.columns(exclude),
        missing=missing,
        ddof=ddof,
        shrink=parsing.number_or_word(shrink),
        against=against,
        by=by,
        weights=weights,
        weight_kind=weight_kind,
        positive=positive,
    )
    if repair:
        from covary._engine.group_results import Grouped

        if isinstance(result, Grouped):
            repaired = {level: group.repaired() for level, group in result.groups.items()}
            result = replace(result, groups=repaired)
        else:
            result = result.repaired()
    out.show(result, result.explain() if explain else None)


@command
def pca(
    file: InputFile,
    out: OutputOptions,
    columns: shared.ColumnsOption = None,
    exclude: shared.ExcludeOption = None,
    components: Annotated[
        str | None, Option(metavar="N", help="A count, or a share of the variance.")
    ] = None,
    scale: Annotated[bool, Option(help="Standardise the columns first.")] = True,
    scores: Annotated[
        str | None, Option(metavar="OUT", help="Write the table with scores in place of the columns used.")
    ] = None,
    explain: shared.ExplainOption = False,
) -> None:
    """Find the principal components of numeric columns."""
    check_destinations(inputs=[file.path], tables=[scores, out.output])
    file = file.rewritten_to(scores)
    result = covary.pca(
        file.source,
        columns=file.columns(columns),
        exclude=file.columns(exclude),
        components=parsing.number_or_word(components),
        scale=scale,
    )
    if scores is not None:
        write(result.transform(file.new_rows, keep=True), scores)
    out.show(result, result.explain() if explain else None)


@command
def canonical(
    file: InputFile,
    out: OutputOptions,
    left: Annotated[list[str], Option(metavar="COL,...", help="One set of columns.")],
    right: Annotated[list[str], Option(metavar="COL,...", help="The other set.")],
    explain: shared.ExplainOption = False,
) -> None:
    """Find the mixes of two sets of columns that correlate most."""
    result = covary.canonical(file.source, file.columns(left) or [], file.columns(right) or [])
    out.show(result, result.explain() if explain else None)


@command
def conditioning(
    file: InputFile,
    out: OutputOptions,
    columns: shared.ColumnsOption = None,
    exclude: shared.ExcludeOption = None,
    gram: Annotated[bool, Option("--gram", help="Examine MᵀM in place of the matrix M.")] = False,
    ridge: Annotated[float, Option(metavar="X", help="Add this to the diagonal first.")] = 0.0,
    ridge_for: Annotated[
        float | None, Option(metavar="CONDITION", help="Add the ridge that reaches this condition number.")
    ] = None,
    explain: shared.ExplainOption = False,
) -> None:
    """Say how near a matrix is to singular, and why."""
    if ridge and ridge_for is not None:
        raise CovaryError(
            "--ridge and --ridge-for both set the ridge. Give one of them.", code="conflicting_options"
        )
    examine = partial(
        covary.conditioning,
        file.source,
        gram=gram,
        columns=file.columns(columns),
        exclude=file.columns(exclude),
    )
    if ridge_for is not None:
        ridge = examine().ridge_for(ridge_for)
        note(
            Message(
                "A ridge of {ridge:.7g} brings the condition number to {condition:g} or less.",
                code="ridge_chosen",
                ridge=ridge,
                condition=ridge_for,
            )
        )
    result = examine(ridge=ridge)
    out.show(result, result.explain() if explain else None)
