"""The partial correlation of every pair. Pairs that have the same rows are solved together."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations

import numpy as np

from covary._data.column import Column, Columns, names_of
from covary._display.result import EXACT, Exactness
from covary._engine.memory import MemorySource
from covary._engine.source import Source
from covary._engine.weights import Weights
from covary._numeric import threads
from covary._numeric.arrays import Array, Integers, Mask
from covary._numeric.memory import check_fits
from covary._summaries.cross_product import units_of
from covary.association.correlation.partial.covariates import Covariates
from covary.association.correlation.partial.exact_ranks import ExactRanks
from covary.association.correlation.partial.residuals import ResidualScatter, residualise
from covary.association.correlation.rank_bins import RankBins
from covary.association.pair_values import PairValues, with_against
from covary.association.pairwise import missing_notes, pair_notes
from covary.errors import CovaryError
from covary.messages import Message, Option, listed

_BINS = 4095
_WIDEST_AGAINST = 64
"""With `against`, columns go in sets of this many, so that no large square is formed."""
_BYTES_PER_PASS = 1 << 26
_BYTES_PER_LEVEL_PAIR = 64
_FEWEST_ROWS = 3
"""Beyond those that the controls use. Any two points lie on a line."""


def partial_correlation(
    source: Source,
    columns: Columns,
    given: Columns,
    *,
    against: Column | None,
    method: str,
    missing: str,
    weights: Weights,
) -> PairValues:
    """Correlate the residuals of regressions on `given`, on the rows that each pair shares with those."""
    used = with_against(columns, against)
    one_against = against is not None
    _check_request(method, used, given)
    covariates = _covariates(source, used, given, weights, method)
    n_controls = covariates.n_controls
    if method == "spearman" and isinstance(source, MemorySource):
        solve = ExactRanks(source, covariates).residualise
    else:
        solve = partial(_residualise_in_passes, source, covariates)

    # Most tables have no missing values, which only a pass can show.
    if missing == "complete":
        sets: list[Integers] = [np.arange(len(used))]
    else:
        sets = list(_sets_by_rows(np.zeros(len(used), bool), one_against))
    residuals, n_missing = solve([indices + n_controls for indices in sets])
    notes = missing_notes([*covariates.columns, *covariates.categories], n_missing, missing)
    is_incomplete = n_missing[n_controls : len(covariates.columns)] > 0
    if missing == "pairwise" and is_incomplete.any():
        sets = list(_sets_by_rows(is_incomplete, one_against))
        residuals, _ = solve([indices + n_controls for indices in sets])

    pairs = _assemble(len(columns), one_against, sets, residuals)
    too_few = _blank_short_pairs(pairs) if weights.are_counts else np.zeros(1, bool)
    notes += _ordinal_notes(covariates.categories)
    notes += _undefined_notes(used, given, pairs.values, too_few)
    return replace(pairs, notes=notes, exactness=_exactness(covariates.bins, residuals))


def _check_request(method: str, used: Columns, given: Columns) -> None:
    if method == "kendall":
        raise CovaryError(
            "Kendall's tau has no partial form with a valid test. Use {remedy}.",
            code="no_partial_kendall",
            remedy=Option("method", "spearman"),
        )
    if both := [name for name in names_of(given) if name in names_of(used)]:
        raise CovaryError(
            "Column {columns:listed} is both correlated and given. Give it one of the two roles.",
            code="two_roles",
            columns=both,
        )


def _covariates(source: Source, used: Columns, given: Columns, weights: Weights, method: str) -> Covariates:
    categories = sorted(filter(_is_held_by_level, given), key=lambda column: -len(column.levels))
    controls = [column for column in given if column not in categories]
    unabsorbed_levels = sum(len(column.levels) for column in categories[1:])
    check_fits(
        _BYTES_PER_LEVEL_PAIR * unabsorbed_levels**2,
        f"Holding {listed(names_of(categories))} fixed together",
        "Only one of them may have very many levels. Pool the levels of the others.",
    )

    columns = (*controls, *used)
    origin = np.zeros(len(columns))
    bins = None
    if method == "pearson" and categories:
        head_minima = np.fmin.reduce(source.head().block(columns), axis=1)
        origin = np.nan_to_num(head_minima) / units_of(columns)
    if method == "spearman" and not source.in_memory:
        bins = RankBins.of(source, columns, _BINS)
    return Covariates(columns, len(controls), categories, weights, origin, bins=bins)


def _is_held_by_level(column: Column) -> bool:
    """Two ordered levels are as well held by one number."""
    return column.labelled and (len(column.levels) > 2 or not column.has_numbers)


def _sets_by_rows(is_incomplete: Mask, one_against: bool) -> Iterator[Integers]:
    """Sets of columns that cover every pair. Of those that hold a pair, the last has exactly its rows."""
    if one_against:
        target = len(is_incomplete) - 1
        complete = np.flatnonzero(~is_incomplete[:target])
        for start, stop in threads.spans(len(complete), _WIDEST_AGAINST):
            yield np.append(complete[start:stop], target)
        for index in np.flatnonzero(is_incomplete[:target]):
            yield np.array([index, target])
        return

    complete = np.flatnonzero(~is_incomplete)
    incomplete = np.flatnonzero(is_incomplete)
    yield from map(np.array, combinations(incomplete, 2))
    for index in incomplete:
        yield np.append(complete, index)
    if len(complete):
        yield complete


def _residualise_in_passes(
    source: Source, covariates: Covariates, index_sets: Sequence[Integers]
) -> tuple[list[ResidualScatter], Integers]:
    """As many sets share a pass as keep its summaries small."""
    width = max(map(len, index_sets)) + covariates.n_controls + 1
    n_bins = covariates.bins.n_bins if covariates.bins else 0
    bytes_per_set = 8 * width * (width + sum(covariates.level_counts) + n_bins)

    all_residuals = []
    for start, stop in threads.spans(len(index_sets), max(_BYTES_PER_PASS // bytes_per_set, 1)):
        residuals, n_missing = residualise(source, covariates, index_sets[start:stop])
        all_residuals += residuals
    return all_residuals, n_missing


def _assemble(
    count: int, one_against: bool, sets: Sequence[Integers], all_residuals: Sequence[ResidualScatter]
) -> PairValues:
    """Write each set's results into the squares or vectors of all pairs."""
    if len(sets) == 1 and not one_against:
        (residuals,) = all_residuals
        n = np.broadcast_to(residuals.n, (count, count))
        return PairValues(residuals.correlation(), n, df_used=residuals.df_used)

    r, n, df_used = np.empty((3, count) if one_against else (3, count, count))
    for indices, residuals in zip(sets, all_residuals, strict=True):
        correlation = residuals.correlation()
        cells = indices[:-1] if one_against else np.ix_(indices, indices)
        r[cells] = correlation[:-1, -1] if one_against else correlation
        n[cells] = residuals.n
        df_used[cells] = residuals.df_used
    return PairValues(r, n, df_used=df_used)


def _blank_short_pairs(pairs: PairValues) -> Mask:
    """Set the pairs with too few rows to NaN, and say which they are. The diagonal stays."""
    r = pairs.values
    too_few = pairs.n < pairs.df_used + _FEWEST_ROWS
    if too_few.any():
        r[too_few if r.ndim == 1 else too_few & ~np.eye(len(r), dtype=bool)] = np.nan
    return too_few


def _ordinal_notes(categories: Columns) -> list[str]:
    ordinal = [category.name for category in categories if category.kind == "ordinal"]
    if not ordinal:
        return []
    return [
        Message(
            "Each level of {columns:listed} is held fixed, not only its position.",
            code="ordinal_held_by_level",
            columns=ordinal,
        )
    ]


def _undefined_notes(used: Columns, given: Columns, r: Array, too_few: Mask) -> list[str]:
    is_nan = np.isnan(r)
    if not is_nan.any():
        return []
    names = listed(names_of(given))
    causes = {
        f"too few rows to hold {names} fixed": is_nan & too_few,
        f"one of the two does not vary given {names}, so nothing is left to correlate": is_nan & ~too_few,
    }
    return pair_notes(used, causes)


def _exactness(bins: RankBins | None, all_residuals: Sequence[ResidualScatter]) -> Exactness:
    """Binning turns each residual by at most its error over its length, and a pair has two."""
    if bins is None or not bins.is_mixed.any():
        return EXACT
    angles = [0.0]
    for residuals in all_residuals:
        lengths = np.sqrt(residuals.scatter.diagonal().clip(0))
        is_defined = lengths > residuals.noise
        angles += (residuals.noise[is_defined] / lengths[is_defined]).tolist()
    bound = 2 * max(angles)
    detail = (
        f"Values were ranked in {_BINS:,} bins, so each correlation is within about {bound:.2g} of exact."
    )
    return Exactness("sketched", bound, detail)
