"""The description of new columns that are computed row by row."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from covary._data.column import Columns
from covary._data.outputs import OutputColumn
from covary._data.table import Batch
from covary._data.written import is_twin, twin_of
from covary._numeric.arrays import Mask, Matrix


@dataclass(frozen=True)
class Transformation:
    """New columns that depend on one row at a time. It can be sent to another process."""

    columns: Columns
    """What `fill` reads."""
    fill: Callable[[Batch, Matrix], Mask | None]
    """Writes a batch's new values into a matrix that has one row for each output, with NaN where missing.

    It may return which outputs can have missing values, which spares a search for them.
    """
    outputs: Sequence[OutputColumn]
    names: Sequence[str]
    """The result's columns in order. A name that is not an output's passes through from the input."""
    reads: Literal["columns", "rows", "slabs"] = "columns"
    """How `fill` works, which sets the length of its batches. By slabs, `out` is laid out as they are."""
    writes_codes: bool = False
    """Every output is coded, and `fill` writes them as they are stored: int32, with MISSING where missing."""

    def __post_init__(self) -> None:
        """A column that is replaced is no longer as it was written."""
        if any(map(is_twin, self.names)):
            outdated = {twin_of(output.name) for output in self.outputs}
            object.__setattr__(self, "names", [name for name in self.names if name not in outdated])

    @property
    def passed_through(self) -> list[str]:
        """The result's columns that are the input's, unchanged."""
        new = {output.name for output in self.outputs}
        return [name for name in self.names if name not in new]
