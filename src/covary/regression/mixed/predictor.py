"""Predictions of a mixed model, for the groups that it saw and for new ones."""

from __future__ import annotations

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from covary._data.column import MISSING, Column
from covary._data.table import Batch
from covary._encode.design.rows import DesignRows
from covary._numeric.arrays import Integers, Matrix, Vector
from covary.regression.estimates import Estimates, PointwiseEstimates
from covary.regression.mixed.effects import NEW_GROUP, ShrunkenEffects
from covary.regression.mixed.fit import SdError
from covary.regression.mixed.tilts import TILTS
from covary.regression.results.predictor import PredictOptions, Predictor
from covary.regression.variance import SamplingVariance, quadratic_forms


@dataclass(frozen=True, eq=False, kw_only=True)
class MixedPredictor(Predictor):
    """A known group adds its shrunken effect. For a new one, the mean is taken over all groups."""

    effects: ShrunkenEffects
    sd_error: SdError | None = None
    """A file does not hold it, as only averages over the rows need it."""

    @classmethod
    def of(cls, fixed: Predictor, effects: ShrunkenEffects, sd_error: SdError | None) -> MixedPredictor:
        means = fixed.means and cls.of(fixed.means, effects, sd_error)
        return cls(**_shared_fields(replace(fixed, means=means)), effects=effects, sd_error=sd_error)

    @property
    def population(self) -> Predictor:
        """The one that `.means`, `.contrasts` and `.slopes` average."""
        return _PopulationPredictor(**_shared_fields(replace(self, mix=None)), conditional=self)

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        return (*self.design.columns, *filter(None, [self.exposure]), self.effects.group)

    def _fill(self, options: PredictOptions, batch: Batch, out: Matrix) -> None:
        refuse_unseen = options.unseen == "raise"
        plain = self.design.encode(batch)
        has_missing = plain.shift(self.unit, self.origin)
        is_unpredictable = self._unpredictable(batch, plain, has_missing, refuse_unseen)
        is_unpredictable |= batch.codes(self.effects.group) == MISSING

        indices = self.effects.indices(batch)
        z = plain.combine(self.effects.random)
        rows = plain.mixed(self.mix)
        out[:] = rows.combine(self._all_coefficients) + self.effects.offsets(z, indices)
        if (offset := self.offset(batch, refuse_unseen)) is not None:
            out += offset

        group_variance = self.effects.offset_variances(z, indices)
        if options.interval:
            mean_variance = group_variance + self._coefficient_variance(rows, z, indices)
            errors = self._errors(out[0], mean_variance, options.interval, indices)
            out[1:] = errors.interval(options.confidence)
        self._to_means(out, options.interval, group_variance, indices)
        out[:, is_unpredictable] = np.nan
        self._fill_means(options, batch, out)

    def _coefficient_variance(self, rows: DesignRows, z: Matrix, indices: Integers) -> Vector:
        """Of (x − Lᵀz)ᵀb, where L is the group's links: its own effect takes up part of an error in b."""
        assert self.vcov is not None
        gradients = rows.dense(self.design.size)[self.coordinates]
        for effect, links in zip(z, self.effects.links, strict=True):
            gradients -= effect * links.take(indices, axis=1)
        return quadratic_forms(gradients.T, self.vcov)

    def _errors(
        self, linear: Vector, mean_variance: Vector, interval: str, indices: Integers
    ) -> PointwiseEstimates:
        """A new group's variance is estimated from the groups alone, which Satterthwaite's df allow for."""
        row_variance = self._added_variance(interval)
        variance = np.maximum(mean_variance, 0) + row_variance
        if not self.effects.covariance.any():
            return PointwiseEstimates(linear, np.sqrt(variance), self.df)

        with np.errstate(invalid="ignore"):
            new_df = variance**2 / (mean_variance**2 / self.effects.df + row_variance**2 / self.df)
        return PointwiseEstimates(linear, np.sqrt(variance), np.where(indices == NEW_GROUP, new_df, self.df))

    def _to_means(self, out: Matrix, interval: str | None, group_variance: Vector, indices: Integers) -> None:
        """Where the scale is curved, the mean over an unknown effect is not the mean at its middle."""
        is_new = indices == NEW_GROUP
        new_linear = out[0, is_new]
        self._to_target_scale(out, interval)

        if self.smearing is not None:
            out[0] *= np.exp(group_variance * self.unit[-1] ** 2 / 2)
        elif not self.family.is_least_squares:
            out[0, is_new] = TILTS[type(self.family.link)].over_groups(new_linear, self.effects.sd).mean


@dataclass(frozen=True, eq=False, kw_only=True)
class _PopulationPredictor(Predictor):
    """Averages a row over all the groups that it might be in. It takes plain rows, of which Z is made."""

    conditional: MixedPredictor

    def weighted_sums(self, rows: DesignRows, weights: Vector) -> Matrix:
        """The groups' sd is one more parameter, if the model has a `sd_error`."""
        effects = self.conditional.effects
        if self.smearing is not None:
            variance = quadratic_forms(rows.combine(effects.random).T, effects.covariance)
            weights = weights * np.exp(variance * self.unit[-1] ** 2 / 2)
        rows = rows.mixed(self.conditional.mix)
        if self.conditional.sd_error is None:
            return super().weighted_sums(rows, weights)

        linear = rows.linear_predictor(self._all_coefficients)
        mean, slope, sd_slope = TILTS[type(self.family.link)].over_groups(linear, effects.sd)
        gradient = rows.weighted_sum(weights * slope, self.design.size)[self.coordinates]
        return np.array([[weights @ mean, *gradient, weights @ sd_slope]])

    def delta_method(self, values: Vector, gradients: Matrix, variance: SamplingVariance) -> Estimates:
        sd_error = self.conditional.sd_error
        if sd_error is None:
            return super().delta_method(values, gradients, variance)
        in_sd = gradients[:, -1]
        estimates = super().delta_method(
            values, gradients[:, :-1] + np.outer(in_sd, sd_error.slopes), variance
        )
        return replace(estimates, vcov=estimates.vcov + sd_error.variance * np.outer(in_sd, in_sd))


def _shared_fields(predictor: Predictor) -> dict[str, Any]:
    return {field.name: getattr(predictor, field.name) for field in fields(Predictor)}
