"""Partial correlation: the correlation that is left once other columns are held fixed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from covary._data.column import Column, Columns, names_of
from covary._data.frames import as_table
from covary._display.result import EXACT, Exactness
from covary._engine.memory import MemorySource
from covary._engine.source import Source
from covary._engine.weights import Weights
from covary._numeric import threads
from covary._numeric.arrays import Array, Integers, Mask, Vector
from covary._numeric.memory import check_fits
from covary._summaries.cross_product import units_of
from covary.association.correlation.rank_bins import BINS, RankBins
from covary.association.correlation.rank_table import RankTable
from covary.association.correlation.residual_products import Covariates, Residuals, residual_products
from covary.association.pairwise import PairValues, missing_notes, pair_indices, pair_notes, with_against
from covary.errors import CovaryError
from covary.messages import listed

_WIDEST_AGAINST = 64
"""With `against`, columns go in sets of this many, so that no large square is formed."""
_BYTES_A_PASS = 1 << 26


def partial_correlation(
    source: Source,
    columns: Columns,
    given: list[Column],
    *,
    against: Column | None,
    method: str,
    missing: str,
    weights: Weights,
) -> PairValues:
    """Each pair uses the rows that it and the given columns share."""
    used = with_against(columns, against)
    _check(method, used, given)
    holding = _holding(source, used, given, weights, method)
    solver = (
        _RankedRows(source, holding) if method == "spearman" and isinstance(source, MemorySource) else None
    )

    def solved(sets: list[Integers]) -> tuple[list[Residuals], Integers]:
        sets = [places + holding.held for places in sets]
        return solver.residuals(sets) if solver else _in_passes(source, holding, sets)

    # Most tables have no gaps, which only a pass can show.
    sets = list(_sets(np.zeros(len(used), bool), against is not None, missing == "complete"))
    found, gaps = solved(sets)
    notes = missing_notes([*holding.columns, *holding.categories], gaps, missing)
    gappy = gaps[holding.held : len(holding.columns)] > 0
    if missing == "pairwise" and gappy.any():
        sets = list(_sets(gappy, against is not None, False))
        found, _ = solved(sets)
    r, n, spent = _laid_out(len(columns), against is not None, sets, found)
    too_few = n < spent + 3 if weights.are_counts else False
    if np.any(too_few):
        r[too_few & (True if against else ~np.eye(len(r), dtype=bool))] = np.nan
    return PairValues(
        r,
        n,
        [*notes, *_held_notes(holding), *_undefined_notes(used, given, r, too_few)],
        spent,
        _exactness(found) if holding.bins and holding.bins.mixed.any() else EXACT,
    )


def _check(method: str, used: Columns, given: Columns) -> None:
    if method == "kendall":
        raise CovaryError("Kendall's tau has no partial form with a valid test. Use method='spearman'.")
    if both := [name for name in names_of(given) if name in names_of(used)]:
        raise CovaryError(
            f"Column {listed(both)} is both correlated and given. Give it one of the two roles."
        )


def _holding(source: Source, used: Columns, given: Columns, weights: Weights, method: str) -> Covariates:
    categories = sorted(
        (
            column
            for column in given
            if column.labelled and (len(column.levels) > 2 or not column.has_numbers)
        ),
        key=lambda column: -len(column.levels),
    )
    numbers = [column for column in given if column not in categories]
    check_fits(
        64 * sum(len(column.levels) for column in categories[1:]) ** 2,
        f"Holding {listed(names_of(categories))} fixed together",
        "Only one of them may have very many levels. Pool the levels of the others.",
    )
    columns = (*numbers, *used)
    origin = np.zeros(len(columns))
    if categories and method == "pearson":
        origin = np.nan_to_num(np.fmin.reduce(source.head().block(columns), axis=1)) / units_of(columns)
    bins = RankBins.of(source, columns) if method == "spearman" and not source.in_memory else None
    return Covariates(columns, len(numbers), categories, weights, origin, bins)


def _sets(gappy: Mask, one_against: bool, complete: bool) -> Iterator[Integers]:
    """Columns whose pairs have the same rows. Where two sets hold a pair, the later has its own rows."""
    places = np.arange(len(gappy))
    if complete:
        yield places
    elif one_against:
        whole = places[:-1][~gappy[:-1]]
        yield from (
            np.append(whole[start:stop], places[-1])
            for start, stop in threads.spans(len(whole), _WIDEST_AGAINST)
        )
        yield from (np.array([place, places[-1]]) for place in places[:-1][gappy[:-1]])
    else:
        whole = places[~gappy]
        yield from map(np.array, combinations(places[gappy], 2))
        yield from (np.append(whole, place) for place in places[gappy])
        if len(whole):
            yield whole


def _in_passes(source: Source, holding: Covariates, sets: list[Integers]) -> tuple[list[Residuals], Integers]:
    """As many sets share a pass as keep its summaries small."""
    widest = max(map(len, sets)) + holding.held + 1
    size = 8 * widest * (widest + holding.levels + BINS * bool(holding.bins))
    parts = [
        residual_products(source, holding, sets[start:stop])
        for start, stop in threads.spans(len(sets), max(_BYTES_A_PASS // size, 1))
    ]
    return [residuals for found, _ in parts for residuals in found], parts[0][1]


class _RankedRows:
    """A table in memory, sorted once, from which each set is ranked exactly on its own rows."""

    def __init__(self, source: MemorySource, holding: Covariates) -> None:
        self.holding, self.weights = holding, holding.weights.of(source.whole())
        levels = [source.whole().codes(category) for category in holding.categories]
        self.codes = [*RankTable.of(source, holding.columns).codes, *levels]

    def residuals(self, sets: list[Integers]) -> tuple[list[Residuals], Integers]:
        gaps = np.array([np.count_nonzero(codes < 0) for codes in self.codes])
        work = len(self.codes[0]) * len(sets)
        return threads.in_threads(self._of_set, sets, work=work, label="Ranking pairs"), gaps

    def _of_set(self, places: Integers) -> Residuals:
        holding = self.holding
        numbers = [self.codes[place] for place in (*range(holding.held), *places)]
        levels = self.codes[len(holding.columns) :]
        kept = np.logical_and.reduce([codes >= 0 for codes in (*numbers, *levels)])
        rows = slice(None) if kept.all() else np.flatnonzero(kept)
        weights = None if self.weights is None else self.weights[rows]
        if not kept.any():
            return Residuals(np.zeros((len(places), len(places))), 0, 0, np.zeros(len(places)))
        ranks = threads.in_threads(
            lambda codes: _centred_ranks(codes[rows], weights), numbers, work=len(kept)
        )
        table: dict[str, Array] = {f"x{place}": values for place, values in enumerate(ranks)}
        columns = [Column(name, "continuous", "float") for name in table]
        categories = [
            Column(f"c{place}", "nominal", "integer", tuple(range(len(category.levels))), labelled=True)
            for place, category in enumerate(holding.categories)
        ]
        table |= {category.name: codes[rows] for category, codes in zip(categories, levels, strict=True)}
        counting = Weights()
        if weights is not None:
            table["w"], counting = (
                weights,
                replace(holding.weights, column=Column("w", "continuous", "float")),
            )
        ranked = Covariates(columns, holding.held, categories, counting, np.zeros(len(columns)))
        own = np.arange(holding.held, len(columns))
        return residual_products(MemorySource(as_table(table)), ranked, [own])[0][0]


def _centred_ranks(codes: Integers, weights: Vector | None) -> Vector:
    counts = np.bincount(codes, weights)
    ends = counts.cumsum()
    return (ends - (counts + ends[-1]) / 2).take(codes)


def _laid_out(count: int, one_against: bool, sets: list[Integers], found: Sequence[Residuals]) -> Any:
    """r, n and the degrees of freedom spent, as three squares or three vectors."""
    if len(sets) == 1 and not one_against:
        return found[0].correlation(), np.broadcast_to(found[0].n, (count, count)), found[0].spent
    arrays = np.empty((3, count) if one_against else (3, count, count))
    for places, residuals in zip(sets, found, strict=True):
        r = residuals.correlation()
        at = places[:-1] if one_against else np.ix_(places, places)
        arrays[0][at] = r[:-1, -1] if one_against else r
        arrays[1][at], arrays[2][at] = residuals.n, residuals.spent
    return arrays


def _held_notes(holding: Covariates) -> list[str]:
    ordered = [category.name for category in holding.categories if category.kind == "ordinal"]
    return [f"Each level of {listed(ordered)} is held fixed, not only its position."] if ordered else []


def _undefined_notes(used: Columns, given: Columns, r: Array, too_few: Any) -> list[str]:
    if not np.isnan(r).any():
        return []
    first, second = pair_indices(len(r), r.ndim == 1)
    at = second if r.ndim == 1 else (first, second)
    too_few, held = np.broadcast_to(too_few, r.shape)[at], listed(names_of(given))
    undefined = np.isnan(r[at])
    causes = {
        f"too few rows to hold {held} fixed": undefined & too_few,
        f"one of the two does not vary given {held}, so nothing is left to correlate": undefined & ~too_few,
    }
    return pair_notes(used, first, second, causes)


def _exactness(found: Sequence[Residuals]) -> Exactness:
    """Each residual is turned by at most its error over its length, and a pair has two."""
    turns = [0.0]
    for residuals in found:
        sizes = np.sqrt(residuals.products.diagonal().clip(0))
        turns += (residuals.noise[defined := sizes > residuals.noise] / sizes[defined]).tolist()
    bound = 2 * max(turns)
    detail = f"Values were ranked in {BINS:,} bins, so each correlation is within about {bound:.2g} of exact."
    return Exactness("sketched", bound, detail)
