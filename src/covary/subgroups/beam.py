"""Beam search for the one rule whose rows stand out most, net of what the rule costs to describe."""

from __future__ import annotations

from operator import attrgetter
from typing import NamedTuple

import numpy as np

from covary._numeric.arrays import Integers, Matrix, Vector
from covary.subgroups.residuals import Residuals
from covary.subgroups.vocabulary import Vocabulary

FEWEST_ROWS = 10
"""Effective rows, in a segment and outside it."""
_BEAM_WIDTH = 6
_POLISHED = 2
_KEPT_PER_CONDITION = 0.96
"""A rule keeps this share of its gain for each condition, so that none is added for a trifle."""
_NARROW_SHARE = 0.05
_BREADTH_EXPONENT = 0.2
"""Beyond a narrow share of the rows, gain grows as n^0.8: a sharp group is more use than a broad one."""
_KEPT_IF_LOW = 0.9
"""Of two halves, the high one is named."""


class Scored(NamedTuple):
    quality: float
    conditions: frozenset[int]
    outcome: int
    sign: int


class BeamSearch:
    """A rule's gain is z² = n (mean − overall mean)² ÷ variance, which is Klösgen's quality with a = ½.

    It is taken against the mean of the rows in play or of the whole table, whichever gives less. The first
    rules out an earlier rule's mirror image, and the second a group that only stands out in what is left.
    """

    def __init__(
        self, vocabulary: Vocabulary, residuals: Residuals, least_size: float, signs: tuple[int, ...]
    ) -> None:
        self._vocabulary = vocabulary
        self._residuals = residuals
        self._least_size = least_size
        self._signs = signs
        self._is_open = residuals.addends[0] > 0
        self._totals = residuals.addends.sum(axis=1, keepdims=True)
        self._size = residuals.unpack(self._totals)[1]
        self._starts = np.flatnonzero(np.diff(vocabulary.feature_of, prepend=-1))
        self._known: dict[frozenset[int], list[Scored]] = {}

    def best(self, depth: int) -> Scored | None:
        parents: list[frozenset[int]] = [frozenset()]
        finalists = []
        for _ in range(depth):
            beam = _ranked([child for parent in parents for child in self._children(parent)])[:_BEAM_WIDTH]
            if not beam:
                break
            finalists += beam
            parents = [scored.conditions for scored in beam]

        polished = [self._polished(scored) for scored in _ranked(finalists)[:_POLISHED]]
        return _ranked(polished)[0] if polished else None

    def _polished(self, scored: Scored) -> Scored:
        """Coordinate ascent. An early condition was chosen on diluted evidence, so each is chosen again."""
        while True:
            parents = [scored.conditions - {index} for index in sorted(scored.conditions)]
            rivals = [child for parent in parents for child in self._children(parent)]
            best = _ranked([scored, *rivals])[0]
            if best.quality <= scored.quality:
                return scored
            scored = best

    def _children(self, parent: frozenset[int]) -> list[Scored]:
        """The parent with one more condition: the best high and low rules of the best few features."""
        if parent not in self._known:
            z, shift, worth = self._statistics(np.flatnonzero(self._is_open & self._vocabulary.meets(parent)))
            worth[list(parent)] = 0
            costs = self._vocabulary.costs + self._vocabulary.costs[list(parent)].sum()
            worth *= _KEPT_PER_CONDITION ** len(parent)

            children = []
            for sign in self._signs:
                deviations = np.minimum(sign * z, sign * (z + shift))
                extreme = deviations.max(axis=0)
                gain = worth * (1 if sign > 0 else _KEPT_IF_LOW) * extreme**2
                quality = np.where((gain > 0) & (extreme > 0), gain - costs, -np.inf)
                children += [
                    Scored(float(quality[index]), parent | {index}, int(deviations[:, index].argmax()), sign)
                    for index in self._best_of_features(quality)
                ]
            self._known[parent] = children
        return self._known[parent]

    def _statistics(self, rows: Integers) -> tuple[Matrix, Matrix, Vector]:
        """For each condition in these rows: z, its shift to the table's mean, and its size's worth."""
        sums = self._vocabulary.sums(self._residuals.addends, rows)
        inside, size, z = self._residuals.unpack(sums)
        outside, _, _ = self._residuals.unpack(self._totals - sums)
        is_allowed = (size >= self._least_size) & (np.minimum(inside, outside) >= FEWEST_ROWS)
        breadth = np.maximum(size / self._size / _NARROW_SHARE, 1)
        return z, self._residuals.offsets * np.sqrt(inside), is_allowed * breadth**-_BREADTH_EXPONENT

    def _best_of_features(self, quality: Vector) -> list[int]:
        """One condition for each feature, so that neighbouring cuts cannot fill the beam."""
        peaks = np.maximum.reduceat(quality, self._starts)
        stops = [*self._starts[1:], len(quality)]
        return [
            int(self._starts[feature] + quality[self._starts[feature] : stops[feature]].argmax())
            for feature in np.argsort(-peaks, kind="stable")[:_BEAM_WIDTH]
            if peaks[feature] > -np.inf
        ]


def _ranked(rules: list[Scored]) -> list[Scored]:
    """Best first, and each rule once."""
    distinct: dict[frozenset[int], Scored] = {}
    for scored in sorted(rules, key=attrgetter("quality"), reverse=True):
        distinct.setdefault(scored.conditions, scored)
    return list(distinct.values())
