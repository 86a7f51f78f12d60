"""A few labelled numbers, which a page or a chart can draw."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, Self

from covary._data.column import Column
from covary._display.charts import BLUE
from covary._display.result import Spec

_WIDTH = 260


@dataclass(frozen=True)
class Picture:
    """A few labelled numbers.

    Attributes:
        shape: "bars" lie flat, "columns" stand in order, and a "line" joins them.
        title: what the numbers are.
        labels: what each number is of.
        values: the numbers.
        are_shares: whether to show them as percentages.
    """

    shape: Literal["bars", "columns", "line"]
    title: str
    labels: Sequence[str]
    values: Sequence[float]
    are_shares: bool = False
    _write: Callable[[Sequence[float]], list[str]] | None = field(default=None, repr=False, compare=False)
    """What writes values that are times or durations."""

    def _in_units_of(self, column: Column, *, are_differences: bool = False) -> Self:
        """The same picture, whose values are those of this column, or differences between them."""
        if self.are_shares or not (column.storage == "datetime" or column.span):
            return self
        return replace(self, _write=column.notation.differences if are_differences else column.notation.texts)

    def chart(self) -> Spec:
        """The picture as a Vega-Lite specification."""
        records = [
            {"label": label, "value": value} for label, value in zip(self.labels, self.values, strict=True)
        ]
        label = {
            "field": "label",
            "type": "ordinal",
            "sort": None,
            "title": None,
            "axis": {"labelOverlap": True},
        }
        axis = {"format": "~%"} if self.are_shares else {}
        value = {"field": "value", "type": "quantitative", "title": None, "axis": axis}
        mark = {"type": "line", "point": True} if self.shape == "line" else {"type": "bar"}
        return {
            "title": self.title,
            "width": _WIDTH,
            "data": {"values": records},
            "mark": {**mark, "color": BLUE, "tooltip": True},
            "encoding": {"y": label, "x": value} if self.shape == "bars" else {"x": label, "y": value},
        }
