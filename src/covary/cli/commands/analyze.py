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
    focus: Annotated[
        list[str] | None, Option(metavar="COL,...", help="Always report these, and never leave them out.")
    ] = None,
    keep: Annotated[
        list[str] | None,
        Option(metavar="COL,...", help="Use these as ordinary features, whatever they seem."),
    ] = None,
    cluster: Annotated[str | None, Option(metavar="COL", help="Groups of rows that are alike.")] = None,
    time: Annotated[str | None, Option(metavar="COL", help="Puts the rows in order of time.")] = None,
    event: Annotated[
        str | None, Option(metavar="COL", help="The target is a time, and this says whether it ended.")
    ] = None,
    weights: Annotated[str | None, Option(metavar="COL", help="A column of weights.")] = None,
    weight_kind: Annotated[
        str | None, Option(metavar="NAME", help="frequency, precision or sampling.")
    ] = None,
    exposure: Annotated[
        str | None, Option(metavar="COL", help="The time or size over which each count arose.")
    ] = None,
    family: Annotated[
        str, Option(metavar="NAME", help="auto, linear, logistic, poisson, negbin, ordinal or multinomial.")
    ] = "auto",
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

    analysis = covary.analyze(
        file.source,
        target,
        focus=file.columns(focus),
        keep=file.columns(keep),
        cluster=cluster,
        time=time,
        event=event,
        weights=weights,
        weight_kind=weight_kind,
        exposure=exposure,
        family=family,
        exclude=file.columns(exclude),
        positive=positive,
    )
    analysis.save(report)
    show(analysis, as_json=as_json)
    note_written(report)


def _default_report_name(path: str) -> str:
    if path == "-":
        return "stdin.report.html"
    stem = Path(path).stem.replace("*", "").replace("?", "")
    return f"{stem or 'table'}.report.html"
