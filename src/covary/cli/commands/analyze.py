"""The main command."""

from pathlib import Path
from typing import Annotated

from typer import Option

import covary
from covary.cli import options as shared
from covary.cli.application import command
from covary.cli.input_file import InputFile
from covary.cli.output import check_destinations, note_written, show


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
    report = output or _default_report_name(file.path)
    check_destinations(inputs=[file.path], documents=[report])

    analysis = covary.analyze(file.source, target, exclude=file.columns(exclude), positive=positive)
    analysis.save(report)
    show(analysis, as_json=as_json)
    note_written(report)


def _default_report_name(path: str) -> str:
    if path == "-":
        return "stdin.report.html"
    stem = Path(path).stem.replace("*", "").replace("?", "")
    return f"{stem or 'table'}.report.html"
