"""How a matrix's condition number changes with the ridge on its diagonal."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from covary._numeric.arrays import Matrix, Vector
from covary.errors import CovaryError
from covary.messages import Option
from covary.multivariate.conditioning.spectrum import Spectrum, is_square

_BISECTION_TOLERANCE = 1e-12
_TRACE_POINTS = 40
_TRACE_MARGIN = 100
"""A trace starts this many times below the least singular value, where the ridge does nothing yet."""
_LEAST_TRACED = 1e-12
"""As a share of the largest singular value."""


@dataclass(frozen=True, eq=False)
class RidgePath:
    """A square matrix that has `ridge` on its diagonal. Each method puts another ridge in its stead."""

    matrix: Matrix
    singular_values: Vector
    ridge: float
    bare_eigenvalues: Vector | None
    """Falling, and without the ridge. Only a symmetric matrix has them."""

    @classmethod
    def of(cls, matrix: Matrix, spectrum: Spectrum, *, ridge: float, gram: bool) -> RidgePath:
        if not is_square(matrix):
            raise CovaryError(
                "A ridge needs a square matrix. Use {remedy} to add it to MᵀM.",
                code="not_square",
                remedy=Option("gram", True),
            )
        if not 0 < math.hypot(*spectrum.singular_values) < math.inf:
            raise CovaryError(
                "The matrix is all zeros or beyond a float's range, so no ridge suits it. Rescale it.",
                code="no_ridge",
            )

        bare_eigenvalues = None
        if spectrum.eigenvalues is not None:
            bare_eigenvalues = np.maximum(spectrum.eigenvalues - ridge, 0 if gram else -np.inf)
        return cls(matrix, spectrum.singular_values, ridge, bare_eigenvalues)

    def ridge_for(self, condition: float) -> float:
        """The ridge that gives this condition number: in closed form if symmetric, else by bisection."""
        if self._condition_with(0) <= condition:
            return 0.0
        if self.bare_eigenvalues is not None:
            largest, least = self.bare_eigenvalues[[0, -1]]
            return float(largest / (condition - 1) - least * (condition / (condition - 1)))

        low = 0.0
        high = (self.singular_values[0] + self.ridge) * (condition + 1) / (condition - 1)
        while high - low > _BISECTION_TOLERANCE * high:
            middle = (low + high) / 2
            if self._condition_with(middle) > condition:
                low = middle
            else:
                high = middle
        return float(high)

    def trace(self) -> list[dict[str, float]]:
        """The condition number and the distortion, ‖ridge · I‖ ÷ ‖matrix‖, over a grid of ridges."""
        bare = self._singular_values_with(0)
        largest = bare.max() or self.ridge
        norm = math.hypot(*bare) or math.nan
        low = min(max(bare.min() / _TRACE_MARGIN, largest * _LEAST_TRACED), self.ridge or math.inf)
        high = max(largest, self.ridge)
        return [
            {
                "ridge": ridge,
                "condition": self._condition_with(ridge),
                "distortion": ridge * math.sqrt(len(bare)) / norm,
            }
            for ridge in np.geomspace(low, high, _TRACE_POINTS).tolist()
        ]

    def _condition_with(self, ridge: float) -> float:
        singular_values = self._singular_values_with(ridge)
        least = float(singular_values.min())
        return float(singular_values.max()) / least if least else math.inf

    def _singular_values_with(self, ridge: float) -> Vector:
        if ridge == self.ridge:
            return self.singular_values
        if self.bare_eigenvalues is not None:
            return np.abs(self.bare_eigenvalues + ridge)
        return np.linalg.svdvals(self.matrix + (ridge - self.ridge) * np.eye(len(self.matrix)))
