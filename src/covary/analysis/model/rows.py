"""The rows on which models are searched and scored. Which they are does not depend on the table's order."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from covary._data.column import Column, names_of
from covary._data.stores.base import ArrayStore, Store
from covary._data.table import Table
from covary._engine.memory import MemorySource, sample_of
from covary._numeric.arrays import Array, Integers, Vector
from covary.analysis.study import Study
from covary.analysis.thresholds.study import MODEL
from covary.gam.data.rows import hash_rows, read_values


@dataclass(frozen=True, eq=False)
class ModelRows:
    """Rows that have the target: in order of time for a series, and otherwise of a hash of their values."""

    source: MemorySource
    groups: Integers | None
    """Each row's cluster, counted from 0. Rows that have none share the last."""
    is_series: bool
    is_sampled: bool
    _values: dict[str, Vector] = field(default_factory=dict)

    @classmethod
    def of(cls, study: Study, target: Column | None) -> ModelRows:
        """A systematic sample along that order, which keeps identical rows in proportion."""
        pool = sample_of(study.rows, MODEL.most_ordered_rows)
        rows = exposed_rows(study, pool)
        order = canonical_order(study, rows)
        if target is not None:
            order = order[~np.isnan(rows.whole().numbers(target))[order]]

        wanted = int(np.clip(MODEL.searched_cells // len(study.columns or [None]), *MODEL.searched_rows))
        is_sampled = len(order) > wanted or pool.rows < study.source.rows
        if len(order) > wanted:
            order = order[np.arange(wanted) * len(order) // wanted]
        source = rows.take(order)

        structure = study.structure
        name = structure.groups.name if structure.groups else structure.survey.get("cluster")
        groups = None
        if name is not None:
            groups = compact_codes(source.whole().codes(study.source.category(name)))
        return cls(source, groups, bool(structure.time and structure.time.is_series), is_sampled)

    def __len__(self) -> int:
        return self.source.rows

    def values(self, column: Column) -> Vector:
        """A column's numbers in its unit, or its levels' codes. NaN where it is missing."""
        if column.name not in self._values:
            (values,) = read_values(self.source.whole(), [column])
            self._values[column.name] = values / column.unit
        return self._values[column.name]

    def folds(self, count: int) -> Integers:
        """Each row's fold. A group stays whole, and a series is cut into stretches, the latest first."""
        positions = np.arange(len(self))
        if self.groups is not None:
            return np.random.default_rng(0).permutation(self.groups.max() + 1)[self.groups] % count
        return positions[::-1] * count // len(self) if self.is_series else positions % count


def exposed_rows(study: Study, rows: MemorySource) -> MemorySource:
    """Without those whose exposure is 0, which have no rate."""
    if study.structure.exposure is None:
        return rows
    is_unexposed = rows.whole().numbers(study.source.named(study.structure.exposure)) == 0
    return rows.take(np.flatnonzero(~is_unexposed)) if is_unexposed.any() else rows


def canonical_order(study: Study, rows: MemorySource) -> Integers:
    """The rows' indices by time, if they are a series, and then by a hash of their most varied columns."""
    time = study.structure.time
    if time and time.is_series and time.name is None:
        return np.arange(rows.rows)

    by_variety = sorted(study.paired, key=lambda column: (-study.distribution(column).distinct, column.name))
    hashed = by_variety[: max(MODEL.hashed_cells // max(rows.rows, 1), MODEL.fewest_hashed)]
    hashed = list(dict.fromkeys([*hashed, *filter(None, [study.target])]))
    batch = rows.whole()
    keys = hash_rows(list(read_values(batch, hashed)), names_of(hashed))
    if not (time and time.is_series):
        return np.argsort(keys)
    clocks = [batch.numbers(study.source.named(name)) for name in filter(None, [time.within, time.name])]
    return np.lexsort([keys, *clocks])


def compact_codes(codes: Array) -> Integers:
    """Codes from 0 with none unused. Missing values form a level of their own."""
    return np.unique(codes, return_inverse=True)[1]


def with_columns(rows: MemorySource, added: Mapping[str, Array]) -> MemorySource:
    """The same rows and kinds with more columns, whose names must be new."""
    stores: dict[str, Callable[[], Store]] = {name: partial(rows.table.store, name) for name in rows.names}
    stores |= {name: partial(ArrayStore, values) for name, values in added.items()}
    extended = MemorySource(Table(stores, rows.rows, rows.library, None))
    extended.adopt_kinds(rows)
    return extended


def with_stretches(study: Study, rows: MemorySource) -> tuple[MemorySource, str]:
    """A series with a column for its stretches of time, which are long enough to serve as clusters."""
    count = int(np.clip(np.cbrt(rows.rows), *MODEL.stretches))
    stretches = np.empty(rows.rows, np.int64)
    stretches[canonical_order(study, rows)] = np.arange(rows.rows) * count // rows.rows
    name = unused_name(study, "stretch of time")
    return with_columns(rows, {name: stretches}), name


def unused_name(study: Study, name: str) -> str:
    while name in study.source.names:
        name += "_"
    return name
