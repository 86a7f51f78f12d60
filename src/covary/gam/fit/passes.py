"""Fit a large table: the terms that a sample chose take Newton's steps on every row, a pass for each.

The first passes leave out one fold. The last predicts that fold, for the score, and then adds it to the fit.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from covary._data.table import Batch
from covary._engine.source import Source
from covary._numeric.arrays import Matrix, Vector
from covary._summaries.summary import SummaryTuple
from covary.gam.basis.design import Design, Grid
from covary.gam.data.folds import in_first_fold
from covary.gam.data.reader import Reader
from covary.gam.fit.equations import Equations, bucket_scores
from covary.gam.fit.fitted import as_predictions
from covary.gam.fit.irls import LONGEST_STEP, Fit, RowFit
from covary.gam.fit.response import Response
from covary.gam.fit.scoring import Scorer
from covary.gam.fit.training import Trained
from covary.metrics.held_out import HeldOut

_MOST_PASSES = 8
_STEPS = 2
_TOLERANCE = 0.3
"""After a step of this root mean square, the one in the last pass leaves an error far below the noise."""
_FAR = 1.5
"""A cell that clearly moves this far, such as a level too rare for the sample, needs another step."""
_CLEAR_Z = 3.0
_GRIDS_A_WIDTH = 3  # Long batches outweigh the merging of their cross-products.


class _Iterate(NamedTuple):
    """All that a pass needs of a fit."""

    response: Response
    grids: list[Grid]
    effects: Vector

    @classmethod
    def of(cls, fit: Fit) -> _Iterate:
        return cls(fit.response, [term.grid for term in fit.terms], fit.effects)


@dataclass(frozen=True, eq=False, kw_only=True)
class _LastSums:
    held_out_gram: Matrix
    gradient: Vector
    pearson: float
    masses: Vector
    scores: Matrix

    def merge(self, other: _LastSums) -> _LastSums:
        return _LastSums(**{name: value + vars(other)[name] for name, value in vars(self).items()})


def train_in_passes(
    source: Source, reader: Reader, searched: Sequence[RowFit], *, n: float
) -> tuple[list[Trained], HeldOut]:
    """Each class's fit, or the one fit of a number, to all `n` observations, and their held-out score."""
    fits = [state.fit for state in searched]
    width = max(len(fit.terms) for fit in fits) // _GRIDS_A_WIDTH + 1
    fold = partial(source.fold, columns=reader.columns, label="Fitting", width=width)

    iterates = [_Iterate.of(fit) for fit in fits]
    for _ in range(_MOST_PASSES):
        training: Sequence[Equations] = fold(partial(_training_equations, reader, iterates)).parts
        fits = [
            fit.smoothed(sums.in_shapes(fit.terms), _STEPS) for fit, sums in zip(fits, training, strict=True)
        ]
        if all(map(_has_settled, iterates, fits, training)):
            break
        iterates = list(map(_stepped, iterates, fits))

    scorer = Scorer(tuple(fit.response for fit in fits))
    tally, *last = fold(partial(_last_sums, reader, [_Iterate.of(fit) for fit in fits], scorer)).parts
    held_out = scorer.held_out(tally, fitted_on=n - tally.parts[0].value, folds=1)
    return list(map(_finished, fits, training, last, searched)), held_out


def _training_equations(reader: Reader, iterates: Sequence[_Iterate], batch: Batch) -> SummaryTuple:
    rows = reader.read(batch)
    rows = rows.take(np.flatnonzero(~in_first_fold(rows, reader.groups)))
    parts = []
    for response, grids, effects in iterates:
        design = Design.of(grids, rows.values)
        linear = design.times(effects)
        parts.append(Equations.of(design, rows, response.working(rows, linear), linear))
    return SummaryTuple(tuple(parts))


def _has_settled(iterate: _Iterate, fit: Fit, equations: Equations) -> bool:
    if fit.response.family.is_linear:
        return True
    step = fit.effects - iterate.effects
    mean_square = step @ equations.gram @ step / equations.gram[0, 0]
    z_squared = step**2 * equations.gram.diagonal() / fit.posterior.dispersion
    is_far = (np.abs(step) > _FAR) & (z_squared > _CLEAR_Z**2)
    return bool(mean_square < _TOLERANCE**2 and not is_far.any())


def _stepped(iterate: _Iterate, fit: Fit) -> _Iterate:
    step = np.clip(fit.effects - iterate.effects, -LONGEST_STEP, LONGEST_STEP)
    return iterate._replace(effects=iterate.effects + step)


def _last_sums(reader: Reader, iterates: Sequence[_Iterate], scorer: Scorer, batch: Batch) -> SummaryTuple:
    rows = reader.read(batch)
    held_out = np.flatnonzero(in_first_fold(rows, reader.groups))
    parts = []
    predicted = []
    for response, grids, effects in iterates:
        design = Design.of(grids, rows.values)
        linear = design.times(effects)
        working = response.working(rows, linear)
        sums = _LastSums(
            held_out_gram=design.take(held_out).gram(working.weight[held_out]),
            gradient=design.sums(working.score),
            pearson=float(working.score @ working.residual),
            masses=design.sums(rows.mass),
            scores=bucket_scores(design, rows, working.score, is_grouped=reader.groups is not None),
        )
        parts.append(sums)
        predicted.append(response.predicted(linear[held_out]))
    return SummaryTuple((scorer.tally(rows.take(held_out), as_predictions(predicted)), *parts))


def _finished(fit: Fit, training: Equations, last: _LastSums, searched: RowFit) -> Trained:
    """One more step, from the gradient of all the rows. The training rows' information is used again."""
    gram = training.gram + last.held_out_gram
    moment = gram @ fit.effects + last.gradient
    squares = last.pearson + float(fit.effects @ (moment + last.gradient))
    equations = replace(training, gram=gram, moment=moment, squares=squares, n=float(last.masses[0]))
    return Trained(fit.smoothed(equations.in_shapes(fit.terms), steps=0), last.masses, last.scores, searched)
