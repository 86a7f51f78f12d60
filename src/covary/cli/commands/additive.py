"""The command that fits an additive model."""

from typing import Annotated

from typer import Option

import covary
from covary.cli import options as shared
from covary.cli import parsing
from covary.cli.application import command
from covary.cli.input_file import InputFile
from covary.cli.output import OutputOptions, check_destinations, save, write


@command
def additive(
    file: InputFile,
    out: OutputOptions,
    target: shared.RequiredTarget,
    features: Annotated[
        list[str] | None,
        Option("--features", "--feature", "-f", metavar="COL,...", help="The columns to explain it by."),
    ] = None,
    exclude: shared.ExcludeOption = None,
    pairs: Annotated[str, Option(metavar="N", help="The most pairs to keep, or auto.")] = "auto",
    pair: Annotated[
        list[str] | None, Option(metavar="COL,COL", help="Fit this pair, and choose none. Repeatable.")
    ] = None,
    family: Annotated[str, Option(metavar="NAME", help="auto, linear, poisson or logistic.")] = "auto",
    positive: shared.PositiveOption = None,
    cluster: Annotated[str | None, Option(metavar="COL", help="Hold this column's groups out whole.")] = None,
    time: Annotated[
        str | None, Option(metavar="COL", help="Hold out whole stretches of this column.")
    ] = None,
    weights: Annotated[str | None, Option(metavar="COL", help="A column of weights.")] = None,
    weight_kind: shared.WeightKindOption = None,
    model_path: Annotated[
        str | None, Option("--save", metavar="MODEL", help="Save the model as JSON, for covary predict.")
    ] = None,
    contributions: Annotated[
        str | None, Option(metavar="OUT", help="Write each row's prediction, split by term, as a table.")
    ] = None,
    explain: shared.ExplainOption = False,
) -> None:
    """Fit a curve for each column, and the few pairs that matter."""
    check_destinations(inputs=[file.path], tables=[out.output, contributions], documents=[model_path])
    named_pairs = [[name.strip() for name in text.split(",")] for text in pair or ()]
    model = covary.additive(
        file.source,
        target,
        file.columns(features),
        exclude=file.columns(exclude),
        pairs=named_pairs or parsing.number_or_word(pairs),
        family=family,
        positive=positive,
        cluster=cluster,
        time=time,
        weights=weights,
        weight_kind=weight_kind,
    )
    if model_path is not None:
        save(model, model_path)
    if contributions is not None:
        write(model.contributions(file.source), contributions)
    out.show(model, model.explain() if explain else None)
