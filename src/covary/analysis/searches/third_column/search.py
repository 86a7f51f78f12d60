"""For each link, the third column that explains it away or reverses it.

The third column is held fixed by a curve or by all its levels, on the scale that suits the target: log odds
for two classes. A category's link is that of its levels' means.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from covary._data.column import Column
from covary._numeric.arrays import Vector
from covary.analysis.detector import Context
from covary.analysis.model.adjusting import Adjustment, ScoreTest, straight_term
from covary.analysis.model.response import Response
from covary.analysis.model.rows import ModelRows, compact_codes
from covary.analysis.searches.equations import find_equations
from covary.analysis.searches.third_column.candidates import (
    ThirdCandidates,
    attenuation,
    is_near_copy,
    pair_trials,
    target_trials,
)
from covary.analysis.study import Study
from covary.analysis.thresholds.target import CONFOUNDED, DRIVER, REVERSAL, THIRD_COLUMN


@dataclass(frozen=True, eq=False)
class Fits:
    """Adjustments on one set of rows, each fitted once."""

    study: Study
    rows: ModelRows
    _responses: dict[Column, Response] = field(default_factory=dict)
    _fits: dict[tuple[Column, ...], Adjustment] = field(default_factory=dict)

    def of(self, y: Column, held: Sequence[Column] = (), x: Column | None = None) -> Adjustment:
        """y on a line in x and curves in the `held` columns. The first of those is the third column."""
        key = (y, x or y, *held)
        if key not in self._fits:
            if y not in self._responses:
                self._responses[y] = Response.of(self.study, self.rows, y)
            response = self._responses[y]
            absorbed = None
            if held:  # A flag for its missing values would hold it only partly fixed.
                weights = response.weights * ~np.isnan(self.rows.values(held[0]))
                response = replace(response, weights=weights) if weights.any() else response
            if held and not held[0].has_numbers:
                absorbed = compact_codes(self.rows.values(held[0]))
                held = held[1:]
            columns = [*held, *filter(None, [x])]
            self._fits[key] = Adjustment.fit(self.rows, response, columns, absorbed, straight=x)
        return self._fits[key]


@dataclass(frozen=True, eq=False)
class AdjustedAssociation:
    """The link of x with y, before and after z is held fixed."""

    x: Column
    y: Column
    z: Column
    before: ScoreTest
    after: ScoreTest
    reverses: bool
    size: float
    """The lesser of a reversed link's correlations, or the one that vanished, as if no end were a flag."""
    fits: Fits


def find_changed_links(context: Context) -> list[AdjustedAssociation]:
    study = context.study
    fit = context.fit
    trials = list(target_trials(study, study.target, fit) if study.target else pair_trials(study))
    trials = [trial for trial in trials if trial.thirds]
    if not trials:
        return []

    drivers = fit.gains.drivers if fit.gains else []
    judge = _Judge(
        fits=Fits(study, fit.rows or ModelRows.of(study, None)),
        drivers=[study.described[name] for name in fit.drivers],
        stand_ins={(driver.column, name) for driver in drivers for name in driver.stand_ins},
        equations=[set(equation.columns) for equation in context.shared(find_equations)],
    )
    changes = list(filter(None, map(judge.best_change, trials)))

    # Two columns that each explain the other away are copies, and neither is behind the other.
    vanished = {(change.x, change.y, change.z) for change in changes if not change.reverses}
    return [change for change in changes if change.reverses or (change.z, change.y, change.x) not in vanished]


@dataclass(frozen=True, kw_only=True)
class _Judge:
    fits: Fits
    drivers: list[Column]
    stand_ins: set[tuple[str, str]]
    equations: list[set[Column]]

    def best_change(self, trial: ThirdCandidates) -> AdjustedAssociation | None:
        """The largest reversal, or else the first third column that leaves little."""
        x, y, thirds = trial
        crude = self.fits.of(y)
        term = straight_term(self.fits.rows, crude.response, x)
        before = self._test(crude, term, x, y)
        chance = 0 if x.has_numbers else THIRD_COLUMN.chi2_per_level * len(x.levels)
        if before.z**2 < THIRD_COLUMN.clear_ses**2 + chance:
            return None

        changes = [change for z in thirds if (change := self._change(x, y, z, term, before))]
        changes.sort(key=lambda change: -change.size if change.reverses else 0)
        return next((change for change in changes if self._agrees_with_model(change, term)), None)

    def _test(self, fit: Adjustment, term: Vector, x: Column, y: Column) -> ScoreTest:
        """The test itself allows for groups, but not for a series."""
        test = fit.test(term)
        if not self.fits.rows.is_series:
            return test
        return test._replace(z=test.z / math.sqrt(self.fits.study.design_effect(x, y)))

    def _change(
        self, x: Column, y: Column, z: Column, term: Vector, before: ScoreTest
    ) -> AdjustedAssociation | None:
        study = self.fits.study
        if any(z in members and (x in members or y in members) for members in self.equations):
            return None  # Within an equation, such a change is only arithmetic.
        if x.kind == "binary" and z.is_measure and not self._overlaps(x, z):
            return None
        after = self._test(self.fits.of(y, [z]), term, x, y)
        kept = after.slope / before.slope
        if not kept <= CONFOUNDED.most_kept:
            return None

        scale = attenuation(study, x, y)
        is_groups = study.structure.groups is not None and z.name == study.structure.groups.name
        least_ses = REVERSAL.least_ses_given_best if z in self.drivers[:1] else REVERSAL.least_ses
        is_clear = abs(after.z) >= (REVERSAL.least_ses_within_groups if is_groups else least_ses)
        size = min(abs(before.r), abs(after.r)) / scale
        reverses = kept < 0 and is_clear and size >= REVERSAL.least_link

        # Groups may differ widely in x and still be no copy of it: that is Simpson's paradox at its plainest.
        if not (reverses and z.kind in ("binary", "nominal")) and self._is_near_copy(z, x, y):
            return None
        if not reverses:
            size = abs(before.r) / scale
            if self._is_needed(x, z) or (is_groups and x not in study.real_drivers):
                return None
            if not self._vanishes(x, before, after, size):
                return None
            if self._is_rival(x, y, z, after):
                return None
        return AdjustedAssociation(x, y, z, before, after, reverses, size, self.fits)

    def _overlaps(self, flag: Column, z: Column) -> bool:
        """Whether enough rows of the two kinds have like values of z. If not, holding it fixed is a guess."""
        values = self.fits.rows.values(z)
        codes = self.fits.rows.values(flag)
        is_present = ~np.isnan(values + codes)
        is_high = codes > np.nanmin(codes)
        parts = [values[is_present & is_high], values[is_present & ~is_high]]
        if not all(map(len, parts)):
            return False
        lower, upper = sorted(parts, key=np.median)
        tail = THIRD_COLUMN.overlap_tail
        return bool(np.quantile(lower, 1 - tail) >= np.quantile(upper, tail))

    def _is_near_copy(self, z: Column, x: Column, y: Column) -> bool:
        """A column that is close to the target, and is no leak, is the one most worth holding fixed."""
        study = self.fits.study
        return is_near_copy(study, z, x, y) or (y is not study.target and is_near_copy(study, z, y, x))

    def _is_needed(self, x: Column, z: Column) -> bool:
        """A main driver is not explained away, unless it only fills in for z where that is missing."""
        fills_in = self.fits.study.coverage(z) < CONFOUNDED.full_coverage and x not in self.drivers[:1]
        return x in self.drivers[: DRIVER.told_in_full] and not fills_in

    def _is_rival(self, x: Column, y: Column, z: Column, after: ScoreTest) -> bool:
        """Of two columns that stand in for each other, z is behind x only if z alone keeps a link."""
        if (z.name, x.name) not in self.stand_ins:
            return False
        given_x = self.fits.of(y, [x])
        of_z = self._test(given_x, straight_term(self.fits.rows, given_x.response, z), z, y)
        return abs(after.z) >= CONFOUNDED.noise_ses or abs(of_z.z) < CONFOUNDED.ses_over_stand_in

    def _vanishes(self, x: Column, before: ScoreTest, after: ScoreTest, size: float) -> bool:
        """Whether a notable link falls to a small part of itself, or by more than noise and to within it."""
        is_notable = size >= CONFOUNDED.least_link and abs(before.z) >= CONFOUNDED.least_ses
        if not (is_notable or (x.kind == "binary" and size >= CONFOUNDED.least_link_of_flag)):
            return False
        kept = after.slope / before.slope
        is_clear_fall = abs(after.z) * (1 - kept) >= CONFOUNDED.least_fall_ses * abs(kept)
        is_small = kept <= CONFOUNDED.small_share and (kept < 0 or abs(after.r) <= CONFOUNDED.most_left)
        return is_clear_fall and (is_small or abs(after.z) < CONFOUNDED.noise_ses)

    def _agrees_with_model(self, change: AdjustedAssociation, term: Vector) -> bool:
        """Not if the first link is clearly back once the other drivers are held fixed as well."""
        others = [driver for driver in self.drivers if driver not in (change.x, change.z)]
        others = others[: THIRD_COLUMN.most_drivers + 1]
        if not others:
            return True
        full = self._test(self.fits.of(change.y, [change.z, *others]), term, change.x, change.y)
        is_back = full.slope / change.before.slope >= (
            0 if change.reverses else CONFOUNDED.most_kept_in_model
        )
        return not (is_back and abs(full.z) >= THIRD_COLUMN.clear_ses)
