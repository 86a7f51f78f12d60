"""Values that pile at a cap or a floor, as where a scale stops or large values are cut off."""

from __future__ import annotations

from covary._data.column import Column
from covary.analysis.structure.preview import Preview
from covary.analysis.structure.record import Decision, Structure
from covary.analysis.thresholds.structure import PILES
from covary.analysis.wording import ALL_DIGITS, value_text
from covary.messages import Message
from covary.report.picture import Picture

_FLOOR = 1
_CAP = -1
"""The step that reads a sorted array from that end."""


def find_piles(preview: Preview, structure: Structure) -> Structure:
    """A feature's floor is not told: it is nearly always a true 0."""
    told = {name for decision in structure.decisions for name in decision.left_as_is}
    target = preview.target
    ends = [(column, _CAP) for column in preview.free(structure)]
    if target and not structure.event:
        is_count = structure.family in ("poisson", "negbin")
        ends = [(target, _CAP), *([] if is_count else [(target, _FLOOR)]), *ends]

    for column, end in ends:
        if column.name not in told and _piles(preview, column, end):
            structure = structure.telling(_decision(preview, column, end))
    return structure


def _piles(preview: Preview, column: Column, end: int) -> bool:
    if column.kind not in ("discrete", "continuous"):
        return False
    distribution = preview.distribution(column)
    if distribution.distinct < PILES.fewest_values:
        return False
    if column is not preview.target and distribution.high in PILES.whole_shares:
        return False
    counts = distribution.counts[::end]
    least_share = PILES.least_share if column is preview.target else PILES.least_feature_share
    rivals = counts[1 : 1 + PILES.neighbours].max()
    if column is not preview.target:  # One of several common values is a habit, and no limit.
        rivals = max(rivals, PILES.feature_margin / PILES.least_ratio * counts[1:].max())
    return bool(counts[0] >= max(PILES.fewest_rows, least_share * distribution.n, PILES.least_ratio * rivals))


def _decision(preview: Preview, column: Column, end: int) -> Decision:
    distribution = preview.distribution(column)
    values = distribution.values[::end][: 1 + PILES.neighbours].tolist()
    counts = distribution.counts[::end][: 1 + PILES.neighbours].tolist()
    is_target = column is preview.target
    remedy = None
    if is_target:
        action = Message(
            "If the true values go beyond it, every slope is too flat. A quantile away from the pile is "
            "less affected:",
            code="target_pile",
        )
        quantile = _clear_quantile(counts[0] / distribution.n, end)
        remedy = ("regress", {"target": column.name, "quantile": quantile})
    else:
        action = Message(
            "Read that value as 'this or more', and give it a flag of its own in a model.",
            code="feature_pile",
        )
    return Decision(
        kind="censored",
        columns=[column.name],
        text=Message(
            "{column} piles up at its {end}: {rows:counted row} ({share:.1%}) have exactly {value}, "
            "against at most {rival:,.0f} for any value near it.",
            code="pile",
            column=column.name,
            end="floor" if end == _FLOOR else "cap",
            rows=counts[0],
            share=counts[0] / distribution.n,
            value=value_text(column, values[0], ALL_DIGITS),
            rival=max(counts[1:]),
        ),
        action=action,
        remedy=remedy,
        value=values[0],
        importance=PILES.importance(has_target=is_target),
        picture=Picture(
            "columns",
            f"rows by {column.name}",
            [value_text(column, value, 6) for value in values[::end]],
            counts[::end],
        ),
    )


def _clear_quantile(piled_share: float, end: int) -> float:
    """The middle of the rows that are not in the pile."""
    return min(max(round(0.5 + end * piled_share / 2, 1), 0.1), 0.9)
