"""associate: one strength for any two columns, with the classical measures beside it."""

from __future__ import annotations

from functools import partial

import numpy as np

from covary._data.column import Column, Columns, names_of, positive_notes
from covary._data.kinds.declared import Kinds
from covary._engine.choosing import Names, choose
from covary._engine.opening import Data, open_source
from covary._engine.source import Source
from covary.association.pair_values import arrange_pairs, pair_indices, with_against
from covary.association.pairwise import as_counts, check_square_fits, missing_notes, undefined_notes
from covary.association.strength.classical import chi2_and_cramers_v, correlation_ratios, ratios_on_categories
from covary.association.strength.measure import (
    FEWEST_ROWS,
    bin_columns,
    measure_strengths,
    ordered_correlations,
)
from covary.association.strength.result import Associations
from covary.errors import public


@public
def associate(
    data: Data,
    *,
    columns: Names | None = None,
    exclude: Names | None = None,
    against: str | None = None,
    kinds: Kinds | None = None,
) -> Associations:
    """Measure how strongly each pair of columns is related, whatever their kinds and the link's shape.

    The strength runs from 0 (no more than chance) to 1 (one determines the other). It uses every row.

    Args:
        columns: the columns to use. By default, all but identifiers and free text.
        exclude: columns to leave out.
        against: pair each column with this one only. The arrays are then vectors.
        kinds: kinds that override the inferred ones.

    Returns:
        The Associations: each pair's strength and p-value, and the classical measures that suit it.

    Example:
        >>> import covary as cv
        >>> x = [step / 500 for step in range(-500, 501)]
        >>> pair = cv.associate({"x": x, "square": [value**2 for value in x]})["x", "square"]
        >>> pair.strength > 0.9, abs(pair.pearson) < 1e-9
        (True, True)
    """
    source = open_source(data, kinds)
    target = None if against is None else source.named(against)
    with_roles = [target.name] if target else []
    choice = choose(source, columns, exclude=exclude, besides=with_roles, target=target, sorts=True)
    return associations_of(source, choice.partners(target, "pair with"), target, choice.skipped)


def associations_of(
    source: Source, columns: Columns, against: Column | None, skipped: dict[str, str]
) -> Associations:
    """The result for columns that are already chosen."""
    one_against = against is not None
    if not one_against:
        check_square_fits(len(columns), arrays=24)
    used = with_against(columns, against)
    binned = bin_columns(source, used)
    first, second = pair_indices(len(columns), one_against)
    strengths, (pearson, _), on_categories = source.sharing_a_pass(
        lambda rows: measure_strengths(rows, columns, against, binned),
        lambda rows: ordered_correlations(rows, columns, against, "pearson"),
        lambda rows: ratios_on_categories(rows, binned, first, second),
    )
    chi2, cramers_v = chi2_and_cramers_v(strengths, first, second)
    eta = correlation_ratios(strengths, first, second, pearson=pearson, on_categories=on_categories)

    strength_diagonal = np.array([np.nan if column.kind == "constant" else 1.0 for column in used])
    correlation_diagonal = np.where([column.has_numbers for column in used], strength_diagonal, np.nan)
    arrange = partial(arrange_pairs, count=len(columns), one_against=one_against)
    matrix = arrange(strengths.strength, strength_diagonal)
    n = as_counts(arrange(strengths.tables.n, strengths.present))
    return Associations(
        columns=names_of(columns),
        against=against.name if against else None,
        matrix=matrix,
        n=n,
        p=arrange(strengths.p, np.nan),
        pearson=arrange(pearson, correlation_diagonal),
        spearman=arrange(strengths.spearman, correlation_diagonal),
        eta=arrange(eta, np.nan),
        cramers_v=arrange(cramers_v, np.nan),
        chi2=arrange(chi2, np.nan),
        kinds={column.name: column.kind for column in used},
        skipped=skipped,
        notes=[
            *missing_notes(used, strengths.n_missing, "pairwise"),
            *undefined_notes(columns, against, matrix, n, FEWEST_ROWS),
            *positive_notes(used),
        ],
        exactness=strengths.exactness,
        _library=source.library,
    )
