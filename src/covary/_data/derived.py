"""A table in memory with some columns replaced or added."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

from covary._data.column import Columns
from covary._data.outputs import NewColumns
from covary._data.rebuilding import rebuilt
from covary._data.table import Table
from covary._numeric.arrays import Array


class DerivedTable(Table):
    """The other columns are the parent's own stores, so nothing is copied or encoded twice."""

    def __init__(self, parent: Table, names: Sequence[str], new_columns: NewColumns) -> None:
        self._parent = parent
        self._new_columns = new_columns
        self.new = new_columns.by_name()

        makers = {
            name: self.new[name].as_store if name in self.new else partial(parent.store, name)
            for name in names
        }
        super().__init__(makers, parent.rows, parent.library, None)
        self.is_subset = parent.is_subset

    @cached_property
    def native(self) -> Any:
        """Built only if a table is to be handed back."""
        if self.is_subset:
            return None
        frame = rebuilt(self._parent, self.names, self._new_columns)
        return frame.to_dict() if self.library == "dict" else frame

    def matrix(self, columns: Columns) -> Array | None:
        if any(column.name in self.new for column in columns):
            return None
        return self._parent.matrix(columns)
