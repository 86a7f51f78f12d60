"""Commands that describe a file and its columns."""

from typing import Annotated

from typer import Option

import covary
from covary.cli import options as shared
from covary.cli.application import command
from covary.cli.input_file import InputFile, SavedFile
from covary.cli.output import OutputOptions, show


@command
def inspect(file: SavedFile, as_json: shared.JsonOption = False) -> None:
    """Show how a file is read, and all that is left out."""
    given = {keyword: value for keyword, value in vars(file.read_options()).items() if value is not None}
    show(covary.inspect(file.path, **given), as_json=as_json)


@command
def profile(
    file: InputFile,
    out: OutputOptions,
    columns: shared.ColumnsOption = None,
    exclude: shared.ExcludeOption = None,
    by: shared.ByOption = None,
    weights: shared.WeightsOption = None,
    weight_kind: shared.WeightKindOption = None,
) -> None:
    """Give each column's kind, missing values, centre, spread and shape."""
    out.show(
        covary.profile(
            file.source,
            columns=file.columns(columns),
            exclude=file.columns(exclude),
            by=by,
            weights=weights,
            weight_kind=weight_kind,
        )
    )


@command
def outliers(
    file: InputFile,
    out: OutputOptions,
    columns: shared.ColumnsOption = None,
    exclude: shared.ExcludeOption = None,
    method: Annotated[str, Option(metavar="NAME", help="iqr, sd or mad.")] = "iqr",
    threshold: Annotated[
        float | None, Option(metavar="X", help="By default 1.5, 3 or 3.5, by method.")
    ] = None,
    center: Annotated[str | None, Option(metavar="NAME", help="mean or median.")] = None,
) -> None:
    """Count the values far from the rest; -o lists them."""
    result = covary.outliers(
        file.source,
        columns=file.columns(columns),
        exclude=file.columns(exclude),
        method=method,
        threshold=threshold,
        center=center,
    )
    out.show(result)
