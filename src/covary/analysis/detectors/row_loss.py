"""`row_loss`: the columns whose gaps would cost a model its rows."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from covary._display.blocks import percent
from covary.analysis.finding import Finding, joined, share_bars
from covary.analysis.study import Study
from covary.regression.features import KEPT_SHARE


def row_loss_findings(study: Study) -> Iterator[Finding]:
    gappy = sorted((column for column in study.features if study.coverage(column) < 1), key=study.coverage)
    if sum(study.seen[column.name].missing for column in gappy) <= (1 - KEPT_SHARE) * study.source.rows / 2:
        return
    rows = study.rows.whole()
    eligible = ~np.isnan(rows.numbers(study.target)) if study.target else np.ones(rows.rows, bool)
    total, complete, kept = max(int(eligible.sum()), 1), eligible.copy(), []
    costs = {}
    for column in reversed(gappy):
        has_value = ~np.isnan(rows.numbers(column))
        complete &= has_value
        kept.append(int(complete.sum()) / total)
        costs[column.name] = int((eligible & ~has_value).sum()) / total
    enough = sum(share >= KEPT_SHARE for share in kept)
    if costly := {column.name: costs[column.name] for column in gappy[: len(gappy) - enough]}:
        named = joined([f"{name} ({percent(cost).text} gaps)" for name, cost in costly.items()], 3)
        without = percent(kept[enough - 1] if enough else 1).text
        yield Finding(
            "row_loss",
            list(costly),
            f"A model of every column would lose {percent(1 - kept[-1]).text} of the "
            f"rows{study.basis(study.rows)}, "
            f"mainly to {named}.",
            f"Leave {'it' if len(costly) == 1 else 'those'} out, as regress does by default, "
            f"to keep {without} of "
            "the rows; or use missing='indicator'.",
            1 - kept[-1],
            0.5 + 0.25 * (1 - kept[-1]),
            share_bars("rows lost to each column", costly),
        )
