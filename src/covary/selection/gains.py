"""What the candidates add to one another's fit of the target, judged by one additive model of them all."""

from __future__ import annotations

import math
from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from covary._data.column import names_of
from covary._display.result import EXACT, Exactness
from covary.errors import CovaryError
from covary.gam.additive import fit_subsets
from covary.gam.results.subsets import Subsets
from covary.gam.specification import specify
from covary.messages import Message
from covary.selection.candidates import MERIT_DECIMALS, Candidates

MOST_MODELLED = 200
"""The model's time grows with the cube of its columns."""
_REAL_LOSS = 0.01
"""As a share of the whole fit."""
_CHANCE_CHI2 = 8.0
"""A loss must also pass this many times the residual variance of one row."""
_UNFITTABLE = {
    "too_few_rows": "there are too few rows",
    "too_many_classes": "the target has too many classes",
    "constant_target": "the target does not vary",
}


@dataclass(frozen=True, eq=False, kw_only=True)
class Gains:
    """Columns are named by their index among the candidates. A gain is a share of the target's variance."""

    modelled: dict[str, int]
    unmodelled: list[int]
    """In the order of the screen."""
    subsets: Subsets | None = None
    n: float = 0.0
    notes: list[str] = field(default_factory=list)
    exactness: Exactness = EXACT

    @classmethod
    def of(cls, candidates: Candidates, indices: Collection[int]) -> Gains:
        """Of too many columns, only the best by a screen are modelled."""
        target = candidates.relevance.target
        assert target is not None
        ranked = _screened(candidates, indices)
        modelled = ranked[:MOST_MODELLED]
        names = names_of(candidates.columns_at(modelled))

        source = candidates.source
        fitted = fit_subsets(specify(source, target.name, names), source)
        return cls(
            modelled=dict(zip(names, modelled, strict=True)),
            unmodelled=ranked[MOST_MODELLED:],
            subsets=fitted.subsets,
            n=fitted.n,
            notes=_screen_notes(len(ranked)),
            exactness=fitted.exactness,
        )

    @classmethod
    def of_or_screened(cls, candidates: Candidates, indices: Collection[int]) -> Gains:
        """Where no model can be fitted, the screen alone gives the order."""
        try:
            return cls.of(candidates, indices)
        except CovaryError as error:
            if error.code not in _UNFITTABLE:
                raise
            note = Message(
                "Columns are judged by their strength with the target and their closeness to one another: "
                "{cause} for a model of what each adds.",
                code="gains_not_modelled",
                cause=_UNFITTABLE[error.code],
            )
            return cls(modelled={}, unmodelled=_screened(candidates, indices), notes=[note])

    def in_order(self, among: Collection[int]) -> dict[int, float]:
        """Forward selection: each column's gain over those before it. It is NaN for one outside the model."""
        names = {name for name, index in self.modelled.items() if index in among}
        additions = self.subsets.forward(among=names) if self.subsets else []
        gains = [(self.modelled[addition.column], addition.gain) for addition in additions]
        gains += [(index, math.nan) for index in self.unmodelled if index in among]
        return dict(gains)

    def needed(self, doubtful: Collection[int]) -> dict[int, float]:
        """The doubtful columns that must stay for the others to go at no real cost, with their gains."""
        subsets = self.subsets
        if subsets is None:
            return {}
        whole_fit = subsets.explained(subsets.columns)
        tolerated = max(_REAL_LOSS * whole_fit, _CHANCE_CHI2 * (1 - whole_fit) / self.n)

        def lost_without(names: Collection[str]) -> float:
            return subsets.lost_without(names) if names else 0.0

        going = [name for name, index in self.modelled.items() if index in doubtful]
        needed = {}
        while (loss := lost_without(going)) > tolerated:
            losses = {name: lost_without(set(going) - {name}) for name in going}
            best = min(going, key=losses.__getitem__)
            needed[self.modelled[best]] = loss - losses[best]
            going.remove(best)
        return needed


def _screened(candidates: Candidates, indices: Collection[int]) -> list[int]:
    """Minimum redundancy, maximum relevance (mRMR): each in turn, by its strength less its mean closeness."""
    ranked = candidates.best_first(indices)  # This order breaks ties.
    merits = candidates.relevance.strengths(candidates.columns_at(ranked))
    merits *= candidates.coverage_discount(ranked)

    order: list[int] = []
    redundancy = np.zeros(len(ranked))
    for n_chosen in range(len(ranked)):
        best = int((merits - redundancy / max(n_chosen, 1)).round(MERIT_DECIMALS).argmax())
        order.append(ranked[best])
        merits[best] = -np.inf
        redundancy += candidates.closeness.absolute[ranked[best], ranked]
    return order


def _screen_notes(count: int) -> list[str]:
    if count <= MOST_MODELLED:
        return []
    note = Message(
        "What a column adds was measured for {most} of {count:,}: those with the most strength with the "
        "target, less their closeness to one another. The others follow in that order.",
        code="gains_screened",
        most=MOST_MODELLED,
        count=count,
    )
    return [note]
