"""Commands that compare records."""

import json
import math
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import covary
from covary.cli import options as shared
from covary.cli import parsing
from covary.cli.application import app, command
from covary.cli.input_file import InputFile
from covary.cli.output import OutputOptions, check_destinations, print_output

if TYPE_CHECKING:
    from covary._engine.source import Source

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
    out: OutputOptions,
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
    exclude: shared.ExcludeOption = None,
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
    check_destinations(inputs=[queries], tables=[out.output])
    pair = parsing.record_pair(explain)
    can_stream = queries and axis == "rows"
    if not can_stream:
        file = _in_memory(file)

    result = covary.nearest(
        file.source,
        _open_second_table(file, queries),
        k=k,
        within=within,
        key=key,
        metric=metric,
        p=p,
        columns=file.columns(columns),
        exclude=file.columns(exclude),
        weights=parsing.column_weights(weights),
        normalize=normalize,
        positive=parsing.assignments("--positive", positive) or None,
        axis=axis,
        shingles=shingles,
    )
    out.show(result, None if pair is None else result[pair].explain())


@command
def distances(
    file: InputFile,
    out: OutputOptions,
    other: Annotated[str | None, Option(metavar="FILE", help="Measure to this table's rows.")] = None,
    metric: MetricOption = "gower",
    p: OrderOption = None,
    columns: shared.ColumnsOption = None,
    exclude: shared.ExcludeOption = None,
    weights: ColumnWeights = None,
    normalize: NormalizeOption = None,
    positive: PositiveLevels = None,
    axis: AxisOption = "rows",
    shingles: ShinglesOption = None,
    explain: PairOption = None,
) -> None:
    """Measure the distance between every two rows."""
    check_destinations(inputs=[other], tables=[out.output])
    pair = parsing.record_pair(explain)
    file = _in_memory(file)

    result = covary.distances(
        file.source,
        _open_second_table(file, other),
        metric=metric,
        p=p,
        columns=file.columns(columns),
        exclude=file.columns(exclude),
        weights=parsing.column_weights(weights),
        normalize=normalize,
        positive=parsing.assignments("--positive", positive) or None,
        axis=axis,
        shingles=shingles,
    )
    out.show(result, None if pair is None else result[pair].explain())


@app.command()
def similarity(
    a: Annotated[str, Argument(metavar="A", help="A text.")],
    b: Annotated[str, Argument(metavar="B", help="Another text.")],
    metric: Annotated[
        str, Option(metavar="NAME", help="jaccard or cosine; with --vectors, any metric but mahalanobis.")
    ] = "jaccard",
    vectors: Annotated[bool, Option("--vectors", help="Read each as numbers with commas: 1,3,2.")] = False,
    weights: Annotated[
        str | None, Option(metavar="X,...", help="A weight for each position of the vectors.")
    ] = None,
    p: OrderOption = None,
    shingles: ShinglesOption = None,
    as_json: shared.JsonOption = False,
) -> None:
    """Say how alike two texts or vectors are."""
    value = covary.similarity(
        parsing.numbers("--vectors", a) if vectors else a,
        parsing.numbers("--vectors", b) if vectors else b,
        metric=metric,
        weights=None if weights is None else parsing.numbers("--weights", weights),
        p=p,
        shingles=shingles,
    )
    if as_json:
        answer = {"metric": metric, "similarity": None if math.isnan(value) else value}
        print_output(json.dumps(answer))
    else:
        print_output(f"{value:.6g}")


def _in_memory(file: InputFile) -> InputFile:
    """Comparing every pair needs the rows in memory, however large the file."""
    return replace(file, stream=bool(file.stream))


def _open_second_table(file: InputFile, path: str | None) -> "Source | None":
    """Another table, read with the same options. Kinds come from the first."""
    if path is None:
        return None
    return replace(file, path=path, kinds=None, stream=False).source
