"""Predictions that add each row's absorbed effects."""

from __future__ import annotations

from dataclasses import dataclass, fields
from functools import cached_property
from typing import NamedTuple

import numpy as np

from covary._data.column import UNSEEN, Column
from covary._data.table import Batch
from covary._encode.design.rows import DesignRows
from covary._engine.new_data import refuse_unseen_levels
from covary._numeric.arrays import Integers, Mask, Matrix, Vector
from covary._summaries.level_totals import subtract_effects
from covary.errors import CovaryError
from covary.messages import Option
from covary.regression.absorbed.layout import Layout
from covary.regression.absorbed.levels.leverage import LevelVariance
from covary.regression.absorbed.solution import Effects
from covary.regression.estimates import PointwiseEstimates
from covary.regression.fit.roles import group_codes
from covary.regression.results.predictor import UNSEEN_REMEDY, PredictOptions, Predictor
from covary.regression.variance import quadratic_forms


class EffectUncertainty(NamedTuple):
    """What intervals need beyond the slopes' covariance."""

    level_variance: LevelVariance
    projections: Matrix
    """The predictor's coordinates × levels."""


@dataclass(frozen=True, eq=False, kw_only=True)
class AbsorbedPredictor(Predictor):
    effects: Effects
    uncertainty: EffectUncertainty | None
    """None if the levels of several columns are too many to keep it."""

    @classmethod
    def around(
        cls, plain: Predictor, effects: Effects, uncertainty: EffectUncertainty | None
    ) -> AbsorbedPredictor:
        given = {field.name: getattr(plain, field.name) for field in fields(Predictor)}
        return cls(**given, effects=effects, uncertainty=uncertainty)

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        return (*self.design.columns, *filter(None, [self.exposure]), *self.effects.levels.columns)

    def codes(self, batch: Batch) -> tuple[Integers, Mask]:
        """Each row's levels, and whether it has them all. If not, a first level stands in."""
        by_column = np.array([group_codes(batch, column) for column in self.effects.levels.columns])
        return self.effects.levels.stacked(list(np.maximum(by_column, 0))), by_column.min(axis=0) >= 0

    def offset(self, batch: Batch, refuse_unseen: bool) -> Vector:
        codes, is_known = self.codes(batch)
        total = np.where(is_known, self.effects.at(codes), np.nan)
        exposure = super().offset(batch, refuse_unseen)
        return total if exposure is None else total + exposure

    def _unpredictable(self, batch: Batch, rows: DesignRows, has_missing: bool, refuse_unseen: bool) -> Mask:
        unpredictable = super()._unpredictable(batch, rows, has_missing, refuse_unseen)
        if refuse_unseen:
            codes, is_known = self.codes(batch)
            is_checked = is_known & ~unpredictable
            for column, levels in zip(self.effects.levels.columns, codes, strict=True):
                is_absent = is_checked & (self.effects.row_counts.take(levels) == 0)
                is_unseen = is_absent | (batch.codes(column) == UNSEEN)
                refuse_unseen_levels(batch, column, is_unseen, "model", UNSEEN_REMEDY)
        return unpredictable

    def _added_variance(self, interval: str | None) -> float:
        added = super()._added_variance(interval)
        if interval and self.uncertainty is None:
            raise CovaryError(
                "The model keeps no intervals for its predictions: {columns:listed} have too many levels "
                "together. Leave {option} out, or absorb only the largest and make the others features.",
                code="too_many_levels",
                columns=self.effects.levels.names,
                option=Option("interval", bare=True),
            )
        return added

    def _fill(self, options: PredictOptions, batch: Batch, out: Matrix) -> None:
        if self.means is not None and options.interval != "prediction":
            self.means._fill(options, batch, out)
            return
        if options.interval:
            self._fill_interval(options, batch, out)
        super()._fill(options._replace(interval=None), batch, out[:1])
        out[1:, np.isnan(out[0])] = np.nan

    def _fill_interval(self, options: PredictOptions, batch: Batch, out: Matrix) -> None:
        rows = self.design.encode(batch)
        rows.shift(self.unit, self.origin)
        codes, _ = self.codes(batch)
        variance = self._variance(rows, codes) + self._added_variance(options.interval)
        has_no_error = np.isnan(self.effects.values.take(codes)).any(axis=0)  # As with an infinite effect.
        variance[has_no_error] = np.nan

        out[0] = rows.combine(self._all_coefficients) + self.offset(batch, refuse_unseen=False)
        out[1:] = PointwiseEstimates(out[0], np.sqrt(variance), self.df).interval(options.confidence)
        self._to_target_scale(out, options.interval)

    def _variance(self, rows: DesignRows, codes: Integers) -> Vector:
        """The slopes have the model's kind of errors. The effects have classical ones."""
        assert self.uncertainty is not None
        assert self.vcov is not None
        terms = Layout(self.effects.levels, self.coordinates).terms(rows)
        subtract_effects(codes, self.uncertainty.projections, terms)
        of_slopes = np.maximum(quadratic_forms(terms.T, self.vcov), 0)
        return of_slopes + self.dispersion * self.uncertainty.level_variance.at(codes)
