"""A column of weights, checked."""

from dataclasses import dataclass

from covary._data.column import Column
from covary._data.table import Batch
from covary._engine.choosing import number_named
from covary._engine.source import Source
from covary._numeric.arrays import Vector
from covary.errors import CovaryError
from covary.messages import counted


@dataclass(frozen=True)
class Weights:
    column: Column | None = None
    are_counts: bool = True
    """Whole numbers repeat rows. Anything else is a probability, which describes a population."""

    @property
    def name(self) -> str | None:
        return self.column.name if self.column else None

    @property
    def columns(self) -> tuple[Column, ...]:
        return (self.column,) if self.column else ()

    def of(self, batch: Batch) -> Vector | None:
        return batch.block(self.columns)[0] if self.column else None

    def notes(self) -> list[str]:
        if not self.column:
            return []
        if self.are_counts:
            return [f"Each row counts as many times as {self.name!r} says."]
        return [f"{self.name!r} is read as probabilities, so these are a population's values, with no tests."]


def weights_named(source: Source, name: str | None) -> Weights:
    if name is None:
        return Weights()
    if not isinstance(name, str | int):
        raise CovaryError("weights must be the name of a column. Add the weights to the table first.")
    column = number_named(source, name)
    if column.storage in ("text", "datetime"):
        raise CovaryError(f"Cannot weight by {name!r}: it does not hold numbers. Name a numeric column.")
    column = Column(column.name, "continuous", column.storage)
    (seen,) = source.distributions([column])
    if seen.missing:
        raise CovaryError(
            f"Cannot weight by {name!r}: it has {counted(seen.missing, 'gap')}. Fill or drop them."
        )
    if seen.low < 0 or seen.high == 0:
        raise CovaryError(
            f"Cannot weight by {name!r}: weights must be 0 or more, and not all 0. Correct them."
        )
    return Weights(column, seen.whole)
