"""A column's old and new numbers, and the distances between them."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

import numpy as np

from covary._encode.codings import Coding
from covary._numeric import inference
from covary._numeric.arrays import Mask, Matrix, Vector
from covary._numeric.once import once
from covary._summaries.distribution import Distribution
from covary.changes.change import GREATEST_SIZE
from covary.changes.tallies import CellTally
from covary.changes.units import Conversion, find_conversion
from covary.report.picture import Picture
from covary.report.privacy import FEWEST_IN_GROUP

_GRID = (np.arange(1000) + 0.5) / 1000
_CENTRE = slice(20, -20)
"""The part of the grid that a few wild values cannot move."""
_NORMAL_IQR = 1.349
_MOST_RESHAPED = 0.1
_LEAST_PILE_RATIO = 2
_LIKE_SHARE = 0.8


class TwoSamples:
    def __init__(self, coding: Coding, distributions: Sequence[Distribution], tally: CellTally) -> None:
        self.name = coding.column.name
        self.coding = coding
        self.old, self.new = distributions
        self.tally = tally
        varies = max(len(self.old.values), len(self.new.values)) > 1
        self.is_flag = coding.size == 2 and not coding.is_binned and varies

        # In units of the largest value, so that no square overflows.
        quantiles = self.quantiles(_GRID)
        self._grid = quantiles / (np.abs(quantiles).max() or 1.0)
        centre = self._grid[:, _CENTRE]
        winsorised = np.clip(self._grid, centre[:, :1], centre[:, -1:])
        self._spreads = np.where(np.ptp(winsorised, axis=1) > 0, winsorised.std(axis=1), 0)

    def quantiles(self, shares: Sequence[float] | Vector) -> Matrix:
        return np.array([each.quantiles(shares, sample=False) for each in (self.old, self.new)])

    @once
    def shift(self) -> float:
        """Cohen's d, as normal data would have it for this chance that a new value exceeds an old one."""
        old = self.old
        mid_ranks = (old.below(self.new.values) + old.below(self.new.values, or_equal=True)) / 2
        superiority = np.average(mid_ranks, weights=self.new.counts) / old.n
        d = math.sqrt(2) * inference.normal_quantile(np.clip(superiority, 0, 1))
        return float(np.clip(d, -GREATEST_SIZE, GREATEST_SIZE))

    @property
    def log_spread_ratio(self) -> float:
        """Of the winsorised standard deviations, new to old. It is 0 unless both tables have a spread."""
        old, new = self._spreads
        return math.log(new / old) if old and new else 0.0

    def displacement(self) -> float:
        """The Wasserstein distance, in the standard deviations that the old quartiles imply."""
        old, new = self._grid
        q1, q3 = np.quantile(old, [0.25, 0.75])
        scale = float((q3 - q1) / _NORMAL_IQR or self._grid.std())
        distance = math.sqrt(np.mean((new - old) ** 2))
        return distance / scale if distance else 0.0

    def _keeps_its_shape(self) -> bool:
        """Whether a shift and a stretch account for most of the displacement."""
        old, new = self._grid
        if not (np.ptp(old) and np.ptp(new)):
            return False
        left_over = new.var() * (1 - np.corrcoef(old, new)[0, 1] ** 2)
        return bool(left_over <= _MOST_RESHAPED * np.mean((new - old) ** 2))

    def conversion(self) -> Conversion | None:
        if self.coding.column.storage == "datetime":
            return None
        with np.errstate(all="ignore"):  # What overflows fits no conversion.
            return find_conversion(self.old, self.new, self.tally.effective_rows)

    def pile(self, is_changed: Mask) -> float | None:
        """A value that has become far more common, and is most of the gain of the bin that grew most."""
        rises = np.where(is_changed, self.tally.sizes(), 0)
        code = int(rises.argmax())
        if rises[code] <= 0:
            return None

        start, stop = self.new.values.searchsorted(self.bin_edges(code))
        value = float(self.new.values[start + self.new.counts[start:stop].argmax()])
        old_share, new_share = self.shares_at(value)
        gain = self.tally.shares[1, code] - self.tally.shares[0, code]
        is_common = new_share * self.tally.rows[1].sum() >= FEWEST_IN_GROUP
        stands_out = new_share >= _LEAST_PILE_RATIO * old_share and new_share - old_share > gain / 2
        return value if is_common and stands_out else None

    def has_only_moved(self, pile: float) -> bool:
        """Whether a pile came with a shift or a stretch, as where a like pile has gone from another value."""
        if self._keeps_its_shape():
            return True
        _, share = self.shares_at(pile)
        ties = self.old.values[self.old.counts >= _LIKE_SHARE * share * self.old.n]
        return any(old > _LEAST_PILE_RATIO * new for old, new in map(self.shares_at, ties.tolist()))

    def bin_edges(self, code: int) -> Vector:
        return np.concatenate([[-np.inf], self.coding.cuts, [np.inf]])[code : code + 2]

    def shares_at(self, value: float) -> list[float]:
        return [
            float(each.below(value, or_equal=True) - each.below(value)) / each.n
            for each in (self.old, self.new)
        ]

    def texts(self, values: Iterable[float]) -> list[str]:
        return self.coding.column.notation.texts(values)

    def centres(self) -> tuple[str, Vector]:
        """The medians, or else the first of a few other statistics that moves the way the ranks do."""
        lower, medians, upper = self.quantiles([0.25, 0.5, 0.75]).T
        means = np.array([self.old.moments.mean, self.new.moments.mean])
        statistics = {"median": medians, "mean": means, "lower quartile": lower, "upper quartile": upper}
        for name, (old, new) in statistics.items():
            if old != new and (new > old) == (self.shift > 0):
                return name, statistics[name]
        return "median", medians

    def picture(self) -> Picture:
        """Each table's share of the rows on either side of the old table's middle half."""
        q1, q3 = self.quantiles([0.25, 0.75])[0]
        low, high = self.texts([q1, q3])
        both = (self.old, self.new)
        shares = [float(each.below(q1)) / each.n for each in both]
        shares += [1 - float(each.below(q3, or_equal=True)) / each.n for each in both]
        labels = [f"{side}: {part}" for part in (f"under {low}", f"over {high}") for side in ("old", "new")]
        return Picture("bars", "Share of rows", labels, shares, are_shares=True)
