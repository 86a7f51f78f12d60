"""Whether whole numbers have an order, by their frequencies and by other columns' means along them."""

from __future__ import annotations

import numpy as np

from covary._data.column import Column
from covary._numeric.inference import correlation_p
from covary._summaries.distribution import Distribution
from covary.analysis.structure.dependence import OneWay, correlation
from covary.analysis.structure.preview import Preview
from covary.analysis.thresholds.structure import CODED
from covary.analysis.turning_points import turning_points

_SE_OF_ROOT_COUNT = 0.5
"""The root of a Poisson count has this standard error, whatever its mean."""


def thins_out(distribution: Distribution) -> bool:
    """Counts and amounts that start at 0, or have many values, thin out from one peak."""
    if distribution.distinct < CODED.fewest_for_peak and distribution.low > 0:
        return False
    roots = np.sqrt(distribution.counts)
    if distribution.low == 0 and distribution.counts[0] > CODED.mostly_zero * distribution.n:
        return True
    in_ones = (np.diff(distribution.values[: CODED.fewest_for_peak]) == 1).all()
    has_one_peak = len(_turns_of_frequency(distribution)) <= 1
    return bool(in_ones and has_one_peak and roots[-1] < CODED.count_tail * roots.max())


def _turns_of_frequency(distribution: Distribution) -> list[int]:
    roots = np.sqrt(distribution.counts)
    return turning_points(roots, np.full(len(roots), _SE_OF_ROOT_COUNT))


def _is_scale(distribution: Distribution) -> bool:
    """Grades are commonest in the middle."""
    return _turns_of_frequency(distribution) == [int(distribution.counts.argmax())]


def tied_anovas(preview: Preview, column: Column, partners: list[Column]) -> dict[Column, OneWay]:
    """Of each partner that differs between the column's values, the closest first."""
    codes = preview.codes(column)
    is_filled = np.bincount(codes + 1)[codes + 1] >= CODED.fewest_rows
    codes = np.where(is_filled, codes, -1)
    anovas = {other: OneWay.of(codes, preview.ranks(other)) for other in partners if other is not column}
    return {
        partner: anova
        for partner, anova in sorted(anovas.items(), key=lambda item: -item[1].icc)
        if len(anova.sizes) >= CODED.fewest_codes and anova.icc >= CODED.least_icc and anova.p < CODED.alpha
    }


def zigzagging(preview: Preview, distribution: Distribution, anovas: dict[Column, OneWay]) -> Column | None:
    """The target, or else the closest of several partners, if its means jump up and down along the values."""
    if preview.target in anovas and _is_out_of_order(anovas[preview.target], distribution):
        return preview.target
    zigzags = [partner for partner in list(anovas)[: CODED.most_partners] if _zigzags(anovas[partner])]
    is_sole = len(anovas) == 1 and distribution.distinct >= CODED.fewest_for_peak
    fewest = 1 if is_sole else CODED.fewest_zigzags
    return zigzags[0] if len(zigzags) >= fewest and not _is_scale(distribution) else None


def are_in_order(anovas: dict[Column, OneWay]) -> bool:
    """Whether at least as many of the closest partners follow the numbers as zigzag along them."""
    closest = list(anovas.values())[: CODED.most_partners]
    ordered = sum(map(_shows_order, closest))
    return ordered >= max(sum(_zigzags(anova) and not _shows_order(anova) for anova in closest), 1)


def _shows_order(anova: OneWay) -> bool:
    """Whether the means follow the numbers more closely than those of shuffled labels would."""
    is_smooth = not turning_points(anova.means, anova.errors) or anova.roughness < CODED.least_roughness
    if len(anova.sizes) < CODED.fewest_for_peak:
        return is_smooth and anova.icc > CODED.smooth_icc
    trend = correlation(anova.means, np.arange(len(anova.means), dtype=np.float64))
    return is_smooth or bool(correlation_p(trend, len(anova.means) - 2) < CODED.trend_alpha)


def _zigzags(anova: OneWay) -> bool:
    """A curve may turn once, but not sharply."""
    turns = len(turning_points(anova.means, anova.errors))
    if len(anova.sizes) < CODED.fewest_for_peak and turns == 1:
        return anova.roughness >= CODED.least_roughness_of_one_turn
    return turns > 1 and anova.roughness >= CODED.least_roughness


def _is_out_of_order(of_target: OneWay, distribution: Distribution) -> bool:
    """One turn of the target is enough among a few numbers that are no scale: a slope would be wrong."""
    count = len(of_target.sizes)
    if count >= CODED.fewest_for_peak:
        return _zigzags(of_target)
    turns = len(turning_points(of_target.means, of_target.errors))
    is_list = distribution.low <= 1 and not _is_scale(distribution)
    return turns > 1 or (turns == 1 and is_list)
