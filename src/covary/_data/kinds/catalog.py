"""The kinds of one table's columns: those declared, and those inferred so far."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import TypeVar

from covary._data.column import Column, Columns
from covary._data.kinds.declared import Declared
from covary._data.kinds.facts import FactSource
from covary._data.kinds.inference import head_proves_unordered, infer_kinds
from covary.errors import CovaryError, distrusts_first_rows

T = TypeVar("T")

_KIND_WHEN_NAMED = {"text": "nominal", "datetime": "datetime"}


@dataclass
class Catalog:
    """Each method takes the table, so that a table and its catalog do not keep each other alive."""

    declared: dict[str, Declared] = field(default_factory=dict)
    _known: dict[str, Column] = field(default_factory=dict)
    _rough: set[str] = field(default_factory=set)
    """Those known as continuous without a look at whether they are discrete."""
    _ancestors: dict[str, FactSource] = field(default_factory=dict)
    """The table that a column's kind is inferred from, where that is the one this table was made of."""
    _from_head: set[str] = field(default_factory=set)
    """Those described from the first rows alone."""

    def describe(self, source: FactSource, names: Iterable[str], *, roughly: bool) -> tuple[Column, ...]:
        names = list(names)
        known = self._known
        stale: Collection[str] = () if roughly else self._rough
        if distrusts_first_rows.get():
            stale = self._from_head
        unknown = {name: self.declared.get(name) for name in names if name not in known or name in stale}

        for table, declared in self._by_table(source, unknown).items():
            inferred = infer_kinds(table, declared, roughly=roughly)
            self._rough.difference_update(declared)
            self._rough |= inferred.rough
            self._from_head.difference_update(declared)
            self._from_head |= inferred.from_head
            known |= inferred.columns
        return tuple([known[name] for name in names])

    def named(self, source: FactSource, name: str) -> Column:
        _check_supported(source, name)
        (column,) = self.describe(source, [name], roughly=False)
        if column.kind not in ("identifier", "text"):
            return column
        return self._as_kind(source, name, _KIND_WHEN_NAMED.get(column.storage, "continuous"))

    def category(self, source: FactSource, name: str) -> Column:
        _check_supported(source, name)
        column = self._known.get(name)
        if column is None and (name in self.declared or source.storage(name) == "text"):
            (column,) = self.describe(source, [name], roughly=False)
        return column if column and column.labelled else self._as_kind(source, name, "nominal")

    def is_plainly_unordered(self, source: FactSource, name: str) -> bool:
        """Whether the first rows prove that a text column cannot count as numbers."""
        return name not in self.declared and head_proves_unordered(self._ancestors.get(name, source), name)

    def with_declared(self, declared: Mapping[str, Declared]) -> Catalog:
        return Catalog(
            self.declared | dict(declared),
            {name: column for name, column in self._known.items() if name not in declared},
            self._rough.difference(declared),
            self._ancestors,
            self._from_head.difference(declared),
        )

    def with_known(self, columns: Columns) -> Catalog:
        """With these descriptions in place of any that inference gives."""
        known = {column.name: column for column in columns}
        return replace(
            self,
            _known=self._known | known,
            _rough=self._rough.difference(known),
            _from_head=self._from_head.difference(known),
        )

    def for_subset(self) -> Catalog:
        """For some of the rows. What is known is final, and the rest is inferred from those rows."""
        return Catalog(self.declared, dict(self._known))

    def for_group(self, whole: FactSource, names: Iterable[str]) -> Catalog:
        """For some of the rows. What is known is final, and the rest is inferred from all the rows."""
        return replace(self.for_subset(), _ancestors=self._with_ancestor(whole, names))

    def for_derived(self, parent: FactSource, untouched: Collection[str], kept: Columns) -> Catalog:
        """For the same rows with other columns. The `kept` ones have new values but their old kinds."""
        derived = Catalog(
            _only(self.declared, [*untouched, *(column.name for column in kept)]),
            _only(self._known, untouched),
            self._rough.intersection(untouched),
            self._with_ancestor(parent, untouched),
        )
        return derived.with_known(kept)

    def _with_ancestor(self, parent: FactSource, names: Iterable[str]) -> dict[str, FactSource]:
        return {name: self._ancestors.get(name, parent) for name in names}

    def _as_kind(self, source: FactSource, name: str, kind: str) -> Column:
        return infer_kinds(self._ancestors.get(name, source), {name: kind}, roughly=False).columns[name]

    def _by_table(self, source: FactSource, by_name: dict[str, T]) -> Mapping[FactSource, dict[str, T]]:
        if by_name and not self._ancestors:
            return {source: by_name}
        parts: dict[FactSource, dict[str, T]] = defaultdict(dict)
        for name, value in by_name.items():
            parts[self._ancestors.get(name, source)][name] = value
        return parts


def _only(by_name: Mapping[str, T], names: Iterable[str]) -> dict[str, T]:
    return {name: by_name[name] for name in names if name in by_name}


def _check_supported(source: FactSource, name: str) -> None:
    if source.storage(name) == "unsupported":
        raise CovaryError(
            "Column {column!r} holds lists, bytes or other values that cannot be compared. "
            "Unpack it into columns of numbers, text or dates.",
            code="unsupported_column",
            column=name,
        )
