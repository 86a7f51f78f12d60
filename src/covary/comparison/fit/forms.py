"""Linear functions of a row, such as a residual or a row's weight in an estimate."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from covary._encode.design.rows import DesignRows
from covary._numeric.arrays import Matrix
from covary._summaries.level_totals import subtract_effects
from covary.comparison.fit.products import CrossProducts
from covary.regression.absorbed.layout import Levels


@dataclass(frozen=True, eq=False)
class LinearForms:
    """It holds no source, so it can be sent to another process."""

    coefficients: Matrix
    """Forms × the design's coordinates, the target's included."""
    effects: Matrix
    """Forms × absorbed levels."""
    levels: Levels | None

    @classmethod
    def centred(cls, products: CrossProducts, weights: Matrix) -> LinearForms:
        """Each row of `weights` combines the terms and the target, less their means."""
        coefficients = np.zeros((len(weights), products.stats.design.size))
        coefficients[:, products.coordinates] = weights
        coefficients[:, 0] = -weights @ products.means
        levels = None if products.census is None else products.census.levels
        return cls(coefficients, np.zeros((len(weights), levels.count if levels else 0)), levels)

    @classmethod
    def demeaned(cls, products: CrossProducts, weights: Matrix) -> LinearForms:
        """The same, less what the absorbed levels explain of them."""
        forms = cls.centred(products, weights)
        if products.absorption is None:
            return forms
        forms.coefficients[:, 0] = 0
        return forms.plus(-weights @ products.absorption.projection.effects)

    @classmethod
    def stacked(cls, parts: Sequence[LinearForms]) -> LinearForms:
        coefficients = np.vstack([part.coefficients for part in parts])
        return cls(coefficients, np.vstack([part.effects for part in parts]), parts[0].levels)

    def plus(self, effects: Matrix) -> LinearForms:
        return replace(self, effects=self.effects + effects)

    def __len__(self) -> int:
        return len(self.coefficients)

    def at(self, rows: DesignRows) -> Matrix:
        """Forms × rows."""
        values = np.dot(self.coefficients[:, 1 : 1 + len(rows.values)], rows.values)
        values += self.coefficients[:, :1]
        if len(rows.codes):
            subtract_effects(rows.codes, -self.coefficients, values)
        if self.levels is not None:
            subtract_effects(self.levels.codes(rows), self._negated_effects, values)
        return values

    @cached_property
    def _negated_effects(self) -> Matrix:
        return -self.effects
