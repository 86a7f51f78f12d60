"""`skewed`: lopsided columns, with the transform that evens them."""

import math
from collections.abc import Collection, Iterator

import numpy as np

from covary._data.column import Column
from covary._summaries.moments import Moments
from covary.analysis.finding import Finding, decimals, joined
from covary.analysis.study import Study


def skew_findings(study: Study, spoiled: Collection[str]) -> Iterator[Finding]:
    remedies = {c: found for c in study.quantities if c.name not in spoiled and (found := _skew(study, c))}
    if study.target in remedies:
        target, (before, after) = study.target, remedies.pop(study.target)
        seen = study.seen[target.name]
        if after is None:
            action = (
                "Judge it by medians and ranks, or model its normal scores (normalize with method='normal')."
            )
        elif seen.low > 0:
            action = f"Model its log (log_target=True), which takes the skewness to {decimals(after)}."
        else:
            action = "Model it on a log scale with family='poisson', which allows its zeros."
        text = (
            f"{target.name} is skewed to the {'right' if before > 0 else 'left'} (skewness "
            f"{decimals(before)}), so its extremes steer a linear model."
        )
        yield Finding("skewed", [target.name], text, action, before, 0.68, study.histogram(target))
    if ordered := sorted(remedies, key=lambda column: -abs(remedies[column][0])):
        named = joined(
            [f"{column.name} (skewness {decimals(remedies[column][0], 1)})" for column in ordered], 3
        )
        logs, others = (
            [c.name for c in ordered if (remedies[c][1] is None) == wanted] for wanted in (False, True)
        )
        steps = [
            f"{how} of {joined(names, 3)}"
            for how, names in (("the log", logs), ("normal scores", others))
            if names
        ]
        yield Finding(
            "skewed",
            [column.name for column in ordered],
            f"{named} {'is' if len(ordered) == 1 else 'are'} skewed, so a few rows dominate Pearson's r.",
            f"Take {', and '.join(steps)} with normalize, or use Spearman.",
            remedies[ordered[0]][0],
            0.3,
            study.histogram(ordered[0]),
        )


def _skew(study: Study, column: Column) -> tuple[float, float | None] | None:
    """The skewness of a lopsided column, and that of its log if the log helps."""
    seen = study.seen[column.name]
    skewness = seen.moments.skewness()
    ends = max(0.02, min(5 / seen.n, 0.1))
    low, middle, high = seen.quantiles([ends, 0.5, 1 - ends]).tolist()
    long, short = (high - middle, middle - low) if skewness > 0 else (middle - low, high - middle)
    # The bulk must be lopsided too: otherwise a few outliers, or a mass of zeros, made the number.
    is_lopsided = long >= 1.6 * short and (short > 0 or column is study.target) and seen.distinct > 8
    if not (
        is_lopsided and abs(skewness) >= max(1 if column is study.target else 1.5, 4 * math.sqrt(6 / seen.n))
    ):
        return None
    if seen.low < 0 or skewness < 0:
        return skewness, None
    after = Moments.of(np.log(seen.values + (0 if seen.low else seen.values[1])), seen.counts, 1.0).skewness()
    return skewness, after if abs(after) < skewness else None
