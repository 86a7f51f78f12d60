"""Separation: terms that predict some rows' outcomes for certain, and so have no finite estimate."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from covary._encode.design.matrix import DesignRows
from covary._numeric.arrays import Array, Mask, Vector
from covary._numeric.linalg.cholesky import pivoted_cholesky
from covary._summaries.gram import Gram
from covary._summaries.summary import SummaryTuple
from covary.regression.fit.basis import Basis
from covary.regression.fit.first_pass import SufficientStats


@dataclass(frozen=True, eq=False)
class _Ranges:
    ends: Array
    """Outcome (0, or above 0) × (the greatest of minus the values, the greatest) × numeric terms."""

    @classmethod
    def of(cls, rows: DesignRows) -> _Ranges:
        sides = [rows.values[:-1].compress(side, axis=1) for side in (rows.target == 0, rows.target > 0)]
        return cls(
            np.array(
                [[-side.min(axis=1, initial=np.inf), side.max(axis=1, initial=-np.inf)] for side in sides]
            )
        )

    def merge(self, other: _Ranges) -> _Ranges:
        return _Ranges(np.maximum(self.ends, other.ends))

    def splits(self, family: str) -> Mask:
        """Whether a cut in each term leaves one outcome on each side, ties aside."""
        (low, high), (event_low, event_high) = self.ends * np.array([-1, 1])[:, None]
        splits = ((high <= event_low) | (event_high <= low)) & (
            np.minimum(low, event_low) < np.maximum(high, event_high)
        )
        return splits if family == "logistic" else splits & (event_low == event_high)


def one_sided_levels(survey: SufficientStats) -> Vector:
    """By coordinate: −1 for a level whose target is always 0, and 1 if its logistic target is always 1."""
    target, is_level = survey.design.target, survey.counts > 0
    totals = survey.products[target]
    always = (survey.roles.family.name == "logistic") & (totals == survey.sums)
    return is_level * (1.0 * always - (totals == 0))


def examine(
    survey: SufficientStats, basis: Basis, coefficients: Vector
) -> tuple[Mask, Mask, tuple[str, ...]]:
    """The coefficients that the rows still in doubt determine, the terms they leave open, and the causes."""
    design, family, full = survey.design, survey.roles.family, basis.spread(coefficients)
    typical = survey.sums[design.target] / survey.sums[0]
    certain = np.clip(1e-9 * survey.rows, 1e-6, 1e-3) * (typical if family.name == "poisson" else 1.0)

    def summarise(own: DesignRows) -> SummaryTuple:
        rows = own.mixed(basis.mix)
        residual, variance, _ = family.local(rows.target, rows.linear(full))
        in_doubt = np.maximum(np.abs(residual), variance) > certain
        return SummaryTuple((Gram.of(rows.values, rows.codes, design.sizes, 1.0 * in_doubt), _Ranges.of(own)))

    gram, ranges = basis.reader.fold(survey.source, summarise, "Checking for separation").parts
    found = pivoted_cholesky(gram.matrix(basis.places))
    reach = np.where(basis.is_numeric, np.sqrt(survey.squares[basis.places] / survey.sums[0]), 1.0)
    directions = np.abs(basis.unmixed(found.residuals[~found.independent].T)) * reach[:, None]
    separated = (directions > 1e-6 * directions[1:].max(axis=0, initial=0.0)).any(axis=1)
    is_culprit = one_sided_levels(survey) != 0
    is_culprit[1 : design.target] = ranges.splits(family.name)
    return found.independent, separated, tuple(design.names[place] for place in np.flatnonzero(is_culprit))
