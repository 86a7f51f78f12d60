"""The evidence that a flag says whether a time ended, and which of its values means that it did."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from covary._data.column import Column
from covary._numeric.arrays import Mask
from covary.analysis.structure import names
from covary.analysis.structure.dependence import correlation, skewness
from covary.analysis.structure.keys import is_calendar_time
from covary.analysis.structure.preview import Preview
from covary.analysis.thresholds.structure import CENSORED

_ENDED = {"dead", "died", "death", "deceased", "event", "failed", "failure", "relapse", "ended", "churned"}
_WAITING = {"alive", "living", "censored", "censor", "survived", "ongoing", "active", "waiting"}
_PLAIN_LEVELS = {"0", "1", "2", "0.0", "1.0", "2.0", "no", "yes", "false", "true"}


class Ending(NamedTuple):
    """One reading of a flag: the time ended where it has the level of this code."""

    preview: Preview
    time: Column
    flag: Column
    code: int

    @property
    def has_ended(self) -> Mask:
        return self.preview.codes(self.flag) == self.code

    @property
    def is_waiting(self) -> Mask:
        return self.preview.codes(self.flag) == 1 - self.code

    @property
    def link(self) -> float:
        """Negative where the times that ended are the shorter."""
        return correlation(self.preview.ranks(self.time), self.has_ended.astype(np.float64))

    @property
    def has_rows(self) -> bool:
        return bool(min(self.is_waiting.sum(), self.has_ended.sum()) >= CENSORED.fewest_rows)

    def is_spelt_out(self) -> bool:
        words = _level_words(self.flag)
        return words[1 - self.code] in _WAITING or (words[self.code] in _ENDED and is_named_flag(self.flag))

    def stops_at_one_time(self) -> bool:
        """Whether only the waiting rows run up to the longest time, as where all are followed as long."""
        if not self.has_rows:
            return False
        codes = self.preview.codes(self.time)
        is_last = codes == codes.max()
        is_cut_off = is_last[self.is_waiting].mean() >= CENSORED.at_end
        return bool(is_cut_off and is_last[self.has_ended].mean() <= CENSORED.ended_at_end)

    def stops_at_one_date(self) -> bool:
        """Whether the waiting rows' times are shorter the later they started, and no other is longer."""
        return self.has_rows and any(map(self._stops_after, self.preview.calendar_times))

    def _stops_after(self, start: Column) -> bool:
        starts = self.preview.numbers(start)
        times = self.preview.numbers(self.time)
        waiting = self.is_waiting & ~np.isnan(starts + times)
        ended = self.has_ended
        if correlation(starts[waiting], times[waiting]) > -CENSORED.in_step:
            return False
        if correlation(starts[ended], times[ended]) < -CENSORED.out_of_step:
            return False

        slope = np.cov(starts[waiting], times[waiting])[0, 1] / starts[waiting].var(ddof=1)
        ends = times - slope * starts
        is_later = ends[ended] > np.quantile(ends[waiting], 1 - CENSORED.late_share)
        return bool(is_later.mean() < CENSORED.late_share / 2)

    def ends_early_or_never(self) -> bool:
        """Whether most endings come early, and the longest times are nearly all still waiting."""
        ranks = self.preview.ranks(self.time)
        is_late = ranks >= np.nanquantile(ranks, 1 - CENSORED.late_share)
        ended = self.has_ended
        are_late_waiting = ended[is_late].mean() <= min(1 - CENSORED.late_waiting, ended.mean() / 2)
        are_early = skewness(self.preview.numbers(self.time)[ended]) > CENSORED.least_skewness
        return bool(are_late_waiting and are_early)


def ending_of(preview: Preview, time: Column, flag: Column) -> Ending | None:
    """How the flag ends a column that is known to be a time. None if it is no such flag."""
    readings = [Ending(preview, time, flag, code) for code in (0, 1)]
    for shows in (Ending.is_spelt_out, Ending.stops_at_one_time, Ending.stops_at_one_date):
        if ending := next(filter(shows, readings), None):
            return ending

    is_named = is_named_flag(flag) or names.is_flag_of(flag.name, time.name)
    if not (is_named and _PLAIN_LEVELS.issuperset(_level_words(flag))):
        return None
    if names.is_censoring(flag.name):  # Those still waiting have mostly been followed for longer.
        return min(readings, key=lambda ending: ending.link)
    return readings[0] if names.is_waiting(flag.name) else readings[1]


def ending_of_target(preview: Preview, target: Column, flag: Column) -> Ending | None:
    """The same for a target, which must behave as a time if it is not named as one."""
    if is_duration(preview, target):
        return ending_of(preview, target, flag)
    if not _could_be_times(preview, target):
        return None
    readings = [Ending(preview, target, flag, code) for code in (0, 1)]
    if ending := next(filter(Ending.stops_at_one_date, readings), None):
        return ending

    if not is_named_flag(flag) or names.is_amount(target.name):
        return None
    if ending := next(filter(Ending.stops_at_one_time, readings), None):
        return ending
    if any(is_duration(preview, column) for column in preview.varying):
        return None
    ending = ending_of(preview, target, flag)
    return ending if ending and (names.is_event(flag.name) or ending.ends_early_or_never()) else None


def is_duration(preview: Preview, column: Column) -> bool:
    return names.is_duration(column.name) and _could_be_times(preview, column)


def is_named_flag(flag: Column) -> bool:
    """By its own name, or by a level such as 'alive'."""
    is_named = names.is_ending(flag.name) or names.is_waiting(flag.name) or names.is_censoring(flag.name)
    return is_named or not _WAITING.isdisjoint(_level_words(flag))


def _could_be_times(preview: Preview, column: Column) -> bool:
    if column.kind not in ("discrete", "continuous"):
        return False
    distribution = preview.distribution(column)
    has_values = distribution.distinct >= min(CENSORED.fewest_times, distribution.n / 2)
    return has_values and distribution.low >= 0 and not is_calendar_time(column, distribution)


def _level_words(flag: Column) -> list[str]:
    return [str(level).lower() for level in flag.levels]
