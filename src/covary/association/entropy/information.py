"""information: entropy and mutual information, for all pairs at once."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from covary._data.column import Column, Columns, names_of
from covary._data.kinds.rules import Kinds
from covary._display.result import EXACT, Exactness
from covary._encode.bins import frequency_cuts, width_cuts
from covary._encode.codings import Coding
from covary._engine.choosing import Names, choose
from covary._engine.opening import Data, open_source
from covary._engine.source import Source
from covary._engine.weights import Weights, weights_named
from covary._numeric.inference import chi2_p
from covary._summaries.distribution import Distribution
from covary.association import pairwise
from covary.association.contingency import table_statistics
from covary.association.entropy.result import Information
from covary.association.pairwise import laid_out, pair_indices, with_against
from covary.errors import check_between, check_choice, check_whole, public

Bins: TypeAlias = int | Mapping[str, int] | None

_MOST_DEFAULT_BINS = 10
_MOST_VALUES_KEPT = 32


@public
def information(
    data: Data,
    *,
    columns: Names | None = None,
    bins: Bins = None,
    strategy: str = "frequency",
    base: float = 2,
    against: str | None = None,
    weights: str | None = None,
    kinds: Kinds | None = None,
) -> Information:
    """Measure each column's entropy, and the information that each pair shares.

    Args:
        columns: the columns to use. By default, all but identifiers and free text.
        bins: how many bins to cut numbers into, or a dict by column. By default √(n ÷ 5), from 2 to 10.
            Categories, and columns with no more values than bins, are used as they are.
        strategy: "frequency" for bins of equal counts, or "width".
        base: the base of the logarithm: 2 for bits, math.e for nats.
        against: pair each column with this one only. The arrays are then vectors.
        weights: a column of counts or probabilities.
        kinds: kinds that override the inferred ones.

    Example:
        >>> import covary as cv
        >>> coins = cv.information({"a": [0, 0, 1, 1], "copy": [0, 0, 1, 1], "b": [0, 1, 0, 1]})
        >>> coins["a", "copy"].mi, coins["a", "b"].mi
        (1.0, 0.0)
    """
    source = open_source(data, kinds)
    row_weights = weights_named(source, weights)
    target = None if against is None else source.named(against)
    choice = choose(source, columns, besides=[row_weights.name, target.name if target else None], sorts=True)
    used = choice.partners(target, "pair with")
    return information_of(source, used, target, choice.skipped, bins, strategy, base, row_weights)


def information_of(
    source: Source,
    columns: Columns,
    against: Column | None,
    skipped: dict[str, str],
    bins: Bins,
    strategy: str,
    base: float,
    weights: Weights,
) -> Information:
    check_choice("strategy", strategy, ("frequency", "width"))
    check_between("base", base, 1, math.inf, ends=False)
    used, count, one_against = with_against(columns, against), len(columns), against is not None
    if not against:
        pairwise.check_square_fits(count, 20)
    code = partial(_coded, _bins_by_column(source, bins, used), strategy, weights.are_counts)
    codings, gaps, rank_errors = zip(
        *source.each_distribution(used, code, weights=weights.column), strict=True
    )

    # A column paired with itself gives its own entropy, on its own rows.
    first, second = (np.append(places, np.arange(len(used))) for places in pair_indices(count, one_against))
    tables = table_statistics(source, codings, first, second, weights=weights)
    pairs = len(first) - len(used)

    def lay(values: np.ndarray) -> np.ndarray:
        return laid_out(values[:pairs], values[pairs:], count, one_against)

    scale = np.where(tables.n > 0, 1 / math.log(base), np.nan)
    shared, entropy = (
        np.minimum(tables.information, tables.entropy.min(axis=0)) * scale,
        tables.entropy * scale,
    )
    # Each column's entropy on the rows that it shares with the other.
    own = lay(entropy[1])
    if not against:
        own[first, second] = entropy[0]
    testable = np.where(weights.are_counts & (first != second), tables.df, 0)
    matrix, n = lay(shared), lay(tables.n)
    return Information(
        columns=names_of(columns),
        against=against.name if against else None,
        matrix=matrix,
        n=pairwise.as_counts(n) if weights.are_counts else n,
        entropy=entropy[0, pairs : pairs + count],
        base=base,
        bins={coding.column.name: coding.size for coding in codings if coding.is_binned},
        skipped=skipped,
        notes=[*pairwise.missing_notes(used, gaps, "pairwise"), *_undefined_notes(entropy), *weights.notes()],
        exactness=_exactness(max(rank_errors) if strategy == "frequency" else 0),
        _library=source.library,
        _own=own,
        _other=lay(entropy[0]) if against else own.T,
        _test=partial(chi2_p, lay(2 * tables.n * tables.information), lay(testable)),
        _source=source,
        _codings={coding.column.name: coding for coding in codings},
        _weights=weights,
    )


def _bins_by_column(source: Source, bins: Any, columns: Columns) -> dict[str, int | None]:
    if isinstance(bins, Mapping):
        given = {source.name(name): count for name, count in bins.items()}
    else:
        given = {} if bins is None else dict.fromkeys(names_of(columns), bins)
    for count in given.values():
        check_whole("bins", count, 1)
    return {column.name: given.get(column.name) for column in columns}


def _coded(
    wanted: Mapping[str, int | None], strategy: str, are_counts: bool, column: Column, seen: Distribution
) -> tuple[Coding, float, float]:
    if column.labelled:
        return Coding(column), seen.missing, 0.0
    bins = wanted[column.name]
    if bins is None:
        by_rows = min(max(int(math.sqrt(seen.n / 5)), 2), _MOST_DEFAULT_BINS)
        bins = (
            _MOST_VALUES_KEPT
            if not are_counts or (column.kind == "discrete" and seen.distinct <= _MOST_VALUES_KEPT)
            else by_rows
        )
    if seen.distinct <= bins and not seen.rank_error:
        cuts = seen.values[1:]
    else:
        cuts = (frequency_cuts if strategy == "frequency" else width_cuts)(seen, bins)
    return Coding.at_cuts(column, seen, cuts), seen.missing, seen.rank_error


def _undefined_notes(entropy: np.ndarray) -> Sequence[str]:
    notes = ["NaN where two columns share no rows."] if np.isnan(entropy).any() else []
    if (entropy == 0).any():
        notes.append("The normalised form is NaN where a column is constant: it has no entropy to share.")
    return notes


def _exactness(rank_error: float) -> Exactness:
    if not rank_error:
        return EXACT
    detail = f"The counts are exact; each bin's edge is within {rank_error:.2g} of its share of the rows."
    return Exactness("sketched", rank_error, detail)
