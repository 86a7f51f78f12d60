"""Columns that several others determine, exactly or nearly. Both rules need complete rows."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from covary._data.column import Columns, names_of
from covary._data.table import Batch
from covary._display.blocks import number
from covary._engine.source import Source
from covary._numeric.arrays import Matrix
from covary._numeric.linalg.cholesky import LinearDependency, are_independent, pivoted_cholesky
from covary._summaries.cross_product import CrossProduct, units_of
from covary._summaries.summary import SummaryTuple
from covary.errors import CovaryError
from covary.messages import counted, listed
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
        fuller = _fuller(closeness, places, rows.rows + rows.dropped)
        if gappy := [closeness.columns[place].name for place in places if place not in fuller]:
            notes = [f"Identities were not sought among {listed(gappy)}: too few rows are complete."]
            if len(places := fuller) < 3:
                return {}, notes
            (rows,) = _complete(source, closeness, [places])
    if not (involved := {places[at] for found in _exact(rows) for at in (found.dependent, *found.others)}):
        return {}, notes
    ranked = order(sorted(involved))
    found = _exact(rows.take([places.index(place) for place in ranked]))
    groups = [[ranked[at] for at in (*identity.others, identity.dependent)] for identity in found]
    # What holds on the rows that all columns share must also hold on all the rows of its own columns.
    equations = map(
        partial(_equation, closeness), groups, _complete(source, closeness, groups) if groups else ()
    )
    return {group[-1]: text for group, text in zip(groups, equations, strict=True) if text}, notes


def _fuller(closeness: Closeness, places: list[int], rows: int) -> list[int]:
    """The columns with the fewest gaps, as many as are sure to leave a quarter of the rows complete."""
    gaps = rows - closeness.present[places]
    ordered = np.sort(gaps)
    too_many = ordered[np.cumsum(ordered) > 0.75 * rows].min(initial=np.inf)
    return [place for place, count in zip(places, gaps, strict=True) if count < too_many]


def _exact(rows: CrossProduct) -> list[LinearDependency]:
    """With no more rows than terms, any column is an identity, which says nothing."""
    if are_independent(rows.scatter):
        return []
    return [
        found for found in pivoted_cholesky(rows.scatter).identities() if 0 < len(found.others) < rows.n - 1
    ]


def _equation(closeness: Closeness, group: list[int], rows: CrossProduct) -> str | None:
    last = [found for found in _exact(rows) if found.dependent == len(group) - 1]
    if not last or 2 * rows.n < closeness.present[group[-1]]:
        return None
    in_units = last[0].in_units(rows.unit)
    names = names_of([closeness.columns[place] for place in group])
    return f"an identity: {in_units.equation(names, in_units.constant(rows.mean))}"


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
        gone = _deflated(
            rows.take(varying).correlation(), [places[at] for at in varying], limit, order, by_order
        )
        dropped |= {place: f"its VIF is {number(vif, 3)}, above {limit:g}" for place, vif in gone.items()}
        # Dropping a column with gaps brings rows back, on which the others must pass too.
        if not rows.n_missing[[place in gone for place in places]].any():
            break
    return dropped


def _deflated(
    correlation: Matrix, places: list[int], limit: float, order: Order, by_order: bool
) -> dict[int, float]:
    if len(places) < 2:
        return {}
    found = pivoted_cholesky(correlation)
    if not found.independent.all():
        involved = {at for identity in found.identities() for at in (identity.dependent, *identity.others)}
        worst = places.index(order([places[at] for at in involved])[-1])
        rest = np.delete(np.arange(len(places)), worst)
        others = _deflated(
            correlation[np.ix_(rest, rest)], [places[at] for at in rest], limit, order, by_order
        )
        return {places[worst]: np.inf} | others
    root, gone = found.inverse_root(), {}
    inverse = root.T @ root
    while (highest := (vif := inverse.diagonal()).max()) > limit * (1 + 1e-12):
        among = np.flatnonzero(vif > limit * (1 + 1e-12) if by_order else vif >= highest * (1 - 1e-7))
        worst = places.index(order([places[at] for at in among])[-1]) if len(among) > 1 else int(among[0])
        gone[places[worst]] = float(vif[worst])
        inverse = inverse - np.outer(inverse[worst], inverse[worst] / inverse[worst, worst])
        inverse[worst, worst] = 0
    return gone
