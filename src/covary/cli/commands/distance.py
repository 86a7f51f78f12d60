"""The commands that compare records: nearest, distances and similarity."""

import json
import math
import sys
from contextlib import redirect_stdout
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import covary
from covary.cli.application import app, command
from covary.cli.input_file import InputFile
from covary.cli.options import ColumnsOption, JsonOption, TableOutput, column_names, pairs
from covary.cli.output import show
from covary.errors import CovaryError

if TYPE_CHECKING:
    from covary._engine.source import Source

MetricOption = Annotated[
    str,
    Option(
        help="gower, euclidean, manhattan, chebyshev, minkowski, cosine, correlation, mahalanobis, nominal, "
        "jaccard or ordinal."
    ),
]
OrderOption = Annotated[float | None, Option("--p", help="The order of minkowski.")]
ColumnWeights = Annotated[
    list[str] | None,
    Option("--weights", "--weight", metavar="COL=WEIGHT", help="A column's weight. Repeatable."),
]
NormalizeOption = Annotated[
    str | None, Option(metavar="METHOD", help="Normalise every column first: zscore, minmax, ...")
]
PositiveLevels = Annotated[
    list[str] | None,
    Option("--positive", metavar="COL=LEVEL", help="The level of a flag that counts as present. Repeatable."),
]
AxisOption = Annotated[str, Option(help="Compare rows, or columns.")]
ShinglesOption = Annotated[
    int | None, Option(metavar="N", help="Compare texts by runs of N characters, not by words.")
]
PairOption = Annotated[
    str | None, Option("--explain", metavar="I,J", help="Show the working for two records, counting from 0.")
]


@command
def nearest(
    file: InputFile,
    queries: Annotated[
        str | None, Option(metavar="FILE", help="Look up these records, not each row.")
    ] = None,
    k: Annotated[int, Option("--k", "-k", help="How many neighbours to find.")] = 5,
    within: Annotated[float | None, Option(help="Instead, find every pair at most this far apart.")] = None,
    key: Annotated[str | None, Option(metavar="COL", help="A column that names the rows.")] = None,
    metric: MetricOption = "gower",
    p: OrderOption = None,
    columns: ColumnsOption = None,
    weights: ColumnWeights = None,
    normalize: NormalizeOption = None,
    positive: PositiveLevels = None,
    axis: AxisOption = "rows",
    shingles: ShinglesOption = None,
    explain: PairOption = None,
    as_json: JsonOption = False,
    output: TableOutput = None,
) -> None:
    """Find each row's nearest rows, or near duplicates.

    For texts, name one column and use --metric jaccard or cosine.
    """
    source = (file if queries and axis == "rows" else _loaded(file)).open()
    options = _by_column(source, columns, weights, positive)
    options |= {"metric": metric, "p": p, "normalize": normalize, "axis": axis, "shingles": shingles}
    result = covary.nearest(source, _second(file, queries), k=k, within=within, key=key, **options)
    _show(result, explain, as_json, output, [file.path, queries])


@command
def distances(
    file: InputFile,
    other: Annotated[str | None, Option(metavar="FILE", help="Measure to this table's rows.")] = None,
    metric: MetricOption = "gower",
    p: OrderOption = None,
    columns: ColumnsOption = None,
    weights: ColumnWeights = None,
    normalize: NormalizeOption = None,
    positive: PositiveLevels = None,
    axis: AxisOption = "rows",
    shingles: ShinglesOption = None,
    explain: PairOption = None,
    as_json: JsonOption = False,
    output: TableOutput = None,
) -> None:
    """Measure the distance between every two rows."""
    source = _loaded(file).open()
    options = _by_column(source, columns, weights, positive)
    options |= {"metric": metric, "p": p, "normalize": normalize, "axis": axis, "shingles": shingles}
    _show(
        covary.distances(source, _second(file, other), **options),
        explain,
        as_json,
        output,
        [file.path, other],
    )


@app.command()
def similarity(
    a: Annotated[str, Argument(help="A text.")],
    b: Annotated[str, Argument(help="Another text.")],
    metric: Annotated[
        str, Option(help="jaccard or cosine; with --vectors, any metric but mahalanobis.")
    ] = "jaccard",
    vectors: Annotated[bool, Option("--vectors", help="Read each as numbers with commas: 1,3,2.")] = False,
    p: OrderOption = None,
    shingles: ShinglesOption = None,
    as_json: JsonOption = False,
) -> None:
    """Say how alike two texts or vectors are."""
    records = [
        [_number(part, "--vectors") for part in text.split(",")] if vectors else text for text in (a, b)
    ]
    value = covary.similarity(*records, metric=metric, p=p, shingles=shingles)
    print(
        json.dumps({"metric": metric, "similarity": None if math.isnan(value) else value})
        if as_json
        else f"{value:.6g}"
    )


def _number(text: str, option: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise CovaryError(f"{option} takes numbers, and {text!r} is not one.") from None


def _by_column(
    source: "Source", columns: list[str] | None, weights: list[str] | None, positive: list[str] | None
) -> dict[str, Any]:
    return {
        "columns": column_names(source, columns),
        "weights": {name: _number(text, "--weights") for name, text in pairs("--weights", weights).items()}
        or None,
        "positive": pairs("--positive", positive) or None,
    }


def _loaded(file: InputFile) -> InputFile:
    """Comparing every pair needs the rows in memory, however large the file."""
    return replace(file, stream=bool(file.stream))


def _second(file: InputFile, path: str | None) -> "Source | None":
    """Kinds come from the first table."""
    return None if path is None else replace(file.sibling(path), kinds=None, stream=False).open()


def _show(
    result: Any, explain: str | None, as_json: bool, output: str | None, inputs: list[str | None]
) -> None:
    records = [int(part) if part.strip().isdecimal() else part.strip() for part in (explain or "").split(",")]
    if explain is not None and len(records) != 2:
        raise CovaryError(f"--explain takes two records, as in 0,1, not {explain!r}.")
    working = None if explain is None else result[tuple(records)].explain()
    show(result, as_json=as_json, output=output, inputs=[path for path in inputs if path])
    if working is not None:
        with redirect_stdout(sys.stderr if as_json else sys.stdout):
            print()
            show(working)
