"""A fitted model as a function of new rows."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from covary._data.column import UNSEEN, Column, Level
from covary._data.outputs import OutputColumn
from covary._data.table import Batch
from covary._data.transformation import Transformation
from covary._encode.design.matrix import Design
from covary._encode.design.offsets import log_exposure
from covary._encode.design.rows import DesignRows
from covary._engine.new_data import refuse_unseen_levels
from covary._engine.source import Source
from covary._numeric.arrays import Integers, Mask, Matrix, Vector
from covary.errors import CovaryError, check_between, check_choice
from covary.messages import Message, Option
from covary.regression.estimates import Estimates
from covary.regression.families.base import Family
from covary.regression.families.links import Link, Log
from covary.regression.variance import SamplingVariance

_OUTPUT_NAMES = ("prediction", "prediction_low", "prediction_high")
UNSEEN_REMEDY = Message(
    "Recode it, fit again on rows that have it, or pass {remedy} to predict nothing for such rows.",
    code="unseen_level",
    remedy=Option("unseen", "missing"),
)


class PredictOptions(NamedTuple):
    """The keywords of `Model.predict`."""

    interval: str | None
    confidence: float
    unseen: str


@dataclass(frozen=True, eq=False, kw_only=True)
class Predictor:
    """Its numbers are in the basis of the fit, where no digits cancel.

    A subclass that adds to the linear predictor overrides `columns` and `offset`. One that predicts
    something else overrides `output_names`, `respond`, `classes` and `weighted_sums`.
    """

    design: Design
    family: Family
    exposure: Column | None
    layout: list[str]
    """The columns of the table that was fitted."""
    by_position: bool
    """Whether that was an array, whose names say only where its columns were."""
    unit: Vector
    origin: Vector
    mix: Matrix | None
    coordinates: Integers
    coefficients: Vector
    is_absent: Mask
    """By coordinate: the levels that no complete row had."""
    vcov: Matrix | None = None
    dispersion: float = math.nan
    df: float = math.inf
    smearing: float | None = None
    """Duan's factor, the mean of exp(residual), if the target was logged."""
    smearing_variance: float = 0.0
    """What estimating that factor adds to the variance of the log of an average."""
    means: Predictor | None = None
    """Gives the means and their intervals instead, where one factor would not do."""

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        return (*self.design.columns, *filter(None, [self.exposure]))

    def transformation(
        self, source: Source, options: PredictOptions, *, keep_columns: bool
    ) -> Transformation:
        """With `keep_columns`, the table's own columns come before the new ones."""
        self._added_variance(options.interval)  # Refuses now what a lazy table would refuse late.
        check_choice("unseen", options.unseen, ("raise", "missing"))
        check_between("confidence", options.confidence, 0, 1, ends=False)

        kept = source.names if keep_columns else []
        names = self.output_names(options.interval)
        while set(kept) & set(names):
            names = [f"new_{name}" for name in names]
        return Transformation(
            columns=self.columns,
            fill=partial(self._fill, options),
            outputs=[OutputColumn(name) for name in names],
            names=[*kept, *names],
        )

    def output_names(self, interval: str | None) -> list[str]:
        return list(_OUTPUT_NAMES if interval else _OUTPUT_NAMES[:1])

    def offset(self, batch: Batch, refuse_unseen: bool) -> Vector | None:
        """What each row adds to xᵀb, in the reader's units. NaN leaves the row without a prediction."""
        return log_exposure(batch, self.exposure) if self.exposure else None

    def respond(self, rows: DesignRows, options: PredictOptions, out: Matrix) -> None:
        """Write each output for these rows, which are centred and in the fit's basis."""
        if options.interval:
            linear = self._estimates.at_rows(rows, self._added_variance(options.interval))
            low, high = linear.interval(options.confidence)
            out[0] = linear.values
            out[1], out[2] = (low, high) if self.family.link.is_increasing else (high, low)
        else:
            out[0] = rows.combine(self._all_coefficients)
        if rows.offset is not None:
            out += rows.offset
        self._to_target_scale(out, options.interval)

    @property
    def classes(self) -> Sequence[Level]:
        """What each prediction of a row is the probability of. It is [None] if a row has just one."""
        return [None]

    @property
    def mean_link(self) -> Link:
        """The scale on which an average's interval is symmetric."""
        return self.family.link if self.smearing is None else Log()

    @property
    def baseline(self) -> float:
        """What `weighted_sums` leaves out of every prediction, so that differences keep their digits."""
        return 0.0 if self.smearing is not None else float(self.origin[-1] * self.unit[-1])

    def weighted_sums(self, rows: DesignRows, weights: Vector) -> Matrix:
        """Classes × (1 + parameters): the weighted sum of the rows' predictions, and then its gradient."""
        means, derivatives = self.means_and_derivatives(rows)
        gradient = rows.weighted_sum(weights * derivatives, self.design.size)
        return np.append(weights @ means, gradient[self.coordinates])[None]

    def means_and_derivatives(self, rows: DesignRows) -> tuple[Vector, Vector]:
        """Each row's prediction less the `baseline`, and its derivative in the linear predictor."""
        linear = rows.linear_predictor(self._all_coefficients)
        if self.smearing is None:
            mean = self.family.link.mean(linear * self.unit[-1])
        else:
            mean = self.smearing * np.exp((linear + self.origin[-1]) * self.unit[-1])
        return mean, self.mean_link.slope(mean) * self.unit[-1]

    def delta_method(self, values: Vector, gradients: Matrix, variance: SamplingVariance) -> Estimates:
        """Averages as estimates, from their gradients as `weighted_sums` gives them."""
        estimates = variance.of([""] * len(values), values, lambda coefficients: gradients @ coefficients)
        if not self.smearing_variance:
            return estimates
        return replace(estimates, vcov=estimates.vcov + self.smearing_variance * np.outer(values, values))

    def _added_variance(self, interval: str | None) -> float:
        """What this kind of interval adds to the variance of the mean. It refuses one that cannot be had."""
        check_choice("interval", interval, (None, "confidence", "prediction"))
        if interval and self.vcov is None:
            raise CovaryError(
                "A penalised or separated fit has no intervals for its predictions. Leave {option} out.",
                code="option_does_not_apply",
                option=Option("interval", bare=True),
            )
        return self.family.prediction_variance(self.dispersion) if interval == "prediction" else 0.0

    @cached_property
    def _all_coefficients(self) -> Vector:
        return self.design.embed(self.coordinates, self.coefficients)

    @cached_property
    def _estimates(self) -> Estimates:
        """Over all the coordinates."""
        assert self.vcov is not None
        vcov = self.design.embed(self.coordinates, self.vcov)
        return Estimates(self.design.names, self._all_coefficients, vcov, self.df)

    def _fill(self, options: PredictOptions, batch: Batch, out: Matrix) -> None:
        refuse_unseen = options.unseen == "raise"
        rows = self.design.encode(batch)
        has_missing = rows.shift(self.unit, self.origin)
        is_unpredictable = self._unpredictable(batch, rows, has_missing, refuse_unseen)

        rows = replace(rows.mixed(self.mix), offset=self.offset(batch, refuse_unseen))
        self.respond(rows, options, out)
        out[:, is_unpredictable] = np.nan
        self._fill_means(options, batch, out)

    def _fill_means(self, options: PredictOptions, batch: Batch, out: Matrix) -> None:
        if self.means is not None and options.interval == "prediction":
            self.means._fill(options._replace(interval=None), batch, out[:1])
        elif self.means is not None:
            self.means._fill(options, batch, out)

    def _to_target_scale(self, out: Matrix, interval: str | None) -> None:
        out += self.origin[-1]
        out *= self.unit[-1]
        out[:] = self.family.link.mean(out)

        if self.smearing is not None:
            with np.errstate(over="ignore"):
                np.exp(out, out=out)
            # A new value's interval is of quantiles, which the log keeps. Only a mean needs correcting.
            means = out[:1] if interval == "prediction" else out
            means *= self.smearing

    def _unpredictable(self, batch: Batch, rows: DesignRows, has_missing: bool, refuse_unseen: bool) -> Mask:
        """The rows with a missing value, or with a level that the fit did not see."""
        unpredictable = np.zeros(rows.count, bool)
        if has_missing:
            unpredictable |= self.design.missing_mask(rows).any(axis=0)
        if has_missing and refuse_unseen:
            for column in self.design.columns:
                if column.labelled:
                    refuse_unseen_levels(batch, column, batch.codes(column) == UNSEEN, "model", UNSEEN_REMEDY)

        for category, is_absent in zip(self.design.categories, self.is_absent[rows.codes], strict=True):
            if refuse_unseen:
                refuse_unseen_levels(
                    batch, category.column, is_absent & ~unpredictable, "model", UNSEEN_REMEDY
                )
            unpredictable |= is_absent
        return unpredictable
