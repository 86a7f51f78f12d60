"""Separation: terms that predict some rows' outcomes for certain, and so have no finite estimate."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from covary._encode.design.rows import DesignRows
from covary._numeric.arrays import Array, Mask, Matrix, Vector
from covary._numeric.linalg.cholesky import pivoted_cholesky
from covary.regression.fit.first_pass import SufficientStats

_NEGLIGIBLE_PART = 1e-6


class Separation(NamedTuple):
    is_identified: Mask
    """The coefficients in the basis that the rows in doubt determine."""
    is_separated: Mask
    """The terms that have no finite estimate."""

    @classmethod
    def absent(cls, n_coefficients: int) -> Separation:
        return cls(np.ones(n_coefficients, bool), np.zeros(n_coefficients, bool))


def detect_separation(
    products_in_doubt: Matrix, to_terms: Callable[[Array], Array], *, term_sizes: Vector, is_slope: Mask
) -> Separation:
    """Find the terms with no finite estimate (complete or quasi-complete separation).

    Rows that are predicted with certainty are set aside. A term is separated if the rest do not identify it.
    """
    cholesky = pivoted_cholesky(products_in_doubt)

    # Each column is a direction in which the coefficients can run on without moving any row in doubt.
    directions = to_terms(cholesky.residuals[~cholesky.independent].T)
    parts = np.abs(directions) * term_sizes[:, None]
    is_separated = (parts > _NEGLIGIBLE_PART * parts[is_slope].max(axis=0, initial=0.0)).any(axis=1)
    return Separation(cholesky.independent, is_separated)


def separation_causes(stats: SufficientStats) -> tuple[str, ...]:
    """The columns or levels that separate the target on their own. It costs a pass."""
    design = stats.design
    is_bounded_above = 1 in stats.glm.boundaries

    def summarise(rows: DesignRows) -> RangesBySet:
        is_high = rows.target > 0
        is_low = rows.target < 1 if is_bounded_above else ~is_high
        return RangesBySet.of(rows, np.array([is_low, is_high]))

    ranges = stats.reader.fold(stats.source, summarise, "Checking for separation")
    has_cut = ranges.are_apart(np.array([True, False]))
    if not is_bounded_above:
        # An unbounded mean must stay finite for the events, so they must all lie on the cut.
        has_cut &= ranges.low[1] == ranges.high[1]

    is_cause = one_sided_levels(stats) != 0
    is_cause[1 : design.target] = has_cut
    return tuple(design.names[coordinate] for coordinate in np.flatnonzero(is_cause))


def one_sided_levels(stats: SufficientStats) -> Vector:
    """By coordinate: −1 for a level whose targets all lie at the boundary 0, 1 at the boundary 1, else 0."""
    totals = stats.products[stats.design.target]
    is_level = stats.level_counts > 0

    sides = np.zeros(len(totals))
    if 0 in stats.glm.boundaries:
        sides[is_level & (totals == 0)] = -1
    if 1 in stats.glm.boundaries:
        sides[is_level & (totals == stats.sums)] = 1
    return sides


@dataclass(frozen=True, eq=False)
class RangesBySet:
    """Where the values lie in some sets of rows. Each matrix is sets × numeric terms."""

    low: Matrix
    high: Matrix
    sums: Matrix
    counts: Vector

    @classmethod
    def of(cls, rows: DesignRows, sets: Mask) -> RangesBySet:
        """`sets` is sets × rows."""
        parts = [rows.values[: rows.n_numeric].compress(members, axis=1) for members in sets]
        return cls(
            low=np.array([part.min(axis=1, initial=np.inf) for part in parts]),
            high=np.array([part.max(axis=1, initial=-np.inf) for part in parts]),
            sums=np.array([part.sum(axis=1) for part in parts]),
            counts=sets.sum(axis=1),
        )

    def merge(self, other: RangesBySet) -> RangesBySet:
        return RangesBySet(
            low=np.minimum(self.low, other.low),
            high=np.maximum(self.high, other.high),
            sums=self.sums + other.sums,
            counts=self.counts + other.counts,
        )

    def are_apart(self, is_chosen: Mask) -> Mask:
        """Whether a cut in each term parts the chosen sets from the rest, ties aside."""
        varies = self.low.min(axis=0) < self.high.max(axis=0)
        are_below = self.high[is_chosen].max(axis=0) <= self.low[~is_chosen].min(axis=0)
        are_above = self.low[is_chosen].min(axis=0) >= self.high[~is_chosen].max(axis=0)
        return varies & (are_below | are_above)

    def narrowest(self) -> tuple[Vector, Vector]:
        """Each term's narrowest range, which is infinite if it varies in no set, and its mean in that set."""
        widths = np.where(self.high > self.low, self.high - self.low, np.inf)
        chosen = widths.argmin(axis=0)
        terms = np.arange(len(chosen))
        return widths[chosen, terms], self.sums[chosen, terms] / np.maximum(self.counts[chosen], 1)
