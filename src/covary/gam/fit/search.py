"""Find a model's terms from rows in memory: the link, the curves, the numbers that are codes, the pairs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from covary._data.column import Column
from covary._numeric import threads
from covary.gam.basis.axes import Axis, axis_of
from covary.gam.basis.design import CellDesign
from covary.gam.basis.terms import INTERCEPT, SmoothTerm, curve_term
from covary.gam.data.features import Feature
from covary.gam.data.folds import count_records
from covary.gam.data.rows import AdditiveRows
from covary.gam.fit.first_fit import fit_number
from covary.gam.fit.irls import FitWithRows, Start, fit_rows
from covary.gam.fit.multinomial import fitted_together
from covary.gam.fit.pairs import FALSE_ALARM, surplus_pairs, with_chosen_pairs, with_given_pairs
from covary.gam.fit.response import LINEAR, AdditiveFamily, WorkingResponse
from covary.gam.fit.screening import is_discrete, with_every_value, with_head_starts

MOST_CELLS = 600
"""For all the features that turn out to need many."""
_LEVELS = (32, 150)
_KNOTS = (4, 32)
_KNOTS_A_CUBE_ROOT = 2.0
_ALL_KNOTS = 1200
_ALL_LEVELS = 1000
_STEPS = (3, 7)
_VALUES_EVIDENCE = 7.0
_VALUES_GAIN = 0.005
"""Effects by value must account for this share of the target's variation."""


@dataclass(frozen=True, kw_only=True)
class TermSearch:
    """What is to be found, apart from the rows."""

    features: Sequence[Feature]
    family: AdditiveFamily | None
    """None leaves the choice, for a number, to whichever's curves predict best."""
    positives: Sequence[int | None]
    """The code of each class that gets a fit, or None for the one fit of a number."""
    pairs: int | Sequence[tuple[str, str]]
    """The most to choose, or else the pairs themselves."""
    is_grouped: bool
    least_pair_gain: float

    def run(self, rows: AdditiveRows) -> list[FitWithRows]:
        """A fit for each of the positives."""
        axes = self._axes(rows)
        curve_of = partial(curve_term, rows=rows, variance=1 / len(axes))
        terms = [INTERCEPT, *threads.in_threads(curve_of, axes, work=rows.values.size)]
        if self.is_grouped:
            rows, terms = _with_group_effects(rows, terms)

        design = CellDesign.of([term.grid for term in terms], rows.values)
        states = fitted_together([self._first_fit(terms, rows, design, each) for each in self.positives])
        states = _improved(states, partial(_with_values_apart, n_features=len(axes)))
        states = _improved(states, self._with_pairs)
        if isinstance(self.pairs, int) and (surplus := surplus_pairs(states, most=self.pairs)):
            states = _improved(states, partial(_without, lambda term: frozenset(term.names) in surplus))
        return _improved(states, partial(_without, self._is_group_effect))

    def _axes(self, rows: AdditiveRows) -> list[Axis]:
        """Knots grow with the cube root of the rows, within a budget that keeps the equations small."""
        wanted = min(_KNOTS_A_CUBE_ROOT * np.cbrt(rows.count.sum()), _ALL_KNOTS / len(self.features))
        knots = int(np.clip(wanted, *_KNOTS))

        sizes = np.array([len(feature.column.levels) for feature in self.features])
        caps = np.arange(_LEVELS[0], _LEVELS[1] + 1)
        fitting = caps[np.minimum.outer(caps, sizes).sum(axis=1) <= _ALL_LEVELS]
        levels = int(fitting.max(initial=caps[0]))
        axis_for = partial(axis_of, rows=rows, knots=knots, levels=levels)
        return threads.in_threads(axis_for, self.features, work=rows.values.size)

    def _first_fit(
        self, terms: Sequence[SmoothTerm], rows: AdditiveRows, design: CellDesign, positive: int | None
    ) -> FitWithRows:
        def fit_curves(response: WorkingResponse) -> FitWithRows:
            start = Start(np.zeros(len(rows)), 1.0)
            favoured = with_head_starts(terms, design, rows, response.working(rows, start.linear))
            return fit_rows(response, favoured, rows, design, start, steps=_steps(rows))

        if self.family is None or self.family is LINEAR:
            return fit_number(fit_curves, rows, may_multiply=self.family is None)
        return fit_curves(WorkingResponse.of(self.family, rows, positive))

    def _with_pairs(self, state: FitWithRows) -> FitWithRows:
        curves = state.fit.terms[1 : len(self.features) + 1]
        axes = [term.grid[0] for term in curves if term.spectra.size]
        if isinstance(self.pairs, int):
            false_alarm = FALSE_ALARM / len(self.positives)
            return with_chosen_pairs(
                state,
                axes,
                most=self.pairs,
                false_alarm=false_alarm,
                least_share=self.least_pair_gain,
                is_grouped=self.is_grouped,
            )
        by_name = {axis.feature.name: axis for axis in axes}
        given = [(by_name[a], by_name[b]) for a, b in self.pairs if a in by_name and b in by_name]
        return with_given_pairs(state, given)

    def _is_group_effect(self, term: SmoothTerm) -> bool:
        """It is there only so that the groups' own differences do not pass for curves and pairs."""
        return len(term.grid) == 1 and term.grid[0].feature.index > self.features[-1].index


def _improved(states: list[FitWithRows], improve: Callable[[FitWithRows], FitWithRows]) -> list[FitWithRows]:
    """Each fit improved with the others held still. Classes that changed are then brought into balance."""
    improved = list(map(improve, states))
    return states if improved == states else fitted_together(improved)


def _without(is_unwanted: Callable[[SmoothTerm], bool], state: FitWithRows) -> FitWithRows:
    terms = [term for term in state.fit.terms if not is_unwanted(term)]
    return state if len(terms) == len(state.fit.terms) else state.refitted(terms, steps=0)


def _steps(rows: AdditiveRows) -> int:
    """Small tables stop early, nearer to the ridge regression on lines that the smoothing starts from."""
    return int(np.clip(np.log2(rows.count.sum() / 3), *_STEPS))


def _with_group_effects(rows: AdditiveRows, terms: list[SmoothTerm]) -> tuple[AdditiveRows, list[SmoothTerm]]:
    """Add a random intercept for each group, if they are few enough for it to matter."""
    groups = np.unique(rows.group)
    if not 1 < len(groups) <= min(MOST_CELLS, rows.count.sum() / 2):
        return rows, terms
    feature = Feature(Column("", "nominal", "integer", labelled=True), len(rows.values))
    rows = replace(rows, values=np.vstack([rows.values, rows.group]))
    axis = Axis(feature, groups.astype(np.float64), has_missing=False)
    return rows, [*terms, curve_term(axis, rows, 1.0)]


def _with_values_apart(state: FitWithRows, n_features: int) -> FitWithRows:
    """Give many more knots or levels to the features whose residuals differ by value, as a code's do."""
    terms = list(state.fit.terms)
    posterior = state.fit.posterior
    least = max(_VALUES_EVIDENCE, _VALUES_GAIN * posterior.equations.variation / posterior.dispersion)
    n_records = count_records(state.rows)  # A value that repeats only in copies is no code.
    found = {
        index: with_every_value(term.grid[0], state, n_records)
        for index, term in enumerate(terms[1 : n_features + 1], 1)
        if term.grid[0].leaves_out_levels or not is_discrete(term.grid[0])
    }

    room = MOST_CELLS
    for index, (axis, evidence) in sorted(found.items(), key=lambda item: -item[1][1]):
        share_kept = min(room / len(axis.knots), 1)
        if evidence * share_kept > least and room > terms[index].grid[0].size:
            axis = replace(axis.thinned(room, state.rows), has_every_value=True)
            variance = max(terms[index].variances.sum(), 1 / n_features)
            terms[index] = curve_term(axis, state.rows, variance, is_code=True)
            room -= len(axis.knots)
    return state if room == MOST_CELLS else state.refitted(terms, steps=_steps(state.rows))
