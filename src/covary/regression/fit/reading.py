"""From a batch of a table to the complete, checked and centred rows that a fit works on."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from covary._data.column import Column
from covary._data.kinds.rules import unit_for
from covary._data.table import Batch
from covary._encode.design.matrix import Design
from covary._encode.design.offsets import log_exposure
from covary._encode.design.rows import DesignRows
from covary._engine.memory import MemorySource
from covary._engine.source import S, Source
from covary._numeric.arrays import Mask, Matrix, Vector
from covary.errors import CovaryError
from covary.messages import Option
from covary.regression.fit.roles import RoleColumns, group_codes
from covary.regression.fit.trials import as_shares

_MOST_CACHED_CELLS = 1 << 24


class UsableRows(NamedTuple):
    rows: DesignRows
    """Those that are complete and have a weight above 0."""
    missing: Mask | None
    """The reader's `names` × the batch's rows. None if nothing is missing."""
    is_used: Mask | None
    """Which of the batch's rows they are. None means all."""


@dataclass(frozen=True, eq=False)
class DesignReader:
    """Values are divided by `unit` and then measured from `origin`. Each ends with the target's."""

    design: Design
    roles: RoleColumns
    unit: Vector
    origin: Vector
    cache: dict[int, DesignRows] | None = None
    """Each batch's usable rows, where several passes would otherwise decode them again."""

    @classmethod
    def from_head(cls, head: Batch, design: Design, roles: RoleColumns) -> DesignReader:
        """With origins and units from the first rows, which spares a pass to find the means."""
        unscaled = cls(design, roles, unit=np.ones(design.target), origin=np.zeros(design.target))
        values = unscaled.raw(head).values
        unit = _units(design, roles, values)
        values /= unit[:, None]
        origin = _means(values)

        if not roles.family.is_equivariant:
            unit[-1] = 1
            origin[-1] = 0
        return cls(design, roles, unit, origin)

    def with_cache(self, source: Source) -> DesignReader:
        """A reader that holds on to the rows, if they are in memory, not too many, and slow to read."""
        if not isinstance(source, MemorySource) or source.rows * len(self.unit) > _MOST_CACHED_CELLS:
            return self
        needs_decoding = any(
            column.labelled or source.table.store(column.name).view() is None for column in self.columns
        )
        if needs_decoding or np.isnan(source.head().block(self.columns)).any():
            return replace(self, cache={})
        return self

    def clear_cache(self) -> None:
        if self.cache:
            self.cache.clear()

    def without_origins(self) -> DesignReader:
        return replace(self, origin=np.zeros_like(self.origin))

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        return tuple(dict.fromkeys([*self.design.columns, *self.roles.columns]))

    @property
    def names(self) -> list[str]:
        """What can be missing: the features, and then the columns with other roles."""
        return [item.name for item in (*self.design.features, *self.roles.columns)]

    @property
    def target_unit(self) -> float:
        return float(self.unit[-1])

    @cached_property
    def coordinate_units(self) -> Vector:
        """`unit`, with 1 for the intercept and each level."""
        units = np.ones(self.design.size)
        units[1 : 1 + len(self.unit)] = self.unit
        return units

    @cached_property
    def coordinate_origins(self) -> Vector:
        """`origin`, with 0 for the intercept and each level."""
        origins = np.zeros(self.design.size)
        origins[1 : 1 + len(self.origin)] = self.origin
        return origins

    def fold(self, source: Source, summarise: Callable[[DesignRows], S], label: str) -> S:
        return self.fold_batches(source, lambda batch: summarise(self.rows(batch)), label)

    def fold_batches(self, source: Source, summarise: Callable[[Batch], S], label: str) -> S:
        return source.fold(summarise, self.columns, label=label, width=self.design.n_numeric + 2)

    def rows(self, batch: Batch) -> DesignRows:
        if self.cache:
            return self._shifted_copy(self.cache[batch.start])
        return self.read(batch).rows

    def read(self, batch: Batch) -> UsableRows:
        rows = self.raw(batch)
        # Cached rows stay unshifted, so that a reader with other origins can share them.
        may_be_missing = True if self.cache is not None else rows.shift(self.unit, self.origin)
        missing = self._missing_mask(rows, may_be_missing)
        if rows.trials is not None:
            rows = replace(rows, weights=rows.weighted(rows.trials))

        is_used = None if rows.weights is None else rows.weights > 0
        if missing is not None:
            is_complete = np.logical_not(missing.any(axis=0))
            is_used = is_complete if is_used is None else is_used & is_complete
        if is_used is not None and not is_used.all():
            rows = rows.take(np.flatnonzero(is_used))

        if self.cache is not None:
            self.cache[batch.start] = rows
            rows = self._shifted_copy(rows)
        return UsableRows(rows, missing, is_used)

    def raw(self, batch: Batch) -> DesignRows:
        """Every row, with its missing values, in its own units."""
        roles = self.roles
        rows = self.design.encode(batch, roles.target)
        if roles.log_target:
            _check_has_log(rows.target, roles.target.name, batch)
            np.log(rows.target, out=rows.target)
        roles.family.check_values(rows.target, roles.target.name, batch)

        if len(roles.columns) == 1:
            return rows
        role_codes = {column.name: group_codes(batch, column) for column in roles.grouping}
        rows = replace(
            rows,
            weights=roles.weights.read_checked(batch),
            offset=log_exposure(batch, roles.exposure) if roles.exposure else None,
            clusters=role_codes[roles.cluster.name] if roles.cluster else None,
            role_codes=role_codes,
            role_numbers={column.name: batch.numbers(column) for column in roles.numbers},
        )
        if roles.trials:
            return as_shares(rows, batch, target=roles.target.name, trials=roles.trials.name)
        return rows

    def _missing_mask(self, rows: DesignRows, may_be_missing: bool) -> Mask | None:
        """`may_be_missing` speaks for the features and the target."""
        numbers = (rows.weights, rows.offset, *rows.role_numbers.values())
        in_roles = [np.isnan(values) for values in numbers if values is not None]
        in_roles += [codes < 0 for codes in rows.role_codes.values()]
        if not (may_be_missing or any(flags.any() for flags in in_roles)):
            return None
        return np.vstack([self.design.missing_mask(rows), np.isnan(rows.target), *in_roles])

    def _shifted_copy(self, rows: DesignRows) -> DesignRows:
        shifted = replace(rows, values=rows.values.copy())
        shifted.shift(self.unit, self.origin)
        return shifted


def _units(design: Design, roles: RoleColumns, values: Matrix) -> Vector:
    """Each column's own unit, and for a computed term one that suits these values."""
    known = [
        feature.columns[0].unit if feature.is_plain else None
        for feature in design.numeric
        for _ in feature.terms
    ]
    known.append(None if roles.log_target else roles.target.unit)
    largest = np.fmax.reduce(np.abs(values), axis=1, initial=0.0).tolist()
    units = [unit or unit_for(size) for unit, size in zip(known, largest, strict=True)]
    return np.array(units, float)


def _means(values: Matrix) -> Vector:
    """Measured from the least value, so that a constant's mean is exact. 0 where all are missing."""
    missing = np.isnan(values)
    least = np.fmin.reduce(values, axis=1, initial=np.inf)
    least[np.isinf(least)] = 0
    above = np.where(missing, 0, values - least[:, None]).sum(axis=1)
    return least + above / np.maximum(values.shape[1] - missing.sum(axis=1), 1)


def _check_has_log(target: Vector, name: str, batch: Batch) -> None:
    has_no_log = target <= 0
    if has_no_log.any():
        raise CovaryError(
            "Cannot take the log of {column!r}: it holds a value of 0 or less{row_hint}. "
            "For counts or amounts with zeros, use {remedy} in place of {option}.",
            code="not_positive",
            column=name,
            row_hint=batch.row_hint(int(has_no_log.argmax())),
            remedy=Option("family", "poisson"),
            option=Option("log_target", bare=True),
        )
