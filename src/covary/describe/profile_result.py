"""What `profile` returns."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from covary._display.blocks import Block, Grid, Heading, percent
from covary._display.result import Result, Spec
from covary._engine.group_results import Grouped
from covary.describe.column_profile import NORMAL_SHARES, ColumnProfile, box_of, tidy_profiles
from covary.describe.profile_charts import box_plot, gallery
from covary.errors import unknown_column
from covary.messages import counted

_NUMBER_KINDS = ("discrete", "continuous")
_MOST_TAILS_SHOWN = 5
_MOST_LEVELS_SHOWN = 3
_LONGEST_LEVEL = 24


@dataclass(frozen=True, repr=False, eq=False)
class Profile(Result):
    """What each column holds. `result["column"]` is that column's profile, and iterating gives the names.

    Attributes:
        rows: how many rows the table has.
        columns: the columns that are described.
        profiles: from each column to its ColumnProfile.
        kinds: from each column to its kind.
    """

    rows: int
    columns: list[str]
    profiles: dict[str, ColumnProfile]

    def __getitem__(self, name: str) -> ColumnProfile:
        if str(name) not in self.profiles:
            raise unknown_column(name, self.columns, "this profile")
        return self.profiles[str(name)]

    def __iter__(self) -> Iterator[str]:
        return iter(self.columns)

    @property
    def kinds(self) -> dict[str, str]:
        return {name: profile.kind for name, profile in self.profiles.items()}

    def _blocks(self) -> Sequence[Block]:
        profiles = list(self.profiles.values())
        numbers = [profile for profile in profiles if profile.kind in _NUMBER_KINDS]
        dates = [profile for profile in profiles if profile.kind == "datetime"]
        labels = [profile for profile in profiles if profile.kind not in (*_NUMBER_KINDS, "datetime")]
        grids = [
            _statistics_grid(numbers, ["kind", "missing", "mean", "sd", "min", "q1", "median", "q3", "max"]),
            _shape_grid(numbers),
            _statistics_grid(dates, ["kind", "missing", "distinct", "min", "median", "max"]),
            _levels_grid(labels),
        ]
        tails = [
            f"{profile.name} has a long tail. {profile._tail_sentence()}"
            for profile in profiles
            if _has_long_tail(profile)
        ]
        title = f"Profile of {counted(self.rows, 'row')} and {counted(len(self.columns), 'column')}"
        return [Heading(title), *(grid for grid in grids if grid.rows), *tails[:_MOST_TAILS_SHOWN]]

    def _tidy(self) -> Mapping[str, Any]:
        return tidy_profiles(list(self.profiles.values()))

    def _charts(self) -> Mapping[str, Callable[[], Spec]]:
        return {kind: partial(self._gallery, kind) for kind in ("histogram", "box")}

    def _gallery(self, kind: str) -> Spec:
        offers = [profile._charts() for profile in self.profiles.values() if profile.histogram or profile.top]
        return gallery([charts[kind]() for charts in offers if kind in charts])


@dataclass(frozen=True, repr=False, eq=False)
class GroupedProfile(Grouped[Profile]):
    """A Profile for each level of a column. Its box plot puts the groups side by side.

    Attributes:
        by: the column whose levels make the groups.
        groups: from each level to its Profile. Rows where `by` is missing form the group None.
        columns: the columns that are described.
    """

    def _charts(self) -> Mapping[str, Callable[[], Spec]]:
        return {"box": self._box_plots, "histogram": super()._charts()["histogram"]}

    def _box_plots(self) -> Spec:
        plots = []
        for name in self.columns:
            drawable = {level: group[name] for level, group in self.groups.items() if group[name].histogram}
            if drawable:
                boxes = {self._title(level): box_of(profile) for level, profile in drawable.items()}
                plots.append(box_plot(boxes, name, next(iter(drawable.values())).kind))
        return gallery(plots)


def _has_long_tail(profile: ColumnProfile) -> bool:
    """A column that is mostly zeros is concentrated, but that is not a tail."""
    return bool(profile.tail and profile.tail.is_long and profile.median != 0)


def _row(profile: ColumnProfile, statistics: Sequence[str]) -> list[object]:
    return [profile.name, *(getattr(profile, name) for name in statistics)]


def _statistics_grid(profiles: Sequence[ColumnProfile], statistics: Sequence[str]) -> Grid:
    return Grid(["column", *statistics], [_row(profile, statistics) for profile in profiles])


def _shape_grid(profiles: Sequence[ColumnProfile]) -> Grid:
    statistics = ["distinct", "mode", "skewness", "kurtosis"]
    within = [f"in {sds} sd ({normal})" for sds, normal in enumerate(NORMAL_SHARES, 1)]
    rows = [[*_row(profile, statistics), *map(percent, profile.within)] for profile in profiles]
    return Grid(["column", *statistics, *within], rows, digits=3)


def _levels_grid(profiles: Sequence[ColumnProfile]) -> Grid:
    statistics = ["kind", "missing", "distinct"]
    rows = [[*_row(profile, statistics), _commonest_text(profile)] for profile in profiles]
    return Grid(["column", *statistics, "commonest"], rows)


def _commonest_text(profile: ColumnProfile) -> str:
    return ", ".join(
        f"{str(level)[:_LONGEST_LEVEL]} {percent(count / profile.n).text}"
        for level, count in profile.top[:_MOST_LEVELS_SHOWN]
    )
