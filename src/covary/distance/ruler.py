"""A metric with its ranges, weights and covariance learnt, ready to measure any records."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from covary._data.column import Column
from covary._data.kinds.rules import unit_for
from covary._numeric import threads
from covary._numeric.arrays import Array, Integers, Mask, Matrix, Vector
from covary._numeric.memory import check_fits
from covary.distance.extent import Extent
from covary.distance.kernels import measuring, packing
from covary.distance.kernels.lanes import LANES
from covary.distance.metrics import ANGLES, MEANS, ORDERS
from covary.distance.whitening import Whitening

_NEARLY_ALL = 0.9
_MOST_LOOSE_FLAGS = 16
"""More flags than this are packed into bits. A tree prunes fewer better than bits would speed them up."""
_FLAGS_A_WORD = 52
_NO_AXES = np.empty((0, 0))


@dataclass(frozen=True)
class RowNames(Sequence[str]):
    """Made only when asked for, since there may be millions."""

    rows: int

    def __len__(self) -> int:
        return self.rows

    def __getitem__(self, row: Any) -> Any:
        return f"row {range(self.rows)[row]}"


@dataclass(slots=True)
class Features:
    """What records are compared on: a table's columns, or its rows when columns are compared."""

    names: Sequence[str]
    weights: Vector | None = None
    nominal: Mask | bool = False
    asymmetric: Mask | bool = False
    spans: Vector | None = None
    """The ranges, where they are not those of the values."""
    shown: dict[int, Column] | None = None
    """By a feature's place, the column that turns its numbers back into the user's values, if any can."""


class FittedMetric:
    """Small enough to send to a Spark worker."""

    def __init__(
        self, metric: str, p: float, features: Features, extent: Extent, whitening: Whitening | None
    ) -> None:
        self.metric, self.p, self.features, self.whitening = metric, p, features, whitening
        self.has_missing = partial = extent.has_missing
        self.units: Vector | None = None
        width = len(features.names)
        self.weights = weights = np.ones(width) if features.weights is None else features.weights
        if features.weights is not None and metric not in ORDERS:
            self.weights = weights = weights / unit_for(weights.max())
        self.terms = np.zeros(
            width if whitening is None else len(whitening.kept) * (1 + partial), measuring.TERM
        )
        if whitening is not None or (metric in ANGLES and not partial):
            self.terms[:] = (1.0, 1.0, 1.0, False, False)
        else:
            self.terms["weight"] = self.terms["factor"] = self.terms["absent"] = weights
        if metric in MEANS:
            partial |= self._learn_parts(extent)
        if partial and whitening is None:
            self.terms["partial"] = (extent.n < extent.records) | (self.terms["absent"] < weights)
        total = width if features.weights is None else weights.cumsum()[-1]
        weighted = metric in MEANS or (metric in ORDERS and features.weights is not None)
        self.rule = np.array((self._form(extent), p, total, partial, weighted), measuring.RULE)[()]

    def _form(self, extent: Extent) -> int:
        is_plain = self.features.weights is None and not extent.has_missing
        if self.metric == "jaccard" and is_plain and len(self.weights) > _MOST_LOOSE_FLAGS:
            return measuring.FLAGS
        if self.metric in MEANS:
            return measuring.MEAN
        if self.metric in ANGLES:
            pairwise = measuring.COSINE if self.metric == "cosine" else measuring.CORRELATION
            return pairwise if extent.has_missing else measuring.CHORD
        if self.whitening is not None:
            return measuring.MARGINAL if extent.has_missing else measuring.SQUARES
        if self.p == 2 and not extent.is_extreme:
            return measuring.SQUARES
        return {1: measuring.SUM, np.inf: measuring.LARGEST}.get(self.p, measuring.POWERS)

    def _learn_parts(self, extent: Extent) -> bool:
        """Scale each feature's part to [0, 1]. Returns whether shared absences are left out."""
        features, terms = self.features, self.terms
        terms["nominal"] = features.nominal if self.metric in ("gower", "ordinal") else True
        low, high = extent.low, extent.high
        if extent.is_extreme:
            self.units = np.array([unit_for(size) for size in np.maximum(high, -low).clip(0)])
            low, high = low / self.units, high / self.units
        spans = high - low if features.spans is None else features.spans
        self.spans = spans.clip(0)
        terms["factor"] /= np.where(terms["nominal"] | (spans <= 0), 1.0, spans)
        if self.metric == "jaccard":
            # Next to no weight: it matters only to two records of zeros, which are then alike.
            terms["absent"] *= 1e-200
            return True
        terms["absent"] *= np.logical_not(features.asymmetric)
        return bool(np.any(features.asymmetric))

    def coordinates(self, block: Matrix) -> Matrix:
        """A block of features × records, as the kernels compare it."""
        if self.whitening is not None:
            return self.whitening.apply(block, self.has_missing)
        if self.rule["form"] == measuring.FLAGS:
            words = threads.spans(len(block), _FLAGS_A_WORD)
            return np.array(
                [2.0 ** np.arange(stop - start) @ (block[start:stop] != 0) for start, stop in words]
            )
        if self.metric == "jaccard":
            return np.abs(np.sign(block))
        if self.metric in ANGLES and self.has_missing:
            return np.ldexp(block, -np.frexp(np.fmax.reduce(np.abs(block), axis=0, initial=0))[1])
        if self.metric in ANGLES:
            panels = as_panels(block)
            packing.to_unit_length(panels, self.weights, self.metric == "correlation")
            return np.ascontiguousarray(
                panels.transpose(1, 0, 2).reshape(len(block), -1)[:, : block.shape[1]]
            )
        return block if self.units is None else block / self.units[:, None]

    def axes(self) -> Matrix:
        """A fresh copy for each thread, since the kernels work in it."""
        return _NO_AXES if self.whitening is None else self.whitening.axes()

    def dominance(self, extent: Extent) -> list[str]:
        """A note, if one feature's units make up nearly all of a distance that is not scaled."""
        sd = extent.sd.tolist()
        if self.metric not in ORDERS or len(sd) < 2 or not (largest := max(sd)):
            return []
        power = min(self.p, 2)
        parts = [
            weight * (size / largest) ** power for weight, size in zip(self.weights.tolist(), sd, strict=True)
        ]
        place = parts.index(max(parts))
        share = parts[place] / sum(parts)
        if share < _NEARLY_ALL or sd[place] < largest or sum(size > 0 for size in sd) < 2:
            return []
        return [
            f"{self.features.names[place]!r} dominates these distances: its units make up "
            f"{int(min(share, 0.99) * 100)}% or more of them. "
            "To give every column a say, use normalize='zscore' or metric='gower'."
        ]


def as_panels(block: Matrix, order: Integers | None = None) -> Array:
    """A block's records, in this order, as panels × features × LANES."""
    panels = aligned((-(-block.shape[1] // LANES), len(block), LANES))
    packing.pack(block, np.arange(block.shape[1]) if order is None else order, panels)
    return panels


def aligned(shape: tuple[int, ...], dtype: type = np.float64) -> Array:
    """An empty array that starts on a cache line. A load that straddles two takes twice as long."""
    size = math.prod(shape)
    if size <= 4096:
        return np.empty(shape, dtype)
    check_fits(8 * size, "Laying out these records", "Use fewer rows or columns.")
    room: Array = np.empty(size + 16, dtype)
    return room[-room.ctypes.data % 64 // room.itemsize :][:size].reshape(shape)
