"""Where the marks of a small picture go, in percent of its width or height."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from covary._display.blocks import fixed, minus, number, percent
from covary._display.text import clipped
from covary.analysis.finding import Picture

_LABEL_LETTERS = 40
"""How many letters fit along the foot of a picture."""
_LONGEST_LABEL = 16


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    steps: int = 1

    @classmethod
    def around(cls, values: Iterable[float]) -> Scale:
        finite = [float(value) for value in values if math.isfinite(value)]
        return cls(min(finite, default=0.0), max(finite, default=0.0))

    def rounded(self) -> Scale:
        """Widened to round ends, a few round steps apart."""
        rough = self.high / 5 - self.low / 5
        if not max(1e-300, 8 * math.ulp(self.high)) < rough < 1e300:
            return self
        power = 10.0 ** math.floor(math.log10(rough))
        step = power * next((size for size in (1, 2, 5) if size * power >= rough), 10)
        first, last = math.floor(self.low / step), math.ceil(self.high / step)
        return Scale(first * step, last * step, last - first)

    def at(self, value: float) -> float:
        # Halves keep the widest range of floats from overflowing.
        span = self.high / 2 - self.low / 2
        return min(max(float(value / 2 - self.low / 2) / span * 100, 0.0), 100.0) if span else 50.0

    def ticks(self, text: Callable[[float], str]) -> list[str]:
        shares = [step / self.steps for step in range(self.steps + 1)]
        values = [self.low * (1 - share) + self.high * share for share in shares]
        # A tick that misses zero by rounding is zero.
        return [text(value if abs(value) > 1e-12 * abs(self.low) else 0.0) for value in values]


@dataclass(frozen=True)
class Mark:
    label: str
    text: str
    at: float
    is_thin: bool = False
    """Whether it rests on few rows."""


@dataclass(frozen=True)
class Plot:
    shape: str
    """"bars", "dots", "columns" or "line"."""
    title: str
    marks: Sequence[Mark]
    base: float
    """Where bars start, or where the line of reference lies."""
    ticks: Sequence[str] = field(default_factory=list)
    """Evenly spaced, from the low end."""

    def across(self, place: int) -> float:
        return 100 * (place + 0.5) / len(self.marks)

    def foot(self) -> list[tuple[float, str]]:
        """As many of the labels as fit side by side."""
        labels = [clipped(mark.label, _LONGEST_LABEL) for mark in self.marks]
        room = _LABEL_LETTERS // (max(map(len, labels), default=0) + 3)
        every = max(math.ceil(len(labels) / room), 1)
        return [(self.across(place), labels[place]) for place in range(0, len(labels), every)]


def picture_plot(picture: Picture) -> Plot:
    is_line = picture.shape == "line"
    scale = Scale.around([*picture.values, *([] if is_line else [0])])
    if picture.shape != "bars":
        scale = scale.rounded()
    elif (picture.are_shares and len(picture.values) == 1) or scale.high == scale.low:
        scale = Scale.around([scale.low, scale.high, 1])
    text = share_text if picture.are_shares else _text_for(scale)
    marks = [
        Mark(str(label), text(value), scale.at(value))
        for label, value in zip(picture.labels, picture.values, strict=True)
        if math.isfinite(value)
    ]
    ticks = scale.ticks(share_tick if picture.are_shares else tick_text)
    return Plot(picture.shape, picture.title, marks, 0.0 if is_line else scale.at(0), ticks)


def _text_for(scale: Scale) -> Callable[[float], str]:
    """Correlations read best with two decimals each."""
    if 0.1 <= max(-scale.low, scale.high) <= 1:
        return lambda value: minus(fixed(value, signed=scale.low < 0).text)
    return lambda value: minus(number(value, 3))


def share_text(share: float) -> str:
    return minus(percent(share).text)


def share_tick(share: float) -> str:
    return f"{number(100 * share)}%"


def tick_text(value: float) -> str:
    for size, suffix in ((1e6, "M"), (1e3, "k")):
        if 10 * size <= abs(value) < 1e4 * size:
            return minus(number(value / size, 8)) + suffix
    return minus(number(value, 8))
