"""The command that sets saved models side by side."""

from collections.abc import Mapping
from typing import Annotated

from typer import Argument, Option

import covary
from covary.cli import options as shared
from covary.cli import output as outputs
from covary.cli import parsing
from covary.cli.application import command

_TIDY_SUFFIXES = (".csv", ".parquet")


@command
def table(
    models: Annotated[list[str], Argument(metavar="MODEL", help="Files that regress --save wrote.")],
    output: Annotated[
        list[str] | None,
        Option(
            "--output",
            "-o",
            metavar="OUT",
            help="Write a .docx, .xlsx, .html, .md or .tex; or a tidy .csv or .parquet. May be repeated.",
        ),
    ] = None,
    names: Annotated[
        list[str] | None,
        Option("--name", metavar="TEXT", help="Once for each model: its heading, if not its file's name."),
    ] = None,
    show: Annotated[str, Option(metavar="NAME", help="Below each estimate: interval, se or p.")] = "interval",
    ratios: Annotated[bool, Option(help="Give odds, rate and hazard ratios, or else coefficients.")] = True,
    stars: Annotated[bool, Option("--stars", help="Mark p-values below 0.05, 0.01 and 0.001.")] = False,
    decimals: Annotated[int | None, Option(metavar="N", help="The decimals of every estimate.")] = None,
    features: Annotated[
        list[str] | None,
        Option("--features", "-f", metavar="COL,...", help="Show these, in this order."),
    ] = None,
    labels: Annotated[
        list[str] | None,
        Option("--labels", "--label", metavar="COL=TEXT", help="The words for a column, or for COL=LEVEL."),
    ] = None,
    title: Annotated[str | None, Option(metavar="TEXT", help="The table's caption.")] = None,
    as_json: shared.JsonOption = False,
    explain: shared.ExplainOption = False,
) -> None:
    """Set saved models side by side, as journals print them."""
    from covary.export.models.table import check_names
    from covary.export.saving import check_document_name

    tidy = [path for path in output or [] if path.lower().endswith(_TIDY_SUFFIXES)]
    documents = [path for path in output or [] if path not in tidy]
    for path in documents:
        check_document_name(path)
    outputs.check_destinations(inputs=models, tables=tidy, documents=documents)
    if names:
        check_names(names, len(models))

    loaded = covary.table(dict(zip(names, models, strict=True)) if names else models).models
    result = covary.table(
        loaded,
        show=show,
        ratios=ratios,
        stars=stars,
        decimals=decimals,
        features=parsing.names(features, [name for model in loaded.values() for name in model.features]),
        labels=_labels(labels or [], loaded),
        title=title,
    )
    for path in documents:
        outputs.save(result, path)
    for path in tidy:
        outputs.write(result.to_frame(), path)
    outputs.show(result, result.explain() if explain else None, as_json=as_json)


def _labels(texts: list[str], models: Mapping[str, "covary.Model"]) -> dict[str, str]:
    """Both a term and its label may hold an equals sign, so the longest term that fits is taken."""
    from covary.export.models.equations import equations_of

    equations = [equation for name, model in models.items() for equation in equations_of(name, model)]
    terms = {key.term for equation in equations for key in equation.findings}
    labels: dict[str, str] = {}
    for text in texts:
        term = max((term for term in terms if text.startswith(f"{term}=")), key=len, default=None)
        labels |= {term: text.removeprefix(f"{term}=")} if term else parsing.assignments("--label", [text])
    return labels
