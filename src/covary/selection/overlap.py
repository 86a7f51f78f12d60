"""Columns that several others determine, exactly or nearly. Both rules need complete rows."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from itertools import compress

import numpy as np

from covary._data.column import Columns, names_of
from covary._data.table import Batch
from covary._display.blocks import number
from covary._engine.complete_cases import IDENTITY_SHARE, surely_affordable
from covary._engine.source import Source
from covary._summaries.cross_product import CrossProduct, units_of
from covary._summaries.summary import SummaryTuple
from covary.errors import CovaryError
from covary.messages import counted, listed
from covary.multivariate.collinearity import eliminate_by_vif, equation_of, exact_dependencies, members_of
from covary.selection.closeness import Closeness

Order = Callable[[Sequence[int]], list[int]]
"""Puts places best first."""


def _products(groups: Sequence[Columns], batch: Batch) -> SummaryTuple:
    return SummaryTuple(tuple(CrossProduct.of(batch.block(group), units_of(group)) for group in groups))


def _complete(source: Source, closeness: Closeness, groups: Sequence[Sequence[int]]) -> list[CrossProduct]:
    """Each group's cross-products on its complete rows. Without gaps, `closeness` already holds them."""
    products, every = closeness.products, sorted({place for group in groups for place in group})
    if products is not None and not products.n_missing.any() and closeness.numeric[every].all():
        n, columns = float(products.n.flat[0]), [c for c in closeness.columns if not c.labelled]
        origin, offset = products.left.origin[:, 0], products.left.offset[:, 0]
        whole = CrossProduct(
            int(n), n, origin, offset, products.products, units_of(columns), products.n_missing
        )
        among_numeric = np.cumsum(closeness.numeric) - 1
        return [whole.take(among_numeric[list(group)]) for group in groups]
    summarise = partial(_products, [[closeness.columns[place] for place in group] for group in groups])
    return list(source.fold(summarise, [closeness.columns[place] for place in every]).parts)


def identities(
    source: Source, closeness: Closeness, places: list[int], order: Order
) -> tuple[dict[int, str], list[str]]:
    """The least wanted member of each identity, with its equation; and notes on what was not checked."""
    if len(places) < 3:
        return {}, []
    (rows,), notes = _complete(source, closeness, [places]), []
    if rows.dropped and rows.n < 2 * len(places):
        total = rows.rows + rows.dropped
        affordable = surely_affordable(total - closeness.present[places], total, IDENTITY_SHARE)
        fuller = list(compress(places, affordable))
        if gappy := [closeness.columns[place].name for place in places if place not in fuller]:
            notes = [f"Identities were not sought among {listed(gappy)}: too few rows are complete."]
            if len(places := fuller) < 3:
                return {}, notes
            (rows,) = _complete(source, closeness, [places])
    if not (involved := {places[at] for at in members_of(exact_dependencies(rows))}):
        return {}, notes
    ranked = order(sorted(involved))
    found = exact_dependencies(rows.take([places.index(place) for place in ranked]))
    groups = [[ranked[at] for at in (*identity.others, identity.dependent)] for identity in found]
    # What holds on the rows that all columns share must also hold on all the rows of its own columns.
    equations = map(
        partial(_equation, closeness), groups, _complete(source, closeness, groups) if groups else ()
    )
    return {group[-1]: text for group, text in zip(groups, equations, strict=True) if text}, notes


def _equation(closeness: Closeness, group: list[int], rows: CrossProduct) -> str | None:
    last = [found for found in exact_dependencies(rows) if found.dependent == len(group) - 1]
    if not last or 2 * rows.n < closeness.present[group[-1]]:
        return None
    names = names_of([closeness.columns[place] for place in group])
    return f"an identity: {equation_of(last[0], names, rows.unit, rows.origin + rows.offset)}"


def inflated(
    source: Source, closeness: Closeness, places: list[int], limit: float, order: Order, by_order: bool
) -> dict[int, str]:
    """Drop the least wanted, or else the most inflated, until no VIF is above the limit."""
    dropped: dict[int, str] = {}
    while len(places := [place for place in places if place not in dropped]) > 1:
        (rows,) = _complete(source, closeness, [places])
        if rows.n <= len(places):
            raise CovaryError(
                f"max_vif needs more complete rows than columns, and has {counted(rows.n, 'row')} for "
                f"{len(places):,} columns. Exclude those with the most gaps, or lower max_correlation."
            )
        varying = np.flatnonzero(rows.scatter.diagonal() > 0)
        used = [places[at] for at in varying]
        eliminated = eliminate_by_vif(
            rows.take(varying).correlation(), limit, partial(_last, order, used), highest_first=not by_order
        )
        gone = {used[at]: vif for at, vif in eliminated.items()}
        dropped |= {place: f"its VIF is {number(vif, 3)}, above {limit:g}" for place, vif in gone.items()}
        # Dropping a column with gaps brings rows back, on which the others must pass too.
        if not rows.n_missing[[place in gone for place in places]].any():
            break
    return dropped


def _last(order: Order, used: list[int], candidates: list[int]) -> int:
    return used.index(order([used[at] for at in candidates])[-1])
