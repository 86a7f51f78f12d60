"""Choose the pairs: screen all of them, fit the likeliest together, and drop those that fail a test."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from covary._numeric.inference import normal_quantile
from covary.gam.basis.axes import Axis
from covary.gam.basis.terms import SmoothTerm, coefficient_spans, pair_term
from covary.gam.data.rows import AdditiveRows
from covary.gam.fit.elimination import LEAST_GAIN, with_survivors
from covary.gam.fit.irls import FitWithRows
from covary.gam.fit.screening import Candidate, PairScreen, is_discrete

FALSE_ALARM = 0.02
"""The chance, shared among all pairs and classes, of keeping one where there is none."""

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
    state: FitWithRows,
    axes: Sequence[Axis],
    *,
    most: int,
    false_alarm: float,
    least_share: float,
    is_grouped: bool,
) -> FitWithRows:
    """The fit with up to this many pairs of the axes added."""
    if len(axes) < 2 or not most:
        return state
    screen = PairScreen.of(axes, state.rows)
    critical = float(normal_quantile(false_alarm / math.comb(len(axes), 2))) ** 2
    evidence_when_tried: dict[tuple[Axis, Axis], float] = {}

    for _ in range(_ROUNDS):
        posterior = state.fit.posterior
        least_gain = max(least_share, LEAST_GAIN) * posterior.equations.variation / posterior.dispersion
        found = _without_fitted(screen.candidates(state, _SCREEN_SLACK * least_gain), state)
        # A pair that failed is worth another try only if other pairs have since cleared the noise from it.
        found = [each for each in found if each.evidence > evidence_when_tried.get(each.axes, 0)]
        room = most - sum(len(term.grid) == 2 for term in state.fit.terms)
        least = max([_SCREEN_SLACK * critical, *(_SHARE_OF_BEST * best.evidence for best in found[:1])])
        tried = [candidate for candidate in found[: min(_TRIED_A_ROUND, room)] if candidate.evidence > least]
        evidence_when_tried |= {candidate.axes: candidate.evidence for candidate in tried}

        before = state
        state = with_survivors(state, _terms_for(tried, state), critical, is_grouped=is_grouped)
        if state is before or not _without_fitted(found, state):
            break
    return state


def with_given_pairs(state: FitWithRows, pairs: Sequence[tuple[Axis, Axis]]) -> FitWithRows:
    """The fit with these pairs, whatever the evidence."""
    found = [each for axes in pairs for each in PairScreen.of(axes, state.rows).candidates(state, least=-1)]
    terms = _terms_for(found, state)
    return state.refitted([*state.fit.terms, *terms], steps=_STEPS) if terms else state


def surplus_pairs(states: Sequence[FitWithRows], *, most: int) -> list[frozenset[str]]:
    """Each class chooses its own pairs. These are the ones beyond the strongest over all the classes."""
    strengths: dict[frozenset[str], float] = defaultdict(float)
    for state in states:
        posterior = state.fit.posterior
        for term, span in zip(state.fit.terms, coefficient_spans(state.fit.terms), strict=True):
            if len(term.grid) == 2:
                own = posterior.coefficients[span]
                strengths[frozenset(term.names)] += float(own @ posterior.equations.gram[span, span] @ own)
    return sorted(strengths, key=lambda pair: -strengths[pair])[most:]


def _without_fitted(candidates: Sequence[Candidate], state: FitWithRows) -> list[Candidate]:
    fitted = {frozenset(term.names) for term in state.fit.terms}
    return [each for each in candidates if frozenset(axis.feature.name for axis in each.axes) not in fitted]


def _terms_for(candidates: Sequence[Candidate], state: FitWithRows) -> list[SmoothTerm]:
    room = _ALL_CELLS - sum(len(term.shapes) for term in state.fit.terms if len(term.grid) == 2)
    terms = []
    for candidate in candidates:
        terms.append(pair_term(*_grid_for(candidate, state.rows, room), state.rows))
        room -= len(terms[-1].shapes)
    return [term for term in terms if term.spectra.size]


def _grid_for(candidate: Candidate, rows: AdditiveRows, room: int) -> tuple[Axis, Axis]:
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
