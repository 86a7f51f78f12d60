"""How far columns determine one another: variance inflation, condition numbers and linear dependencies."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from covary._numeric.arrays import Integers, Matrix, Vector
from covary._numeric.linalg.cholesky import LinearDependency, are_independent, pivoted_cholesky
from covary._numeric.linalg.spectra import largest_eigenvalue
from covary._summaries.cross_product import CrossProduct

_LARGEST_LOG = 700
"""A little beyond this, exp overflows."""
_LIMIT_ROUNDING = 1e-12
_TIED_VIF = 1e-7
"""VIFs within this share of each other are a tie, which rounding must not decide."""
_LEAST_EIGENVALUE = 1e-16
_LEAST_INFLATION = 5
_LEAST_PROPORTION = 0.3
_LEAST_UNEXPLAINED = 1e-14
"""The share of a sum of squares that rounding leaves even in an exact dependency."""
_CLEAR_T = 5
_MOST_TERMS_SHOWN = 8


@dataclass(frozen=True, eq=False)
class Collinearity:
    """The correlation matrix of linearly independent columns, and its inverse."""

    correlation: Matrix
    inverse: Matrix

    @classmethod
    def of(cls, scatter: Matrix, inverse: Matrix, squares: Vector) -> Collinearity:
        """Standardise a scatter matrix and its inverse by the columns' centred sums of squares."""
        lengths = np.sqrt(squares)
        return cls(scatter / lengths / lengths[:, None], inverse * lengths * lengths[:, None])

    @property
    def vif(self) -> Vector:
        """Each column's variance inflation factor, 1 / (1 − R²)."""
        return self.inverse.diagonal()

    def generalised_vif(self, group: slice) -> float:
        """Fox and Monette's VIF for a group of columns, such as the dummies of one category."""
        indices = np.arange(len(self.inverse))
        # The group and all the other columns have the same GVIF, so the smaller determinants will do.
        smaller = min(indices[group], np.delete(indices, group), key=len)
        block = (smaller[:, None], smaller)
        log_vif = sum(np.linalg.slogdet(matrix[block])[1] for matrix in (self.correlation, self.inverse))
        return math.exp(log_vif) if log_vif < _LARGEST_LOG else math.inf

    def condition_number(self) -> float:
        """The root of the ratio of the extreme eigenvalues, or 1 if there are no columns."""
        if not len(self.inverse):
            return 1.0
        # The least eigenvalue comes from the inverse, because a small one is lost in the matrix itself.
        return math.sqrt(largest_eigenvalue(self.correlation) * largest_eigenvalue(self.inverse))


def eliminate_by_vif(
    correlation: Matrix, limit: float, least_wanted: Callable[[list[int]], int], *, highest_first: bool
) -> dict[int, float]:
    """Drop one column at a time until no VIF is above the limit (backward elimination).

    Args:
        least_wanted: picks the column to drop from among several.
        highest_first: offer it only the columns with the highest VIF, and not all those above the limit.

    Returns:
        Each dropped column's VIF when it was dropped. That of a member of an exact dependency is infinite.
    """
    dropped: dict[int, float] = {}
    remaining = np.arange(len(correlation))
    while len(remaining) > 1:
        factor = pivoted_cholesky(correlation[np.ix_(remaining, remaining)])
        if factor.independent.all():
            break
        worst = least_wanted(remaining[members_of(factor.dependencies())].tolist())
        dropped[worst] = math.inf
        remaining = remaining[remaining != worst]
    if len(remaining) < 2:
        return dropped

    root = factor.inverse_root()
    inverse = root.T @ root
    threshold = limit * (1 + _LIMIT_ROUNDING)
    while (vif := inverse.diagonal()).max() > threshold:
        is_candidate = vif >= vif.max() * (1 - _TIED_VIF) if highest_first else vif > threshold
        candidates = remaining[is_candidate].tolist()
        worst = least_wanted(candidates) if len(candidates) > 1 else candidates[0]
        pivot = int(remaining.searchsorted(worst))
        dropped[worst] = float(vif[pivot])
        # The inverse without that column is the Schur complement of its diagonal entry.
        inverse = inverse - np.outer(inverse[pivot], inverse[pivot] / inverse[pivot, pivot])
        inverse[pivot, pivot] = 0
    return dropped


@dataclass(frozen=True, eq=False)
class VarianceDecomposition:
    """Belsley's decomposition of each VIF over the eigenvectors of the correlation matrix, weakest first."""

    condition_indices: Vector
    inflation: Matrix
    """Columns × eigenvectors. Each row adds up to that column's VIF."""

    @classmethod
    def of(cls, correlation: Matrix) -> VarianceDecomposition:
        eigenvalues, eigenvectors = np.linalg.eigh(correlation)
        eigenvalues = np.maximum(eigenvalues, _LEAST_EIGENVALUE)
        return cls(np.sqrt(eigenvalues[-1] / eigenvalues), eigenvectors**2 / eigenvalues)

    @property
    def vif(self) -> Vector:
        return self.inflation.sum(axis=1)

    def involved(self, eigenvector: int) -> Integers:
        """The columns that owe much of a large VIF to this eigenvector, the most inflated first."""
        inflation = self.inflation[:, eigenvector]
        columns = np.flatnonzero((inflation > _LEAST_INFLATION) & (inflation > _LEAST_PROPORTION * self.vif))
        return columns[np.argsort(-inflation[columns])]


def exact_dependencies(products: CrossProduct) -> list[LinearDependency]:
    """Each column that earlier ones determine, up to a constant.

    Constant columns are left out. So is a dependency with as many terms as rows, which any column would fit.
    """
    if are_independent(products.scatter):
        return []
    dependencies = pivoted_cholesky(products.scatter).dependencies()
    return [dependency for dependency in dependencies if 0 < len(dependency.others) < products.n - 1]


def near_dependencies(products: CrossProduct, tolerance: float) -> Iterator[LinearDependency]:
    """Each column of whose variance earlier ones leave at most `tolerance`, with the terms of clear t."""
    factor = pivoted_cholesky(products.scatter, tolerance)
    independent = np.flatnonzero(factor.independent)
    root = factor.inverse_root()
    df_residual = max(products.rows - len(independent), 1)

    for dependency in factor.dependencies():
        if not len(dependency.others):
            continue
        column = dependency.dependent
        variance = max(factor.unexplained[column], _LEAST_UNEXPLAINED * factor.total[column]) / df_residual
        se = np.zeros(len(factor.total))
        se[independent] = np.sqrt(variance * (root[independent < column] ** 2).sum(axis=0))
        is_clear = np.abs(dependency.coefficients) > _CLEAR_T * se[dependency.others]
        if is_clear.any():
            yield dependency.with_terms(is_clear)


def members_of(dependencies: Iterable[LinearDependency]) -> list[int]:
    """The columns that take part in any of the dependencies, in order."""
    return sorted({column for dependency in dependencies for column in dependency.members})


def equation_of(
    dependency: LinearDependency, names: Sequence[str], unit: Vector, means: Vector | None
) -> str:
    """Such as 'total = 1 + first − 2 × second', in the columns' own units.

    The dependency and the means are of each column divided by its unit. Without means there is no constant.
    """
    constant = 0.0 if means is None else dependency.constant(means) * unit[dependency.dependent]
    terms = [names[column] for column in dependency.others]
    right_side = linear_combination(terms, dependency.in_units(unit).coefficients, constant)
    return f"{names[dependency.dependent]} = {right_side}"


def linear_combination(names: Sequence[str], coefficients: Vector, constant: float = 0.0) -> str:
    """Such as '1 + first − 2 × second'. A long one is cut short."""
    terms = [(constant, f"{abs(constant):.6g}")] if constant else []
    for name, coefficient in zip(names[:_MOST_TERMS_SHOWN], coefficients, strict=False):
        size = f"{abs(coefficient):.6g}"
        terms.append((coefficient, name if size == "1" else f"{size} × {name}"))
    if not terms:
        return "0"

    (first_value, first_term), *later_terms = terms
    text = f"−{first_term}" if first_value < 0 else first_term
    for value, term in later_terms:
        text += f" − {term}" if value < 0 else f" + {term}"
    if len(names) > _MOST_TERMS_SHOWN:
        text += f" and {len(names) - _MOST_TERMS_SHOWN:,} more terms"
    return text
