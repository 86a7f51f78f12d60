"""The target's mean in each bin with the other columns held fixed (standardisation), and its band.

Every row keeps its other columns, and gets the curve's average over the bin in place of its own effect.
"""

from __future__ import annotations

import sys
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from covary._data.column import Column, names_of
from covary._numeric.arrays import Array, Integers, Matrix, Vector
from covary._numeric.inference import critical_value
from covary.analysis.model.adjusting import Adjustment
from covary.analysis.model.fit import ModelFit
from covary.analysis.page.bins import AveragedTarget, PlotBins
from covary.gam.data.features import Feature
from covary.gam.data.rows import read_values
from covary.gam.fit.fitted import FittedTerm
from covary.gam.fit.multinomial import softmax
from covary.gam.results.bands import CONFIDENCE
from covary.gam.results.predictor import AdditivePredictor
from covary.regression.families.links import Identity, Link

_MOST_STANDARDISED = 4000
"""Rows. Their order is a hash or time, so every so many of them are a fair sample."""
_LEAST_CYCLE = 0.25
"""A date's cycle is drawn if it moves the target this much beside the date's strongest curve."""


@dataclass(frozen=True, eq=False)
class HeldMeans:
    means: Matrix
    """Series × bins."""
    band: Matrix | None = None
    """Its low and high ends × bins. Three or more classes have none."""


@dataclass(frozen=True, eq=False)
class AdditiveCurves:
    """Those of the fitted additive model, which hold all its other columns fixed."""

    averages: AveragedTarget
    predictor: AdditivePredictor

    @cached_property
    def values(self) -> Matrix:
        return read_values(self.averages.rows.source.whole(), self.predictor.columns)

    @property
    def names(self) -> list[str]:
        return names_of(self.predictor.columns)

    def features(self) -> dict[str, Feature]:
        return {name: terms[0].grid[0].feature for name, terms in self._terms.items()}

    def cycles(self, column: Column) -> list[PlotBins]:
        """Those of a date that matter."""
        own = [feature for feature in self.features().values() if feature.column.name == column.name]
        sizes = [max(map(_root_mean_square, self._terms[feature.name])) for feature in own]
        return [
            PlotBins.of_cycle(feature, self.values)
            for feature, size in zip(own, sizes, strict=True)
            if feature.cycle and size > _LEAST_CYCLE * max(sizes)
        ]

    def means(self, bins: PlotBins) -> HeldMeans | None:
        terms = self._terms.get(bins.name)
        if terms is None:
            return None
        averages = self.averages
        effects = np.array([term.at(self.values) for term in terms])
        shifts = averages.averaged(effects, bins.codes, bins.size)
        if self.predictor.classes:
            return self._class_shares(self._linear - effects[:, self._some], shifts)

        assert terms[0].half_widths is not None
        widths = replace(terms[0], effects=terms[0].half_widths).at(self.values)
        (half_widths,) = averages.averaged(widths[None], bins.codes, bins.size)
        link = self.predictor.fits[0].family.link
        if isinstance(link, Identity):
            return _about_overall(averages, effects[0], shifts[0], half_widths)
        rest = self._linear[0] - effects[0, self._some]
        return _standardised(link, rest, averages.response.weights[self._some], shifts[0], half_widths)

    def _class_shares(self, rest: Matrix, shifts: Matrix) -> HeldMeans:
        weights = self.averages.response.weights[self._some]
        by_bin = [softmax(rest + shift[:, None]) @ weights / weights.sum() for shift in shifts.T]
        outcome = self.averages.outcome
        assert outcome.classes is not None
        order = [self.predictor.classes.index(outcome.column.levels[code]) for code in outcome.classes]
        return HeldMeans(np.array(by_bin).T[order])

    @cached_property
    def _terms(self) -> dict[str, list[FittedTerm]]:
        """Each feature's curve in each fit."""
        terms: dict[str, list[FittedTerm]] = {}
        for fit in self.predictor.fits:
            for term in fit.terms:
                if len(term.grid) == 1:
                    terms.setdefault(term.names[0], []).append(term)
        return terms

    @cached_property
    def _some(self) -> Integers:
        return _spaced_rows(self.averages)

    @cached_property
    def _linear(self) -> Matrix:
        values = np.ascontiguousarray(self.values[:, self._some])
        return np.array([fit.linear(values) for fit in self.predictor.fits])


@dataclass(frozen=True, eq=False)
class WithinCurves:
    """For a panel or a hazard, which the additive model does not describe: the drivers' own small model."""

    averages: AveragedTarget
    fit: Adjustment

    @property
    def names(self) -> list[str]:
        return names_of(list(self.fit.bases))

    def cycles(self, column: Column) -> list[PlotBins]:
        return []

    def means(self, bins: PlotBins) -> HeldMeans | None:
        fit = self.fit
        averages = self.averages
        if bins.column not in fit.bases:
            return None
        weights = averages.response.weights
        values = fit.rows.values(bins.column)
        terms = fit.bases[bins.column].at(values)
        centred = terms - (terms @ weights / weights.sum())[:, None]
        contrasts = averages.averaged(centred, bins.codes, bins.size)
        if not len(contrasts):
            return None

        units = len(fit.rows) if fit.rows.groups is None else fit.rows.groups.max() + 1
        half_widths = critical_value(CONFIDENCE, units - 1) * fit.curve_errors(bins.column, contrasts)
        effects = fit.curve(bins.column, values)
        (shifts,) = averages.averaged(effects[None], bins.codes, bins.size)
        link = fit.response.link
        if isinstance(link, Identity):
            unit = fit.response.column.unit
            return _about_overall(averages, unit * effects, unit * shifts, unit * half_widths)
        some = _spaced_rows(averages)
        return _standardised(link, (fit.linear - effects)[some], weights[some], shifts, half_widths)


def curves_of(averages: AveragedTarget, fit: ModelFit) -> AdditiveCurves | WithinCurves | None:
    """From the model that suits the table."""
    study = averages.study
    structure = study.structure
    if fit.gains is None:
        return None
    is_panel = bool(structure.groups and structure.groups.is_absorbed)
    predictor = fit.gains.additive._predictor
    if not (is_panel or structure.event):
        is_alike = bool(predictor.classes) == averages.has_classes
        return AdditiveCurves(averages, predictor) if is_alike else None
    if averages.has_classes or averages.response.is_tamed:
        return None

    names = dict.fromkeys([*structure.focus, *fit.drivers])
    columns = [column for column in fit.features if column.name in names]
    absorbed = averages.rows.groups if is_panel else None
    return WithinCurves(averages, Adjustment.fit(averages.rows, averages.response, columns, absorbed))


def _about_overall(
    averages: AveragedTarget, effects: Vector, shifts: Vector, half_widths: Vector
) -> HeldMeans:
    weights = averages.response.weights
    means = averages.overall[0] + (shifts - effects @ (weights / weights.sum()))
    with np.errstate(over="ignore"):
        band = np.array([means - half_widths, means + half_widths])
    return HeldMeans(means[None], band.clip(-sys.float_info.max, sys.float_info.max))


def _standardised(
    link: Link, rest: Vector, weights: Vector, shifts: Vector, half_widths: Vector
) -> HeldMeans:
    """`rest` is each row's linear predictor without the column."""

    def mean_at(points: Vector) -> Array:
        with np.errstate(over="ignore", invalid="ignore"):
            return link.mean(points[:, None] + rest) @ (weights / weights.sum())

    band = np.array([mean_at(shifts - half_widths), mean_at(shifts + half_widths)])
    return HeldMeans(mean_at(shifts)[None], band)


def _spaced_rows(averages: AveragedTarget) -> Integers:
    used = np.flatnonzero(averages.response.weights)
    count = min(len(used), _MOST_STANDARDISED)
    return used[np.arange(count) * len(used) // count]


def _root_mean_square(term: FittedTerm) -> float:
    return float(np.sqrt(np.average(term.effects**2, weights=term.masses)))
