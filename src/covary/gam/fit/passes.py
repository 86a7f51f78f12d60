"""Fit a large table: the terms that a sample chose take Newton's steps on every row, a pass for each.

The first passes leave out one fold. The last predicts that fold, for the score, and then adds it to the fit.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from covary._data.table import Batch
from covary._engine.source import Source
from covary._numeric.arrays import Matrix, Vector
from covary._summaries.summary import SummaryTuple
from covary.gam.basis.design import CellDesign, Grid
from covary.gam.data.folds import in_first_fold
from covary.gam.data.reader import AdditiveReader
from covary.gam.data.rows import AdditiveRows
from covary.gam.data.sampling import BottomKSample
from covary.gam.fit import multinomial
from covary.gam.fit.equations import Equations, bucket_scores
from covary.gam.fit.irls import Fit, FitWithRows, toward
from covary.gam.fit.rare_levels import RareLevels
from covary.gam.fit.response import WorkingResponse, WorkingValues
from covary.gam.fit.scoring import Scorer
from covary.gam.fit.training import Trained
from covary.metrics.held_out import HeldOut

_MOST_PASSES = 8
_STEPS = 3
_TOLERANCE = 0.3
"""After a step of this root mean square, the one in the last pass leaves an error far below the noise."""
_CLASSES_TOLERANCE = 0.1
"""Three or more classes converge only linearly."""
_FAR = 1.5
"""A cell that clearly moves this far, such as a level too rare for the sample, needs another step."""
_CLEAR_Z = 3.0
_GRIDS_A_WIDTH = 3  # Long batches outweigh the merging of their cross-products.


@dataclass(frozen=True, eq=False)
class _Iterate:
    """All that a pass needs of a fit."""

    response: WorkingResponse
    grids: list[Grid]
    effects: Vector
    rare: RareLevels | None

    @classmethod
    def of(cls, fit: Fit, rare: RareLevels | None) -> _Iterate:
        return cls(fit.response, [term.grid for term in fit.terms], fit.effects, rare)


class _Applied(NamedTuple):
    """An iterate on a batch's rows."""

    design: CellDesign
    linear: Vector
    working: WorkingValues


class _Sums:
    """A dataclass whose fields add up or merge."""

    def merge(self, other: Self) -> Self:
        merged: dict[str, object] = {}
        for name, value in vars(self).items():
            if isinstance(value, Equations | RareLevels):
                merged[name] = value.merge(vars(other)[name])
            else:
                merged[name] = None if value is None else value + vars(other)[name]
        return type(self)(**merged)


@dataclass(frozen=True, eq=False)
class _TrainingSums(_Sums):
    equations: Equations
    rare: RareLevels | None


@dataclass(frozen=True, eq=False, kw_only=True)
class _LastSums(_Sums):
    held_out_gram: Matrix
    gradient: Vector
    pearson: float
    masses: Vector
    scores: Matrix
    rare: RareLevels | None


def train_in_passes(
    source: Source, reader: AdditiveReader, searched: Sequence[FitWithRows], sample: BottomKSample
) -> tuple[list[Trained], HeldOut]:
    """Each class's fit, or the one fit of a number, to every row, and their held-out score."""
    fits = [state.fit for state in searched]
    width = max(len(fit.terms) for fit in fits) // _GRIDS_A_WIDTH + 1
    fold = partial(source.fold, columns=reader.columns, label="Fitting", width=width)

    iterates = [_Iterate.of(fit, RareLevels.of(fit)) for fit in fits]
    damping, tolerance = (1.0, _TOLERANCE) if len(fits) == 1 else (multinomial.DAMPING, _CLASSES_TOLERANCE)
    for _ in range(_MOST_PASSES):
        training: Sequence[_TrainingSums] = fold(partial(_training_sums, reader, iterates)).parts
        equations = [sums.equations for sums in training]
        fits = [
            fit.smoothed(each.in_shapes(fit.terms), _STEPS) for fit, each in zip(fits, equations, strict=True)
        ]
        if all(map(partial(_has_settled, tolerance), iterates, fits, equations)):
            break
        iterates = [
            replace(old, effects=toward(old.effects, fit.effects, damping))
            for old, fit in zip(iterates, fits, strict=True)
        ]

    scorer = Scorer(tuple(fit.response for fit in fits))
    iterates = [_Iterate.of(fit, sums.rare) for fit, sums in zip(fits, training, strict=True)]
    tally, *last = fold(partial(_last_sums, reader, iterates, scorer)).parts
    held_out = scorer.held_out(tally, fitted_on=sample.n - tally.parts[0].value, folds=1)

    fits = [replace(fit, response=fit.response.reaching(sample.greatest_target)) for fit in fits]
    return list(map(_finished, fits, equations, last, searched)), held_out


def _applied(iterates: Sequence[_Iterate], rows: AdditiveRows) -> Iterator[_Applied]:
    """Classes need each other's scores first. Their designs are made again, to hold only one at a time."""
    responses = [iterate.response for iterate in iterates]
    linears = (CellDesign.of(each.grids, rows.values).times(each.effects) for each in iterates)
    for iterate, faced in zip(iterates, multinomial.facing_rivals(rows, responses, linears), strict=True):
        design = CellDesign.of(iterate.grids, rows.values)
        linear = design.times(iterate.effects)
        yield _Applied(design, linear, iterate.response.working(faced, linear))


def _training_sums(reader: AdditiveReader, iterates: Sequence[_Iterate], batch: Batch) -> SummaryTuple:
    rows = reader.read(batch)
    rows = rows.take(np.flatnonzero(~in_first_fold(rows, reader.groups)))
    parts = []
    for iterate, (design, linear, working) in zip(iterates, _applied(iterates, rows), strict=True):
        rare = iterate.rare and iterate.rare.in_rows(rows, working)
        parts.append(_TrainingSums(Equations.of(design, rows, working, linear), rare))
    return SummaryTuple(tuple(parts))


def _has_settled(tolerance: float, iterate: _Iterate, fit: Fit, equations: Equations) -> bool:
    if fit.response.family.is_linear:
        return True
    step = fit.effects - iterate.effects
    mean_square = step @ equations.gram @ step / equations.gram[0, 0]
    z_squared = step**2 * equations.gram.diagonal() / fit.posterior.dispersion
    is_far = (np.abs(step) > _FAR) & (z_squared > _CLEAR_Z**2)
    return bool(mean_square < tolerance**2 and not is_far.any())


def _last_sums(
    reader: AdditiveReader, iterates: Sequence[_Iterate], scorer: Scorer, batch: Batch
) -> SummaryTuple:
    rows = reader.read(batch)
    held_out = np.flatnonzero(in_first_fold(rows, reader.groups))
    parts = []
    linears = []
    for iterate, (design, linear, working) in zip(iterates, _applied(iterates, rows), strict=True):
        sums = _LastSums(
            held_out_gram=design.take(held_out).gram(working.weight[held_out]),
            gradient=design.sums(working.score),
            pearson=float(working.score @ working.residual),
            masses=design.sums(rows.mass),
            scores=bucket_scores(design, rows, working.score, is_grouped=reader.groups is not None),
            rare=iterate.rare and iterate.rare.in_rows(rows, working),
        )
        parts.append(sums)
        if iterate.rare:
            linear = linear + iterate.rare.at(rows.values)
        linears.append(linear[held_out])
    predicted = multinomial.predicted(scorer.responses, linears)
    return SummaryTuple((scorer.tally(rows.take(held_out), predicted), *parts))


def _finished(fit: Fit, training: Equations, last: _LastSums, searched: FitWithRows) -> Trained:
    """One more step, from the gradient of all the rows. The training rows' information is used again."""
    gram = training.gram + last.held_out_gram
    moment = gram @ fit.effects + last.gradient
    squares = last.pearson + float(fit.effects @ (moment + last.gradient))
    equations = replace(training, gram=gram, moment=moment, squares=squares, n=float(last.masses[0]))
    return Trained(
        fit.smoothed(equations.in_shapes(fit.terms), steps=0), last.masses, last.scores, searched, last.rare
    )
