"""`focus`: each column that the user asks about, with its crude and adjusted difference, however small."""

import math
from collections.abc import Iterator

from covary._data.column import Column, names_of
from covary._display.blocks import cell_text, minus, number
from covary.analysis.calls import adjusting_call
from covary.analysis.detector import Context, Detector, Stage
from covary.analysis.finding import INSIGHT, Finding
from covary.analysis.model.adjusting import Adjustment
from covary.analysis.model.comparisons import held_for_focus
from covary.analysis.model.contrasts import Contrast
from covary.analysis.pictures import value_bars
from covary.analysis.thresholds.target import FOCUS
from covary.analysis.wording import ALL_DIGITS, joined
from covary.comparison.result import Comparison
from covary.messages import Message
from covary.regression.estimates import Estimate

_Telling = tuple[str, float, float]
"""The sentences, and the crude and the adjusted difference."""


def find_focus(context: Context) -> Iterator[Finding]:
    study = context.study
    fit = context.fit
    target = study.target
    if target is None:
        return
    bars = fit.response.difference_bars if fit.response else value_bars
    for name in study.structure.focus:
        column = study.described[name]
        held = held_for_focus(study, column, fit.features, fit.gains) if column in fit.features else []
        comparison = fit.comparisons.get(name)
        telling = (comparison and _compared(comparison)) or _modelled(context, column, held)
        text, crude, adjusted = telling or (f"{name} varies too little to show a link.", math.nan, math.nan)
        action: str = "Check that it is the column that you meant."
        if telling:
            action = Message(
                "Hold fixed only what is settled before {column} is. To choose: {call}.",
                code="hold_fixed",
                column=name,
                call=adjusting_call(study, target, column, held),
            )
        yield Finding(
            kind="focus",
            columns=[name, target.name],
            text=text,
            action=action,
            value=adjusted,
            importance=FOCUS.importance(),
            picture=bars(f"difference in {target.name}", {"crude": crude, "adjusted": adjusted}),
        )


def _compared(comparison: Comparison) -> _Telling | None:
    """Of several groups, the one that the comparison leads with."""
    answer = comparison._answer
    difference = next(iter(answer.most_prominent(1)), None)
    if difference is None or not math.isfinite(difference.crude.estimate):
        return None
    is_share = answer.positive is not None
    outcome = f"the share with {answer.target} = {answer.positive}" if is_share else answer.target
    step = f"For each {answer.step} more of {answer.by}"
    if comparison.reference is not None:
        level, reference = (cell_text(each, ALL_DIGITS) for each in (difference.level, comparison.reference))
        step = f"Where {answer.by} is {level} rather than {reference}"

    text = f"{step}, the crude difference in {outcome} is {_estimate_text(difference.crude, is_share)}."
    held = joined([*comparison.absorbed, *comparison.given])
    if held and math.isfinite(difference.adjusted.estimate):
        text += f" Adjusted for {held}, it is {_estimate_text(difference.adjusted, is_share)}."
    elif held:
        text += f" It cannot be told apart from {held}."
    if len(comparison) > 1:
        text += f" That is the clearest of {len(comparison)} differences."
    return text, difference.crude.estimate, difference.adjusted.estimate


def _estimate_text(estimate: Estimate, is_share: bool) -> str:
    scale = 100 if is_share else 1
    size, low, high = (
        _signed(scale * each) for each in (estimate.estimate, estimate.ci_low, estimate.ci_high)
    )
    return f"{size}{' points' if is_share else ''} (95% interval {low} to {high})"


def _signed(value: float) -> str:
    return f"+{number(value, 3)}" if value > 0 else minus(number(value, 3))


def _modelled(context: Context, column: Column, held: list[Column]) -> _Telling | None:
    rows = context.fit.rows
    response = context.fit.response
    if rows is None or response is None or column not in context.fit.features:
        return None
    crude = Adjustment.fit(rows, response, [column], straight=column)
    contrast = Contrast.widest(crude, column)
    if contrast is None:
        return None

    before = contrast.means(crude)
    after = contrast.means(Adjustment.fit(rows, response, [column, *held], straight=column))
    text = f"Crudely, {contrast.text(crude)}."
    if held:
        low, high = map(response.text, after)
        text += f" Adjusted for {joined(names_of(held))}, the figures are {low} and {high}."
    return text, float(before[1] - before[0]), float(after[1] - after[0])


DETECTOR = Detector(
    kind="focus", stage=Stage.AFTER_MODEL, find=find_focus, tie_order=0, ranks_its_own=True, tag=INSIGHT
)
