"""The distance between every two records."""

from typing import Any

import numpy as np

from covary._data.kinds.rules import Kinds
from covary._engine.choosing import Names
from covary._engine.opening import Data, need_memory
from covary._engine.source import Source
from covary._numeric.memory import check_fits
from covary.distance.comparison import common_fields, undefined_notes
from covary.distance.inputs import open_space, opened
from covary.distance.matrix_result import Distances
from covary.distance.metrics import Options
from covary.errors import public


@public
def distances(
    data: Data,
    other: Data = None,
    *,
    metric: str = "gower",
    p: float | None = None,
    columns: Names | None = None,
    kinds: Kinds | None = None,
    weights: Any = None,
    normalize: str | None = None,
    positive: Any = None,
    axis: str = "rows",
    shingles: int | None = None,
) -> Distances:
    """The distance from each row of a table to every other row, or to each row of a second table.

    Args:
        data: a table. For jaccard and cosine, also a list of texts or sets, or a SciPy sparse matrix.
        other: a second table with the same columns. `matrix[i, j]` is from row i of `data` to its row j.
        metric: gower, euclidean, manhattan, chebyshev, minkowski, cosine, correlation, mahalanobis,
            nominal, jaccard or ordinal.
        p: the order of minkowski, from 1 to infinity; 2 by default.
        columns: the columns to compare on; by default all that suit the metric.
        kinds: overrides for the inferred kinds. "asymmetric" marks a flag whose shared absences do not count.
        weights: a dict from column to weight, where the default is 1, or a list with one for each column.
        normalize: a method of `normalize`, learnt from `data` and applied to every column.
        positive: a dict from a two-valued column to the level that counts as 1, or as present.
        axis: "columns" compares columns instead of rows, or items instead of baskets.
        shingles: compare texts by runs of this many characters instead of by words.

    Example:
        >>> import covary as cv
        >>> films = [[1, 3, 2], [5, 4, 3], [4, 4, 1]]
        >>> cv.distances(films, metric="manhattan").condensed.tolist()
        [6.0, 5.0, 3.0]
    """
    options = Options(metric, p, columns, kinds, weights, normalize, positive, axis, shingles)
    data = opened(data, other, options)
    if isinstance(data, Source):
        need_memory(data, "A matrix of distances", "Use nearest(data, queries), which reads it in batches.")
    space, about = open_space(data, other, options)
    shape = space.rows, space.other_rows
    check_fits(
        8 * shape[0] * shape[1],
        f"A matrix of {shape[0]:,} × {shape[1]:,} distances",
        "Use nearest, which keeps only each row's k neighbours, or the pairs within a distance.",
    )
    matrix = np.empty(shape)
    if space.fill(matrix):
        if space.own:
            np.fill_diagonal(matrix, 0)
        about.notes += undefined_notes(matrix, metric, repeats=1 + space.own)
    return Distances(matrix, **common_fields(space, space.rows, options, about))
