"""Commands for covariance and the geometry around it, for series, and for scoring predictions."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import covary
from covary.cli import options as shared
from covary.cli.application import command
from covary.cli.input_file import InputFile
from covary.cli.output import note, show
from covary.errors import CovaryError

if TYPE_CHECKING:
    from covary._engine.source import Source


@command
def covariance(
    file: InputFile,
    columns: shared.ColumnsOption = None,
    missing: shared.MissingOption = "pairwise",
    ddof: Annotated[int, Option(help="Divide by n less this.")] = 1,
    shrink: Annotated[str | None, Option(metavar="HOW", help="ledoit-wolf, diagonal, or 0 to 1.")] = None,
    repair: Annotated[bool, Option("--repair", help="Mend a matrix that is indefinite.")] = False,
    against: shared.AgainstOption = None,
    by: shared.ByOption = None,
    weights: shared.WeightsOption = None,
    positive: shared.PositiveOption = None,
    explain: shared.ExplainOption = False,
    as_json: shared.JsonOption = False,
    output: shared.TableOutput = None,
) -> None:
    """Find the covariances of numeric columns."""
    from dataclasses import replace

    source = file.open()
    result = covary.covariance(
        source,
        columns=shared.column_names(source, columns),
        missing=missing,
        ddof=ddof,
        shrink=_number_or_word(shrink),
        against=against,
        by=by,
        weights=weights,
        positive=positive,
    )
    if repair and by is not None:
        result = replace(result, groups={level: group.repaired() for level, group in result.groups.items()})
    elif repair:
        result = result.repaired()
    show(result, as_json=as_json, explain=explain, output=output, inputs=[file.path])


@command
def pca(
    file: InputFile,
    columns: shared.ColumnsOption = None,
    components: Annotated[
        str | None, Option(metavar="N", help="A count, or a share of the variance.")
    ] = None,
    scale: Annotated[bool, Option(help="Standardise the columns first.")] = True,
    scores: Annotated[
        str | None, Option(metavar="OUT", help="Write the table with scores in place of the columns used.")
    ] = None,
    explain: shared.ExplainOption = False,
    as_json: shared.JsonOption = False,
    output: shared.TableOutput = None,
) -> None:
    """Find the principal components of numeric columns."""
    from covary._data.files import write_table

    source = file.open()
    names = shared.column_names(source, columns)
    result = covary.pca(source, columns=names, components=_number_or_word(components), scale=scale)
    if scores is not None:
        write_table(result.transform(source, keep=True), scores, inputs=[file.path])
    inputs = [file.path, *filter(None, [scores])]
    show(result, as_json=as_json, explain=explain, output=output, inputs=inputs)


@command
def canonical(
    file: InputFile,
    left: Annotated[list[str], Option(metavar="COL,...", help="One set of columns.")],
    right: Annotated[list[str], Option(metavar="COL,...", help="The other set.")],
    explain: shared.ExplainOption = False,
    as_json: shared.JsonOption = False,
    output: shared.TableOutput = None,
) -> None:
    """Find the mixes of two sets of columns that correlate most."""
    source = file.open()
    result = covary.canonical(source, *(shared.column_names(source, side) or [] for side in (left, right)))
    show(result, as_json=as_json, explain=explain, output=output, inputs=[file.path])


@command
def conditioning(
    file: InputFile,
    columns: shared.ColumnsOption = None,
    gram: Annotated[bool, Option("--gram", help="Examine MᵀM in place of the matrix M.")] = False,
    ridge: Annotated[float, Option(help="Add this to the diagonal first.")] = 0.0,
    ridge_for: Annotated[
        float | None, Option(metavar="CONDITION", help="Add the ridge that reaches this condition number.")
    ] = None,
    explain: shared.ExplainOption = False,
    as_json: shared.JsonOption = False,
    output: shared.TableOutput = None,
) -> None:
    """Say how near a matrix is to singular, and which columns are the cause."""
    if ridge and ridge_for is not None:
        raise CovaryError("--ridge and --ridge-for both set the ridge. Give one of them.")
    source = file.open()
    names = shared.column_names(source, columns)
    if ridge_for is not None:
        ridge = covary.conditioning(source, gram=gram, columns=names).ridge_for(ridge_for)
        note(f"A ridge of {ridge:.7g} brings the condition number to {ridge_for:g} or less.")
    result = covary.conditioning(source, gram=gram, ridge=ridge, columns=names)
    show(result, as_json=as_json, explain=explain, output=output, inputs=[file.path])


@command
def autocorrelate(
    file: InputFile,
    series: Annotated[str | None, Argument(metavar="[COLUMN]", help="The same as --column.")] = None,
    column: Annotated[str | None, Option("--column", "-c", metavar="COL", help="The series.")] = None,
    max_lag: Annotated[int | None, Option(help="The longest lag, in steps.")] = None,
    time: Annotated[str | None, Option(metavar="COL", help="Each row's date or time.")] = None,
    step: Annotated[str | None, Option(help="Average within steps: a number, or day, week, month...")] = None,
    confidence: Annotated[float, Option(help="The coverage of the bands.")] = 0.95,
    explain: shared.ExplainOption = False,
    as_json: shared.JsonOption = False,
    output: shared.TableOutput = None,
) -> None:
    """Correlate a series with its own past, and find its periods."""
    if series is not None and column is not None:
        raise CovaryError(f"Both {series!r} and {column!r} are given as the series. Name one.")
    result = covary.autocorrelate(
        file.open(),
        series if column is None else column,
        max_lag=max_lag,
        time=time,
        step=_number_or_word(step),
        confidence=confidence,
    )
    show(result, as_json=as_json, explain=explain, output=output, inputs=[file.path])


@command
def score(
    file: InputFile,
    actual: Annotated[str, Option(metavar="COL", help="What happened.")],
    predicted: Annotated[
        list[str],
        Option(metavar="COL,...", help="The predictions, or each class's probability as CLASS=COL."),
    ],
    task: Annotated[str, Option(help="auto, numbers, classes or probabilities.")] = "auto",
    positive: shared.PositiveOption = None,
    threshold: Annotated[float, Option(help="The probability that predicts the positive class.")] = 0.5,
    explain: shared.ExplainOption = False,
    as_json: shared.JsonOption = False,
    output: shared.TableOutput = None,
) -> None:
    """Measure how near predictions came to the actual values."""
    source = file.open()
    guesses = _predictions(source, actual, shared.column_names(source, predicted) or [])
    result = covary.score(actual, guesses, data=source, task=task, positive=positive, threshold=threshold)
    show(result, as_json=as_json, explain=explain, output=output, inputs=[file.path])


def _predictions(source: "Source", actual: str, names: list[str]) -> Any:
    if all(name in source.names or "=" not in name for name in names):
        return names
    levels = {str(level): level for level in source.category(actual).levels}
    return {levels.get(label, label): name for label, name in shared.pairs("--predicted", names).items()}


def _number_or_word(text: str | None) -> Any:
    try:
        return text and (int(text) if text.isdecimal() else float(text))
    except ValueError:
        return text
