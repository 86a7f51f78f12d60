"""How a column of numbers changed: a new unit, a shift, a wider spread, a pile at one value, or its shape.

Rank tests on the pooled bins say whether a change is real. The quantiles say how large it is, and its kind.
"""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from covary._display.blocks import number
from covary._numeric import inference
from covary.changes.change import Change, Evidence, Verdict, from_to, old_and_new
from covary.changes.pairing import ColumnPair
from covary.changes.tallies import CellTally
from covary.changes.two_samples import TwoSamples
from covary.changes.units import Conversion

_LEAST_DISPLACEMENT = 0.05
"""In standard deviations. Ranks would call the least nudge of tied or bounded values a large change."""
_LEAST_RESHAPING = 0.15
"""The same for a change of shape alone, as a new timetable or price list gives on a small scale."""
_NOTABLE_LOG_RATIO = math.log(1.25)
"""Beside a shift, a change of spread is told if it exceeds this by two standard errors."""
_CHECK_RULES = "Check any model or threshold that was set on the old rows."


def compare_numbers(pair: ColumnPair, tally: CellTally, alpha: float) -> Verdict:
    """Test a column of numbers. `tally` leaves out the missing values."""
    column = TwoSamples(pair.coding, pair.distributions, tally)
    pooled = tally.pooled_shares
    mid_ranks = np.cumsum(pooled) - pooled / 2
    normal_scores = np.where(pooled > 0, inference.normal_quantile(mid_ranks), 0)

    # Van der Waerden's test of a shift, and Klotz's of a spread.
    shift = Evidence("shift", abs(column.shift), tally.score_p(normal_scores))
    spread = Evidence("spread", abs(column.log_spread_ratio), tally.score_p(normal_scores**2))
    one_bin, is_changed = tally.test_each_cell("one bin", alpha)
    all_bins = tally.test_all_cells("all bins")
    evidence = [shift, spread, one_bin, all_bins]
    held = [test for test in evidence if test.holds(alpha)]
    if not held:
        return Verdict(evidence)

    pile = column.pile(is_changed)
    size = max((test.size for test in (shift, spread) if test in held), default=0.0)
    is_named = size > 0 or pile is not None or column.is_flag
    least = _LEAST_DISPLACEMENT if is_named else _LEAST_RESHAPING
    displacement = Evidence("displacement", column.displacement(), min(test.p for test in held), least)
    if not displacement.holds(alpha):
        return Verdict([displacement])

    if column.is_flag:
        change = _moved_share(column, one_bin.size)
    elif size and (conversion := column.conversion()):
        change = _rescaled(column, conversion, size)
    elif pile is not None and one_bin.size >= shift.size and not (size and column.has_only_moved(pile)):
        change = _piled(column, pile, one_bin.size)
    elif spread in held and spread.size > shift.size:
        change = _respread(column, size)
    elif shift in held:
        change = _shifted(column, size)
    else:
        change = _reshaped(column, max(test.size for test in held))
    return Verdict(evidence, [change])


def _moved_share(column: TwoSamples, size: float) -> Change:
    shares = column.tally.shares[:, 1]
    value = column.coding.column.notation.exact(column.coding.high)
    return Change(
        kind="shares",
        columns=[column.name],
        text=f"{column.name} is {value} {'more' if column.shift > 0 else 'less'} often: "
        f"{from_to(shares)} of rows.",
        action=_CHECK_RULES,
        size=size,
        picture=old_and_new(f"Rows with {value}", shares, are_shares=True),
    )


def _rescaled(column: TwoSamples, conversion: Conversion, size: float) -> Change:
    name, centres = column.centres()
    old, new = column.texts(centres)
    if not conversion.is_plain:
        text = (
            f"{column.name} {'rose' if conversion.factor > 1 else 'fell'} in proportion throughout its "
            f"range: its {name} went from {old} to {new}. That may be a real change, or a new unit."
        )
        return replace(_shifted(column, size), text=text)
    return Change(
        kind="unit",
        columns=[column.name],
        text=f"{column.name} seems to have changed unit: its new values {conversion.in_words()}. "
        f"Its {name} went from {old} to {new}.",
        action="If so, convert one table before you join or compare them.",
        size=size,
        picture=old_and_new(name.capitalize(), centres),
    )


def _shifted(column: TwoSamples, size: float) -> Change:
    name, centres = column.centres()
    old, new = column.texts(centres)
    direction = "up" if column.shift > 0 else "down"
    text = f"{column.name} shifted {direction}: its {name} went from {old} to {new}"
    noise = math.sqrt(np.sum(1 / column.tally.effective_rows))
    if abs(column.log_spread_ratio) > _NOTABLE_LOG_RATIO + 2 * noise:
        text += f", and its spread is {_spread_in_words(column)}"
    return Change(
        kind="shift",
        columns=[column.name],
        text=f"{text}.",
        action=_CHECK_RULES,
        size=size,
        picture=column.picture(),
    )


def _respread(column: TwoSamples, size: float) -> Change:
    old_low, old_high, new_low, new_high = column.texts(column.quantiles([0.05, 0.95]).ravel())
    was = f"was all {old_low}" if old_low == old_high else f"ran from {old_low} to {old_high}"
    now = f"is now all {new_low}" if new_low == new_high else f"now runs from {new_low} to {new_high}"
    return Change(
        kind="spread",
        columns=[column.name],
        text=f"{column.name} has a {'wider' if column.log_spread_ratio > 0 else 'narrower'} spread, "
        f"{_spread_in_words(column)}: its middle 90% {was}, and {now}.",
        action=_CHECK_RULES,
        size=size,
        picture=column.picture(),
    )


def _spread_in_words(column: TwoSamples) -> str:
    return f"{number(math.exp(column.log_spread_ratio), 2)} times what it was"


def _piled(column: TwoSamples, value: float, size: float) -> Change:
    shares = column.shares_at(value)
    shown = column.coding.column.notation.exact(value)
    return Change(
        kind="pile",
        columns=[column.name],
        text=f"{column.name} is exactly {shown} more often: {from_to(shares)} of rows.",
        action="Ask whether that is a default, a cap or a code for a missing value.",
        size=size,
        picture=old_and_new(f"Rows with {shown}", shares, are_shares=True),
    )


def _reshaped(column: TwoSamples, size: float) -> Change:
    """Told by the run of bins whose share changed most."""
    first, last = column.tally.most_changed_run()
    is_inside = np.isin(np.arange(column.coding.size), range(first, last + 1))
    shares = column.tally.split(is_inside).shares[:, 0]
    low, high = column.texts([column.bin_edges(first)[0], column.bin_edges(last)[1]])
    if first == 0:
        span = f"under {high}"
    elif last == column.coding.size - 1:
        span = f"of {low} or more"
    else:
        span = f"from {low} to under {high}"
    return Change(
        kind="shape",
        columns=[column.name],
        text=f"{column.name} changed shape: values {span} went {from_to(shares)} of rows.",
        action="Look for a new source of rows, or a new rule for recording it.",
        size=size,
        picture=old_and_new(f"Values {span}", shares, are_shares=True),
    )
