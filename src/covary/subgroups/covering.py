"""Sequential covering: each rule is sought among the rows that the earlier ones left."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from covary._numeric.arrays import Mask, Matrix, Vector
from covary._summaries.distribution import Distribution
from covary.subgroups.beam import BeamSearch, Scored
from covary.subgroups.conditions import Rule
from covary.subgroups.residuals import StandardisedResiduals
from covary.subgroups.rows import TargetRows
from covary.subgroups.vocabulary import Vocabulary

_ROUNDS_A_SEGMENT = 2
_MOST_NESTING = 0.5
_LEAST_OWN_SHARE = 1 / 3
"""Of a rule's excess over the overall mean, the part that must lie outside the earlier rules."""
_WINSORISED_SHARE = 0.005


@dataclass(frozen=True, eq=False)
class Proposal:
    rule: Rule
    outcome: int
    sign: int
    """1 if the outcome is high there, and −1 if it is low."""
    is_new: bool
    """False for a rule that restates an earlier one. It is never reported, but its rows are accounted for."""


def propose(
    vocabulary: Vocabulary, rows: TargetRows, sizes: Vector, *, depth: int, k: int, min_share: float
) -> list[Proposal]:
    """Rules in the order found, of which at most `k` are new."""
    covering = _Covering(vocabulary, replace(rows, outcomes=_winsorised(rows)), sizes, depth, min_share)
    is_open = np.ones(len(sizes), bool)
    proposals: list[Proposal] = []
    found: list[Scored] = []

    while len(found) < k and len(proposals) < _ROUNDS_A_SEGMENT * k:
        best = covering.best_among(is_open)
        if best is None or best.quality < 0:
            break
        if found and best.outcome not in {scored.outcome for scored in found}:
            # A new class's rule must also tell it from the classes whose rows were set aside.
            best = covering.best_for_class(best.outcome) or best

        is_new = not found or covering.is_new(best, found)
        proposals.append(Proposal(vocabulary.rule(best.conditions), best.outcome, best.sign, is_new))
        if is_new:
            found.append(best)
        is_open = is_open & ~vocabulary.meets(best.conditions)
    return proposals


@dataclass(frozen=True, eq=False)
class _Covering:
    vocabulary: Vocabulary
    rows: TargetRows
    sizes: Vector
    depth: int
    min_share: float

    def best_among(self, is_open: Mask) -> Scored | None:
        return self._search(self.rows, is_open) if is_open.any() else None

    def best_for_class(self, outcome: int) -> Scored | None:
        rows = replace(self.rows, outcomes=self.rows.outcomes[[outcome]])
        best = self._search(rows, np.ones(len(self.sizes), bool))
        return best._replace(outcome=outcome) if best else None

    def _search(self, rows: TargetRows, among: Mask) -> Scored | None:
        # Of several classes, one is rare only where another is common.
        signs = (1, -1) if len(self.rows.outcomes) == 1 else (1,)
        residuals = StandardisedResiduals.of(rows, self.sizes, among)
        return BeamSearch(self.vocabulary, residuals, self.min_share * self.sizes.sum(), signs).best(
            self.depth
        )

    def is_new(self, scored: Scored, found: list[Scored]) -> bool:
        """Whether a rule stands out in the whole table, and is no near copy, parent or child of others."""
        inside = self.vocabulary.meets(scored.conditions)
        if any(
            _nesting(inside, self.vocabulary.meets(other.conditions), self.sizes) > _MOST_NESTING
            for other in found
        ):
            return False
        overall = StandardisedResiduals.of(self.rows, self.sizes, np.ones(len(inside), bool))
        _, _, z = overall.unpack(overall.addends @ inside[:, None])
        cost = self.vocabulary.costs[list(scored.conditions)].sum()
        if scored.sign * z[scored.outcome, 0] <= np.sqrt(cost):
            return False

        alike = [other for other in found if (other.outcome, other.sign) == (scored.outcome, scored.sign)]
        is_told = np.any([self.vocabulary.meets(other.conditions) for other in alike], axis=0)
        excess = scored.sign * overall.weighted_scores[scored.outcome]
        if excess @ (inside & ~is_told) < _LEAST_OWN_SHARE * (excess @ inside):
            return False

        # A condition that does not sharpen the rule serves only to steer it round the earlier ones.
        parents = [self.vocabulary.meets(scored.conditions - {index}) for index in scored.conditions]
        groups = np.array([inside, *parents])
        own_mean, *parent_means = groups @ excess / (groups @ overall.addends[0])
        return bool(own_mean > max(parent_means))


def _winsorised(rows: TargetRows) -> Matrix:
    """So that the search does not chase a few wild values. A rare event is left as it is."""
    distribution = Distribution.of(rows.outcomes[0], rows.count)
    low, high = distribution.quantiles([_WINSORISED_SHARE, 1 - _WINSORISED_SHARE], sample=False)
    if distribution.distinct <= 2 or low == high:
        return rows.outcomes
    return rows.outcomes.clip(low, high)


def _nesting(first: Mask, second: Mask, sizes: Vector) -> float:
    """Loevinger's H: 0 if two groups overlap as by chance, and 1 if either lies within the other."""
    share_first, share_second, share_both = np.array([first, second, first & second]) @ sizes / sizes.sum()
    by_chance = share_first * share_second
    return float((share_both - by_chance) / (min(share_first, share_second) - by_chance))
