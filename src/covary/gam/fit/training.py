"""Fit and score a model whose distinct rows are all in the sample, with no further pass."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from covary._numeric import threads
from covary._numeric.arrays import Matrix, Vector
from covary.gam.data.folds import FOLDS, FoldGroups, FoldSplit, split
from covary.gam.data.rows import AdditiveRows
from covary.gam.fit.equations import bucket_scores
from covary.gam.fit.fitted import Fitted, predictions_of
from covary.gam.fit.irls import Fit, FitWithRows
from covary.gam.fit.rare_levels import RareLevels
from covary.gam.fit.scoring import Scorer
from covary.gam.fit.search import TermSearch
from covary.metrics.held_out import HeldOut

_ENOUGH_HELD_OUT = 4000
"""Folds are held out in turn until about this many rows have been predicted."""


@dataclass(frozen=True, eq=False)
class Trained:
    """A fit to every row, with what its bands and importances are found from."""

    fit: Fit
    masses: Vector
    """By cell."""
    scores: Matrix
    """From `bucket_scores`."""
    searched: FitWithRows
    """The fit that chose its terms."""
    rare: RareLevels | None


def train_in_memory(state: FitWithRows, *, is_grouped: bool) -> Trained:
    scores = bucket_scores(state.design, state.rows, state.working.score, is_grouped=is_grouped)
    rare = RareLevels.of(state.fit)
    rare = rare and rare.in_rows(state.rows, state.working)
    return Trained(state.fit, state.design.sums(state.rows.mass), scores, state, rare)


def _fitted(state: FitWithRows) -> Fitted:
    trained = train_in_memory(state, is_grouped=False)
    fitted = Fitted.of(state.fit, trained.masses)
    if trained.rare:
        fitted = trained.rare.added_to(fitted, state.fit.response.scale(1.0))
    return fitted


def cross_validate(
    search: TermSearch, rows: AdditiveRows, groups: FoldGroups | None, fits: Sequence[Fit]
) -> HeldOut:
    """Nested cross-validation: each fold's knots, link, smoothness and pairs are found again without it."""
    wanted = FOLDS if groups else min(math.ceil(FOLDS * _ENOUGH_HELD_OUT / len(rows)), FOLDS)
    splits = [split(rows, groups, fold) for fold in range(wanted)]
    splits = [parts for parts in splits if all(map(len, parts))]

    def predict(parts: FoldSplit) -> Matrix:
        training, testing = parts
        return predictions_of(list(map(_fitted, search.run(training))), testing.values)

    work = rows.values.size * len(rows.values)
    predicted = threads.in_threads(predict, splits, work=work, label="Cross-validating")
    held_out = [testing for _, testing in splits]
    fitted_on = [training.count.sum() for training, _ in splits]
    scorer = Scorer(tuple(fit.response for fit in fits))
    tally = scorer.tally(AdditiveRows.joined(held_out), np.hstack(predicted))
    return scorer.held_out(tally, fitted_on=float(np.mean(fitted_on)), folds=len(held_out))
