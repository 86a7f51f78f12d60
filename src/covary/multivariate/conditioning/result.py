"""What `conditioning` returns."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from covary._display.blocks import Block, Grid, Heading, number, shortened
from covary._display.equations import equation
from covary._display.result import Result, Spec, Working
from covary._numeric.arrays import Matrix, Vector
from covary.errors import check_between
from covary.messages import counted
from covary.multivariate.charts import ridge_trace
from covary.multivariate.conditioning.dependency import Dependency
from covary.multivariate.conditioning.ridge import RidgePath
from covary.multivariate.conditioning.spectrum import Spectrum, is_square

_FLOAT_DIGITS = 16.0
_MOST_SHOWN = 8
_KAPPA_2 = r"\kappa_2 = \sigma_{\max} \div \sigma_{\min} = # \div # = #"
_KAPPA_F = r"\kappa_F = \|A\| \times \|A^{-1}\| = # \times # = #"
_TIDY_MEASURES = (
    "rank",
    "determinant",
    "condition",
    "condition_frobenius",
    "digits_lost",
    "norm",
    "inverse_norm",
)


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Conditioning(Result):
    """How near a matrix is to singular. Every measure describes `matrix`.

    Attributes:
        matrix: what was examined: M, or MᵀM, with the ridge added.
        columns: the names of its columns.
        gram: whether it is MᵀM.
        ridge: what was added to its diagonal.
        n: the rows of M that were used.
        rank: how many columns the earlier ones do not determine, up to rounding.
        dependencies: an equation for each other column.
        singular_values: largest first, with exact zeros beyond the rank.
        eigenvalues: largest first. They may be complex if it is not symmetric, and are NaN if not square.
        definiteness: such as "positive definite", "indefinite", "not symmetric" or "not square".
        condition: the largest singular value over the least. It is infinite if the matrix is singular.
        condition_frobenius: `norm` times `inverse_norm`.
        digits_lost: log10 of `condition`: how many of a float's 16 digits a solution may lose.
        digits_lost_frobenius: the same from `condition_frobenius`.
        determinant: 0 if singular, and NaN if not square. It may be too large or too small for a float.
        log_determinant: the natural log of its absolute value, which stays in range.
        inverse: all NaN if the matrix is singular or not square.
        norm: the Frobenius norm.
        inverse_norm: the Frobenius norm of the inverse.
    """

    columns: list[str]
    gram: bool
    ridge: float
    n: int
    rank: int
    condition: float
    condition_frobenius: float
    definiteness: str
    dependencies: list[Dependency]
    singular_values: Vector
    _matrix: Matrix
    _spectrum: Spectrum

    _derived: ClassVar[tuple[str, ...]] = (
        "determinant",
        "log_determinant",
        "eigenvalues",
        "digits_lost",
        "digits_lost_frobenius",
        "norm",
        "inverse_norm",
        "inverse",
    )

    @property
    def matrix(self) -> Matrix:
        return self._matrix

    @property
    def determinant(self) -> float:
        if not is_square(self._matrix):
            return math.nan
        with np.errstate(over="ignore"):
            return float(self._spectrum.determinant())

    @property
    def log_determinant(self) -> float:
        return self._spectrum.log_determinant if is_square(self._matrix) else math.nan

    @cached_property
    def eigenvalues(self) -> Vector | NDArray[np.complex128]:
        if self._spectrum.eigenvalues is not None:
            return self._spectrum.eigenvalues
        if not is_square(self._matrix):
            return np.full(len(self.singular_values), np.nan)

        eigenvalues = np.asarray(np.linalg.eigvals(self._matrix))
        only_rounding = np.argsort(np.abs(eigenvalues))[: len(self.dependencies)]
        eigenvalues[only_rounding] = 0
        if not eigenvalues.imag.any():
            eigenvalues = eigenvalues.real
        return np.sort(eigenvalues)[::-1]

    @cached_property
    def inverse(self) -> Matrix:
        if self.dependencies or not is_square(self._matrix):
            return np.full(self._matrix.T.shape, np.nan)
        with np.errstate(over="ignore", invalid="ignore"):
            return self._spectrum.inverse()

    @property
    def norm(self) -> float:
        return math.hypot(*self.singular_values)

    @property
    def inverse_norm(self) -> float:
        return self.condition_frobenius / self.norm if self.norm else math.inf

    @property
    def digits_lost(self) -> float:
        return min(math.log10(self.condition), _FLOAT_DIGITS)

    @property
    def digits_lost_frobenius(self) -> float:
        return min(math.log10(self.condition_frobenius), _FLOAT_DIGITS)

    def ridge_for(self, condition: float) -> float:
        """Find the ridge that brings the 2-norm condition number down to a limit.

        Args:
            condition: the limit, above 1.

        Returns:
            The whole ridge, which replaces any that was given. It is 0 if none is needed.
        """
        check_between("condition", condition, 1, np.inf, ends=False)
        return self._ridge_path().ridge_for(condition)

    def explain(self) -> Working:
        """From the singular values to the condition numbers, and how to read them."""
        name = "MᵀM" if self.gram else "M"
        if self.ridge:
            name += f" + {number(self.ridge, 7)} · I"
        steps: list[Block] = [Heading(f"Conditioning of A = {name}")]
        if max(self._matrix.shape) <= _MOST_SHOWN:
            steps.append(Grid(self.columns, self._matrix.tolist(), digits=7))

        values = self.singular_values.tolist()
        rows = [[direction, value] for direction, value in enumerate(values, 1)]
        norms = (self.norm, self.inverse_norm, self.condition_frobenius)
        steps += [
            "The singular values σ say how much A stretches each of a set of perpendicular directions:",
            Grid(["direction", "σ"], shortened(rows), digits=9),
            f"The rank is how many are not zero: {self.rank:,}.",
            equation(
                "κ₂ = σmax ÷ σmin = # ÷ # = #", _KAPPA_2, values[0], values[-1], self.condition, digits=9
            ),
            "The Frobenius norm is the root of the sum of a matrix's squared entries.",
            equation("κF = ‖A‖ × ‖A⁻¹‖ = # × # = #", _KAPPA_F, *norms, digits=9),
            *self._dependency_lines(),
            "Solving with A can magnify a relative error κ₂ times, which costs up to log10(κ₂) = "
            f"{self.digits_lost:.1f} of a float's 16 digits. Columns in unlike units raise κ without being "
            "related, so standardise them to judge collinearity. A ridge lowers κ, and biases the solution.",
        ]
        return Working(steps)

    def _ridge_path(self) -> RidgePath:
        return RidgePath.of(self._matrix, self._spectrum, ridge=self.ridge, gram=self.gram)

    def _dependency_lines(self) -> list[str]:
        lines = [f"Dependency: {dependency}" for dependency in self.dependencies[:_MOST_SHOWN]]
        if len(self.dependencies) > _MOST_SHOWN:
            lines.append(f"And {len(self.dependencies) - _MOST_SHOWN:,} more, in .dependencies.")
        return lines

    def _blocks(self) -> Sequence[Block]:
        name = f"MᵀM, from {counted(self.n, 'row')}" if self.gram else "a matrix"
        height, width = self._matrix.shape
        title = f"Conditioning of {name} ({height:,} × {width:,})"
        if self.ridge:
            title += f", with a ridge of {number(self.ridge)}"

        rows: list[list[object]] = [
            ["rank", self.rank, f"of {len(self.singular_values):,}"],
            ["determinant", self.determinant, self.definiteness],
            ["condition, 2-norm", self.condition, f"costs {self.digits_lost:.1f} of 16 digits"],
            ["condition, Frobenius", self.condition_frobenius, f"costs {self.digits_lost_frobenius:.1f}"],
            ["largest singular value", self.singular_values[0], None],
            ["least singular value", self.singular_values[-1], None],
        ]
        return [Heading(title), Grid(["measure", "value", ""], rows, digits=7), *self._dependency_lines()]

    def _tidy(self) -> Mapping[str, Any]:
        values = [float(getattr(self, measure)) for measure in _TIDY_MEASURES]
        return {"measure": list(_TIDY_MEASURES), "value": values}

    def _charts(self) -> Mapping[str, Callable[[], Spec]]:
        return {"ridge": lambda: ridge_trace(self._ridge_path().trace())}
