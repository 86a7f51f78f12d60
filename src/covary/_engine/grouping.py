"""Passes that the groups of a stream or a Spark table share, so that many groups cost no more than one."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from covary._data.column import Column, Level
from covary._data.frames import as_table
from covary._engine.chunks import Chunk, Pass, merged
from covary._engine.column_summaries import ColumnSummaries, Request
from covary._engine.source import HEAD_ROWS, S, T
from covary._engine.subsets import group_rows
from covary._summaries.distribution import Distribution


class GroupPasses:
    """Reads a table by the levels of `by`. Missing values form the group None."""

    def __init__(self, pass_over: Pass, by: Column, distribution: Distribution) -> None:
        self._pass_over = pass_over
        self._by = by
        self.summaries = {level: ColumnSummaries(rows) for level, rows in _sizes(by, distribution).items()}
        """For each group that has rows."""
        self._replays: dict[Level, list[Any]] = {}
        """For the group whose work is running, the summaries that it has yet to ask for again."""

    def head(self, level: Level, names: Sequence[str]) -> pl.DataFrame:
        return self._reduce_each({level: _Head.of}, names, "Reading")[level].rows

    def reduce(self, level: Level, summarise: Chunk[S], names: Sequence[str], label: str) -> S:
        """One group's summary. Inside `run_in_step` it comes from a pass that all the groups share."""
        replay = self._replays.get(level)
        if replay is None:
            return self._reduce_each({level: summarise}, names, label)[level]
        if not replay:
            raise _NeedsPass(summarise, names)
        return replay.pop(0)

    def gather(self, request: Request) -> None:
        """Summarise columns for every group, as the others are about to ask the same."""
        summarisers = dict.fromkeys(self.summaries, request.summarise)
        for level, summary in self._reduce_each(summarisers, request.names, "Surveying groups").items():
            self.summaries[level].record(request, summary)

    def run_in_step(self, work: Callable[[Level], T]) -> dict[Level, T]:
        """Run each group's work up to its next pass, make one pass for them all, and run the work again."""
        answers: dict[Level, list[Any]] = {level: [] for level in self.summaries}
        results: dict[Level, T] = {}
        while True:
            needs = {}
            for level in [level for level in answers if level not in results]:
                self._replays[level] = copy.deepcopy(answers[level])
                try:
                    results[level] = work(level)
                except _NeedsPass as need:
                    needs[level] = need
                finally:
                    self._replays.clear()
            if not needs:
                return {level: results[level] for level in answers}

            names = [name for need in needs.values() for name in need.names]
            summarisers = {level: need.summarise for level, need in needs.items()}
            for level, summary in self._reduce_each(summarisers, names, "Reading groups").items():
                answers[level].append(summary)

    def _reduce_each(
        self, summarisers: Mapping[Level, Chunk[S]], names: Sequence[str], label: str
    ) -> dict[Level, S]:
        """One pass that summarises each of these groups in its own way."""
        summarise = partial(_ByLevel.of, self._by, summarisers)
        return self._pass_over(summarise, [*names, self._by.name], label).summaries


def _sizes(by: Column, distribution: Distribution) -> dict[Level, int]:
    """The rows of each group that has any, in the order of the levels."""
    if by.labelled:
        indices = distribution.values.astype(np.intp) - by.first_number
        levels = [by.levels[index] for index in indices.tolist()]
    else:
        levels = distribution.values.tolist()

    counts = dict(zip(levels, distribution.counts.tolist(), strict=True)) | {None: distribution.missing}
    return {level: int(counts[level]) for level in (*by.levels, None) if counts.get(level)}


class _NeedsPass(BaseException):
    """Stops one group's work until the others have said what they need. No handler of errors may catch it."""

    def __init__(self, summarise: Chunk[Any], names: Sequence[str]) -> None:
        self.summarise = summarise
        self.names = names


@dataclass(frozen=True)
class _ByLevel:
    summaries: dict[Level, Any]

    @classmethod
    def of(
        cls, by: Column, summarisers: Mapping[Level, Chunk[Any]], chunk: pl.DataFrame, first_row: int | None
    ) -> _ByLevel:
        members = group_rows(as_table(chunk).batch(), by).items()
        return cls(
            {level: summarisers[level](chunk[rows], None) for level, rows in members if level in summarisers}
        )

    def merge(self, other: _ByLevel) -> _ByLevel:
        levels = self.summaries | other.summaries
        return _ByLevel(
            {level: merged([self.summaries.get(level), other.summaries.get(level)]) for level in levels}
        )


@dataclass(frozen=True)
class _Head:
    rows: pl.DataFrame

    @classmethod
    def of(cls, chunk: pl.DataFrame, first_row: int | None) -> _Head:
        return cls(chunk.head(HEAD_ROWS))

    def merge(self, other: _Head) -> _Head:
        if len(self.rows) == HEAD_ROWS:
            return self
        return _Head(pl.concat([self.rows, other.rows]).head(HEAD_ROWS))
