"""information: entropy and mutual information, for all pairs at once."""

from __future__ import annotations

import math
from functools import partial

import numpy as np

from covary._data.column import Column, Columns, names_of
from covary._data.kinds.declared import Kinds
from covary._display.result import EXACT, Exactness
from covary._engine.choosing import Names, choose
from covary._engine.opening import Data, open_source
from covary._engine.source import Source
from covary._engine.weights import Weights, infer_weights
from covary._numeric.arrays import Array, Matrix, Vector
from covary._numeric.inference import chi2_p
from covary.association.contingency import table_statistics
from covary.association.effective_rows import RowCounts, count_rows
from covary.association.entropy.binning import STRATEGIES, Bins, code_columns
from covary.association.entropy.result import Information
from covary.association.pair_values import arrange_pairs, pair_indices, with_against
from covary.association.pairwise import UNDEFINED, as_counts, check_square_fits, missing_notes
from covary.errors import check_between, check_choice, public
from covary.messages import Message

_NO_SHARED_ROWS = Message("NaN where two columns share no rows.", code=UNDEFINED)
_NO_ENTROPY = Message(
    "The normalised form is NaN where a column is constant: it has no entropy to share.", code=UNDEFINED
)


@public
def information(
    data: Data,
    *,
    columns: Names | None = None,
    exclude: Names | None = None,
    bins: Bins = None,
    strategy: str = "frequency",
    base: float = 2,
    against: str | None = None,
    weights: str | None = None,
    weight_kind: str | None = None,
    kinds: Kinds | None = None,
) -> Information:
    """Measure each column's entropy, and the information that each pair shares.

    Args:
        columns: the columns to use. By default, all but identifiers and free text.
        exclude: columns to leave out.
        bins: how many bins to cut numbers into, or a dict by column. By default √(n ÷ 5), from 2 to 10.
            Categories, and columns with no more values than bins, are used as they are.
        strategy: "frequency" for bins of equal counts, or "width".
        base: the base of the logarithm: 2 for bits, math.e for nats.
        against: pair each column with this one only. The arrays are then vectors.
        weights: a column of weights.
        weight_kind: "frequency" (a row counts that many times), "precision" or "sampling".
        kinds: kinds that override the inferred ones.

    Returns:
        The Information: each column's entropy, and each pair's mutual information.

    Example:
        >>> import covary as cv
        >>> coins = cv.information({"a": [0, 0, 1, 1], "copy": [0, 0, 1, 1], "b": [0, 1, 0, 1]})
        >>> coins["a", "copy"].mi, coins["a", "b"].mi
        (1.0, 0.0)
    """
    source = open_source(data, kinds)
    row_weights = infer_weights(source, weights, weight_kind)
    target = None if against is None else source.named(against)
    with_roles = [row_weights.name, target.name if target else None]
    choice = choose(source, columns, exclude=exclude, besides=with_roles, target=target, sorts=True)
    chosen = choice.partners(target, "pair with")
    return information_of(
        source, chosen, target, choice.skipped, bins=bins, strategy=strategy, base=base, weights=row_weights
    )


def information_of(
    source: Source,
    columns: Columns,
    against: Column | None,
    skipped: dict[str, str],
    *,
    bins: Bins,
    strategy: str,
    base: float,
    weights: Weights,
) -> Information:
    """The result for columns that are already chosen, from plug-in entropies of their tables of counts."""
    check_choice("strategy", strategy, STRATEGIES)
    check_between("base", base, 1, math.inf, ends=False)
    used = with_against(columns, against)
    count = len(columns)
    one_against = against is not None
    if not against:
        check_square_fits(count, arrays=20)
    coded = code_columns(source, used, bins=bins, strategy=strategy, weights=weights)
    codings, n_missing, rank_errors = zip(*coded, strict=True)

    # After the pairs, each column is paired with itself, which gives its entropy on its own rows.
    first, second = pair_indices(count, one_against)
    n_pairs = len(first)
    first = np.append(first, np.arange(len(used)))
    second = np.append(second, np.arange(len(used)))
    tables = table_statistics(source, codings, first, second, weights=weights)

    def arrange(values: Vector) -> Array:
        return arrange_pairs(values[:n_pairs], values[n_pairs:], count, one_against)

    per_nat = np.where(tables.n > 0, 1 / math.log(base), np.nan)
    mutual = np.minimum(tables.information, tables.entropy.min(axis=0)) * per_nat
    entropy = tables.entropy * per_nat
    entropy_a = arrange(entropy[1])
    if against:
        entropy_b = arrange(entropy[0])
    else:
        entropy_a[first, second] = entropy[0]
        entropy_b = entropy_a.T

    df = np.where(first != second, tables.df, 0)
    counts = RowCounts(as_counts(arrange(tables.n)), effective=arrange(tables.n))
    if not weights.are_counts:
        counts = count_rows(source, columns, against, weights)
    g_statistic = 2 * counts.effective * arrange(tables.information)  # Rao and Scott's, if rows are weighted.
    return Information(
        columns=names_of(columns),
        against=against.name if against else None,
        matrix=arrange(mutual),
        n=counts.rows,
        entropy=entropy[0, n_pairs : n_pairs + count],
        base=base,
        bins={coding.column.name: coding.size for coding in codings if coding.is_binned},
        skipped=skipped,
        notes=[*missing_notes(used, n_missing, "pairwise"), *_undefined_notes(entropy), *weights.notes()],
        exactness=_exactness(max(rank_errors) if strategy == "frequency" else 0),
        _library=source.library,
        _entropy_a=entropy_a,
        _entropy_b=entropy_b,
        _g_test=partial(chi2_p, g_statistic, arrange(df)),
        _source=source,
        _codings={coding.column.name: coding for coding in codings},
        _weights=weights,
    )


def _undefined_notes(entropy: Matrix) -> list[str]:
    notes: list[str] = []
    if np.isnan(entropy).any():
        notes.append(_NO_SHARED_ROWS)
    if (entropy == 0).any():
        notes.append(_NO_ENTROPY)
    return notes


def _exactness(rank_error: float) -> Exactness:
    if not rank_error:
        return EXACT
    detail = f"The counts are exact; each bin's edge is within {rank_error:.2g} of its share of the rows."
    return Exactness("sketched", rank_error, detail)
