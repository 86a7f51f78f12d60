"""A fitted model as a function of new rows."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from covary._data.column import UNSEEN, Column, names_of
from covary._data.table import Batch
from covary._encode.design.matrix import Design, DesignRows
from covary._engine.new_data import check_types, refuse_unseen_levels, require_columns, with_fitted_layout
from covary._engine.source import Source
from covary._engine.transforming import OutputColumn, Transformation
from covary._numeric.arrays import Integers, Mask, Matrix, Vector
from covary._numeric.inference import critical_value
from covary.errors import CovaryError, check_between, check_choice
from covary.regression.families import Family
from covary.regression.fit.reading import log_exposure

_UNSEEN = (
    "Recode it, fit again on rows that have it, or pass unseen='missing' to predict nothing for such rows."
)


@dataclass(frozen=True, eq=False)
class Predictor:
    """Its numbers are in the basis of the fit, where no digits cancel."""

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
    places: Integers
    coefficients: Vector
    absent: Mask
    """By coordinate: the levels that no complete row had."""
    covariance: Matrix | None = None
    variance: float = np.nan
    """Of a residual, for the linear family."""
    df: float = np.inf
    smearing: float | None = None
    """The mean of exp(residual), if the target was logged."""

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        return (*self.design.columns, *filter(None, [self.exposure]))

    def named(self, source: Source, target: str) -> Source:
        """The table with the model's columns under their names, checked to be there."""
        names = names_of(self.columns)
        if self.by_position or not set(names).issubset(source.names):
            source = with_fitted_layout(source, self.layout, target)
        require_columns(source, names, "model")
        return source

    def transformation(
        self, source: Source, interval: str | None, confidence: float, unseen: str, keep: bool
    ) -> Transformation:
        """With `keep`, the table's own columns come before the new ones."""
        self._check_interval(interval)
        check_choice("unseen", unseen, ("raise", "missing"))
        check_between("confidence", confidence, 0, 1, ends=False)
        check_types(source, self.columns, "model")
        kept, names = source.names if keep else [], ["prediction", "prediction_low", "prediction_high"]
        while set(kept) & set(names):
            names = [f"new_{name}" for name in names]
        names = names if interval else names[:1]
        critical = critical_value(confidence, self.df) if interval else 0.0
        fill = partial(self._fill, critical, interval, unseen == "raise")
        outputs = [OutputColumn(name) for name in names]
        return Transformation(self.columns, fill, outputs, [*kept, *names])

    def _check_interval(self, interval: str | None) -> None:
        check_choice("interval", interval, (None, "confidence", "prediction"))
        if interval and self.covariance is None:
            raise CovaryError(
                "A penalised or separated fit has no intervals for its predictions. Leave interval out."
            )
        if interval == "prediction" and self.family.name != "linear":
            raise CovaryError(
                f"A {self.family.name} model has intervals for the mean only. Use interval='confidence'."
            )

    @cached_property
    def _all_coefficients(self) -> Vector:
        return self.design.embed(self.places, self.coefficients)

    @cached_property
    def _all_covariances(self) -> Matrix:
        assert self.covariance is not None
        return self.design.embed(self.places, self.covariance)

    def _fill(self, critical: float, interval: str | None, refuse: bool, batch: Batch, out: Matrix) -> None:
        self._combine(critical, interval, refuse, batch, out)
        if (offset := log_exposure(batch, self.exposure)) is not None:
            out += offset
        out += self.origin[-1]
        out *= self.unit[-1]
        out[:] = self.family.mean(out)
        if self.smearing is not None:
            with np.errstate(over="ignore"):
                np.exp(out, out=out)
            # A new value's interval is of quantiles, which the log keeps. Only a mean needs correcting.
            out[: 1 if interval == "prediction" else None] *= self.smearing

    def _combine(
        self, critical: float, interval: str | None, refuse: bool, batch: Batch, out: Matrix
    ) -> None:
        """The linear predictor, and its limits if there is an interval."""
        rows = self.design.encode(batch)
        gaps = self._unpredictable(batch, rows, rows.shift(self.unit, self.origin), refuse)
        rows = rows.mixed(self.mix)
        out[:] = rows.combine(self._all_coefficients)
        if interval:
            own = self.variance if interval == "prediction" else 0
            variance = rows.quadratic(self._all_covariances) + own
            out[1:] += np.outer([-critical, critical], np.sqrt(np.maximum(variance, 0)))
        out[:, gaps] = np.nan

    def _unpredictable(self, batch: Batch, rows: DesignRows, has_missing: bool, refuse: bool) -> Mask:
        """The rows with a gap or a level that the fit did not see."""
        gaps = np.zeros(rows.count, bool)
        if has_missing:
            gaps |= self.design.missing_mask(rows).any(axis=0)
        for column in self.design.columns if has_missing and refuse else ():
            if column.labelled:
                refuse_unseen_levels(batch, column, batch.codes(column) == UNSEEN, "model", _UNSEEN)
        for category, absent in zip(self.design.categories, self.absent[rows.codes], strict=True):
            if refuse:
                refuse_unseen_levels(batch, category.column, absent & ~gaps, "model", _UNSEEN)
            gaps |= absent
        return gaps
