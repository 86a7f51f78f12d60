"""The rules of `select` that compare columns, each run on what the last one left."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace

from covary._display.blocks import percent
from covary._display.result import EXACT, Exactness
from covary.messages import Message
from covary.selection.candidates import Candidates
from covary.selection.gains import Gains
from covary.selection.rules.codes import drop_codes
from covary.selection.rules.dependencies import drop_identities, drop_inflated
from covary.selection.rules.redundancy import drop_redundant

AUTO_CORRELATION = 0.9


@dataclass
class Pruning:
    """The columns that have been dropped so far. Each method is a rule, and drops more."""

    candidates: Candidates
    reasons: dict[int, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    exactness: Exactness = EXACT

    @property
    def remaining(self) -> list[int]:
        return [index for index in range(len(self.candidates.closeness.columns)) if index not in self.reasons]

    def drop_codes(self) -> None:
        self.reasons |= drop_codes(self.candidates)

    def drop_close(self, max_correlation: float | None) -> None:
        """None drops only copies."""
        self.reasons |= drop_redundant(self.candidates, self.remaining, max_correlation)

    def drop_close_unless_needed(self) -> None:
        """Two columns can be close, and the target still depend on how they differ."""
        self.drop_close(None)
        doubtful = drop_redundant(self.candidates, self.remaining, AUTO_CORRELATION)
        if not doubtful:
            return

        for index, gain in self._gains().needed(doubtful).items():
            note = Message(
                "{column!r} stays although it is {reason}: it explains {gain} more of the target's variance.",
                code="close_but_needed",
                column=self.candidates.closeness.columns[index].name,
                reason=doubtful.pop(index),
                gain=percent(gain).text,
            )
            self.notes.append(note)
        self.reasons |= doubtful

    def drop_dependent(self, max_vif: float | None) -> None:
        identities, notes = drop_identities(self.candidates, self._remaining_ordered())
        self.reasons |= identities
        self.notes += notes
        if max_vif is not None:
            self.reasons |= drop_inflated(self.candidates, self._remaining_ordered(), max_vif)

    def keep_best(self, k: int, *, max_correlation: float | None, max_vif: float | None) -> None:
        """The order of forward selection also decides which columns the limits and the identities cost."""
        self.drop_close(None)
        if not self.remaining:
            return
        gains = self._gains()
        order = gains.in_order(set(self.remaining))
        self.candidates = replace(self.candidates, preference={index: at for at, index in enumerate(order)})

        self.drop_close(max_correlation)
        self.drop_dependent(max_vif)
        if len(self.remaining) < len(order):
            order = gains.in_order(set(self.remaining))
        for index, gain in list(order.items())[k:]:
            self.reasons[index] = _outside_best(k, gain)

    def _gains(self) -> Gains:
        gains = Gains.of_or_screened(self.candidates, self.remaining)
        self.notes += gains.notes
        self.exactness = gains.exactness
        return gains

    def _remaining_ordered(self) -> list[int]:
        return [index for index in self.remaining if self.candidates.closeness.columns[index].has_numbers]


def _outside_best(k: int, gain: float) -> str:
    if math.isnan(gain):
        return f"not among the best {k:,}"
    return f"not among the best {k:,}: in its turn it adds {gain:.3f} to R²"
