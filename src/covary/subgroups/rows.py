"""The target, weight and cluster of each row."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from covary._data.column import Column
from covary._data.table import Batch
from covary._engine.weights import WEIGHT_KINDS, Weights
from covary._numeric.arrays import Integers, Matrix, Vector
from covary.subgroups.conditions import values_of


@dataclass(frozen=True, eq=False)
class TargetRows:
    outcomes: Matrix
    """Outcomes × rows: the target's scaled numbers, or an indicator for each class that is sought."""
    count: Vector
    """How many observations each row stands for. It is 0 for one that cannot be used."""
    weight: Vector
    """Of each of those observations."""
    cluster: Integers | None

    def take(self, indices: Integers, count: Vector) -> TargetRows:
        cluster = None if self.cluster is None else self.cluster[indices]
        return TargetRows(self.outcomes[:, indices], count, self.weight[indices], cluster)


@dataclass(frozen=True, eq=False)
class TargetReader:
    target: Column
    weights: Weights
    cluster: Column | None
    unit: float = 1.0
    origin: float = 0.0
    """An outcome is the target ÷ `unit` − `origin`, so that its squares keep their digits."""
    weight_unit: float = 1.0

    @property
    def columns(self) -> list[Column]:
        return [self.target, *self.weights.columns, *([self.cluster] if self.cluster else [])]

    @property
    def classes(self) -> range:
        """The codes of the classes whose shares are the outcomes. A number has none."""
        if self.target.kind == "binary":
            return range(1, 2)
        return range(len(self.target.levels) if self.target.kind == "nominal" else 0)

    @property
    def has_precisions(self) -> bool:
        return self.weights.kind == WEIGHT_KINDS["precision"]

    def scaled_to(self, batch: Batch) -> TargetReader:
        rows = self.read(batch)
        is_usable = rows.count > 0
        if not is_usable.any():
            return self

        reader = replace(self, weight_unit=_binary_unit(rows.weight))
        if self.classes:
            return reader
        target = rows.outcomes[0, is_usable]
        unit = _binary_unit(target)
        return replace(reader, unit=unit, origin=float(np.median(target / unit)))

    def unscaled(self, outcome: float) -> float:
        return (outcome + self.origin) * self.unit

    def sizes(self, rows: TargetRows) -> Vector:
        """How much of the population each row is."""
        return rows.count if self.has_precisions else rows.count * rows.weight

    def read(self, batch: Batch) -> TargetRows:
        target = values_of(batch, self.target) if self.classes else batch.numbers(self.target)
        is_usable = ~np.isnan(target)
        cluster = None
        if self.cluster:
            codes = batch.codes(self.cluster)
            is_usable &= codes >= 0
            cluster = np.maximum(codes, 0)

        if self.classes:
            outcomes = (target == np.array(self.classes)[:, None]).astype(np.float64)
        else:
            outcomes = np.where(is_usable, target / self.unit - self.origin, 0.0)[None]

        ones = np.ones(batch.rows)
        weights = self.weights.of(batch)
        if weights is None:
            return TargetRows(outcomes, ones * is_usable, ones, cluster)
        if self.weights.are_counts:
            return TargetRows(outcomes, weights * is_usable, ones, cluster)
        return TargetRows(outcomes, ones * (is_usable & (weights > 0)), weights / self.weight_unit, cluster)


def _binary_unit(values: Vector) -> float:
    """The power of two just below the largest magnitude. Dividing by it is exact."""
    return math.ldexp(0.5, math.frexp(np.abs(values).max())[1])
