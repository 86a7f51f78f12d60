"""Commands that describe a file and its columns."""

from typing import Annotated

from typer import Option

import covary
from covary.cli import options as shared
from covary.cli.application import command
from covary.cli.input_file import InputFile
from covary.cli.output import show


@command
def inspect(file: InputFile, as_json: shared.JsonOption = False) -> None:
    """Show how the file is read, and every line or cell that is left out."""
    show(covary.inspect(file.path, **vars(file.read_options())), as_json=as_json)


@command
def profile(
    file: InputFile,
    columns: shared.ColumnsOption = None,
    by: shared.ByOption = None,
    weights: shared.WeightsOption = None,
    as_json: shared.JsonOption = False,
    output: shared.TableOutput = None,
) -> None:
    """Describe each column: its kind, gaps, centre, spread and shape."""
    source = file.open()
    result = covary.profile(source, columns=shared.column_names(source, columns), by=by, weights=weights)
    show(result, as_json=as_json, output=output, inputs=[file.path])


@command
def outliers(
    file: InputFile,
    columns: shared.ColumnsOption = None,
    method: Annotated[str, Option(help="iqr, sd or mad.")] = "iqr",
    threshold: Annotated[float | None, Option(help="By default 1.5, 3 or 3.5, by method.")] = None,
    center: Annotated[str | None, Option(help="mean or median.")] = None,
    as_json: shared.JsonOption = False,
    output: shared.TableOutput = None,
) -> None:
    """Count the values that lie far from the rest of their column; -o lists them."""
    source = file.open()
    names = shared.column_names(source, columns)
    result = covary.outliers(source, columns=names, method=method, threshold=threshold, center=center)
    show(result, as_json=as_json, output=output, inputs=[file.path])
