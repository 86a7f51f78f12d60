"""`row_loss`: the columns whose gaps would cost a model its rows."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from covary._display.blocks import percent
from covary._engine.complete_cases import MODEL_SHARE, count_affordable
from covary._numeric.arrays import Mask
from covary._summaries.complete_counts import CompleteCounts
from covary.analysis.finding import Finding, joined, share_bars
from covary.analysis.study import Study


def row_loss_findings(study: Study) -> Iterator[Finding]:
    incomplete = sorted((c for c in study.features if study.coverage(c) < 1), key=study.coverage)
    n_missing = sum(study.seen[column.name].missing for column in incomplete)
    if n_missing <= (1 - MODEL_SHARE) * study.source.rows / 2:
        return

    rows = study.rows.whole()
    eligible = ~np.isnan(rows.numbers(study.target)) if study.target else np.ones(rows.rows, bool)
    rows_lost: dict[str, int] = {}

    def presence_from_fullest() -> Iterator[Mask]:
        for column in reversed(incomplete):
            has_value = ~np.isnan(rows.numbers(column))
            rows_lost[column.name] = int(np.count_nonzero(eligible & ~has_value))
            yield has_value

    counts = CompleteCounts.of(eligible, presence_from_fullest())
    kept = count_affordable(counts, MODEL_SHARE)
    if kept == len(incomplete):
        return

    costly = {c.name: rows_lost[c.name] / counts.rows for c in incomplete[: len(incomplete) - kept]}
    loss = 1 - counts.share(len(incomplete))
    named = joined([f"{name} ({percent(cost).text} gaps)" for name, cost in costly.items()], 3)
    yield Finding(
        "row_loss",
        list(costly),
        f"A model of every column would lose {percent(loss).text} of the rows{study.basis(study.rows)}, "
        f"mainly to {named}.",
        f"Leave {'it' if len(costly) == 1 else 'those'} out, as regress does by default, "
        f"to keep {percent(counts.share(kept)).text} of the rows; or use missing='indicator'.",
        loss,
        0.5 + 0.25 * loss,
        share_bars("rows lost to each column", costly),
    )
