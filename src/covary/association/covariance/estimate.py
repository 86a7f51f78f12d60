"""covariance: how each pair of columns varies together, in the columns' own units."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from itertools import compress
from typing import overload

import numpy as np

from covary._data.column import Column, Columns, Level, names_of, positive_notes
from covary._data.kinds.declared import Kinds
from covary._engine.choosing import Choice, Names, choose, number_named
from covary._engine.complete_cases import without_empty
from covary._engine.group_results import Grouped
from covary._engine.opening import Data, open_source
from covary._engine.source import Source
from covary._engine.weights import Weights, infer_weights
from covary._numeric.arrays import Array, Mask, Vector
from covary._summaries.cross_product import units_of
from covary._summaries.pair_products import PairProducts
from covary.association.complete_products import complete_products
from covary.association.covariance.result import Covariances
from covary.association.covariance.shrinkage import Shrinkage, parse_shrink
from covary.association.evidence import PairEvidence
from covary.association.pair_values import PairValues, with_against
from covary.association.pairwise import MISSING_RULES, UNDEFINED, as_counts, check_square_fits, missing_notes
from covary.association.products import pair_products
from covary.errors import CovaryError, check_choice, check_whole, public
from covary.messages import Message, Option


@dataclass(frozen=True)
class _CovarianceOptions:
    missing: str
    ddof: int
    weights: Weights
    shrinkage: Shrinkage | None


@overload
def covariance(
    data: Data,
    *,
    columns: Names | None = ...,
    exclude: Names | None = ...,
    missing: str = ...,
    ddof: int = ...,
    shrink: bool | float | str | None = ...,
    against: str | None = ...,
    by: None = ...,
    weights: str | None = ...,
    weight_kind: str | None = ...,
    kinds: Kinds | None = ...,
    positive: Mapping[str, Level] | Level = ...,
) -> Covariances: ...
@overload
def covariance(
    data: Data,
    *,
    columns: Names | None = ...,
    exclude: Names | None = ...,
    missing: str = ...,
    ddof: int = ...,
    shrink: bool | float | str | None = ...,
    against: str | None = ...,
    by: str,
    weights: str | None = ...,
    weight_kind: str | None = ...,
    kinds: Kinds | None = ...,
    positive: Mapping[str, Level] | Level = ...,
) -> Grouped[Covariances]: ...
@public
def covariance(
    data: Data,
    *,
    columns: Names | None = None,
    exclude: Names | None = None,
    missing: str = "pairwise",
    ddof: int = 1,
    shrink: bool | float | str | None = None,
    against: str | None = None,
    by: str | None = None,
    weights: str | None = None,
    weight_kind: str | None = None,
    kinds: Kinds | None = None,
    positive: Mapping[str, Level] | Level = None,
) -> Covariances | Grouped[Covariances]:
    """Find the covariance of every pair of numeric columns.

    Args:
        columns: the columns to use. By default, all that count as numbers.
        exclude: columns to leave out.
        missing: "pairwise", "complete" or "raise".
        ddof: the sums of products are divided by n − ddof. Weights that are not counts ignore it.
        shrink: True or "ledoit-wolf" pulls the matrix toward a multiple of the identity, as far as Ledoit
            and Wolf's rule says; a number from 0 to 1 sets how far. "diagonal" keeps the variances and
            shrinks the correlations, which suits unlike units. Shrinking uses complete rows.
        against: the covariance of each column with this one only. The arrays are then vectors.
        by: give a result for each level of this column, in `.groups`.
        weights: a column of weights.
        weight_kind: "frequency" (a row counts that many times), "precision" or "sampling".
        kinds: kinds that override the inferred ones.
        positive: from a two-valued column to the level that counts as 1, or that level of `against`.

    Returns:
        The Covariances, or with `by`, a Grouped of them.

    Example:
        >>> import covary as cv
        >>> cv.covariance({"x": [1, 2, 3], "y": [2, 6, 4]}).matrix.tolist()
        [[1.0, 1.0], [1.0, 4.0]]
    """
    check_choice("missing", missing, MISSING_RULES)
    check_whole("ddof", ddof)
    shrinkage = parse_shrink(shrink)

    source = open_source(data, kinds).with_positive(positive, against)
    row_weights = infer_weights(source, weights, weight_kind)
    target = None if against is None else number_named(source, against)
    if shrinkage and target:
        raise CovaryError(
            "{option} needs the whole matrix. Leave out {remedy}.",
            code="needs_all_pairs",
            option=Option("shrink"),
            remedy=Option("against"),
        )
    grouping = None if by is None else source.category(by)

    with_roles = names_of([*row_weights.columns, *filter(None, [target, grouping])])
    choice = choose(source, columns, exclude=exclude, numeric=True, besides=with_roles, target=target)
    if shrinkage and columns is None:
        choice = without_empty(choice)
    if not target:
        check_square_fits(len(choice.columns), arrays=8)
    elif others := tuple(column for column in choice.columns if column.name != target.name):
        choice = Choice(others, choice.skipped)

    if shrinkage and missing == "pairwise":
        missing = "complete"
    ddof = int(ddof) if row_weights.describe_a_sample else 0
    result_for = partial(
        _covariances, choice, target, _CovarianceOptions(missing, ddof, row_weights, shrinkage)
    )
    if grouping is None:
        return result_for(source)
    return Grouped._over(source, grouping, result_for, choice.skipped)


def _covariances(
    choice: Choice, target: Column | None, options: _CovarianceOptions, source: Source
) -> Covariances:
    columns = choice.columns
    used = with_against(columns, target)
    weights = options.weights
    ddof = options.ddof
    if options.shrinkage:
        complete = complete_products(source, columns, least=0, weights=weights)
        products = PairProducts.of_complete(complete)
    else:
        products = pair_products(source, columns, target, missing=options.missing, weights=weights)
    notes = missing_notes(used, products.n_missing, options.missing)

    scaled = products.products / np.where(products.n > ddof, products.n - ddof, np.nan)
    n = products.counts()
    units = units_of(columns)
    intensity = 0.0
    if options.shrinkage and complete.n > ddof:
        scaled, units, intensity = options.shrinkage.apply(scaled, complete, source, columns, weights)
        notes.append(options.shrinkage.note(intensity))
    if target:
        scaled = scaled[:, 0]
        n = n[:, 0]

    matrix = _unscale(scaled, units, target)
    notes += _undefined_notes(columns, matrix, scaled, ddof)
    return Covariances(
        columns=names_of(columns),
        against=target.name if target else None,
        matrix=matrix,
        n=as_counts(n) if weights.describe_a_sample else n,
        ddof=ddof,
        shrinkage=intensity,
        skipped=choice.skipped,
        notes=[*notes, *positive_notes(used), *weights.notes()],
        _scaled=scaled,
        _evidence=PairEvidence(
            source, used, options.missing, weights, PairValues(matrix, n, products=products)
        ),
        _library=source.library,
    )


def _unscale(scaled: Array, units: Vector, target: Column | None) -> Array:
    """Back to the columns' own units. These are powers of two, whose exponents add without overflow."""
    if (units == 1).all() and (not target or target.unit == 1):
        return scaled
    exponents = np.frexp(units)[1] - 1
    partner_exponents = np.frexp(target.unit)[1] - 1 if target else exponents[:, None]
    with np.errstate(over="ignore"):
        return np.ldexp(scaled, exponents + partner_exponents)


def _undefined_notes(columns: Columns, matrix: Array, scaled: Array, ddof: int) -> list[str]:
    if np.isfinite(matrix).all() and matrix is scaled:
        return []
    notes: list[str] = []
    is_nan = np.isnan(matrix)
    if is_nan.any():
        notes.append(
            Message(
                "NaN in pairs with {columns:listed}: fewer than {fewest:counted shared row}.",
                code=UNDEFINED,
                columns=_columns_to_blame(columns, is_nan),
                fewest=ddof + 1,
            )
        )
    is_out_of_range = np.isinf(matrix) | ((matrix == 0) & (scaled != 0))
    if is_out_of_range.any():
        notes.append(
            Message(
                "Covariances of {columns:listed} are beyond the range of a float. Change their units.",
                code="overflow",
                columns=_columns_to_blame(columns, is_out_of_range),
            )
        )
    return notes


def _columns_to_blame(columns: Columns, flags: Mask) -> list[str]:
    """A column whose own variance is flagged spoils all its pairs, and alone is named for those."""
    if flags.ndim == 2:
        diagonal = flags.diagonal()
        flags = diagonal | (flags & ~diagonal & ~diagonal[:, None]).any(axis=1)
    return list(compress(names_of(columns), flags))
