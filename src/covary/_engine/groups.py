"""The rows of a stream or a Spark table that share a level. All the groups are surveyed in one pass."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from covary._data.column import Column, Columns, Level, names_of
from covary._data.frames import as_table
from covary._data.kinds import Declared
from covary._engine.chunked import Chunk, ChunkedSource, merged, survey_chunk
from covary._engine.source import S, Source
from covary._engine.subsets import group_rows
from covary._engine.survey import Survey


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
    surveys: dict[Level, Survey]

    def reduce(self, work: Mapping[Level, Chunk[S]], names: Sequence[str], label: str) -> dict[Level, S]:
        """One pass that summarises each of these groups in its own way."""
        summarise = partial(_by_level, self.by, work)
        return self.whole.pass_over(summarise, [*names, self.by.name], label).summaries


def _by_level(by: Column, work: Mapping[Level, Chunk[Any]], chunk: pl.DataFrame, _: int | None) -> _ByLevel:
    members = group_rows(as_table(chunk).batch(), by)
    return _ByLevel(
        {level: work[level](chunk[rows], None) for level, rows in members.items() if level in work}
    )


class _Group(ChunkedSource):
    def __init__(self, split: _Split, level: Level) -> None:
        whole = split.whole
        super().__init__(whole._storages, whole.library)
        self._split, self._level, self.survey = split, level, split.surveys[level]
        self.adopt_kinds(whole)

    def _read_head(self) -> pl.DataFrame:
        return self._split.whole.head().table.native

    def _infer(self, declared: Mapping[str, Declared | None]) -> dict[str, Column]:
        return self._split.whole._infer(declared)

    def _reduce(self, summarise: Chunk[S], names: Sequence[str], label: str) -> S | None:
        return self._split.reduce({self._level: summarise}, names, label).get(self._level)

    def _gather(self, numbers: Columns, labels: Sequence[str]) -> None:
        surveys = self._split.surveys
        work = dict.fromkeys(surveys, partial(survey_chunk, numbers, labels))
        for level, seen in self._split.reduce(
            work, [*names_of(numbers), *labels], "Surveying groups"
        ).items():
            surveys[level].record(names_of(numbers), labels, seen)


def groups_of(source: ChunkedSource, by: Column) -> dict[Level, Source]:
    (seen,) = source.distributions([by])
    places = seen.values.astype(np.intp).tolist()
    levels = [by.levels[place] for place in places] if by.labelled else seen.values.tolist()
    sizes = dict(zip(levels, seen.counts.tolist(), strict=True)) | {None: seen.missing}
    surveys = {level: Survey(int(sizes[level])) for level in (*by.levels, None) if sizes.get(level)}
    split = _Split(source, by, surveys)
    return {level: _Group(split, level) for level in surveys}
