"""Fit a quantile model, and read one back from its file."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from covary._io.typed_json import decode
from covary._numeric.arrays import Vector
from covary.messages import Message
from covary.regression.assembly.unpenalised import unpenalised_model
from covary.regression.families.records import GoodnessOfFit
from covary.regression.fit.basis import choose_basis
from covary.regression.fit.first_pass import SufficientStats
from covary.regression.fit.problem import Problem
from covary.regression.fit.unpenalised import UnpenalisedSolution, checked_least_squares
from covary.regression.model import Model
from covary.regression.quantile import schema
from covary.regression.quantile.errors import quantile_variance
from covary.regression.quantile.fitting import Plane, fit_plane, null_loss
from covary.regression.quantile.model import QuantileModel
from covary.regression.variance import SamplingVariance

_MEDIAN = 0.5
_ROUNDING = 1e-3
"""As a share of the distance within which a row is on the plane."""
_FEW_BEYOND = 5
_MANY_TIED = 0.01
"""As a share of the rows, beyond those that any fit passes through."""


@dataclass(frozen=True, eq=False, kw_only=True)
class _QuantileSolution(UnpenalisedSolution):
    """Its deviance is the check loss."""

    rounding: Vector
    """For each term, the size under which its estimate is only rounding. Ties make many exactly 0."""

    @property
    def term_values(self) -> Vector:
        values = super().term_values
        values[0] += self.basis.reader.origin[-1]  # It is 0 without an intercept.
        return np.where(np.abs(values) < self.rounding, 0.0, values)

    @property
    def dispersion(self) -> float:
        return self.deviance / self.df_residual


def fit(problem: Problem) -> QuantileModel:
    specification, terms, stats = problem
    quantile = specification.options.quantile or _MEDIAN
    solved = checked_least_squares(stats, terms)
    start = choose_basis(solved)
    basis = start.basis
    plane = fit_plane(stats, start, quantile)

    n_terms = len(plane.coefficients)
    df_residual = stats.n - n_terms
    is_exact = plane.n_on == stats.n_used
    if is_exact:
        variance = SamplingVariance(kind="classical", vcov=np.zeros((n_terms, n_terms)), df=df_residual)
    else:
        variance = quantile_variance(stats, basis, plane, quantile=quantile, se_kind=specification.se_kind)

    loss = 0.0 if is_exact else plane.loss
    without_features = null_loss(stats, basis, plane.sample, quantile)
    solution = _QuantileSolution(
        basis=basis,
        coefficients=plane.coefficients,
        deviance=loss,
        null_deviance=without_features,
        df_residual=df_residual,
        pearson=math.nan,
        least_squares=solved,
        bread=start.inverse,
        is_separated=np.zeros(n_terms, bool),
        rounding=_ROUNDING * plane.tolerance / np.sqrt(stats.squares[basis.coordinates] / stats.weight),
    )
    unit = stats.reader.target_unit
    goodness = GoodnessOfFit(
        r2=max(1 - loss / without_features, 0.0),
        deviance=float(loss) * unit,
        null_deviance=without_features * unit,
        df_residual=df_residual,
    )
    model = unpenalised_model(problem, solution, variance, goodness)
    return model._as(
        QuantileModel,
        quantile=quantile,
        notes=[*model.notes, *([] if is_exact else _cautions(stats, plane, quantile))],
        # The log of a quantile is the quantile of the log, so there is nothing to correct.
        _predictor=replace(model._predictor, smearing=1.0 if specification.log_target else None),
    )


def restore(model: Model, content: dict[str, object]) -> QuantileModel:
    return model._as(QuantileModel, quantile=decode(schema.Quantile, content).quantile)


def _cautions(stats: SufficientStats, plane: Plane, quantile: float) -> Iterator[Message]:
    n_terms = len(plane.coefficients)
    if plane.n_on > 2 * n_terms + _MANY_TIED * stats.n_used:
        yield Message(
            "Because {column!r} has ties, {rows:counted row} lie exactly on the fit, and estimates move in "
            "steps. A 0 may hide a difference of under a step, which a model of the mean would show.",
            code="tied_target",
            column=stats.roles.target.name,
            rows=plane.n_on,
        )
    if plane.has_rivals:
        yield Message(
            "Other estimates fit equally well, as any value between the middle two is a median of an even "
            "count. These are the lowest.",
            code="not_unique",
        )

    tail = min(quantile, 1 - quantile)
    thin = np.flatnonzero((stats.level_sizes > 0) & (stats.level_sizes * tail < _FEW_BEYOND))
    thin = thin[thin > stats.design.target]
    if stats.n * tail < _FEW_BEYOND * n_terms:
        yield Message(
            "With about {rows:counted row} beyond this quantile for {terms:counted term}, the fit is rough. "
            "Name fewer features, or a quantile nearer to the median.",
            code="few_beyond",
            rows=stats.n * tail,
            terms=n_terms,
        )
    elif len(thin):
        yield Message(
            "Under {count} rows lie beyond this quantile in {terms:listed 6}, so those intervals are rough.",
            code="few_beyond",
            count=_FEW_BEYOND,
            terms=[stats.design.names[coordinate] for coordinate in thin],
        )
