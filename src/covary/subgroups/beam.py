"""Beam search for the one rule whose rows stand out most, net of what the rule costs to describe."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations_with_replacement
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from covary._numeric.arrays import Matrix, Vector
from covary.subgroups.residuals import StandardisedResiduals
from covary.subgroups.vocabulary import Vocabulary

FEWEST_ROWS = 10
"""Effective rows, in a segment and outside it."""
_BEAM_WIDTH = 6
_POLISHED = 2
_KEPT_PER_CONDITION = 0.96
"""A rule keeps this share of its gain for each condition, so that none is added for a trifle."""
_NARROW_SHARE = 0.05
_BREADTH_EXPONENT = 0.25
"""Beyond a narrow share of the rows, quality grows as n^0.75: a sharp group is more use than a broad one.

It scales gain and cost alike, so that it never turns a real group into one that does not repay its cost.
"""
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
        self,
        vocabulary: Vocabulary,
        residuals: StandardisedResiduals,
        least_size: float,
        signs: tuple[int, ...],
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
        """Coordinate ascent. Early conditions rested on diluted evidence, so each is redone or dropped."""
        while True:
            removals = combinations_with_replacement(sorted(scored.conditions), 2)
            parents = [scored.conditions.difference(removed) for removed in removals]
            rivals = [child for parent in parents for child in self._children(parent)]
            best = _ranked([scored, *rivals])[0]
            if best.quality <= scored.quality:
                return scored
            scored = best

    def _children(self, parent: frozenset[int]) -> list[Scored]:
        """The parent with one more condition: the best high and low rules of the best few features."""
        if parent not in self._known:
            rows = np.flatnonzero(self._is_open & self._vocabulary.meets(parent))
            sums = self._vocabulary.sums(self._residuals.addends, rows)
            self._known[parent] = [
                Scored(
                    float(quality[:, index].max()), parent | {index}, int(quality[:, index].argmax()), sign
                )
                for sign, quality in self._qualities(parent, sums)
                for index in self._best_of_features(quality.max(axis=0))
            ]
        return self._known[parent]

    def _qualities(self, parent: frozenset[int], sums: Matrix) -> Iterator[tuple[int, Matrix]]:
        """For each sign, gain less cost as outcomes × added conditions. It is −∞ where a rule will not do."""
        residuals = self._residuals
        inside, size, z = residuals.unpack(sums)
        outside, _, _ = residuals.unpack(self._totals - sums)
        is_allowed = (size >= self._least_size) & (np.minimum(inside, outside) >= FEWEST_ROWS)
        is_allowed[list(parent)] = False

        root_n = np.sqrt(np.maximum(inside, 1))
        breadth = np.maximum(size / self._size / _NARROW_SHARE, 1)
        kept = _KEPT_PER_CONDITION ** len(parent)
        costs = self._vocabulary.costs + self._vocabulary.costs[list(parent)].sum()
        for sign in self._signs:
            deviation = np.minimum(sign * z, sign * (z + residuals.offsets * root_n))
            gain = kept * (1 if sign > 0 else _KEPT_IF_LOW) * deviation**2
            # Cornish and Fisher's correction: by chance, a small group strays further into a long tail.
            stretch = 1 + np.maximum(sign * residuals.skewness, 0) * np.sqrt(costs) / (6 * root_n)
            quality = (gain - costs * stretch**2) * breadth**-_BREADTH_EXPONENT
            yield sign, np.where(is_allowed & (deviation > 0), quality, -np.inf)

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
