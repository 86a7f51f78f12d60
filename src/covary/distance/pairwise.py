"""The distance between every two records."""

import numpy as np

from covary._data.kinds.declared import Kinds
from covary._engine.choosing import Names
from covary._engine.opening import Data, need_memory
from covary._engine.source import Source
from covary._numeric.memory import check_fits
from covary.distance.batch_search import NEAREST_WITH_QUERIES
from covary.distance.inputs.opening import open_records, open_space
from covary.distance.options import DistanceOptions, FeatureWeights, PositiveLevels
from covary.distance.results.base import base_fields, undefined_notes
from covary.distance.results.matrix import Distances
from covary.errors import public
from covary.messages import Message

_SEARCH_INSTEAD = Message(
    "Use {call}, which reads it in batches.", code="use_option", call=NEAREST_WITH_QUERIES
)


@public
def distances(
    data: Data,
    other: Data = None,
    *,
    metric: str = "gower",
    p: float | None = None,
    columns: Names | None = None,
    exclude: Names | None = None,
    kinds: Kinds | None = None,
    weights: FeatureWeights | None = None,
    normalize: str | None = None,
    positive: PositiveLevels | None = None,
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
        exclude: columns to leave out, from whichever table has them.
        kinds: overrides for the inferred kinds. "asymmetric" marks a flag whose shared absences do not count.
        weights: a dict from column to weight, where the default is 1, or a list with one for each column.
        normalize: a method of `normalize`, fitted to `data` and applied to every column.
        positive: a dict from a two-valued column to the level that counts as 1, or as present.
        axis: "columns" compares columns instead of rows, or items instead of baskets.
        shingles: compare texts by runs of this many characters instead of by words.

    Returns:
        The matrix, with its similarities, its condensed form and the working for any pair.

    Example:
        >>> import covary as cv
        >>> films = [[1, 3, 2], [5, 4, 3], [4, 4, 1]]
        >>> cv.distances(films, metric="manhattan").condensed.tolist()
        [6.0, 5.0, 3.0]
    """
    options = DistanceOptions(
        metric=metric,
        p=p,
        columns=columns,
        exclude=exclude,
        kinds=kinds,
        weights=weights,
        normalize=normalize,
        positive=positive,
        axis=axis,
        shingles=shingles,
    )
    records = open_records(data, other, options)
    if isinstance(records, Source):
        need_memory(records, "A matrix of distances", _SEARCH_INSTEAD)
    space, facts = open_space(records, other, options)

    height = space.n_records
    width = space.n_other
    check_fits(
        8 * height * width,
        f"A matrix of {height:,} × {width:,} distances",
        "Use nearest, which keeps only each row's k neighbours, or the pairs within a distance.",
    )
    matrix = np.empty((height, width))
    has_undefined = space.fill(matrix)
    if has_undefined:
        if space.is_self_join:
            np.fill_diagonal(matrix, 0)
        facts.notes += undefined_notes(matrix, metric, is_symmetric=space.is_self_join)
    return Distances(matrix, **base_fields(space, height, options, facts))
