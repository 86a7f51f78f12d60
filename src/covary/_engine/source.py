"""A table of any size. Statistics see only this, so each is written once for every engine."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self, TypeVar

from covary._data.column import Column, Columns, Level, Storage
from covary._data.kinds import rules
from covary._data.kinds.catalog import Catalog
from covary._data.kinds.declared import Declared, Kinds, check_declared
from covary._data.kinds.facts import LabelFacts, NumberFacts
from covary._data.table import Batch, Table
from covary._data.transformation import Transformation
from covary._engine.deriving import with_levels_checked
from covary._summaries.distribution import Distribution
from covary._summaries.summary import Summary
from covary.errors import CovaryError, unknown_column
from covary.messages import Message, Option

if TYPE_CHECKING:
    from covary._io.codebook import Codebook
    from covary._io.options import ReadOptions

S = TypeVar("S", bound=Summary)
T = TypeVar("T")

HEAD_ROWS = 256
NO_ROWS = Message("The table has no rows. Check the file or the filter that made it.", code="no_rows")


class Source:
    """An engine supplies the methods that raise NotImplementedError."""

    in_memory = False

    def __init__(self, names: Sequence[str], library: str, kinds: Kinds | None = None) -> None:
        if not names:
            raise CovaryError(
                "The table has no columns. Check the file or the selection that made it.", code="no_columns"
            )
        self.names = list(names)
        self.library = library
        self.notes: list[str] = []
        """How a file was read."""
        self.labels: Mapping[str, str] = {}
        """What a file says that each column holds."""
        self.origin: tuple[Any, ReadOptions] | None = None
        """The path and the options that were given, if the table came from files."""
        self._name_set = set(names)
        self._catalog = Catalog({} if kinds is None else self._checked_kinds(kinds))

    # The rows

    @property
    def rows(self) -> int:
        """On a stream this may cost a pass."""
        raise NotImplementedError

    def storage(self, name: str) -> Storage:
        raise NotImplementedError

    def check_current(self) -> None:
        """Refuse a table whose files have changed since it was opened."""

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

    def distributions(self, columns: Columns, *, weights: Column | None = None) -> list[Distribution]:
        return self.each_distribution(columns, lambda _, distribution: distribution, weights=weights)

    def bounded_distributions(self, columns: Columns, *, weights: Column | None = None) -> list[Distribution]:
        """For a caller that keeps them all: those of a large table are sketched, in memory too."""
        return self.distributions(columns, weights=weights)

    def sharing_a_pass(self, *jobs: Callable[[Source], Any]) -> list[Any]:
        """Each job's result. Their first passes are made as one, so all but the first job must be pure."""
        return [job(self) for job in jobs]

    def anticipate(self, names: Iterable[str]) -> None:
        """Say whose distributions will be wanted, so that the pass that finds kinds gathers them too."""

    # Other tables made of this one

    def draw_sample(self, rows: int) -> Table:
        """This many rows, drawn with a fixed seed. `sample_of` makes a source of them."""
        raise NotImplementedError

    def split(self, by: Column) -> dict[Level, Source]:
        """A source with the same kinds for each level that has rows. Missing values form the group None."""
        raise NotImplementedError

    def each_group(self, by: Column, work: Callable[[Source], T]) -> dict[Level, T]:
        """Apply `work` to each group of `split`. It may be run again from its start, so it must be pure."""
        return {level: work(group) for level, group in self.split(by).items()}

    def transform(self, transformation: Transformation) -> Any:
        """The transformed table in the caller's library. It is lazy unless the source is in memory."""
        raise NotImplementedError

    def with_columns(self, transformation: Transformation, *, keep_kinds: Columns = ()) -> Source:
        """The same rows with the transformation's columns, computed when they are read unless in memory.

        A column that passes through keeps its kind and levels. An output's are inferred, unless a column
        of its name is in `keep_kinds`: that one then describes it, even if it is now constant, and a value
        outside its levels is refused.
        """
        untouched = [self.name(name) for name in transformation.passed_through]
        derived = self._derive(with_levels_checked(transformation, keep_kinds))
        derived._catalog = self._catalog.for_derived(self, untouched, keep_kinds)
        derived.notes = list(self.notes)
        return derived

    def _derive(self, transformation: Transformation) -> Source:
        raise NotImplementedError

    # Names and kinds

    def name(self, name: object) -> str:
        """The name as text, checked to be in the table."""
        if str(name) not in self._name_set:
            raise unknown_column(name, self.names)
        return str(name)

    @property
    def declared(self) -> dict[str, Declared]:
        return self._catalog.declared

    def describe(self, names: Iterable[str], *, roughly: bool = False) -> tuple[Column, ...]:
        """Each column with its kind. `roughly` may call a discrete one continuous, to save reading it all."""
        return self._catalog.describe(self, names, roughly=roughly)

    def named(self, name: object) -> Column:
        """A column that the user asked for, which is used even if it looks like an identifier."""
        return self._catalog.named(self, self.name(name))

    def category(self, name: object) -> Column:
        """A column whose values name groups, whatever their type."""
        return self._catalog.category(self, self.name(name))

    def is_plainly_unordered(self, name: str) -> bool:
        """Whether a text column is sure not to count as numbers. It spares encoding one only to skip it."""
        return self._catalog.is_plainly_unordered(self, name)

    def with_kinds(self, kinds: Kinds) -> Self:
        """The same rows with more kinds declared."""
        return self._with_catalog(self._catalog.with_declared(self._checked_kinds(kinds)))

    def with_positive(self, positive: Level | Mapping[Any, Level], default: str | None = None) -> Self:
        """Apply `positive=`: a dict from column to level, or one level of the `default` column."""
        if positive is None:
            return self
        if not isinstance(positive, Mapping):
            if default is None:
                raise CovaryError(
                    "{option} must be a dict from column to level, such as {{'sex': 'female'}}.",
                    code="not_a_dict",
                    option=Option("positive", bare=True),
                )
            positive = {default: positive}

        columns = [rules.with_positive(self.named(name), level) for name, level in positive.items()]
        return self._with_catalog(self._catalog.with_known(columns))

    def adopt_codebook(self, codebook: Codebook) -> None:
        self.labels = codebook.labels
        self.adopt_saved_kinds(codebook.kinds)

    def adopt_saved_kinds(self, kinds: Mapping[str, str]) -> None:
        """Take the kinds that were saved with the table, for the columns that the user has given none."""
        if present := {name: kind for name, kind in kinds.items() if name in self._name_set}:
            self._catalog = self._catalog.with_declared(present | self.declared)

    def adopt_kinds(self, parent: Source) -> None:
        """Make a subset of rows keep the kinds and levels that are known for the whole table."""
        self._catalog = parent._catalog.for_subset()

    def _with_catalog(self, catalog: Catalog) -> Self:
        changed = copy.copy(self)
        changed._catalog = catalog
        return changed

    def _checked_kinds(self, kinds: Kinds) -> dict[str, Declared]:
        if not isinstance(kinds, Mapping):
            raise CovaryError(
                "{option} must be a dict from column to kind, such as {{'zip': 'nominal'}}.",
                code="not_a_dict",
                option=Option("kinds", bare=True),
            )
        declared = {self.name(name): kind for name, kind in kinds.items()}
        for name, kind in declared.items():
            check_declared(name, kind, self.storage(name))
        return declared

    # The facts that kinds are inferred from

    def label_facts(self, names: Sequence[str]) -> list[LabelFacts]:
        raise NotImplementedError

    def each_number_facts(
        self, columns: Columns, use: Callable[[Column, NumberFacts], Column]
    ) -> list[Column]:
        return self.each_distribution(
            columns, lambda column, distribution: use(column, self._number_facts(column, distribution))
        )

    def _number_facts(self, column: Column, distribution: Distribution) -> NumberFacts:
        return NumberFacts(distribution.n, distribution.distinct, distribution.whole, distribution.values)

    def prefetch(self, numbers: Sequence[str], labels: Sequence[str]) -> None:
        """A chance to gather in one pass the facts that are about to be asked of these columns."""

    def repeats_often(self, column: Column) -> bool:
        """Whether a few of the rows prove that a column repeats too often to be an identifier."""
        return False

    def ceiling(self, column: Column) -> float:
        """A number that no value is above: the greatest, if that can be had without a pass or a sort."""
        return math.inf
