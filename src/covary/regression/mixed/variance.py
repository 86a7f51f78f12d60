"""The errors of a mixed model's coefficients: its own, or clustered ones that hold if it is wrong."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from covary._data.column import Column
from covary._encode.design.rows import DesignRows
from covary._numeric.arrays import Matrix, Vector
from covary.messages import Message, Option
from covary.regression.fit.first_pass import SufficientStats
from covary.regression.fit.problem import Problem
from covary.regression.inference.equations import EstimatingEquations, ScaledRows
from covary.regression.inference.sandwich import sampling_variance
from covary.regression.mixed import refusals, stacked
from covary.regression.mixed.design import MixedDesign
from covary.regression.mixed.fit import MixedFit
from covary.regression.mixed.products import WithinGroups, WorkingRows
from covary.regression.mixed.satterthwaite import Satterthwaite
from covary.regression.mixed.sums import SumsByGroup
from covary.regression.variance import SamplingVariance

_ROUNDING = 1e-13
_MUCH_SPENT = 0.08
"""If the coefficients take this share of the groups' information, plain errors are 4% too small."""


def satterthwaite(fit: MixedFit) -> Satterthwaite:
    """Over all the basis's coefficients. A linear model's σ² is estimated, and moves with Ψ."""
    gls = fit.gls
    identity = np.eye(len(gls.inverse_root))
    errors = gls.vcov_changes(fit.covariance_errors)
    if fit.design.family.estimates_dispersion:
        errors += gls.log_rss_changes(fit.covariance_errors)[:, None, None] * identity
        errors = np.concatenate([errors, [identity * math.sqrt(2 / gls.df)]])

    from_orthonormal = fit.design.padded(gls.inverse_root.T, 0)
    return Satterthwaite(identity, errors).mapped(lambda matrix: from_orthonormal @ matrix)


def model_variance(fit: MixedFit, degrees: Satterthwaite) -> SamplingVariance:
    vcov = fit.design.padded(fit.dispersion * fit.bread, 0, 1)
    df = fit.design.family.df_tests(fit.gls.df)
    return SamplingVariance(kind="classical", vcov=vcov, df=df, df_of=degrees.df if fit.rank else None)


def allowing_for_few_groups(variance: SamplingVariance, fit: MixedFit) -> SamplingVariance:
    """Maximum likelihood takes no account of the terms that the groups must pay for, so its sd is too small.

    Where that matters, the errors are those after one scoring step toward the REML estimate.
    """
    gls = fit.gls
    spent = gls.z_z_explained.sum()
    # On the boundary, the likelihood's own slope pulls the other way.
    score = spent if fit.rank else spent + (gls.z_residual**2).sum() - gls.z_z.sum()
    if spent < _MUCH_SPENT * gls.z_z.sum() or score <= 0:
        return variance

    restricted = gls.at(np.sqrt(gls.factor**2 + score / gls.variance_information))
    errors = np.full((1, 1, 1), np.sqrt(2 / restricted.variance_information))
    note = Message(
        "With {count} groups, maximum likelihood puts their sd too low. The errors allow for that; "
        "{option} gives the plain ones.",
        code="few_groups",
        count=gls.products.n_groups,
        option=Option("se", "classical"),
    )
    return replace(
        variance,
        vcov=variance.vcov + fit.design.padded(restricted.bread - gls.bread, 0, 1),
        df_of=satterthwaite(replace(fit, gls=restricted, covariance_errors=errors)).df,
        notes=[note],
    )


def neglected_vcov(fit: MixedFit) -> Matrix:
    """What the error in Ψ would add to the free coefficients' covariance (Kenward and Roger 1997)."""
    gls = fit.gls
    added = np.zeros_like(gls.inverse_root)
    for change, vcov_change in zip(
        fit.covariance_errors, gls.vcov_changes(fit.covariance_errors), strict=True
    ):
        moves = stacked.product(gls.whitened_root, np.tensordot(change, gls.z_x, 1))
        added += stacked.summed_squares(moves) - vcov_change @ vcov_change
    return 2 * fit.dispersion * gls.inverse_root.T @ added @ gls.inverse_root


def clustered_variance(problem: Problem, fit: MixedFit) -> SamplingVariance:
    """By the clusters that are named, or else by the groups, as a group's rows are never independent.

    The fit is least squares on rows that V^(−1/2) has whitened, so the usual formulas apply to those.
    """
    stats = problem.stats
    design = fit.design
    se_kind = problem.specification.se_kind
    for cluster in stats.roles.clusters:
        _check_nested(stats, design, cluster)
    if not stats.roles.clusters:
        stats = replace(
            stats, reader=replace(stats.reader, roles=replace(stats.roles, clusters=(design.group,)))
        )
        se_kind = "hc3" if problem.specification.options.se == "hc3" else "cluster"

    gls = fit.gls
    whitening = WithinGroups.of(design, gls.products, gls.products.between - gls.whitened)
    equations = EstimatingEquations(
        stats=stats,
        fold=partial(design.fold, stats.source, width=design.fixed.size),
        row_scores=_WhitenedRows(whitening, fit.working_rows, gls.coefficients, _group_scores(fit)),
        n_levels=(),
        coordinates=np.arange(1, len(fit.coefficients) + 1),
        bread=gls.bread,
        dispersion=fit.dispersion,
        n=stats.n,
        df_residual=gls.df,
        df_tests=design.family.df_tests(gls.df),
    )
    return _with_held(sampling_variance(equations, se_kind), design)


@dataclass(frozen=True, eq=False)
class _WhitenedRows:
    """A `RowScores`."""

    whitening: WithinGroups
    working_rows: WorkingRows
    coefficients: Vector
    group_scores: Matrix | None
    """Each group's exact score over its weight, which its rows then share."""

    def scores(self, rows: DesignRows) -> ScaledRows:
        if self.group_scores is not None:
            values = self.group_scores.take(self.whitening.design.group_codes(rows), axis=1)
            return ScaledRows(DesignRows(values, rows.codes[:0], len(values)), np.ones(rows.count))
        whitened = self.whitening.residuals(rows, self.working_rows)
        return ScaledRows(whitened, whitened.target - self.coefficients @ whitened.values[:-1])

    def information(self, rows: DesignRows) -> Sequence[ScaledRows]:
        whitened = self.whitening.residuals(rows, self.working_rows)
        working_weights = np.ones(rows.count) if whitened.weights is None else whitened.weights
        return [ScaledRows(whitened, working_weights / rows.weighted(np.ones(rows.count)))]


def _group_scores(fit: MixedFit) -> Matrix | None:
    """Scaled so that the working model's bread turns them into the groups' true influence."""
    if fit.group_influence is None:
        return None
    products = fit.gls.products
    return fit.gls.cross_products[:-1, :-1] @ fit.group_influence * products.by_code(1 / products.sizes)


def _with_held(variance: SamplingVariance, design: MixedDesign) -> SamplingVariance:
    """From the free coefficients to all of the basis's."""
    df_of = variance.df_of
    is_unknown = variance.is_unknown
    return replace(
        variance,
        vcov=design.padded(variance.vcov, 0, 1),
        df_of=df_of and (lambda gradients: df_of(gradients[:, design.is_free])),
        is_unknown=is_unknown and (lambda gradients: is_unknown(gradients[:, design.is_free])),
    )


def _check_nested(stats: SufficientStats, design: MixedDesign, cluster: Column) -> None:
    """A group lies in one cluster if the cluster's code has no variance in it."""
    if cluster.name == design.group.name:
        return

    def summarise(rows: DesignRows) -> SumsByGroup:
        powers = np.vander(rows.role_codes[cluster.name].astype(float), 3, increasing=True)
        return SumsByGroup.of_values(design.group_codes(rows), design.n_groups, powers.T)

    counts, sums, squares = design.fold(stats.source, summarise, "Checking clusters").total()[:, :, 0].T
    if not np.allclose(counts * squares, sums * sums, rtol=_ROUNDING, atol=0):
        raise refusals.groups_not_nested(design.group.name, cluster.name)
