"""The main command."""

from pathlib import Path
from typing import Annotated

from typer import Option

import covary
from covary._data.atomic import check_writable
from covary.cli import options as shared
from covary.cli.application import command
from covary.cli.input_file import InputFile
from covary.cli.output import note, show


@command
def analyze(
    file: InputFile,
    target: shared.TargetOption = None,
    exclude: shared.ExcludeOption = None,
    positive: shared.PositiveOption = None,
    output: Annotated[
        str | None,
        Option("--output", "-o", metavar="HTML", help="The report. By default FILE's stem + .report.html."),
    ] = None,
    as_json: shared.JsonOption = False,
) -> None:
    """Find what relates to what, what goes with a target, and what would mislead; write a report."""
    stem = "stdin" if file.path == "-" else Path(file.path).stem.replace("*", "").replace("?", "") or "table"
    report = output or f"{stem}.report.html"
    check_writable(report, inputs=[file.path])
    source = file.open()
    analysis = covary.analyze(source, target, exclude=shared.column_names(source, exclude), positive=positive)
    analysis.save(report)
    show(analysis, as_json=as_json)
    note(f"Wrote {report}")
