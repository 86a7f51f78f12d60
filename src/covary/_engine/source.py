"""A table of any size. Statistics see only this, so each is written once for every engine."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self, TypeVar

from covary._data.column import Column, Columns, Level, Storage
from covary._data.kinds import rules
from covary._data.kinds.head import MAY_BE_DISCRETE, SETTLED, read_head
from covary._data.kinds.rules import Declared, Kinds, LabelFacts, NumberFacts
from covary._data.table import Batch
from covary._data.transformation import Transformation
from covary._engine.deriving import with_levels_checked
from covary._summaries.distribution import Distribution
from covary._summaries.summary import Summary
from covary.errors import CovaryError, unknown_column

if TYPE_CHECKING:
    from covary._engine.memory import MemorySource
    from covary._io.options import ReadOptions

S = TypeVar("S", bound=Summary)
T = TypeVar("T")

HEAD_ROWS = 256
NO_ROWS = "The table has no rows. Check the file or the filter that made it."


class Source:
    """An engine supplies the methods that raise NotImplementedError."""

    in_memory = False

    def __init__(self, names: Sequence[str], library: str, kinds: Kinds | None = None) -> None:
        if not names:
            raise CovaryError("The table has no columns. Check the file or the selection that made it.")
        self.names = list(names)
        self.library = library
        self.notes: list[str] = []
        """How a file was read."""
        self.origin: tuple[Any, ReadOptions] | None = None
        """The path and the options that were given, if the table came from files."""
        self._known = set(names)
        self._described: dict[str, Column] = {}
        self._rough: set[str] = set()
        """Described as continuous without a look at whether they are discrete."""
        self.declared = {} if kinds is None else self._checked(kinds)

    @property
    def rows(self) -> int:
        """On a stream this may cost a pass."""
        raise NotImplementedError

    def storage(self, name: str) -> Storage:
        raise NotImplementedError

    def head(self) -> Batch:
        """The first HEAD_ROWS rows, or all if there are no more."""
        raise NotImplementedError

    def fold(
        self, summarise: Callable[[Batch], S], columns: Columns, *, label: str = "Reading", width: int = 0
    ) -> S:
        """Summarise every batch and merge the summaries, in the rows' order whatever the threads do.

        `summarise` reads only `columns`, and may be sent to another process, so it must not hold this
        source. `width` is how many numbers it works on for each row, if not one for each column.
        """
        raise NotImplementedError

    def each_distribution(
        self, columns: Columns, use: Callable[[Column, Distribution], T], *, weights: Column | None = None
    ) -> list[T]:
        """Apply `use` to each column's distribution, without holding all the large ones at once."""
        raise NotImplementedError

    def sample(self, rows: int) -> MemorySource:
        """A seeded sample of about this many rows, with the same kinds. A result that uses it must say so."""
        raise NotImplementedError

    def split(self, by: Column) -> dict[Level, Source]:
        """A source with the same kinds for each level that has rows. Gaps form the group None."""
        raise NotImplementedError

    def transform(self, transformation: Transformation) -> Any:
        """The transformed table in the caller's library. It is lazy unless the source is in memory."""
        raise NotImplementedError

    def _derive(self, transformation: Transformation) -> Source:
        raise NotImplementedError

    def label_facts(self, names: Sequence[str]) -> list[LabelFacts]:
        raise NotImplementedError

    def anticipate(self, names: Iterable[str]) -> None:
        """Say whose distributions will be wanted, so that the pass that finds kinds gathers them too."""

    def _survey(self, numbers: Sequence[str], labels: Sequence[str]) -> None:
        """A chance to gather in one pass what is about to be asked of these columns."""

    def _repeats(self, column: Column) -> bool:
        """Whether a few of the rows show that a column repeats too often to be an identifier."""
        return False

    def _number_facts(self, column: Column, seen: Distribution) -> NumberFacts:
        return NumberFacts(seen.n, seen.distinct, seen.whole, seen.values)

    def each_group(self, by: Column, work: Callable[[Source], T]) -> dict[Level, T]:
        """Apply `work` to each group of `split`. It may be run again from its start, so it must be pure."""
        return {level: work(group) for level, group in self.split(by).items()}

    def distributions(self, columns: Columns, *, weights: Column | None = None) -> list[Distribution]:
        return self.each_distribution(columns, lambda _, distribution: distribution, weights=weights)

    def name(self, name: object) -> str:
        """The name as text, checked to be in the table."""
        if str(name) not in self._known:
            raise unknown_column(name, self.names)
        return str(name)

    def describe(self, names: Iterable[str], *, roughly: bool = False) -> tuple[Column, ...]:
        """Each column with its kind. `roughly` may call a discrete one continuous, to save reading it all."""
        names, known, stale = list(names), self._described, () if roughly else self._rough
        if new := {name: self.declared.get(name) for name in names if name not in known or name in stale}:
            known |= self._infer(new, roughly)
            if not roughly:
                self._rough.difference_update(new)
        return tuple([known[name] for name in names])

    def named(self, name: object) -> Column:
        """A column that the user asked for, which is used even if it looks like an identifier."""
        (column,) = self.describe([self._supported(name)])
        if column.kind not in ("identifier", "text"):
            return column
        return self._as(column.name, "nominal" if column.storage == "text" else "continuous")

    def category(self, name: object) -> Column:
        """A column whose values name groups, whatever their type."""
        column = self._described.get(name := self._supported(name))
        if column is None and (name in self.declared or self.storage(name) == "text"):
            (column,) = self.describe([name])
        return column if column and column.labelled else self._as(name, "nominal")

    def with_kinds(self, kinds: Kinds) -> Self:
        """The same rows with more kinds declared."""
        changed, declared = copy.copy(self), self._checked(kinds)
        changed.declared = self.declared | declared
        changed._described = {name: known for name, known in self._described.items() if name not in declared}
        changed._rough = self._rough.difference(declared)
        return changed

    def with_positive(self, positive: Any, default: str | None = None) -> Self:
        """Apply `positive=`: a dict from column to level, or one level of the `default` column."""
        if positive is None:
            return self
        if not isinstance(positive, Mapping):
            if default is None:
                raise CovaryError("positive must be a dict from column to level, such as {'sex': 'female'}.")
            positive = {default: positive}
        changed = self.with_kinds({})
        for name, level in positive.items():
            changed._described[self.name(name)] = rules.with_positive(self.named(name), level)
        return changed

    def with_columns(self, transformation: Transformation, *, keep_kinds: Columns = ()) -> Source:
        """The same rows with the transformation's columns, computed when they are read unless in memory.

        A column that passes through keeps its kind and levels. An output's are inferred, unless a column
        of its name is in `keep_kinds`: that one then describes it, even if it is now constant, and a value
        outside its levels is refused.
        """
        untouched = {self.name(name) for name in transformation.passed_through}
        kept = {column.name: column for column in keep_kinds}
        derived = self._derive(with_levels_checked(transformation, keep_kinds))
        derived.declared = {n: kind for n, kind in self.declared.items() if n in untouched or n in kept}
        derived._described = {n: known for n, known in self._described.items() if n in untouched} | kept
        derived._rough = self._rough & untouched
        return derived

    def adopt_kinds(self, parent: Source) -> None:
        """Make a subset of rows keep the kinds and levels that are known for the whole table."""
        self.declared, self._described = parent.declared, dict(parent._described)

    def _checked(self, kinds: Kinds) -> dict[str, Declared]:
        if not isinstance(kinds, Mapping):
            raise CovaryError("kinds must be a dict from column to kind, such as {'zip': 'nominal'}.")
        declared = {self.name(name): kind for name, kind in kinds.items()}
        for name, kind in declared.items():
            rules.check_declared(name, kind, self.storage(name))
        return declared

    def _supported(self, name: object) -> str:
        if self.storage(name := self.name(name)) == "unsupported":
            raise CovaryError(
                f"Column {name!r} holds lists, bytes or other values that cannot be compared. "
                "Unpack it into columns of numbers, text or dates."
            )
        return name

    def _as(self, name: str, kind: str) -> Column:
        return self._infer({name: kind})[name]

    def _infer(self, declared: Mapping[str, Declared | None], roughly: bool = False) -> dict[str, Column]:
        may_identify = self.library != "numpy"
        found: dict[str, Column] = {}
        labels, numbers = [], []
        for name, kind in declared.items():
            storage = self.storage(name)
            if kind is None and storage not in ("text", "unsupported"):
                numbers.append(Column(name, "continuous", storage))
            elif storage == "unsupported" or kind in ("identifier", "text"):
                found[name] = Column(name, "identifier" if kind == "identifier" else "text", storage)
            elif rules.goes_by_label(storage, kind):
                labels.append(name)
            else:
                numbers.append(Column(name, "continuous", storage))

        def from_distribution(column: Column, seen: Distribution) -> Column:
            facts, kind = self._number_facts(column, seen), declared[column.name]
            return rules.number_column(column.name, column.storage, facts, kind, may_identify)

        for column, doubt in read_head(self.head(), numbers, declared, may_identify):
            if doubt == SETTLED:
                found[column.name] = column
            elif roughly and (doubt == MAY_BE_DISCRETE or self._repeats(column)):
                found[column.name] = column
                self._rough.add(column.name)
        if len(found) == len(declared):
            return found
        unsettled = [column for column in numbers if column.name not in found]
        self._survey([column.name for column in unsettled], labels)
        if unsettled:
            found |= {column.name: column for column in self.each_distribution(unsettled, from_distribution)}
        for name, facts in zip(labels, self.label_facts(labels) if labels else (), strict=True):
            found[name] = self._label_column(name, facts, declared[name], may_identify)
        return found

    def _label_column(
        self, name: str, facts: LabelFacts, kind: Declared | None, may_identify: bool
    ) -> Column:
        order = self.head().table.store(name).order
        return rules.label_column(name, self.storage(name), facts, kind, order, may_identify)
