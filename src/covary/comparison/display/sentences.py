"""The answer in plain sentences. They claim no cause, and tell an unclear difference by its interval."""

import math
from collections.abc import Iterator

from covary._display.blocks import percent
from covary.comparison.display.answer import Answer
from covary.comparison.records import Difference, Part, group_names, is_clear
from covary.messages import Cell, Message, Option, concatenated
from covary.regression.estimates import Estimate

_MOST_PARTS = 2
_LEAST_PART = 0.1
"""As a share of the larger difference."""


def paragraphs(answer: Answer) -> list[Message]:
    """The finding, then how far to trust it."""
    leading = answer.leading
    if leading is None:
        return []
    overview = list(_overview(answer, leading))
    finding = [*overview, *_finding(answer, leading, has_overview=bool(overview))]
    return [concatenated(finding), concatenated(_cautions(answer, leading))]


def _overview(answer: Answer, leading: Difference) -> Iterator[Message]:
    """Of several groups, counting those that have an interval."""
    count = sum(each.adjusted.se >= 0 for each in answer.differences.values())
    if count < 2:
        return
    clear = [level for level, each in answer.differences.items() if is_clear(each.adjusted)]
    fields = {
        "held": _with_held(answer) if answer.held else "",
        "count": count,
        "reference": group_names(answer.reference),
        "leading": group_names(leading.level),
    }
    if not clear:
        yield Message(
            "Of {count:counted group} compared with {reference}{held}, none stands out from chance, which "
            "does not show that they are alike. The nearest to standing out is {leading}.",
            code="overview",
            **fields,
        )
        return
    yield Message(
        "Of {count:counted group} compared with {reference}{held}, {quantity} clearly differs for {levels}.",
        code="overview",
        quantity=_quantity(answer),
        levels=group_names(*clear),
        **fields,
    )
    if len(clear) > 1:
        yield Message("The clearest case is {leading}.", code="overview", leading=fields["leading"])


def _finding(answer: Answer, difference: Difference, has_overview: bool) -> Iterator[Message]:
    crude = difference.crude
    adjusted = difference.adjusted
    yield Message(
        "{opening}, {quantity} is {gap} {contrast}{interval}.",
        code="crude_difference",
        opening="Before adjustment" if answer.held else "Overall",
        quantity=_quantity(answer),
        gap=_gap(answer, crude.estimate),
        contrast=_contrast(answer, difference),
        interval=_interval(answer, crude),
    )
    if answer.held and math.isnan(adjusted.estimate):
        yield Message("It cannot be adjusted: {reason}.", code="not_estimable", reason=difference.reason)
        return

    if answer.held:
        is_reversed = is_clear(crude) and is_clear(adjusted) and crude.estimate * adjusted.estimate < 0
        yield Message(
            "With {held} held fixed, {verb} {gap}{interval}.",
            code="adjusted_difference",
            held="those" if has_overview and len(answer.held) > 1 else _held(answer),
            verb="the direction reverses: it is" if is_reversed else "it is",
            gap=_gap(answer, adjusted.estimate),
            interval=_interval(answer, adjusted),
        )
    if adjusted.se > 0 and not (is_clear(adjusted) or has_overview):
        yield Message("That interval includes 0, so the data leave the direction open.", code="unclear")
    yield from _parts(answer, difference)


def _parts(answer: Answer, difference: Difference) -> Iterator[Message]:
    """The largest, unless they are slight, or neither they nor the difference is beyond chance."""
    size = max(abs(difference.crude.estimate), abs(difference.adjusted.estimate))
    differs = is_clear(difference.crude) or is_clear(difference.adjusted)
    parts = {
        name: part
        for name, part in difference.explained.items()
        if abs(part) > _LEAST_PART * size and (differs or is_clear(part))
    }
    phrases = [
        Message(
            "the mix of {column!r} accounts for {part}{interval}",
            code="part",
            column=name,
            part=_signed(answer, parts[name]),
            interval=_signed_interval(answer, parts[name]),
        )
        for name in sorted(parts, key=lambda name: -abs(parts[name]))[:_MOST_PARTS]
    ]
    if phrases:
        yield Message(
            "Of the unadjusted figure, {parts}.",
            code="explained",
            parts=concatenated(phrases, ", and "),
        )


def _cautions(answer: Answer, difference: Difference) -> Iterator[Message]:
    adjusted = difference.adjusted
    if difference.level in answer.poor_overlap:
        yield Message("There is little overlap, so treat the adjusted figure warily.", code="poor_overlap")
    if answer.unclustered:
        yield Message(
            "The intervals are too narrow if rows come in groups by {column!r}, as they seem to.",
            code="unclustered",
            column=answer.unclustered,
        )
    if answer.held and is_clear(adjusted):
        yield from _sensitivity(answer, difference)

    if answer.held:
        yield Message(
            "These figures do not show why a difference arises. Holding fixed a step on the path from {by!r} "
            "to {target!r} hides part of it.",
            code="not_causal",
            by=answer.by,
            target=answer.target,
        )
    else:
        yield Message(
            "Nothing is held fixed, and this does not show why a difference arises.", code="not_causal"
        )
    yield from _candidates(answer)


def _candidates(answer: Answer) -> Iterator[Message]:
    columns = [name for name in answer.candidates if name != answer.unclustered]
    if not columns:
        return
    if answer.held:
        template = (
            "The figure would move if {columns:listed 4} were also held fixed, which is right only for what "
            "is settled before {target!r}."
        )
    else:
        template = (
            "The figure would move if {columns:listed 4} were held fixed. Add a column to {option} only if "
            "it is settled before {target!r}. Holding fixed a step on the path hides part of a difference."
        )
    yield Message(template, code="candidates", columns=columns, option=Option("given"), target=answer.target)


def _sensitivity(answer: Answer, difference: Difference) -> Iterator[Message]:
    low, high = difference.range
    if low * high < 0:
        yield Message(
            "Its direction depends on what is held fixed: other choices among these columns give from {low} "
            "to {high}.",
            code="sign_changes",
            low=_gap(answer, low),
            high=_gap(answer, high),
        )

    yardstick = ""
    if difference.strongest:
        yardstick = Message(
            "; the strongest measured one, {column!r}, scores {strength} on that scale",
            code="strongest",
            column=difference.strongest.column,
            strength=percent(difference.strongest.strength).text,
        )
    yield Message(
        "To erase the adjusted difference, an unmeasured column would have to explain {share} of the "
        "leftover variance of both {by!r} and {target!r}{yardstick}.",
        code="robustness",
        share=percent(difference.robustness).text,
        by=answer.by,
        target=answer.target,
        yardstick=yardstick,
    )


def _quantity(answer: Answer) -> Message:
    if not answer.is_share:
        return Message("mean {target!r}", code="quantity", target=answer.target)
    return Message(
        "the share with {target!r} = {level}",
        code="quantity",
        target=answer.target,
        level=Cell(answer.positive),
    )


def _held(answer: Answer) -> Message:
    return Message("{columns:listed 5}", code="held", columns=answer.held)


def _with_held(answer: Answer) -> Message:
    return Message(", with {columns} held fixed", code="held", columns=_held(answer))


def _contrast(answer: Answer, difference: Difference) -> Message:
    if answer.is_slope:
        return Message("for each extra {step} of {by!r}", code="contrast", step=answer.step, by=answer.by)
    return Message(
        "where {by!r} is {level} than where it is {reference}",
        code="contrast",
        by=answer.by,
        level=Cell(difference.level),
        reference=Cell(answer.reference),
    )


def _size(answer: Answer, value: float, unit: str = " percentage points") -> str:
    return f"{answer.difference(abs(value))}{unit if answer.is_share else ''}"


def _gap(answer: Answer, value: float, unit: str = " percentage points") -> str:
    return f"{_size(answer, value, unit)} {'lower' if value < 0 else 'higher'}"


def _interval(answer: Answer, estimate: Estimate) -> str:
    if not estimate.se > 0:
        return "" if estimate.se == 0 else " (its error is unknown)"
    low, high = estimate.ci_low, estimate.ci_high
    if not is_clear(estimate):
        return f" ({answer.interval_name}: {_gap(answer, low, '')} to {_gap(answer, high, '')})"
    nearer, farther = sorted([low, high], key=abs)
    return f" ({answer.interval_name}: {_size(answer, nearer, '')} to {_gap(answer, farther, '')})"


def _signed(answer: Answer, value: float, unit: str = " points") -> str:
    return f"{'−' if value < 0 else '+'}{_size(answer, value, unit)}"


def _signed_interval(answer: Answer, part: Part) -> str:
    return (
        f" ({_signed(answer, part.ci_low, '')} to {_signed(answer, part.ci_high, '')})" if part.se > 0 else ""
    )
