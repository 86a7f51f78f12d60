"""The types of the tables that public functions hand back, named without importing their libraries.

A function that returns the caller's kind of table has two overloads, and its body returns `AnyTable`:

    @overload
    def apply(self, data: SameTable) -> SameTable: ...
    @overload
    def apply(self, data: Data) -> PolarsTable: ...
"""

from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, TypeVar

from covary._numeric.arrays import Array

if TYPE_CHECKING:
    import polars


class DataFrame(Protocol):
    """A pandas, Polars, PyArrow or Spark table."""

    @property
    def columns(self) -> Any: ...


AnyTable: TypeAlias = DataFrame | Array

SameTable = TypeVar("SameTable", bound=AnyTable)

PolarsTable: TypeAlias = "polars.DataFrame | polars.LazyFrame"
"""What a dict, a path or a scan gives. It is lazy if the input is streamed."""
