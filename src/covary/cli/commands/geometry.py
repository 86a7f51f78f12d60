"""Commands for covariance and the geometry around it."""

from dataclasses import replace
from typing import Annotated

from typer import Option

import covary
from covary.cli import options as shared
from covary.cli.application import command
from covary.cli.input_file import InputFile
from covary.cli.output import Output, check_destinations, note, write
from covary.errors import CovaryError


@command
def covariance(
    file: InputFile,
    out: Output,
    columns: shared.ColumnsOption = None,
    missing: shared.MissingOption = "pairwise",
    ddof: shared.DdofOption = 1,
    shrink: Annotated[str | None, Option(metavar="HOW", help="ledoit-wolf, diagonal, or 0 to 1.")] = None,
    repair: Annotated[bool, Option("--repair", help="Mend a matrix that is indefinite.")] = False,
    against: shared.AgainstOption = None,
    by: shared.ByOption = None,
    weights: shared.WeightsOption = None,
    positive: shared.PositiveOption = None,
    explain: shared.ExplainOption = False,
) -> None:
    """Find the covariances of numeric columns."""
    result = covary.covariance(
        file.source,
        columns=file.columns(columns),
        missing=missing,
        ddof=ddof,
        shrink=shared.number_or_word(shrink),
        against=against,
        by=by,
        weights=weights,
        positive=positive,
    )
    if repair and by is not None:
        result = replace(result, groups={level: group.repaired() for level, group in result.groups.items()})
    elif repair:
        result = result.repaired()
    out.show(result, explain and result.explain())


@command
def pca(
    file: InputFile,
    out: Output,
    columns: shared.ColumnsOption = None,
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
    check_destinations([file.path], [scores, out.output])
    wanted = shared.number_or_word(components)
    result = covary.pca(file.source, columns=file.columns(columns), components=wanted, scale=scale)
    if scores is not None:
        write(result.transform(file.source, keep=True), scores)
    out.show(result, explain and result.explain())


@command
def canonical(
    file: InputFile,
    out: Output,
    left: Annotated[list[str], Option(metavar="COL,...", help="One set of columns.")],
    right: Annotated[list[str], Option(metavar="COL,...", help="The other set.")],
    explain: shared.ExplainOption = False,
) -> None:
    """Find the mixes of two sets of columns that correlate most."""
    result = covary.canonical(file.source, file.columns(left) or [], file.columns(right) or [])
    out.show(result, explain and result.explain())


@command
def conditioning(
    file: InputFile,
    out: Output,
    columns: shared.ColumnsOption = None,
    gram: Annotated[bool, Option("--gram", help="Examine MᵀM in place of the matrix M.")] = False,
    ridge: Annotated[float, Option(metavar="X", help="Add this to the diagonal first.")] = 0.0,
    ridge_for: Annotated[
        float | None, Option(metavar="CONDITION", help="Add the ridge that reaches this condition number.")
    ] = None,
    explain: shared.ExplainOption = False,
) -> None:
    """Say how near a matrix is to singular, and why."""
    if ridge and ridge_for is not None:
        raise CovaryError("--ridge and --ridge-for both set the ridge. Give one of them.")
    names = file.columns(columns)
    if ridge_for is not None:
        ridge = covary.conditioning(file.source, gram=gram, columns=names).ridge_for(ridge_for)
        note(f"A ridge of {ridge:.7g} brings the condition number to {ridge_for:g} or less.")
    result = covary.conditioning(file.source, gram=gram, ridge=ridge, columns=names)
    out.show(result, explain and result.explain())
