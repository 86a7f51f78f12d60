"""Columns that several others determine: exactly, in an identity, or nearly, with a high VIF."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import compress

import numpy as np

from covary._data.column import Columns, names_of
from covary._data.table import Batch
from covary._display.blocks import number
from covary._engine.complete_cases import IDENTITY_SHARE, surely_affordable
from covary._summaries.cross_product import CrossProduct, units_of
from covary._summaries.pair_products import PairProducts
from covary._summaries.summary import SummaryTuple
from covary.errors import CovaryError
from covary.messages import Message, Option
from covary.multivariate.collinearity import eliminate_by_vif, equation_of, exact_dependencies, members_of
from covary.selection.candidates import Candidates

_FEWEST_IN_IDENTITY = 3
"""An identity of two columns is a copy, which an earlier rule drops."""
_ROWS_A_COLUMN = 2
"""With fewer complete rows than this for each column, the sparsest columns leave the search."""


def drop_identities(candidates: Candidates, indices: list[int]) -> tuple[dict[int, str], list[str]]:
    """The least wanted member of each identity, with its equation; and notes on what was not searched."""
    if len(indices) < _FEWEST_IN_IDENTITY:
        return {}, []
    (products,) = _complete_products(candidates, [indices])
    if not products.dropped or products.n >= _ROWS_A_COLUMN * len(indices):
        return _identity_reasons(candidates, indices, products), []

    rows = products.rows + products.dropped
    is_affordable = surely_affordable(rows - candidates.closeness.n_present[indices], rows, IDENTITY_SHARE)
    if is_affordable.all():
        return _identity_reasons(candidates, indices, products), []

    note = Message(
        "Identities were not sought among {columns:listed}: too few rows are complete.",
        code="identities_not_sought",
        columns=names_of(candidates.columns_at(compress(indices, ~is_affordable))),
    )
    fuller = list(compress(indices, is_affordable))
    if len(fuller) < _FEWEST_IN_IDENTITY:
        return {}, [note]
    (products,) = _complete_products(candidates, [fuller])
    return _identity_reasons(candidates, fuller, products), [note]


def _identity_reasons(candidates: Candidates, indices: list[int], products: CrossProduct) -> dict[int, str]:
    involved = [indices[member] for member in members_of(exact_dependencies(products))]
    if not involved:
        return {}

    # Searched again best first, so that the dependent member of each identity is its least wanted.
    ranked = candidates.best_first(involved)
    dependencies = exact_dependencies(products.take([indices.index(index) for index in ranked]))
    groups = [[ranked[member] for member in dependency.members] for dependency in dependencies]
    if not groups:
        return {}

    # What holds on the rows that all columns share must also hold on all the rows of its own columns.
    reasons = {}
    for group, group_products in zip(groups, _complete_products(candidates, groups), strict=True):
        if equation := _confirmed_equation(candidates, group, group_products):
            reasons[group[-1]] = f"an identity: {equation}"
    return reasons


def _confirmed_equation(candidates: Candidates, group: list[int], products: CrossProduct) -> str | None:
    """The equation for the group's last column, if there is one and it covers half of that column's rows."""
    if 2 * products.n < candidates.closeness.n_present[group[-1]]:
        return None
    for dependency in exact_dependencies(products):
        if dependency.dependent == len(group) - 1:
            names = names_of(candidates.columns_at(group))
            return equation_of(dependency, names, products.unit, products.origin + products.offset)
    return None


def drop_inflated(candidates: Candidates, indices: list[int], max_vif: float) -> dict[int, str]:
    """Drop the most inflated, or with a target the least relevant, until no VIF is above the limit."""
    reasons: dict[int, str] = {}
    while len(indices) > 1:
        (products,) = _complete_products(candidates, [indices])
        _check_rows_for_vif(products, len(indices))
        dropped = _eliminate(candidates, indices, products, max_vif)
        for index, vif in dropped.items():
            reasons[index] = f"its VIF is {number(vif, 3)}, above {max_vif:g}"

        # Dropping a column with missing values brings rows back, on which the others must pass too.
        if not products.n_missing[[index in dropped for index in indices]].any():
            break
        indices = [index for index in indices if index not in dropped]
    return reasons


def _check_rows_for_vif(products: CrossProduct, width: int) -> None:
    if products.n <= width:
        raise CovaryError(
            "{option} needs more complete rows than columns, and has {rows:counted row} for {width:,} "
            "columns. Exclude those with the most missing values, or lower {remedy}.",
            code="too_few_rows",
            option=Option("max_vif", bare=True),
            rows=products.rows,
            width=width,
            remedy=Option("max_correlation", bare=True),
        )


def _eliminate(
    candidates: Candidates, indices: list[int], products: CrossProduct, max_vif: float
) -> dict[int, float]:
    """From each column that is dropped on these rows to its VIF."""
    positions = np.flatnonzero(products.scatter.diagonal() > 0)
    varying = [indices[position] for position in positions]

    def least_wanted(offered: list[int]) -> int:
        ranked = candidates.best_first(varying[position] for position in offered)
        return varying.index(ranked[-1])

    correlation = products.take(positions).correlation()
    has_target = candidates.relevance.target is not None
    dropped = eliminate_by_vif(correlation, max_vif, least_wanted, highest_first=not has_target)
    return {varying[position]: vif for position, vif in dropped.items()}


def _complete_products(candidates: Candidates, groups: Sequence[list[int]]) -> list[CrossProduct]:
    """Each group's cross-products on its complete rows. With nothing missing, they need no pass."""
    closeness = candidates.closeness
    used = sorted({index for group in groups for index in group})
    pairs = closeness.products
    if pairs is not None and not pairs.n_missing.any() and closeness.is_numeric[used].all():
        products = _as_cross_product(pairs, list(compress(closeness.columns, closeness.is_numeric)))
        position_among_numeric = np.cumsum(closeness.is_numeric) - 1
        return [products.take(position_among_numeric[group]) for group in groups]

    summarise = partial(_products_of_groups, [candidates.columns_at(group) for group in groups])
    return list(candidates.source.fold(summarise, candidates.columns_at(used)).parts)


def _as_cross_product(pairs: PairProducts, columns: Columns) -> CrossProduct:
    """With nothing missing, every pair has the same rows and the same means."""
    n = float(pairs.n.flat[0])
    return CrossProduct(
        rows=int(n),
        n=n,
        origin=pairs.left.origin[:, 0],
        offset=pairs.left.offset[:, 0],
        scatter=pairs.products,
        unit=units_of(columns),
        n_missing=pairs.n_missing,
    )


def _products_of_groups(groups: Sequence[Columns], batch: Batch) -> SummaryTuple:
    return SummaryTuple(tuple(CrossProduct.of(batch.block(group), units_of(group)) for group in groups))
