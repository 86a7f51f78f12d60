"""Commands that compare records."""

import json
import math
from dataclasses import replace
from typing import Annotated, Any

from typer import Argument, Option

import covary
from covary.cli import options as shared
from covary.cli.application import app, command
from covary.cli.input_file import InputFile
from covary.cli.output import Output, check_destinations
from covary.errors import CovaryError

MetricOption = Annotated[
    str,
    Option(
        metavar="NAME",
        help="gower, euclidean, manhattan, chebyshev, minkowski, cosine, correlation, mahalanobis, nominal, "
        "jaccard or ordinal.",
    ),
]
OrderOption = Annotated[float | None, Option("--p", "-p", metavar="X", help="The order of minkowski.")]
ColumnWeights = Annotated[
    list[str] | None,
    Option("--weights", "--weight", metavar="COL=WEIGHT", help="A column's weight. Repeatable."),
]
NormalizeOption = Annotated[
    str | None, Option(metavar="METHOD", help="Normalise every column first: zscore, minmax, ...")
]
PositiveLevels = Annotated[
    list[str] | None,
    Option(metavar="COL=LEVEL", help="The level of a flag that counts as present. Repeatable."),
]
AxisOption = Annotated[str, Option(metavar="NAME", help="Compare rows, or columns.")]
ShinglesOption = Annotated[
    int | None, Option(metavar="N", help="Compare texts by runs of N characters, not by words.")
]
PairOption = Annotated[
    str | None, Option(metavar="I,J", help="Show the working for two records, counting from 0.")
]


@command
def nearest(
    file: InputFile,
    out: Output,
    queries: Annotated[
        str | None, Option(metavar="FILE", help="Look up these records, not each row.")
    ] = None,
    k: Annotated[int, Option("--k", "-k", metavar="N", help="How many neighbours to find.")] = 5,
    within: Annotated[
        float | None, Option(metavar="X", help="Instead, find every pair at most this far apart.")
    ] = None,
    key: Annotated[str | None, Option(metavar="COL", help="A column that names the rows.")] = None,
    metric: MetricOption = "gower",
    p: OrderOption = None,
    columns: shared.ColumnsOption = None,
    weights: ColumnWeights = None,
    normalize: NormalizeOption = None,
    positive: PositiveLevels = None,
    axis: AxisOption = "rows",
    shingles: ShinglesOption = None,
    explain: PairOption = None,
) -> None:
    """Find each row's nearest rows, or near duplicates.

    For texts, name one column and use --metric jaccard or cosine.
    """
    check_destinations([queries], [out.output])
    file, pair = file if queries and axis == "rows" else _loaded(file), _pair(explain)
    options = _by_column(file, columns, weights, positive)
    options |= {"metric": metric, "p": p, "normalize": normalize, "axis": axis, "shingles": shingles}
    result = covary.nearest(file.source, _second(file, queries), k=k, within=within, key=key, **options)
    out.show(result, pair and result[pair].explain())


@command
def distances(
    file: InputFile,
    out: Output,
    other: Annotated[str | None, Option(metavar="FILE", help="Measure to this table's rows.")] = None,
    metric: MetricOption = "gower",
    p: OrderOption = None,
    columns: shared.ColumnsOption = None,
    weights: ColumnWeights = None,
    normalize: NormalizeOption = None,
    positive: PositiveLevels = None,
    axis: AxisOption = "rows",
    shingles: ShinglesOption = None,
    explain: PairOption = None,
) -> None:
    """Measure the distance between every two rows."""
    check_destinations([other], [out.output])
    file, pair = _loaded(file), _pair(explain)
    options = _by_column(file, columns, weights, positive)
    options |= {"metric": metric, "p": p, "normalize": normalize, "axis": axis, "shingles": shingles}
    result = covary.distances(file.source, _second(file, other), **options)
    out.show(result, pair and result[pair].explain())


@app.command()
def similarity(
    a: Annotated[str, Argument(metavar="A", help="A text.")],
    b: Annotated[str, Argument(metavar="B", help="Another text.")],
    metric: Annotated[
        str, Option(metavar="NAME", help="jaccard or cosine; with --vectors, any metric but mahalanobis.")
    ] = "jaccard",
    vectors: Annotated[bool, Option("--vectors", help="Read each as numbers with commas: 1,3,2.")] = False,
    weights: Annotated[
        str | None, Option(metavar="X,...", help="A weight for each place of the vectors.")
    ] = None,
    p: OrderOption = None,
    shingles: ShinglesOption = None,
    as_json: shared.JsonOption = False,
) -> None:
    """Say how alike two texts or vectors are."""
    records = [_numbers("--vectors", text) if vectors else text for text in (a, b)]
    weighting = None if weights is None else _numbers("--weights", weights)
    value = covary.similarity(*records, metric=metric, weights=weighting, p=p, shingles=shingles)
    answer = {"metric": metric, "similarity": None if math.isnan(value) else value}
    print(json.dumps(answer) if as_json else f"{value:.6g}")


def _number(option: str, text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise CovaryError(f"{option} takes numbers, and {text!r} is not one.") from None


def _numbers(option: str, text: str) -> list[float]:
    return [_number(option, part) for part in shared.parts(text)]


def _by_column(
    file: InputFile, columns: list[str] | None, weights: list[str] | None, positive: list[str] | None
) -> dict[str, Any]:
    weighting = {
        name: _number("--weights", text) for name, text in shared.pairs("--weights", weights).items()
    }
    return {
        "columns": file.columns(columns),
        "weights": weighting or None,
        "positive": shared.pairs("--positive", positive) or None,
    }


def _loaded(file: InputFile) -> InputFile:
    """Comparing every pair needs the rows in memory, however large the file."""
    return replace(file, stream=bool(file.stream))


def _second(file: InputFile, path: str | None) -> Any:
    """Another table, read with the same options. Kinds come from the first."""
    return None if path is None else replace(file, path=path, kinds=None, stream=False).source


def _pair(text: str | None) -> Any:
    if text is None:
        return None
    if len(records := shared.parts(text)) != 2:
        raise CovaryError(f"--explain takes two records, as in 0,1, not {text!r}.")
    return tuple(int(record) if record.isdecimal() else record for record in records)
