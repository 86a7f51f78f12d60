"""Read the rows that a model can be fitted on."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from covary._data.column import Column, names_of
from covary._data.table import Batch
from covary._engine.weights import Weights
from covary.gam.data.folds import FoldGroups
from covary.gam.data.rows import BUCKETS, AdditiveRows, hash_rows, read_values
from covary.gam.data.sampling import BottomKSample


@dataclass(frozen=True, kw_only=True)
class AdditiveReader:
    """It holds no table, so it can be sent to another process."""

    features: tuple[Column, ...]
    target: Column
    has_classes: bool
    weights: Weights
    groups: FoldGroups | None
    weight_unit: float = 1.0

    @property
    def columns(self) -> tuple[Column, ...]:
        grouping = [self.groups.column] if self.groups else []
        return (*self.features, self.target, *self.weights.columns, *grouping)

    def read(self, batch: Batch) -> AdditiveRows:
        """The rows that have a target, a group and a weight above 0."""
        values = read_values(batch, self.features)
        if self.has_classes:
            codes = batch.codes(self.target)
            target = np.where(codes < 0, np.nan, codes)
        else:
            target = batch.numbers(self.target) / self.target.unit

        given = self.weights.read_checked(batch)
        weight, count = np.ones((2, batch.rows))
        if given is not None:
            (count if self.weights.are_counts else weight)[:] = given / self.weight_unit
        is_usable = ~np.isnan(target) & (weight * count > 0)

        # Counts stay out of the key, so a table of counts is the same as its rows written out.
        roles = {"target": target}
        if given is not None and not self.weights.are_counts:
            roles["weight"] = given
        if self.groups:
            (roles["group"],) = read_values(batch, [self.groups.column])
            is_usable &= np.isfinite(roles["group"])
        key = hash_rows([*values, *roles.values()], [*names_of(self.features), *roles])

        if self.groups:
            group = self.groups.of(np.where(is_usable, roles["group"], 0))
        else:
            group = (key % np.uint64(BUCKETS)).astype(np.intp)
        offset = np.zeros(batch.rows)
        rows = AdditiveRows(
            values=values, target=target, weight=weight, count=count, key=key, group=group, offset=offset
        )
        return rows if is_usable.all() else rows.take(np.flatnonzero(is_usable))

    def sample(self, batch: Batch) -> BottomKSample:
        return BottomKSample.of(self.read(batch))

    def with_weights_scaled(self, rows: AdditiveRows) -> AdditiveReader:
        """Precisions get a mean of 1, and other weights add up to Kish's effective number of rows."""
        largest = float(rows.weight.max())
        scaled = rows.weight / largest
        weighing = rows.count * scaled if self.weights.kind.needs_robust_errors else rows.count
        return replace(self, weight_unit=largest * float(np.average(scaled, weights=weighing)))
