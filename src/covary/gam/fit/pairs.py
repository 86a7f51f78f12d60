"""Choose the pairs: screen all of them, fit the likeliest together, and drop those that fail a test."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from covary._numeric.arrays import Matrix, Vector
from covary._numeric.inference import normal_quantile
from covary.gam.basis.axes import Axis
from covary.gam.basis.design import Design
from covary.gam.basis.terms import Term, coefficient_spans, pair_term, projected
from covary.gam.data.rows import Rows
from covary.gam.fit.equations import Equations, bucket_scores
from covary.gam.fit.irls import Fit, RowFit
from covary.gam.fit.screening import Candidate, PairScreen, evidence, is_discrete

FALSE_ALARM = 0.02
"""The chance, shared among all pairs and classes, of keeping one where there is none."""
LEAST_GAIN = 0.001
"""A pair must account for this share of the target's variation, however sure it is."""

_ROUNDS = 3
_TRIED_A_ROUND = 6
_SCREEN_SLACK = 0.5  # The screen is the less powerful test, so it asks for this share of the evidence.
_SHARE_OF_BEST = 0.02
_BASE_CELLS = (49, 144)
_CELLS_A_ROOT_ROW = 2.5
_MOST_CELLS = 600
_ALL_CELLS = 1000
"""Once the pairs have this many cells, later ones get only the base number."""
_DETAIL_A_CELL = 1.0
_FEWEST_KNOTS = 3
_STEPS = 5


def with_chosen_pairs(
    state: RowFit, axes: Sequence[Axis], *, most: int, false_alarm: float, is_grouped: bool
) -> RowFit:
    """The fit with up to this many pairs of the axes added."""
    if len(axes) < 2 or not most:
        return state
    screen = PairScreen.of(axes, state.rows)
    critical = float(normal_quantile(false_alarm / math.comb(len(axes), 2))) ** 2
    evidence_when_tried: dict[tuple[Axis, Axis], float] = {}

    for _ in range(_ROUNDS):
        posterior = state.fit.posterior
        least_gain = LEAST_GAIN * posterior.equations.variation / posterior.dispersion
        found = _without_fitted(screen.candidates(state, _SCREEN_SLACK * least_gain), state)
        # A pair that failed is worth another try only if other pairs have since cleared the noise from it.
        found = [each for each in found if each.evidence > evidence_when_tried.get(each.axes, 0)]
        room = most - sum(len(term.grid) == 2 for term in state.fit.terms)
        least = max([_SCREEN_SLACK * critical, *(_SHARE_OF_BEST * best.evidence for best in found[:1])])
        tried = [candidate for candidate in found[: min(_TRIED_A_ROUND, room)] if candidate.evidence > least]
        evidence_when_tried |= {candidate.axes: candidate.evidence for candidate in tried}

        before = state
        state = _with_survivors(state, tried, critical, is_grouped) if tried else state
        if state is before or not _without_fitted(found, state):
            break
    return state


def with_given_pairs(state: RowFit, pairs: Sequence[tuple[Axis, Axis]]) -> RowFit:
    """The fit with these pairs, whatever the evidence."""
    found = [each for axes in pairs for each in PairScreen.of(axes, state.rows).candidates(state, least=-1)]
    terms = _terms_for(found, state)
    return state.refitted([*state.fit.terms, *terms], steps=_STEPS) if terms else state


def surplus_pairs(states: Sequence[RowFit], *, most: int) -> list[frozenset[str]]:
    """Each class chooses its own pairs. These are the ones beyond the strongest over all the classes."""
    strengths: dict[frozenset[str], float] = defaultdict(float)
    for state in states:
        posterior = state.fit.posterior
        for term, span in zip(state.fit.terms, coefficient_spans(state.fit.terms), strict=True):
            if len(term.grid) == 2:
                own = posterior.coefficients[span]
                strengths[frozenset(term.names)] += own @ posterior.equations.gram[span, span] @ own
    return sorted(strengths, key=lambda pair: -strengths[pair])[most:]


def _without_fitted(candidates: Sequence[Candidate], state: RowFit) -> list[Candidate]:
    fitted = [set(term.names) for term in state.fit.terms]
    return [each for each in candidates if {axis.feature.name for axis in each.axes} not in fitted]


def _terms_for(candidates: Sequence[Candidate], state: RowFit) -> list[Term]:
    room = _ALL_CELLS - sum(len(term.shapes) for term in state.fit.terms if len(term.grid) == 2)
    terms = []
    for candidate in candidates:
        terms.append(pair_term(*_grid_for(candidate, state.rows, room), state.rows))
        room -= len(terms[-1].shapes)
    return [term for term in terms if term.spectra.size]


def _grid_for(candidate: Candidate, rows: Rows, room: int) -> tuple[Axis, Axis]:
    """The stronger the pair, the finer its grid. Levels and codes that matter are kept apart."""
    base = float(np.clip(_CELLS_A_ROOT_ROW * math.sqrt(rows.count.sum()), *_BASE_CELLS))
    most = max(min(room, _MOST_CELLS), base)
    cells = min(base + candidate.detail / _DETAIL_A_CELL, most)

    def is_kept_whole(side: int) -> bool:
        axis = candidate.axes[side]
        return axis.feature.is_nominal or (is_discrete(axis) and candidate.in_full[side])

    # Whichever cannot be thinned, or else the shorter, is sized first, and the other has what is left.
    sides = sorted(range(2), key=lambda side: (not is_kept_whole(side), candidate.axes[side].size))
    first, second = (candidate.axes[side] for side in sides)
    first = first.thinned(
        int(most / _FEWEST_KNOTS) if is_kept_whole(sides[0]) else round(math.sqrt(cells)), rows
    )
    if is_kept_whole(sides[1]):
        cells = most
    return first, second.thinned(max(int(cells / first.size), _FEWEST_KNOTS), rows)


def _with_survivors(state: RowFit, tried: Sequence[Candidate], critical: float, is_grouped: bool) -> RowFit:
    """Backward elimination among the new pairs. It gives `state` itself if none is left.

    The tests are of one step from `state`. At convergence, a pair that separates two classes would look weak.
    """
    n_old = len(state.fit.terms)
    terms = [*state.fit.terms, *_terms_for(tried, state)]
    design = Design.of([term.grid for term in terms], state.rows.values)
    equations = Equations.of(design, state.rows, state.working, state.linear).in_shapes(terms)
    fit = state.fit.smoothed(equations, _STEPS, terms)
    scores = projected(terms, bucket_scores(design, state.rows, state.working.score, is_grouped=is_grouped).T)

    least_gain = LEAST_GAIN * fit.posterior.equations.variation
    while len(fit.terms) > n_old:
        tests = [_test(fit, span, scores) for span in coefficient_spans(fit.terms)[n_old:]]
        margins = np.array([min(test.evidence / critical, test.gain / least_gain) for test in tests])
        n_failed = np.count_nonzero(margins < 1)
        if not n_failed:
            return state.moved_to(fit)

        # Pairs that stand in for each other all look weak, so only the weaker half of them goes at once.
        dropped = n_old + np.argsort(margins)[: (n_failed + 1) // 2]
        is_kept = ~np.isin(np.arange(len(fit.terms)), dropped)
        kept = np.flatnonzero(np.repeat(is_kept, [term.shapes.shape[1] for term in fit.terms]))
        terms = [term for term, keep in zip(fit.terms, is_kept, strict=True) if keep]
        scores = scores[kept]
        fit = fit.smoothed(fit.posterior.equations.only(kept), steps=1, terms=terms)
    return state


@dataclass(frozen=True)
class _Test:
    evidence: float
    gain: float
    """The fall in the sum of squares, beyond chance."""


def _test(fit: Fit, span: slice, scores: Matrix) -> _Test:
    """A term's marginal likelihood ratio, or its robust evidence if that is less.

    Uneven noise, outliers and clusters spread the buckets' scores more than the model expects. The Wald
    statistic is then matched to a χ² by that spread's first two moments (Rao and Scott's correction).
    """
    posterior = fit.posterior
    is_inside = (posterior.active >= span.start) & (posterior.active < span.stop)
    if not is_inside.any():
        return _Test(0.0, 0.0)

    sd: Vector = np.sqrt(posterior.prior[posterior.active])
    lower_rows = posterior.root[is_inside.argmax() :]  # Those above are 0 in the term's columns.
    covariance = lower_rows[:, is_inside].T @ lower_rows
    factor = np.linalg.cholesky(covariance[:, is_inside])
    whitening = np.linalg.inv(factor)
    wald = np.sum((whitening @ (posterior.coefficients[posterior.active] / sd)[is_inside]) ** 2)
    log_ratio = wald + 2 * np.log(factor.diagonal()).sum()

    sensitivity = whitening @ covariance
    df = len(factor) - np.sum(sensitivity**2)
    spread = sensitivity @ (sd[:, None] * scores[posterior.active] / posterior.dispersion)
    mean = np.sum(spread**2)
    robust = np.inf
    if mean > df:
        effective_df = np.asarray(mean**2 / np.sum((spread.T @ spread) ** 2))
        robust = float(evidence(wald / mean * effective_df, effective_df))
    return _Test(min(log_ratio, robust), (wald - df) * posterior.dispersion)
