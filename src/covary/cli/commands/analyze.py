"""The main command."""

from pathlib import Path
from typing import Annotated

from typer import Option

import covary
from covary.cli import options as shared
from covary.cli.application import command
from covary.cli.input_file import InputFile
from covary.cli.output import check_destinations, note, show


@command
def analyze(
    file: InputFile,
    target: shared.TargetOption = None,
    exclude: shared.ExcludeOption = None,
    positive: shared.PositiveOption = None,
    as_json: shared.JsonOption = False,
    output: Annotated[
        str | None,
        Option("--output", "-o", metavar="HTML", help="The report. By default FILE's stem + .report.html."),
    ] = None,
) -> None:
    """Print the main findings, and write a report.

    They say what relates to what, what goes with a target, and what would mislead.
    """
    stem = "stdin" if file.path == "-" else Path(file.path).stem.replace("*", "").replace("?", "") or "table"
    report = output or f"{stem}.report.html"
    check_destinations([file.path], others=[report])
    analysis = covary.analyze(file.source, target, exclude=file.columns(exclude), positive=positive)
    analysis.save(report)
    show(analysis, as_json=as_json)
    note(f"Wrote {report}")
