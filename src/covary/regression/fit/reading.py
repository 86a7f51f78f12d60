"""From a batch of a table to the complete, checked and centred rows that a fit works on."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from covary._data.column import Column
from covary._data.kinds.rules import unit_for
from covary._data.table import Batch
from covary._encode.design.matrix import Design, DesignRows
from covary._engine.memory import MemorySource
from covary._engine.source import S, Source
from covary._engine.weights import Weights
from covary._numeric.arrays import Mask, Vector
from covary.errors import CovaryError
from covary.regression.roles import Roles

_MOST_KEPT_CELLS = 1 << 24


@dataclass(frozen=True, eq=False)
class Reader:
    """Values are divided by `unit` and then measured from `origin`. Each ends with the target's."""

    design: Design
    roles: Roles
    unit: Vector
    origin: Vector
    kept: dict[int, DesignRows] | None = None
    """Each batch's complete rows, where several passes would otherwise decode them again."""

    @classmethod
    def near(cls, head: Batch, design: Design, roles: Roles) -> Reader:
        """With origins and units from the first rows, which spares a pass to find the means."""
        ones = np.ones(design.width + 1)
        values = cls(design, roles, ones, 0 * ones).raw(head).values
        size = np.fmax.reduce(np.abs(values), axis=1, initial=0.0)
        known = [term.columns[0].unit if term.is_plain else 1 for term in design.numeric for _ in term.terms]
        known.append(1 if roles.log_target else roles.target.unit)
        pairs = zip(known, size.tolist(), strict=True)
        unit = np.array([own if own != 1 else unit_for(largest) for own, largest in pairs], float)
        values /= unit[:, None]
        # Measured from the least value, so that a constant's mean is exact.
        least, gaps = np.fmin.reduce(values, axis=1, initial=np.inf), np.isnan(values)
        least[np.isinf(least)] = 0
        above = np.where(gaps, 0, values - least[:, None]).sum(axis=1)
        origin = least + above / np.maximum(head.rows - gaps.sum(axis=1), 1)
        if roles.family.name != "linear":
            unit[-1], origin[-1] = 1, 0
        return cls(design, roles, unit, origin)

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        return tuple(dict.fromkeys([*self.design.columns, *self.roles.columns]))

    @property
    def names(self) -> list[str]:
        """What can have a gap: the features, and then the columns with other roles."""
        return [item.name for item in (*self.design.features, *self.roles.columns)]

    def fold(self, source: Source, summarise: Callable[[DesignRows], S], label: str) -> S:
        return self.fold_batches(source, lambda batch: summarise(self.rows(batch)), label)

    def fold_batches(self, source: Source, summarise: Callable[[Batch], S], label: str) -> S:
        return source.fold(summarise, self.columns, label=label, width=self.design.width + 2)

    def rows(self, batch: Batch) -> DesignRows:
        if self.kept:
            return self._shifted(self.kept[batch.start])
        return self.with_gaps(batch)[0]

    def _shifted(self, rows: DesignRows) -> DesignRows:
        shifted = replace(rows, values=rows.values.copy())
        shifted.shift(self.unit, self.origin)
        return shifted

    def with_gaps(self, batch: Batch) -> tuple[DesignRows, Mask | None, Mask | None]:
        """The rows that count; and, unless all do, where each of `names` has a gap and which rows count."""
        rows = self.raw(batch)
        has_missing = self.kept is not None or rows.shift(self.unit, self.origin)
        others = [np.isnan(values) for values in (rows.weights, rows.offset) if values is not None]
        others += [] if rows.clusters is None else [rows.clusters < 0]
        keep: Any = None if rows.weights is None else rows.weights > 0
        gaps = None
        if has_missing or any(flags.any() for flags in others):
            gaps = np.vstack([self.design.missing_mask(rows), np.isnan(rows.target), *others])
            keep = ~gaps.any(axis=0) & (True if keep is None else keep)
        rows = rows if keep is None or keep.all() else rows.take(np.flatnonzero(keep))
        if self.kept is not None:
            self.kept[batch.start] = rows
            rows = self._shifted(rows)
        return rows, gaps, keep

    def keeping(self, source: Source) -> Reader:
        """A reader that holds on to the rows, if they are in memory, not too many, and dear to read."""
        if not isinstance(source, MemorySource) or source.rows * len(self.unit) > _MOST_KEPT_CELLS:
            return self
        is_dear = any(
            column.labelled or source.table.store(column.name).view() is None for column in self.columns
        )
        return (
            replace(self, kept={}) if is_dear or np.isnan(source.head().block(self.columns)).any() else self
        )

    def raw(self, batch: Batch) -> DesignRows:
        """Every row, with its gaps, in its own units."""
        roles = self.roles
        rows = self.design.encode(batch, roles.target)
        name = repr(roles.target.name)
        if roles.log_target:
            cause = f"Cannot take the log of {name}: it holds a value of 0 or less"
            remedy = "For counts or amounts with zeros, use family='poisson' in place of log_target."
            _refuse(batch, rows.target <= 0, cause, remedy)
            np.log(rows.target, out=rows.target)
        if roles.family.name == "poisson":
            cause = f"A Poisson target cannot be negative, and {name} is"
            _refuse(batch, rows.target < 0, cause, "Use family='linear'.")
        if len(roles.columns) == 1:
            return rows
        weights = Weights(roles.weights).read_checked(batch)
        offset = log_exposure(batch, roles.exposure)
        clusters = batch.codes(roles.cluster) if roles.cluster else None
        return replace(rows, weights=weights, offset=offset, clusters=clusters)


def log_exposure(batch: Batch, column: Column | None) -> Vector | None:
    if column is None:
        return None
    values = batch.numbers(column)
    cause = f"The exposure {column.name!r} holds a value of 0 or less"
    _refuse(batch, values <= 0, cause, "Remove the rows that had no exposure.")
    return np.log(values)


def _refuse(batch: Batch, wrong: Mask, cause: str, remedy: str) -> None:
    if wrong.any():
        raise CovaryError(f"{cause}{batch.row_hint(int(wrong.argmax()))}. {remedy}")
