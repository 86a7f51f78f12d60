"""Where the marks of a small picture go, in percent of its width or height."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from rich.cells import cell_len

from covary._display.blocks import fixed, minus, number, percent
from covary._display.notation import numbers, shares
from covary.report.labels import told_apart
from covary.report.picture import Picture

_FOOT_LETTERS = 40
"""How many letters fit along the foot of a picture."""
_LETTERS_BETWEEN_LABELS = 3
_LONGEST_LABEL = 19

_ROUGH_STEPS = 5
_ROUND_STEPS = (1, 2, 5)
_SLACK = 1e-9
"""Of a step. A share that rounding put just over 1 must not stretch its scale."""
_SMALLEST_STEP = 1e-300
_LARGEST_STEP = 1e300
_FEWEST_ULPS_A_STEP = 8
_ZERO_TICK = 1e-12
"""A tick this near to zero, for the size of the scale, misses it only by rounding."""
_TICK_DIGITS = 8
_SUFFIXES = {"M": 1e6, "k": 1e3}

_LEAST_BAR = 4
"""The height of a histogram's bar of a few rows. Those are the ones to notice."""
_LEAST_CORRELATION_SCALE = 0.1
_LEAST_CORRELATION_SPREAD = 0.02


@dataclass(frozen=True)
class Scale:
    """A linear map from values to positions."""

    low: float
    high: float
    steps: int = 1

    @classmethod
    def around(cls, values: Iterable[float]) -> Scale:
        finite = [float(value) for value in values if math.isfinite(value)]
        return cls(min(finite, default=0.0), max(finite, default=0.0))

    def rounded(self) -> Scale:
        """Widened to round ends, a few round steps apart (Heckbert's nice numbers)."""
        rough_step = (self.high / _ROUGH_STEPS - self.low / _ROUGH_STEPS) * (1 - _SLACK)
        if not max(_SMALLEST_STEP, _FEWEST_ULPS_A_STEP * math.ulp(self.high)) < rough_step < _LARGEST_STEP:
            return self
        power = 10.0 ** math.floor(math.log10(rough_step))
        step = power * next((size for size in _ROUND_STEPS if size * power >= rough_step), 10)
        first = math.floor(self.low / step + _SLACK)
        last = math.ceil(self.high / step - _SLACK)
        return Scale(first * step, last * step, steps=last - first)

    def position(self, value: float) -> float:
        """From 0 to 100. A scale with no width puts everything in the middle."""
        half_span = self.high / 2 - self.low / 2  # Halves keep the widest range of floats from overflowing.
        if not half_span:
            return 50.0
        return min(max(float(value / 2 - self.low / 2) / half_span * 100, 0.0), 100.0)

    def ticks(self, text: Callable[[float], str]) -> list[str]:
        return list(map(text, self.tick_values()))

    def tick_values(self) -> list[float]:
        parts = [step / self.steps for step in range(self.steps + 1)]
        values = [self.low * (1 - part) + self.high * part for part in parts]
        return [value if abs(value) > _ZERO_TICK * abs(self.low) else 0.0 for value in values]


@dataclass(frozen=True)
class Mark:
    label: str
    text: str
    position: float


@dataclass(frozen=True, kw_only=True)
class Plot:
    shape: Literal["bars", "columns", "line"]
    title: str
    marks: Sequence[Mark]
    base: float
    """Where bars start."""
    ticks: Sequence[str]
    """Evenly spaced, from the low end."""

    def foot(self) -> list[tuple[float, str]]:
        return foot_labels([mark.label for mark in self.marks])


def across(index: int, count: int) -> float:
    """The horizontal position of one of this many marks, in an upright plot."""
    return 100 * (index + 0.5) / count


def foot_labels(labels: Sequence[str]) -> list[tuple[float, str]]:
    """As many of the labels as fit side by side, each with its position."""
    labels = told_apart(labels, _LONGEST_LABEL)
    fitting = _FOOT_LETTERS // (max(map(cell_len, labels), default=0) + _LETTERS_BETWEEN_LABELS)
    stride = max(math.ceil(len(labels) / fitting), 1)
    return [(across(index, len(labels)), labels[index]) for index in range(0, len(labels), stride)]


def picture_plot(picture: Picture) -> Plot:
    scale = _picture_scale(picture)
    marks = [
        Mark(str(label), text, scale.position(value))
        for label, text, value in zip(picture.labels, _value_texts(picture), picture.values, strict=True)
        if math.isfinite(value)
    ]
    return Plot(
        shape=picture.shape,
        title=picture.title,
        marks=marks,
        base=0.0 if picture.shape == "line" else scale.position(0),
        ticks=_ticks(picture, scale),
    )


def _ticks(picture: Picture, scale: Scale) -> list[str]:
    if picture._write:
        return picture._write(scale.tick_values())
    return scale.ticks(share_tick if picture.are_shares else number_tick)


def _picture_scale(picture: Picture) -> Scale:
    if picture.shape == "line":
        return Scale.around(picture.values).rounded()
    scale = Scale.around([*picture.values, 0])
    if picture.shape == "columns":
        return scale.rounded()
    # A lone share would fill its bar, whatever its size.
    is_lone_share = picture.are_shares and len(picture.values) == 1
    if is_lone_share or scale.high == scale.low:
        return Scale.around([scale.low, scale.high, 1])
    return scale


def histogram_path(edges: Sequence[float], counts: Sequence[float], scale: Scale) -> str:
    """The outline of a histogram, as an SVG path in a box 100 wide and 100 high."""
    tallest = max(counts)
    steps = []
    for count, edge in zip(counts, edges[1:], strict=True):
        height = max(round(100 * count / tallest), _LEAST_BAR) if count else 0
        steps.append(f"V{100 - height}H{scale.position(edge):.4g}")
    return f"M0 100{''.join(steps)}V100z"


def _value_texts(picture: Picture) -> list[str]:
    """Correlations read best with two decimals each, where that tells them apart."""
    if picture.are_shares:
        return shares(picture.values)
    if picture._write:
        return picture._write(picture.values)
    scale = Scale.around(picture.values)
    is_spread = scale.high - scale.low >= _LEAST_CORRELATION_SPREAD or scale.high == scale.low
    if is_spread and _LEAST_CORRELATION_SCALE <= max(-scale.low, scale.high) <= 1:
        return [minus(fixed(value, signed=scale.low < 0).text) for value in picture.values]
    return numbers(picture.values)


def share_text(share: float) -> str:
    return minus(percent(share).text)


def share_tick(share: float) -> str:
    return minus(f"{number(100 * share, _TICK_DIGITS)}%")


def number_tick(value: float) -> str:
    """With a suffix where that leaves two to four digits, as in 25k."""
    for suffix, size in _SUFFIXES.items():
        if 10 * size <= abs(value) < 10_000 * size:
            return minus(number(value / size, _TICK_DIGITS)) + suffix
    return minus(number(value, _TICK_DIGITS))
