"""The command that compares an old table with a new one."""

from dataclasses import dataclass, replace
from typing import Annotated

from typer import Argument, Exit, Option

import covary
from covary.cli import options as shared
from covary.cli.application import command
from covary.cli.input_file import InputFile
from covary.cli.output import check_destinations, save, show

_CHANGED_STATUS = 1


@dataclass(frozen=True)
class _OldFile(InputFile):
    """The options for reading it apply to the new file too."""

    path: Annotated[
        str, Argument(metavar="OLD", help="The file, folder or quoted pattern to compare against.")
    ]


@command
def drift(
    file: _OldFile,
    new: Annotated[str, Argument(metavar="NEW", help="The later one.")],
    target: Annotated[
        str | None,
        Option("--target", "-t", metavar="COL", help="Order the changes by how far they move this."),
    ] = None,
    check: Annotated[bool, Option("--check", help="Exit with 1 if anything changed.")] = False,
    columns: shared.ColumnsOption = None,
    exclude: shared.ExcludeOption = None,
    weights: shared.WeightsOption = None,
    weight_kind: shared.WeightKindOption = None,
    explain: shared.ExplainOption = False,
    as_json: shared.JsonOption = False,
    output: Annotated[
        str | None, Option("--output", "-o", metavar="HTML", help="Also write an offline page.")
    ] = None,
) -> None:
    """Say what changed from an old table to a new one."""
    check_destinations(inputs=[file.path, new], documents=[output])
    result = covary.drift(
        file.source,
        replace(file, path=new).source,
        target=target,
        columns=file.columns(columns),
        exclude=file.columns(exclude),
        weights=weights,
        weight_kind=weight_kind,
    )
    if output is not None:
        save(result, output)
    show(result, result.explain() if explain else None, as_json=as_json)
    if check and result.changed:
        raise Exit(_CHANGED_STATUS)
