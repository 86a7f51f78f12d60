"""Separation: terms that predict some rows' outcomes for certain, and so have no finite estimate."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from covary._encode.design.rows import DesignRows
from covary._numeric.arrays import Array, Mask, Vector
from covary._numeric.linalg.cholesky import pivoted_cholesky
from covary._summaries.gram import Gram
from covary._summaries.summary import SummaryTuple
from covary.regression.fit.basis import CoefficientBasis
from covary.regression.fit.first_pass import SufficientStats

_CERTAIN_PER_ROW = 1e-9
_CERTAIN_RANGE = (1e-6, 1e-3)
"""How near its outcome a certain row's mean is. Newton stops on the total deviance, so this grows with n."""
_NEGLIGIBLE_PART = 1e-6


class Separation(NamedTuple):
    is_identified: Mask
    """The coefficients in the basis that the uncertain rows determine."""
    is_separated: Mask
    """The terms that have no finite estimate."""
    causes: tuple[str, ...]
    """The columns or levels that separate the target on their own."""


def detect_separation(stats: SufficientStats, basis: CoefficientBasis, coefficients: Vector) -> Separation:
    """Find the terms with no finite estimate (complete or quasi-complete separation).

    Rows that are predicted with certainty are set aside. A term is separated if the rest do not identify it.
    """
    design = stats.design
    family = stats.family
    all_coefficients = basis.embed(coefficients)
    is_bounded_above = 1 in family.boundaries
    certain = np.clip(_CERTAIN_PER_ROW * stats.n_used, *_CERTAIN_RANGE)
    if not is_bounded_above:
        certain *= stats.target_totals.mean

    def summarise(plain_rows: DesignRows) -> SummaryTuple:
        rows = plain_rows.mixed(basis.mix)
        fit = family.evaluate(rows.target, rows.linear_predictor(all_coefficients))
        is_uncertain = np.maximum(np.abs(fit.score), fit.weight) > certain
        gram = Gram.of(rows.values, rows.codes, design.n_levels, is_uncertain.astype(float))
        return SummaryTuple((gram, _RangesByOutcome.of(plain_rows)))

    gram, ranges = basis.reader.fold(stats.source, summarise, "Checking for separation").parts
    cholesky = pivoted_cholesky(gram.matrix(basis.coordinates))

    # Each column is a direction in which the coefficients can run on without moving any uncertain row.
    directions = basis.to_terms(cholesky.residuals[~cholesky.independent].T)
    term_sizes = np.where(basis.is_numeric, np.sqrt(stats.squares[basis.coordinates] / stats.weight), 1.0)
    parts = np.abs(directions) * term_sizes[:, None]
    is_separated = (parts > _NEGLIGIBLE_PART * parts[1:].max(axis=0, initial=0.0)).any(axis=1)

    is_cause = one_sided_levels(stats) != 0
    is_cause[1 : design.target] = ranges.separates(is_bounded_above)
    causes = tuple(design.names[coordinate] for coordinate in np.flatnonzero(is_cause))
    return Separation(cholesky.independent, is_separated, causes)


def one_sided_levels(stats: SufficientStats) -> Vector:
    """By coordinate: −1 for a level whose targets all lie at the boundary 0, 1 at the boundary 1, else 0."""
    totals = stats.products[stats.design.target]
    is_level = stats.level_counts > 0

    sides = np.zeros(len(totals))
    if 0 in stats.family.boundaries:
        sides[is_level & (totals == 0)] = -1
    if 1 in stats.family.boundaries:
        sides[is_level & (totals == stats.sums)] = 1
    return sides


@dataclass(frozen=True, eq=False)
class _RangesByOutcome:
    """Each array is outcomes (0, or above 0) × numeric terms."""

    low: Array
    high: Array

    @classmethod
    def of(cls, rows: DesignRows) -> _RangesByOutcome:
        sides = [rows.values[:-1].compress(side, axis=1) for side in (rows.target == 0, rows.target > 0)]
        return cls(
            low=np.array([side.min(axis=1, initial=np.inf) for side in sides]),
            high=np.array([side.max(axis=1, initial=-np.inf) for side in sides]),
        )

    def merge(self, other: _RangesByOutcome) -> _RangesByOutcome:
        return _RangesByOutcome(np.minimum(self.low, other.low), np.maximum(self.high, other.high))

    def separates(self, is_bounded_above: bool) -> Mask:
        """Whether a cut in each term leaves one outcome on each side, ties aside."""
        zero_low, event_low = self.low
        zero_high, event_high = self.high
        varies = self.low.min(axis=0) < self.high.max(axis=0)
        has_cut = varies & ((zero_high <= event_low) | (event_high <= zero_low))
        if is_bounded_above:
            return has_cut
        # An unbounded mean must stay finite for the events, so they must all lie on the cut.
        return has_cut & (event_low == event_high)
