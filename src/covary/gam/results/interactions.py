"""A pair's table of effects, and the sentence that tells its sharpest contrast."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from covary._data.column import Level
from covary._display.blocks import cell_text, minus, number
from covary._numeric.arrays import Matrix, Vector
from covary.gam.basis.axes import Axis
from covary.gam.fit.fitted import Fitted, FittedTerm, shares_of
from covary.gam.results.curves import Interaction, values_of
from covary.gam.results.predictor import AdditivePredictor
from covary.messages import Cell, Message

_DIGITS = 3
_CROWDED = 0.3
"""A point of the grid is worth quoting if it has this share of an average point's rows."""


class _Corners(NamedTuple):
    """Two rows and two columns of a grid."""

    rows: list[int]
    columns: list[int]


def interaction_of(
    predictor: AdditivePredictor, pair: tuple[str, str], target: str, importance: float
) -> Interaction:
    """From the fit in which the pair is strongest."""
    holders = [
        (index, term) for index, fit in enumerate(predictor.fits) for term in fit.terms if term.names == pair
    ]
    index, term = max(holders, key=lambda holder: float(np.abs(holder[1].effects * holder[1].masses).sum()))
    of_class = predictor.classes[index] if predictor.classes else None
    return Interaction(
        first=values_of(term.grid[0]),
        second=values_of(term.grid[1]),
        effect=term.effects,
        rows=term.masses,
        importance=importance,
        text=_sentence(predictor.fits[index], term, target, of_class),
        of_class=of_class,
    )


def _sentence(fit: Fitted, term: FittedTerm, target: str, of_class: Level) -> Message:
    """The whole effect of a move in the finer axis, its own curve included, at two values of the other."""
    if _coarseness(term.grid[0]) < _coarseness(term.grid[1]):
        term = term.transposed()
    corners = _sharpest_contrast(term.effects, term.masses)
    if _reaches_missing(term.grid[1], corners.columns):
        term = term.transposed()
        corners = _Corners(corners.columns, corners.rows)
    held, moved = term.grid
    totals = (term.effects + _own_curve(fit, moved))[np.ix_(corners.rows, corners.columns)]
    changes = totals[:, 1] - totals[:, 0]

    outcome = Message("{target}", code="outcome", target=target)
    if of_class is not None:
        outcome = Message(
            "the score of {target} = {level}", code="outcome", target=target, level=Cell(of_class)
        )
    if fit.family.is_linear or of_class is not None:
        verb = "changes"
        amounts = [
            minus(number(change, _DIGITS)) if change < 0 else f"+{number(change, _DIGITS)}"
            for change in changes
        ]
    else:
        verb = "multiplies the odds of" if fit.family.has_classes else "multiplies"
        amounts = [number(ratio, _DIGITS) for ratio in np.exp(changes)]

    # A column often stands in for a related one that is missing, which is no interplay of their values.
    cause: str = held.feature.name
    if _reaches_missing(held, corners.rows):
        cause = Message("whether {held} is missing", code="missingness", held=cause)

    return Message(
        "The effect of {moved} depends on {cause}. Going from {start} to {end} {verb} {outcome} "
        "by {first_amount} where {held} is {first}, and by {second_amount} where it is {second}.",
        code="interaction",
        moved=moved.feature.name,
        cause=cause,
        held=held.feature.name,
        start=_quoted(moved, corners.columns[0]),
        end=_quoted(moved, corners.columns[1]),
        verb=verb,
        outcome=outcome,
        first_amount=amounts[0],
        first=_quoted(held, corners.rows[0]),
        second_amount=amounts[1],
        second=_quoted(held, corners.rows[1]),
    )


def _reaches_missing(axis: Axis, cells: list[int]) -> bool:
    return len(axis.knots) in cells


def _coarseness(axis: Axis) -> tuple[bool, int]:
    return axis.feature.is_nominal, -axis.size


def _sharpest_contrast(effects: Matrix, masses: Matrix) -> _Corners:
    """The greatest difference of differences among the points that have rows enough."""
    shares = shares_of(masses.ravel()).reshape(masses.shape)
    for least in (_CROWDED / max(int(np.count_nonzero(shares)), 1), np.finfo(float).tiny, 0.0):
        quotable = np.where(shares >= least, effects, np.nan)
        differences = quotable[:, None, :] - quotable[None, :, :]
        sizes = np.nan_to_num(np.fmax.reduce(differences, axis=2) - np.fmin.reduce(differences, axis=2))
        if sizes.any():
            break
    first, second = np.unravel_index(sizes.argmax(), sizes.shape)
    ends = [np.nanargmin(differences[first, second]), np.nanargmax(differences[first, second])]
    return _Corners(sorted(map(int, (first, second))), sorted(map(int, ends)))


def _own_curve(fit: Fitted, axis: Axis) -> Vector:
    """A feature's curve at the cells of one of its coarser axes."""
    curve = next(term for term in fit.terms if term.names == (axis.feature.name,))
    knots = curve.grid[0].knots
    effects = np.interp(axis.knots, knots, curve.effects[: len(knots)])
    return np.append(effects, curve.effects[len(knots) :])


def _quoted(axis: Axis, cell: int) -> Cell | str:
    value = values_of(axis)[cell]
    if value is None:
        return "missing"
    return Cell(value if isinstance(value, str) else _Plain(cell_text(value, _DIGITS + 1)))


class _Plain(str):
    """A formatted number or date, which a Cell shows without quotation marks."""

    def __repr__(self) -> str:
        return str(self)
