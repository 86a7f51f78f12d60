"""Three or more classes, as a multinomial logit: each has a score, and the probabilities are their softmax.

Given the other scores, a class's own is a logistic fit with an offset. All the classes take a partial Newton
step at once (a damped block Jacobi method, as in LogitBoost), so that none is singled out as the reference.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from covary._numeric.arrays import Matrix, Vector
from covary.gam.data.rows import AdditiveRows
from covary.gam.fit.equations import Equations
from covary.gam.fit.irls import FitWithRows, toward
from covary.gam.fit.response import WorkingResponse

DAMPING = 0.75
"""Two rival classes each take the whole step between them, so undamped steps would swing for ever."""
_TOLERANCE = 0.05
_MOST_ITERATIONS = 20


def softmax(scores: Matrix) -> Matrix:
    odds = np.exp(scores - scores.max(axis=0))
    return odds / odds.sum(axis=0)


def predicted(responses: Sequence[WorkingResponse], linears: Sequence[Vector]) -> Matrix:
    """A row for each fit: the one mean, or each class's probability."""
    if len(responses) == 1:
        return responses[0].predicted(linears[0])[None]
    return softmax(_scores(responses, linears))


def facing_rivals(
    rows: AdditiveRows, responses: Sequence[WorkingResponse], linears: Iterable[Vector]
) -> list[AdditiveRows]:
    """The rows for each fit, with the offset that turns its score into its log odds against the rest."""
    if len(responses) == 1:
        return [rows]
    scores = _scores(responses, linears)
    nothing = np.full((1, len(rows)), -np.inf)
    earlier = np.logaddexp.accumulate(np.vstack([nothing, scores[:-1]]))
    later = np.logaddexp.accumulate(np.vstack([nothing, scores[:0:-1]]))[::-1]
    return [replace(rows, offset=-rivals) for rivals in np.logaddexp(earlier, later)]


def fitted_together(states: list[FitWithRows]) -> list[FitWithRows]:
    """Carry on to convergence from fits that each took the others as given. One fit is left as it is."""
    if len(states) == 1:
        return states
    linears = [state.linear for state in states]
    for _ in range(_MOST_ITERATIONS):
        before = _at(states, linears)
        states = list(map(_stepped, before))
        if max(map(_step_size, before, states)) < _TOLERANCE:
            break
        linears = [toward(old.linear, new.linear, DAMPING) for old, new in zip(before, states, strict=True)]
    return _at(states, [state.linear for state in states])


def _scores(responses: Sequence[WorkingResponse], linears: Iterable[Vector]) -> Matrix:
    return np.array([response.offset + linear for response, linear in zip(responses, linears, strict=True)])


def _at(states: Sequence[FitWithRows], linears: Sequence[Vector]) -> list[FitWithRows]:
    faced = facing_rivals(states[0].rows, [state.fit.response for state in states], linears)
    return [
        replace(state, rows=rows, linear=linear)
        for state, rows, linear in zip(states, faced, linears, strict=True)
    ]


def _stepped(state: FitWithRows) -> FitWithRows:
    fit = state.fit
    equations = Equations.of(state.design, state.rows, state.working, state.linear).in_shapes(fit.terms)
    fit = fit.smoothed(equations, steps=1)
    return replace(state, fit=fit, linear=state.design.times(fit.effects))


def _step_size(before: FitWithRows, after: FitWithRows) -> float:
    return float(np.sqrt(np.average((after.linear - before.linear) ** 2, weights=before.working.weight)))
