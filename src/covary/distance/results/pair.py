"""Two records of a result, and the distance between them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from covary._display.blocks import Block, Heading, number
from covary._display.result import Result, Working
from covary.distance.metrics import metric_title, similarity_formula
from covary.distance.spaces.space import MetricSpace

_WORKING_DIGITS = 6


@dataclass(frozen=True, repr=False, eq=False)
class Pair(Result):
    """Two records, from `result[i, j]`. `float(pair)` is their distance.

    Attributes:
        names: what the two are called, such as ("row 0", "row 1").
        distance: how far apart they are, or NaN with the reason in `notes`.
        similarity: 1 − distance for a bounded metric, and 1 ÷ (1 + distance) for the rest.
    """

    names: tuple[str, str]
    distance: float
    similarity: float
    _indices: tuple[int, int]
    _metric: str
    _p: float | None
    _space: MetricSpace

    def __float__(self) -> float:
        return self.distance

    def explain(self) -> Working:
        """Each column's part in the distance."""
        distance = number(self.distance, _WORKING_DIGITS)
        similarity = f"{similarity_formula(self._metric)} = {number(self.similarity, _WORKING_DIGITS)}"
        outcome = f"The distance is {distance}. The similarity is {similarity}."
        steps = self._space.working(*self._indices, self.names)
        return Working([Heading(self._subject), *steps, *(self.notes or [outcome])])

    @property
    def _subject(self) -> str:
        return f"{metric_title(self._metric, self._p)} distance between {self.names[0]} and {self.names[1]}"

    def _blocks(self) -> Sequence[Block]:
        return [f"{self._subject}: {number(self.distance)} (similarity {number(self.similarity)})."]

    def _tidy(self) -> Mapping[str, object]:
        return {
            "a": [self.names[0]],
            "b": [self.names[1]],
            "distance": [self.distance],
            "similarity": [self.similarity],
        }
