"""What `conditioning` returns."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from covary._display.blocks import Block, Grid, Heading, number, shortened
from covary._display.charts import BLUE, ORANGE
from covary._display.equations import equation
from covary._display.result import Result, Spec, Working
from covary._numeric.arrays import Array, Matrix, Vector
from covary._numeric.linalg import spectra
from covary.errors import CovaryError, check_between
from covary.messages import counted
from covary.multivariate.conditioning.spectrum import Dependency, Spectrum

_DIGITS = 16.0
_MOST_SHOWN = 8
_KAPPA_2 = r"\kappa_2 = \sigma_{\max} \div \sigma_{\min} = # \div # = #"
_KAPPA_F = r"\kappa_F = \|A\| \times \|A^{-1}\| = # \times # = #"


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Conditioning(Result):
    """Everything describes `.matrix`: M, or MᵀM, with the ridge added."""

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
        *("determinant", "log_determinant", "eigenvalues", "digits_lost", "digits_lost_frobenius"),
        *("norm", "inverse_norm", "inverse"),
    )

    @classmethod
    def of(
        cls, names: list[str], matrix: Matrix, spectrum: Spectrum, notes: list[str], **about: Any
    ) -> Conditioning:
        is_square = matrix.shape[0] == matrix.shape[1]
        if not is_square:
            notes.append(
                "A matrix that is not square has no determinant, inverse or eigenvalues: see gram=True."
            )
        elif spectrum.identities:
            notes.append("The matrix is singular: its inverse is NaN, and its condition is infinite.")
        if spectrum.eigenvalues is None:
            definiteness = "not symmetric" if is_square else "not square"
        elif about["gram"]:
            definiteness = "positive semi-definite" if spectrum.identities else "positive definite"
        else:
            definiteness = spectra.definiteness(spectrum.eigenvalues)
        return cls(
            columns=names,
            rank=len(names) - len(spectrum.identities),
            condition=spectrum.condition,
            condition_frobenius=spectrum.frobenius,
            definiteness=definiteness,
            dependencies=[Dependency.of(identity, names) for identity in spectrum.identities],
            singular_values=spectrum.singular,
            notes=notes,
            _matrix=matrix,
            _spectrum=spectrum,
            **about,
        )

    @property
    def matrix(self) -> Matrix:
        return self._matrix

    @property
    def determinant(self) -> float:
        """It may be too large or too small for a float, and `log_determinant` is not."""
        with np.errstate(over="ignore"):
            return float(self._spectrum.determinant()) if self._is_square else math.nan

    @property
    def log_determinant(self) -> float:
        """The natural log of the determinant's size."""
        return self._spectrum.log_determinant if self._is_square else math.nan

    @cached_property
    def eigenvalues(self) -> Array:
        """Falling. Those of a matrix that is not symmetric may be complex."""
        if self._spectrum.eigenvalues is not None:
            return self._spectrum.eigenvalues
        if not self._is_square:
            return np.full(len(self.singular_values), np.nan)
        values = np.linalg.eigvals(self._matrix)
        values[np.argsort(np.abs(values))[: len(self.dependencies)]] = 0
        return np.sort(values if values.imag.any() else values.real)[::-1]

    @cached_property
    def inverse(self) -> Matrix:
        if self.dependencies or not self._is_square:
            return np.full(self._matrix.shape[::-1], np.nan)
        with np.errstate(over="ignore", invalid="ignore"):
            return self._spectrum.inverse()

    @property
    def norm(self) -> float:
        """The Frobenius norm."""
        return math.hypot(*self.singular_values)

    @property
    def inverse_norm(self) -> float:
        return self.condition_frobenius / self.norm if self.norm else math.inf

    @property
    def digits_lost(self) -> float:
        """How many of a float's 16 digits a solution may lose."""
        return min(math.log10(self.condition), _DIGITS)

    @property
    def digits_lost_frobenius(self) -> float:
        return min(math.log10(self.condition_frobenius), _DIGITS)

    def ridge_for(self, condition: float) -> float:
        """The ridge that brings the 2-norm condition down to this. It replaces any ridge already given."""
        check_between("condition", condition, 1, np.inf, ends=False)
        if self._condition_with(0) <= condition:
            return 0.0
        if self._spectrum.eigenvalues is not None:
            largest, least = self._own_eigenvalues[[0, -1]]
            return float(largest / (condition - 1) - least * (condition / (condition - 1)))
        low, high = 0.0, (self.singular_values[0] + self.ridge) * (condition + 1) / (condition - 1)
        while high - low > 1e-12 * high:
            middle = (low + high) / 2
            low, high = (middle, high) if self._condition_with(middle) > condition else (low, middle)
        return float(high)

    def explain(self) -> Working:
        """From the singular values to the condition numbers, and how to read them."""
        name = ("MᵀM" if self.gram else "M") + (f" + {number(self.ridge, 7)} · I" if self.ridge else "")
        steps: list[Block] = [Heading(f"Conditioning of A = {name}")]
        if max(self._matrix.shape) <= _MOST_SHOWN:
            steps.append(Grid(self.columns, self._matrix.tolist(), digits=7))
        values = [[place, value] for place, value in enumerate(self.singular_values.tolist(), 1)]
        largest, least = values[0][1], values[-1][1]
        norms = self.norm, self.inverse_norm, self.condition_frobenius
        steps += [
            "The singular values σ say how much A stretches each of a set of perpendicular directions:",
            Grid(["direction", "σ"], shortened(values), digits=9),
            f"The rank is how many are not zero: {self.rank:,}.",
            equation("κ₂ = σmax ÷ σmin = # ÷ # = #", _KAPPA_2, largest, least, self.condition, digits=9),
            "The Frobenius norm is the root of the sum of a matrix's squared entries.",
            equation("κF = ‖A‖ × ‖A⁻¹‖ = # × # = #", _KAPPA_F, *norms, digits=9),
            *self._dependency_lines(),
            f"Solving with A can magnify a relative error κ₂ times, which costs up to log10(κ₂) = "
            f"{self.digits_lost:.1f} of a float's 16 digits. Columns in unlike units raise κ without being "
            "related, so standardise them to judge collinearity. A ridge lowers κ, and biases the solution.",
        ]
        return Working(steps)

    @property
    def _is_square(self) -> bool:
        return self._matrix.shape[0] == self._matrix.shape[1]

    @cached_property
    def _own_eigenvalues(self) -> Vector:
        """Those of a symmetric matrix before its ridge."""
        return np.maximum(self.eigenvalues - self.ridge, 0 if self.gram else -np.inf)

    def _sizes_with(self, ridge: float) -> Vector:
        """The singular values with this ridge in place of the present one."""
        if not self._is_square:
            raise CovaryError("A ridge needs a square matrix. Use gram=True to add it to MᵀM.")
        if not 0 < self.norm < math.inf:
            raise CovaryError(
                "The matrix is all zeros or beyond a float's range, so no ridge suits it. Rescale it."
            )
        if ridge == self.ridge:
            return self.singular_values
        if self._spectrum.eigenvalues is not None:
            return np.abs(self._own_eigenvalues + ridge)
        return np.linalg.svdvals(self._matrix + (ridge - self.ridge) * np.eye(len(self._matrix)))

    def _condition_with(self, ridge: float) -> float:
        sizes = self._sizes_with(ridge)
        return float(sizes.max()) / float(sizes.min()) if sizes.min() else math.inf

    def _dependency_lines(self) -> list[str]:
        lines = [f"Dependency: {dependency}" for dependency in self.dependencies[:_MOST_SHOWN]]
        more = len(self.dependencies) - len(lines)
        return [*lines, f"And {more:,} more, in .dependencies."] if more else lines

    def _blocks(self) -> Sequence[Block]:
        name = f"MᵀM, from {counted(self.n, 'row')}" if self.gram else "a matrix"
        ridge = f", with a ridge of {number(self.ridge)}" if self.ridge else ""
        rows: list[list[object]] = [
            ["rank", self.rank, f"of {len(self.singular_values):,}"],
            ["determinant", self.determinant, self.definiteness],
            ["condition, 2-norm", self.condition, f"costs {self.digits_lost:.1f} of 16 digits"],
            ["condition, Frobenius", self.condition_frobenius, f"costs {self.digits_lost_frobenius:.1f}"],
            ["largest singular value", self.singular_values[0], None],
            ["least singular value", self.singular_values[-1], None],
        ]
        size = " × ".join(f"{length:,}" for length in self._matrix.shape)
        return [
            Heading(f"Conditioning of {name} ({size}){ridge}"),
            Grid(["measure", "value", ""], rows, digits=7),
            *self._dependency_lines(),
        ]

    def _tidy(self) -> Mapping[str, Any]:
        names = [
            "rank",
            "determinant",
            "condition",
            "condition_frobenius",
            "digits_lost",
            "norm",
            "inverse_norm",
        ]
        return {"measure": names, "value": [float(getattr(self, name)) for name in names]}

    def _charts(self) -> Mapping[str, Callable[[], Spec]]:
        return {"ridge": self._ridge_chart}

    def _ridge_chart(self) -> Spec:
        sizes = self._sizes_with(0)
        top, norm = sizes.max() or self.ridge, math.hypot(*sizes) or math.nan
        low = min(max(sizes.min() / 100, top * 1e-12), self.ridge or math.inf)
        points = [
            {"ridge": r, "condition": self._condition_with(r), "distortion": r * math.sqrt(len(sizes)) / norm}
            for r in np.geomspace(low, max(top, self.ridge), 40).tolist()
        ]

        def panel(field: str, title: str, colour: str) -> Spec:
            logged = {
                "type": "quantitative",
                "scale": {"type": "log"},
                "axis": {"format": "~e", "tickCount": 6},
            }
            return {
                "width": 440,
                "height": 160,
                "mark": {"type": "line", "color": colour, "tooltip": True},
                "encoding": {
                    "x": {"field": "ridge", **logged},
                    "y": {"field": field, "title": title, **logged},
                },
            }

        return {
            "data": {"values": points},
            "vconcat": [
                panel("condition", "condition number", BLUE),
                panel("distortion", "distortion, ‖ridge · I‖ ÷ ‖matrix‖", ORANGE),
            ],
        }
