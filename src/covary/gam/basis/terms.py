"""A term's shapes and their prior.

The shapes are ordered from straight to wiggly, and their coefficients are independent. Each variance
component spreads its variance over them by a spectrum, so a term can be a line, a smooth curve, a rough one
or an unrelated effect for each value, in whatever mix the data support.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from covary._numeric import threads
from covary._numeric.arrays import Array, Matrix, Vector
from covary.gam.basis.axes import Axis, unit_range
from covary.gam.basis.design import CellDesign, Grid, spans_of
from covary.gam.data.rows import AdditiveRows

_SMOOTH_DECAY = 4  # A cubic spline's.
_ROUGH_DECAY = 2  # A random walk's.
_START = {"line": 1.0, "smooth": 0.3, "rough": 0.03, "values": 0.01, "levels": 1.0, "missing": 0.1}
"""The components' first variances, in proportion."""
_PAIR_START = 0.02
_INTERCEPT_VARIANCE = 100.0
_LONGEST_LINE = 5.0  # In sd.
_PURIFYING_RIDGE = 1e-6
_NO_VARIANCE = 1e-12


@dataclass(frozen=True, eq=False)
class SmoothTerm:
    grid: Grid
    shapes: Matrix
    """Cells × coefficients."""
    spectra: Matrix
    """Components × coefficients. Each component gives the term a variance of 1 over the rows."""
    variances: Vector
    """Of the components."""
    kinds: tuple[str, ...] = ()
    """What each of a curve's components is, such as "line". Those of a kind learn from each other."""

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(axis.feature.name for axis in self.grid)

    @property
    def columns(self) -> frozenset[str]:
        return frozenset(axis.feature.column.name for axis in self.grid)


INTERCEPT = SmoothTerm((), np.ones((1, 1)), np.ones((1, 1)), np.array([_INTERCEPT_VARIANCE]))


class Shapes(NamedTuple):
    values: Matrix
    """Cells × shapes, each with a mean of 0 over the rows."""
    spectra: dict[str, Vector]


def curve_term(axis: Axis, rows: AdditiveRows, variance: float, *, is_code: bool = False) -> SmoothTerm:
    """One feature's term, whose components start at about this variance. A code's values start as levels."""
    shapes = shapes_of(axis, axis.masses(rows))
    spectra = np.reshape(list(shapes.spectra.values()), (len(shapes.spectra), shapes.values.shape[1]))
    by_kind = _START | {"values": _START["levels"]} if is_code else _START
    starts = np.array([by_kind[name] for name in shapes.spectra])
    return SmoothTerm((axis,), shapes.values, spectra, variance * starts, tuple(shapes.spectra))


def pair_term(first: Axis, second: Axis, rows: AdditiveRows) -> SmoothTerm:
    """The tensor product of two axes' shapes, less what either axis can say alone of these rows."""
    grid = (first, second)
    outer, inner = (_tamed_shapes(axis, rows) for axis in grid)
    shapes = _purified(np.kron(outer.values, inner.values), grid, rows)

    names = [(a, b) for a in outer.spectra for b in inner.spectra]
    spectra = np.array([np.outer(outer.spectra[a], inner.spectra[b]).ravel() for a, b in names])
    starts = np.array([_START[a] * _START[b] for a, b in names])
    return SmoothTerm(grid, shapes, spectra, _PAIR_START * np.sqrt(starts))


def shapes_of(axis: Axis, masses: Vector) -> Shapes:
    count = len(axis.knots)
    values, spectra = _level_shapes(count) if axis.feature.is_nominal else _curve_shapes(axis)
    shares = masses / max(masses.sum(), np.finfo(float).tiny)
    if present := shares[:count].sum():
        values = values - shares[:count] @ values / present

    if axis.has_missing:
        values = np.pad(values, (0, 1))
        values[:, -1] = -shares[-1]
        values[-1, -1] += 1
        spectra = {name: np.append(spectrum, 0) for name, spectrum in spectra.items()}
        spectra["missing"] = np.eye(values.shape[1])[-1]

    mean_squares = shares @ values**2
    totals = {name: spectrum @ mean_squares for name, spectrum in spectra.items()}
    return Shapes(
        values, {name: spectra[name] / total for name, total in totals.items() if total > _NO_VARIANCE}
    )


def _tamed_shapes(axis: Axis, rows: AdditiveRows) -> Shapes:
    """With the line held flat far from the rows, where its product with another would be vast."""
    shapes = shapes_of(axis, axis.masses(rows))
    if "line" in shapes.spectra and len(axis.knots) > 2:
        reach = _LONGEST_LINE / np.sqrt(shapes.spectra["line"][0])
        shapes.values[:, 0] = np.clip(shapes.values[:, 0], -reach, reach)
    return shapes


def _level_shapes(count: int) -> Shapes:
    """Orthonormal contrasts of equal variance: the levels are exchangeable random effects."""
    angles = np.outer(np.arange(count) + 0.5, np.arange(1, count)) * np.pi / count
    return Shapes(np.cos(angles), {"levels": np.ones(count - 1)})


def _curve_shapes(axis: Axis) -> Shapes:
    """A line in the feature's values, and then a line and bends in the order of its knots."""
    count = len(axis.knots)
    line = unit_range(np.clip(axis.knots, *axis.fences))[:, None]
    if count <= 2:
        return Shapes(line, {"line": np.ones(1)})

    order = np.arange(1.0, count)
    spectra = {
        "line": np.eye(count)[0],
        "smooth": np.append(0, order**-_SMOOTH_DECAY),
        "rough": np.append(0, order**-_ROUGH_DECAY),
    }
    if axis.has_every_value:
        spectra["values"] = np.append(0, np.ones(count - 1))
    return Shapes(np.hstack([line, _bends(count)]), spectra)


@lru_cache(maxsize=64)
def _bends(count: int) -> Matrix:
    """The Demmler-Reinsch basis of the second-difference penalty, without the constant."""
    differences = np.diff(np.eye(count), 2, axis=0)
    basis = np.linalg.eigh(differences.T @ differences)[1][:, 1:]
    line = np.arange(count) - (count - 1) / 2
    basis[:, 0] = line / np.linalg.norm(line)
    return basis


def _purified(shapes: Array, grid: Grid, rows: AdditiveRows) -> Matrix:
    """The residuals of the shapes on both margins, as in the weighted functional ANOVA."""
    outer, inner = (axis.size for axis in grid)
    margins = np.hstack([np.repeat(np.eye(outer), inner, axis=0), np.tile(np.eye(inner), (outer, 1))])
    weighted = margins.T @ CellDesign.of([grid], rows.values).gram(rows.mass / rows.mass.sum())
    normal = weighted @ margins + _PURIFYING_RIDGE * np.eye(outer + inner)
    return shapes - margins @ np.linalg.solve(normal, weighted @ shapes)


def coefficient_spans(terms: Sequence[SmoothTerm]) -> list[slice]:
    return spans_of([term.shapes.shape[1] for term in terms])


def cell_spans(terms: Sequence[SmoothTerm]) -> list[slice]:
    return spans_of([len(term.shapes) for term in terms])


def projected(terms: Sequence[SmoothTerm], by_cell: Matrix) -> Matrix:
    """Sums over cells, along the first axis, as sums over the terms' shapes."""
    spans = coefficient_spans(terms)
    by_shape = np.empty((spans[-1].stop, *by_cell.shape[1:]))
    cells = cell_spans(terms)

    def project(index: int) -> None:
        np.matmul(terms[index].shapes.T, by_cell[cells[index]], out=by_shape[spans[index]])

    threads.in_threads(project, range(len(terms)), work=by_cell.size)
    return by_shape


def cell_effects(terms: Sequence[SmoothTerm], coefficients: Vector) -> Vector:
    parts = zip(terms, coefficient_spans(terms), strict=True)
    return np.concatenate([term.shapes @ coefficients[span] for term, span in parts])
