"""A model's rows by time, with the two kinds of pass that the partial likelihood needs.

A stream sums its rows by time in each pass. A table in memory is sorted once, which has no limit on the
number of distinct times.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial, reduce

import numpy as np

from covary._encode.design.rows import DesignRows
from covary._engine.batching import batch_rows, encode_labels
from covary._engine.memory import MemorySource
from covary._engine.source import S, Source, T
from covary._numeric import progress, threads
from covary._numeric.arrays import Integers, Matrix, Vector
from covary._summaries.summary import Total
from covary.errors import CovaryError
from covary.lifetimes.columns import no_events
from covary.lifetimes.life_table import LifeTable, LifeTables, ties_with_previous
from covary.messages import Call
from covary.regression.cox.risk_sets import RiskSets, Subjects
from covary.regression.fit.basis import CoefficientBasis
from covary.regression.fit.roles import RoleColumns

_MOST_STREAMED_CELLS = 1 << 22
"""Of times × coordinates, which each batch of a stream sums."""
_MOST_STEPS = 1_000_000
"""A larger tie is taken in this many steps, which changes its part by about one in so many."""


@dataclass(frozen=True, eq=False, kw_only=True)
class EventTimes:
    """The times at which an event happened, and those at which a block of rows starts."""

    event: str
    times: Vector
    events: Vector
    """The weight of the events at each."""
    steps: Integers
    """Their number."""
    squared_weights: Vector
    survival: Vector
    """Kaplan and Meier's, just after each."""
    last_time: float

    @classmethod
    def of(cls, table: LifeTable, roles: RoleColumns, starts: Sequence[float] = ()) -> EventTimes:
        assert roles.event is not None
        if not table.events.any():
            raise no_events(roles.event.name)
        table = table.with_near_ties_joined()

        is_kept = table.events > 0
        is_kept[[0, *table.times.searchsorted(starts, side="right") - 1]] = True
        kept = np.flatnonzero(is_kept)
        _, events, counts, squared_weights = table.counts.take(kept, axis=1)
        return cls(
            event=roles.event.name,
            times=table.times[kept],
            events=events,
            steps=np.minimum(np.rint(counts), _MOST_STEPS).astype(np.int64),
            squared_weights=squared_weights,
            survival=table.survival[kept],
            last_time=float(table.times[-1]),
        )

    def subjects(self, rows: DesignRows) -> Subjects:
        slots = self.times.searchsorted(rows.target, side="right") - 1
        return Subjects(**vars(rows), slots=slots, ended=rows.role_numbers[self.event] > 0)


@dataclass(frozen=True, eq=False)
class Cohort(ABC):
    basis: CoefficientBasis
    times: EventTimes

    @abstractmethod
    def fold(self, summarise: Callable[[Subjects], S], label: str) -> S:
        """Summarise the rows, in any order."""

    @abstractmethod
    def sweep(self, coefficients: Vector, use: Callable[[RiskSets], T]) -> Iterator[T]:
        """Apply `use` to the risk sets of each span of times, from the earliest."""

    @abstractmethod
    def span_finder(self, coefficients: Vector) -> Callable[[Subjects], RiskSets]:
        """From rows that `fold` passes to the span in which they leave. It holds no source."""

    def _risk_sets(self, rows: Subjects, risk: Vector, later: Vector) -> RiskSets:
        return RiskSets.of(rows, risk, later=later, events=self.times.events, steps=self.times.steps)


def open_cohort(source: Source, basis: CoefficientBasis) -> Cohort:
    if isinstance(source, MemorySource):
        return _SortedCohort.of(source, basis)
    return _StreamedCohort.of(source, basis)


def _life_table(roles: RoleColumns, rows: DesignRows) -> LifeTables:
    """Beside exits and events, it has the number of events and the sum of their squared weights."""
    assert roles.event is not None
    ended = rows.role_numbers[roles.event.name]
    events = rows.weighted(ended)
    own = [events, events] if roles.weights.are_counts else [ended, events * events]
    return LifeTables.of(rows.target, np.array([rows.weighted(np.ones(rows.count)), events, *own]))


@dataclass(frozen=True, eq=False)
class _SortedCohort(Cohort):
    blocks: Sequence[Subjects]
    """In order of time. Rows that leave at one time are in one block."""

    @classmethod
    def of(cls, source: MemorySource, basis: CoefficientBasis) -> _SortedCohort:
        basis.reader.clear_cache()  # The sorted rows take its place.
        reader = replace(basis.reader, cache=None)
        encode_labels(source.table, reader.columns)
        indices = _rows_by_time(source.whole().numbers(reader.roles.target), batch_rows(reader.design.size))

        def read(rows: Integers) -> DesignRows:
            return reader.rows(source.table.take(rows).batch()).mixed(basis.mix)

        blocks = [rows for rows in threads.in_threads(read, indices, label="Sorting rows") if rows.count]
        table = LifeTables(tuple(_life_table(reader.roles, rows).total() for rows in blocks)).total()
        times = EventTimes.of(table, reader.roles, starts=[rows.target[0] for rows in blocks])
        return cls(basis, times, threads.in_threads(times.subjects, blocks))

    def fold(self, summarise: Callable[[Subjects], S], label: str) -> S:
        summaries = progress.track(threads.each(summarise, self.blocks), label, len(self.blocks))
        return reduce(lambda total, part: total.merge(part), summaries)

    def sweep(self, coefficients: Vector, use: Callable[[RiskSets], T]) -> Iterator[T]:
        find_span = self.span_finder(coefficients)
        return threads.each(lambda rows: use(find_span(rows)), self.blocks)

    def span_finder(self, coefficients: Vector) -> Callable[[Subjects], RiskSets]:
        def risk_and_sum(rows: Subjects) -> tuple[Vector, Vector]:
            risk = rows.weighted(np.exp(rows.log_risk(coefficients)))
            return risk, rows.weighted_sum(risk, len(coefficients))

        risks, sums = zip(*threads.in_threads(risk_and_sum, self.blocks), strict=True)
        later = np.cumsum([np.zeros_like(coefficients), *sums[:0:-1]], axis=0)[::-1]
        indices = {rows: index for index, rows in enumerate(self.blocks)}
        return lambda rows: self._risk_sets(rows, risks[indices[rows]], later[indices[rows]])


def _rows_by_time(times: Vector, size: int) -> list[Integers]:
    """The rows that have a time, in its order, in blocks of about this size that split no tie."""
    order = np.argsort(times)[: np.count_nonzero(times == times)]
    starts = np.flatnonzero(~ties_with_previous(times[order])) + 1
    chosen = np.unique(starts.searchsorted(range(size, len(order), size)))
    return np.split(order, starts[chosen[chosen < len(starts)]])


@dataclass(frozen=True, eq=False)
class _StreamedCohort(Cohort):
    source: Source
    _latest: dict[bytes, RiskSets] = field(default_factory=dict)
    """By their coefficients. They cost a pass, and those of the fit are wanted several times."""

    @classmethod
    def of(cls, source: Source, basis: CoefficientBasis) -> _StreamedCohort:
        roles = basis.reader.roles
        tables = basis.fold(source, partial(_life_table, roles), "Counting events")
        times = EventTimes.of(tables.total(), roles)

        most_times = _MOST_STREAMED_CELLS // basis.reader.design.size
        if len(times.times) > most_times:
            raise CovaryError(
                "On a stream or Spark, this Cox model can hold {limit:,} distinct times of events, and "
                "{column!r} has {count:,}. Round the times, as to whole days, or {remedy}.",
                code="needs_memory",
                limit=most_times,
                column=roles.target.name,
                count=len(times.times),
                remedy=Call("bring the table into memory", "add --no-stream"),
            )
        return cls(basis, times, source)

    def fold(self, summarise: Callable[[Subjects], S], label: str) -> S:
        basis = self.basis
        reader = basis.reader
        times = self.times
        return self.source.fold(
            lambda batch: summarise(times.subjects(reader.rows(batch).mixed(basis.mix))),
            reader.columns,
            label=label,
            width=reader.design.size,
        )

    def sweep(self, coefficients: Vector, use: Callable[[RiskSets], T]) -> Iterator[T]:
        yield use(self._all_times(coefficients))

    def span_finder(self, coefficients: Vector) -> Callable[[Subjects], RiskSets]:
        sets = self._all_times(coefficients)
        return lambda _: sets

    def _all_times(self, coefficients: Vector) -> RiskSets:
        key = coefficients.tobytes()
        if key not in self._latest:
            self._latest.clear()
            self._latest[key] = self._sum_risk_sets(coefficients)
        return self._latest[key]

    def _sum_risk_sets(self, coefficients: Vector) -> RiskSets:
        """Those who leave at one time in one way count as one row: their mean, with their total risk."""
        n_cells = 2 * len(self.times.times)
        sums = self.fold(partial(_sums_by_exit, coefficients, n_cells), "Fitting").value
        cells = np.flatnonzero(sums[0] > 0)
        risk = sums[0, cells]
        pooled = Subjects(
            values=sums[1:].take(cells, axis=1) / risk,
            codes=np.empty((0, len(cells)), np.int32),
            n_numeric=len(sums) - 1,
            slots=cells // 2,
            ended=cells % 2 == 1,
        )
        return self._risk_sets(pooled, risk, np.zeros_like(coefficients))


def _sums_by_exit(coefficients: Vector, n_cells: int, rows: Subjects) -> Total:
    """Coordinates × cells of risk-weighted sums. Each time has a cell for the censored and one for events."""
    cells = 2 * rows.slots + rows.ended
    risk = rows.weighted(np.exp(rows.log_risk(coefficients)))

    sums: Matrix = np.zeros((len(coefficients), n_cells))
    for coordinate, terms in enumerate([risk, *(rows.values * risk)]):
        sums[coordinate] = np.bincount(cells, terms, n_cells)
    for codes in rows.codes:
        np.add.at(sums, (codes, cells), risk)
    return Total(sums)
