"""The covariance of a quantile fit: a sandwich, widened where the fit can only move in whole steps."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from covary._encode.design.rows import DesignRows
from covary._numeric.arrays import Matrix, Vector
from covary._numeric.inference import critical_value
from covary._numeric.linalg.cholesky import pivoted_cholesky
from covary._summaries.gram import Gram
from covary.regression.fit.basis import CoefficientBasis
from covary.regression.fit.first_pass import SufficientStats
from covary.regression.inference.equations import EstimatingEquations, ScaledRows
from covary.regression.inference.sandwich import sampling_variance
from covary.regression.quantile.density import Density
from covary.regression.quantile.fitting import Plane
from covary.regression.quantile.program import Program
from covary.regression.variance import SamplingVariance

_FEWEST_BEYOND = 2
_NONE_BEYOND = "hardly a row lies beyond this quantile, so the rows cannot show how far off it is"
_DRAWS = 200
_LIKELY = 0.95
_MOST_ROUNDED_ROWS = 5000


@dataclass(frozen=True, eq=False)
class _QuantileScores:
    """`RowScores`. A score says only on which side of the plane the row lies."""

    density: Density
    quantile: float
    plane: Vector | None
    """None where rows are independent: a score's variance is then known, and its root stands for it."""

    def scores(self, rows: DesignRows) -> ScaledRows:
        if self.plane is None:
            return ScaledRows(rows, np.full(rows.count, math.sqrt(self.quantile * (1 - self.quantile))))
        below = self.density.share_below(rows.target - rows.combine(self.plane))
        return ScaledRows(rows, self.quantile - below)

    def information(self, rows: DesignRows) -> Sequence[ScaledRows]:
        return [ScaledRows(rows, self.density.at(rows))]


def quantile_variance(
    stats: SufficientStats, basis: CoefficientBasis, plane: Plane, *, quantile: float, se_kind: str
) -> SamplingVariance:
    if stats.n * min(quantile, 1 - quantile) < _FEWEST_BEYOND:
        unknown = np.full((len(plane.coefficients),) * 2, np.nan)
        return SamplingVariance(kind="hc1", vcov=unknown, df=stats.n - len(unknown), failure=_NONE_BEYOND)

    design = stats.design
    density = Density.of(stats, basis, plane, quantile)
    gram = basis.fold(
        stats.source, partial(_newton_sums, density, quantile, design.n_levels), "Summing densities"
    )
    products = gram.matrix(np.append(basis.coordinates, design.target))
    root = pivoted_cholesky(products[:-1, :-1], 0.0).inverse_root()
    bread = root.T @ root

    # With ties, the fit stays on one value while the spread-out target's quantile moves through its step.
    is_stepped = density.forced < 1
    offset = bread @ products[-1, :-1] if is_stepped else np.zeros(len(bread))
    is_grouped = bool(stats.roles.clusters or stats.roles.strata)
    scored_plane = basis.embed(plane.coefficients + offset) if is_grouped else None

    mean_weight = stats.weight / stats.n
    df_residual = stats.n - len(bread)
    equations = EstimatingEquations(
        stats=stats,
        fold=partial(basis.fold, stats.source),
        row_scores=_QuantileScores(density, quantile, scored_plane),
        n_levels=design.n_levels,
        coordinates=basis.coordinates,
        bread=bread,
        dispersion=mean_weight * quantile * (1 - quantile) / density.typical,
        n=stats.n,
        df_residual=df_residual,
        df_tests=df_residual,
    )
    variance = sampling_variance(equations, se_kind)
    if not is_stepped:
        return variance

    sample = plane.sample.take(
        np.arange(0, plane.sample.count, math.ceil(plane.sample.count / _MOST_ROUNDED_ROWS))
    )
    jumps = _jump_covariance(Program.of(basis, quantile, sample), offset, variance.vcov, density.step)
    with_rounding = variance.vcov + np.outer(offset, offset)
    return replace(variance, vcov=_at_least(with_rounding, jumps, root.T))


def _newton_sums(density: Density, quantile: float, n_levels: Sequence[int], rows: DesignRows) -> Gram:
    """The information, with the gradient in the target's row."""
    score = quantile - density.share_below(rows.target - rows.combine(density.plane))
    return Gram.of(rows.values, rows.codes, n_levels, rows.weighted(density.at(rows)), rows.weighted(score))


def _jump_covariance(program: Program, offset: Vector, vcov: Matrix, step: float) -> Matrix:
    """How the fit would move in other samples, as the spread-out target's fit rounded to whole steps."""
    variances, axes = np.linalg.eigh(vcov)
    normals = np.random.default_rng(0).normal(size=(_DRAWS // 2, len(offset)))
    errors = (normals * np.sqrt(np.maximum(variances, 0))) @ axes.T
    cholesky = program.factor(program.weights)

    jumps = np.zeros((_DRAWS, len(offset)))
    for draw, error in enumerate([*errors, *-errors]):
        steps = np.rint(program.fitted(offset + error) / step)
        if steps.any():
            jumps[draw] = step * cholesky.solve(program.transposed(program.weights * steps))

    # A jump is all or nothing, so each term's are stretched until its usual interval holds the likely ones.
    to_terms = program.basis.to_terms(np.eye(len(offset)))
    of_terms = jumps @ to_terms.T
    needed = np.quantile(np.abs(of_terms), _LIKELY, axis=0) / critical_value(_LIKELY)
    sizes = np.sqrt(np.mean(of_terms**2, axis=0))
    of_terms *= np.divide(needed, sizes, out=np.ones_like(sizes), where=needed > sizes)
    stretched = np.linalg.solve(to_terms, of_terms.T)
    return stretched @ stretched.T / _DRAWS


def _at_least(first: Matrix, second: Matrix, root: Matrix) -> Matrix:
    """A covariance that is below neither. It is found where `root` is the identity, in any units."""
    inverse_root = np.linalg.inv(root)
    excess, axes = np.linalg.eigh(inverse_root @ (second - first) @ inverse_root.T)
    positive_root = root @ axes * np.sqrt(np.maximum(excess, 0))
    return first + positive_root @ positive_root.T
