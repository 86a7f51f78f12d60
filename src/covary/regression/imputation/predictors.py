"""The matrix that imputation works on: the features, the target, and what else the model holds fixed.

Leaving out anything that the model uses would pull its link with an imputed column toward 0.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np

from covary._data.column import Column
from covary._data.table import Batch
from covary._encode.design.features import Feature, Product
from covary._numeric import threads
from covary._numeric.arrays import Array, Integers, Matrix, Vector
from covary._numeric.memory import check_fits
from covary.errors import CovaryError
from covary.lifetimes.hazard import nelson_aalen
from covary.messages import Option
from covary.regression.fit.missing_values import MOST_IMPUTED_LEVELS
from covary.regression.fit.roles import RoleColumns
from covary.regression.imputation.chain import Incomplete

_LEAST_OBSERVED = 3
_ROWS_A_RUN = 2048
_MATRICES_HELD = 6
"""At worst, where every column is incomplete: a copy for each chain, their work and their draws."""


@dataclass(frozen=True, eq=False, kw_only=True)
class ImputedColumn:
    column: Column
    layout: Incomplete
    centre: float
    scale: float
    """A drawn value is centre + scale × the matrix's."""


@dataclass(frozen=True, eq=False)
class Predictors:
    incomplete: Matrix
    """Rows × predictors. Numbers are standardised, and missing values are still NaN."""
    complete: Matrix
    """The other predictors, with ones first. The chains share them."""
    imputed: list[ImputedColumn]


def predictors_of(batch: Batch, features: Sequence[Feature], roles: RoleColumns) -> Predictors:
    """`batch` holds the rows that lack nothing but features."""
    columns = _feature_columns(features)
    large = [column for column in columns if len(column.levels) > MOST_IMPUTED_LEVELS and column.labelled]
    columns = [column for column in columns if column not in large]
    in_products = {
        column.name for feature in features if isinstance(feature, Product) for column in feature.columns
    }
    flagged = {feature.name for feature in features if feature.keeps_missing}

    blocks = {column: _block(batch, column, column.name in flagged) for column in columns}
    incomplete = [column for column in columns if np.isnan(blocks[column][0]).any()]
    outcome = _outcome(batch, roles)
    static = [outcome, *_interactions(features, blocks, incomplete, outcome)]
    numbers = [
        outcome,
        *(block for column, block in blocks.items() if len(block) == 1 or column in incomplete),
    ]
    static += [
        _group_means(batch.codes(group), block) for group in (*large, *roles.grouping) for block in numbers
    ]

    changing = [blocks[column] for column in incomplete]
    fixed = [np.ones((1, batch.rows)), *(blocks[each] for each in columns if each not in incomplete), *static]
    size = _MATRICES_HELD * 8 * sum(map(len, [*changing, *fixed])) * batch.rows
    check_fits(size, "Imputing", "Name fewer features, or use the complete rows.")
    spans = pairwise(accumulate(map(len, changing), initial=0))
    imputed = [
        _imputed_column(batch, column, slice(*span), column.name in in_products)
        for column, span in zip(incomplete, spans, strict=True)
    ]
    return Predictors(_by_row(changing, batch.rows), _by_row(fixed, batch.rows), imputed)


def _by_row(blocks: Sequence[Array], n_rows: int) -> Matrix:
    """Blocks of predictors × rows as one matrix of rows × predictors, copied in runs that stay in cache."""
    matrix = np.empty((n_rows, sum(map(len, blocks))))

    def fill(span: tuple[int, int]) -> None:
        rows = slice(*span)
        np.concatenate([block[:, rows] for block in blocks], out=matrix[rows].T)

    if blocks:
        threads.in_threads(fill, threads.spans(n_rows, _ROWS_A_RUN), work=matrix.size)
    return matrix


def _feature_columns(features: Sequence[Feature]) -> list[Column]:
    """Each once, as labels if any feature reads it so, in an order that is not the user's."""
    columns = [column for feature in features for column in feature.columns]
    columns.sort(key=lambda column: (column.name, column.labelled))
    return list({column.name: column for column in columns}.values())


def _block(batch: Batch, column: Column, is_flagged: bool) -> Matrix:
    """A standardised number, or a dummy for each level. A flagged column is complete, with its flag."""
    block = _dummies(batch.codes(column)) if column.labelled else _standardised(batch.numbers(column)[None])
    if not is_flagged:
        return block
    return np.vstack([np.nan_to_num(block), np.isnan(block[0])])


def _ranked_codes(codes: Integers) -> Integers:
    """Renumbered from the commonest level down, so that empty levels vanish. Missing stays negative."""
    counts = np.bincount(codes[codes >= 0], minlength=1)
    ranks = np.argsort(np.argsort(-counts, kind="stable"))
    return np.where(codes < 0, codes, ranks[codes.clip(min=0)])


def _dummies(codes: Integers) -> Array:
    """Booleans, which take little room, unless a missing value needs NaN."""
    ranked = _ranked_codes(codes)
    dummies = ranked == np.arange(max(ranked.max(), 0) + 1)[:, None]
    return np.where(ranked < 0, np.nan, dummies) if (ranked < 0).any() else dummies


def _centre_and_scale(values: Vector) -> tuple[float, float]:
    present = values[~np.isnan(values)]
    size = np.abs(present).max(initial=0.0)
    if not size:
        return 0.0, 1.0
    # Divided first, so that no square overflows.
    return float(np.mean(present / size) * size), float(np.std(present / size) * size or size)


def _standardised(block: Matrix) -> Matrix:
    centres, scales = np.array([_centre_and_scale(values) for values in block]).T
    return (block - centres[:, None]) / scales[:, None]


def _outcome(batch: Batch, roles: RoleColumns) -> Matrix:
    """The target in the forms that the model links with its features, and the weights and exposure."""
    target = roles.target
    if target.labelled:
        dummies = _dummies(batch.codes(target))
        forms = list(dummies[1:] if len(dummies) > 1 else dummies)  # The fit refuses a lone class.
    else:
        values = batch.numbers(target)
        forms = [np.log(values) if roles.log_target else values]
        if roles.family.takes_exposure:
            forms.append(np.log1p(values))
        if roles.trials:
            forms.append(values / batch.numbers(roles.trials).clip(min=1))
        if roles.event:
            # With the event, this is what Cox's model needs (White and Royston 2009).
            events = batch.numbers(roles.event)
            forms = [nelson_aalen(values, events == events.max())]

    forms += [
        batch.numbers(column)
        for column in filter(None, [roles.weights.column, roles.exposure, *roles.numbers])
    ]
    return _standardised(np.array(forms, float))


def _interactions(
    features: Sequence[Feature], blocks: dict[Column, Matrix], incomplete: list[Column], outcome: Matrix
) -> Iterator[Matrix]:
    """The target times each complete column that a formula crosses with an incomplete one."""
    incomplete_names = {column.name for column in incomplete}
    crossed = [{column.name for column in feature.columns} for feature in features]
    partners = set().union(*(names for names in crossed if names & incomplete_names)) - incomplete_names
    for column, block in blocks.items():
        if column.name in partners:
            yield block * outcome[0]


def _group_means(codes: Integers, block: Matrix) -> Matrix:
    """Each row's mean over the other rows of its group, or 0 where they have no values."""
    groups = codes.clip(min=-1) + 1
    means = np.empty(block.shape)
    for values, mean in zip(block, means, strict=True):
        is_present = ~np.isnan(values)
        filled = np.where(is_present, values, 0.0)
        counts = np.bincount(groups, is_present)[groups] - is_present
        mean[:] = (np.bincount(groups, filled)[groups] - filled) / counts.clip(min=1)
    return means


def _imputed_column(batch: Batch, column: Column, span: slice, is_in_product: bool) -> ImputedColumn:
    values = batch.numbers(column)
    is_missing = np.isnan(values)
    observed = np.flatnonzero(~is_missing)
    if len(observed) < _LEAST_OBSERVED:
        raise CovaryError(
            "Cannot impute {column!r}: it has only {count:counted value} in rows that the model can use. "
            "Leave it out with {remedy}.",
            code="too_few_rows",
            column=column.name,
            count=len(observed),
            remedy=Option("exclude", column.name),
        )

    layout = Incomplete(
        span=span,
        observed=observed,
        missing=np.flatnonzero(is_missing),
        # A log or a spline has no value outside the range that was seen.
        uses_donors=column.labelled or column.kind == "binary" or is_in_product,
        codes=_ranked_codes(batch.codes(column)) if column.labelled else None,
    )
    centre, scale = _centre_and_scale(values)
    return ImputedColumn(column=column, layout=layout, centre=centre, scale=scale)
