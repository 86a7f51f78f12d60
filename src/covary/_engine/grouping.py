"""The rows of a stream or a Spark table that share a level. The groups share their passes."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from covary._data.column import Column, Columns, Level, names_of
from covary._data.frames import as_table
from covary._data.kinds.rules import Declared
from covary._engine.chunked import Chunk, ChunkedSource, merged, survey_chunk
from covary._engine.column_summaries import ColumnSummaries
from covary._engine.source import HEAD_ROWS, S, Source, T
from covary._engine.subsets import group_rows


@dataclass(frozen=True)
class _ByLevel:
    summaries: dict[Level, Any]

    def merge(self, other: _ByLevel) -> _ByLevel:
        levels = self.summaries | other.summaries
        return _ByLevel({key: merged([self.summaries.get(key), other.summaries.get(key)]) for key in levels})


@dataclass(frozen=True)
class _Split:
    whole: ChunkedSource
    by: Column
    surveys: dict[Level, ColumnSummaries]
    replays: dict[Level, list[Any]] = field(default_factory=dict)
    """For the group that `in_step` is running, the summaries that its work has yet to ask for again."""

    def reduce(self, work: Mapping[Level, Chunk[S]], names: Sequence[str], label: str) -> dict[Level, S]:
        """One pass that summarises each of these groups in its own way."""
        summarise = partial(_by_level, self.by, work)
        return self.whole.pass_over(summarise, [*names, self.by.name], label).summaries


def _by_level(by: Column, work: Mapping[Level, Chunk[Any]], chunk: pl.DataFrame, _: int | None) -> _ByLevel:
    members = group_rows(as_table(chunk).batch(), by)
    return _ByLevel(
        {level: work[level](chunk[rows], None) for level, rows in members.items() if level in work}
    )


@dataclass(frozen=True)
class _First:
    rows: pl.DataFrame

    def merge(self, other: _First) -> _First:
        return (
            self
            if len(self.rows) == HEAD_ROWS
            else _First(pl.concat([self.rows, other.rows]).head(HEAD_ROWS))
        )


class _NeedsPass(BaseException):
    """Stops one group's work until the others have said what they need. No handler of errors may catch it."""

    def __init__(self, summarise: Chunk[Any], names: Sequence[str]) -> None:
        self.summarise, self.names = summarise, names


class _Group(ChunkedSource):
    def __init__(self, split: _Split, level: Level) -> None:
        whole = split.whole
        super().__init__(whole._storages, whole.library)
        self._split, self._level, self.survey = split, level, split.surveys[level]
        self.adopt_kinds(whole)

    def _read_head(self) -> pl.DataFrame:
        def first(chunk: pl.DataFrame, _: int | None) -> _First:
            return _First(chunk.head(HEAD_ROWS))

        return self._split.reduce({self._level: first}, self.names, "Reading")[self._level].rows

    def _infer(self, declared: Mapping[str, Declared | None], roughly: bool = False) -> dict[str, Column]:
        return self._split.whole._infer(declared)

    def _reduce(self, summarise: Chunk[S], names: Sequence[str], label: str) -> S | None:
        replay = self._split.replays.get(self._level)
        if replay is None:
            return self._split.reduce({self._level: summarise}, names, label)[self._level]
        if not replay:
            raise _NeedsPass(summarise, names)
        return replay.pop(0)

    def _gather(self, numbers: Columns, labels: Sequence[str]) -> None:
        surveys = self._split.surveys
        work = dict.fromkeys(surveys, partial(survey_chunk, numbers, labels))
        for level, seen in self._split.reduce(
            work, [*names_of(numbers), *labels], "Surveying groups"
        ).items():
            surveys[level].record(names_of(numbers), labels, seen)


def groups_of(source: ChunkedSource, by: Column) -> dict[Level, _Group]:
    (seen,) = source.distributions([by])
    places = (seen.values.astype(np.intp) - by.first_number).tolist()
    levels = [by.levels[place] for place in places] if by.labelled else seen.values.tolist()
    sizes = dict(zip(levels, seen.counts.tolist(), strict=True)) | {None: seen.missing}
    surveys = {level: ColumnSummaries(int(sizes[level])) for level in (*by.levels, None) if sizes.get(level)}
    split = _Split(source, by, surveys)
    return {level: _Group(split, level) for level in surveys}


def in_step(groups: dict[Level, _Group], work: Callable[[Source], T]) -> dict[Level, T]:
    """Run each group's work up to its next pass, make one pass for them all, and run the work again."""
    answers: dict[Level, list[Any]] = {level: [] for level in groups}
    results: dict[Level, T] = {}
    split = next(iter(groups.values()))._split
    while True:
        needs = {}
        for level in [level for level in groups if level not in results]:
            split.replays[level] = copy.deepcopy(answers[level])
            try:
                results[level] = work(groups[level])
            except _NeedsPass as need:
                needs[level] = need
            finally:
                split.replays.clear()
        if not needs:
            return {level: results[level] for level in groups}
        names = [name for need in needs.values() for name in need.names]
        summarisers = {level: need.summarise for level, need in needs.items()}
        for level, summary in split.reduce(summarisers, names, "Reading groups").items():
            answers[level].append(summary)
