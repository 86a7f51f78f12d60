"""Count pairs of coded columns in a source, and describe each table."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise

import numpy as np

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

_STEPS_A_TASK = 8_000_000
_CELLS_A_PASS = 1 << 23
_STEPS_A_CELL = 16

Task = Callable[[Array, Array | None], PairCounts]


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
    sizes = np.array([coding.size + 1 for coding in codings])
    cells = sizes[first] * sizes[second]
    rows = source.rows if source.in_memory else 0
    is_sparse = cells > max(1 << 16, min(2 * rows, 1 << 24) if rows else 1 << 20)
    dense, sparse = np.flatnonzero(~is_sparse), np.flatnonzero(is_sparse)
    runs = _runs(dense, rows + _STEPS_A_CELL * cells[dense], _STEPS_A_TASK)
    tasks: list[Task] = [partial(_dense, sizes, first[run], second[run]) for run in runs]
    tasks += [partial(_sparse, sizes, first[pair], second[pair]) for pair in sparse]
    places = [*runs, *sparse[:, None]]
    if not isinstance(source, MemorySource):
        loads = [*(cells[run].sum() for run in runs), *np.minimum(cells[sparse], _CELLS_A_PASS // 8)]
        tables = _counted_in_passes(source, codings, weights, tasks, np.array(loads))
        return TableStatistics.joined((TableStatistics.of(table, with_chance) for table in tables), places)
    codes, row_weights = _all_codes(codings, source), weights.of(source.whole())

    def describe(task: Task) -> TableStatistics:
        return TableStatistics.of(task(codes, row_weights), with_chance)

    parts = threads.each(describe, tasks) if len(tasks) > 1 else map(describe, tasks)
    return TableStatistics.joined(progress.track(parts, "Counting pairs", len(tasks)), places)


def _counted_in_passes(
    source: Source, codings: Sequence[Coding], weights: Weights, tasks: Sequence[Task], loads: Array
) -> Iterator[PairCounts]:
    read = [*(coding.column for coding in codings), *weights.columns]
    for run in _runs(np.arange(len(tasks)), loads, _CELLS_A_PASS):
        summarise = partial(_counted, codings, weights, [tasks[task] for task in run])
        # The tables may outweigh a batch's rows, so batches are made long and few.
        yield from source.fold(summarise, read, label="Counting pairs", width=1).parts


def pair_table(source: Source, codings: Sequence[Coding], weights: Weights = UNWEIGHTED) -> PairCounts:
    """The counts of one pair."""
    task = partial(_sparse, np.array([coding.size + 1 for coding in codings]), 0, 1)
    read = [*(coding.column for coding in codings), *weights.columns]
    return source.fold(partial(_counted, codings, weights, [task]), read).parts[0]


def _runs(items: Integers, loads: Array, most: float) -> list[Integers]:
    """Cut the items into consecutive runs of about the same load."""
    ends = np.flatnonzero(np.diff(np.cumsum(loads) // most)) + 1
    return [items[start:stop] for start, stop in pairwise([0, *ends, len(items)]) if stop > start]


def _dense(
    sizes: Integers, first: Integers, second: Integers, codes: Array, weights: Array | None
) -> PairCounts:
    return PairCounts.dense(codes, sizes, first, second, weights)


def _sparse(sizes: Integers, first: int, second: int, codes: Array, weights: Array | None) -> PairCounts:
    return PairCounts.sparse(codes, sizes, first, second, weights)


def _counted(
    codings: Sequence[Coding], weights: Weights, tasks: Sequence[Task], batch: Batch
) -> SummaryTuple:
    codes, row_weights = _all_codes(codings, batch), weights.of(batch)
    return SummaryTuple(tuple(task(codes, row_weights) for task in tasks))


def _all_codes(codings: Sequence[Coding], rows: Batch | MemorySource) -> Array:
    """Columns × rows of codes, with 0 for a gap."""
    is_narrow = max(coding.size for coding in codings) < np.iinfo(np.uint16).max
    codes = np.empty((len(codings), rows.rows), np.uint16 if is_narrow else np.uint32)
    binned = [(place, coding.cuts) for place, coding in enumerate(codings) if coding.cuts is not None]

    def fill(place: int, own: Integers) -> None:
        np.add(own, 1, out=codes[place], casting="unsafe")

    def fill_bins(k: int, values: Vector) -> None:
        fill(binned[k][0], bin_codes(values, binned[k][1]))

    if isinstance(rows, MemorySource):
        rows.each_column([codings[place].column for place, _ in binned], fill_bins, label="Binning columns")
    for place, coding in enumerate(codings):
        if isinstance(rows, Batch) or coding.cuts is None:
            fill(place, coding.codes(rows if isinstance(rows, Batch) else rows.whole()))
    return codes
