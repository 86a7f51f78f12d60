"""The commands that fit a model and predict with it."""

from typing import Annotated

from typer import Argument, Option

import covary
from covary.cli.application import command
from covary.cli.input_file import InputFile
from covary.cli.options import (
    ExcludeOption,
    ExplainOption,
    JsonOption,
    PositiveOption,
    TableOutput,
    TargetOption,
    column_names,
    pairs,
)
from covary.cli.output import note, show
from covary.errors import CovaryError


@command
def regress(
    file: InputFile,
    target: TargetOption = None,
    features: Annotated[
        list[str] | None,
        Option("--features", "--feature", "-f", metavar="COL,...", help="The columns to explain it by."),
    ] = None,
    exclude: ExcludeOption = None,
    formula: Annotated[str | None, Option(help="Such as 'wait ~ age * sex + log(distance)'.")] = None,
    family: Annotated[str, Option(help="auto, linear, logistic or poisson.")] = "auto",
    reference: Annotated[
        list[str] | None, Option(metavar="COL=LEVEL", help="A category's reference level. Repeatable.")
    ] = None,
    positive: PositiveOption = None,
    intercept: Annotated[bool, Option(help="Fit an intercept.")] = True,
    se: Annotated[str | None, Option(help="classical, hc1 or hc3.")] = None,
    cluster: Annotated[str | None, Option(metavar="COL", help="Cluster the errors by this column.")] = None,
    weights: Annotated[str | None, Option(metavar="COL", help="A column of weights.")] = None,
    weight_kind: Annotated[str, Option(help="precision, frequency or sampling.")] = "precision",
    exposure: Annotated[
        str | None, Option(metavar="COL", help="The time or size over which each count arose.")
    ] = None,
    missing: Annotated[str, Option(help="complete, indicator or raise.")] = "complete",
    log_target: Annotated[bool, Option("--log-target", help="Fit the log of the target.")] = False,
    penalty: Annotated[str | None, Option(help="ridge, lasso or elasticnet.")] = None,
    alpha: Annotated[str, Option(help="The penalty's strength, or cv.")] = "cv",
    l1_ratio: Annotated[float, Option(help="The lasso's share of an elastic net.")] = 0.5,
    standardize: Annotated[bool, Option(help="Penalise columns scaled by their sd.")] = True,
    resamples: Annotated[int, Option(help="Refit this often, to see how often each term is kept.")] = 0,
    confidence: Annotated[float, Option(help="The level of the intervals.")] = 0.95,
    save: Annotated[
        str | None, Option(metavar="MODEL", help="Save the model as JSON, for covary predict.")
    ] = None,
    output: TableOutput = None,
    as_json: JsonOption = False,
    explain: ExplainOption = False,
) -> None:
    """Fit a linear, logistic or Poisson model."""
    from covary._data.atomic import check_writable
    from covary._data.files import check_table_destination

    if save is not None:
        check_writable(save, inputs=[file.path])
    if output is not None:
        check_table_destination(output, [file.path])
    source = file.open()
    model = covary.regress(
        source,
        target,
        column_names(source, features),
        exclude=column_names(source, exclude),
        formula=formula,
        family=family,
        reference=pairs("--reference", reference),
        positive=positive,
        intercept=intercept,
        se=se,
        cluster=cluster,
        weights=weights,
        weight_kind=weight_kind,
        exposure=exposure,
        missing=missing,
        log_target=log_target,
        penalty=penalty,
        alpha=_alpha(alpha),
        l1_ratio=l1_ratio,
        standardize=standardize,
        resamples=resamples,
        confidence=confidence,
    )
    if save is not None:
        model.save(save)
        note(f"Saved the model to {save}.")
    show(model, as_json=as_json, explain=explain, output=output, inputs=[file.path])


@command
def predict(
    model: Annotated[str, Argument(metavar="MODEL", help="A file that covary regress --save wrote.")],
    file: InputFile,
    output: Annotated[
        str, Option("--output", "-o", metavar="OUT", help="The .csv or .parquet table to write.")
    ],
    interval: Annotated[
        str | None, Option(help="confidence (for the mean) or prediction (for a new value).")
    ] = None,
    confidence: Annotated[float | None, Option(help="The interval's level, if not the model's own.")] = None,
    unseen: Annotated[str, Option(help="For a level that the fit did not see: raise or missing.")] = "raise",
) -> None:
    """Add a saved model's predictions to a table."""
    from covary._data.files import check_table_destination, write_table

    check_table_destination(output, [model, file.path])
    fitted = covary.Model.load(model)
    write_table(fitted.augment(file.open(), interval=interval, confidence=confidence, unseen=unseen), output)
    note(f"Wrote {output}.")


def _alpha(text: str) -> float | str:
    try:
        return text if text == "cv" else float(text)
    except ValueError:
        raise CovaryError(f"--alpha must be a number or 'cv', not {text!r}.") from None
