"""Count the contingency tables of pairs of coded columns in a source, and describe each."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from covary._data.column import Column
from covary._data.table import Batch
from covary._encode.bins import bin_codes
from covary._encode.codings import Coding
from covary._engine.memory import MemorySource
from covary._engine.source import Source
from covary._engine.weights import Weights
from covary._numeric import progress, threads
from covary._numeric.arrays import Array, Integers, Vector
from covary._summaries.counts import PairCounts
from covary._summaries.summary import SummaryTuple
from covary.association.products import UNWEIGHTED
from covary.association.table_statistics import TableStatistics

_STEPS_PER_TASK = 8_000_000
_STEPS_PER_CELL = 16
"""Describing a cell costs about as much as counting this many rows."""
_CELLS_PER_PASS = 1 << 23
_MOST_SPARSE_LOAD = _CELLS_PER_PASS // 8

_ALWAYS_DENSE_CELLS = 1 << 16
_MOST_DENSE_CELLS = 1 << 24
_MOST_STREAMED_DENSE_CELLS = 1 << 20

_Task: TypeAlias = Callable[[Array, Vector | None], PairCounts]
"""Counts some of the pairs, from all the columns' codes and the rows' weights."""


def table_statistics(
    source: Source,
    codings: Sequence[Coding],
    first: Integers,
    second: Integers,
    *,
    weights: Weights = UNWEIGHTED,
    with_chance: bool = False,
) -> TableStatistics:
    """Describe the table of each listed pair. Memory follows the rows, never the levels squared."""
    sizes = _table_sizes(codings)
    cells = sizes[first] * sizes[second]
    rows = source.rows if source.in_memory else 0
    is_sparse = cells > _dense_limit(rows)
    dense = np.flatnonzero(~is_sparse)
    sparse = np.flatnonzero(is_sparse)

    runs = _even_runs(dense, rows + _STEPS_PER_CELL * cells[dense], _STEPS_PER_TASK)
    tasks: list[_Task] = [partial(_count_dense, sizes, first[run], second[run]) for run in runs]
    tasks += [partial(_count_sparse, sizes, first[pair], second[pair]) for pair in sparse]
    task_pairs = [*runs, *sparse[:, None]]
    describe = partial(TableStatistics.of, with_chance=with_chance)

    if not isinstance(source, MemorySource):
        loads = [*(cells[run].sum() for run in runs), *np.minimum(cells[sparse], _MOST_SPARSE_LOAD)]
        tables = _count_in_passes(source, codings, weights, tasks, np.array(loads))
        return TableStatistics.gather(map(describe, tables), task_pairs)

    codes = _table_codes(codings, source)
    row_weights = weights.of(source.whole())

    def run_task(task: _Task) -> TableStatistics:
        return describe(task(codes, row_weights))

    parts = threads.each(run_task, tasks) if len(tasks) > 1 else map(run_task, tasks)
    return TableStatistics.gather(progress.track(parts, "Counting pairs", len(tasks)), task_pairs)


def pair_table(source: Source, codings: Sequence[Coding], weights: Weights = UNWEIGHTED) -> PairCounts:
    """The sparse table of two columns."""
    task = partial(_count_sparse, _table_sizes(codings), 0, 1)
    summarise = partial(_count_batch, codings, weights, [task])
    return source.fold(summarise, _columns_read(codings, weights)).parts[0]


def _table_sizes(codings: Sequence[Coding]) -> Integers:
    """Each column's codes, with one more for a missing value."""
    return np.array([coding.size + 1 for coding in codings])


def _dense_limit(rows: int) -> int:
    """The most cells for which a dense table pays. `rows` is 0 for a stream."""
    if not rows:
        return _MOST_STREAMED_DENSE_CELLS
    return max(_ALWAYS_DENSE_CELLS, min(2 * rows, _MOST_DENSE_CELLS))


def _even_runs(items: Integers, loads: Array, load_per_run: float) -> list[Integers]:
    """Cut the items into consecutive runs of about the same load."""
    ends = np.flatnonzero(np.diff(np.cumsum(loads) // load_per_run)) + 1
    return [items[start:stop] for start, stop in pairwise([0, *ends, len(items)]) if stop > start]


def _columns_read(codings: Sequence[Coding], weights: Weights) -> list[Column]:
    return [*(coding.column for coding in codings), *weights.columns]


def _count_in_passes(
    source: Source, codings: Sequence[Coding], weights: Weights, tasks: Sequence[_Task], loads: Array
) -> Iterator[PairCounts]:
    read = _columns_read(codings, weights)
    for run in _even_runs(np.arange(len(tasks)), loads, _CELLS_PER_PASS):
        summarise = partial(_count_batch, codings, weights, [tasks[index] for index in run])
        # The tables may outweigh a batch's rows, so batches are made long and few.
        yield from source.fold(summarise, read, label="Counting pairs", width=1).parts


def _count_dense(
    sizes: Integers, first: Integers, second: Integers, codes: Array, weights: Vector | None
) -> PairCounts:
    return PairCounts.dense(codes, sizes, first, second, weights)


def _count_sparse(
    sizes: Integers, first: int, second: int, codes: Array, weights: Vector | None
) -> PairCounts:
    return PairCounts.sparse(codes, sizes, first, second, weights)


def _count_batch(
    codings: Sequence[Coding], weights: Weights, tasks: Sequence[_Task], batch: Batch
) -> SummaryTuple:
    codes = _table_codes(codings, batch)
    row_weights = weights.of(batch)
    return SummaryTuple(tuple(task(codes, row_weights) for task in tasks))


def _table_codes(codings: Sequence[Coding], rows: Batch | MemorySource) -> Array:
    """Columns × rows of codes, with 0 for a missing value. A whole table is binned in threads."""
    is_narrow = max(coding.size for coding in codings) < np.iinfo(np.uint16).max
    codes = np.empty((len(codings), rows.rows), np.uint16 if is_narrow else np.uint32)

    def store(index: int, column_codes: Integers) -> None:
        np.add(column_codes, 1, out=codes[index], casting="unsafe")

    if isinstance(rows, Batch):
        for index, coding in enumerate(codings):
            store(index, coding.codes(rows))
        return codes

    binned = [(index, coding.cuts) for index, coding in enumerate(codings) if coding.cuts is not None]

    def store_bins(position: int, values: Vector) -> None:
        index, cuts = binned[position]
        store(index, bin_codes(values, cuts))

    rows.each_column([codings[index].column for index, _ in binned], store_bins, label="Binning columns")
    for index, coding in enumerate(codings):
        if coding.cuts is None:
            store(index, coding.codes(rows.whole()))
    return codes
