"""profile: what each column holds."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from covary._data.column import Column, Columns
from covary._data.kinds.rules import Kinds
from covary._display.blocks import Block, Grid, Heading, percent
from covary._display.result import EXACT, Exactness, Result, Spec, least_exact
from covary._engine.choosing import UNSUPPORTED, Names, checked_names
from covary._engine.group_results import Grouped
from covary._engine.opening import Data, open_source
from covary._engine.source import Source
from covary._engine.weights import Weights, weights_named
from covary._summaries.distinct import DISTINCT_ERROR
from covary._summaries.distribution import Distribution
from covary.describe import profile_charts
from covary.describe.column_profile import NORMAL_SHARES, ColumnProfile, column_profile, tidy_profiles
from covary.errors import CovaryError, public, unknown_column
from covary.messages import counted, listed


@public
def profile(
    data: Data,
    *,
    columns: Names | None = None,
    kinds: Kinds | None = None,
    by: str | None = None,
    weights: str | None = None,
) -> Any:
    """Describe each column: its kind, gaps, centre, spread, shape and commonest values.

    Args:
        columns: the columns to describe. By default, all.
        kinds: kinds that override the inferred ones.
        by: give a profile for each level of this column, in `.groups`.
        weights: a column of counts or probabilities.

    Example:
        >>> import covary as cv
        >>> wait = cv.profile({"wait": [2, 4, 4, 9, None]})["wait"]
        >>> wait.n, wait.missing, wait.median
        (4, 1, 4.0)
    """
    source = open_source(data, kinds)
    row_weights = weights_named(source, weights)
    groups = None if by is None else source.category(by)
    roles = (row_weights.name, groups and groups.name)
    names = (
        [name for name in source.names if name not in roles]
        if columns is None
        else checked_names(source, columns)
    )
    source.anticipate(names)
    described = source.describe(names)
    skipped = {column.name: UNSUPPORTED for column in described if column.storage == "unsupported"}
    used = [column for column in described if column.name not in skipped]
    if not used:
        raise CovaryError("There is no column of numbers, text or dates to describe. Name one in columns=.")
    if columns is not None:
        used = [_with_statistics(source, column) for column in used]
    result_for = partial(profile_of, columns=used, weights=row_weights, skipped=skipped)
    return result_for(source) if groups is None else GroupedProfile.over(source, groups, result_for, skipped)


def _with_statistics(source: Source, column: Column) -> Column:
    """A numeric column that the user names gets its statistics, even if it looks like an identifier."""
    is_guess = column.kind == "identifier" and column.storage != "text" and column.name not in source.declared
    return source.named(column.name) if is_guess else column


def profile_of(source: Source, columns: Columns, weights: Weights, skipped: dict[str, str]) -> Profile:
    def described(column: Column, seen: Distribution) -> ColumnProfile:
        exactness = _exactness(seen.rank_error)
        return column_profile(column, seen, weights.are_counts, exactness=exactness, _library=source.library)

    words = [column for column in columns if column.storage == "text" and not column.labelled]
    others = [column for column in columns if column.storage != "text" or column.labelled]
    found = {one.name: one for one in source.each_distribution(others, described, weights=weights.column)}
    for column, facts in zip(
        words, source.label_facts([c.name for c in words]) if words else (), strict=True
    ):
        present, distinct = round(facts.present), round(facts.distinct)
        found[column.name] = ColumnProfile(
            column.name,
            column.kind,
            present,
            source.rows - present,
            distinct,
            exactness=_exactness(0, facts.is_estimate),
            _library=source.library,
        )
    return Profile(
        source.rows,
        [column.name for column in columns],
        {column.name: found[column.name] for column in columns},
        skipped=skipped,
        notes=[*_undefined_notes(found), *weights.notes()],
        exactness=least_exact(one.exactness for one in found.values()),
        _library=source.library,
    )


def _undefined_notes(profiles: Mapping[str, ColumnProfile]) -> list[str]:
    by_note: dict[str, list[str]] = {}
    for name, one in profiles.items():
        for note in one.notes:
            by_note.setdefault(note, []).append(name)
    return [f"{listed(names)}: {note[0].lower()}{note[1:]}" for note, names in by_note.items()]


def _exactness(rank_error: float, is_estimate: bool = False) -> Exactness:
    if not rank_error and not is_estimate:
        return EXACT
    ranks = f"Quantiles and shares are within {rank_error:.2g} in rank. " if rank_error else ""
    distinct = f"Large distinct counts are within about {DISTINCT_ERROR:.0%}."
    return Exactness("sketched", rank_error, f"Counts, moments and ends are exact. {ranks}{distinct}")


@dataclass(frozen=True, repr=False, eq=False)
class Profile(Result):
    """`result["column"]` is that column's profile."""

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
        return {name: one.kind for name, one in self.profiles.items()}

    def _blocks(self) -> Sequence[Block]:
        everything = list(self.profiles.values())
        numbers = [one for one in everything if one.kind in ("discrete", "continuous")]
        dates = [one for one in everything if one.kind == "datetime"]
        labels = [one for one in everything if one.kind not in ("discrete", "continuous", "datetime")]
        within = [f"in {k} sd ({normal})" for k, normal in enumerate(NORMAL_SHARES, 1)]
        shape = [
            [one.name, one.distinct, one.mode, one.skewness, one.kurtosis, *map(percent, one.within)]
            for one in numbers
        ]
        grids = [
            _grid(numbers, "kind", "missing", "mean", "sd", "min", "q1", "median", "q3", "max"),
            Grid(["column", "distinct", "mode", "skewness", "kurtosis", *within], shape, digits=3),
            _grid(dates, "kind", "missing", "distinct", "min", "median", "max"),
            Grid(
                ["column", "kind", "missing", "distinct", "commonest"],
                [[one.name, one.kind, one.missing, one.distinct, commonest_levels(one)] for one in labels],
            ),
        ]
        tails = [
            f"{one.name} has a long tail. {one.tail_sentence()}" for one in everything if _has_long_tail(one)
        ]
        title = f"Profile of {counted(self.rows, 'row')} and {counted(len(self.columns), 'column')}"
        return [Heading(title), *(grid for grid in grids if grid.rows), *tails[:5]]

    def _tidy(self) -> Mapping[str, Any]:
        return tidy_profiles(list(self.profiles.values()))

    def _charts(self) -> Mapping[str, Callable[[], Spec]]:
        def gallery(kind: str) -> Spec:
            drawn = [one._charts().get(kind) for one in self.profiles.values() if one.histogram or one.top]
            return profile_charts.gallery([draw() for draw in drawn if draw])

        return {"histogram": lambda: gallery("histogram"), "box": lambda: gallery("box")}


@dataclass(frozen=True, repr=False, eq=False)
class GroupedProfile(Grouped[Profile]):
    """Its box plot puts the groups side by side."""

    def _charts(self) -> Mapping[str, Callable[[], Spec]]:
        def boxes() -> Spec:
            by_column = {
                name: {
                    self._title(level): group[name]
                    for level, group in self.groups.items()
                    if group[name].histogram
                }
                for name in self.columns
            }
            return profile_charts.gallery(
                [profile_charts.box_plot(of, name) for name, of in by_column.items() if of]
            )

        return {"box": boxes, "histogram": super()._charts()["histogram"]}


def _has_long_tail(one: ColumnProfile) -> bool:
    """A column that is mostly zeros is concentrated, but that is not a tail."""
    return bool(one.tail and one.tail.is_long and one.median != 0)


def _grid(profiles: Sequence[ColumnProfile], *statistics: str) -> Grid:
    return Grid(
        ["column", *statistics], [[one.name, *(getattr(one, s) for s in statistics)] for one in profiles]
    )


def commonest_levels(one: ColumnProfile) -> str:
    return ", ".join(f"{str(level)[:24]} {percent(count / one.n).text}" for level, count in one.top[:3])
