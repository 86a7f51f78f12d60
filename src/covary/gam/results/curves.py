"""A model's curves and pairs as the user reads them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from covary._data.column import Level
from covary._numeric.arrays import Matrix, Vector
from covary.gam.basis.axes import Axis
from covary.gam.fit.fitted import FittedTerm


@dataclass(frozen=True, eq=False, kw_only=True)
class Curve:
    """One feature's effect with the others held fixed. It averages 0 over the rows.

    Attributes:
        values: a category's levels, or a number's knots, between which the curve is straight. None, if it
            is there, comes last and stands for a missing value.
        effect: at each value, what is added to the prediction, to its log or to its log odds.
        ci_low, ci_high: the band around it.
        rows: how many rows lie at or around each value.
        classes: for a target of three or more classes, the class that each value's effect is on.
    """

    values: list[Level]
    effect: Vector
    ci_low: Vector
    ci_high: Vector
    rows: Vector
    classes: list[Level]


@dataclass(frozen=True, eq=False, kw_only=True)
class Interaction:
    """What two features do together, beyond their own curves.

    Attributes:
        first, second: the values of each on the pair's grid. None stands for a missing value.
        effect: first × second. It averages 0 over the rows at any one value of either.
        rows: how many rows lie at or around each point of the grid.
        importance: the share of the fit that is lost without the pair.
        text: its sharpest contrast, as a sentence.
        of_class: for a target of three or more classes, the class on which the pair is strongest.
    """

    first: list[Level]
    second: list[Level]
    effect: Matrix
    rows: Matrix
    importance: float
    text: str
    of_class: Level


def values_of(axis: Axis) -> list[Level]:
    values = list(map(axis.feature.shown, axis.knots.tolist()))
    return [*values, None] if axis.has_missing else values


def curve_of(terms: Sequence[FittedTerm], classes: Sequence[Level]) -> Curve:
    """From one feature's term in each fit. A level that no row had is left out."""
    values = [value for term in terms for value in values_of(term.grid[0])]
    of_class = [level for level, term in zip(classes, terms, strict=False) for _ in term.effects]
    masses = np.concatenate([term.masses for term in terms])
    kept = np.flatnonzero((masses > 0) | (not terms[0].grid[0].feature.is_nominal))

    effect = np.concatenate([term.effects for term in terms])[kept]
    half_width = np.concatenate([term.half_widths for term in terms if term.half_widths is not None])[kept]
    with np.errstate(over="ignore"):
        low = effect - half_width
        high = effect + half_width
    return Curve(
        values=[values[index] for index in kept],
        effect=effect,
        ci_low=low,
        ci_high=high,
        rows=masses[kept],
        classes=[of_class[index] for index in kept] if classes else [],
    )
