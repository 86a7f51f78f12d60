"""The covariance of the slopes, from the scores of the demeaned rows."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

import numpy as np

from covary._encode.design.rows import DesignRows
from covary._engine.source import S
from covary._numeric.arrays import Array, Mask, Matrix, Vector
from covary._summaries.level_totals import subtract_effects
from covary.errors import CovaryError
from covary.messages import Message, Option
from covary.regression.absorbed.layout import fold_of
from covary.regression.absorbed.levels.leverage import LevelVariance
from covary.regression.absorbed.levels.peeling import Fate
from covary.regression.absorbed.solution import WithinFit
from covary.regression.absorbed.spanning import directions_beyond
from covary.regression.absorbed.within import Projection
from covary.regression.families.glm import Glm
from covary.regression.inference.equations import EstimatingEquations, ScaledRows
from covary.regression.inference.sandwich import sampling_variance
from covary.regression.variance import SamplingVariance

T = TypeVar("T")

_ROUGH_JACKKNIFE = Message(
    "The absorbed levels that span several clusters are too many for the jackknife to refit, so it holds "
    "their effects still. Its errors are too small for a term that varies in only one or two clusters.",
    code="rough_jackknife",
)


class JointVariance(NamedTuple):
    variance: SamplingVariance
    """Of the estimable terms, and then of the directions."""
    directions: Matrix
    """Orthonormal directions × levels."""


@dataclass(frozen=True, eq=False, kw_only=True)
class _WithinScores:
    """`RowScores` whose parameters are the estimable terms, the directions, and perhaps one for leverage."""

    family: Glm
    projection: Projection
    slopes: Vector
    is_estimable: Mask
    negated_directions: Matrix
    level_variance: LevelVariance | None
    """If given, a last parameter makes up the leverage that the levels have beyond the directions."""

    def scores(self, rows: DesignRows) -> ScaledRows:
        demeaned, linear = self._demeaned(rows)
        return ScaledRows(demeaned, self.family.score(rows.target, linear))

    def information(self, rows: DesignRows) -> Sequence[ScaledRows]:
        demeaned, linear = self._demeaned(rows)
        return [ScaledRows(demeaned, self.family.evaluate(rows.target, linear).weight)]

    def _demeaned(self, rows: DesignRows) -> tuple[DesignRows, Vector]:
        """The parameters' rows, and the linear predictor, which is also their offset."""
        codes = self.projection.layout.levels.codes(rows)
        values = self.projection.with_predictor(self.slopes, rows, codes)
        linear = values[-1].copy()
        values[-1] = rows.target

        more = np.zeros((len(self.negated_directions), rows.count))
        subtract_effects(codes, self.negated_directions, more)
        if self.level_variance is not None:
            beyond = self.level_variance.at(codes) - (more**2).sum(axis=0)
            more = np.vstack([more, np.sqrt(np.maximum(beyond, 0))])
        if len(more) or not self.is_estimable.all():
            values = np.vstack([values[:-1][self.is_estimable], more, values[-1:]])
        return DesignRows(values, rows.codes[:0], len(values) - 1, offset=linear), linear


def dispersion_of(fit: WithinFit) -> float:
    """What the inverse of the information is multiplied by, where the model's own variance is used."""
    stats = fit.stats
    if not stats.glm.estimates_dispersion:
        return stats.weight_scale
    return stats.glm.dispersion(fit.pearson, fit.df_residual)


def estimating_equations(
    fit: WithinFit, directions: Matrix, with_leverage: bool = False
) -> EstimatingEquations:
    """Over the kept rows. The parameters are the estimable terms, and then these orthonormal directions."""
    census = fit.census
    n_terms = len(fit.bread)
    size = n_terms + len(directions) + with_leverage
    bread = np.eye(size)
    bread[:n_terms, :n_terms] = fit.bread

    levels = census.levels
    peeling = census.peeling
    fold = fold_of(fit.stats, len(fit.slopes) + len(directions) + 1)

    def fold_kept(summarise: Callable[[DesignRows], S], label: str) -> S:
        def summarise_kept(rows: DesignRows) -> S:
            is_kept = peeling.fates(levels.codes(rows)) == Fate.KEPT
            return summarise(rows if is_kept.all() else rows.take(np.flatnonzero(is_kept)))

        return fold(summarise_kept if peeling.removes_rows else summarise, label)

    return EstimatingEquations(
        stats=fit.stats,
        fold=fold_kept,
        row_scores=_WithinScores(
            family=fit.stats.glm,
            projection=fit.projection,
            slopes=fit.slopes,
            is_estimable=fit.is_estimable,
            negated_directions=-directions,
            level_variance=_level_variance(fit) if with_leverage else None,
        ),
        n_levels=(),
        coordinates=np.arange(1, size + 1),
        bread=bread,
        dispersion=dispersion_of(fit),
        n=census.n,
        df_residual=fit.df_residual + census.df_used - census.df_counted,
        df_tests=fit.stats.glm.df_tests(fit.df_residual),
    )


def classical_variance(fit: WithinFit) -> SamplingVariance:
    df = fit.stats.glm.df_tests(fit.df_residual)
    return SamplingVariance(kind="classical", vcov=dispersion_of(fit) * fit.bread, df=df)


def slope_variance(fit: WithinFit, se_kind: str) -> SamplingVariance:
    """Of the estimable terms."""
    return leading(joint_variance(fit, se_kind).variance, len(fit.bread))


def joint_variance(fit: WithinFit, se_kind: str, directions: Matrix | None = None) -> JointVariance:
    """The jackknife sets the `directions` aside for its own: those of the levels that span clusters."""
    roles = fit.stats.roles
    none = np.empty((0, fit.census.levels.count))
    directions = none if directions is None else directions
    n_wanted = len(fit.bread) + len(directions)
    if not n_wanted:
        return JointVariance(classical_variance(fit), none)

    with_leverage = se_kind == "hc3" and not roles.clusters
    variance = sampling_variance(estimating_equations(fit, directions, with_leverage), se_kind)
    if variance.kind != "jackknife":
        return JointVariance(leading(variance, n_wanted), directions)

    # Leaving a cluster out changes the effects of the levels that it shares with others.
    n_clusters = max(len(column.levels) for column in roles.clusters)
    is_nested = np.asarray(fit.census.nesting.all(axis=1))
    crossing = directions_beyond(fit, is_nested, n_clusters)
    if crossing is None:
        return JointVariance(replace(variance, notes=[*variance.notes, _ROUGH_JACKKNIFE]), directions)
    if not is_nested.any():
        return JointVariance(_jackknife_with_intercept(fit, crossing), crossing)
    if len(fit.bread) + len(crossing) and len(crossing) + len(directions):
        return JointVariance(sampling_variance(estimating_equations(fit, crossing), "hc3"), crossing)
    return JointVariance(leading(variance, len(fit.bread)), none)


def _jackknife_with_intercept(fit: WithinFit, directions: Matrix) -> SamplingVariance:
    """The first direction, the constant, goes in as an intercept, which shows clusters' shared effects."""
    constant = directions[0].max()
    equations = estimating_equations(fit, directions[1:])
    bread = np.pad(equations.bread, (1, 0))
    bread[0, 0] = constant**2
    variance = sampling_variance(replace(equations, coordinates=np.arange(len(bread)), bread=bread), "hc3")

    identity = np.eye(len(bread))
    return _combined(variance, np.insert(identity[1:], len(fit.bread), identity[0] / constant, axis=0))


def leading(variance: SamplingVariance, count: int) -> SamplingVariance:
    """Of the first parameters alone."""
    return _combined(variance, np.eye(count, len(variance.vcov)))


def _combined(variance: SamplingVariance, combinations: Matrix) -> SamplingVariance:
    """Of new parameters, each of which is a row's combination of the old."""

    def composed(function: Callable[[Matrix], T]) -> Callable[[Array], T]:
        return lambda gradients: function(gradients @ combinations)

    return replace(
        variance,
        vcov=combinations @ variance.vcov @ combinations.T,
        df_of=None if variance.df_of is None else composed(variance.df_of),
        is_unknown=None if variance.is_unknown is None else composed(variance.is_unknown),
    )


def _level_variance(fit: WithinFit) -> LevelVariance:
    if fit.level_variance is None:
        raise CovaryError(
            "{option} needs each row's leverage, and {columns:listed} have too many levels together. "
            "Use {remedy}, or {cluster}.",
            code="too_many_levels",
            option=Option("se", "hc3"),
            columns=fit.census.levels.names,
            remedy=Option("se", "hc1"),
            cluster=Option("cluster"),
        )
    return fit.level_variance
