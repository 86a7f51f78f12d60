"""What the rows tell of each group's effects: shrunken estimates (BLUPs), and how wrong they may be."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from covary._data.column import Column
from covary._data.table import Batch
from covary._encode.design.rows import DesignRows
from covary._numeric.arrays import Array, Integers, Matrix, Vector
from covary.regression.fit.reading import DesignReader, UsableRows
from covary.regression.mixed import stacked
from covary.regression.mixed.fit import MixedFit

NEW_GROUP = -1
"""The last place in each array is that of a group that the fit did not see."""
_FEW_ROWS = 5
"""A smaller group's `links` would all but repeat its rows, which a model's file must not hold."""


class LeagueErrors(NamedTuple):
    """Of each group's effects less the mean of these groups'. How far that mean is off changes no rank."""

    variances: Array
    df: Vector


@dataclass(frozen=True, eq=False, kw_only=True)
class ShrunkenEffects:
    """Arrays hold the groups on their last axis, and are in the bases and units of the fit."""

    group: Column
    """With the levels that had rows."""
    sizes: Vector
    df: float
    """Of a new group's intervals."""
    random: Matrix
    """Effects × coordinates, as in `MixedDesign`."""
    values: Matrix
    variances: Array
    """Effects × effects: the covariance of their errors, if the coefficients were known."""
    links: Array
    """Effects × coefficients: how far an effect falls as a coefficient rises."""
    league: LeagueErrors
    """It has no new group."""

    @property
    def covariance(self) -> Matrix:
        """Of the effects over the groups."""
        return self.variances[:, :, NEW_GROUP]

    @property
    def sd(self) -> float:
        """Of the first effect."""
        return float(np.sqrt(self.covariance[0, 0]))

    def indices(self, batch: Batch) -> Integers:
        return np.maximum(batch.codes(self.group), NEW_GROUP)

    def offsets(self, z: Matrix, indices: Integers) -> Vector:
        """zᵀb for each row."""
        return (z * self.values.take(indices, axis=1)).sum(axis=0)

    def offset_variances(self, z: Matrix, indices: Integers) -> Vector:
        return (z * stacked.times(self.variances.take(indices, axis=-1), z)).sum(axis=0)


def shrunken_effects(fit: MixedFit, vcov: Matrix, overdispersion: float) -> ShrunkenEffects:
    """`vcov` is the coefficients' covariance."""
    design = fit.design
    gls = fit.gls
    products = gls.products
    variances = _conditional_variances(fit, overdispersion) + _estimation_variances(fit)
    links = design.padded(np.tensordot(gls.factor @ gls.factor.T, gls.z_columns[:, :-1], 1), 1)
    league = _league_errors(fit, variances, _through_links(links - links.mean(axis=-1, keepdims=True), vcov))

    is_linked = products.sizes >= _FEW_ROWS
    if not is_linked.all():
        variances += _through_links(links, vcov) * ~is_linked

    levels = design.group.levels
    if not products.has_rows.all():
        levels = tuple(levels[code] for code in np.flatnonzero(products.has_rows).tolist())
    return ShrunkenEffects(
        group=replace(design.group, levels=levels),
        sizes=products.sizes,
        df=products.between_df,
        random=design.random,
        values=np.column_stack([fit.effects, np.zeros(len(fit.effects))]),
        variances=np.dstack([variances, fit.covariance]),
        links=np.dstack([links * is_linked, np.zeros(links.shape[:2])]),
        league=league,
    )


def _through_links(links: Array, vcov: Matrix) -> Array:
    """What the coefficients' errors add to the covariance of each group's."""
    return stacked.product(vcov @ links, stacked.transposed(links))


def _league_errors(fit: MixedFit, variances: Array, from_coefficients: Array) -> LeagueErrors:
    """An interval has few df only as far as it rests on the groups' spread, and not on its own rows."""
    products = fit.gls.products
    count = products.n_groups
    own = variances * (1 - 2 / count) + variances.mean(axis=-1, keepdims=True) / count
    total = own + from_coefficients
    if not fit.rank:
        return LeagueErrors(total, np.full(count, float(products.between_df)))

    unknown_share = np.minimum(variances.trace() / fit.group_variance, 1)
    on_spread = (unknown_share * own.trace() + from_coefficients.trace()) / total.trace()
    row_df = fit.design.family.df_tests(fit.gls.df)
    return LeagueErrors(total, 1 / (on_spread**2 / products.between_df + (1 - on_spread) ** 2 / row_df))


def _conditional_variances(fit: MixedFit, overdispersion: float) -> Array:
    """σ²Λ(I + ΛᵀZᵀZΛ)⁻¹Λᵀ. Of that, the part that comes from the rows grows with their overdispersion."""
    gls = fit.gls
    lower = stacked.cholesky(stacked.plus_identity(stacked.squared(gls.root_times_factor)))
    halves = stacked.solve_lower(lower, np.broadcast_to(gls.factor.T[:, :, None], lower.shape))
    variances = fit.dispersion * stacked.squared(halves)
    if overdispersion == 1:
        return variances
    return variances + (overdispersion - 1) * stacked.squared(stacked.product(gls.products.root, variances))


def _estimation_variances(fit: MixedFit) -> Array:
    """What the error in Ψ adds. It counts twice, as it also biases the rest (Prasad and Rao 1990)."""
    gls = fit.gls
    relative_covariance = gls.factor @ gls.factor.T
    changes = fit.covariance_errors

    total = np.zeros_like(gls.z_z)
    for change, coefficient_change in zip(changes, gls.coefficient_changes(changes), strict=True):
        direct = change @ gls.z_residual
        moves = direct - relative_covariance @ (stacked.times(gls.z_z, direct) - coefficient_change @ gls.z_x)
        total += moves[:, None] * moves
    return 2 * total


@dataclass(frozen=True, eq=False, kw_only=True)
class ConditionalReader(DesignReader):
    """Gives each row its group's effect as an offset, so that residuals are those within the groups."""

    effects: ShrunkenEffects

    @classmethod
    def of(cls, reader: DesignReader, effects: ShrunkenEffects) -> ConditionalReader:
        roles = replace(reader.roles, random=effects.group, clusters=())
        return cls(reader.design, roles, reader.unit, reader.origin, effects=effects)

    def read(self, batch: Batch) -> UsableRows:
        usable = super().read(batch)
        return usable._replace(rows=self._with_effects(usable.rows))

    def _with_effects(self, rows: DesignRows) -> DesignRows:
        z = rows.combine(self.effects.random)
        offsets = self.effects.offsets(z, rows.role_codes[self.effects.group.name])
        return replace(rows, offset=rows.with_offset(offsets))
